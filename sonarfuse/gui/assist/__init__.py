"""The workspace of the assistant."""
