"""The full model, predictive checks and sensitivity tables, against enumeration and refits."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from linked_gene import linked_arrays, linked_study
from scipy.special import expit, logit

import hiervar as hv
from hiervar.model.checks.full_model import full_model
from hiervar.model.checks.predictive import posterior_predictive, prior_predictive
from hiervar.model.checks.sensitivity import leave_one_out, prior_sensitivity

pytestmark = pytest.mark.usefixtures("interpreted")

COUNTS = pd.DataFrame(
    {
        "variant_id": [f"1:{100 + j}:A:G" for j in range(6)],
        "gene": list("AAAABB"),
        "cases": [40, 3, 1, 10, 9, 2],
        "controls": [10, 1, 6, 21, 20, 3],
        "cadd": [29.0, 33.0, 24.0, 11.0, 20.0, 26.0],
    }
)


def simple_prior(size=1.0, odds=1.0, slope=1.0):
    """The settings are data, so that every such prior has one graph."""

    def prior(scores):
        numbers = pm.Data("numbers", np.array([size, np.log(odds), slope]))
        causal = pm.math.sigmoid(pm.Normal("base", -1, 0.5) + numbers[1] + numbers[2] * scores["cadd"])
        return hv.Effects(causal=causal, mean=numbers[0], sd=0.5 * numbers[0], scales=[0.7, 1.4], gene=0.3)

    return prior


def fit_counts(table=COUNTS, **settings):
    return hv.prioritize(hv.load_counts(table, cases=3000, controls=6000), prior=simple_prior(**settings))


@pytest.fixture(scope="module")
def counts_fit(interpreted):
    return fit_counts()


@pytest.fixture(scope="module")
def linked_fit(interpreted):
    return hv.finemap(linked_study(), prior=simple_prior())


def test_full_model__quantitative_likelihood_is_the_dense_one():
    genotypes = linked_arrays(binary=False)[0]
    fitted = hv.finemap(linked_study(binary=False), prior="normal").fitted
    model, (null, *_) = full_model(fitted), next(fitted.read(np.array([0])))
    names = ["beta", "covariate_shift"]
    beta, shift, mean = pm.draw(
        [*(model[name] for name in names), model["trait"].owner.inputs[-2]], mode="FAST_COMPILE", random_seed=1
    )
    np.testing.assert_allclose(mean, null.eta + null.basis @ shift + genotypes @ beta)


def test_full_model__explains_what_it_needs(counts_fit, linked_fit):
    with pytest.raises(hv.InputError, match="needs genotypes"):
        full_model(counts_fit.fitted, "A")
    with pytest.raises(hv.InputError, match="no gene 'H'"):
        full_model(linked_fit.fitted, "H")
    with pytest.raises(hv.InputError, match="2 genes"):
        leave_one_out(counts_fit.fitted)


def test_prior_predictive__equals_plain_simulation(counts_fit):
    rng, shape = np.random.default_rng(0), (200_000, 1)
    chance = 0.3 * expit(rng.normal(-1, 0.5, shape) + (COUNTS["cadd"].to_numpy() - 20) / 9)
    risk = expit(logit(1 / 3) + rng.choice([0.7, 1.4], shape) * rng.normal(1, 0.5, shape))
    expected = (COUNTS["cases"] + COUNTS["controls"]) * (chance * risk + (1 - chance) / 3).mean(axis=0)
    tree = prior_predictive(counts_fit.fitted, 2000)
    summary = az.summary(tree, group="prior_predictive", var_names="case_carriers", kind="stats", round_to="none")
    assert (np.abs(summary["mean"].to_numpy() - expected) < 4 * summary["sd"].to_numpy() / 2000**0.5).all()
    assert tree["observed_data"]["gene_case_carriers"].to_numpy().tolist() == [54, 11]


def test_posterior_predictive__follows_the_counts_only_where_a_gene_has_signal(counts_fit):
    replicated = posterior_predictive(counts_fit.fitted)["posterior_predictive"]["case_carriers"].mean("draw")[0]
    assert replicated[0] == pytest.approx(40, abs=3)
    assert replicated[4] == pytest.approx(29 / 3, abs=0.5)


def test_posterior_predictive__twins_carry_one_signal(linked_fit):
    genotypes, y, *_ = linked_arrays()
    tree = posterior_predictive(linked_fit.fitted)
    observed, replicated = tree["observed_data"], tree["posterior_predictive"]["case_carriers"][0]
    np.testing.assert_array_equal(observed["case_carriers"], y @ genotypes)
    assert observed["gene_case_carriers"].item() == y[genotypes.any(axis=1)].sum()
    np.testing.assert_array_equal(replicated[:, 0], replicated[:, 1])
    assert replicated[:, 0].mean() == pytest.approx(y @ genotypes[:, 0], abs=2)
    # Effects drawn one twin at a time would often both be zero, and give the null's 8 cases or so.
    assert (replicated[:, 0] < 12).mean() < 0.01


def test_posterior_predictive__gives_mean_residuals_for_a_quantitative_trait():
    fit = hv.finemap(linked_study(binary=False), prior=simple_prior())
    tree = posterior_predictive(fit.fitted, 200)
    replicated = tree["posterior_predictive"]["mean_residual"][0]
    assert (np.abs(tree["observed_data"]["mean_residual"] - replicated.mean("draw")) < 3 * replicated.std("draw")).all()
    assert replicated[:, 0].mean() > 0.4


def test_prior_sensitivity__equals_priors_changed_by_hand(counts_fit):
    table = prior_sensitivity(counts_fit.fitted).set_index("change")
    by_hand = {"effects halved": {"size": 0.5}, "causal odds x 3": {"odds": 3}, "scores ignored": {"slope": 0}}
    for name, settings in by_hand.items():
        other = fit_counts(**settings)
        pip_change = other.variants["pip"] - counts_fit.variants["pip"]
        np.testing.assert_allclose(table.loc[name, "pip_change"], pip_change, atol=1e-3)
        np.testing.assert_allclose(table.loc[name, "gene_log10_bf"].iloc[[0, -1]], other.genes["log10_bf"], atol=1e-3)


def test_leave_one_out__equals_refits_among_several_genes(counts_fit):
    expected = [fit_counts(COUNTS.drop(j)).genes["log10_bf"][0] for j in range(4)]
    np.testing.assert_allclose(leave_one_out(counts_fit.fitted, "A")["log10_bf_without"], expected, atol=0.05)


def test_leave_one_out__one_twin_keeps_the_evidence(linked_fit):
    genotypes, y, covariates, annotations = linked_arrays()

    def refit_without(*variants, seed=1):
        rest = annotations.drop(list(variants)).reset_index(drop=True)
        study = hv.Study.from_arrays(np.delete(genotypes, variants, axis=1), y, covariates, rest, max_maf=0.05)
        return hv.finemap(study, prior=simple_prior(), seed=seed)

    table, refits = linked_fit.leave_one_out(), [refit_without(0, seed=seed) for seed in range(3)]
    expected = np.median([refit.genes["log10_bf"].item() for refit in refits])
    assert table["log10_bf_without"][0] == pytest.approx(expected, abs=0.1)
    assert table["change"][0] > -1 and linked_fit.variants["log10_bf"][0] > 4
    # With both twins the evidence has a standard error of 0.1, and with one 0.02. So the passenger leaves after a twin.
    without_passenger = refits[0].leave_one_out().set_index("variant_id").loc["passenger", "log10_bf_without"]
    assert without_passenger == pytest.approx(refit_without(0, 3).genes["log10_bf"].item(), abs=0.1)
