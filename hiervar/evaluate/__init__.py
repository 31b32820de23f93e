"""Simulate cohorts whose causal variants are known, and compare rankings with that truth."""

from hiervar.evaluate.comparison import compare, paired_differences
from hiervar.evaluate.curves import calibration, precision_recall_curves, roc_curves
from hiervar.evaluate.pooled import simulate_pooled
from hiervar.evaluate.population import Population, load_population, simulate_population
from hiervar.evaluate.simulation import Cohort, simulate_cohort, simulate_genotypes, simulate_status
from hiervar.evaluate.traits import simulate_capanu, simulate_trait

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
    "simulate_trait",
]
