"""Fit a normal to the hyperparameters, which are few and smooth with every effect summed out, and draw them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import softmax

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.model.inference.hierarchy import Density

REACH = 1.5  # standard deviations
CONVERGED_SHIFT, CONVERGED_STRETCH = 0.4, 1.5  # the most that a further step would move the mean, in SDs, or an SD

WEIGHED_DRAWS, STAGES = 200, 5  # draws in a stage, and the most stages
# The effective sample size of the weights, over the root of their number. Truncation alone would make it 1.
SMALLEST_EVENNESS = 25 / WEIGHED_DRAWS**0.5
# Beyond that check, stages are added for precision: up to this effective size, while stages times variants are few.
WANTED_ESS, AFFORDABLE = 200, 25_000
LAPLACE_DRAWS = STAGES * WEIGHED_DRAWS


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    precision: Floats

    @property
    def root(self) -> Floats:
        """A matrix that takes standard normal rows to this covariance."""
        return np.linalg.inv(np.linalg.cholesky(self.precision))

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw in mirrored pairs, which cancels most of the noise in a mean."""
        half = rng.standard_normal((size // 2, len(self.mean))) @ self.root
        return self.mean + np.stack([half, -half], axis=1).reshape(size, len(self.mean))

    def log_density(self, points: Floats) -> Floats:
        factor = np.linalg.cholesky(self.precision)
        return np.log(np.diag(factor) / np.sqrt(2 * np.pi)).sum() - 0.5 * (((points - self.mean) @ factor) ** 2).sum(
            axis=1
        )

    def axes(self, other: Self) -> tuple[Floats, Floats]:
        """Return `other`'s precision along the axes independent under both, and those axes as rows one SD long."""
        values, vectors = eigh(other.precision, self.precision)
        return values, vectors.T

    def no_wider_than(self, other: Self) -> Self:
        values, axes = self.axes(other)
        directions = np.linalg.inv(axes)
        return type(self)(self.mean, (directions * np.maximum(values, 1)) @ directions.T)

    def toward(self, other: Self, share: float) -> Self:
        precision = (1 - share) * self.precision + share * other.precision
        pull = (1 - share) * self.precision @ self.mean + share * other.precision @ other.mean
        return type(self)(np.linalg.solve(precision, pull), precision)


def laplace(density: Density, start: Gaussian) -> Gaussian:
    """Find the mode and the curvature there. `start` sets the first guess and the scale of the search."""
    root = start.root

    def objective(standard: Floats) -> tuple[float, Floats]:
        point = density(start.mean + standard @ root)
        return -float(point.logp), -root @ point.gradient

    origin = np.zeros(len(root))
    if not np.isfinite(objective(origin)[0]):
        raise InputError("The prior gives no finite probability at its starting values. Check `causal` and `sd`.")
    mode = minimize(objective, origin, jac=True, method="L-BFGS-B", options={"gtol": 0.05, "ftol": 1e-12}).x
    at_mode = Gaussian(start.mean + mode @ root, start.precision)
    # A step this long smooths over the knots of the splines.
    _, values, vectors = _probe(density, at_mode, 0.1)
    return _rescaled(at_mode, origin, np.maximum(values, 0.5), vectors)


def match_moments(density: Density, gaussian: Gaussian, prior: Gaussian | None, steps: int) -> Gaussian:
    """Match the gradient and curvature averaged over the normal, not those at one point.

    Few genes may carry signal even in a large study. The posterior is then skewed, and its mode is a poor centre.
    """
    for step in range(steps):
        gradient, values, vectors = _probe(density, gaussian, REACH)
        # Later steps are shorter, since a tail that falls steeply can make the spread swing to and fro.
        damping = 0.7 / (1 + step // 2)
        shift = damping * vectors @ (gradient @ vectors / np.maximum(values, 1))
        moved = _rescaled(gaussian, np.clip(shift, -2, 2), np.clip(values, 0.3, 30) ** damping, vectors)
        moved = moved if prior is None else moved.no_wider_than(prior)
        stretch = np.abs(np.log(gaussian.axes(moved)[0])).max() / 2
        gaussian = moved
        if np.abs(shift).max() < damping * CONVERGED_SHIFT and stretch < damping * np.log(CONVERGED_STRETCH):
            break
    return gaussian


def _probe(density: Density, gaussian: Gaussian, reach: float) -> tuple[Floats, Floats, Floats]:
    """Return the mean gradient and the eigenpairs of the curvature, whitened, from points along the axes."""
    root = gaussian.root
    offsets = reach * np.concatenate([np.zeros((1, len(root))), root, -root])
    gradients = np.array([root @ point.gradient for point in density.over(gaussian.mean + offsets)])
    if not np.isfinite(gradients).all():
        raise InputError("The prior gives an infinite or undefined probability. Check `causal` and `sd`.")
    centre, above, below = gradients[0], *np.split(gradients[1:], 2)
    curvature = (below - above) / (2 * reach)
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return centre + (above + below - 2 * centre).sum(axis=0) / (2 * reach**2), values, vectors


def _rescaled(gaussian: Gaussian, shift: Floats, values: Floats, vectors: Floats) -> Gaussian:
    """Return the normal with this mean and these eigenpairs of precision, both in `gaussian`'s whitened coordinates."""
    root = gaussian.root
    directions = np.linalg.solve(root, vectors)
    return Gaussian(gaussian.mean + shift @ root, (directions * values) @ directions.T)


@dataclass(frozen=True)
class Draws:
    """Unconstrained hyperparameters (chains x draws x dimensions), a normal summary of them, and how they were made."""

    theta: Floats
    gaussian: Gaussian
    diagnostics: dict[str, Any]
    sample_stats: Any = None
    weights: Floats | None = None

    def thinned(self, size: int) -> Floats:
        """Return evenly spaced draws. If the first draws have importance `weights`, they are picked by those."""
        flat = self.theta.reshape(-1, self.theta.shape[-1])
        cumulative = np.cumsum(np.ones(len(flat)) if self.weights is None else self.weights)
        return flat[np.searchsorted(cumulative, cumulative[-1] * (np.arange(size) + 0.5) / size)]


def laplace_draws(density: Density, gaussian: Gaussian, prior: Gaussian, rng: np.random.Generator) -> Draws | Gaussian:
    """Draw from a normal fit, and weigh the draws by the exact posterior.

    While the weights are uneven, move the normal toward the weighted draws and add more. Failing that, return it.
    """
    # This normal stays the summary. Leaving a gene out subtracts its curvature, and would magnify the noise of a refit.
    gaussian = matched = match_moments(density, gaussian, prior, steps=6)
    theta, log_weights = np.empty((0, len(gaussian.mean))), np.empty(0)
    variants = len(density(gaussian.mean).mean)
    for stage in range(1, STAGES + 1):
        # A draw is weighed against its own normal. A later one was fitted to it, and would flatter the weights.
        fresh = gaussian.draw(WEIGHED_DRAWS, rng)
        gaps = np.array([point.logp for point in density.over(fresh)]) - gaussian.log_density(fresh)
        theta, log_weights = np.vstack([theta, fresh]), np.append(log_weights, gaps)
        weights = softmax(log_weights)
        # Truncation trades a little bias for a finite variance (Ionides 2008).
        weights = np.minimum(weights, _cap(weights))
        ess = float(weights.sum() ** 2 / (weights @ weights))
        if not np.isfinite(ess):
            break
        precise = ess >= WANTED_ESS or stage == STAGES or (stage + 1) * variants > AFFORDABLE
        if precise and ess >= SMALLEST_EVENNESS * np.sqrt(len(theta)):
            theta = np.vstack([theta, gaussian.draw(LAPLACE_DRAWS - len(theta), rng)])
            diagnostics = {"method": "laplace", "converged": True, "draws": LAPLACE_DRAWS, "ess": ess}
            return Draws(theta[None], matched, diagnostics | {"r_hat": None, "divergences": None}, weights=weights)
        gaussian = _refitted(gaussian, theta, weights, ess)
    return gaussian


def _refitted(gaussian: Gaussian, theta: Floats, weights: Floats, ess: float) -> Gaussian:
    """Return the normal with the moments of the weighted draws, pooled with two draws a dimension from the old one."""
    share = ess / (ess + 2 * len(gaussian.mean))
    shift = np.average(theta, axis=0, weights=weights) - gaussian.mean
    spread = np.cov(theta.T, aweights=weights) + (1 - share) * np.outer(shift, shift)
    covariance = share * spread + (1 - share) * np.linalg.inv(gaussian.precision)
    return Gaussian(gaussian.mean + share * shift, np.linalg.inv(covariance))


def _cap(weights: Floats) -> float:
    """Return the limit that is the root of the number of weights times their mean, once they are held to it."""
    cap = weights.max()
    for _ in range(20):
        cap = np.minimum(weights, cap).sum() / np.sqrt(len(weights))
    return float(cap)
