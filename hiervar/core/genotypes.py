"""Sparse genotypes, which every reader hands to every method, and how they are made from calls or a matrix."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, issparse

from hiervar.base.arrays import Bools, Floats, Ints, kernel
from hiervar.base.errors import InputError
from hiervar.core.limits import check_size

NO_CALL = -9  # as pgenlib writes it
UNKNOWN, ABSENT = -1, -2  # the allele ".", and the second allele of a haploid call
HAPLOTYPE = "(haplotype)"  # a working column, equal for variants with the same two or more carriers
MAX_MISSING_SHARE = 0.15

# A record's calls that are not 0/0, one int32 row each: the person's place in the file (ascending), and both alleles.
# A call that failed a rule has a code below ABSENT, and then UNKNOWN.
Calls = Ints
_NOBODY = np.empty(0, dtype=np.int32)


class Frequencies(Protocol):
    """How rare and how well called each variant is, by genotypes or by summaries."""

    @property
    def flipped(self) -> Bools: ...
    @property
    def mac(self) -> Ints: ...
    @property
    def maf(self) -> Floats: ...
    @property
    def missing_share(self) -> Floats: ...


@dataclass(frozen=True)
class Genotypes:
    """People x variants, counted in minor alleles. Only carriers and missing calls are stored.

    Attributes
    ----------
    dosage : int8 values 1 or 2, int32 row indices sorted within each column
    missing : true where a person has no call; such a person is never in `dosage`
    mac, called : minor alleles and all alleles called, per variant
    flipped : true where the minor allele is REF
    phase : int32, for phased heterozygotes alone: the number of the phase set, from 1, negated where the minor allele
        is on the second haplotype. None if no call is phased.
    """

    dosage: csc_array
    missing: csc_array
    mac: Ints
    called: Ints
    flipped: Bools
    phase: csc_array | None = None

    @property
    def best_guess(self) -> csc_array:
        """Each person's likeliest number of minor alleles, as int8, in which carriers and homozygotes are counted."""
        return self.dosage

    @property
    def maf(self) -> Floats:
        return self.mac / np.maximum(self.called, 1)

    @property
    def carriers(self) -> Ints:
        return np.diff(self.dosage.indptr)

    @property
    def missing_share(self) -> Floats:
        return np.diff(self.missing.indptr) / self.missing.shape[0]

    def take(self, columns: Ints) -> Self:
        """Return these variants, in this order; a column may repeat."""
        per_variant = (self.mac[columns], self.called[columns], self.flipped[columns])
        phase = None if self.phase is None else self.phase[:, columns]
        return type(self)(self.dosage[:, columns], self.missing[:, columns], *per_variant, phase)


class AlleleCalls(NamedTuple):
    """One alternate allele.

    Attributes
    ----------
    people, dosage : the ascending rows whose dosage is not 0, and that dosage: 1, 2 or `NO_CALL`
    haploid, haploid_carriers : how many calls have one allele, and the rows of those that carry it, with dosage 2
    """

    people: Ints
    dosage: Ints
    haploid: int = 0
    haploid_carriers: Ints = _NOBODY


def allele_column(calls: Calls, allele: int, row_of_person: Ints) -> AlleleCalls:
    """Count one allele in the people whose row is not -1. A half-missing call is missing."""
    rows, dosage = np.empty(len(calls), dtype=np.int32), np.empty(len(calls), dtype=np.int8)
    count, haploid = _count_allele(calls, allele, row_of_person, rows, dosage)
    column = AlleleCalls(rows[:count].copy(), dosage[:count].copy())
    if not haploid:
        return column
    carriers = row_of_person[calls[(calls[:, 1] == allele) & (calls[:, 2] == ABSENT), 0]]
    return column._replace(haploid=haploid, haploid_carriers=carriers[carriers >= 0])


@kernel
def _count_allele(calls: Calls, allele: int, row_of_person: Ints, rows: Ints, dosage: Ints) -> tuple[int, int]:
    count = haploid = 0
    for k in range(len(calls)):
        row, first, second = row_of_person[calls[k, 0]], calls[k, 1], calls[k, 2]
        if row < 0:
            continue
        if first < 0 or second == UNKNOWN:
            copies = NO_CALL
        elif second == ABSENT:
            copies = 2 * (first == allele)
            haploid += 1
        else:
            copies = (1 if first == allele else 0) + (1 if second == allele else 0)
        if copies != 0:
            rows[count], dosage[count] = row, copies
            count += 1
    return count, haploid


def sparse_column(dosage: Ints) -> AlleleCalls:
    people = np.flatnonzero(dosage != 0)
    return AlleleCalls(people, dosage[people])


def with_haploid(column: AlleleCalls, haploid: Bools) -> AlleleCalls:
    """Count one allele for each of these people who has a call. Their dosages must be 0 or 2."""
    listed = haploid[column.people]
    called = np.count_nonzero(haploid) - np.count_nonzero(listed & (column.dosage == NO_CALL))
    return column._replace(haploid=int(called), haploid_carriers=column.people[listed & (column.dosage > 0)])


def minor_allele_genotypes(columns: Sequence[AlleleCalls], n_people: int) -> Genotypes:
    """Stack the columns, and count the other allele wherever the alternate one has a frequency above a half."""
    dosage, missing = _stack(columns, n_people)
    haploid = np.array([column.haploid for column in columns], dtype=np.int64)
    haploid_carriers = np.array([len(column.haploid_carriers) for column in columns], dtype=np.int64)
    called = 2 * (n_people - np.diff(missing.indptr)) - haploid
    alternate = dosage.sum(axis=0, dtype=np.int64) - haploid_carriers
    flipped = 2 * alternate > called
    if flipped.any():
        minor = [flip(column, n_people) if other else column for column, other in zip(columns, flipped, strict=True)]
        dosage, _ = _stack(minor, n_people)
    return Genotypes(dosage, missing, np.minimum(alternate, called - alternate), called, flipped)


def flip(column: AlleleCalls, n_people: int) -> AlleleCalls:
    dosage = np.full(n_people, 2, dtype=np.int8)
    dosage[column.people] = np.where(column.dosage == NO_CALL, NO_CALL, 2 - column.dosage)
    return sparse_column(dosage)


def _stack(columns: Sequence[AlleleCalls], n_people: int) -> tuple[csc_array, csc_array]:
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


def as_matrix(genotypes: Any) -> Any:
    """Return a sparse array or DataFrame as it is, and anything else as an array in which masked calls are NaN."""
    if issparse(genotypes) or isinstance(genotypes, pd.DataFrame):
        return genotypes
    with rectangular("genotypes"):
        return genotypes.astype(float).filled(np.nan) if np.ma.is_masked(genotypes) else np.asarray(genotypes)


def matrix_genotypes(genotypes: Any, people: Ints) -> Genotypes:
    """Check these rows of an array, sparse array or DataFrame of hard calls, and count their minor alleles."""
    return minor_allele_genotypes(list(_matrix_columns(genotypes, people)), len(people))


@contextmanager
def rectangular(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{name} cannot be read as a table of rows and columns: {error}") from error


def _matrix_columns(genotypes: Any, people: Ints) -> Iterator[AlleleCalls]:
    if issparse(genotypes):
        genotypes = csc_array(genotypes)[people]
        genotypes.sum_duplicates()
        genotypes.eliminate_zeros()
    for j in range(genotypes.shape[1]):
        if issparse(genotypes):
            stored = slice(*genotypes.indptr[j : j + 2])
            rows, values = genotypes.indices[stored], genotypes.data[stored].astype(float)
        else:
            dense = _dense_column(genotypes, j)[people]
            rows = np.flatnonzero(dense != 0)
            values = dense[rows]
        bad = (values != 1) & (values != 2) & ~np.isnan(values)
        if bad.any():
            raise InputError(
                f"genotypes[{people[rows[bad][0]]}, {j}] is {values[bad][0]:g}. Give hard calls: 0, 1 or 2, and NaN "
                "for a missing call. Fractional dosages must be rounded, or set to NaN where they are uncertain."
            )
        yield AlleleCalls(rows.astype(np.int32), np.nan_to_num(values, nan=NO_CALL).astype(np.int8))


def _dense_column(genotypes: Any, j: int) -> np.ndarray:
    try:
        if isinstance(genotypes, pd.DataFrame):
            return genotypes.iloc[:, j].astype(float).to_numpy()
        return genotypes[:, j].astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {j} of genotypes is not numeric ({error}). Give 0, 1, 2 or NaN.") from error
