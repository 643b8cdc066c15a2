"""The workspace that shows what the experts say together."""
