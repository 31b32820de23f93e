"""From counts of an alternate allele to sparse minor-allele genotypes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from hiervar.arrays import Bools, Ints, kernel
from hiervar.genotypes import Genotypes
from hiervar.inputs.limits import check_size

NO_CALL = -9  # as pgenlib writes it
UNKNOWN, ABSENT = -1, -2  # the allele ".", and the second allele of a haploid call

# A record's calls that are not 0/0, one int32 row each: the person's place in the file (ascending), and both alleles.
Calls = Ints


class Column(NamedTuple):
    """One alternate allele.

    Attributes
    ----------
    people, dosage : the ascending rows whose dosage is not 0, and that dosage: 1, 2 or `NO_CALL`
    haploid, haploid_carriers : how many calls, and how many carriers, have one allele. Such a carrier has dosage 2.
    """

    people: Ints
    dosage: Ints
    haploid: int = 0
    haploid_carriers: int = 0


def allele_column(calls: Calls, allele: int, row_of_person: Ints) -> Column:
    """Count one allele in the people whose row is not -1. A half-missing call is missing."""
    rows, dosage = np.empty(len(calls), dtype=np.int32), np.empty(len(calls), dtype=np.int8)
    count, haploid, haploid_carriers = _count_allele(calls, allele, row_of_person, rows, dosage)
    return Column(rows[:count].copy(), dosage[:count].copy(), haploid, haploid_carriers)


@kernel
def _count_allele(calls: Calls, allele: int, row_of_person: Ints, rows: Ints, dosage: Ints) -> tuple[int, int, int]:
    count = haploid = haploid_carriers = 0
    for k in range(len(calls)):
        row, first, second = row_of_person[calls[k, 0]], calls[k, 1], calls[k, 2]
        if row < 0:
            continue
        if first < 0 or second == UNKNOWN:
            copies = NO_CALL
        elif second == ABSENT:
            copies = 2 * (first == allele)
            haploid += 1
            haploid_carriers += first == allele
        else:
            copies = (1 if first == allele else 0) + (1 if second == allele else 0)
        if copies != 0:
            rows[count], dosage[count] = row, copies
            count += 1
    return count, haploid, haploid_carriers


def sparse_column(dosage: Ints) -> Column:
    people = np.flatnonzero(dosage != 0)
    return Column(people, dosage[people])


def with_haploid(column: Column, haploid: Bools) -> Column:
    """Count one allele for each of these people who has a call. Their dosages must be 0 or 2."""
    dosage = column.dosage[haploid[column.people]]
    called = np.count_nonzero(haploid) - np.count_nonzero(dosage == NO_CALL)
    return column._replace(haploid=int(called), haploid_carriers=int(np.count_nonzero(dosage > 0)))


def minor_allele_genotypes(columns: Sequence[Column], n_people: int) -> Genotypes:
    """Stack the columns, and count the other allele wherever the alternate one has a frequency above a half."""
    dosage, missing = _stack(columns, n_people)
    haploid = np.array([column.haploid for column in columns], dtype=np.int64)
    haploid_carriers = np.array([column.haploid_carriers for column in columns], dtype=np.int64)
    called = 2 * (n_people - np.diff(missing.indptr)) - haploid
    alternate = dosage.sum(axis=0, dtype=np.int64) - haploid_carriers
    flipped = 2 * alternate > called
    if flipped.any():
        minor = [flip(column, n_people) if other else column for column, other in zip(columns, flipped, strict=True)]
        dosage, _ = _stack(minor, n_people)
    return Genotypes(dosage, missing, np.minimum(alternate, called - alternate), called, flipped)


def flip(column: Column, n_people: int) -> Column:
    dosage = np.full(n_people, 2, dtype=np.int8)
    dosage[column.people] = np.where(column.dosage == NO_CALL, NO_CALL, 2 - column.dosage)
    return sparse_column(dosage)


def _stack(columns: Sequence[Column], n_people: int) -> tuple[csc_array, csc_array]:
    ends = np.cumsum([0, *(len(column.people) for column in columns)])
    check_size(f"A block of {len(columns):,} variants", ends[-1], "carriers and missing calls")
    nothing = np.empty(0, dtype=np.int8)
    people = np.concatenate([nothing, *(column.people for column in columns)], dtype=np.int32)
    dosage = np.concatenate([nothing, *(column.dosage for column in columns)], dtype=np.int8)

    def select(keep: Bools, dtype: type) -> csc_array:
        kept = np.flatnonzero(keep)
        starts = np.searchsorted(kept, ends).astype(np.int32)
        return csc_array((dosage[kept].astype(dtype), people[kept], starts), shape=(n_people, len(columns)))

    return select(dosage > 0, np.int8), select(dosage == NO_CALL, np.bool_)
