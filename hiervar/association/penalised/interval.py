"""Firth's estimate of one effect with its profile-likelihood limits, by the cheapest fit that is accurate enough.

The first fit visits the carriers alone, and moves the covariates' coefficients in the one direction that mimics the
doses. The second moves them all. The third visits everyone, which takes a mask that explains many of the cases.

Where a covariate nearly repeats a handful of carriers, the penalised likelihood can have two peaks of like height
inside one wide interval. The estimate is then the peak that is reached from no effect.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from hiervar.association.penalised.newton import Point, Regression, profile
from hiervar.association.penalised.null_fit import Carriers, PenalisedNull, expansion_error
from hiervar.base.arrays import Floats, Ints

LAST_STEP = 0.01  # in anyone's log odds. It is still taken, and leaves an error that is far smaller
# In the log-likelihood, between the estimate and a limit. Such an error would move the limit by 0.025 standard errors.
LARGEST_ERROR = 0.05


def firth_interval(null: PenalisedNull, rows: Ints, doses: Floats, drop: float) -> Floats:
    """Return the log odds ratio and the limits at which its profile is `drop` lower, or NaN if no fit converges."""
    for regression, error in _regressions(null, rows, doses):
        with suppress(FloatingPointError):
            found, points = profile(regression, drop, LAST_STEP)
            at_peak, at_lower, at_upper = map(error, points)
            if abs(at_lower - at_peak) < LARGEST_ERROR and abs(at_upper - at_peak) < LARGEST_ERROR:
                return found
    return np.full(3, np.nan)


def _regressions(
    null: PenalisedNull, rows: Ints, doses: Floats
) -> Iterator[tuple[Regression, Callable[[Point], float]]]:
    """Yield ever dearer regressions, each with an estimate of its log-likelihood's error."""
    if 2 * len(rows) < len(null.y):
        carriers = null.carriers(rows, doses)
        loading = (doses * carriers.weights) @ carriers.basis @ null.whitener
        direction = loading / math.sqrt(loading @ loading)
        line = null.on_carriers(carriers, direction[None])
        along = line.design[0]
        # The carriers show how far the log odds move among people like them.
        weighted = carriers.weights * along**2
        reach = weighted @ np.abs(along) / weighted.sum()

        def on_line(point: Point) -> float:
            return expansion_error(point, reach) + _gain_off_line(null, carriers, direction, along, point)

        yield line, on_line
        yield null.on_carriers(carriers, np.eye(len(direction))), lambda point: expansion_error(point, reach)
    yield null.on_everyone(rows, doses), lambda _: 0.0


def _gain_off_line(null: PenalisedNull, carriers: Carriers, direction: Floats, along: Floats, point: Point) -> float:
    """Estimate how far the log-likelihood would rise if the covariates' coefficients could move in every direction."""
    change = point.residual - carriers.residual + point.theta[0] * carriers.weights * along
    gradient = change @ carriers.basis @ null.whitener
    return float(gradient @ gradient - (gradient @ direction) ** 2) / 2
