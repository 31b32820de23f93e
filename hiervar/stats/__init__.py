"""Statistics from numbers to numbers."""
