import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from association_data import screened, simulate
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from hiervar import InputError, association
from hiervar.association import fit_null
from hiervar.association.options import ScreenOptions
from hiervar.association.sets import standard as sets
from hiervar.association.sets.masks import default_masks

quick = settings(max_examples=15, deadline=None, derandomize=True)
SET_COLUMNS = ["p_burden", "p_skat", "p_skato", "p_acatv"]
ROUTINES = [association.burden_test, association.skat_test, association.skato_test, association.acatv_test]


def run(null, calls, gene="A", annotations=None, **options):
    variants = pd.DataFrame(
        {"variant_id": [f"v{j}" for j in range(calls.shape[1])], "gene": gene, **(annotations or {})}
    )
    return screened(null, calls, variants, ScreenOptions(**options))


def annotate(count):
    return {
        "consequence": np.resize(["truncating", "missense", "missense", "other"], count),
        "cadd": np.resize([30, 5, 25], count),
    }


@quick
@given(st.integers(0, 10**6), st.sampled_from([0.02, 0.5]), st.sampled_from([0, 0.5, 2]), st.booleans())
def test_screen_block__masks_stay_near_the_exact_routines(seed, risk, effect, binary):
    null, calls = simulate(seed, risk=risk, effect=effect, binary=binary)
    found = run(null, calls, annotations=annotate(20), collapse_mac=0, max_maf=0.5)
    for mask, members in default_masks(pd.DataFrame(annotate(20))).items():
        expected = [routine(null, calls[:, members], robust=binary) for routine in ROUTINES]
        assert_allclose(found.masks.set_index("mask").loc[mask, SET_COLUMNS].astype(float), expected, 0.02)


def test_screen_block__pools_the_rarest_variants_of_each_mask():
    null, calls = simulate(4, effect=0.7, missing=0, variants=40, top_maf=0.02)
    calls[:, 4] = calls[:, 0] = np.arange(1500) < 3  # one haplotype
    found = run(null, calls, annotations=annotate(40), max_maf=0.5).masks.set_index("mask")
    weights = 25 * (1 - calls.mean(axis=0) / 2) ** 24
    for mask, members in default_masks(pd.DataFrame(annotate(40))).items():
        pooled, alone = members & (calls.sum(axis=0) <= 10), members & (calls.sum(axis=0) > 10)
        by_hand = np.c_[calls[:, alone], calls[:, pooled].max(axis=1)]
        shares = np.r_[weights[alone], weights[pooled].mean()]
        expected = [routine(null, by_hand, weights=shares, robust=True) for routine in ROUTINES[:3]]
        assert_allclose(found.loc[mask, SET_COLUMNS[:3]].astype(float), expected, 0.02)
        assert list(found.loc[mask, ["n_variants", "mac"]]) == [members.sum(), calls[:, members].sum()]


def test_screen_block__pooling_leaves_acatv_alone_when_no_carrier_is_shared():
    null, _ = simulate(5, binary=False)
    calls = np.repeat(np.eye(7), [1, 2, 3, 10, 11, 25, 1448], axis=0)[:, :6]
    assert_allclose(run(null, calls).genes.p_acatv, association.acatv_test(null, calls), 0.02)


def test_screen_block__omnibus_counts_identical_masks_once():
    null, calls = simulate(6, effect=0.5)
    found = run(null, calls, annotations=annotate(20) | {"cadd": 0.0})
    parts = found.masks[["p_burden", "p_skato", "p_acatv"]].to_numpy()
    assert list(found.masks["mask"]) == ["truncating", "truncating+damaging", "all"]
    assert list(parts[0]) == list(parts[1])
    assert_allclose(found.masks.p, [association.acat(row) for row in parts], 1e-9)
    assert_allclose(found.genes.p, association.acat(parts[1:]), 1e-9)
    assert_allclose(found.genes[SET_COLUMNS], found.masks[SET_COLUMNS][2:])


def test_screen_block__runs_only_the_tests_asked_for():
    null, calls = simulate(6)
    found, everything = run(null, calls, tests="SKAT, spa"), run(null, calls)
    assert_allclose(found.genes.p, everything.genes.p_skat)
    assert found.genes[["p_burden", "p_skato", "p_acatv"]].isna().all(axis=None)
    assert found.variants.p_score.isna().all()
    assert_allclose(found.variants[["p", "p_spa"]], everything.variants[["p", "p_spa"]])


def test_default_masks__judge_missense_by_its_first_known_score():
    variants = pd.DataFrame(
        [
            ("missense", 20, 0.9, True),
            ("missense", 19, 0.0, False),
            ("missense", None, np.float32(0.05), True),
            ("missense", None, 0.2, False),
            ("missense", None, None, False),
            ("truncating", None, None, True),
            (None, 40, 0.0, False),
        ],
        columns=["consequence", "cadd", "sift", "expected"],
    )
    assert list(default_masks(variants)["truncating+damaging"]) == list(variants.expected)
    assert list(default_masks(variants[["consequence"]])) == ["truncating", "all"]
    assert list(default_masks(variants[["cadd"]])) == ["all"]


def test_screen_block__a_gene_does_not_depend_on_its_chunk():
    null, calls = simulate(7, effect=0.6, variants=48)
    together = run(null, calls, np.repeat(["A", "B"], 24), annotate(48))
    alone = run(null, calls[:, 24:], "B", annotate(24))
    for name, start in {"variants": 24, "genes": 1, "masks": 3}.items():
        assert_frame_equal(
            getattr(together, name)[start:].reset_index(drop=True), getattr(alone, name), check_exact=True
        )


def test_screen_block__lists_what_the_sets_leave_out():
    null, _ = simulate(8)
    calls = (np.arange(1500)[:, None] < [30, 5, 31]).astype(float)
    calls[-225:, 1] = np.nan
    found = run(null, calls, ["A", "A", "B"])
    assert list(found.excluded.id) == ["v1", "v2"]
    assert found.excluded.reason.str.contains("single-variant tests only").all()
    assert list(found.genes.n_variants) == [1, 0]
    assert list(found.genes.p.isna()) == [False, True]
    assert found.variants.p.notna().all()


def test_screen_block__takes_an_empty_chunk():
    null, calls = simulate(8)
    empty, full = run(null, calls[:, :0]), run(null, calls)
    for name in ("variants", "genes", "masks", "excluded"):
        assert_frame_equal(getattr(empty, name), getattr(full, name)[:0])


def test_screen_block__goes_on_when_a_gene_fails(monkeypatch):
    def fail_on_pairs(variants):
        if len(variants.covariance) == 2:
            raise np.linalg.LinAlgError("no convergence")
        return sets.skat(variants)

    monkeypatch.setitem(sets.SET_TESTS, "skat", replace(sets.SET_TESTS["skat"], run=fail_on_pairs))
    found = run(*simulate(9, variants=5), list("AABBB"), collapse_mac=0, max_maf=0.5)
    assert found.excluded[["kind", "id"]].values.tolist() == [["gene", "A"]]
    assert list(found.genes.p.isna()) == [True, False]


def test_screen_block__has_no_burden_test_when_a_covariate_is_the_burden():
    calls = np.repeat(np.eye(3), [20, 20, 1960], axis=0)[:, :2]
    null = fit_null(np.random.default_rng(0).random(2000) < 0.3, calls.sum(axis=1), binary=True)
    gene = run(null, calls).genes.iloc[0]
    assert np.isnan(gene.p_burden)
    assert gene.p_skato == pytest.approx(gene.p_skat)
    assert 0 < gene.p <= 1


@pytest.mark.parametrize("binary", [True, False])
def test_screen_block__stays_finite_far_beyond_underflow(binary):
    rng = np.random.default_rng(10)
    calls = (rng.random((30_000, 3)) < 0.018).astype(float)
    y = rng.random(30_000) < 0.01 + 0.9 * calls.max(axis=1) if binary else rng.normal(4 * calls.sum(axis=1))
    null = fit_null(y, None, binary=binary)
    found = run(null, calls, max_maf=0.02)
    for result in (found.variants, found.genes, found.masks):
        assert (result.p == np.finfo(float).tiny).all()
        assert result.neg_log10_p.between(320, 10_000).all()
    best = min(routine(null, calls, robust=binary, log=True) for routine in ROUTINES) / -np.log(10)
    assert best - np.log10(3) - 0.01 < found.genes.neg_log10_p[0] < best


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tests": ["skatoh"]}, "Did you mean 'skato'"),
        ({"rule": "sofer"}, "Did you mean 'sofer-guo'"),
        ({"collapse_mac": -1}, "or more"),
        ({"collapse_mac": None}, "or more"),
        ({"rule": None}, "rule cannot be None"),
    ],
)
def test_screen_options__refuse_bad_values(options, message):
    with pytest.raises(InputError, match=message):
        ScreenOptions(**options)


@pytest.mark.parametrize("tests", ["burden, SKAT", ("burden,skat",), ["burden", "skat"]])
def test_screen_options__split_tests_at_commas(tests):
    assert ScreenOptions(tests=tests).tests == ("burden", "skat")


def test_importing_the_screen__loads_no_slow_library():
    code = "import sys, hiervar.association.screen; print({'pymc', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
