import numpy as np
import pandas as pd
import pytest
from input_files import read_all
from scipy.sparse import coo_matrix, csr_array

from hiervar import InputError, Study

MATRIX = np.array([[0, 2, 1], [1, 2, 0], [0, 1, np.nan], [0, 2, 0], [2, 0, 2]])
Y = [1, 0, 1, 0, np.nan]


@pytest.mark.parametrize(
    "form", [np.asarray, csr_array, coo_matrix, pd.DataFrame, lambda m: pd.DataFrame(m, dtype="Int8")]
)
def test_from_arrays__flips_after_selecting_people(form):
    study = Study.from_arrays(form(MATRIX), Y)
    genotypes = read_all(study)
    assert genotypes.dosage.T.toarray().tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0]]
    assert genotypes.flipped.tolist() == [False, True, False]
    assert genotypes.called.tolist() == [8, 8, 6]
    assert study.variants.values.tolist() == [[0, "v1", "gene"], [1, "v2", "gene"], [2, "v3", "gene"]]
    assert "2 cases and 2 controls" in repr(study) and "3 in 1 gene" in repr(study)


def test_from_arrays__labels_align_people_and_positions_order_variants():
    genotypes = pd.DataFrame(MATRIX[:4], index=list("abcd"), columns=["chr2:5:A:G", "chr10:1:A:G", "chr1:9:A:G"])
    y = pd.Series([4.0, 3.5, 2.0, 1.0], index=list("dcba"), name="height")
    study = Study.from_arrays(genotypes, y, np.array([1, 5, 2, 2]), pd.DataFrame({"CADD": [2, 10, 1]}))
    assert (study.samples.trait, study.samples.y.tolist()) == ("height", [1, 2, 3.5, 4])
    assert study.samples.covariates.values.tolist() == [[1], [5], [2], [2]]
    assert study.variants["cadd"].tolist() == [1, 2, 10]
    assert read_all(study).flipped.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"genotypes": MATRIX * 2.5}, r"genotypes\[1, 0\] is 2.5.*from 0 to 2"),
        ({"genotypes": MATRIX.T}, "y has 5 rows but genotypes has 3"),
        ({"genotypes": MATRIX[0]}, "shape"),
        ({"annotations": pd.DataFrame({"cadd": [1, 2]})}, "one for each of 3"),
        ({"annotations": pd.DataFrame({"id": list("aab")})}, "same variant"),
        ({"max_maf": 1}, "max_maf"),
    ],
)
def test_from_arrays__names_the_fault(arguments, message):
    with pytest.raises(InputError, match=message):
        Study.from_arrays(**{"genotypes": MATRIX, "y": Y, **arguments})


def test_from_arrays__masked_calls_are_missing():
    masked = np.ma.array(np.nan_to_num(MATRIX, nan=1).astype(int), mask=np.isnan(MATRIX))
    assert read_all(Study.from_arrays(masked, Y)).called.tolist() == [8, 8, 6]


def test_from_arrays__a_reordered_index_beside_a_plain_one_is_ambiguous():
    y, age = pd.Series(Y), pd.Series([30, 41, 52, 47, 35], name="age")
    for arguments in [(pd.DataFrame(MATRIX), y[::-1]), (pd.DataFrame(MATRIX)[::-1], y), (MATRIX, y, age[::-1])]:
        with pytest.raises(InputError, match="another order"):
            Study.from_arrays(*arguments)
    assert Study.from_arrays(MATRIX, y[::-1], age[::-1]).samples.y.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "ragged", [{"genotypes": [[0, 1], [1]]}, {"y": [[0, 1], [1]]}, {"annotations": {"cadd": [1, 2], "gene": ["A"]}}]
)
def test_from_arrays__ragged_lists(ragged):
    with pytest.raises(InputError, match=f"{next(iter(ragged))} cannot be read as a table"):
        Study.from_arrays(**{"genotypes": MATRIX, "y": Y, **ragged})


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"scores": ["p"]}, "a column 'p' of their own"),
        ({"scores": ["MAF"]}, "a column 'maf' of their own"),
        ({"scores": ["revel"]}, r"Choose from: mine\.$"),
        ({"genes": []}, "list of genes is empty"),
    ],
)
def test_catalogue__names_the_fault(choice, message):
    study = Study.from_arrays(MATRIX, Y, annotations={name: [0.1, 0.2, 0.3] for name in ("p", "maf", "mine")})
    with pytest.raises(InputError, match=message):
        study.catalogue(**choice)
