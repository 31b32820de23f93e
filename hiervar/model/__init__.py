"""The hierarchical model, and the only user of PyMC."""
