import pickle
from itertools import product

import numpy as np
import pytest
from association_data import simulate, sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.sparse import csc_array
from scipy.special import logsumexp

from hiervar import InputError, association
from hiervar.association import fit_null, screen
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.variant.table import variant_table

quick = settings(max_examples=20, deadline=None, derandomize=True)
seeds = st.integers(0, 10**6)


def table(null, calls, **options):
    chosen = screen.ScreenOptions(**options)
    return variant_table(ScoreStatistics.of_genotypes(null, sparse(calls)), chosen.wanted, chosen.rule)


@pytest.mark.parametrize("binary", [True, False])
def test_fit_null__solves_the_score_equations_with_an_offset_and_redundant_columns(binary):
    rng = np.random.default_rng(0)
    x, offset, y = rng.normal(size=(400, 2)) * [1e6, 1e-6], rng.normal(size=400), rng.random(400) < 0.3
    null = pickle.loads(
        pickle.dumps(fit_null(y, np.c_[x, 2 * x[:, 0] + 5, np.ones(400)], binary=binary, offset=offset))
    )
    design = np.c_[np.ones(400), x / x.std(axis=0)]
    assert_allclose(design.T @ null.residual, 0, atol=1e-9)
    assert_allclose(design @ np.linalg.lstsq(design, null.eta - offset)[0], null.eta - offset, atol=1e-9)
    assert_allclose(null.basis.T @ (null.weights[:, None] * null.basis), np.eye(3), atol=1e-12)
    assert null.basis.flags.c_contiguous


def test_fit_null__a_study_without_cases_changes_nothing():
    null, calls = simulate(1, effect=1.5, missing=0)
    rng = np.random.default_rng(2)
    x, extra = rng.normal(size=2000), np.arange(2000) >= 1500
    pooled = fit_null(np.r_[null.y, np.zeros(500)], np.c_[x, extra], binary=True)
    alone = fit_null(null.y, x[:1500], binary=True)
    all_calls = np.vstack([calls, rng.random((500, 20)) < 0.002])
    columns = ["p_score", "p_spa", "p_binomirare", "score_beta"]
    assert_allclose(table(pooled, all_calls)[columns], table(alone, calls)[columns], 2e-3)
    assert table(pooled, np.arange(2000)[:, None] > 1995).p.isna().all()


@pytest.mark.parametrize(
    ("y", "covariates", "binary", "message"),
    [
        ([1, 2, 1, 2], None, True, "0 or 1"),
        ([0, 0, 0, 0], None, True, "same for everyone"),
        ([0, 1, np.nan, 1], None, False, "missing or infinite"),
        ([0, 1, 0, 1], [[1], [2]], True, "one row per person"),
        ([0, 1, 0], [[1], [2], [4]], True, "fewer covariates"),
        ([0, 0, 0, 1, 1, 1], np.arange(6), True, "every case from every control"),
        (np.arange(6), np.arange(6), False, "predicts the trait exactly"),
    ],
)
def test_fit_null__refuses_what_cannot_be_fitted(y, covariates, binary, message):
    with pytest.raises(InputError, match=message):
        fit_null(y, covariates, binary=binary)


@quick
@given(seeds, st.booleans())
def test_scores__match_a_dense_twin(seed, binary):
    null, calls = simulate(seed, people=200, top_maf=0.2, missing=0.1, binary=binary)
    g = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls)
    adjusted = g - null.basis @ null.basis.T @ (null.weights[:, None] * g)
    scores = ScoreStatistics.of_genotypes(null, sparse(calls))
    assert_allclose(scores.score, adjusted.T @ null.residual, atol=1e-9)
    assert_allclose(scores.covariance(), adjusted.T @ (null.weights[:, None] * adjusted), atol=1e-9)


@quick
@given(seeds, st.sampled_from([0.02, 0.1, 0.5, 0.9]), st.sampled_from([0.01, 0.3]))
def test_fast_spa__stays_near_the_full_form(seed, risk, top_maf):
    null, calls = simulate(seed, risk=risk, effect=1.0, top_maf=top_maf, variants=8)
    assert_allclose(table(null, calls).p_spa, association.spa_test(null, calls), 0.01)


def test_spa__falls_back_to_binomirare_at_the_edge_of_the_support():
    y = np.arange(1000) < 100
    row = table(fit_null(y, None, binary=True), y[:, None]).iloc[0]
    assert row.test == "binomirare"
    assert np.isnan(row.p_spa)
    assert row.neg_log10_p == pytest.approx(100)


def ordered_tails(log_mass, cases):
    tied = np.abs(log_mass - log_mass[cases]) < 1e-9
    below = (log_mass < log_mass[cases]) & ~tied
    return logsumexp(log_mass, b=below + tied * 1.0), logsumexp(log_mass, b=below + tied * 0.5)


@quick
@given(seeds, st.sampled_from([1, 7, 80, 700, 2500]), st.sampled_from([0.03, 0.5, 0.9]), st.floats(-6, 6))
def test_binomirare_test__matches_a_convolution_in_logs(seed, carriers, risk, lean):
    null, _ = simulate(seed, people=6000, variants=1, risk=risk)
    rows = np.argsort(lean * null.y + np.random.default_rng(seed).gumbel(size=6000))[-carriers:]
    log_mass = np.zeros(1)
    for mu in null.mu[rows]:
        log_mass = np.logaddexp(np.r_[log_mass + np.log1p(-mu), -np.inf], np.r_[-np.inf, log_mass + np.log(mu)])
    calls = np.isin(np.arange(6000), rows)
    found = [association.binomirare_test(null, calls, mid=mid, log=True)[0] for mid in (False, True)]
    assert_allclose(found, ordered_tails(log_mass, int(null.y[rows].sum())), atol=1e-8)


@pytest.mark.parametrize(("carriers", "cases"), [(6, 1), (6, 3), (200, 200), (5000, 2400), (5000, 100)])
def test_binomirare_test__pools_the_mirror_outcome_at_even_odds(carriers, cases):
    y = np.arange(20_000) < 10_000
    calls = np.isin(np.arange(20_000), 10_000 - cases + np.arange(carriers))
    found = association.binomirare_test(fit_null(y, None, binary=True), calls, log=True)
    assert_allclose(
        found, ordered_tails(stats.binom.logpmf(np.arange(carriers + 1), carriers, 0.5), cases)[0], atol=1e-8
    )


def test_resampling_test__without_covariates_is_the_permutation_test():
    y, g = np.r_[1, 1, 0, 0, np.ones(3), np.zeros(33)], np.r_[2, 1, 1, 1, np.zeros(36)]
    patterns = np.array(list(product([0, 1], repeat=4)))
    chance = (
        stats.hypergeom.pmf(patterns.sum(axis=1), 40, 5, 4) / np.bincount(patterns.sum(axis=1))[patterns.sum(axis=1)]
    )
    distance, observed = np.abs((patterns - 5 / 40) @ g[:4]), (y - 5 / 40) @ g
    expected = chance[distance > observed].sum() + chance[distance == observed].sum() / 2
    assert_allclose(association.resampling_test(fit_null(y, None, binary=True), g), expected, 1e-9)


@pytest.mark.parametrize(("share", "few", "many"), [(0.5, "score", "score"), (0.1, "binomirare_mid", "spa")])
def test_variants__headline_follows_the_rule(share, few, many):
    null = fit_null(np.random.default_rng(0).permutation(2000) < 2000 * share, None, binary=True)
    calls = np.arange(2000)[:, None] < [89, 90]
    for rule, names in {"default": ["binomirare", "spa"], "sofer-guo": [few, many]}.items():
        found = table(null, calls, rule=rule)
        assert list(found.test) == names
        assert list(found.p) == [found[f"p_{name}"][j] for j, name in enumerate(names)]
        assert list(table(null, calls, rule=rule, tests=["burden"]).p) == list(found.p)


def test_routines__take_every_form_of_matrix():
    null, calls = simulate(3, effect=1)
    expected = association.spa_test(null, calls)
    for form in (csc_array(calls), sparse(calls), 2 - calls, calls.tolist()):
        assert_allclose(association.spa_test(null, form), expected, 1e-12)


def test_routines__refuse_bad_input():
    null, calls = simulate(3, binary=False)
    with pytest.raises(InputError, match="needs a binary trait"):
        association.burden_test(null, calls, robust=True)
    with pytest.raises(InputError, match="has 1500 people"):
        association.score_test(null, calls[1:])
    with pytest.raises(InputError, match="from 0 to 2"):
        association.score_test(null, calls * 3)
