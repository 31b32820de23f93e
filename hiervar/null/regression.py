"""The model without genotypes, fitted once and shared by every test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import qr
from scipy.special import expit

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError

DEPENDENCE_TOLERANCE = 1e-9
STEP_TOLERANCE = 1e-10
MAX_NEWTON_STEPS = 100
# Under separation some linear predictors run to infinity. Here they stop, with a weight too small to affect a test.
ETA_LIMIT = 30.0


@dataclass(frozen=True)
class NullModel:
    """A trait regressed on its covariates. Arrays have one row per person.

    Attributes
    ----------
    eta, mu : the linear predictor, offset included, and the fitted mean
    weights : ``mu (1 - mu)`` for a binary trait, otherwise ``1 / dispersion``
    residual : ``(y - mu) / dispersion``
    dispersion : 1 for a binary trait, otherwise the residual variance
    basis : people x k, spanning the intercept and the covariates, with ``basis.T @ diag(weights) @ basis = I``
    """

    binary: bool
    y: Floats
    eta: Floats
    mu: Floats
    weights: Floats
    residual: Floats
    dispersion: float
    basis: Floats

    @cached_property
    def cases(self) -> int:
        return int(np.count_nonzero(self.y))

    @cached_property
    def mean_weight(self) -> float:
        return float(self.weights.mean())


def fit_null(
    y: ArrayLike, covariates: ArrayLike | pd.DataFrame | None = None, *, binary: bool, offset: ArrayLike | None = None
) -> NullModel:
    """Fit a logistic or linear regression with an intercept.

    Covariates that depend linearly on others are dropped. People whom the covariates predict perfectly, such as a
    study without cases, get a weight near zero, and everyone else is fitted as if they were absent.

    Parameters
    ----------
    y : the trait; 0 or 1 if `binary`
    covariates : people x covariates, numeric and complete
    offset : a known part of the linear predictor
    """
    trait = np.array(y, dtype=float)
    known = np.zeros(len(trait)) if offset is None else np.asarray(offset, dtype=float)
    columns = np.empty((len(trait), 0)) if covariates is None else np.asarray(covariates, dtype=float)
    _check(trait, columns, known, binary)
    design = _orthonormal_design(columns.reshape(len(trait), -1))
    if design.shape[1] + 2 > len(trait):
        raise InputError(
            f"A test needs two more people than covariates and intercept ({design.shape[1]}), "
            f"but there are {len(trait)}. Use fewer covariates."
        )
    return _fit_logistic(trait, design, known) if binary else _fit_linear(trait, design, known)


def _check(y: Floats, covariates: Floats, offset: Floats, binary: bool) -> None:
    for name, values in {"trait": y, "covariates": covariates, "offset": offset}.items():
        if len(values) != len(y):
            raise InputError(f"The trait has {len(y)} rows, but the {name} {len(values)}. Give one row per person.")
        if not np.isfinite(values).all():
            raise InputError(f"There are missing or infinite values in the {name}. Remove those people first.")
    if binary and not np.isin(y, (0, 1)).all():
        raise InputError(f"A binary trait must be 0 or 1, but it holds {y[~np.isin(y, (0, 1))][0]:g}.")
    if len(y) == 0 or y.min() == y.max():
        raise InputError("The trait is the same for everyone, so nothing can be associated with it.")


def _orthonormal_design(covariates: Floats) -> Floats:
    """Return orthonormal columns that span the intercept and the covariates."""
    # A column that is constant but for rounding would be scaled up into an indicator of a few people.
    varying = covariates[:, np.ptp(covariates, axis=0) > 1e-10 * np.abs(covariates).max(axis=0)]
    design = np.ones((len(covariates), varying.shape[1] + 1), order="F")
    np.subtract(varying, varying.mean(axis=0), out=design[:, 1:])
    design /= np.linalg.norm(design, axis=0)
    q, r, _ = qr(design, mode="economic", pivoting=True, overwrite_a=True, check_finite=False)
    return q[:, : np.count_nonzero(np.abs(np.diag(r)) > DEPENDENCE_TOLERANCE)]


def _fit_linear(y: Floats, design: Floats, offset: Floats) -> NullModel:
    mu = offset + design @ (design.T @ (y - offset))
    dispersion = float(np.sum((y - mu) ** 2)) / (len(y) - design.shape[1])
    if dispersion <= 1e-20 * y.var():
        raise InputError("The covariates predict the trait exactly. Remove the covariate that repeats the trait.")
    basis = np.ascontiguousarray(design * np.sqrt(dispersion))
    return NullModel(False, y, mu, mu, np.full(len(y), 1 / dispersion), (y - mu) / dispersion, dispersion, basis)


def _fit_logistic(y: Floats, design: Floats, offset: Floats) -> NullModel:
    eta = offset - offset.mean() + np.log(y.mean() / (1 - y.mean()))
    for _ in range(MAX_NEWTON_STEPS):
        _, weights, residual = _logistic_moments(y, eta)
        whitener = _whitener(design, weights)
        step = design @ (whitener @ (whitener.T @ (design.T @ residual)))
        moving = np.abs(eta) < ETA_LIMIT
        eta = eta + _damped(step, y, eta)
        if np.max(np.abs(step), where=moving, initial=0) < STEP_TOLERANCE:
            break
    eta = np.clip(eta, -ETA_LIMIT, ETA_LIMIT)
    mu, weights, residual = _logistic_moments(y, eta)
    if np.abs(residual).max() < 1e-6:
        raise InputError("The covariates tell every case from every control. Remove the one that repeats the trait.")
    basis = design @ _whitener(design, weights)
    # A second pass removes the rounding that near-zero weights leave in the first.
    return NullModel(True, y, eta, mu, weights, residual, 1.0, np.ascontiguousarray(basis @ _whitener(basis, weights)))


def _logistic_moments(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the variance and the residual, none of them formed as 1 - mu."""
    mu, complement = expit(eta), expit(-eta)
    return mu, mu * complement, np.where(y == 1, complement, -mu)


def _whitener(design: Floats, weights: Floats) -> Floats:
    """Return the matrix that makes the design's columns orthonormal under these weights."""
    values, vectors = np.linalg.eigh(design.T @ (design * weights[:, None]))
    return vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))


def _damped(step: Floats, y: Floats, eta: Floats) -> Floats:
    """Halve a Newton step until it does not lower the likelihood."""

    def loss(predictor: Floats) -> float:
        return float(np.logaddexp(0, (1 - 2 * y) * predictor).sum())

    # The weights barely change over a short step, so it cannot overshoot.
    while np.abs(step).max() > 0.5 and loss(eta + step) > loss(eta) + 1e-9:
        step = step / 2
    return step
