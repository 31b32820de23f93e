"""Figures. Each function takes result tables, draws on matplotlib axes and returns them."""

from hiervar.plots.gene import gene_view

__all__ = ["gene_view"]
