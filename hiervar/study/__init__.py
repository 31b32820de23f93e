"""Align people, variants and scores as a `Study`."""
