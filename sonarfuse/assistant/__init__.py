"""A classifier that learns from decided tiles, and tells confusion from ignorance."""
