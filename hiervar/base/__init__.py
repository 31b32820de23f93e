"""What every layer uses, with no genetics in it."""
