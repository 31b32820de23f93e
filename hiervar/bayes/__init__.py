"""Likelihood curves, PyMC priors and the fitting of both."""
