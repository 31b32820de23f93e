"""Public data sets, which are kept outside the repository."""

from pathlib import Path

import pandas as pd
import pysam
import pytest
from input_files import read_all

import hiervar as hv

REAL = Path(__file__).parents[3] / "shared" / "realdata"
pytestmark = pytest.mark.skipif(not REAL.exists(), reason="the public data sets are absent")


def test_thousand_genomes__allele_counts_equal_the_files_own():
    path = REAL / "kg_slc24a5" / "chr15.phase3_integrated.vcf.gz"
    people = pd.read_csv(REAL / "kg_slc24a5" / "integrated_samples.txt", sep="\t")
    study = hv.load(genotypes=path, phenotypes=people.assign(eur=people["super_pop"] == "EUR"), trait="eur")
    with pysam.VariantFile(path, drop_samples=True) as records:
        expected = sorted(min(count, 5008 - count) for record in records for count in record.info["AC"])
    assert sorted(read_all(study).mac) == expected
    assert study.catalogue().scores == ["consequence", "cadd", "polyphen", "sift"]


def test_bridges__carriers_equal_the_table():
    path = REAL / "bridges_counts" / "bridges_counts.tsv.gz"
    study = hv.load_counts(path, cases=60466, controls=53461, case_column="cases_all", control_column="controls_all")
    cases = (study.samples.y @ read_all(study).dosage)[study.variants["site"]]
    expected = pd.read_csv(path, sep="\t").groupby("gene")["cases_all"].sum()
    assert pd.Series(cases).groupby(study.variants["gene"]).sum().to_dict() == expected.to_dict()
    assert study.variants["consequence"].nunique() == 2
