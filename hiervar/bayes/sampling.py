"""Draw the hyperparameters: by NUTS, or from the Laplace approximation when there are many variants."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
from arviz_stats.base import array_stats
from nutpie.compiled_pyfunc import from_pyfunc

from hiervar.arrays import Floats
from hiervar.bayes.laplace import Density, Gaussian, settle

CHAINS = 2
DRAWS, LAPLACE_DRAWS = 300, 1000
LARGEST_R_HAT, SMALLEST_ESS, DIVERGENT_SHARE = 1.05, 200, 0.002
# Draws per chain and target acceptance, tried in turn until the fit converges.
ATTEMPTS = ((DRAWS, 0.75), (4 * DRAWS, 0.9), (16 * DRAWS, 0.98))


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


def laplace_draws(density: Density, gaussian: Gaussian, prior: Gaussian, rng: np.random.Generator) -> Draws:
    """Independent draws have no R-hat. The fit has converged if its normal law has stopped moving."""
    gaussian, converged = settle(density, gaussian, prior, steps=12)
    diagnostics = {"method": "laplace", "converged": converged, "draws": LAPLACE_DRAWS}
    return Draws(
        gaussian.draw(LAPLACE_DRAWS, rng)[None], gaussian, diagnostics | dict.fromkeys(["r_hat", "ess", "divergences"])
    )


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
        options = {"draws": draws, "tune": draws // 8, "target_accept": accept, "seed": int(rng.integers(2**31))}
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
