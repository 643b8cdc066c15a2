"""The workspace in which one expert paints."""
