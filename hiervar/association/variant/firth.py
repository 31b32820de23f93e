"""Firth's penalised logistic regression, with its likelihood-ratio test (Firth 1993; Heinze and Schemper 2002)."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.null.binomial import ETA_LIMIT
from hiervar.null.family import NullModel
from hiervar.stats.tails import chi2_log_p

MAX_STEPS = 200
# These three are changes in anyone's log odds.
LONGEST_STEP, EXACT_TOLERANCE, FAST_TOLERANCE = 2.0, 1e-9, 1e-4
# The fit on carriers alone is kept when its estimated error in the log-likelihood is below this.
FAST_FORM_ERROR = 5e-3


class FirthFits(NamedTuple):
    """One value per variant; NaN for one that is untestable or whose fit does not converge."""

    beta: Floats
    se: Floats
    log_p: Floats
    penalty_dominates: Bools


class _Point(NamedTuple):
    """The penalised log-likelihood at some coefficients, with what Newton's method needs there."""

    theta: Floats
    value: float
    gradient: Floats
    information: Floats
    curvature: Floats
    leverage: Floats


@dataclass(frozen=True)
class _Regression:
    """People whose likelihood is evaluated, and perhaps a second-order expansion of everyone else's around zero."""

    design: Floats
    y: Floats
    offset: Floats
    others: _Point | None = None

    def at(self, theta: Floats) -> _Point:
        eta = self.offset + self.design @ theta
        mu = expit(eta)
        weighted = self.design * (mu * expit(-eta))[:, None]
        information = self.design.T @ weighted + (self.others.information if self.others else 0)
        sign, log_determinant = np.linalg.slogdet(information)
        leverage = np.einsum("ij,ij->i", weighted @ np.linalg.inv(information), self.design)
        value = (log_determinant / 2 if sign > 0 else -math.inf) - np.logaddexp(0, (1 - 2 * self.y) * eta).sum()
        gradient, curvature = _derivatives(self.design, weighted, self.y, mu, leverage)
        if self.others:
            pull = self.others.information @ theta
            value += theta @ (self.others.gradient - pull / 2)
            gradient, curvature = gradient + self.others.gradient - pull, curvature + self.others.curvature
        return _Point(theta, value, gradient, information, curvature, leverage)

    def maximise(self, point: _Point, free: int, tolerance: float) -> _Point:
        """Climb from `point`, moving only the first `free` coefficients."""
        step = np.zeros(len(point.theta))
        for _ in range(MAX_STEPS):
            step[:free] = np.linalg.solve(point.curvature[:free, :free], point.gradient[:free])
            if (length := np.abs(self.design @ step).max()) < tolerance:
                return point
            step *= min(1, LONGEST_STEP / length)
            while (trial := self.at(point.theta + step)).value < point.value - 1e-12 * (100 + abs(point.value)):
                step /= 2
            point = trial
        raise FloatingPointError("Firth's regression did not converge")

    def test_last(self, shift: float, tolerance: float) -> tuple[_Point, _Point]:
        """Return the fits with the last coefficient held at `shift`, and free. It stays in the penalty of both."""
        size = self.design.shape[1]
        held = self.maximise(self.at(np.append(np.zeros(size - 1), shift)), size - 1, tolerance)
        return held, self.maximise(held, size, tolerance)


def _derivatives(design: Floats, weighted: Floats, y: Floats, mu: Floats, leverage: Floats) -> tuple[Floats, Floats]:
    return design.T @ (y - mu + leverage * (0.5 - mu)), design.T @ (weighted * (1 + leverage)[:, None])


@dataclass(frozen=True)
class _PenalisedNull:
    """Firth's regression on the covariates alone, from which every variant's fit starts.

    Attributes
    ----------
    reach : the most that anyone's log odds move when the coefficients move by one standard error
    """

    design: Floats
    y: Floats
    eta: Floats
    fit: _Point
    reach: float

    @classmethod
    def of(cls, null: NullModel) -> Self:
        design, start = np.linalg.qr(null.basis)[0], null.eta.copy()
        # The log odds of people whom the covariates predict perfectly were cut off, and lie on no regression line.
        if (cut := np.abs(start) >= ETA_LIMIT).any():
            start[cut] = design[cut] @ np.linalg.lstsq(design[~cut], start[~cut], rcond=1e-7)[0]
        regression, size = _Regression(design, null.y, start), design.shape[1]
        fit = regression.maximise(regression.at(np.zeros(size)), size, EXACT_TOLERANCE)
        eta = start + design @ fit.theta
        return cls(design, null.y, eta, fit, math.sqrt((fit.leverage / (expit(eta) * expit(-eta))).max()))

    def test(self, rows: Ints, values: Floats, shift: float, *, exact: bool) -> tuple[_Point, _Point]:
        if not exact and 2 * len(rows) < len(self.y):
            held, free = self._on_carriers(rows, values).test_last(shift, FAST_TOLERANCE)
            if max(self._error(held), self._error(free)) < FAST_FORM_ERROR:
                return held, free
        dosage = np.bincount(rows, values, len(self.y))
        everyone = _Regression(np.column_stack([self.design, dosage]), self.y, self.eta)
        return everyone.test_last(shift, EXACT_TOLERANCE if exact else FAST_TOLERANCE)

    def _on_carriers(self, rows: Ints, values: Floats) -> _Regression:
        """Sum up the non-carriers as the whole sample less the carriers, so that none of them is visited."""
        design, y, eta, mu = self.design[rows], self.y[rows], self.eta[rows], expit(self.eta[rows])
        weighted = design * (mu * (1 - mu))[:, None]
        gradient, curvature = _derivatives(design, weighted, y, mu, self.fit.leverage[rows])
        matrices = np.zeros((2, len(gradient) + 1, len(gradient) + 1))
        matrices[:, :-1, :-1] = self.fit.information - design.T @ weighted, self.fit.curvature - curvature
        others = self.fit._replace(gradient=np.append(-gradient, 0), information=matrices[0], curvature=matrices[1])
        return _Regression(np.column_stack([design, values]), y, eta, others)

    def _error(self, point: _Point) -> float:
        """Estimate what the expansion leaves out: the likelihood's cubic term, and the change in the penalty."""
        moved, k = point.theta[:-1], len(point.theta) - 1
        distance = math.sqrt(moved @ self.fit.information @ moved)
        # The part of the variant's information that comes, through the covariates, from people without it.
        leak = 1 - 1 / (np.linalg.inv(point.information) * point.information)[k, k]
        leak += max(1 - float(point.leverage.sum()), 0)
        shift = distance * self.reach
        return shift * (distance**2 / 6 + leak / 2) + shift**2 / 4


def firth_fits(scores: ScoreStatistics, *, exact: bool) -> FirthFits:
    """Fit each column with the covariates. Unless `exact`, non-carriers are visited only where that could matter."""
    null, (beta, se, statistic) = _PenalisedNull.of(scores.null), np.full((3, len(scores.score)), np.nan)
    shift = scores.shift
    for j in np.flatnonzero(~np.isnan(scores.variance)).tolist():
        try:
            held, free = null.test(*scores.doses.column(j), shift[j], exact=exact)
        except (FloatingPointError, np.linalg.LinAlgError):
            continue
        beta[j], se[j] = free.theta[-1] - shift[j], math.sqrt(np.linalg.inv(free.curvature)[-1, -1])
        statistic[j] = max(2 * (free.value - held.value), 0)
    cases = scores.columns.carriers_among(scores.null.groups["case"])
    # The likelihood alone would send these estimates to infinity, so their size and even their sign are the penalty's.
    one_sided = (cases == 0) | (cases == scores.columns.carriers)
    return FirthFits(beta, se, scores.deflated(chi2_log_p(statistic)), one_sided & ~np.isnan(beta))
