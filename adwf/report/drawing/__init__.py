"""Figures as SVG text. A plotting library would take longer to import than a report takes to write."""
