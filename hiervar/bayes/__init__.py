"""Likelihood curves, PyMC priors and the fitting of both; and single-variant Bayes factors, which need no PyMC."""

from hiervar.association.planning import detectable_odds_ratio, sample_size, study_power
from hiervar.bayes.count_factors import log10_bf_alleles, log10_bf_carriers, log10_bf_genotypes
from hiervar.bayes.factor_priors import EffectPrior, prior_sd
from hiervar.bayes.odds import bfdp, fprp, posterior_odds, posterior_probability, significance_level
from hiervar.bayes.summary_factors import ApproximationWarning, log10_bf_estimate, log10_bf_p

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
