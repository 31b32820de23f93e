"""The index of a score file must describe it, and a file that matches nothing is refused for the true cause."""

from pathlib import Path

import pysam
import pytest
from input_files import load, write_vcf

from hiervar import InputError

HEADERS = {
    "tsv": "#gene\tchrom\tpos\tref\talt\tcadd\n",
    "vcf": "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n",
}
ROWS = {"tsv": "A\t{}\t{}\tA\t{}\t25\n", "vcf": "{}\t{}\t.\tA\t{}\t.\t.\tGENE=A;CADD_PHRED=25\n"}


@pytest.fixture
def vcf(tmp_path):
    return write_vcf(tmp_path / "g.vcf", [f"1 {pos} . A G . . 0/1 0/0 0/0 0/0" for pos in (100, 90_000)])


def scores(folder, kind, rows, **options):
    (path := folder / f"scores.{kind}").write_text(HEADERS[kind] + "".join(ROWS[kind].format(*row) for row in rows))
    layout = {"preset": "vcf"} if kind == "vcf" else {"seq_col": 1, "start_col": 2, "end_col": 2}
    return Path(pysam.tabix_index(str(path), force=True, **layout, **options))


@pytest.mark.parametrize("suffix", ["tbi", "csi"])
@pytest.mark.parametrize("kind", ROWS)
def test_index__of_an_earlier_file_is_refused(vcf, tmp_path, kind, suffix):
    index = tmp_path / f"scores.{kind}.gz.{suffix}"
    scores(tmp_path, kind, [(1, 100, "G")], csi=suffix == "csi")
    earlier = index.read_bytes()
    path = scores(tmp_path, kind, [(1, 100, "G"), (1, 90_000, "G")], csi=suffix == "csi")
    assert load(vcf, annotations=path).variants["cadd"].tolist() == [25, 25]
    index.write_bytes(earlier)
    with pytest.raises(InputError, match=f"{index.name} does not match"):
        load(vcf, annotations=path).catalogue()


@pytest.mark.parametrize(
    ("row", "cause"),
    [((2, 100, "G"), "no chromosome in common"), ((1, 100, "T"), "other alleles"), ((1, 500, "G"), "positions differ")],
)
@pytest.mark.parametrize("kind", ROWS)
def test_no_match__gives_the_true_cause(vcf, tmp_path, kind, row, cause):
    path = scores(tmp_path, kind, [*((row[0], pos, "G") for pos in range(1, 9)), row])
    with pytest.raises(InputError, match=cause):
        load(vcf, annotations=path).catalogue()


def test_index__that_is_not_used_is_not_checked(vcf, tmp_path):
    (bed := tmp_path / "genes.bed").write_text("1\t0\t100000\tA\n")
    path = pysam.tabix_index(str(bed), preset="bed")
    Path(f"{path}.tbi").write_bytes(b"")
    assert load(vcf, genes=path).variants["gene"].tolist() == ["A", "A"]
