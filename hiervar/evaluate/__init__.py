"""Simulate cohorts whose causal variants are known, and compare rankings with that truth."""

from hiervar.evaluate.comparison import compare
from hiervar.evaluate.simulation import Cohort, simulate_cohort, simulate_genotypes, simulate_status

__all__ = ["Cohort", "compare", "simulate_cohort", "simulate_genotypes", "simulate_status"]
