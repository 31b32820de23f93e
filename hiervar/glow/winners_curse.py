"""Fit B^2 = tau^2 f^gamma to effects that were published only because they were significant.

B is the root mean square effect of all causal variants, seen or not. The hits are the tail of the effects'
distribution, so B depends on its shape. The line is fitted under each of several shapes, all scale mixtures of
normals, and the lines are averaged by how well their shapes explain the hits.

The shapes are the normal, with half the prior weight, and eight heavier ones: Student's t with 3 to 12 degrees of
freedom, and normal-gamma mixtures, of which Laplace is one. `SelectedHits.cost` explains the penalty.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri, softmax

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError

_LOG_VARIANCES = np.arange(-9, 12.1, 0.75)
_NEGLIGIBLE_WEIGHT = 1e-10
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2
_LEVEL_REACH, _STEEPEST_SLOPE = 20.0, 3.0


@dataclass(frozen=True, eq=False)
class Shape:
    """The distribution of an effect over B: centred normals, whose variances average 1."""

    variances: Floats
    log_weights: Floats

    @classmethod
    def student(cls, degrees: float) -> Self:
        """Return Student's t, whose variances are inverse gamma."""
        return cls._on_grid(-degrees / 2 * (_LOG_VARIANCES + np.exp(-_LOG_VARIANCES)))

    @classmethod
    def normal_gamma(cls, shape: float) -> Self:
        """Return the mixture whose variances are gamma. At shape 1 it is Laplace's distribution."""
        return cls._on_grid(shape * (_LOG_VARIANCES - np.exp(_LOG_VARIANCES)))

    @classmethod
    def _on_grid(cls, log_density: Floats) -> Self:
        kept = softmax(log_density) > _NEGLIGIBLE_WEIGHT
        weights = softmax(log_density[kept])
        variances = np.exp(_LOG_VARIANCES[kept])
        return cls(variances / (weights @ variances), np.log(weights))


NORMAL = Shape(np.ones(1), np.zeros(1))
# Tails that fall as a power, and tails that fall exponentially, each from nearly normal to very heavy.
HEAVY_TAILED = (*map(Shape.student, (12, 6, 4, 3)), *map(Shape.normal_gamma, (4, 2, 1, 0.5)))
_NORMAL_PRIOR = 0.5


def critical_z(threshold: float) -> float:
    """Return the least |Z| that is significant at a two-sided p-value."""
    return float(-ndtri(threshold / 2)) * (1 - 1e-9)  # so that a p-value rounded to the threshold passes it


def fit_selected(rows: pd.DataFrame, threshold: float) -> tuple[float, float]:
    """Return log tau^2 and gamma, given the rows of `effects` that pass the threshold."""
    cut = critical_z(threshold)
    noise = rows["se"].to_numpy() ** 2
    # Rows are selected by their p-values, and a rounded beta or standard error can fall short of the cut.
    chi2 = np.maximum(rows["y"].to_numpy() / noise, cut**2)
    if chi2.mean() <= 1 + cut * np.exp(_log_normal_density(cut) - log_ndtr(-cut)):
        raise InputError(
            f"The hits pass p < {threshold:g} no more widely than chance alone would, so they show no effect size. "
            "Add hits, or turn the correction off with --threshold none (threshold=None in Python)."
        )
    log_f = np.log(rows["maf"] * (1 - rows["maf"])).to_numpy()
    centre, spread = log_f.mean(), log_f.std()
    design = np.column_stack([np.ones(len(rows)), (log_f - centre) / spread])
    hits = SelectedHits(design, np.log(noise), chi2, cut)

    # The likelihood is flat where B is far below the noise, so start above, at the uncorrected size.
    start = np.linalg.lstsq(design, np.log(chi2 * noise))[0]
    reach = np.array([_LEVEL_REACH, _STEEPEST_SLOPE * spread])
    middle = np.array([start[0], 0])
    bounds = np.column_stack([middle - reach, middle + reach])
    fits = [
        minimize(hits.cost, start, (shape,), "L-BFGS-B", jac=True, bounds=bounds, options={"ftol": 1e-10, "gtol": 1e-5})
        for shape in (NORMAL, *HEAVY_TAILED)
    ]

    prior = [_NORMAL_PRIOR, *[(1 - _NORMAL_PRIOR) / len(HEAVY_TAILED)] * len(HEAVY_TAILED)]
    log_evidence = np.array([-fit.fun * len(rows) for fit in fits])
    level, slope = softmax(np.log(prior) + log_evidence) @ np.array([fit.x for fit in fits])
    gamma = slope / spread
    return float(level - gamma * centre), float(gamma)


@dataclass(frozen=True, eq=False)
class SelectedHits:
    """Hits whose |Z| passed `cut`. Their log B^2 is `design` times a line, and `log_noise` is log se^2."""

    design: Floats
    log_noise: Floats
    chi2: Floats
    cut: float

    def cost(self, line: Floats, shape: Shape) -> tuple[float, Floats]:
        """Return minus the penalised log likelihood per hit, and its gradient.

        A heavy tail looks much the same however far below it the bulk lies, so the likelihood alone lets B collapse
        and explains a few hits by countless unseen variants. The penalty, the hits' mean log power to be detected,
        acts as a flat prior on that power. It has the weight of one hit.
        """
        n = len(self.chi2)
        signal = np.exp(self.design @ line - self.log_noise)[:, None] * shape.variances
        variance = 1 + signal  # of Z, for each hit and each normal of the mixture
        log_sd = np.log(variance) / 2
        log_sd_gradient = signal / variance / 2  # with respect to log B^2

        squares = self.chi2[:, None] / variance
        log_density, density_shares = _mix(shape, -log_sd - squares / 2)
        density_gradient = np.sum(density_shares * (squares - 1) * log_sd_gradient, axis=1)

        cuts = self.cut / np.sqrt(variance)
        log_tails = log_ndtr(-cuts)
        hazards = np.exp(_log_normal_density(cuts) - log_tails)
        log_power, power_shares = _mix(shape, log_tails)
        power_gradient = np.sum(power_shares * hazards * cuts * log_sd_gradient, axis=1)

        power_weight = 1 - 1 / n
        cost = np.mean(power_weight * log_power - log_density)
        gradient = (power_weight * power_gradient - density_gradient) @ self.design / n
        return float(cost), gradient


def _log_normal_density(z: Floats | float) -> Floats:
    return -np.square(z) / 2 - _LOG_ROOT_TWO_PI


def _mix(shape: Shape, log_terms: Floats) -> tuple[Floats, Floats]:
    """Return the log of each row's weighted sum, and each term's share of it."""
    weighted = log_terms + shape.log_weights
    largest = weighted.max(axis=1)
    terms = np.exp(weighted - largest[:, None])
    totals = terms.sum(axis=1)
    return largest + np.log(totals), terms / totals[:, None]
