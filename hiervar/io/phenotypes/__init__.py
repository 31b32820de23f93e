"""Traits and covariates."""
