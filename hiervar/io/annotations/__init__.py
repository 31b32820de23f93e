"""Scores, consequences and genes."""
