"""The hierarchical model, and the only user of PyMC."""

from hiervar.base.caches import give_pytensor_a_folder

give_pytensor_a_folder()  # before any module here imports it
