"""GLOW's optimal weights on plain arrays, and the checks on what they are made from."""

import warnings
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from hiervar.arrays import Floats
from hiervar.association.glow_weights import FAMILIES, NEGATIVE_RULES, Alternative, family_weights, scaled, schemes_of
from hiervar.errors import InputError
from hiervar.glow.arguments import one_of, per_variant, require

# Correlations that were written to a file with a few decimals are off by about this.
ROUNDING = 1e-3


def optimal_weights(
    b: ArrayLike,
    pi: ArrayLike,
    corr: ArrayLike,
    test: str | int = "burden",
    scheme: str = "be",
    *,
    negative: str = "clip",
) -> Floats:
    """Return the weights on the variants' Z scores that give a set test the most power (Zhang et al. 2026).

    Parameters
    ----------
    b : each variant's expected Z score if it is causal: its effect size over the standard error of its estimate
    pi : each variant's chance of being causal, or one number for all
    corr : the correlation matrix of the Z scores
    test : "burden", "skat", "fisher", or the degrees of freedom of the chi-square that each Z score is turned into
    scheme : "be" uses the statistic's variance under the null, and "ape" under the alternative. Except for the burden
        test, "be_sparse" and "ape_sparse" do the same for an alternative with few causal variants.
    negative : "clip" sets negative weights to 0, "keep" leaves them, and "refit" finds the best that are not negative

    Returns
    -------
    One weight per variant, with a mean absolute value of 1.
    """
    degrees = FAMILIES[one_of(test, FAMILIES, "test")] if isinstance(test, str) else checked_degrees(test)
    scheme = one_of(scheme, schemes_of(degrees), f"The scheme of the test {test!r}")
    negative = one_of(negative, NEGATIVE_RULES, "negative")
    weights = family_weights(checked_alternative(b, pi, corr), degrees, negative)[scheme]
    if not weights.any():
        warnings.warn("No variant has a positive weight under this b and pi, so the weights are equal.", stacklevel=2)
    return scaled(weights)


def checked_alternative(b: ArrayLike, pi: ArrayLike, corr: ArrayLike) -> Alternative:
    """Return the alternative that a user's arrays describe."""
    try:
        matrix = np.asarray_chkfinite(corr, dtype=float)
    except (TypeError, ValueError):
        raise InputError("corr must be a matrix of numbers, none of them missing or infinite.") from None
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise InputError(f"corr must be a square matrix with a row for each variant, but its shape is {matrix.shape}.")
    if max(np.abs(matrix - matrix.T).max(), np.abs(matrix.diagonal() - 1).max()) > ROUNDING:
        raise InputError("corr must be symmetric with ones on its diagonal. Scale a covariance matrix first.")
    matrix = (matrix + matrix.T) / 2
    np.fill_diagonal(matrix, 1)
    if (least := np.linalg.eigvalsh(matrix)[0]) < -ROUNDING * np.sqrt(len(matrix)):
        raise InputError(
            f"corr has the eigenvalue {least:.3g}, so it is no correlation matrix. Use one sample for all."
        )
    count = len(matrix)
    return Alternative(finite(b, "b", count, signed=True), chances(pi, count), matrix.clip(-1, 1))


def finite(given: ArrayLike, name: str, count: int, *, signed: bool = False) -> Floats:
    """Return a finite number for each variant, given these or one for all."""
    values = per_variant(given, name, count)
    require(np.isfinite(values), values, f"{name} must be finite")
    require(signed | (values >= 0), values, f"{name} must be 0 or more")
    return values


def chances(pi: ArrayLike, count: int) -> Floats:
    """Return each variant's chance of being causal."""
    values = per_variant(pi, "pi", count)
    require((values >= 0) & (values <= 1), values, "pi must lie between 0 and 1")
    return values


def checked_degrees(degrees: int) -> int:
    """Return a family's degrees of freedom."""
    if not (isinstance(degrees, Integral) and degrees >= 1):
        raise InputError(f"A family's degrees of freedom are a whole number, 1 or more, not {degrees!r}.")
    return int(degrees)
