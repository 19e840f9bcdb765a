"""Diffusion MRI on arrays: from a raw series to maps and regional means."""
