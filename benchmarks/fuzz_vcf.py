"""Coverage-guided fuzzing of the VCF scan. Needs atheris; the arguments are libFuzzer's.

    python benchmarks/fuzz_vcf.py -max_total_time=60

The kernels run as plain Python, on arrays that refuse any index outside them. They must agree with their compiled form,
and whatever they accept must be what cyvcf2 reads, with FT, thresholds and local alleles applied by a plain loop.
"""

import random
import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import atheris
import numpy as np

from hiervar.io.genotypes.rules import CallRules
from hiervar.io.genotypes.vcf import calls, fields, scan
from hiervar.io.genotypes.vcf.records import scanned_calls

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from vcf_oracle import DECLARED, oracle_judged, plain_kernels, write_record

SEEDS = {
    "GT": b"0/0\t0|1\t./.\t1\t.\t10/2\t|0|1" + b"\t0/0" * 30,
    "GT:K1:K2": b"0/0:9,0:9\t0/1:4,5\t./.\t0|0:.",
    "GT:FT": b"0/1:PASS\t0/0:low\t0/1:.\t1:a;b\t0/0",
    "GT:AD:DP:GQ:FT": b"0/1:9,1:10:20:PASS\t0/0:9,0:9:30\t1/2:0,5,5:12:19.5:.\t./.:.",
    "GT:GQ:LAD:FT:LAA": b"0/3:40:9,1:PASS:3\t2/5:30:1,5,5:.:5,2\t0/0:9",
    "LAA:LGT:LAD:DP": b"3:0/1:9,1:10\t5,2:1|2:0,4,4:8\t.:0/0\t.",
}
VALUES = b". . 0 0 1 1 2 2 3 5 9 10 19 20 19.9 PASS pass low".split()
RULES = [CallRules(), CallRules(20, 10, 0.2)]
AS_FLOATS = {key: (number, kind.replace("Integer", "Float")) for key, (number, kind) in DECLARED.items()}
compared = Counter[str]()


class Guarded(np.ndarray):
    """NumPy refuses an index past the end. This refuses a negative one too."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer) and index < 0:
            raise IndexError(index)
        return super().__getitem__(index)


def check(data: bytes, kernels: dict[str, Any], path: Path) -> None:
    """The first three bytes choose FORMAT and the rules, the number of ALT alleles and an error in that of people."""
    if len(data) < 3:
        return
    layout, rules = list(SEEDS)[data[0] // 2 % len(SEEDS)], RULES[data[0] % 2]
    cells, n_alts = b"\t" + data[3:], data[1] % 16
    n_people = max(1, cells.count(b"\t") + {1: 1, 2: -1}.get(data[2], 0))
    text = np.frombuffer(cells, dtype=np.uint8)
    compiled = scanned_calls(text, layout, n_alts, n_people, rules)
    with (
        patch.multiple(scan, **kernels),
        patch.object(fields, "cut_field", lambda *given: kernels["cut_field"](*given).view(Guarded)),
        patch.object(calls, "scan_failures", kernels["scan_failures"]),
    ):
        plain = scanned_calls(text.view(Guarded), layout, n_alts, n_people, rules)
    assert (plain is None) == (compiled is None)
    if plain is None or compiled is None:
        return
    assert plain.tolist() == compiled.tolist()
    assert n_people == cells.count(b"\t")
    # htslib ends a line at either byte, and cyvcf2 takes text only as ASCII.
    if b"\n" in cells or b"\0" in cells or cells.endswith(b"\r") or not cells.isascii():
        return
    # The scan does not look at the fields that it has no need of, so cyvcf2 must take those as text.
    read = {key: AS_FLOATS[key] for key in layout.split(":") if key in DECLARED and (rules.asked or key == "LAA")}
    if not all(_well_formed(cell, layout, read) for cell in cells.split(b"\t")[1:]):
        return
    if layout.startswith("GT"):  # cyvcf2's htslib is older than leading phase marks
        cells = re.sub(rb"\t[/|]", b"\t", cells)
    assert compiled.tolist() == oracle_judged(write_record(path, cells, layout, n_alts, n_people, declared=read), rules)
    compared[layout] += 1
    if compared.total() % 1000 == 0:
        print("Compared with cyvcf2:", dict(compared), flush=True)


def _well_formed(cell: bytes, layout: str, numeric: dict[str, Any]) -> bool:
    """The scan reads AD and LAA only for carriers, and ignores surplus fields. htslib would refuse the record."""
    keys, values = layout.split(":"), cell.split(b":")
    lists = [value for key, value in zip(keys, values, strict=False) if key in numeric and key not in ("FT", "LGT")]
    numbers = [number for value in lists for number in value.split(b",")]
    return len(values) <= len(keys) and all(re.fullmatch(rb"\.|[0-9]{1,4}(\.[0-9]{0,3})?", n) for n in numbers)


def mutate(data: bytes, most: int, seed: int) -> bytes:
    """Mostly change one value of a seed at a time, since few changes of bytes leave a record that both can read."""
    rng = random.Random(seed)
    if rng.random() < 0.25:
        return bytes(atheris.Mutate(data, most))
    kind = rng.randrange(2 * len(SEEDS))
    parts = re.split(rb"([\t:/|,])", list(SEEDS.values())[kind // 2])
    for _ in range(rng.randint(1, 4)):
        parts[rng.randrange(0, len(parts), 2)] = rng.choice(VALUES)
    return (bytes([kind, rng.choice([5, 12]), 0]) + b"".join(parts))[:most]


def main() -> None:
    kernels = plain_kernels(atheris.instrument_func)
    with TemporaryDirectory() as scratch:
        (corpus := Path(scratch, "corpus")).mkdir()
        for k, seed in enumerate(SEEDS.values()):
            for strict in (0, 1):
                (corpus / f"{k}-{strict}").write_bytes(bytes([2 * k + strict, 12, 0]) + seed)
        arguments = [sys.argv[0], "-max_len=300", *sys.argv[1:], str(corpus)]
        atheris.Setup(arguments, lambda data: check(data, kernels, Path(scratch, "record.vcf")), custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
