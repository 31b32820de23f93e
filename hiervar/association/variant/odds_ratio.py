"""The odds ratio of carriers against non-carriers, with its exact interval: no prior and no covariates."""

import math

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats, inner_kernel, kernel
from hiervar.core.genotypes import Genotypes

CRUDE = ["carrier_or", "carrier_or_lower", "carrier_or_upper"]
TAIL = 0.025
# Sums stop at terms this small, so their cost follows the square root of the carriers.
NEGLIGIBLE = 1e-16
# Newton's method squares the error, so a step of this many standard errors leaves next to none.
LAST_STEP = 1e-5
MOST_STEPS = 50


def carrier_odds_ratios(y: Floats, genotypes: Genotypes) -> pd.DataFrame:
    """Compare each variant's carriers with its called non-carriers. `y` is 1 for a case and 0 for a control.

    Each column of `genotypes` gets a row, with `carrier_or`, `carrier_or_lower` and `carrier_or_upper`.
    """
    groups = np.column_stack([y, 1 - y])
    carriers, called = genotypes.best_guess.sign().T @ groups, groups.sum(axis=0) - genotypes.missing.T @ groups
    ratios = exact_odds_ratios(np.column_stack([carriers, called - carriers]))
    return pd.DataFrame(ratios, columns=CRUDE)


def exact_odds_ratios(tables: Floats) -> Floats:
    """Return a row for each 2 x 2 table: the conditional maximum likelihood estimate and Fisher's exact 95% limits.

    A table is a row of case carriers, control carriers, case non-carriers and control non-carriers. An empty cell gives
    0 or infinity, and an empty margin an estimate of NaN.
    """
    ratios = np.empty((len(tables), 3))
    _solve_tables(np.ascontiguousarray(tables, float), ratios)
    return ratios


@kernel
def _solve_tables(tables: Floats, ratios: Floats) -> None:
    for j in range(len(tables)):
        a, b, c, d = tables[j, 0], tables[j, 1], tables[j, 2], tables[j, 3]
        ratios[j, 0] = _solve(a, b, c, d, False) if a * b * c * d > 0 else a * d / (b * c)
        ratios[j, 1] = _solve(a, b, c, d, True) if a * d > 0 else 0.0
        # Exchanging cases and controls inverts the odds ratio.
        ratios[j, 2] = 1 / _solve(b, a, d, c, True) if b * c > 0 else math.inf


@inner_kernel
def _solve(a: float, b: float, c: float, d: float, lower_limit: bool) -> float:
    """Return the odds ratio at which, given the margins, the first cell has mean `a`, or P(`a` or more) is TAIL."""
    se = math.sqrt(1 / (a + 0.5) + 1 / (b + 0.5) + 1 / (c + 0.5) + 1 / (d + 0.5))
    ratio = (a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5)) * (math.exp(-2 * se) if lower_limit else 1.0)
    for _ in range(MOST_STEPS):
        above, above_first, above_second = _sums_above(a, b, c, d, ratio)
        below, below_first, below_second = _sums_above(b, a, d, c, 1 / ratio)
        total = below + 1 + above
        mean = (above_first - below_first) / total
        if lower_limit:
            step = math.log(TAIL * total / (1 + above)) / (above_first / (1 + above) - mean)
        else:
            step = -mean / ((above_second + below_second) / total - mean**2)
        ratio *= math.exp(min(max(step, -se), se))
        if abs(step) < LAST_STEP * se:
            break
    return ratio


@inner_kernel
def _sums_above(a: float, b: float, c: float, d: float, ratio: float) -> tuple[float, float, float]:
    """Sum w, kw and kkw over k > 0, where w is how much likelier a first cell of `a` + k is than one of `a`."""
    weight, k, total, first, second = 1.0, 0.0, 0.0, 0.0, 0.0
    while weight > NEGLIGIBLE * total and k < min(b, c):
        weight *= ratio * (b - k) * (c - k) / ((a + k + 1) * (d + k + 1))
        k += 1
        total, first, second = total + weight, first + k * weight, second + k * k * weight
    return total, first, second
