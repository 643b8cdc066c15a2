"""Drawing an image and what lies over it, only as far as it is visible."""
