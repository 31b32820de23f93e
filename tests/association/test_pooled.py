"""Carrier counts by study, and the filter on the study with most cases."""

import pandas as pd
import pytest
from association_data import REFERENCE, reference, sparse
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import hiervar as hv
from hiervar import association
from hiervar.cli import app

FOLDER = REFERENCE / "unbalanced"
INPUTS = {"genotypes": FOLDER / "genotypes.vcf.gz", "phenotypes": FOLDER / "pheno.tsv.gz", "trait": "y"}


def test_study_carriers__counts_called_carriers_of_the_minor_allele():
    cohort = reference("unbalanced")
    people, carries = cohort.people, sparse(cohort.calls).dosage.toarray() > 0
    found = association.study_carriers(cohort.calls, people.study, people.y)
    for study in (0, 1):
        assert_array_equal(found[f"carriers_in_{study}"], carries[people.study == study].sum(axis=0))
        assert_array_equal(
            found[f"case_carriers_in_{study}"], carries[(people.study == study) & (people.y == 1)].sum(0)
        )
    assert list(association.study_carriers(cohort.calls, people.study)) == ["carriers_in_0", "carriers_in_1"]


def test_screen__filters_on_the_study_with_most_cases_and_says_so(tmp_path):
    cohort = reference("unbalanced")
    cohort.members.to_csv(genes := tmp_path / "genes.tsv", sep="\t", index=False)
    options = INPUTS | {"annotations": genes, "study": "study", "min-study-carriers": 5, "correction": "tarone"}
    words = [f"--{name}={value}" for name, value in (options | {"out": tmp_path / "out", "tests": "hc,burden"}).items()]
    assert CliRunner().invoke(app, ["screen", *words]).exit_code == 0
    scan = hv.read_results(tmp_path / "out")

    # Study 0 is the smaller one, and has most of the cases.
    counts = association.study_carriers(cohort.calls, cohort.people.study, cohort.people.y).set_axis(
        cohort.calls.columns
    )
    kept = scan.variants.set_index("variant_id")
    pd.testing.assert_frame_equal(kept[counts.columns], counts.loc[kept.index], check_names=False)
    assert kept.carriers_in_0.min() == 5
    listed = scan.excluded[scan.excluded.reason.str.contains("fewer than 5 carriers in 0,")].groupby("kind").id.agg(set)
    assert listed["variant"] == set(counts.index[(counts.carriers_in_0 < 5) & cohort.variants.score_p.notna()])
    assert "singletons" in listed["gene"] - set(scan.genes.gene)
    assert scan.genes[["p_hc", "p_adjusted"]].notna().any().all()


def test_screen__the_filter_needs_studies():
    study = hv.Study.from_arrays([[1], [0], [0], [0]], [1, 0, 1, 0])
    with pytest.raises(hv.InputError, match="--study"):
        hv.screen(study, min_study_carriers=1)
