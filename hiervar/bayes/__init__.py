"""Bayes factors, posterior odds and power for one variant at a time. None of it needs PyMC."""

from hiervar.bayes.effect_prior import EffectPrior, prior_sd
from hiervar.bayes.from_counts import log10_bf_alleles, log10_bf_carriers, log10_bf_genotypes
from hiervar.bayes.from_summaries import ApproximationWarning, log10_bf_estimate, log10_bf_p
from hiervar.bayes.odds import bfdp, fprp, posterior_odds, posterior_probability, significance_level
from hiervar.stats.power import detectable_odds_ratio, sample_size, study_power

__all__ = [
    "ApproximationWarning",
    "EffectPrior",
    "bfdp",
    "detectable_odds_ratio",
    "fprp",
    "log10_bf_alleles",
    "log10_bf_carriers",
    "log10_bf_estimate",
    "log10_bf_genotypes",
    "log10_bf_p",
    "posterior_odds",
    "posterior_probability",
    "prior_sd",
    "sample_size",
    "significance_level",
    "study_power",
]
