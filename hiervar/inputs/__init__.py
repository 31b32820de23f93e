"""Check and align people, variants and scores that are already in memory. Nothing here opens a file."""
