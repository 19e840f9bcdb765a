"""FreeSurfer's files to features."""
