"""The mixed model with sparse kinship, by REML and penalised quasi-likelihood (Chen et al. 2016)."""

import numpy as np
from scipy.sparse import csc_array, diags_array

from hiervar.base.arrays import Floats
from hiervar.null.family import NullModel
from hiervar.null.relatives import LARGEST_HERITABILITY, Relatives

TOLERANCE, MOST_STEPS = 1e-7, 100
SMALLEST_WEIGHT = 1e-13


def allow_for_relatives(unrelated: NullModel, relatives: Relatives) -> NullModel:
    """Refit a null model with a random effect whose covariance is proportional to the kinship."""
    return unrelated.family.given_relatives(unrelated, relatives)


def fit_mixed(unrelated: NullModel, relatives: Relatives) -> NullModel:
    """Return the model whose U and V are G'PY and G'PG. Its `eta` and `mu` include the predicted random effects.

    The working trait has the covariance ``dispersion * (ratio * relationship + diag(1 / w))``. Each step of the average
    information algorithm (Gilmour et al. 1995) moves `ratio`, and with it the working trait.
    """
    family, y, design = unrelated.family, unrelated.y, unrelated.basis
    # The unrelated fit serves as the offset: what it owes to the covariates is fitted again.
    eta, ratio, degrees = unrelated.eta, 0.5, len(y) - design.shape[1]
    largest = LARGEST_HERITABILITY / (1 - LARGEST_HERITABILITY)
    for _ in range(MOST_STEPS):
        mu = family.mean(eta)
        own = 1 / np.maximum(family.weights(mu, 1.0), SMALLEST_WEIGHT)
        working = eta - unrelated.eta + (y - mu) * own
        factor = relatives.factor(ratio, own)
        whiten = csc_array(diags_array(factor.variance**-0.5) @ factor.filter)
        basis = _orthonormal(whiten @ design)
        residual = _without(basis, whiten @ working)
        dispersion = family.dispersion(residual, degrees)
        projected = whiten.T @ residual  # PY
        genetic = relatives.relationship @ projected
        directions = whiten.T @ basis
        score = (
            projected @ genetic / dispersion - factor.trace + np.vdot(directions, relatives.relationship @ directions)
        )
        change = _without(basis, whiten @ genetic)
        if dispersion != 1:  # it is fitted too, and takes up part of any change
            change = _without(residual[:, None] / np.linalg.norm(residual), change)
        moved = float(np.clip(ratio + score * dispersion / (change @ change), ratio / 10, min(4 * ratio, largest)))
        previous, eta = eta, unrelated.eta + working - projected * own
        if max(abs(moved - ratio), np.abs((eta - previous) / own).max() / np.sqrt(dispersion)) < TOLERANCE:
            break
        ratio = moved
    sd = np.sqrt(dispersion * factor.variance)
    fitted = eta, family.mean(eta), sd**-2, residual / (np.sqrt(dispersion) * sd), dispersion, basis * sd[:, None]
    return NullModel(family, y, *fitted, factor.filter, ratio * dispersion)


def _orthonormal(columns: Floats) -> Floats:
    return columns @ np.linalg.inv(np.linalg.cholesky(columns.T @ columns)).T


def _without(basis: Floats, vector: Floats) -> Floats:
    return vector - basis @ (basis.T @ vector)
