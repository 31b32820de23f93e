"""The GLOW tests on summary statistics, on genotypes and in the screen."""

import numpy as np
import pandas as pd
import pytest
from association_data import screened as screen_calls
from association_data import simulate
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import binom, chi2, norm

import hiervar as hv
from hiervar import InputError, association
from hiervar.association import sparse_columns
from hiervar.association.options import ScreenOptions
from hiervar.association.sets.gfisher import gfisher_log_p, matching_corr, to_chi2
from hiervar.glow import glow_summary_test, glow_test

NULL, CALLS = simulate(11, variants=24, effect=0.5, top_maf=0.02)
B, PI = np.linspace(0.3, 1.5, 24), np.resize([0.1, 0.9, 0.4], 24)
VARIANTS = pd.DataFrame({"variant_id": [f"v{j}" for j in range(24)], "gene": "A", "effect_size": B, "importance": PI})
Z = np.array([4.5, -1, 3, 0.2, 5])


def linked(count, r):
    return r ** abs(np.subtract.outer(range(count), range(count)))


def screened(variants, tests="glow", null=NULL, **options):
    return screen_calls(null, CALLS, variants, ScreenOptions(tests=tests, max_maf=0.5, **options))


@pytest.mark.parametrize("scale", [0.2, 1, 4])
def test_summary_test__has_the_exact_tails_of_independent_scores(scale):
    z, b = scale * Z, np.arange(1, 6)
    found = glow_summary_test(z, np.eye(5), b, 0.5, degrees=[3])
    p, single = found.tests.p, 2 * norm.sf(abs(z))
    assert_allclose(p.burden_be, 2 * norm.sf(abs(b @ z) / np.linalg.norm(b)))
    assert_allclose(p.skat_equal, chi2.sf(z @ z, 5))
    assert_allclose(p.fisher_equal, chi2.sf(-2 * np.log(single).sum(), 10))
    assert_allclose(p.chi2_3_equal, chi2.sf(chi2.isf(single, 3).sum(), 15))
    # A weighted Fisher statistic is a sum of exponentials with distinct means.
    w = found.weights.fisher_be.to_numpy()
    shares = [np.prod(own / (own - np.delete(w, j))) for j, own in enumerate(w)]
    assert_allclose(p.fisher_be, shares @ np.exp(w @ np.log(single) / w))


def test_summary_test__combines_thirteen_tests_and_the_single_variants():
    found = glow_summary_test(Z / 2, linked(5, 0.4), np.arange(1, 6), 0.3)
    p, each = found.tests.p, found.tests.p[found.weights.columns]
    assert len(each) == 13
    assert_allclose(p.skat, association.acat(each.filter(like="skat")))
    assert_allclose(p.weighted, association.acat(each))
    assert_allclose(found.p, association.acat([*each, association.acat(2 * norm.sf(abs(Z / 2)))]))


# With 2 degrees of freedom the method is approximate: its p is 5% too small at 0.02 here, and 12% at 0.003.
@pytest.mark.parametrize(("degrees", "lowest"), [(1, 0.003), (2, 0.02)])
def test_gfisher__matches_simulation_under_linkage(degrees, lowest):
    corr, weights = linked(8, -0.8), np.geomspace(1, 20, 8)
    terms = to_chi2(np.random.default_rng(1).multivariate_normal(np.zeros(8), corr, 800_000), degrees)
    order = np.argsort(-terms @ weights)
    for level in (0.05, lowest):
        log_p = gfisher_log_p(terms[order[int(level * len(order))]], weights, matching_corr(corr, degrees), degrees)
        assert_allclose(np.exp(log_p), level, 0.1)


def test_summary_test__keeps_p_values_below_the_smallest_float():
    found = glow_summary_test([60, 1], np.eye(2), 2, 0.5).tests
    assert_allclose(found.neg_log10_p.skat_equal, 3601 / 2 / np.log(10))
    assert found.p.min() > 0 and found.neg_log10_p.omnibus > 780


def test_summary_test__drops_linked_and_dependent_variants():
    assert_allclose(glow_summary_test([3, 3], np.ones((2, 2)), 1, 0.5).tests.p, 2 * norm.sf(3))
    loadings = np.vstack([np.eye(3), np.full(3, 3**-0.5)])
    found = glow_summary_test(pd.Series(loadings @ Z[:3], list("abcd")), loadings @ loadings.T, 1, 0.5)
    assert list(found.weights.dropna().index) == list("abc")


def test_own_weights__join_every_family():
    found = glow_summary_test(Z, np.eye(5), 1, [0, 0, 1, 0, 0], weights={"mine": lambda b, pi, corr: pi})
    assert_allclose(found.tests.p.filter(like="mine"), [2 * norm.sf(3)] * 3)


def test_glow_test__is_the_summary_test_for_a_quantitative_trait():
    null, calls = simulate(2, variants=8, effect=0.3, binary=False, missing=0, top_maf=0.05)
    adjusted = calls - null.basis @ np.linalg.lstsq(null.basis, calls)[0]
    size, sd = np.linalg.norm(adjusted, axis=0), np.sqrt(null.dispersion)
    expected = glow_summary_test(null.y @ adjusted / size / sd, np.corrcoef(adjusted.T), B[:8] * size / sd, PI[:8])
    found = glow_test(null, calls, B[:8], PI[:8], collapse_mac=0)
    assert_allclose(found.tests.p[:-2], expected.tests.p[:-2], 1e-6)


def test_burden__takes_the_saddlepoint_of_the_weighted_genotype():
    # Ten alike variants with 30 carriers each, so the burden counts the cases among 300 carriers.
    calls, y = np.zeros((20_000, 10)), np.zeros(20_000)
    calls[np.arange(300), np.arange(300) % 10], y[:20], y[-380:] = 1, 1, 1
    null = association.fit_null(y, binary=True)
    p = glow_test(null, calls, 1, 0.5).tests.p.burden_equal
    assert_allclose(p, association.spa_test(null, calls.sum(axis=1)), 0.002)
    assert binom.sf(20, 300, 0.02) < p < binom.sf(19, 300, 0.02)


def test_glow_test__pools_the_rarest_variants_with_their_mean_priors():
    calls = np.nan_to_num(CALLS)
    found = glow_test(NULL, np.column_stack([calls, np.zeros(len(calls))]), [*B, 1], [*PI, 1])
    rare = calls.sum(axis=0) <= 10
    assert list(found.pooled) == [*rare, False] and found.weights.iloc[-1].isna().all()
    by_hand = np.column_stack([calls[:, ~rare], calls[:, rare].max(axis=1)])
    expected = glow_test(NULL, by_hand, *([*values[~rare], values[rare].mean()] for values in (B, PI)), collapse_mac=0)
    assert_frame_equal(found.tests, expected.tests)
    assert_allclose(found.weights[found.pooled] - expected.weights.iloc[-1], 0, atol=1e-9)


def test_screen__gives_each_mask_the_test_on_arrays_and_leaves_p_alone():
    variants = VARIANTS.assign(consequence=np.resize(["truncating", "missense"], 24))
    plain, more = screened(variants, None), screened(variants, "default,glow")
    assert_frame_equal(more.genes.drop(columns="p_glow"), plain.genes, check_exact=True)
    expected = [glow_test(NULL, CALLS[:, ::step], B[::step], PI[::step]).p for step in (2, 1)]
    assert_allclose([*more.masks.p_glow, *more.genes.p_glow], [*expected, expected[1]])


def test_screen__fills_gaps_with_the_mean_and_absent_columns_with_stand_ins():
    gaps = VARIANTS.assign(importance=np.where(PI == 0.4, np.nan, PI))
    assert_allclose(screened(gaps).genes.p_glow, glow_test(NULL, CALLS, B, np.where(PI == 0.4, 0.5, PI)).p)
    expected = glow_test(NULL, CALLS, (1 - np.nanmean(CALLS, axis=0) / 2) ** 24, 0.5).p
    assert_allclose(screened(VARIANTS[["variant_id", "gene"]]).genes.p_glow, expected)


def test_screen__stand_ins_do_not_depend_on_the_units_of_the_trait():
    y = np.random.default_rng(1).normal(size=len(CALLS))
    studies = (hv.Study.from_arrays(CALLS, y * unit, None, VARIANTS[["gene"]]) for unit in (1, 1000))
    assert_allclose(*(hv.screen(study, tests="glow").genes.p_glow for study in studies), 1e-6, equal_nan=False)


def test_too_large_a_set__is_refused_on_arrays_and_skipped_in_the_screen(monkeypatch):
    monkeypatch.setattr(sparse_columns, "MAX_SIDE", 3)
    with pytest.raises(InputError, match="at most 3"):
        glow_test(NULL, CALLS, B, PI)
    found = screened(VARIANTS, "default,glow")
    assert found.genes.p_glow.isna().all() and found.genes.p.notna().all()
    assert found.excluded.reason.str.contains("no p_glow").any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: glow_test(NULL, CALLS, B[1:], PI), "one number for each"),
        (lambda: glow_test(NULL, np.zeros_like(CALLS), B, PI), "No variant can be tested"),
        (lambda: glow_test(NULL, CALLS, B, PI, collapse_mac=-1), "collapse_mac"),
        (lambda: glow_test(NULL, CALLS, B, PI, degrees=[0]), "degrees of freedom"),
        (lambda: glow_test(NULL, CALLS, B, PI, weights=B), "names to functions"),
        (lambda: glow_test(NULL, CALLS, B, PI, weights={"be": max}), "already has"),
        (lambda: glow_test(NULL, CALLS, B, PI, weights={"mine": lambda b, pi, corr: -b}), "'mine' must .* 0 or more"),
        (lambda: glow_summary_test(3, np.eye(5), 1, 0.5), "z has shape"),
        (lambda: screened(VARIANTS.assign(importance=2)), "probability"),
        (lambda: screened(VARIANTS.assign(effect_size="large")), "needs numbers"),
    ],
)
def test_glow__refuses_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
