"""Nipype workflows for Alzheimer's research."""

__version__ = "0.3.0"
