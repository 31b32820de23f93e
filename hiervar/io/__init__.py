"""All knowledge of file formats, by subject."""
