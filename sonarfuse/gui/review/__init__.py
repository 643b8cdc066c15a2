"""The workspace in which the lead settles disputes."""
