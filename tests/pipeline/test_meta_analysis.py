"""Cohorts' evidence, combined, against the same people pooled."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array
from scipy.special import expit

import hiervar as hv

REFERENCE = Path(__file__).parents[1] / "reference_data" / "cohorts"
TRAITS = {"y": "binary", "yq": "quantitative"}


@pytest.fixture(scope="module", params=TRAITS)
def reference(request, tmp_path_factory):
    trait, folder = request.param, tmp_path_factory.mktemp("cohorts")
    for name in "abc":
        files = {"genotypes": REFERENCE / name / "genotypes.vcf.gz", "phenotypes": REFERENCE / name / "pheno.tsv.gz"}
        options = {"covariates": "age,sex,pc1", "annotations": REFERENCE / "annotations.tsv", "kinship": None}
        hv.write_evidence(hv.load(**files, trait=trait, **options, max_maf=0.5), folder / f"{name}.evidence")
    study = hv.load_evidence(sorted(folder.iterdir()), max_maf=0.5)
    expected = pd.read_csv(REFERENCE / f"expected_variants_{TRAITS[trait]}.tsv", sep="\t", index_col="variant_id")
    return trait, study, hv.screen(study, collapse_mac=0, background=None), expected.dropna(subset="score_p")


def test_variants_match_the_pooled_regression(reference):
    trait, _, scan, expected = reference
    found = scan.variants.set_index("variant_id").loc[expected.index]
    assert found["p_score"].to_numpy() == pytest.approx(expected["score_p"].to_numpy(), rel=1e-6)
    assert np.sign(found["score_z"]).tolist() == np.sign(expected["score_u"]).tolist()
    assert found[["mac", "carriers"]].to_numpy().tolist() == expected[["mac", "carriers"]].to_numpy().tolist()
    if trait == "y":
        assert found["case_carriers"].tolist() == expected["case_carriers"].tolist()
        assert found["p_binomirare"].to_numpy() == pytest.approx(expected["br_p"].to_numpy(), rel=0.1)
        assert found["p_spa"].to_numpy() == pytest.approx(expected["spa_p"].to_numpy(), rel=0.1)


def test_sets_match_the_pooled_regression(reference, monkeypatch):
    trait, study, scan, _ = reference
    expected = pd.read_csv(REFERENCE / "expected_sets.tsv", sep="\t").query("trait == @trait").set_index("set_id")
    if trait == "y":
        robust = scan.genes.set_index("gene").loc[expected.index, ["p_burden", "p_skat"]]
        peers = expected[["pooled_robust_burden_p", "pooled_robust_skat_p"]]
        assert robust.to_numpy() == pytest.approx(peers.to_numpy(), rel=0.1)
        # The reference's exact figures are those of the tests before any correction for skew.
        monkeypatch.setattr("hiervar.association.sets.standard.NORMAL_WITHIN", np.inf)
        scan = hv.screen(study, collapse_mac=0, background=None)
    found = scan.genes.set_index("gene").loc[expected.index, ["p_burden", "p_skat"]]
    assert found.to_numpy() == pytest.approx(expected[["burden_p", "skat_p"]].to_numpy(), rel=1e-6)


def two_cohorts(folder, effects, quantitative=False, copies=0):
    """Return the pooled study and the combined one. Variant 0 has the effects, and the last `copies` repeat it."""
    rng, sizes = np.random.default_rng(3), (1500, 2500)
    cohort = np.repeat([0, 1], sizes)
    dosage = (rng.random((4000, 12)) < np.array([0.012, *rng.uniform(0.001, 0.01, 11)])).astype(np.int8)
    dosage[:, 12 - copies :] = dosage[:, :1]
    age = rng.normal(size=4000)
    eta = np.array([0, -2])[cohort] + 0.5 * age + np.array(effects)[cohort] * dosage[:, 0]
    y = eta + rng.normal(size=4000) if quantitative else (rng.random(4000) < expit(eta)).astype(int)
    annotations = pd.DataFrame({"chrom": 1, "pos": range(1, 13), "ref": "A", "alt": "G", "gene": "GENE"})
    for number in range(2):
        own = cohort == number
        study = hv.Study.from_arrays(csc_array(dosage[own]), y[own], age[own], annotations, kinship=None)
        hv.write_evidence(study, folder / f"c{number}.evidence")
    pooled = hv.Study.from_arrays(dosage, y, np.column_stack([cohort, age, cohort * age]), annotations, kinship=None)
    return pooled, hv.load_evidence([folder / "c0.evidence", folder / "c1.evidence"])


@pytest.mark.parametrize("quantitative", [False, True])
def test_copies_of_a_haplotype_count_once_as_they_do_when_pooled(tmp_path, monkeypatch, quantitative):
    monkeypatch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)  # NUTS's path turns on the last digit
    studies = two_cohorts(tmp_path, [1, 1] if quantitative else [2.2, 2.2], quantitative, copies=3)
    pooled, combined = (hv.finemap(study, tests="burden") for study in studies)
    assert combined.genes["log10_bf"].item() == pytest.approx(pooled.genes["log10_bf"].item(), abs=0.5)
    assert combined.variants["pip"].iloc[[0, 9, 10, 11]].sum() == pytest.approx(1, abs=0.35)
    # One fit's probabilities have a Monte Carlo error of 0.02.
    fits = [
        [first, hv.finemap(study, tests="burden", seed=2)]
        for first, study in zip((pooled, combined), studies, strict=True)
    ]
    expected, found = np.mean([[fit.variants["pip"][1:9] for fit in own] for own in fits], axis=1)
    assert found == pytest.approx(expected, abs=0.05)
    assert combined.variants["credible_set"].notna().sum() == 4
    assert combined.posterior_predictive(20)["posterior_predictive"].sizes["draw"] == 20


@pytest.mark.parametrize("quantitative", [False, True])
def test_each_cohort_has_its_estimate_and_unlike_ones_are_noticed(tmp_path, quantitative):
    effects = [-1.5, 2.0]
    scan = hv.screen(two_cohorts(tmp_path, effects, quantitative)[1])
    assert scan.variants["p_heterogeneity"][0] < 1e-5 < scan.variants["p_heterogeneity"][1:].min()
    rows = scan.cohorts[scan.cohorts["variant_id"] == "1:1:A:G"].set_index("cohort")
    assert rows.index.tolist() == ["c0", "c1", "all cohorts"]
    assert rows["carriers"].iloc[:2].sum() == rows["carriers"].iloc[2] == scan.variants["carriers"][0]
    lower, upper = (
        rows[["beta_lower", "beta_upper"]] if quantitative else np.log(rows[["or_lower", "or_upper"]])
    ).T.values
    assert (lower[:2] < effects).all()
    assert (upper[:2] > effects).all()
    scan.save(tmp_path / "results")
    pd.testing.assert_frame_equal(hv.read_results(tmp_path / "results").cohorts, scan.cohorts)


def test_masks_and_genes_are_near_those_of_the_pooled_genotypes(tmp_path):
    pooled, combined = (hv.screen(study, tests="default,acato,hc,er") for study in two_cohorts(tmp_path, [2, 2]))
    for column in ("p", "p_skato", "p_acatv", "p_acato", "p_hc"):
        assert np.log(combined.genes[column].item()) == pytest.approx(np.log(pooled.genes[column].item()), rel=0.05)
    assert combined.variants["p_er"].to_numpy() == pytest.approx(pooled.variants["p_er"].to_numpy(), rel=0.1)
    limits = ["or", "or_lower", "or_upper"]
    assert combined.masks[limits].to_numpy() == pytest.approx(pooled.masks[limits].to_numpy(), rel=0.08)


def test_tests_that_need_people_are_refused_by_name(reference):
    with pytest.raises(hv.InputError, match=r"need genotypes.*firth, adaptive"):
        hv.screen(reference[1], tests="default,firth,adaptive")
    with pytest.raises(hv.InputError, match="Conditioning needs genotypes"):
        hv.screen(reference[1], condition_on="1:1001475:A:G")


def test_the_build_that_a_cohort_declares_reaches_the_results(tmp_path):
    hv.write_evidence(two_cohorts(tmp_path, [0, 0])[0], tmp_path / "all.evidence", build="hg38")
    study = hv.load_evidence(tmp_path / "all.evidence")
    assert hv.screen(study).info["build"] == "GRCh38"
    with pytest.raises(hv.InputError, match="is on GRCh38"):
        study.summarised.build("GRCh37")


def alone(folder, dosage, y):
    """Return the screens of one gene from its genotypes and from their evidence."""
    annotations = pd.DataFrame({"chrom": 1, "pos": 1 + np.arange(dosage.shape[1]), "ref": "A", "alt": "G", "gene": "G"})
    study = hv.Study.from_arrays(dosage, y, None, annotations, kinship=None)
    hv.write_evidence(study, folder / "one.evidence")
    return hv.screen(study), hv.screen(hv.load_evidence(folder / "one.evidence"))


@pytest.mark.parametrize("others", [0, 1])
def test_a_case_with_many_very_rare_variants_counts_once(tmp_path, others):
    dosage = np.zeros((5000, 30), np.int8)
    dosage[0, :6] = dosage[1000 + np.arange(6, 30), np.arange(6, 30)] = 1
    dosage[2000 + np.arange(6), np.arange(6)] = others
    pooled, combined = alone(tmp_path, dosage, 1 * (np.arange(5000) < 50))
    counts, figures = ["carriers", "case_carriers"], ["p_burden", "or", "or_lower", "or_upper"]
    assert (
        combined.masks[counts].to_numpy().tolist() == pooled.masks[counts].to_numpy().tolist() == [[25 + 6 * others, 1]]
    )
    assert combined.masks[figures].to_numpy() == pytest.approx(pooled.masks[figures].to_numpy(), rel=0.1)


def test_a_haplotype_that_is_common_in_one_cohort_is_known_to_be_one(tmp_path):
    dosage = np.zeros((1000, 3), np.int8)
    dosage[:150, :2] = dosage[0, 2] = 1
    alone(tmp_path, dosage, np.arange(1000) % 2)
    study = hv.load_evidence(tmp_path / "one.evidence")
    ((found,),) = study.summarised.summaries(study.catalogue().sites)
    assert found.covariance.shared.toarray()[0].tolist() == [0, 150 + 75j, 0]


def test_calls_that_most_cases_lack_make_no_signal():
    rng, y = np.random.default_rng(1), 1 * (np.arange(6000) < 600)
    dosage = np.where((rng.random((6000, 30)) < 0.9) & (y[:, None] == 1), np.nan, rng.binomial(2, 0.008, (6000, 30)))
    scan = hv.screen(hv.Study.from_arrays(dosage, y, kinship=None))
    assert abs(scan.variants["score_z"].mean()) < 0.5
    assert scan.genes["p"].item() > 0.01
