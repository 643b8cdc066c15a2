"""What scripts, the commands and the window call."""
