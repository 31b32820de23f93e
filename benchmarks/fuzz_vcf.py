"""Coverage-guided fuzzing of the VCF scan. Needs atheris; the arguments are libFuzzer's.

    python benchmarks/fuzz_vcf.py -max_total_time=60

The scan runs as plain Python, on arrays that refuse any index outside them. It must agree with its compiled form, and
whatever it accepts must be what cyvcf2 reads.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import atheris
import numpy as np

from hiervar.io.genotypes.vcf import scan as vcf_scan

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from vcf_oracle import oracle_calls, plain_scan, write_record

SEEDS = [b"\t0/0\t0|1\t./.\t1\t.\t10/2" * 4, b"\t0/0:9,0:9\t0/1:4,5\t./.\t0|0:." * 3, b"\t0/0" * 30]


class Guarded(np.ndarray):
    """NumPy refuses an index past the end. This refuses a negative one too."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int) and index < 0:
            raise IndexError(index)
        return super().__getitem__(index)


def check(data: bytes, scan: Any, path: Path) -> None:
    """The first three bytes choose the FORMAT, the number of ALT alleles and an error in the number of people."""
    if len(data) < 3:
        return
    cells, n_alts = b"\t" + data[3:], data[1] % 16
    n_people = max(1, cells.count(b"\t") + {1: 1, 2: -1}.get(data[2], 0))
    deep = data[0] % 2
    layout = ":".join(["GT", *(f"K{k}" for k in range(deep * (1 + cells.count(b":"))))])
    text, calls = np.frombuffer(cells, dtype=np.uint8), np.empty((n_people, 3), dtype=np.int32)
    count = scan(text.view(Guarded), ord(":" if deep else "\t"), n_alts, calls)
    compiled = vcf_scan.scan_calls(text, layout, n_alts, n_people)
    assert (count < 0) == (compiled is None)
    if compiled is not None:
        assert calls[:count].tolist() == compiled.tolist()
        assert n_people == cells.count(b"\t")
        # htslib ends a line at either byte, and takes at most 255 FORMAT keys.
        if b"\n" not in cells and b"\0" not in cells and layout.count(":") < 200:
            assert compiled.tolist() == oracle_calls(write_record(path, cells, layout, n_alts, n_people))


def main() -> None:
    scan = plain_scan(atheris.instrument_func)
    with TemporaryDirectory() as scratch:
        (corpus := Path(scratch, "corpus")).mkdir()
        for k, seed in enumerate(SEEDS):
            (corpus / str(k)).write_bytes(bytes([k, 12, 0]) + seed[1:])
        arguments = [sys.argv[0], "-max_len=300", *sys.argv[1:], str(corpus)]
        atheris.Setup(arguments, lambda data: check(data, scan, Path(scratch, "record.vcf")))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
