"""A user's prior through compiled NUTS: against quadrature, against the full model, and when it cannot converge."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from linked_gene import linked_study
from scipy import stats
from scipy.special import expit

import hiervar as hv

pytestmark = pytest.mark.slow

CASES, CONTROLS = 3000, 6000
COUNTS = pd.DataFrame(
    {
        "variant_id": [f"1:{100 + j}:A:G" for j in range(6)],
        "gene": "G",
        "cases": [15, 3, 1, 10, 12, 9],
        "controls": [4, 1, 6, 21, 3, 2],
        "cadd": [29.0, 33.0, 24.0, 11.0, 14.0, 20.0],
    }
)
SCALES = [0.7, 1.4]


def users_prior(floor=-np.inf):
    """The floor is data, so that these tests compile one graph between them."""

    def prior(scores):
        base = pm.Normal("base", -1, 0.5)
        pm.Potential("wall", pm.math.switch(base < pm.Data("floor", np.array(floor)), -np.inf, 0))
        return hv.Effects(causal=pm.math.sigmoid(base + scores["cadd"]), mean=1.0, sd=0.5, scales=SCALES)

    return prior


def fit_counts(prior):
    return hv.finemap(hv.load_counts(COUNTS, cases=CASES, controls=CONTROLS), prior=prior)


def quadrature():
    """Return the gene's log10 Bayes factor, the variants' probabilities and the mean of `base`."""
    beta, step = np.linspace(-6, 6, 241, retstep=True)
    cases, controls = COUNTS[["cases"]].to_numpy(), COUNTS[["controls"]].to_numpy()
    mass = stats.nchypergeom_fisher.pmf(cases, CASES + CONTROLS, CASES, cases + controls, np.exp(beta))
    ratio = mass / mass[:, [120]]
    slabs = np.array([ratio @ stats.norm.pdf(beta, scale, 0.5 * scale) * step for scale in SCALES])
    base = stats.norm(-1, 0.5).ppf((np.arange(2000) + 0.5) / 2000)
    causal = expit(base[:, None, None] + (COUNTS["cadd"].to_numpy() - 20) / 9)
    terms = 1 - causal + causal * slabs  # base x scale x variant
    joint = terms.prod(axis=2)
    posterior = joint / joint.sum()
    pip = np.tensordot(posterior, causal * slabs / terms)
    return np.log10(joint.mean()), pip, posterior.sum(axis=1) @ base


def test_users_prior__equals_quadrature():
    fit = fit_counts(users_prior())
    log10_bf, pip, base = quadrature()
    assert (fit.info["diagnostics"]["method"], fit.info["diagnostics"]["converged"]) == ("nuts", True)
    assert not any("converge" in warning for warning in fit.info["warnings"])
    # The splines blur the prior a little, which costs these strong variants 0.06 between them.
    assert fit.genes["log10_bf"].item() == pytest.approx(log10_bf, abs=0.1)
    np.testing.assert_allclose(fit.variants["pip_given_gene"], pip, atol=0.03)
    assert fit.posterior["posterior"]["base"].mean().item() == pytest.approx(base, abs=0.13)


def test_full_model__agrees_with_the_fast_path():
    # One fit's probability for the ancestry marker has a standard error of 0.024, so several fits are averaged.
    fits = [hv.finemap(linked_study(), prior=users_prior(), seed=seed) for seed in range(8)]
    assert {fit.info["diagnostics"]["method"] for fit in fits} == {"nuts"}
    with fits[0].full_model():
        posterior = pm.sample(6000, tune=400, chains=1, random_seed=1, progressbar=False).posterior
    for variable, column in (("causal", "pip_given_gene"), ("beta", "log_or")):
        draws = posterior[variable].astype(float)
        fast = np.mean([fit.variants[column] for fit in fits], axis=0)
        allowed = 0.03 if variable == "causal" else 0.1 * draws.std(("chain", "draw"))
        difference = draws.mean(("chain", "draw")) - fast
        assert az.ess(draws).min() > 200
        np.testing.assert_allclose(difference / (allowed + 2 * az.mcse(draws).fillna(0)), 0, atol=1)


def test_fit_that_cannot_converge__is_run_longer_and_says_so(tmp_path):
    # NUTS diverges whenever it meets the wall, however short its steps.
    fit = fit_counts(users_prior(floor=-1.5))
    diagnostics = fit.info["diagnostics"]
    assert not diagnostics["converged"]
    assert diagnostics["draws"] == fit.posterior["posterior"]["base"].size == 16 * 600
    assert diagnostics["divergences"] > 0.002 * diagnostics["draws"]
    assert any("did not converge in the longest run" in warning for warning in fit.info["warnings"])
    fit.save(tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The fit did not converge: treat its probabilities and effects with caution." in report
    assert "sampled by NUTS, which did not converge" in report
