import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import hiervar as hv


def study_of(dosage, y, genes, **columns):
    variants = pd.DataFrame({"chrom": "1", "pos": 1 + np.arange(len(genes)), "ref": "C", "alt": "T", "gene": genes})
    return hv.Study.from_arrays(dosage, y, None, variants.assign(**columns), kinship=None)


def test_p_recessive__is_the_exact_test_of_the_biallelic_people_and_joins_the_omnibus():
    y, dosage = np.arange(4000) < 400, np.zeros((4000, 3))
    for j in range(3):
        dosage[20 + j :: 80, j] = 1
    dosage[:3, 0], dosage[3:7, :2], dosage[3999, 1:] = 2, 1, 1
    study = study_of(dosage, y, ["G"] * 3)
    scan = hv.screen(study)
    mask = scan.masks.iloc[0]
    assert (mask["biallelic"], mask["case_biallelic"], mask["control_biallelic"]) == (8, 7, 1)
    assert mask["p_recessive"] == pytest.approx(binomtest(7, 8, 0.1).pvalue)
    assert scan.variants["case_homozygotes"].tolist() == [3, 0, 0]
    additive = hv.screen(study, tests="burden,skato,acatv").genes["p"].item()
    assert scan.genes["p"].item() == pytest.approx(1 / (0.8 / additive + 0.2 / mask["p_recessive"]), rel=0.01)


def test_p_recessive__one_outlier_of_a_quantitative_trait_is_not_significant():
    y, dosage = np.random.default_rng(1).normal(size=3000), np.zeros((3000, 1))
    y[0], dosage[0], dosage[1:30] = 12, 2, 1
    assert hv.screen(study_of(dosage, y, ["G"])).genes["p_recessive"].item() > 1e-4


def test_p_recessive__consanguineous_cases_make_no_gene_recessive():
    rng, y = np.random.default_rng(2), np.arange(3000) < 300
    dosage = rng.binomial(2, 0.004, (3000, 600)).astype(np.int8)
    descent = (rng.random((300, 60)) < 0.125).repeat(10, axis=1)
    dosage[:300] = np.where(descent, 2 * rng.binomial(1, 0.004, (300, 600)), dosage[:300])
    study = study_of(dosage, y, (np.arange(600) // 10).astype(str), consequence=["synonymous", "missense"] * 300)
    unchecked, checked = (hv.screen(study, tests="recessive", background=kind) for kind in (None, "auto"))
    assert (unchecked.genes["p"] < 0.05).sum() >= 8
    assert (checked.genes["p"] < 0.05).sum() <= 3
    assert checked.info["checks"]["background"]["homozygote_shift"] > 2


def test_x__a_trait_of_males_makes_no_gene_recessive(tmp_path):
    rng, male = np.random.default_rng(5), np.arange(4000) % 2 == 0
    y, copies = rng.random(4000) < np.where(male, 0.4, 0.02), rng.random((2, 4000, 12)) < 0.007
    calls = np.where(male[:, None], np.where(copies[0], "1", "0"), np.array(["0/0", "0/1", "1/1"])[copies.sum(axis=0)])
    ids = [f"P{i}" for i in range(4000)]
    head = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    rows = [[*head, *ids], *(["X", str(5_000_000 + j), *".CT...", "GT", *calls[:, j]] for j in range(12))]
    (tmp_path / "x.vcf").write_text("##fileformat=VCFv4.2\n" + "".join("\t".join(row) + "\n" for row in rows))
    people = pd.DataFrame({"id": ids, "case": 1 * y, "sex": 1 * male})
    genes = pd.DataFrame({"chrom": "X", "pos": 5_000_000 + np.arange(12), "ref": "C", "alt": "T", "gene": "G"})
    found, given = (
        hv.screen(
            hv.load(genotypes=tmp_path / "x.vcf", phenotypes=people, annotations=genes, trait="case", covariates=names)
        )
        for names in (None, "sex")
    )
    assert found.genes["p_recessive"].item() == pytest.approx(given.genes["p_recessive"].item())
    assert found.genes["p"].item() > 0.01 and not found.info["warnings"]
    unknown = hv.screen(study_of(np.where(male[:, None], 2 * copies[0], copies.sum(axis=0)), y, ["G"] * 12, chrom="X"))
    assert "Add sex to the covariates" in unknown.info["warnings"][0]
