import numpy as np
import pysam.bcftools
import pytest
from input_files import load, read_all, reasons, write_vcf
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app
from hiervar.io.genotypes.convert import convert_to_pgen

HEADER = (
    '##FILTER=<ID=q10,Description="">',
    '##INFO=<ID=gene,Number=1,Type=String,Description="">',
    '##INFO=<ID=CADD,Number=A,Type=Float,Description="">',
)
RECORDS = [
    "chr1 10 rs1 CAT GAT,C,* PASS gene=A;CADD=1.5,20,. 0/1 2|1 0/3 ./2",
    "chr1 20 . A G q10 gene=A 1/1 0/0 0/0 0/0",
    "chr1 30 . A G . gene=A;CADD=3 1/1 1/1 +0/1 ./1",
    "chr1 40 . A . . . 0/0 0/0 0/0 ./.",
    "chr1 50 . A G,T . gene=A 0/0 0/1 0/0 0/0",
    "chrX 5 . A G . gene=B 1/1 0/0 0/0 0/0",
    "chrX 5000000 . A G,T . gene=B 2 0/1 0 0/0",
    "chrX 5000001 . A G . gene=B 0 1 . 0/1",
    "chrY 5 . A G . gene=C 1 0 0 .",
    "chrM 5 . A G . gene=D 1/1 0/0 0/0 0/0",
]


def convert(*words):
    return CliRunner().invoke(app, ["convert", *map(str, words)])


@pytest.mark.parametrize("binary", [False, True])
def test_convert__gives_the_same_study(tmp_path, binary):
    path = write_vcf(tmp_path / "g.vcf", RECORDS, HEADER)
    if binary:
        pysam.bcftools.view("-Ob", "-o", str(tmp_path / "g.bcf"), str(path), catch_stdout=False)
        path = tmp_path / "g.bcf"
    done = convert_to_pgen(path, tmp_path / "out.v1")
    assert (done.n_records, done.warnings) == (10, [])
    before, after = load(path), load(done.pgen)
    assert_frame_equal(after.variants, before.variants)
    assert reasons(after) == reasons(before)
    found, expected = read_all(after), read_all(before)
    assert (found.dosage != expected.dosage).nnz == (found.missing != expected.missing).nnz == 0
    np.testing.assert_array_equal([found.mac, found.called], [expected.mac, expected.called])


@pytest.mark.parametrize(
    "calls", [["1 1 0 0 0"], ["Y 1 0/0 0 0"], ["X 1 0 0/0 0/0", "X 1 0/0 0/0 0/0"]], ids=["1", "Y", "X"]
)
def test_convert__warns_of_a_ploidy_that_pgen_cannot_hold(tmp_path, calls):
    path = write_vcf(tmp_path / "g.vcf", [f"{row[0]} {k} . A G . . {row[2:]}" for k, row in enumerate(calls, 1)])
    assert f"calls on {calls[0][0]} are haploid" in convert("--genotypes", path, "--out", tmp_path / "p").stderr


def test_convert__leaves_earlier_files_unless_it_may_and_can_replace_them(tmp_path):
    good = write_vcf(tmp_path / "good.vcf", RECORDS[:2])
    bad = write_vcf(tmp_path / "bad.vcf", [RECORDS[0], "chr1 20 . A G . . 0/2 0/0 0/0 0/0"])
    (tmp_path / "p.pvar").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "add --overwrite" in convert("--genotypes", good, "--out", tmp_path / "p").stderr
    assert "ALT does not list" in convert("--genotypes", bad, "--out", tmp_path / "p", "--overwrite").stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert convert("--genotypes", good, "--out", tmp_path / "p", "--overwrite").exit_code == 0
    assert read_all(load(tmp_path / "p")).mac.tolist() == [2, 1]
    with pytest.raises(hv.InputError, match="PLINK data already"):
        convert_to_pgen(tmp_path / "p", tmp_path / "q")
