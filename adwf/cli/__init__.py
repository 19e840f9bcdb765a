"""The command line: arguments, progress and exit status. It decides nothing else."""
