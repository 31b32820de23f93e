"""Draws from densities whose moments are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import digamma

from hiervar.model.inference import draws, nuts


def log_gammas(shape, variants=10):
    """Logarithms of independent gamma variables, which are more skewed the smaller their shape."""
    return draws.Density(
        lambda theta: SimpleNamespace(
            logp=np.sum(shape * theta - np.exp(theta)), gradient=shape - np.exp(theta), mean=np.zeros(variants)
        )
    )


def test_laplace_draws__move_a_poor_normal_to_the_posterior_without_nuts(monkeypatch):
    monkeypatch.setattr(draws, "match_moments", lambda density, gaussian, prior, steps: gaussian)
    poor = draws.Gaussian(np.full(10, digamma(20) + 0.2), 20 * np.eye(10))
    found = draws.laplace_draws(log_gammas(20), poor, poor, np.random.default_rng(0))
    assert found.diagnostics["method"] == "laplace" and len(found.weights) > draws.WEIGHED_DRAWS
    assert found.thinned(200).mean() == pytest.approx(digamma(20), abs=0.04)


def test_laplace_draws__among_many_variants_take_bounded_steps_and_admit_failure(monkeypatch):
    monkeypatch.setattr(nuts, "ATTEMPTS", ((20, 0.8), (2000, 0.9)))
    density, wide = log_gammas(0.3, variants=30_000), draws.Gaussian(np.zeros(80), 0.01 * np.eye(80))
    rng = np.random.default_rng(0)
    normal = draws.laplace_draws(density, draws.Gaussian(np.zeros(80), np.eye(80)), wide, rng)
    found = nuts.nuts_draws(density, normal, rng, bounded=True)
    assert [found.diagnostics[key] for key in ("method", "draws", "converged")] == ["nuts", 40, False]
    assert found.sample_stats["n_steps"].max() < 2**nuts.SHALLOW
