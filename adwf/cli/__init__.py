"""The command line: argument parsing, worker processes and progress."""
