"""Efficient resampling (Lee et al. 2016): every way in which a few carriers could be cases."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logit

from hiervar.arrays import Floats, Ints
from hiervar.association.binomirare import TIE, binomirare_log_p
from hiervar.association.null import NullModel
from hiervar.association.saddlepoint import spa_log_p
from hiervar.association.statistics import Scores

CARRIER_DOSAGE = 0.2
MAX_CARRIERS = 16


def resampling_tests(scores: Scores, *, exact: bool) -> tuple[Floats, NDArray[np.str_]]:
    """Return each column's log p-value and its method: enumeration, else SPA, else BinomiRare's mid-p."""
    log_p, testable = np.full(len(scores.score), np.nan), ~np.isnan(scores.variance)
    for j in np.flatnonzero(testable).tolist():
        log_p[j] = resampling_log_mid_p(scores.null, *scores.columns.column(j))
    too_many = testable & np.isnan(log_p)
    log_p[too_many] = spa_log_p(scores.take(np.flatnonzero(too_many)), exact=exact)
    at_edge = testable & np.isnan(log_p)
    log_p[at_edge] = binomirare_log_p(scores.null, scores.columns.take(np.flatnonzero(at_edge)))[1]
    return log_p, np.select([at_edge, too_many, testable], ["binomirare_mid", "spa", "enumerated"], "")


def resampling_log_mid_p(null: NullModel, rows: Ints, values: Floats) -> float:
    """Return the log mid-p-value of one sparse dosage, or NaN if it has no carriers or too many to enumerate."""
    carriers, g = rows[values > CARRIER_DOSAGE], values[values > CARRIER_DOSAGE]
    if not 0 < len(carriers) <= MAX_CARRIERS:
        return math.nan
    mu = null.mu[carriers]
    patterns, cases = _patterns(len(g))
    odds = np.exp(patterns @ null.eta[carriers])
    chance = odds * (_case_count_law(null, mu, patterns, cases) / np.bincount(cases, odds))[cases]
    statistic = (patterns @ g - mu @ g) ** 2
    observed = statistic[int(null.y[carriers] @ 2 ** np.arange(len(g)))]
    tied = np.abs(statistic - observed) <= TIE * observed
    return math.log(chance @ np.where(tied, 0.5, statistic > observed))


@cache
def _patterns(carriers: int) -> tuple[Floats, Ints]:
    """Return every way in which the carriers could be cases, one to a row, and the number of cases in each."""
    patterns = (np.arange(2**carriers)[:, None] >> np.arange(carriers)) & 1
    return patterns.astype(float), patterns.sum(axis=1)


def _case_count_law(null: NullModel, mu: Floats, patterns: Floats, cases: Ints) -> Floats:
    """Return the chance of each number of cases among the carriers, given the number in the whole sample."""
    decile = (mu * 10).astype(int)
    binned = np.bincount(decile, mu)[decile] / np.bincount(decile)[decile]
    among_carriers = np.bincount(cases, np.exp(patterns @ logit(binned)))  # up to a factor
    # The fitted means add up to the number of cases.
    others, other_cases = len(null.y) - len(mu), null.cases - np.arange(len(mu) + 1)
    risk = min(max((null.cases - float(mu.sum())) / max(others, 1), 1e-13), 1 - 1e-13)
    # An impossible count meets a pole of the gamma function and gets probability 0.
    log_law = other_cases * math.log(risk / (1 - risk)) - gammaln(other_cases + 1) - gammaln(others - other_cases + 1)
    law = among_carriers * np.exp(log_law - log_law.max())
    return law / law.sum()
