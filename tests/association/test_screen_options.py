"""Weights, masks, cut-offs and optional tests, as a user gives them to `hv.screen` and the command line."""

import numpy as np
import pandas as pd
import pytest
from association_data import simulate
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import beta
from typer.testing import CliRunner

import hiervar as hv
from hiervar import association
from hiervar.association import sparse_columns
from hiervar.association.sets.mask_language import meets
from hiervar.cli import app
from hiervar.core.result_columns import TABLES

OPTIONAL = "default,firth,er,acato,staar,adaptive"
NULL, CALLS = simulate(11, variants=24, effect=0.5, top_maf=0.02)
ANNOTATIONS = pd.DataFrame(
    {
        "gene": np.repeat(["A", "B"], 12),
        "consequence": np.resize(["truncating", "missense", "missense"], 24),
        "cadd": np.linspace(1, 35, 24),
        "sift": np.random.default_rng(1).permutation(24) / 24,
        "Weight": np.resize([0.5, 2, 1, 4, np.nan, 3], 24),
    }
)


@pytest.fixture(scope="module")
def study():
    return hv.Study.from_arrays(CALLS, NULL.y, NULL.basis, ANNOTATIONS, max_maf=0.05)


def test_optional_tests__add_declared_columns_and_change_nothing_else(study, tmp_path):
    plain, more = hv.screen(study), hv.screen(study, tests=OPTIONAL, kernel=lambda a, b: a @ b.T)
    for name in ("variants", "genes", "masks"):
        before, after = getattr(plain, name), getattr(more, name)
        assert_frame_equal(after[before.columns], before, check_exact=True)
        added = after.drop(columns=before.columns)
        assert set(added) <= set(TABLES[name])
        assert added.shape[1] >= 4 and added.notna().all(axis=None)
    assert any("p_kernel" in warning for warning in more.info["warnings"])
    more.save(tmp_path)
    assert_frame_equal(hv.read_results(tmp_path).variants, more.variants)


def test_optional_tests__do_not_depend_on_the_other_genes(study):
    both, alone = (hv.screen(study, genes=genes, tests="staar,adaptive") for genes in (None, "B"))
    assert_frame_equal(both.masks[3:].reset_index(drop=True), alone.masks, check_exact=True)
    assert list(hv.screen(study, tests="adaptive", seed=2).masks.p_adaptive) != list(both.masks.p_adaptive)


def test_staar__takes_phred_scores_as_they_are_and_ranks_the_others(study):
    gene = hv.screen(study, tests="staar,acato", kernel="ibs", collapse_mac=0).genes.iloc[0]
    below = (ANNOTATIONS.sift.rank(ascending=False) - 0.5) / 24
    phred, calls = np.column_stack([ANNOTATIONS.cadd, -10 * np.log10(1 - below)])[:12], CALLS[:, :12]
    assert_allclose(gene.p_staar, association.staar_test(NULL, calls, phred, robust=True), 0.02)
    assert_allclose(gene.p_acato, association.acato_test(NULL, calls, robust=True), 0.02)
    assert_allclose(gene.p_kernel, association.kernel_test(NULL, calls, "ibs", robust=True), 0.02)


def test_weights_and_annotations__tell_pooled_variants_apart():
    calls, high = np.eye(1000, 60), np.arange(60) < 15
    y = np.random.default_rng(2).normal(calls @ high * 1.5 - calls @ ~high * 0.5)
    study = hv.Study.from_arrays(calls, y, None, pd.DataFrame({"cadd": np.where(high, 30, 0.2)}))
    gene = hv.screen(study, tests="staar,acato").genes.iloc[0]
    assert gene.p_staar < 1e-3 < gene.p_acato
    expected = association.burden_test(association.fit_null(y, binary=False), calls, weights=np.where(high, 30, 0.2))
    assert_allclose(hv.screen(study, weights="cadd").genes.p_burden, expected)


def test_weights__come_from_a_column_or_a_beta_density(study):
    by_density = beta.pdf(np.nanmean(CALLS, axis=0) / 2, 0.5, 2)
    for given, weights in [((0.5, 2), by_density), ("0.5,2", by_density), ("weight", ANNOTATIONS.Weight.fillna(0))]:
        scan = hv.screen(study, weights=given, collapse_mac=0)
        expected = association.skat_test(NULL, CALLS[:, :12], weights=weights[:12], robust=True)
        assert_allclose(scan.genes.p_skat[0], expected, 0.02)
    assert scan.excluded.reason.str.contains("weight is 0 or missing").sum() == 4
    assert "Weight" not in scan.info["scores"]


def test_masks__are_multiplied_by_the_cutoffs(study):
    masks = {"text": "consequence == 'missense' and weight > 1", "none": "CADD > 99"}
    masks["function"] = lambda table: (table.consequence == "missense") & (table.Weight > 1)
    scan = hv.screen(study, masks=masks, maf_cutoffs=[0.05, 0.002, "singleton"])
    variants, found = scan.variants, scan.masks.groupby("mask").n_variants.sum()
    chosen = {"all": True, "none": False} | dict.fromkeys(["text", "function"], masks["function"](variants))
    bands = {"": variants.maf > 0, ":maf<=0.002": variants.maf <= 0.002, ":singleton": variants.mac == 1}
    assert found.to_dict() == {name + band: (bands[band] & chosen[name]).sum() for name in chosen for band in bands}
    assert "No rare variant is in the mask 'none'." in scan.info["warnings"]
    assert_allclose(scan.genes.p_skato, hv.screen(study).genes.p_skato)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("-1 < revel <= 0.5", [0]),
        ("not REVEL_score > 0.5", [0]),
        ("revel != 0.9 or kind == 'b'", [0, 1]),
        ("revel is None or kind in ['a', 'c']", [0, 2]),
        ("kind not in ('a',) and revel is not None", [1]),
    ],
)
def test_meets__treats_missing_values_as_unknown(condition, rows):
    variants = pd.DataFrame({"revel": [0.5, 0.9, np.nan], "kind": ["a", "b", None]})
    assert list(np.flatnonzero(meets(variants, condition))) == rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"masks": {"m": "print('x') == 1"}}, "is not a column, a number or quoted text"),
        ({"masks": {"m": "cadd.real > 1"}}, "is not a column, a number or quoted text"),
        ({"masks": {"m": "cadd"}}, "is not a comparison"),
        ({"masks": {"m": "cadd >"}}, "Cannot use the condition"),
        ({"masks": {"m": "cadd == 'high'"}}, "text and the other a number"),
        ({"masks": {"m": "cad > 1"}}, "Did you mean 'cadd'"),
        ({"masks": {"m": lambda table: table.cadd}}, "True or False for each row"),
        ({"masks": {"all": "cadd > 1"}}, "cannot be called 'all'"),
        ({"masks": "masks.txt"}, "A mask file goes to"),
        ({"maf_cutoffs": 0.1}, r"at most max_maf \(0.05\)"),
        ({"weights": (1, 0)}, "Beta parameter of the weights must be .* above 0"),
        ({"weights": "consequence"}, "Weights are numbers"),
        ({"tests": "kernel"}, "needs a kernel"),
    ],
)
def test_screen__refuses_bad_options(study, options, message):
    with pytest.raises(hv.InputError, match=message):
        hv.screen(study, **options)


def test_screen__names_the_option_that_was_meant(study):
    with pytest.raises(TypeError, match="Did you mean 'maf_cutoffs'"):
        hv.screen(study, maf_cutoff=0.001)


def test_screen__goes_on_without_a_test_that_a_gene_is_too_large_for(study, monkeypatch):
    monkeypatch.setattr(sparse_columns, "MAX_SIDE", 3)
    scan = hv.screen(study, kernel="gaussian")
    assert scan.genes.p_kernel.isna().all()
    assert_allclose(scan.genes.p, hv.screen(study).genes.p)
    assert set(scan.excluded.id[scan.excluded.reason.str.contains("p_kernel.*at most 3")]) == {"A", "B"}
    assert any("too large for an optional test: 2" in warning for warning in scan.info["warnings"])


def test_command_line__passes_the_options_on(tmp_path, pytestconfig):
    counts = ["--counts", str(pytestconfig.rootpath / "data/counts.tsv"), "--cases", "1317", "--controls", "2683"]
    command = ["screen", *counts, "--out", str(tmp_path), "--overwrite", "--tests", "burden,er"]
    command += ["--weights", "1,1", "--kernel", "ibs", "--maf-cutoffs", "0.001,singleton", "--seed", "4"]
    assert CliRunner().invoke(app, [*command, "--mask", "few=mac <= 3"]).exit_code == 0
    given = {"weights": [1, 1], "kernel": "ibs", "maf_cutoffs": [0.001, "singleton"], "seed": 4}
    assert (given | {"masks": {"few": "mac <= 3"}}).items() <= hv.read_results(tmp_path).info["options"].items()
    assert "NAME=CONDITION" in CliRunner().invoke(app, [*command, "--mask", "mac == 3"]).output
