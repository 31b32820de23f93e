"""Simulate cohorts whose causal variants are known, and compare rankings with that truth."""

from hiervar.evaluate.cohorts import Cohort, simulate_cohort, simulate_genotypes, simulate_status, simulate_survival
from hiervar.evaluate.comparison import calibration, compare, paired_differences, precision_recall_curves, roc_curves
from hiervar.evaluate.designs import simulate_capanu, simulate_pooled, simulate_trait
from hiervar.evaluate.populations import Population, load_population, simulate_population

__all__ = [
    "Cohort",
    "Population",
    "calibration",
    "compare",
    "load_population",
    "paired_differences",
    "precision_recall_curves",
    "roc_curves",
    "simulate_capanu",
    "simulate_cohort",
    "simulate_genotypes",
    "simulate_pooled",
    "simulate_population",
    "simulate_status",
    "simulate_survival",
    "simulate_trait",
]
