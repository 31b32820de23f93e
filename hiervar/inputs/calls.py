"""From counts of an alternate allele to sparse minor-allele genotypes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from hiervar.arrays import Bools, Ints
from hiervar.genotypes import Genotypes
from hiervar.inputs.limits import check_size

NO_CALL = -9  # as pgenlib writes it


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
        minor = [_flip(column, n_people) if flip else column for column, flip in zip(columns, flipped, strict=True)]
        dosage, _ = _stack(minor, n_people)
    return Genotypes(dosage, missing, np.minimum(alternate, called - alternate), called, flipped)


def _flip(column: Column, n_people: int) -> Column:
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
