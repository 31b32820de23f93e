"""Draw the hyperparameters: by NUTS, or from the Laplace approximation when there are many variants."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import nutpie
from arviz_stats.base import array_stats
from nutpie.compiled_pyfunc import from_pyfunc
from scipy.optimize import minimize

from hiervar.arrays import Floats
from hiervar.bayes.model import Point
from hiervar.errors import InputError

type Density = Callable[[Floats], Point]

CHAINS = 2
DRAWS = 500
LARGEST_R_HAT, SMALLEST_ESS, DIVERGENT_SHARE = 1.02, 200, 0.002
# Draws per chain and target acceptance, tried in turn until the fit converges.
ATTEMPTS = ((DRAWS, 0.75), (4 * DRAWS, 0.9), (10 * DRAWS, 0.98))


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
        """Up to a constant that depends on the dimension alone."""
        factor = np.linalg.cholesky(self.precision)
        return np.log(np.diag(factor)).sum() - 0.5 * (((points - self.mean) @ factor) ** 2).sum(axis=1)

    def toward(self, other: Self, share: float) -> Self:
        precision = (1 - share) * self.precision + share * other.precision
        pull = (1 - share) * self.precision @ self.mean + share * other.precision @ other.mean
        return type(self)(np.linalg.solve(precision, pull), precision)


@dataclass(frozen=True)
class Draws:
    """Unconstrained hyperparameters (chains x draws x dimensions), a normal summary of them, and how they were made."""

    theta: Floats
    gaussian: Gaussian
    diagnostics: dict[str, Any]
    sample_stats: Any = None

    def thinned(self, size: int) -> Floats:
        flat = self.theta.reshape(-1, self.theta.shape[-1])
        return flat[:size] if self.sample_stats is None else flat[np.linspace(0, len(flat) - 1, size).astype(int)]


def laplace(density: Density, start: Gaussian) -> Gaussian:
    """Find the mode and the curvature there. `start` sets the first guess and the scale of the search."""
    root = start.root

    def objective(standard: Floats) -> tuple[float, Floats]:
        point = density(start.mean + standard @ root)
        return -float(point.logp), -root @ point.gradient

    origin = np.zeros(len(root))
    if not np.isfinite(objective(origin)[0]):
        raise InputError("The prior gives no finite probability at its starting values. Check `causal` and `sd`.")
    mode = minimize(objective, origin, jac=True, method="L-BFGS-B", options={"gtol": 1e-2, "ftol": 1e-12}).x
    # A step this long smooths over the knots of the splines.
    hessian = (
        np.array([objective(mode + step)[1] - objective(mode - step)[1] for step in 0.1 * np.eye(len(mode))]) / 0.2
    )
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
    directions = np.linalg.solve(root, vectors)
    return Gaussian(start.mean + mode @ root, (directions * np.maximum(values, 0.05)) @ directions.T)


def laplace_draws(density: Density, gaussian: Gaussian, rng: np.random.Generator) -> Draws:
    """Independent draws have no R-hat; the fit has converged if its mode is within a fifth of an SD of the true one."""
    distance = float(np.linalg.norm(gaussian.root @ density(gaussian.mean).gradient))
    size = CHAINS * DRAWS
    diagnostics = {"method": "laplace", "converged": distance < 0.2, "draws": size}
    return Draws(gaussian.draw(size, rng)[None], gaussian, diagnostics | dict.fromkeys(["r_hat", "ess", "divergences"]))


def nuts_draws(density: Density, gaussian: Gaussian, rng: np.random.Generator) -> Draws:
    """Run nutpie in coordinates whitened by `gaussian`, where little tuning is needed; run longer if it must."""
    mean, root = gaussian.mean, gaussian.root

    def logp(standard: Floats) -> tuple[float, Floats]:
        point = density(mean + standard @ root)
        return float(point.logp), root @ point.gradient

    compiled = from_pyfunc(
        len(mean),
        lambda: logp,
        lambda *seeds: lambda standard: {"standard": standard.copy()},
        [np.dtype(float)],
        [mean.shape],
        ["standard"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(len(mean)),
    )
    for draws, accept in ATTEMPTS:
        options = {"draws": draws, "tune": draws // 4, "target_accept": accept, "seed": int(rng.integers(2**31))}
        trace = nutpie.sample(compiled, chains=CHAINS, cores=1, progress_bar=False, save_warmup=False, **options)
        theta = mean + trace.posterior["standard"].to_numpy() @ root
        diagnostics = _diagnose(theta, int(trace.sample_stats["diverging"].sum()))
        if diagnostics["converged"]:
            break
    flat = theta.reshape(-1, len(mean))
    summary = Gaussian(flat.mean(axis=0), np.linalg.inv(np.atleast_2d(np.cov(flat.T))))
    return Draws(theta, summary, diagnostics, trace.sample_stats.to_dataset())


def _diagnose(theta: Floats, divergences: int) -> dict[str, Any]:
    axes, draws = {"chain_axis": 0, "draw_axis": 1}, theta.shape[0] * theta.shape[1]
    r_hat, ess = float(array_stats.rhat(theta, **axes).max()), float(array_stats.ess(theta, **axes).min())
    converged = r_hat <= LARGEST_R_HAT and ess >= SMALLEST_ESS and divergences <= DIVERGENT_SHARE * draws
    return {
        "method": "nuts",
        "converged": converged,
        "draws": draws,
        "r_hat": r_hat,
        "ess": ess,
        "divergences": divergences,
    }
