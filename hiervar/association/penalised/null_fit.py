"""Firth's regression on the covariates alone, and the regressions that add one column of doses to it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from hiervar.association.penalised.newton import (
    Expansion,
    Point,
    Regression,
    evaluate,
    leaked_share,
    maximise,
    take_out,
)
from hiervar.base.arrays import Floats, Ints
from hiervar.null.family import LOGISTIC, NullModel
from hiervar.null.newton import ETA_LIMIT

FAST_TOLERANCE = 1e-4  # in anyone's log odds


@dataclass(frozen=True)
class Carriers:
    """The people with a dose: their rows of the null model's `basis`, and their part in the penalised null fit."""

    doses: Floats
    basis: Floats
    y: Floats
    eta: Floats
    weights: Floats
    leverage: Floats
    residual: Floats


@dataclass(frozen=True)
class PenalisedNull:
    """The fit from which every other starts. Under it, the columns of ``basis @ whitener`` have unit information.

    All coefficients of covariates are those of these columns, and are measured from this fit.
    """

    basis: Floats
    whitener: Floats
    y: Floats
    eta: Floats
    fit: Point
    likelihood: int

    @classmethod
    def of(cls, null: NullModel) -> Self:
        """Fit the covariates of a null model again, with the penalty."""
        to_orthonormal = np.linalg.inv(np.linalg.qr(null.basis, mode="r"))
        design, start = to_orthonormal.T @ null.basis.T, null.eta.copy()
        # The log odds of people whom the covariates predict perfectly were cut off, and lie on no regression line.
        likelihood = null.family.kernel_code
        if likelihood == LOGISTIC and (cut := np.abs(start) >= ETA_LIMIT).any():
            start[cut] = np.linalg.lstsq(design[:, ~cut].T, start[~cut], rcond=1e-7)[0] @ design[:, cut]
        regression, size = _on_everyone(design, null.y, start, likelihood), len(design)
        fit = maximise(regression, evaluate(regression, np.zeros(size)), size, FAST_TOLERANCE)
        root = np.linalg.inv(np.linalg.cholesky(fit.sums.information))
        sums = Expansion(root @ fit.sums.gradient, np.eye(size), root @ fit.sums.curvature @ root.T)
        eta = start + fit.theta @ design
        return cls(null.basis, to_orthonormal @ root.T, null.y, eta, fit._replace(sums=sums), likelihood)

    @cached_property
    def reach(self) -> float:
        """The most that anyone's log odds move when the coefficients move by one standard error."""
        return math.sqrt((self.fit.leverage / self.fit.weights).max())

    def carriers(self, rows: Ints, doses: Floats) -> Carriers:
        fit = self.fit
        columns = self.basis, self.y, self.eta, fit.weights, fit.leverage, fit.residual
        return Carriers(doses, *(column.take(rows, axis=0) for column in columns))

    def on_everyone(self, rows: Ints, doses: Floats) -> Regression:
        """Return the exact regression on the covariates and, last, the doses."""
        design = np.vstack([self.whitener.T @ self.basis.T, np.bincount(rows, doses, len(self.y))])
        return _on_everyone(design, self.y, self.eta, self.likelihood)

    def on_carriers(self, carriers: Carriers, directions: Floats) -> Regression:
        """Sum up the non-carriers as the whole sample less the carriers, so that none of them is visited.

        The covariates' coefficients move only along `directions`, which are orthonormal rows.
        """
        size = len(directions)
        design = np.zeros((size + 1, len(carriers.y)))
        design[:size] = (directions @ self.whitener.T) @ carriers.basis.T
        others = _nobody(size + 1)
        others.gradient[:size] = directions @ self.fit.sums.gradient
        others.information[:size, :size] = directions @ directions.T
        others.curvature[:size, :size] = directions @ self.fit.sums.curvature @ directions.T
        take_out(others, self.likelihood, design, carriers.weights, carriers.leverage, carriers.residual)
        held_leverage = carriers.leverage / carriers.weights - np.einsum("ai,ai->i", design, design)
        design[size] = carriers.doses
        return Regression(design, carriers.y, carriers.eta, held_leverage, others, self.likelihood)


_FITTED: WeakKeyDictionary[NullModel, PenalisedNull] = WeakKeyDictionary()


def penalised_null(null: NullModel) -> PenalisedNull:
    """The fit visits everyone, so it is kept for the next chunk as long as its null model is."""
    if null not in _FITTED:
        _FITTED[null] = PenalisedNull.of(null)
    return _FITTED[null]


def expansion_error(point: Point, reach: float) -> float:
    """Estimate what the non-carriers' expansion leaves out: the likelihood's cubic term, and the penalty's change.

    Their log odds are taken to move by `reach` for each standard error that the covariates' coefficients move.
    """
    moved = point.theta[:-1]
    distance = math.sqrt(moved @ moved)
    shift = distance * reach
    return shift * (distance**2 / 6 + leaked_share(point) / 2) + shift**2 / 4


def _on_everyone(design: Floats, y: Floats, offset: Floats, likelihood: int) -> Regression:
    return Regression(design, y, offset, np.zeros(len(y)), _nobody(len(design)), likelihood)


def _nobody(size: int) -> Expansion:
    return Expansion(np.zeros(size), np.zeros((size, size)), np.zeros((size, size)))
