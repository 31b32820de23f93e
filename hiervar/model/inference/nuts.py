"""Draw the hyperparameters by nutpie's NUTS. It takes seconds to import, so this is imported only where it is used."""

from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import xarray as xr
from arviz_stats.base import array_stats
from nutpie.compiled_pyfunc import from_pyfunc

from hiervar.base.arrays import Floats
from hiervar.model.inference.draws import Draws, Gaussian
from hiervar.model.inference.hierarchy import Density

CHAINS = 2
DRAWS = 300
LARGEST_R_HAT, SMALLEST_ESS, DIVERGENT_SHARE = 1.05, 200, 0.002
# Draws per chain and target acceptance, tried in turn until the fit converges. Runs of one length are pooled.
ATTEMPTS = ((DRAWS, 0.75), (DRAWS, 0.75), (4 * DRAWS, 0.9), (16 * DRAWS, 0.98))
# Among many variants a step is slow. So trees are shallow, and a longer run must fit in these draws times variants.
DEEP, SHALLOW, LONGEST_RUN = 10, 4, 4 * DRAWS * 10_000


def nuts_draws(density: Density, gaussian: Gaussian, rng: np.random.Generator, *, bounded: bool) -> Draws:
    """Run nutpie in coordinates whitened by `gaussian`, where little tuning is needed; run longer if it must."""
    mean, root, attempts, depth = gaussian.mean, gaussian.root, len(ATTEMPTS), DEEP
    if bounded:
        variants = len(density(mean).mean)
        attempts, depth = 1 + sum(draws * variants <= LONGEST_RUN for draws, _ in ATTEMPTS[1:]), SHALLOW

    def logp(standard: Floats) -> tuple[float, Floats]:
        point = density(mean + standard @ root)
        return float(point.logp), root @ point.gradient

    compiled = _target(logp, len(mean))
    runs: list[xr.DataTree] = []
    for draws, accept in ATTEMPTS[:attempts]:
        options = {"draws": draws, "tune": draws // 8, "target_accept": accept, "seed": int(rng.integers(2**31))}
        runs = [run for run in runs if run["posterior"].sizes["draw"] == draws]
        runs.append(_sample(compiled, options | {"maxdepth": depth}))
        theta = mean + np.concatenate([run["posterior"]["standard"] for run in runs]) @ root
        stats = xr.concat([run["sample_stats"].to_dataset() for run in runs], "chain")
        diagnostics = _diagnose(theta, int(stats["diverging"].sum()))
        if diagnostics["converged"]:
            break
    flat = theta.reshape(-1, len(mean))
    summary = Gaussian(flat.mean(axis=0), np.linalg.inv(np.atleast_2d(np.cov(flat.T))))
    return Draws(theta, summary, diagnostics, stats.assign_coords(chain=np.arange(len(theta))))


def _sample(compiled: Any, options: dict[str, Any]) -> Any:
    """Wait for the sampler here. If nutpie waits, it swallows Ctrl-C and returns the draws so far."""
    sampler = nutpie.sample(
        compiled, chains=CHAINS, cores=1, progress_bar=False, save_warmup=False, blocking=False, **options
    )
    try:
        return sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise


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


def _target(logp: Callable[[Floats], tuple[float, Floats]], size: int) -> Any:
    """Return a model for `nutpie.sample`, with one vector "standard", from its log density and gradient."""
    return from_pyfunc(
        size,
        lambda: logp,
        lambda *seeds: lambda standard: {"standard": standard.copy()},
        [np.dtype(float)],
        [(size,)],
        ["standard"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(size),
    )
