"""Each variant's Firth regression, with its likelihood-ratio test (Heinze and Schemper 2002).

The screen evaluates the carriers exactly. It expands the non-carriers' likelihood to second order, and their part of
the penalty to first order, around the penalised fit without the variant. It visits everyone if the estimated error is
too large, or if half of the people have a dosage.
"""

import math
from typing import NamedTuple

import numpy as np

from hiervar.association.penalised.newton import Point, Regression, evaluate, maximise
from hiervar.association.penalised.null_fit import FAST_TOLERANCE, PenalisedNull, expansion_error, penalised_null
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.null.family import LOGISTIC
from hiervar.stats.tails import chi2_log_p

EXACT_TOLERANCE = 1e-9  # in anyone's log odds
# The fit on carriers alone is kept when its estimated error in the log-likelihood is below this.
FAST_FORM_ERROR = 5e-3


class FirthFits(NamedTuple):
    """One value per variant; NaN for one that is untestable or whose fit does not converge."""

    beta: Floats
    se: Floats
    log_p: Floats
    penalty_dominates: Bools


def firth_fits(scores: ScoreStatistics, *, exact: bool) -> FirthFits:
    """Fit each column with the covariates. Unless `exact`, non-carriers are visited only where that could matter."""
    null, (beta, se, statistic) = penalised_null(scores.null), np.full((3, len(scores.score)), np.nan)
    shift = scores.shift
    for j in np.flatnonzero(~np.isnan(scores.variance)).tolist():
        try:
            held, free = _test(null, *scores.doses.column(j), shift[j], exact=exact)
        except FloatingPointError:
            continue
        beta[j], se[j] = free.theta[-1] - shift[j], math.sqrt(np.linalg.inv(free.sums.curvature)[-1, -1])
        statistic[j] = max(2 * (free.value - held.value), 0)
    cases = scores.columns.carriers_among(scores.null.groups["case"])
    # The likelihood alone would send these estimates to infinity, so their size and even their sign are the penalty's.
    one_sided = scores.countable & ((cases == 0) | ((cases == scores.columns.carriers) & (null.likelihood == LOGISTIC)))
    return FirthFits(beta, se, scores.deflated(chi2_log_p(statistic)), one_sided & ~np.isnan(beta))


def _test(null: PenalisedNull, rows: Ints, doses: Floats, shift: float, *, exact: bool) -> tuple[Point, Point]:
    if not exact and 2 * len(rows) < len(null.y):
        on_carriers = null.on_carriers(null.carriers(rows, doses), np.eye(len(null.whitener)))
        fits = _held_and_free(on_carriers, shift, FAST_TOLERANCE)
        if max(expansion_error(point, null.reach) for point in fits) < FAST_FORM_ERROR:
            return fits
    return _held_and_free(null.on_everyone(rows, doses), shift, EXACT_TOLERANCE if exact else FAST_TOLERANCE)


def _held_and_free(regression: Regression, shift: float, tolerance: float) -> tuple[Point, Point]:
    """Return the fits with the last coefficient held at `shift`, and free. It stays in the penalty of both."""
    size = len(regression.design)
    start = evaluate(regression, np.append(np.zeros(size - 1), shift))
    held = maximise(regression, start, size - 1, tolerance)
    return held, maximise(regression, held, size, tolerance)
