"""Every form of kinship file gives the same pairs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hiervar import InputError
from hiervar.io.phenotypes.kinship import read_kinship, read_pedigree
from hiervar.io.table.read import read_table

IDS = pd.Index(["a", "b", "c", "007"])
PAIRS = np.array([[0, 0.25, 0, 0], [0.25, 0, 0, 0], [0, 0, 0, 0.5], [0, 0, 0.5, 0]])
FORMS = {
    "pairs": {"k.tsv": "id1\tid2\tkinship\nb\ta\t0.25\nc\t007\t0.5\nx\ta\t0.25\n"},
    "both orders, and oneself": {"k.csv": "ID1,ID2,Kinship\na,b,0.25\nb,a,0.25\na,a,0.5\nc,007,0.5\na,c,-0.02\n"},
    "no header": {"k.txt": "a b 0.25\nc 007 0.5\n"},
    "KING": {"k.kin0": "FID1\tID1\tFID2\tID2\tN_SNP\tKinship\n1\ta\t2\tb\t9\t0.25\n3\tc\t4\t007\t9\t0.5\n"},
    "KING, with families": {
        "k.kin0": "FID1\tID1\tFID2\tID2\tN_SNP\tKinship\n3\tc\t4\t007\t9\t0.5\n",
        "k.kin": "FID\tID1\tID2\tN_SNP\tZ0\tPhi\tKinship\tError\n1\ta\tb\t9\t0.5\t0.125\t0.25\t1\n",
    },
    "plink2": {"k.kin0": "#IID1\tIID2\tNSNP\tHETHET\tIBS0\tKINSHIP\nb\ta\t9\t0.2\t0\t0.25\n007\tc\t9\t0.4\t0\t0.5\n"},
    "plink2, few variants": {"k.kin0": "#IID1\tIID2\tKINSHIP\nb\ta\t0.25\nc\ta\t-inf\n007\tc\t0.5\n"},
    "GCTA": {"k.grm.sp": "0\t0\t1\n1\t1\t1.02\n1\t0\t1\n3\t2\t0.5\n", "k.grm.id": "f\t007\nf\tc\ng\tb\ng\ta\n"},
    "SAIGE": {
        "k.mtx": "%%MatrixMarket matrix coordinate real symmetric\n4 4 3\n1 1 1\n2 1 1\n4 3 0.5\n",
        "k.mtx.sampleIDs.txt": "007\nc\nb\na\n",
    },
}  # fmt: skip


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / next(iter(files))


@pytest.mark.parametrize("form", FORMS)
def test_read_kinship__gives_the_same_pairs(tmp_path, form):
    assert_allclose(read_kinship(written(tmp_path, FORMS[form]), IDS).toarray(), PAIRS)


def test_read_kinship__takes_a_workbook(tmp_path):
    pairs = pd.DataFrame({"id1": ["a", "c"], "id2": ["b", "007"], "kinship": [0.25, 0.5]})
    pairs.to_excel(tmp_path / "k.xlsx", index=False)
    assert_allclose(read_kinship(tmp_path / "k.xlsx", IDS).toarray(), PAIRS)


def test_read_pedigree__makes_no_parent_of_a_placeholder():
    def pedigree(parent):
        frame = pd.DataFrame({"FID": "0", "IID": IDS, "PAT": parent, "MAT": parent})
        return read_pedigree(read_table(frame, "pedigree", ()), IDS)

    assert pedigree("-9") is None
    with pytest.raises(InputError, match="'x' both as a father and as a mother"):
        pedigree("x")


def test_read_kinship__takes_a_header_alone_for_no_relatives(tmp_path):
    assert read_kinship(written(tmp_path, {"k.kin0": "#IID1\tIID2\tKINSHIP\n"}), IDS).nnz == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"k.tsv": "id1\tid2\tkinship\nx\ty\t0.25\n"}, "none of the genotyped people"),
        ({"k.tsv": "id1\tid2\tkinship\na\tb\t1.0\n"}, "halve a GRM's values"),
        ({"k.tsv": "id1\tid2\tkinship\na\tb\tNA\na\tc\t0.25\n"}, "or remove the row"),
        ({"k.tsv": "id1\tid2\tkinship\na\tb\t0.25\nC\t7\t0.5\n"}, "'C', '7', which differ"),
        ({"k.tsv": "id1\tid2\tdegree\na\tb\t1\n"}, "Give id1, id2 and kinship"),
        ({"k.grm.sp": "1\t0\t0.5\n"}, "needs its ids, in k.grm.id"),
        ({"k.grm.sp": "5\t0\t0.5\n", "k.grm.id": "f\ta\nf\tb\n"}, "numbers 6 people, but k.grm.id lists 2"),
        ({"k.mtx": "2 2 2\n2 1 0.5\n2 2 1\n", "k.mtx.sampleIDs.txt": "c\na\nb\n"}, "numbers 2 people, but"),
    ],
)
def test_read_kinship__names_what_is_wrong(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_kinship(written(tmp_path, files), IDS)


def test_read_pedigree__gives_the_textbook_coefficients():
    # Family 2 calls its own parents F and M too. Nobody's parents F, M and N have rows.
    rows = [("1", "a", "F", "M"), ("1", "b", "F", "M"), ("1", "half", "F", "N"), ("1", "child", "a", "0")]
    rows += [("1", "cousin", "0", "b"), ("2", "other", "F", "M")]
    frame = pd.DataFrame(rows, columns=["FID", "IID", "PAT", "MAT"])
    kinship = read_pedigree(read_table(frame, "pedigree", ()), pd.Index(frame["IID"])).toarray()
    assert_allclose(kinship[0], [0, 1 / 4, 1 / 8, 1 / 4, 1 / 8, 0])
    assert_allclose(kinship[3], [1 / 4, 1 / 8, 1 / 16, 0, 1 / 16, 0])
