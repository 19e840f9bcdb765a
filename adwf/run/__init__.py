"""One driver for each level, which the command line and the Nipype nodes both call."""
