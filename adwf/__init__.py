"""Nipype workflows for Alzheimer's research."""

__version__ = "0.2.0"
