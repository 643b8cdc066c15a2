"""A project taken through fusion."""
