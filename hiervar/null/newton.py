"""Newton's method for the regressions that have no closed form: logistic, Poisson and Cox's."""

from collections.abc import Callable

import numpy as np

from hiervar.base.arrays import Floats

STEP_TOLERANCE, LEAST_GAIN = 1e-10, 1e-13
MAX_NEWTON_STEPS = 100
# Under separation some linear predictors run to infinity. Here they stop, with a weight too small to affect a test.
ETA_LIMIT = 30.0
ROWS_AT_ONCE = 2048  # of a design, which then stay in the processor's cache


def maximise(
    design: Floats,
    eta: Floats,
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    log_likelihood: Callable[[Floats], float],
) -> Floats:
    """Move a linear predictor along the design to the peak.

    `derivatives` gives each person's residual, and the information about the design's coefficients.
    """
    for _ in range(MAX_NEWTON_STEPS):
        residual, information = derivatives(eta)
        root = whitener(information)
        step = design @ (root @ (root.T @ (design.T @ residual)))
        moving = np.abs(eta) < ETA_LIMIT
        eta = eta + _damped(step, eta, log_likelihood)
        # Under separation the steps stay long, but gain nothing.
        if np.max(np.abs(step), where=moving, initial=0) < STEP_TOLERANCE or step @ residual < LEAST_GAIN:
            break
    return eta


def _damped(step: Floats, eta: Floats, log_likelihood: Callable[[Floats], float]) -> Floats:
    """Halve a Newton step until it does not lower the likelihood."""
    # The weights barely change over a short step, so it cannot overshoot.
    while np.abs(step).max() > 0.5 and not log_likelihood(eta + step) >= log_likelihood(eta) - 1e-9:
        step = step / 2
    return step


def cross_products(design: Floats, weights: Floats) -> Floats:
    total = np.zeros((design.shape[1], design.shape[1]))
    for start in range(0, len(design), ROWS_AT_ONCE):
        rows = design[start : start + ROWS_AT_ONCE] * np.sqrt(weights[start : start + ROWS_AT_ONCE, None])
        total += rows.T @ rows  # which NumPy knows to be symmetric
    return total


def whitener(information: Floats) -> Floats:
    """Return the matrix that turns coefficients with this information into ones whose information is the identity."""
    values, vectors = np.linalg.eigh(information)
    return vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))


def is_well_conditioned(products: Floats) -> bool:
    """Tell whether `whitener` makes columns with these cross-products orthonormal to a dozen digits."""
    values = np.linalg.eigvalsh(products)
    return bool(values[0] > 1e-4 * values[-1])


def orthonormal_under(weights: Floats, design: Floats) -> Floats:
    """Return columns that span the design, and are orthonormal under these weights."""
    basis = design @ whitener(products := cross_products(design, weights))
    # A second pass removes the rounding that near-zero weights leave in the first.
    return basis if is_well_conditioned(products) else basis @ whitener(cross_products(basis, weights))
