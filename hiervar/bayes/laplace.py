"""A normal approximation to the posterior of the hyperparameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize

from hiervar.arrays import Floats
from hiervar.bayes.model import Point
from hiervar.errors import InputError

type Density = Callable[[Floats], Point]

REACH = 1.5  # standard deviations
SETTLED_SHIFT, SETTLED_STRETCH = 0.4, 1.5  # the most that a further step would move the mean, in SDs, or an SD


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
        return self.mean + np.stack([half, -half], axis=1).reshape(size, -1)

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


def settle(density: Density, gaussian: Gaussian, prior: Gaussian | None, steps: int) -> tuple[Gaussian, bool]:
    """Match the gradient and curvature averaged over the normal law, not those at one point. Says if it came to rest.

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
        if np.abs(shift).max() < damping * SETTLED_SHIFT and stretch < damping * np.log(SETTLED_STRETCH):
            return gaussian, True
    return gaussian, False


def _probe(density: Density, gaussian: Gaussian, reach: float) -> tuple[Floats, Floats, Floats]:
    """Return the mean gradient and the eigenpairs of the curvature, whitened, from points along the axes."""
    root = gaussian.root
    offsets = reach * np.concatenate([np.zeros((1, len(root))), root, -root])
    gradients = np.array([root @ density(gaussian.mean + offset).gradient for offset in offsets])
    if not np.isfinite(gradients).all():
        raise InputError("The prior gives an infinite or undefined probability. Check `causal` and `sd`.")
    centre, above, below = gradients[0], *np.split(gradients[1:], 2)
    curvature = (below - above) / (2 * reach)
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return centre + (above + below - 2 * centre).sum(axis=0) / (2 * reach**2), values, vectors


def _rescaled(gaussian: Gaussian, shift: Floats, values: Floats, vectors: Floats) -> Gaussian:
    """Return the law with this mean and these eigenpairs of precision, both in `gaussian`'s whitened coordinates."""
    root = gaussian.root
    directions = np.linalg.solve(root, vectors)
    return Gaussian(gaussian.mean + shift @ root, (directions * values) @ directions.T)
