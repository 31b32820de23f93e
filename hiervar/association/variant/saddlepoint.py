"""The score test by the saddlepoint (Dey et al. 2017), and a binary trait's by efficient resampling (Lee et al. 2016).

The saddlepoint's fast form, which the screen uses, treats the non-carriers as one normal term.
"""

import math
from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, logit

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.scores import Scores, deflate
from hiervar.association.summed_scores import SummedScores
from hiervar.association.variant.binomirare import TIE, binomirare_log_p
from hiervar.association.variant.tilting import Terms, both_tails
from hiervar.base.arrays import Floats, Ints
from hiervar.null.family import LOGISTIC, NullModel

# Nearer the mean than this many standard deviations, the normal approximation stands.
NORMAL_WITHIN = 2.0
# The fast form is kept when its estimated relative error is below this.
FAST_FORM_ERROR = 1e-3
# In a smaller sample that estimate is unreliable, and the full form is cheap.
FAST_FORM_PEOPLE = 1000

CARRIER_DOSAGE = 0.2
MAX_CARRIERS = 16


def spa_log_p(scores: Scores, *, exact: bool) -> Floats:
    """Return each column's log p-value, or NaN where its score lies at the edge of what is possible."""
    log_p = scores.log_p()
    for j in np.flatnonzero(np.abs(scores.z) >= NORMAL_WITHIN).tolist():
        if isinstance(scores, ScoreStatistics):
            moments = (scores.projection[j], scores.score[j], scores.variance[j])
            log_p[j] = _dosage_log_p(scores.null, *scores.doses.column(j), *moments, exact=exact)
        else:
            log_p[j] = _summed_log_p(cast(SummedScores, scores), j)
    return log_p


def burden_spa_log_p(scores: Scores, weights: Floats, score: float, variance: float, *, exact: bool) -> float:
    """Return the SPA log p-value of the weighted sum of the columns, which has this score and variance."""
    if isinstance(scores, ScoreStatistics):
        dosage = scores.doses.weighted_sum(weights)
        return _dosage_log_p(scores.null, *dosage, weights @ scores.projection, score, variance, exact=exact)
    total = cast(SummedScores, scores).weighted_sum(weights)
    return _summed_log_p(replace(total, score=np.array([score]), variance=np.array([variance])), 0)


def _summed_log_p(scores: SummedScores, j: int) -> float:
    """Take the fast form, as if no carrier were in two cells, and then allow for those who are."""
    cells, overlap = scores.cells_of(j), scores.overlap[j]
    risk, variance = expit(cells.log_odds), scores.variance[j] / overlap
    described = max(scores.variance[j] - scores.normal[j], 0)
    # Adjusting for the covariates takes this share of the carriers' doses, on average.
    adjusted = cells.dose * described / max(described + scores.explained[j], 1e-300)
    rest = max(float(variance - cells.people @ (adjusted**2 * risk * (1 - risk))), 0.0)
    log_p = both_tails(Terms(LOGISTIC, adjusted, risk, cells.people, rest), scores.score[j], variance)[0]
    return float(deflate(np.array(log_p), overlap))


def _dosage_log_p(
    null: NullModel, rows: Ints, values: Floats, projection: Floats, score: float, variance: float, *, exact: bool
) -> float:
    """Return the SPA log p-value of one sparse dosage, given its `ScoreStatistics` entries.

    Unless `exact`, people with dosage zero are first taken to add a normal term, which costs nothing per person.
    Everyone is visited only if that term's neglected skewness could matter.
    """
    code, basis = null.family.kernel_code, null.score_basis
    if not exact and len(null.y) >= FAST_FORM_PEOPLE:
        adjusted = values - basis[rows] @ projection
        rest = max(float(variance - null.weights[rows] @ adjusted**2), 0.0)
        third_cumulant = rest * math.sqrt(rest / (null.mean_weight * len(null.y)))
        log_p, tilt_cubed = both_tails(Terms(code, adjusted, null.mu[rows], np.ones(len(rows)), rest), score, variance)
        if third_cumulant * tilt_cubed / 6 < FAST_FORM_ERROR:
            return log_p
    adjusted = basis @ -projection
    adjusted[rows] += values
    return both_tails(Terms(code, adjusted, null.mu, np.ones(len(adjusted)), 0.0), score, variance)[0]


def resampling_tests(scores: Scores, *, exact: bool) -> tuple[Floats, NDArray[np.str_]]:
    """Return each column's log p-value and its method: enumeration, else SPA, else BinomiRare's mid-p."""
    log_p, testable = np.full(len(scores.score), np.nan), ~np.isnan(scores.variance)
    for j in np.flatnonzero(testable).tolist():
        log_p[j] = resampling_log_mid_p(scores.take(np.array([j])))
    too_many = testable & np.isnan(log_p)
    log_p[too_many] = spa_log_p(scores.take(np.flatnonzero(too_many)), exact=exact)
    at_edge = scores.countable & np.isnan(log_p)
    log_p[at_edge] = binomirare_log_p(scores.take(np.flatnonzero(at_edge)))[1]
    return log_p, np.select([at_edge, too_many, testable], ["binomirare_mid", "spa", "enumerated"], "")


def resampling_log_mid_p(one: Scores) -> float:
    """Return the log mid-p-value of one column, or NaN if it has no carriers or too many to enumerate."""
    if not one.countable[0]:
        return math.nan
    eta, g, case_doses = one.few_carriers(CARRIER_DOSAGE)
    if not 0 < len(g) <= MAX_CARRIERS:
        return math.nan
    null, mu = one.null, expit(eta)
    patterns, cases = _patterns(len(g))
    odds = np.exp(patterns @ eta)
    chance = odds * (_case_count_chances(null, mu, patterns, cases) / np.bincount(cases, odds))[cases]
    statistic = (patterns @ g - mu @ g) ** 2
    observed = statistic[np.abs(patterns @ g - case_doses).argmin()]
    tied = np.abs(statistic - observed) <= TIE * observed
    return float(one.deflated(np.log([chance @ np.where(tied, 0.5, statistic > observed)]))[0])


@cache
def _patterns(carriers: int) -> tuple[Floats, Ints]:
    """Return every way in which the carriers could be cases, one to a row, and the number of cases in each."""
    patterns = (np.arange(2**carriers)[:, None] >> np.arange(carriers)) & 1
    return patterns.astype(float), patterns.sum(axis=1)


def _case_count_chances(null: NullModel, mu: Floats, patterns: Floats, cases: Ints) -> Floats:
    """Return the chance of each number of cases among the carriers, given the number in the whole sample."""
    decile = (mu * 10).astype(int)
    binned = np.bincount(decile, mu)[decile] / np.bincount(decile)[decile]
    among_carriers = np.bincount(cases, np.exp(patterns @ logit(binned)))  # up to a factor
    # The fitted means add up to the number of cases.
    others, other_cases = len(null.y) - len(mu), null.cases - np.arange(len(mu) + 1)
    risk = min(max((null.cases - float(mu.sum())) / max(others, 1), 1e-13), 1 - 1e-13)
    # An impossible count meets a pole of the gamma function and gets probability 0.
    log_chance = (
        other_cases * math.log(risk / (1 - risk)) - gammaln(other_cases + 1) - gammaln(others - other_cases + 1)
    )
    chance = among_carriers * np.exp(log_chance - log_chance.max())
    return chance / chance.sum()
