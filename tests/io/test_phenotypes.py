import numpy as np
import pandas as pd
import pytest
from input_files import write_vcf

import hiervar as hv
from hiervar import InputError
from hiervar.io.phenotypes.coding import Coding
from hiervar.io.table.cells import Table
from hiervar.study.samples import select_samples

IDS = ["007", "NA", "a", "b", "c", "d"]


def select(y="1 0 1 0 1 0", ids=IDS, study=None, coding=(), **covariates):
    columns = {"FID": "f", "IID": ids, "y": y.split(), **{name: cells.split() for name, cells in covariates.items()}}
    table = Table.from_frame(pd.DataFrame(columns), "pheno")
    return select_samples(IDS, table, trait="Y", covariates=list(covariates), study=study, coding=Coding(*coding))[0]


@pytest.mark.parametrize(
    "coding", ["1 0 NA", "2 1 -9", "Case control .", "yes No unknown", "TRUE FALSE NA", "1.0 0.0 nan", "case ctrl -9"]
)
def test_trait__codings(coding):
    case, control, missing = coding.split()
    samples = select(f"{case} {control} {missing} {control} {control} {case}")
    assert samples.family.name == "binary" and samples.y.tolist() == [1, 0, 0, 0, 1]
    assert samples.excluded.values.tolist() == [["sample", "a", "no value for y"]]
    assert f"{case!r} means case (2) and {control!r} means control (3)" in samples.notes[0]


@pytest.mark.parametrize(("y", "kept"), [("1.5 -9 3 4 5 6", 5), ("1.5 -9 -8.5 4 5 6", 6)])
def test_trait__minus_nine_is_missing_unless_plausible(y, kept):
    samples = select(y)
    assert samples.family.name == "quantitative" and len(samples) == kept


def test_ids__joined_by_value():
    samples = select("1 0 0 1 1 1", ids=["d", "c", "stranger", "a", "NA", "007"])
    assert dict(zip(samples.ids, samples.y, strict=True)) == {"007": 1, "NA": 1, "a": 1, "c": 0, "d": 1}
    assert samples.excluded["id"].tolist() == ["b", "stranger"]


def test_covariates__indicators_and_redundancy():
    samples = select(age="1 2 3 4 5 7", months="13 25 37 49 61 85", one="1 1 1 1 1 1", sex="M m F F f M")
    expected = pd.DataFrame({"age": [1, 2, 3, 4, 5, 7], "sex=M": [1, 1, 0, 0, 0, 1]}, dtype=float)
    pd.testing.assert_frame_equal(samples.covariates, expected)
    assert "'months'" in " ".join(samples.notes) and "'one'" in " ".join(samples.notes)


def test_study__is_text_once_and_needs_cases():
    samples = select("1 0 1 0 0 0", study="cohort", cohort="1 1 2 2 3 3")
    assert samples.studies.tolist() == ["1", "1", "2", "2"]
    np.testing.assert_array_equal(samples.covariates, [[0], [0], [1], [1]])
    assert set(samples.excluded["reason"]) == {"cohort '3' has no cases"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "0 1 2 0 1 2"}, "PLINK.*--trait-type binary.*--trait-type quantitative"),
        ({"y": "3 4 3 4 3 4"}, "values 3, 4.*--case-value"),
        ({"y": "0 1 2 0 1 2", "coding": (None, 2)}, "controls are not clear"),
        ({"y": "1 2 3 4 5 6", "coding": ("binary",)}, "keep two values"),
        ({"y": "ill well ill well ill well", "coding": (None, "il")}, "Did you mean 'ill'"),
        ({"coding": ("quantitative", 1)}, "has no cases"),
        ({"y": "0 0 0 0 0 0"}, "column 'y': found the same value for all 6"),
        ({"y": "0 1 9 0 1 0"}, "values 0, 1, 9"),
        ({"y": "1 1 1 1 1 1"}, "same value"),
        ({"y": "case control maybe case case case"}, "row 3, column 'y': found 'maybe'"),
        ({"age": "1 2 3 old 5 6"}, "row 4, column 'age': found 'old'"),
        ({"ids": list("uvwxyz")}, "no ids in common.*'u', 'v', 'w'.*'007', 'NA', 'a'"),
        ({"ids": list("aabcde")}, "row 2.*repeated"),
        ({"ids": ["7", *IDS[1:]]}, "leading zeros"),
    ],
)
def test_phenotypes__name_the_fault(options, message):
    with pytest.raises(InputError, match=message):
        select(**options)


@pytest.mark.parametrize(
    ("y", "coding", "expected"),
    [
        ("0 1 2 2 1 0", ("binary",), [0, 1, 1, 0]),
        ("0 1 2 2 1 0", ("quantitative",), [0, 1, 2, 2, 1, 0]),
        ("1 2 1 2 2 -9", (None, "1"), [1, 0, 1, 0, 0]),
        ("3.0 4.0 3.0 4.0 NA 4.0", (None, 4), [0, 1, 0, 1, 1]),
        ("ALS healthy als healthy unknown ALS", (None, "als"), [1, 0, 1, 0, 1]),
    ],
)
def test_trait__the_user_settles_the_coding(y, coding, expected):
    samples = select(y, coding=coding)
    assert (samples.y.tolist(), samples.family.name == "binary") == (expected, coding != ("quantitative",))


def test_covariates__levels_are_shown_and_accents_do_not_split_them():
    samples = select(site="Köln Ko\u0308ln Bern Bern Köln Köln")
    assert samples.covariates.to_dict("list") == {"site=Köln": [1, 1, 0, 0, 1, 1]}
    assert "Covariate 'site' is text: 'Köln' against the baseline 'Bern'." in samples.notes


FAM = "f a 0 0 1 2\nf b 0 0 2 1\nf c 0 0 2 2\nf s 0 0 1 1\nf e 0 0 0 1\ng a2 0 0 1 0\n"
COVARIATES = "FID IID PC1 PC2 a-b\nf s 4 1 0\nf c 3 0 2\nf b 2 0 9\nf a 1 5 1\nf e 7 2 2\nx y 0 0 0\nw v 0 0 0\n"


def load(tmp_path, files, people=("a", "b", "c", "s", "e", "a2"), **options):
    vcf = write_vcf(tmp_path / "g.vcf", ["1 5 . A G . . 0/1" + " 0/0" * 5], people=list(people))
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    genes = pd.DataFrame({"gene": ["G"], "variant_id": ["1:5:A:G"]})
    return hv.load(genotypes=vcf, phenotypes=[tmp_path / name for name in files], genes=genes, **options).samples


@pytest.mark.parametrize("covariates", ["pc1, PC2", "PC1-PC2", ["PC1", "PC2"]])
def test_tables__a_fam_and_covariates_are_joined_by_id(tmp_path, covariates):
    samples = load(tmp_path, {"s.fam": FAM, "c.txt": COVARIATES}, trait="PHENO1", covariates=covariates)
    assert samples.y.tolist() == [1, 0, 1, 0, 0]
    assert samples.covariates.to_dict("list") == {"PC1": [1, 2, 3, 4, 7], "PC2": [5, 0, 0, 1, 2]}
    assert samples.excluded[["id", "reason"]].values.tolist()[0] == ["a2", "not in c.txt"]


@pytest.mark.parametrize(("name", "header"), [("s.fam", ""), ("s.psam", "#FID IID PAT MAT SEX PHENO1\n")])
def test_tables__zero_is_missing_in_plinks_own_files(tmp_path, name, header):
    samples = load(tmp_path, {name: header + FAM}, trait="pheno1", covariates="sex")
    assert dict(samples.excluded[["id", "reason"]].values) == {"e": "no value for SEX", "a2": "no value for PHENO1"}


def test_tables__a_headerless_cov_and_ids_of_the_form_fid_iid(tmp_path):
    files = {"p.txt": "FID IID y\n1 1 1\n2 1 0\n3 1 1\n4 1 0\n", "s.cov": "4 1 0.4\n3 1 0.3\n2 1 0.2\n1 1 0.1\n"}
    samples = load(tmp_path, files, [f"{k}_1" for k in range(1, 7)], trait="y", covariates="COV1")
    assert samples.ids.tolist() == ["1_1", "2_1", "3_1", "4_1"]
    assert samples.covariates["COV1"].tolist() == [0.1, 0.2, 0.3, 0.4]


def test_tables__a_misspelt_column_is_sought_in_all(tmp_path):
    with pytest.raises(InputError, match=r"None of s\.fam, c\.txt has a column 'PCC2'.*Did you mean 'PC2'"):
        load(tmp_path, {"s.fam": FAM, "c.txt": COVARIATES}, trait="PHENO1", covariates="PCC2")


def test_tables__row_order_changes_nothing(tmp_path):
    header, *rows = COVARIATES.splitlines()
    first, second = (
        load(tmp_path, {"c.txt": "\n".join([header, *order])}, trait="a-b", covariates="PC1")
        for order in (rows, rows[::-1])
    )
    assert (first.y.tolist(), first.notes) == (second.y.tolist(), second.notes)
    assert first.covariates.equals(second.covariates) and first.excluded.equals(second.excluded)
