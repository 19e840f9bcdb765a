"""One participant's report."""
