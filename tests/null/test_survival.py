"""Survival traits, against R's coxph, dense algebra and simulation."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from families import drop_variants, sibships
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq, minimize
from scipy.sparse import csc_array
from scipy.special import log_ndtr
from scipy.stats import poisson

import hiervar as hv
from hiervar import association
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import Columns, indicator_columns
from hiervar.association.variant.poisson import two_sided_log_p
from hiervar.association.variant.table import variant_table
from hiervar.core.bias import Bias
from hiervar.evaluate import simulate_survival
from hiervar.model.curves import genotype_curves

REFERENCE = Path(__file__).parents[1] / "reference_data" / "survival"
MODELS = {
    "followup": {"time": "time", "covariates": "entry_age,sex,pc1"},
    "age": {"time": "exit_age", "entry": "entry_age", "covariates": "sex,pc1"},
}


def expected(name):
    return pd.read_csv(REFERENCE / f"expected_{name}.tsv", sep="\t")


@cache
def reference_study(model):
    files = {"genotypes": "genotypes.vcf.gz", "phenotypes": "pheno.tsv", "annotations": "annotations.tsv"}
    paths = {role: REFERENCE / name for role, name in files.items()}
    return hv.load(**paths, trait="event", **MODELS[model], max_maf=0.5, kinship=None)


def simulated_null(rng, people, event_share):
    covariates = rng.normal(size=(people, 2))
    trait = simulate_survival(covariates @ [0.5, -0.3], event_share, rng)
    return association.fit_null(trait["event"], covariates, time=trait["time"], entry=trait["entry"])


@pytest.mark.parametrize("model", MODELS)
def test_screen__matches_coxph(model):
    found = hv.screen(reference_study(model), tests="score,spa,firth", background=None, jobs=1).variants
    both = expected(f"variants_{model}").dropna(subset="score_p").merge(found, on="variant_id")
    assert len(both) > 190
    assert_allclose(both["p_score"], both["score_p"], 1e-6)
    assert_allclose(both["score_se"] ** -2, both["score_v"], 1e-6)
    assert (both["case_carriers"] == both["event_carriers"]).all()
    few = both[both["test"] == "poisson"]
    exact = two_sided_log_p(few["event_carriers"].to_numpy(), few["expected_event_carriers"].to_numpy())
    assert_allclose(few["p"], np.exp(exact), 1e-6)
    many = both[both["event_carriers"] >= 20]
    assert len(many) >= 3
    # Firth's correction is about half an event.
    assert_allclose(many["firth_beta"], many["log_hr"], atol=0.03)
    assert_allclose(many["firth_se"], many["log_hr_se"], rtol=0.02)
    assert_allclose(np.log(many["p_spa"]), np.log(many["lrt_p"]), rtol=0.1, atol=0.15)


@pytest.mark.parametrize("model", MODELS)
def test_set_tests__match_coxph(model):
    study = reference_study(model)
    samples, catalogue = study.samples, study.catalogue()
    null = association.fit_null(samples.y, samples.covariates, **samples.follow_up._asdict())
    residuals = expected("residuals").set_index("sample_id").loc[samples.ids, f"{model}_martingale"]
    assert_allclose(null.residual, residuals, atol=1e-7)
    everything = study.read(catalogue.sites)
    for row in expected("sets").query("model == @model").itertuples():
        sites = catalogue.variants.loc[catalogue.variants["gene"] == row.set_id, "site"]
        scores = ScoreStatistics.of_genotypes(null, everything.take(catalogue.sites.index.get_indexer(sites)))
        scores = scores.take(np.flatnonzero(~np.isnan(scores.variance)))
        weights = 25 * (1 - scores.maf) ** 24
        covariance = weights[:, None] * scores.covariance() * weights
        found = weights @ scores.score, covariance.sum(), covariance.trace()
        assert_allclose(found, [row.burden_u, row.burden_v, row.skat_trace], 1e-6)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0.3, 1.0]))
def test_covariance__is_the_dense_information(seed, event_share):
    rng, people = np.random.default_rng(seed), 60
    entry = rng.integers(0, 6, people)
    time, y = entry + rng.integers(1, 5, people), rng.random(people) < event_share
    x, offset = rng.normal(size=(people, 1)), rng.normal(0, 0.3, people)
    doses = rng.random((people, 4)) * (rng.random((people, 4)) < 0.3)
    both = np.column_stack([x, doses])

    def derivatives(beta):
        score, information = both[y].sum(axis=0), 0
        for moment in time[y]:
            shares = np.exp(beta * x[:, 0] + offset) * (entry < moment) * (moment <= time)
            score = score - shares @ both / shares.sum()
            information = information + np.cov(both.T, aweights=shares, bias=True)
        return score, information

    score, information = derivatives(brentq(lambda beta: derivatives(beta)[0][0], -9, 9))
    adjusted = information[1:, 1:] - np.outer(information[0, 1:], information[0, 1:]) / information[0, 0]
    null = association.fit_null(y, x, time=time, entry=entry, offset=offset)
    scores = ScoreStatistics.of(null, Columns.of(csc_array(doses)))
    assert_allclose(scores.score, score[1:], atol=1e-7)
    assert_allclose(scores.covariance(), adjusted, atol=1e-7)
    assert_allclose(scores.variance, adjusted.diagonal(), atol=1e-7)


@pytest.mark.parametrize("mean", [1e-6, 0.3, 1.0, 4.0, 37.5])
def test_poisson_test__sums_the_less_likely_counts(mean):
    counts = np.arange(40)
    mass = poisson.pmf(np.arange(400), mean)
    naive = [mass[mass <= mass[count] * (1 + 1e-9)].sum() for count in counts]
    assert_allclose(np.exp(two_sided_log_p(counts, np.full(len(counts), mean))), naive, 1e-9)


@pytest.mark.parametrize("carriers", [1, 2])
def test_default_p__holds_its_level_where_the_score_test_does_not(carriers):
    rng = np.random.default_rng(carriers)
    null, count = simulated_null(rng, 100_000, 0.02), 100_000
    rows = np.concatenate([rng.permutation(count) for _ in range(carriers)])
    table = variant_table(ScoreStatistics.of(null, indicator_columns(rows, np.full(count, carriers))), ["score"])
    # Two carriers need two events for that, and only 1 pair in 2,500 has them.
    assert {1: 70, 2: 20}[carriers] < (table["p"] <= 1e-3).sum() < 130
    assert (table["p_score"] <= 1e-3).sum() > 1000


def test_relatives__do_not_inflate_the_tests():
    rng, families, size = np.random.default_rng(1), 1500, 6
    people = families * size
    liability = 0.4**0.5 * rng.normal(size=families).repeat(size) + 0.6**0.5 * rng.normal(size=people)
    onset, end = -log_ndtr(liability), rng.uniform(0.05, 0.5, people)
    dosage = drop_variants(rng, families, size, 0, np.full(4000, 10))
    z = {}
    for name, kinship in {"ignored": None, "allowed": sibships(families, size)}.items():
        null = association.fit_null(onset < end, time=np.minimum(onset, end), kinship=kinship)
        z[name] = ScoreStatistics.of(null, Columns.of(dosage)).z
    assert np.nanvar(z["ignored"]) > 1.4
    assert np.nanvar(z["allowed"]) == pytest.approx(1, abs=0.1)
    assert null.genetic_variance == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("carriers", [3, 150])
def test_curves__are_the_poisson_profile_likelihood(carriers):
    rng = np.random.default_rng(carriers)
    null, dose = simulated_null(rng, 2000, 0.2), np.zeros(2000)
    dose[:carriers] = rng.choice([0.5, 1, 2], carriers)
    curves = genotype_curves(null, csc_array(dose[:, None]))

    def profile(effect):
        def loss(shift):
            eta = null.eta + effect * dose + null.basis @ shift
            return np.exp(eta).sum() - null.y @ eta

        return -minimize(loss, np.zeros(3)).fun

    near = np.flatnonzero(curves.log_ratio[0] > -3)[::3]
    naive = [profile(effect) - profile(0) for effect in curves.nodes[0, near]]
    assert_allclose(curves.log_ratio[0, near], naive, atol=0.05)
    # Far out the curve falls exponentially, and moving it must not turn that into evidence.
    peak = curves.log_ratio.max()
    curves.allow_for(Bias(np.array([0.4]), np.ones(1)))
    assert curves.log_ratio[0, -8:].max() < peak


@pytest.mark.parametrize(("copied", "message"), [("event", "tells everyone who had"), ("time", "order of the events")])
def test_fit_null__names_a_covariate_that_repeats_the_trait(copied, message):
    rng = np.random.default_rng(1)
    trait = simulate_survival(np.zeros(300), 0.3, rng)
    covariates = pd.DataFrame({"noise": rng.normal(size=300), "copy": trait[copied]})
    with pytest.raises(hv.InputError, match=f"'copy' .*{message}"):
        association.fit_null(trait["event"], covariates, time=trait["time"])


def test_fit_null__leaves_out_a_group_without_events():
    rng = np.random.default_rng(2)
    trait, x = simulate_survival(np.zeros(400), 0.3, rng), rng.normal(size=400)
    apart = (trait["event"] == 0).to_numpy() & (rng.random(400) < 0.2)
    null = association.fit_null(trait["event"], np.column_stack([x, apart]), time=trait["time"])
    without = association.fit_null(trait["event"][~apart], x[~apart], time=trait["time"][~apart])
    doses = 1.0 * (rng.random((400, 3)) < 0.2)
    assert_allclose(association.score_test(null, doses), association.score_test(without, doses[~apart]), 1e-6)
