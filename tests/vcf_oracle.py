"""The calls of one VCF record, by the scan as plain Python and by cyvcf2's documented accessor."""

from pathlib import Path
from types import FunctionType

import numpy as np

from hiervar.core.genotypes import ABSENT
from hiervar.io.genotypes.vcf import scan
from hiervar.io.genotypes.vcf.records import parsed_records


def plain_scan(wrap=lambda function: function):
    """Return the scan with every kernel as plain Python, in which an index past the end of an array raises."""
    names = dict(vars(scan))
    for name, value in vars(scan).items():
        if hasattr(value, "py_func"):
            names[name] = wrap(FunctionType(value.py_func.__code__, names))
    return names["_scan"]


def write_record(path: Path, cells: bytes, layout: str, n_alts: int, n_people: int, ending: bytes = b"\n") -> Path:
    """`cells` starts with the tab after FORMAT."""
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"] + [
        f"P{k}" for k in range(n_people)
    ]
    header = [
        "##fileformat=VCFv4.2",
        "##contig=<ID=1>",
        *(f'##FORMAT=<ID={key},Number=1,Type=String,Description="">' for key in layout.split(":")),
        "\t".join(names),
    ]
    alt = ",".join("A" + "C" * k for k in range(1, n_alts + 1)) or "."
    path.write_bytes("\n".join([*header, f"1\t5\t.\tA\t{alt}\t.\t.\t.\t{layout}"]).encode() + cells + ending)
    return path


def oracle_calls(path: Path) -> list[list[int]]:
    (record,) = parsed_records(path)
    alleles = record.genotype.array()[:, :-1]  # the last column is the phase
    if alleles.shape[1] == 1:
        alleles = np.column_stack([alleles, np.full(len(alleles), ABSENT)])
    return [[person, *call] for person, call in enumerate(alleles.tolist()) if call != [0, 0]]
