"""Tell which of a record's annotations are each ALT allele's.

A record that was split after it was annotated still holds the entries of all its former alleles, spelt as they were.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hiervar.core.consequences import fits_length
from hiervar.core.known_scores import CONSEQUENCE, names_for
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ALT, CHROM, POS, REF

type Label = tuple[str, str]  # an entry's allele and VEP's ALLELE_NUM, either of which may be empty


def own_labels(
    ref: str, alts: Sequence[str], terms: Mapping[Label, Sequence[str]], *, by_vep: bool
) -> list[Label | None]:
    """Return each ALT's label, if it can be told, from the labels in use and the consequences given under each."""
    if len(alts) == len(terms) == 1 and next(iter(terms))[0] == alts[0] and len(ref) == len(alts[0]):
        return list(terms)
    numbers = {number: (allele, number) for allele, number in terms if number.isdecimal()}
    # The numbers count the alleles of the record as VEP saw it.
    if len(alts) > 1 and numbers and max(map(int, numbers)) <= len(alts):
        return [numbers.get(str(k + 1)) for k in range(len(alts))]
    spellings = _spellings(ref, alts, {allele for allele, _ in terms}, by_vep)
    if len(alts) == 1:
        return [_of_lone_allele(len(alts[0]) - len(ref), [spelt[0] for spelt in spellings], terms)]
    labels = {allele: (allele, number) for allele, number in terms}
    best = max(spellings, key=lambda spelt: len(labels.keys() & set(spelt)))
    # Two deletions may both be "-", which only ALLELE_NUM can tell apart.
    return [labels.get(allele) if best.count(allele) == 1 else None for allele in best]


def rows_of_own_allele(table: Table) -> Table:
    """In a table of entries with both ALT and the entry's Allele, leave each row to the ALT that it is about."""
    named = [table.find(names) for names in (CHROM, POS, REF, ALT, ["Allele"])]
    consequences = names_for(CONSEQUENCE, table.columns)
    if not (all(named) and consequences):
        return table
    cells = [table.labels(str(column)).fillna("").to_numpy(dtype=object) for column in (*named, consequences[0])]
    *record, alleles, terms = cells
    records = pd.MultiIndex.from_arrays(record)
    rows_of_record = defaultdict(list)
    for row in np.flatnonzero(records.isin(records[alleles != record[-1]])):
        rows_of_record[tuple(column[row] for column in record)].append(row)
    own_alt, is_kept = record[-1].copy(), np.ones(len(alleles), dtype=bool)
    for (*_, ref, alt), rows in rows_of_record.items():
        by_label = defaultdict(list)
        for row in rows:
            by_label[alleles[row], ""].append(terms[row])
        alts = alt.split(",")
        labels = own_labels(ref, alts, by_label, by_vep=not table.find(["ANN[*].ALLELE"]))
        alt_of = {label[0]: allele for label, allele in zip(labels, alts, strict=True) if label}
        if alt_of:  # otherwise the column means something else, such as the minor allele
            is_kept[rows] = [alleles[row] in alt_of for row in rows]
            own_alt[rows] = [alt_of.get(alleles[row], alt) for row in rows]
    frame = table.frame.assign(**{str(named[3]): pd.array(own_alt, dtype="str")})
    return replace(table, frame=frame[is_kept])


def _spellings(ref: str, alts: Sequence[str], used: set[str], by_vep: bool) -> list[list[str]]:
    """Return the ways in which entries may spell the alleles, the likeliest first."""
    whole, minimal = list(alts), [_minimal(ref, alt) for alt in alts]
    real = [alt for alt in alts if alt != "*"]
    if not (any(len(alt) != len(ref) for alt in real) and all(alt[:1] == ref[:1] for alt in real)):
        return [whole, minimal]
    trimmed = [alt if alt == "*" else alt[1:] or "-" for alt in alts]
    # VEP drops the first base of indels, unless some allele of the record changes it. Other tools never do.
    may_be_whole = "-" not in used and any(allele[:1] != ref[:1] for allele in used - {"*"})
    was_split = len(used - {"*"}) > len(real)
    if not by_vep or (was_split and may_be_whole):
        return [whole, trimmed, minimal]
    return [trimmed, whole, minimal]


def _of_lone_allele(change: int, spellings: list[str], terms: Mapping[Label, Sequence[str]]) -> Label | None:
    """Choose by spelling, but pass over entries that an allele which changes the length by so much cannot have."""
    candidates = [[label for label in terms if label[0] == spelling] for spelling in (*spellings, "")]
    if len(terms) > 1:
        # Normalising a split record takes off the last bases, which only a longer allele needed.
        stems = tuple(spelling.strip("-") for spelling in spellings)
        candidates.append([label for label in terms if label[0].startswith(stems)])
    elif candidates[0] or candidates[-1]:
        return next(iter(terms))
    for labels in candidates:
        fitting = [label for label in labels if all(fits_length(listed, change) for listed in set(terms[label]))]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _minimal(ref: str, alt: str) -> str:
    """Return what is left of ALT without all that it shares with REF, from the start and then from the end."""
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    return alt or "-"
