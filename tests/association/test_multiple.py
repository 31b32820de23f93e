"""Corrections for many tests, LAMP, and what follows from p-values being discrete."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from association_data import BINARY_COHORTS, reference, simulate, table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom, false_discovery_control, hypergeom

import hiervar as hv
from hiervar import association


@pytest.mark.parametrize("method", ["bonferroni", "holm", "hochberg", "BH", "BY"])
def test_adjust_p__matches_r(method):
    expected = table("expected_padjust.tsv")
    assert_allclose(association.adjust_p([np.nan, *expected.p], method), [np.nan, *expected[method]], 1e-12)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1) | st.sampled_from([np.nan, 0.01]), max_size=20))
def test_false_discovery_q__equals_scipys(p):
    known = ~np.isnan(p)
    q = association.false_discovery_q(p)
    assert_array_equal(np.isnan(q), ~known)
    assert_allclose(q[known], false_discovery_control(np.array(p)[known]), 1e-12, 1e-320)


@pytest.mark.parametrize("name", BINARY_COHORTS)
def test_minimum_p_and_tarone__match(name):
    cohort = reference(name)
    floors = association.minimum_p(cohort.null, cohort.calls[cohort.variants.index], log=True)
    assert_allclose(floors / np.log(10), table(f"{name}/expected_map.tsv").br_log10_map, 0, 1e-7)
    for row in table("expected_tarone.tsv").query("cohort == @name").itertuples():
        found = association.tarone(cohort.variants.br_p, np.exp(floors), alpha=row.alpha)
        assert (found.factor, found.rejected.sum()) == (row.k, row.n_rejected)
        assert found.threshold == pytest.approx(row.threshold, rel=1e-9)


@pytest.mark.parametrize("mid", [False, True])
def test_minimum_p__is_attained_when_the_extremes_tie(mid):
    null, calls = association.fit_null(np.arange(100) < 50, binary=True), np.arange(100) < 4
    assert_allclose(association.minimum_p(null, calls, mid=mid), association.binomirare_test(null, calls, mid=mid))


def test_binomirare_power__matches():
    for row in table("expected_binomirare_power.tsv").itertuples():
        risks = np.repeat([row.p1, row.p2], [row.c1, row.c2])
        found = [association.binomirare_power(risks, row.odds_ratio, alpha=row.alpha, mid=mid) for mid in (False, True)]
        assert_allclose(found, [row.power_p, row.power_midp], 0, 1e-10)


def test_binomirare_power__averages_over_unknown_carriers():
    each = [association.binomirare_power(np.repeat([0.3, 0.02], [k, 12 - k]), 6) for k in range(13)]
    found = association.binomirare_power(np.repeat([0.3, 0.02], [10, 20]), 6, carriers=12, draws=3000)
    assert found == pytest.approx(hypergeom.pmf(range(13), 30, 10, 12) @ each, abs=0.01)


def test_qq_envelope__matches_simulation():
    rng = np.random.default_rng(1)
    floors = np.r_[np.zeros(5), rng.choice([0.001, 0.05, 0.3, 1], 35)]
    # The lowest quantile has a standard error of 1%.
    drawn = np.sort(np.maximum(rng.random((400_000, 40), np.float32), floors, dtype=np.float32))
    found = association.qq_envelope([*floors, np.nan])
    assert_allclose(found, np.quantile(drawn, [0.5, 0.025, 0.975], axis=0), 0.05)
    assert_array_equal(association.qq_envelope(floors, ranks=[1, 40]), np.array(found)[:, [0, 39]])


def test_binomirare_envelope__has_the_steps_of_the_test():
    # Each singleton has p = 0.2 with probability 0.2, and otherwise 1.
    # With 20 of them, every step of the binomial is at least 5 standard errors from the envelope's levels.
    null = association.fit_null(np.arange(200) < 40, binary=True)
    found = association.binomirare_envelope(null, np.eye(200, 20), draws=20_000)
    assert_allclose(found, [np.where(np.arange(20) < k, 0.2, 1) for k in binom.ppf([0.5, 0.975, 0.025], 20, 0.2)])


def test_lamp__matches_on_arrays_and_on_a_study():
    given, expected = table("lamp_input.tsv"), table("expected_lamp.tsv").set_index("combination")
    features = given.drop(columns="y")
    study = hv.Study.from_arrays(features.to_numpy(), given.y, max_maf=0.5)
    for found in [association.lamp(features, given.y), hv.lamp(study)]:
        rows = found.combinations.set_index(found.combinations.combination.map("+".join))
        assert sorted(rows.index) == sorted(expected.index)
        rows = rows.assign(min_support=found.min_support, n_testable=found.testable, threshold=found.threshold)
        assert_allclose(rows.loc[expected.index, expected.columns], expected, 1e-9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 29), st.sampled_from([0, 0.1, 0.5, 0.9, 1]))
def test_lamp__counts_what_enumeration_counts(seed, cases, density):
    features = np.random.default_rng(seed).random((30, 6)) < density
    subsets = [list(subset) for size in range(1, 7) for subset in combinations(range(6), size)]
    supports = np.array([sum(people) for people in {tuple(features[:, subset].all(axis=1)) for subset in subsets}])
    floors = [hypergeom.pmf(min(x, cases), 30, cases, min(x, cases)) for x in range(30)]
    least = max((s for s in range(1, 31) if floors[s - 1] * (supports >= s).sum() > 0.051), default=1)
    found = association.lamp(features, np.arange(30) < cases, alpha=0.051)
    assert (found.min_support, found.testable) == (least, (supports >= least).sum())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: association.adjust_p([0.1], "holms"), "holm"),
        (lambda: association.adjust_p([1.1], "holm"), "between 0 and 1"),
        (lambda: association.tarone([0.1], [0, 0]), "one minimum"),
        (lambda: association.tarone([0.1], [0], alpha=5), "alpha"),
        (lambda: association.lamp(np.eye(3), [0, 1, 2]), "binary"),
        (lambda: association.binomirare_power([0.1], 0), "odds_ratio"),
        (lambda: association.binomirare_power([0.1], 2, carriers=2), "carriers"),
        (lambda: association.qq_envelope([0.1], ranks=[2]), "ranks"),
    ],
)
def test_bad_input__is_named(call, message):
    with pytest.raises(hv.InputError, match=message):
        call()


def test_screen__adds_adjusted_p_values():
    null, calls = simulate(1, variants=40, effect=1, missing=0)
    study = hv.Study.from_arrays(calls, null.y, annotations=pd.DataFrame({"gene": np.repeat(list("ABCD"), 10)}))
    scan = hv.screen(study, correction="holm")
    for rows in (scan.variants, scan.genes):
        assert_allclose(rows.p_adjusted, association.adjust_p(rows.p, "holm"))

    scan, floors = (
        hv.screen(study, correction="tarone"),
        association.minimum_p(association.fit_null(null.y, binary=True), calls),
    )
    assert_allclose(scan.variants.p_minimum, floors)
    factor = association.tarone(scan.variants.p, floors).factor
    assert factor < 40
    assert_allclose(scan.variants.p_adjusted, np.minimum(factor * scan.variants.p, 1))
    assert_allclose(scan.genes.p_adjusted, np.minimum(4 * scan.genes.p, 1))
    assert_allclose(hv.screen(study, tests="minimum").variants.p_minimum, floors)
    assert not {"p_adjusted", "p_minimum"} & {*hv.screen(study).variants}
