"""Tell which of a record's annotations are each ALT allele's.

A record that was split after it was annotated still holds the entries of all its former alleles, spelt as they were.

Each allele finds its own by their spelling, by its change of length, and by the neighbouring records that were split
from the same one. The former record settles it, if INFO has it. An allele whose entries cannot be told from the others'
keeps its gene and what they agree on, and for a VCF a note counts those left without a consequence. Several ALT alleles
get no consequence from entries with neither Allele nor ALLELE_NUM.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from hiervar.core.known_scores import CONSEQUENCE, names_for
from hiervar.io.annotations.rows import GENE
from hiervar.io.annotations.split_records import Label, Terms, differing, fits, labels_of_parts, minimal_labels
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ALT, CHROM, KEY_NAMES, POS, REF

type Alleles = tuple[str, Sequence[str]]  # a record's REF and ALTs


def own_labels(records: Sequence[Alleles], terms: Terms, *, by_vep: bool, minimised: bool) -> list[list[Label]]:
    """Return the labels that each ALT could have, for adjacent records that have the same entries."""
    if len(terms) > 1 and all(len(alts) == 1 for _, alts in records):
        parts = [(ref, alts[0]) for ref, alts in records]
        if minimised and all(minimal := minimal_labels(parts, terms)):
            return minimal
        return labels_of_parts(parts, terms, by_vep=by_vep)
    return [labels for ref, alts in records for labels in _labels_in_record(ref, alts, terms, by_vep)]


def _labels_in_record(ref: str, alts: Sequence[str], terms: Terms, by_vep: bool) -> list[list[Label]]:
    if len(alts) == len(terms) == 1 and next(iter(terms))[0] == alts[0] and len(ref) == len(alts[0]):
        return [list(terms)]
    numbers = {number: [(allele, number)] for allele, number in terms if number.isdecimal()}
    # The numbers count the alleles of the record as VEP saw it.
    if len(alts) > 1 and numbers and max(map(int, numbers)) <= len(alts):
        return [numbers.get(str(k + 1), []) for k in range(len(alts))]
    spellings = _spellings(ref, alts, {allele for allele, _ in terms}, by_vep)
    if len(alts) == 1:
        likeliest, *others = (spelt[0] for spelt in spellings)
        # VEP's --pick may have kept only the entry of an allele that is now in another record.
        fitting = [label for label in terms if label[0] in others and fits(terms[label], len(alts[0]) - len(ref))]
        return [[label for label in terms if label[0] in (likeliest, "")] or fitting]
    labels = {allele: [(allele, number)] for allele, number in terms}
    best = max(spellings, key=lambda spelt: len(labels.keys() & set(spelt)))
    # Two deletions may both be "-", which only ALLELE_NUM can tell apart.
    return [labels.get(allele, []) if best.count(allele) == 1 else [] for allele in best]


def say_the_same(labels: Sequence[Label], terms: Terms) -> bool:
    """Tell whether the consequences are the same whichever of these labels is an allele's."""
    return len({tuple(terms[label]) for label in labels}) == 1


def rows_of_own_allele(table: Table) -> Table:
    """In a table of entries with both ALT and the entry's Allele, leave each row to the ALT that it is about."""
    named = [table.find(names) for names in (CHROM, POS, REF, ALT, ["Allele"])]
    consequences = names_for(CONSEQUENCE, table.columns)
    if not (all(named) and consequences):
        return table
    cells = [table.labels(str(column)).fillna("").to_numpy(dtype=object) for column in (*named, consequences[0])]
    *record, alleles, effects = cells
    records = pd.MultiIndex.from_arrays(record)
    rows_of_record = defaultdict(list)
    for row in np.flatnonzero(records.isin(records[alleles != record[-1]])):
        rows_of_record[tuple(column[row] for column in record)].append(row)

    def entries(key: tuple[str, ...]) -> Terms:
        terms = defaultdict(list)
        for row in rows_of_record[key]:
            terms[alleles[row], ""].append(effects[row])
        return terms

    by_vep, minimised = not table.find(["ANN[*].ALLELE"]), bool(table.find(["MINIMISED"]))
    own_alt, is_kept = record[-1].copy(), np.ones(len(alleles), dtype=bool)
    unsure, disputed = np.zeros((2, len(alleles)), dtype=bool)
    for terms, adjacent in groupby(rows_of_record, entries):
        keys = list(adjacent)
        written = [(ref, alt.split(",")) for *_, ref, alt in keys]
        found = iter(own_labels(written, terms, by_vep=by_vep, minimised=minimised))
        for key in keys:
            rows, labels_of = rows_of_record[key], {alt: next(found) for alt in key[-1].split(",")}
            alt_of = {label[0]: alt for alt, labels in labels_of.items() for label in labels}
            if alt_of:  # otherwise the column means something else, such as the minor allele
                is_kept[rows] = [alleles[row] in alt_of for row in rows]
                own_alt[rows] = [alt_of.get(alleles[row], key[-1]) for row in rows]
            if len(labels := labels_of.get(key[-1], [])) > 1:
                unsure[rows], disputed[rows] = True, not say_the_same(labels, terms)
    frame = table.frame.assign(**{str(named[3]): pd.array(own_alt, dtype="str")})
    for column in frame.columns.difference(table.find_all([*KEY_NAMES, *GENE])) if unsure.any() else ():
        frame[column] = frame[column].mask(disputed if column == consequences[0] else unsure)
    return replace(table, frame=frame[is_kept])


def _spellings(ref: str, alts: Sequence[str], used: set[str], by_vep: bool) -> list[list[str]]:
    """Return the ways in which entries may spell the alleles, the likeliest first."""
    whole, minimal = list(alts), [differing(ref, alt)[1] or "-" for alt in alts]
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
