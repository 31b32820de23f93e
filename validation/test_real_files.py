"""Public data sets, which are kept outside the repository."""

import pandas as pd
import pysam
from input_files import read_all

import hiervar as hv


def test_thousand_genomes__allele_counts_equal_the_files_own(realdata):
    path = realdata / "kg_slc24a5" / "chr15.phase3_integrated.vcf.gz"
    people = pd.read_csv(realdata / "kg_slc24a5" / "integrated_samples.txt", sep="\t")
    study = hv.load(genotypes=path, phenotypes=people.assign(eur=people["super_pop"] == "EUR"), trait="eur")
    with pysam.VariantFile(path, drop_samples=True) as records:
        expected = sorted(min(count, 5008 - count) for record in records for count in record.info["AC"])
    assert sorted(read_all(study).mac) == expected
    assert study.catalogue().scores == ["consequence", "cadd", "polyphen", "sift"]


def test_bridges__carriers_equal_the_table(realdata):
    path = realdata / "bridges_counts" / "bridges_counts.tsv.gz"
    study = hv.load_counts(path, cases=60466, controls=53461, case_column="cases_all", control_column="controls_all")
    cases = (study.samples.y @ read_all(study).dosage)[study.variants["site"]]
    expected = pd.read_csv(path, sep="\t").groupby("gene")["cases_all"].sum()
    assert pd.Series(cases).groupby(study.variants["gene"]).sum().to_dict() == expected.to_dict()
    assert study.variants["consequence"].nunique() == 2
