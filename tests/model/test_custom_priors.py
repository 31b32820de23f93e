"""Priors as users write them, and priors that hiervar saved."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import hiervar as hv

MODELS = Path(__file__).parents[2] / "models"
CASES, CONTROLS = 3000, 6000
COUNTS = pd.DataFrame(
    {
        "variant_id": [f"1:{100 + j}:A:G" for j in range(5)],
        "gene": "G",
        "cases": [9, 1, 0, 12, 4],
        "controls": [2, 0, 1, 25, 1],
        "cadd": [29.0, 33.0, 24.0, 11.0, 20.0],
        "consequence": ["stop_gained", "missense_variant", "missense_variant", "synonymous_variant", "stop_gained"],
        "Domain": ["ring", "none", "none", "none", "ring"],
    }
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("interpreted")]


def fit_counts(table=COUNTS, **options):
    return hv.prioritize(hv.load_counts(table, cases=CASES, controls=CONTROLS), **options)


@cache
def saved_prior(*scores):
    return json.dumps(fit_counts(scores=scores).prior)


def share():
    return pm.Beta("share", 4, 8)


def exact_log10_bf(mean):
    """For a prior with `share()` and an sd of 0.5, by quadrature."""
    beta, shares = np.linspace(-6, 6, 241), stats.beta(4, 8).ppf((np.arange(400) + 0.5) / 400)
    cases, carriers = COUNTS[["cases"]].to_numpy(), (COUNTS["cases"] + COUNTS["controls"]).to_numpy()[:, None]
    mass = stats.nchypergeom_fisher.pmf(cases, CASES + CONTROLS, CASES, carriers, np.exp(beta))
    ratio = (mass / mass[:, [120]]) @ stats.norm.pdf(beta, mean, 0.5) * 0.05
    return np.log10((1 + shares[:, None] * (ratio - 1)).prod(axis=1).mean())


def test_custom_prior__follows_a_value_that_changes_between_fits():
    def prior(scores):
        return hv.Effects(causal=share(), mean=setting["mean"], sd=0.5)

    setting, fits = {}, []
    for setting["mean"] in (1.5, -0.5):
        fits.append(fit_counts(prior=prior, scores=[]))
        assert fits[-1].genes["log10_bf"].item() == pytest.approx(exact_log10_bf(setting["mean"]), abs=0.05)
    assert "share" in fits[1].model.named_vars
    with pytest.raises(hv.InputError, match="changed since the fit"):
        _ = fits[0].model


def test_custom_prior__sets_the_gene_probability():
    def prior(scores):
        return hv.Effects(causal=share(), mean=1.0, sd=pm.HalfNormal("sd", 0.5), gene=0.01)

    genes = fit_counts(COUNTS.assign(gene=list("AABBB")), prior=prior).genes
    odds = 10 ** genes["log10_bf"] / 99
    np.testing.assert_allclose(genes["probability"], odds / (1 + odds), rtol=0.1)


def test_example_prior__favours_truncating_then_high_cadd():
    fit = fit_counts(prior=MODELS / "cadd_threshold.py")
    assert fit.variants["prior"].rank().tolist() == [4.5, 3, 2, 1, 4.5]
    with pytest.raises(hv.InputError, match="summarises a custom prior"):
        fit_counts(prior=fit.prior)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (lambda s: {"causal": share() + s["cadd"]}, "`causal` can be"),
        (lambda s: {"causal": pm.HalfNormal("share", 1)}, "`causal` can be"),
        (lambda s: {"causal": share(), "gene": 5}, "`gene` can be 5"),
        (lambda s: {"sd": pm.Normal("sd")}, "`sd` can be"),
        (lambda s: {"mean": pm.Normal("own", shape=s.values.shape[0])}, "one entry per variant"),
        (lambda s: {"mean": pm.Normal("own", shape=5)}, "one entry per variant"),
        (lambda s: {"mean": share() * (s["cadd"] - s["cadd"].mean())}, "no mean over variants"),
        (lambda s: {"mean": share() * s["CAD"]}, "Did you mean 'cadd'"),
        (lambda s: {"mean": pm.Bernoulli("sign", 0.5)}, "continuous"),
        (lambda s: {"mean": pm.Flat("size")}, "flat"),
        (lambda s: {"causal": share(), "scales": [1, 2], "scale_weights": [1, 2, 3]}, "one for each of `scales`"),
        (lambda s: {}, "at least one random variable"),
    ],
)
def test_custom_prior__mistakes_are_named(fields, message):
    with pytest.raises(hv.InputError, match=message):
        fit_counts(prior=lambda scores: hv.Effects(**{"mean": 1.0, "sd": 0.5} | fields(scores)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\n1 / 0", "line 2 of mine.py. ZeroDivisionError"),
        ("def prior(scores):\n    return pm.Beta('a')", "line 2 of mine.py. NameError"),
        ("def prior(:", "SyntaxError.*line 1"),
        ("def prior(scores):\n    pass", "must return hiervar.Effects"),
        ("x = 1", "function called `prior`"),
    ],
)
def test_prior_file__mistakes_are_named(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(hv.InputError, match=message):
        fit_counts(prior=tmp_path / "mine.py")


def test_saved_prior__carries_its_weights_to_a_single_gene():
    learned = json.loads((MODELS / "prior.json").read_text())["score_weights"]
    found = fit_counts(prior=MODELS / "prior.json").prior["score_weights"]
    for before, after in zip(learned, found, strict=True):
        assert after["score"] == before["score"]
        assert after["mean"] == pytest.approx(before["mean"], abs=(before["upper"] - before["lower"]) / 4)


@pytest.mark.parametrize(("scores", "features"), [([], []), (["Domain"], ["Domain: ring"])])
def test_saved_prior__applies_to_another_cohort(scores, features):
    record = json.loads(saved_prior(*scores))
    again = fit_counts(COUNTS.rename(columns={"Domain": "domain"}), prior=record)
    assert [weight["score"] for weight in again.prior["score_weights"]] == features
    assert again.variants["pip"].idxmax() == 0


def test_saved_prior__needs_its_scores():
    with pytest.raises(hv.InputError, match="cadd"):
        fit_counts(COUNTS.drop(columns="cadd"), prior=MODELS / "prior.json")
    record = json.loads(saved_prior("Domain"))
    with pytest.raises(hv.InputError, match="as text, but here it holds numbers"):
        fit_counts(COUNTS.assign(Domain=range(5)), prior=record)


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.pop("hyperparameters"),
        lambda record: record["features"].pop(),
        lambda record: record["features"][0].update(scale="wide"),
        lambda record: record["hyperparameters"]["mean"].update(base=[None]),
        lambda record: record["hyperparameters"]["covariance"].pop(),
        lambda record: record.update(law="other"),
    ],
)
def test_saved_prior__damage_is_refused(damage):
    record = json.loads((MODELS / "prior.json").read_text())
    damage(record)
    with pytest.raises(hv.InputError, match="damaged"):
        fit_counts(prior=record)


def test_saved_prior__cut_file_is_refused(tmp_path):
    (tmp_path / "prior.json").write_text((MODELS / "prior.json").read_text()[:200])
    with pytest.raises(hv.InputError, match=r"not a prior\.json"):
        fit_counts(prior=tmp_path / "prior.json")
