"""Genotypes, and carrier counts in their place."""
