"""The types that layers hand to each other. No files, and no statistics."""
