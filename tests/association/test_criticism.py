"""Higher criticism: against the reference, simulation, and its own special cases."""

import numpy as np
import pandas as pd
import pytest
from association_data import COHORTS, reference, simulate, sparse, table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import beta, norm

import hiervar as hv
from hiervar import association
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sets import criticism


def test_higher_criticism__matches():
    vectors = table("hc_input.tsv").groupby("vector").p.agg(list)
    for row in table("expected_hc.tsv").itertuples():
        found = association.higher_criticism([*vectors[row.vector], np.nan], first=row.k0, last=row.k1)
        assert_allclose([found.statistic, found.p], [row.hc, row.p], 1e-8)
        assert found.selected.sum() == row.rank


@pytest.mark.parametrize("name", COHORTS)
def test_generalized_higher_criticism__matches(name):
    cohort = reference(name)
    for row in table(f"{name}/expected_ghc.tsv").dropna().itertuples():
        calls = sparse(cohort.calls[cohort.members.variant_id[cohort.members.gene == row.set_id]])
        scores = ScoreStatistics.of_genotypes(cohort.null, calls)
        scores = scores.take(np.flatnonzero(~np.isnan(scores.z) & (calls.missing_share < 0.15)))
        correlation = scores.covariance() / np.sqrt(np.outer(scores.variance, scores.variance))
        found = association.generalized_higher_criticism(scores.z, correlation)
        assert_allclose([found.statistic, found.p], [row.ghc, row.ghc_p], 1e-5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.floats(1e-250, 0.999), min_size=1, max_size=40))
def test_generalized_higher_criticism__without_correlation_is_the_exact_test(p):
    exact = association.higher_criticism(p, last=len(p))
    found = association.generalized_higher_criticism(norm.isf(np.divide(p, 2)), np.eye(len(p)))
    assert found.p == pytest.approx(exact.p, rel=1e-6, abs=0)


def test_higher_criticism__of_many_tests_at_one_rank_is_a_beta_tail():
    p = np.random.default_rng(1).random(5000) ** 1.1
    found = association.higher_criticism(p, first=2000, last=2000)
    assert found.p == pytest.approx(beta.cdf(np.sort(p)[1999], 2000, 3001), rel=1e-8, abs=0)


def test_higher_criticism__of_many_tests_matches_simulation():
    # The smallest 1,000 of 2,000 uniforms, from their exponential spacings. The standard error of p is 0.006.
    rng, draws, ranks = np.random.default_rng(2), 6000, np.arange(1, 1001)
    sums = rng.exponential(size=(draws, 1000)).cumsum(axis=1)
    p = sums / (sums[:, -1:] + rng.gamma(1001, size=(draws, 1)))
    statistics = ((ranks - 2000 * p) / np.sqrt(2000 * p * (1 - p))).max(axis=1)
    found = association.higher_criticism(np.r_[p[statistics.argsort()[int(0.7 * draws)]], np.ones(1000)])
    assert found.p == pytest.approx(0.3, abs=0.03)


def test_generalized_higher_criticism__grouping_pairs_changes_little(monkeypatch):
    z, correlation = np.linspace(0, 3.6, 120), 0.9 ** np.abs(np.subtract.outer(range(120), range(120)))
    grouped = association.generalized_higher_criticism(z, correlation).p
    monkeypatch.setattr(criticism, "EXACT_PAIRS", 10**6)
    assert grouped == pytest.approx(association.generalized_higher_criticism(z, correlation).p, rel=1e-4)


def test_higher_criticism__at_the_extremes():
    assert association.higher_criticism([1, 1, 1]).p == 1
    assert np.isnan(association.higher_criticism([np.nan]).p)
    assert 0 < association.higher_criticism(np.zeros(3000)).p < 1e-280
    assert 0 < association.generalized_higher_criticism([50, 45, 0], np.eye(3) / 2 + 0.5).p < 1e-280
    with pytest.raises(hv.InputError, match="ranks from 1 to 2"):
        association.higher_criticism([0.1, 0.2], last=3)
    with pytest.raises(hv.InputError, match="diagonal"):
        association.generalized_higher_criticism([1, 2], 2 * np.eye(2))


def test_higher_criticism_threshold__looks_past_one_tiny_p_value():
    p = np.r_[1e-12, np.full(6, 1e-3), np.linspace(0.1, 1, 93)]
    assert association.higher_criticism(p).selected.sum() == 1
    assert_array_equal(association.higher_criticism_threshold(p), p < 0.1)


@pytest.mark.parametrize("binary", [True, False])
def test_screen__reports_hc_with_its_selection_and_merges_identical_variants(binary):
    null, calls = simulate(3, variants=30, missing=0, top_maf=0.005, binary=binary)
    calls[:, 4] = np.isin(np.arange(len(calls)), np.argsort(-null.y)[:12])
    calls = np.column_stack([calls, calls[:, 4]])
    study = hv.Study.from_arrays(calls, null.y, pd.DataFrame(null.basis[:, 1:]), max_maf=0.05)
    scan, plain = hv.screen(study, tests="default,hc"), hv.screen(study)
    refitted = association.fit_null(null.y, null.basis[:, 1:], binary=binary)
    once = association.hc_test(refitted, calls[:, :30])
    assert scan.genes.p_hc[0] == scan.masks.p_hc[0] == pytest.approx(once.p, rel=1e-6, abs=0)
    assert scan.genes.hc_selected[0] == "v5,v31"
    assert_array_equal(np.flatnonzero(once.selected), [4])
    # With one outstanding variant, the test is close to Bonferroni's correction of that variant's calibrated p.
    assert once.p == pytest.approx(30 * scan.variants.p[4], rel=0.1, abs=0)
    assert_array_equal(scan.genes.p, plain.genes.p)
    assert "p_hc" not in plain.genes


def test_screen__hc_alone_gives_the_gene_its_p_and_skips_a_huge_gene(monkeypatch):
    monkeypatch.setattr(criticism, "MAX_VARIANTS", 12)
    null, calls = simulate(1, effect=1, missing=0)
    genes = pd.DataFrame({"gene": np.repeat(["small", "huge"], [5, 15])})
    scan = hv.screen(hv.Study.from_arrays(calls, null.y, annotations=genes, max_maf=0.1), tests="hc")
    assert_allclose(scan.genes.p, scan.genes.p_hc)
    assert scan.genes.set_index("gene").p_hc.isna().to_dict() == {"small": False, "huge": True}
    assert scan.excluded.id[scan.excluded.reason.str.contains("no p_hc")].tolist() == ["huge"]
