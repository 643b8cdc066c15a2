"""The open project as the window holds it, and how it reaches the disk."""
