"""Which of a record's calls were made, and of which alleles. Text and BCF are judged here alike."""

from collections.abc import Iterator

import numpy as np

from hiervar.base.arrays import Floats, Ints
from hiervar.core.calls import ALLELES, CALL_WIDTH, PHASE_SET, UNKNOWN, Calls
from hiervar.io.genotypes.rules import CallRules, failure_code
from hiervar.io.genotypes.vcf.fields import Fields, UnreadableError
from hiervar.io.genotypes.vcf.scan import scan_calls, scan_failures

PHASE_KEYS = ("PS", "PID")  # older versions of GATK write only the second
NO_CALLS = np.empty((0, CALL_WIDTH), dtype=np.int32)  # of a record that has only dosages


def has_calls(keys: list[str]) -> bool:
    return "GT" in keys or "LGT" in keys


def calls_in_field(fields: Fields, n_alts: int, n_people: int) -> Calls:
    """Read GT wherever it stands or, without it, LGT, which numbers the alleles within each person's own list."""
    key = "GT" if "GT" in fields.keys else "LGT"
    calls = scan_calls(fields.text(key), "GT", n_alts, n_people)
    if calls is None:
        raise UnreadableError(f"a value of {key} that is not a call of one or two listed alleles")
    if key == "LGT":
        local = _local_alleles(fields, calls[:, 0], n_alts)
        named = calls[:, ALLELES] > 0
        alleles = np.take_along_axis(local, np.maximum(calls[:, ALLELES], 0), axis=1)[named]
        if not np.isin(alleles, np.arange(1, n_alts + 1)).all():
            raise UnreadableError("a call in LGT for which LAA names no allele of ALT")
        calls[:, ALLELES][named] = alleles
    return calls


def judged(calls: Calls, fields: Fields, rules: CallRules, n_alts: int, n_people: int) -> Calls:
    """Name the phase sets. Make each call that fails missing, 0/0 too, and mark it with the first rule it fails."""
    key = next((key for key in PHASE_KEYS if key in fields.keys), None)
    if key and len(phased := np.flatnonzero(calls[:, PHASE_SET])):
        calls[phased, PHASE_SET] = fields.phase_sets(key, calls[phased, 0])
    failed = [(rule, people) for rule, people in failures(calls, fields, rules, n_alts) if len(people)]
    if not failed:
        return calls
    first, second, sets = everyone = np.zeros((3, n_people), dtype=np.int32)
    everyone[:, calls[:, 0]] = calls[:, 1:].T
    for rule, people in failed:
        made = people[(first[people] >= 0) & (second[people] != UNKNOWN)]
        first[made], second[made], sets[made] = failure_code(rule), UNKNOWN, 0
    people = np.flatnonzero(first | second).astype(np.int32)
    return np.column_stack([people, first[people], second[people], sets[people]])


def failures(calls: Calls, fields: Fields, rules: CallRules, n_alts: int) -> Iterator[tuple[str, Ints]]:
    """Yield each rule with the people who fail it. A value that is missing fails nothing."""
    if "FT" in fields.keys:
        yield "FT", scan_failures(fields.text("FT"))
    for rule, key, least in (("min_gq", "GQ", rules.min_gq), ("min_dp", "DP", rules.min_dp)):
        if least is not None and key in fields.keys:
            yield rule, np.flatnonzero(fields.numbers(key, 1)[:, 0] < least)
    if rules.min_allele_balance is not None and ("AD" in fields.keys or "LAD" in fields.keys):
        heterozygous = calls[(calls[:, ALLELES] >= 0).all(axis=1) & (calls[:, 1] != calls[:, 2])]
        unbalanced = _allele_shares(heterozygous, fields, n_alts) < rules.min_allele_balance
        yield "min_allele_balance", heterozygous[(unbalanced & (heterozygous[:, ALLELES] > 0)).any(axis=1), 0]


def _allele_shares(calls: Calls, fields: Fields, n_alts: int) -> Floats:
    """Return the share of each call's reads that show its first allele, and its second."""
    people, places = calls[:, 0], calls[:, ALLELES]
    reads = fields.numbers("AD" if "AD" in fields.keys else "LAD", n_alts + 1, people)
    listed = np.ones(places.shape, dtype=bool)
    if "AD" not in fields.keys:
        same = _local_alleles(fields, people, n_alts)[:, None, :] == places[:, :, None]
        places, listed = same.argmax(axis=2), same.any(axis=2)
    own = np.where(listed, np.take_along_axis(reads, places, axis=1), np.nan)
    return own / np.maximum(np.nansum(reads, axis=1, keepdims=True), 1)


def _local_alleles(fields: Fields, people: Ints, n_alts: int) -> Floats:
    """Return each person's list of the record's alleles, REF first. Hail's LA includes REF, and LAA does not."""
    local = np.full((len(people), n_alts + 1), np.nan)
    local[:, 0] = 0
    if "LAA" in fields.keys and n_alts:
        local[:, 1:] = fields.numbers("LAA", n_alts, people)
    elif "LA" in fields.keys:
        local[:] = fields.numbers("LA", n_alts + 1, people)
    return local
