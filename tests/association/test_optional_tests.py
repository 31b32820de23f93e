"""Firth, efficient resampling, adaptive burden, kernels, ACAT-O and STAAR, on arrays and in a chunk."""

from statistics import harmonic_mean

import numpy as np
import pandas as pd
import pytest
from association_data import BINARY_COHORTS, COHORTS, reference, simulate, sparse, table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hiervar import InputError, association
from hiervar.association import screen
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.variant.table import variant_table

quick = settings(max_examples=8, deadline=None, derandomize=True)


def variant_results(null, calls, tests):
    return variant_table(ScoreStatistics.of_genotypes(null, sparse(calls)), screen.ScreenOptions(tests=tests).wanted)


def set_calls(cohort, gene):
    return cohort.calls[cohort.members.variant_id[cohort.members.gene == gene]]


def dense_null(null, calls):
    """Return the imputed dosages, and the people x people covariance of the residuals."""
    weighted = null.basis * null.weights[:, None]
    return np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls), np.diag(null.weights) - weighted @ weighted.T


@pytest.mark.parametrize("name", BINARY_COHORTS)
def test_firth__matches_on_arrays_and_within_two_percent_in_the_screen(name):
    cohort, expected = reference(name), table(f"{name}/expected_firth.tsv")
    calls = cohort.calls[expected.variant_id]
    exact = association.firth_test(cohort.null, calls.iloc[:, ::3])
    assert_allclose(exact.beta, expected.firth_beta[::3], 1e-5, 1e-8)
    assert_allclose(exact[["se", "p"]], expected[["firth_se", "firth_p"]][::3], 1e-5)
    fast = variant_results(cohort.null, calls, "firth")
    assert_allclose(fast[["firth_se", "p_firth"]], expected[["firth_se", "firth_p"]], 0.02)
    assert_allclose(fast.firth_beta / expected.firth_se, expected.firth_beta / expected.firth_se, 0, 0.02)
    tested = fast.dropna(subset="p_firth")
    assert list(tested.firth_by_penalty) == list((tested.case_carriers == 0) | (tested.control_carriers == 0))


@quick
@given(st.integers(0, 10**6), st.sampled_from([0.01, 0.1, 0.5]), st.sampled_from([0, 2]))
def test_firth__screen_stays_near_the_exact_fit(seed, risk, effect):
    null, calls = simulate(seed, risk=risk, effect=effect, variants=8, top_maf=0.05)
    fast, exact = variant_results(null, calls, "firth"), association.firth_test(null, calls)
    assert_allclose(fast[["p_firth", "firth_se"]], exact[["p", "se"]], 0.02)


def test_firth_test__adds_a_half_to_each_cell_of_a_table_even_beside_a_study_without_cases():
    g, y = np.repeat([[1, 1, 0, 0, 0], [1, 0, 1, 0, 0]], [3, 4, 40, 353, 100], axis=1)
    fit = association.firth_test(association.fit_null(y, np.arange(500) >= 400, binary=True), g)
    assert fit.beta[0] == pytest.approx(np.log(3.5 * 353.5 / (4.5 * 40.5)))


def test_resampling__names_its_fallbacks():
    null = association.fit_null(np.arange(400) < 40, binary=True)
    calls = np.column_stack([np.isin(np.arange(400), range(*span)) for span in [(37, 53), (30, 60), (0, 40), (0, 0)]])
    found = variant_results(null, calls, "er,spa,binomirare")
    assert list(found.er_method.fillna("")) == ["enumerated", "spa", "binomirare_mid", ""]
    plain = association.resampling_test(null, calls)
    assert_allclose(found.p_er, [plain[0], found.p_spa[1], found.p_binomirare_mid[2], np.nan])
    assert_array_equal(np.isnan(plain), [False, True, True, True])
    assert_allclose(association.resampling_test(null, calls, fallback=True), found.p_er)


@pytest.mark.parametrize("name", COHORTS)
def test_acato_and_staar__match(name):
    cohort, phred = reference(name), table(f"{name}/annotations.tsv").set_index("variant_id")
    for row in table(f"{name}/expected_omnibus.tsv").itertuples():
        calls = set_calls(cohort, row.set_id)
        assert_allclose(association.acato_test(cohort.null, calls), row.acato_p, 1e-6)
        assert_allclose(association.staar_test(cohort.null, calls, phred.loc[calls.columns]), row.staaro_p, 1e-6)


@pytest.mark.parametrize("name", COHORTS)
def test_kernel_test__matches(name):
    cohort = reference(name)
    for gene, rows in table(f"{name}/expected_kernels.tsv").groupby("set_id"):
        calls = sparse(set_calls(cohort, gene))
        assert_allclose([association.kernel_test(cohort.null, calls, k) for k in rows.kernel], rows.p, 1e-6)


@quick
@given(st.integers(0, 10**6), st.booleans())
def test_kernel_test__equals_the_dense_test_for_a_users_kernel(seed, binary):
    def cubic(a, b):
        return (2 + a @ b.T) ** 3

    null, calls = simulate(seed, people=120, variants=6, top_maf=0.2, risk=0.4, missing=0.03, binary=binary)
    dosage, covariance = dense_null(null, calls)
    for kernel, matrix in [(cubic, cubic(dosage, dosage)), ("linear", dosage @ dosage.T)]:
        spectrum = np.maximum(np.linalg.eigvals(covariance @ matrix).real, 0)
        expected = association.chi2_mixture_tail(null.residual @ matrix @ null.residual, spectrum)
        assert association.kernel_test(null, calls, kernel) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("ibss", "Did you mean 'ibs'"),
        (lambda a, b: a.sum(axis=1), "must return a symmetric"),
        (lambda a, b: np.abs(a[:, None] - b).sum(axis=2), "positive semi-definite"),
    ],
)
def test_kernel_test__refuses_what_is_no_kernel(kernel, message):
    with pytest.raises(InputError, match=message):
        association.kernel_test(*simulate(1), kernel)


def test_kernel_test__robust_form_tames_a_singleton_in_a_rare_case():
    null = association.fit_null(np.arange(4000) < 20, binary=True)
    calls = np.eye(4000, 6, -19)
    for kernel in ("ibs", "gaussian"):
        assert association.kernel_test(null, calls, kernel) < 1e-20
        assert association.kernel_test(null, calls, kernel, robust=True) > 1e-3


def test_staar_test__refuses_annotations_that_do_not_fit():
    for annotations in (np.ones(19), np.full((20, 2), np.nan), -np.ones(20)):
        with pytest.raises(InputError, match="a row of PHRED scores"):
            association.staar_test(*simulate(1), annotations)


@pytest.mark.parametrize("binary", [True, False])
def test_adaptive_burden_test__agrees_with_redrawing_everyones_trait(binary):
    null, calls = simulate(3, people=400, variants=8, top_maf=0.05, effect=0.4, binary=binary)
    dosage, covariance = dense_null(null, calls)
    adjusted, weights = covariance @ dosage / null.weights[:, None], 25 * (1 - dosage.mean(axis=0) / 2) ** 24
    rng, variance = np.random.default_rng(0), dosage.T @ covariance @ dosage

    def redrawn(shape=(1000, 400)):
        return (rng.random(shape) < null.mu) - null.mu if binary else rng.normal(0, np.sqrt(null.weights), shape)

    # About 3,500 draws reach the observed statistic, and 6,000 of the test's own: a standard error of 2% in all.
    scores = np.vstack([null.residual @ adjusted, *(redrawn() @ adjusted for _ in range(450 if binary else 100))])
    signed = np.where(scores / np.sqrt(variance.diagonal()) < -1.644854, -weights, weights)
    statistic = (signed * scores).sum(axis=1) ** 2 / (signed @ variance * signed).sum(axis=1)
    found = [association.adaptive_burden_test(null, calls, seed=seed) for seed in range(60)]
    # Each p is 100 over a count of draws, which is what averages without bias.
    assert harmonic_mean(found) == pytest.approx(np.mean(statistic >= statistic[0]), rel=0.1)
    assert len(set(found)) > 10


def test_adaptive_burden_test__finds_opposite_effects_and_stops_at_its_last_draw():
    calls = pd.get_dummies(np.arange(600) // 30).to_numpy(float)[:, :2]
    null = association.fit_null(np.random.default_rng(1).normal(calls @ [2, -2]), binary=False)
    assert association.burden_test(null, calls) > 0.05
    assert association.adaptive_burden_test(null, calls) == pytest.approx(1 / 1_000_001)
