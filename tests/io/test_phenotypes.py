import numpy as np
import pandas as pd
import pytest

from hiervar import InputError
from hiervar.inputs.samples import select_samples
from hiervar.inputs.table import Table

IDS = ["007", "NA", "a", "b", "c", "d"]


def select(y="1 0 1 0 1 0", ids=IDS, study=None, **covariates):
    columns = {"FID": "f", "IID": ids, "y": y.split(), **{name: cells.split() for name, cells in covariates.items()}}
    table = Table.from_frame(pd.DataFrame(columns), "pheno")
    return select_samples(IDS, table, trait="Y", covariates=list(covariates), study=study)[0]


@pytest.mark.parametrize(
    "coding", ["1 0 NA", "2 1 -9", "Case control .", "yes No unknown", "TRUE FALSE NA", "1.0 0.0 nan", "case ctrl -9"]
)
def test_trait__codings(coding):
    case, control, missing = coding.split()
    samples = select(f"{case} {control} {missing} {control} {control} {case}")
    assert samples.binary and samples.y.tolist() == [1, 0, 0, 0, 1]
    assert samples.excluded.values.tolist() == [["sample", "a", "no value for y"]]
    assert f"{case!r} means case (2) and {control!r} means control (3)" in samples.notes[0]


@pytest.mark.parametrize(("y", "kept"), [("1.5 -9 3 4 5 6", 5), ("1.5 -9 -8.5 4 5 6", 6)])
def test_trait__minus_nine_is_missing_unless_plausible(y, kept):
    samples = select(y)
    assert not samples.binary and len(samples) == kept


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
        ({"y": "0 1 2 0 1 2"}, "PLINK"),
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
