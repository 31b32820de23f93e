"""The calls of one VCF record, by the scan as plain Python and by cyvcf2's documented accessor."""

import re
from pathlib import Path
from types import FunctionType

import numpy as np

from hiervar.core.calls import ABSENT, UNKNOWN
from hiervar.io.genotypes.rules import failure_code
from hiervar.io.genotypes.vcf import scan
from hiervar.io.genotypes.vcf.records import parsed_records

DECLARED = {"GQ": (1, "Integer"), "DP": (1, "Integer"), "AD": ("R", "Integer")}
DECLARED |= dict.fromkeys(["LAD", "LAA", "LA"], (".", "Integer")) | dict.fromkeys(["FT", "LGT"], (1, "String"))


def plain_kernels(wrap=lambda function: function):
    """Return the scan's kernels as plain Python, in which an index past the end of an array raises."""
    names, kernels = dict(vars(scan)), {}
    for name, value in vars(scan).items():
        if hasattr(value, "py_func"):
            names[name] = kernels[name] = wrap(FunctionType(value.py_func.__code__, names))
    return kernels


def write_record(
    path: Path, cells: bytes, layout: str, n_alts: int, n_people: int, ending: bytes = b"\n", declared=DECLARED
) -> Path:
    """`cells` starts with the tab after FORMAT. Fields that are not `declared` are text."""
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"] + [
        f"P{k}" for k in range(n_people)
    ]
    header = [
        "##fileformat=VCFv4.2",
        "##contig=<ID=1>",
        *(
            '##FORMAT=<ID={},Number={},Type={},Description="">'.format(key, *declared.get(key, (1, "String")))
            for key in layout.split(":")
        ),
        "\t".join(names),
    ]
    alt = ",".join("A" + "C" * k for k in range(1, n_alts + 1)) or "."
    path.write_bytes("\n".join([*header, f"1\t5\t.\tA\t{alt}\t.\t.\t.\t{layout}"]).encode() + cells + ending)
    return path


def oracle_calls(path: Path) -> list[list[int]]:
    (record,) = parsed_records(path)
    alleles, phased = np.split(record.genotype.array(), [-1], axis=1)
    if alleles.shape[1] == 1:
        alleles = np.column_stack([alleles, np.full(len(alleles), ABSENT)])
    sets = phased[:, 0] * (alleles[:, 0] != alleles[:, 1]) * (alleles.min(axis=1) >= 0)
    return [[person, *call, sets[person]] for person, call in enumerate(alleles.tolist()) if call != [0, 0]]


def oracle_judged(path: Path, rules) -> list[list[int]]:
    """Apply the rules one person at a time, to the values that cyvcf2 reads."""
    (record,) = parsed_records(path)
    fields = {key: record.format(key).tolist() for key in record.FORMAT if key != "GT"}
    if "GT" in record.FORMAT:
        calls = record.genotype.array()[:, :-1].tolist()
    else:
        texts = [re.findall("[0-9.]+", text) or ["."] for text in fields["LGT"]]
        calls = [[UNKNOWN if allele == "." else int(allele) for allele in text] for text in texts]
    found = []
    for person, call in enumerate(calls):
        own = {key: values[person] for key, values in fields.items()}
        local = [0, *own.get("LAA", [])]
        if "GT" not in record.FORMAT:
            call = [int(local[allele]) if allele > 0 else allele for allele in call]
        call = [*call, ABSENT][:2]
        if UNKNOWN not in call and (rule := _failed_rule(call, own, local, rules)):
            call = [failure_code(rule), UNKNOWN]
        if call != [0, 0]:
            found.append([person, *call])
    return found


def _failed_rule(call, own, local, rules):
    """cyvcf2 gives a missing number as a negative one or as NaN."""
    if own.get("FT", ".").upper() not in ("PASS", ".", ""):
        return "FT"
    for rule, key in (("min_gq", "GQ"), ("min_dp", "DP")):
        if key in own and rule in rules.asked and 0 <= own[key][0] < rules.asked[rule]:
            return rule
    if rules.min_allele_balance and ABSENT not in call and call[0] != call[1]:
        reads = own.get("AD", own.get("LAD", []))
        alleles = list(range(len(reads))) if "AD" in own else local[: len(reads)]
        total = max(1, sum(count for count in reads if count >= 0))
        for allele in call:
            if allele and allele in alleles and 0 <= reads[alleles.index(allele)] / total < rules.min_allele_balance:
                return "min_allele_balance"
    return None
