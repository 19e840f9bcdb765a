"""T1 images, and FreeSurfer's files, to features."""
