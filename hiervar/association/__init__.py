"""Single-variant and set tests of association."""
