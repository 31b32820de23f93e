"""Simulate cohorts whose causal variants are known, and compare rankings with that truth."""

from hiervar.evaluate.comparison import compare, paired_differences
from hiervar.evaluate.curves import calibration, precision_recall_curves, roc_curves
from hiervar.evaluate.simulation import Cohort, simulate_cohort, simulate_genotypes, simulate_status

__all__ = [
    "Cohort",
    "calibration",
    "compare",
    "paired_differences",
    "precision_recall_curves",
    "roc_curves",
    "simulate_cohort",
    "simulate_genotypes",
    "simulate_status",
]
