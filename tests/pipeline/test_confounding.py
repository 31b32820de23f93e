"""Relatives, batches, missing calls and passengers make no false genes at the defaults."""

import numpy as np
import pandas as pd
import pytest
from families import annotate, drop_variants, liability, sibships
from scipy.sparse import csc_array, csr_array
from scipy.special import expit
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app
from hiervar.evaluate.cohort_files import write_cohort
from hiervar.evaluate.cohorts import Cohort
from hiervar.report.checks import confounding
from hiervar.study.relatives import find_relatives

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def laplace(monkeypatch):
    monkeypatch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)


def said(result):
    return " ".join(confounding(result))


@pytest.fixture(scope="module")
def family_cohort():
    """100 sibships of five and 500 strangers, with about 40 very rare alleles each, and a heritable trait."""
    rng = np.random.default_rng(1)
    dosage = drop_variants(rng, 100, 5, 500, rng.choice([1, 2, 3], 24_000, p=[0.7, 0.2, 0.1]))
    people = pd.DataFrame({"id": [f"p{k}" for k in range(1000)], "y": liability(rng, sibships(100, 5, 500), 0.8)})
    return Cohort(dosage, people, annotate(600, 40), pd.DataFrame())


def test_relatives__are_found_unasked_even_for_one_gene(family_cohort):
    fit = hv.finemap(family_cohort.study(), "G7")
    found = fit.info["checks"]["relatives"]
    assert 900 < found["pairs"] < 1030 and 490 <= found["people"] < 540
    assert found["heritability"] == pytest.approx(0.8, abs=0.25)
    assert "by shared rare alleles" in said(fit) and "mixed model" in said(fit)


def test_kinship_command__writes_the_pairs_that_a_run_would_find(family_cohort, tmp_path):
    files, out = write_cohort(family_cohort, tmp_path), tmp_path / "kinship.tsv"
    result = CliRunner().invoke(app, ["kinship", "--genotypes", str(files["genotypes"]), "--out", str(out)])
    assert result.exit_code == 0, result.output
    pairs = pd.read_csv(out, sep="\t")
    first, second = (pairs[column].str[1:].astype(int) for column in ("id1", "id2"))
    true = (first // 5 == second // 5) & (second < 500)
    assert true.sum() > 900 and true.mean() > 0.96
    assert pairs["kinship"][true].mean() == pytest.approx(0.25, abs=0.03)
    inputs = {name: files[name] for name in ("genotypes", "phenotypes", "annotations")}
    found, given = (hv.screen(hv.load(**inputs, trait="y", kinship=k), genes="G7") for k in ("auto", out))
    pd.testing.assert_frame_equal(found.variants, given.variants)


def test_too_little_data__is_said():
    words = said(hv.screen(hv.evaluate.simulate_cohort(genes=2, causal_genes=1, people=500).study()))
    assert "too little data to check for relatives" in words and "too few genes and synonymous" in words


def test_one_affected_family__does_not_make_a_gene():
    rng, kinship = np.random.default_rng(1), sibships(400, 4, 400)
    y = liability(rng, kinship, 0.8) > 1.6
    genotypes = drop_variants(rng, 400, 4, 400, np.full(10, 2)).toarray()
    y[:4], genotypes[:, 0] = True, np.arange(2000) < 4
    first, second = kinship.nonzero()
    pairs = pd.DataFrame({"id1": first, "id2": second, "kinship": 0.25})
    related, naive = (hv.finemap(hv.Study.from_arrays(genotypes, y, kinship=k)) for k in (pairs, None))
    assert naive.genes["probability"].item() > 0.95
    assert related.genes["log10_bf"].item() < naive.genes["log10_bf"].item() - 0.7
    assert related.variants["p"][0] > 20 * naive.variants["p"][0]


def test_find_relatives__finds_large_sibships_and_calls_none_of_them_twins():
    rng, kinship = np.random.default_rng(1), sibships(10, 40, 3000)
    alleles = drop_variants(rng, 10, 40, 3000, rng.choice([1, 2], 45_000, p=[0.8, 0.2]))
    found = find_relatives(csr_array(alleles, dtype=np.int32))
    assert (found * kinship).nnz > 0.9 * kinship.nnz and found.nnz < 1.02 * kinship.nnz
    assert found.max() <= 0.354


def strangers(seed, *, detected_in_controls=1.0, effect=0.0, genes=100):
    """4,000 people. The missense variants of G0 have this effect."""
    rng, variants = np.random.default_rng(seed), annotate(genes, 30)
    calls = drop_variants(rng, 0, 2, 4000, rng.integers(1, 30, len(variants))).tocoo()
    causal = (variants["gene"] == "G0") & (variants["consequence"] == "missense_variant")
    y = rng.random(4000) < expit(-0.4 + calls @ (effect * causal.to_numpy()))
    kept = y[calls.row] | (rng.random(calls.nnz) < detected_in_controls)
    return csc_array((calls.data[kept], (calls.row[kept], calls.col[kept])), calls.shape), y, variants


@pytest.mark.parametrize("counts", [False, True])
def test_batch__makes_no_genes_and_hides_none(counts):
    genotypes, y, variants = strangers(1, detected_in_controls=0.75, effect=1.2)
    study = hv.Study.from_arrays(genotypes, y, None, variants)
    if counts:
        table = variants.assign(cases=y.astype(int) @ genotypes, controls=(~y).astype(int) @ genotypes)
        study = hv.load_counts(table, cases=y.sum(), controls=(~y).sum())
    fit = hv.prioritize(study)
    assert fit.genes.query("probability > 0.9")["gene"].tolist() == ["G0"]
    assert (fit.genes["p"] < 0.05).sum() < 14
    assert "signs of confounding" in said(fit)
    assert (hv.screen(study, background=None).genes["p"] < 0.05).sum() > 25


def test_batch__makes_no_genes_in_a_small_panel():
    genotypes, y, variants = strangers(1, detected_in_controls=0.75, genes=15)
    study = hv.Study.from_arrays(genotypes, y, None, variants)
    assert hv.prioritize(study).genes["probability"].max() < 0.9
    assert hv.prioritize(study, background=None).genes["probability"].gt(0.9).sum() > 3


def test_batch__is_found_among_truncating_variants_alone():
    genotypes, y, variants = strangers(1, detected_in_controls=0.75)
    variants.loc[5:, "consequence"] = "stop_gained"
    scan = hv.screen(hv.Study.from_arrays(genotypes, y, None, variants))
    assert "signs of confounding" in said(scan) and (scan.genes["p"] < 0.05).sum() < 14


def test_without_synonymous_variants__benign_scores_tell_signal_from_a_batch():
    rng, variants = np.random.default_rng(1), annotate(100, 30).drop(columns="consequence")
    variants["cadd"] = rng.normal(20, 9, 3000)
    causal = (np.arange(3000) < 1500) & (rng.random(3000) < expit(0.3 * (variants["cadd"] - 25)))
    genotypes = drop_variants(rng, 0, 2, 8000, rng.integers(1, 30, 3000))
    y = rng.random(8000) < expit(-1.5 + genotypes @ (0.8 * causal.to_numpy()))

    def words(genotypes, y, variants):
        return said(hv.screen(hv.Study.from_arrays(genotypes, y, None, variants), tests="burden"))

    assert "benign scores showed no sign" in words(genotypes, y, variants)
    assert "signs of confounding" in words(genotypes, y, variants.drop(columns="cadd"))
    assert "benign scores showed signs" in words(*strangers(1, detected_in_controls=0.75)[:2], variants)


def test_adaptive_test__draws_under_the_background():
    genotypes, y, variants = strangers(1, detected_in_controls=0.6)
    study = hv.Study.from_arrays(genotypes, y, None, variants)
    p = hv.screen(study, tests="burden,adaptive", maf_cutoffs="singleton").masks["p_adaptive"]
    assert p.min() > 1e-4 and (p < 0.05).mean() < 0.08


def test_background__does_not_depend_on_the_trait_s_units():
    rng, (genotypes, case, variants) = np.random.default_rng(1), strangers(1, detected_in_controls=0.4)
    y = case + 0.5 * rng.normal(size=len(case))
    genotypes = genotypes.toarray().astype(np.float32)
    genotypes[~case & (rng.random(len(y)) < 0.2), :60] = np.nan
    small, large = (hv.prioritize(hv.Study.from_arrays(genotypes, unit * y, None, variants)) for unit in (0.01, 100))
    assert "learned background" in said(small) and small.genes["probability"].max() < 0.9
    np.testing.assert_allclose(small.genes["p"], large.genes["p"], rtol=1e-5)
    np.testing.assert_allclose(small.variants["pip"], large.variants["pip"], atol=0.005)


def test_clean_study__is_left_alone():
    genotypes, y, variants = strangers(2, effect=1.2)
    checked = hv.screen(hv.Study.from_arrays(genotypes, y, None, variants))
    unchecked = hv.screen(hv.Study.from_arrays(genotypes, y, None, variants, kinship=None), background=None)
    pd.testing.assert_frame_equal(checked.variants, unchecked.variants)
    pd.testing.assert_frame_equal(checked.genes, unchecked.genes)
    assert "no sign of confounding" in said(checked)


@pytest.mark.parametrize("patterns", [1, 30], ids=["the same people", "other people at each site"])
def test_calls_missing_in_controls__make_no_signal(patterns):
    rng, y = np.random.default_rng(1), np.arange(40_000) < 20_000
    genotypes = (rng.random((40_000, 30)) < 0.01).astype(float)
    genotypes = np.where(~y[:, None] & (rng.random((40_000, patterns)) < 0.25), np.nan, genotypes)
    fit = hv.finemap(hv.Study.from_arrays(genotypes, y))
    assert fit.genes["p"].item() > 0.01 and fit.genes["probability"].item() < 0.5
    assert any("Missing calls differ" in warning for warning in fit.info["warnings"])


def test_gaps_in_every_control__do_not_stop_the_run():
    rng, y = np.random.default_rng(1), np.arange(4000) < 2000
    genotypes = np.where(~y[:, None] & (rng.random((4000, 100)) < 0.25), np.nan, rng.random((4000, 100)) < 0.005)
    assert np.isnan(genotypes[~y]).any(axis=1).all()
    assert hv.finemap(hv.Study.from_arrays(genotypes, y)).genes["probability"].item() < 0.9


@pytest.mark.parametrize(("genes", "share"), [(None, 0.5), ("G1", 0.5), (None, 0.15), ("G1", 0.15)])
def test_passenger_in_the_next_gene__earns_nothing(genes, share):
    rng, variants = np.random.default_rng(1), annotate(2, 12).assign(consequence="missense_variant")
    variants["pos"] = np.where(variants["gene"] == "G1", variants["pos"] - 750_000, variants["pos"])
    genotypes = drop_variants(rng, 0, 2, 8000, np.array([140, *[6] * 23])).toarray()
    genotypes[:, 12] = genotypes[:, 0] * (rng.random(8000) < share)
    y = rng.random(8000) < expit(-2 + 2 * genotypes[:, 0])
    fit = hv.prioritize(hv.Study.from_arrays(genotypes, y, None, variants), genes=genes)
    passenger = fit.variants.query("gene == 'G1'").iloc[0]
    assert passenger["p"] < 1e-3 and passenger["pip"] < 0.3
    assert fit.genes.set_index("gene")["log10_bf"]["G1"] < 0.5
    if genes is None:
        assert fit.variants["pip"][0] > 0.99


def test_clean_cohorts__raise_no_alarm():
    for seed in range(1, 6):
        scan = hv.screen(hv.evaluate.simulate_cohort(seed=seed).study(), genes="GENE1", tests="score")
        assert "no sign of confounding" in said(scan)
