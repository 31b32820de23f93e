"""Efficient resampling (Lee et al. 2016): every way in which a few carriers could be cases."""

import math

import numpy as np
from scipy.special import gammaln

from hiervar.arrays import Floats, Ints
from hiervar.association.binomirare import TIE
from hiervar.association.null import NullModel

CARRIER_DOSAGE = 0.2
MAX_CARRIERS = 16


def resampling_log_mid_p(null: NullModel, rows: Ints, values: Floats) -> float:
    """Return the log mid-p-value of one sparse dosage, or NaN if it has no carriers or too many to enumerate."""
    carriers, g = rows[values > CARRIER_DOSAGE], values[values > CARRIER_DOSAGE]
    if not 0 < len(carriers) <= MAX_CARRIERS:
        return math.nan
    mu = null.mu[carriers]
    patterns = (np.arange(2 ** len(g))[:, None] >> np.arange(len(g))) & 1
    cases = patterns.sum(axis=1)
    odds = np.exp(patterns @ null.eta[carriers])
    chance = odds * (_case_count_law(null, mu, patterns, cases) / np.bincount(cases, odds))[cases]
    statistic = ((patterns - mu) @ g) ** 2
    observed = statistic[int(null.y[carriers] @ 2 ** np.arange(len(g)))]
    tied = np.abs(statistic - observed) <= TIE * observed
    return math.log(chance @ np.where(tied, 0.5, statistic > observed))


def _case_count_law(null: NullModel, mu: Floats, patterns: Ints, cases: Ints) -> Floats:
    """Return the chance of each number of cases among the carriers, given the number in the whole sample."""
    decile = (mu * 10).astype(int)
    binned = np.bincount(decile, mu)[decile] / np.bincount(decile)[decile]
    among_carriers = np.bincount(cases, np.where(patterns, binned, 1 - binned).prod(axis=1))
    # The fitted means add up to the number of cases.
    others, other_cases = len(null.y) - len(mu), null.cases - np.arange(len(mu) + 1)
    risk = min(max((null.cases - float(mu.sum())) / max(others, 1), 1e-13), 1 - 1e-13)
    # An impossible count meets a pole of the gamma function and gets probability 0.
    log_law = other_cases * math.log(risk / (1 - risk)) - gammaln(other_cases + 1) - gammaln(others - other_cases + 1)
    law = among_carriers * np.exp(log_law - log_law.max())
    return law / law.sum()
