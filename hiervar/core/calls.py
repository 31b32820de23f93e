"""One allele's calls or dosages as a reader finds them, and how such columns become `Genotypes`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from hiervar.base.arrays import Bools, Floats, Ints, kernel
from hiervar.core.genotypes import Genotypes, column_sums, likeliest_calls, select
from hiervar.core.limits import check_size

NO_CALL = -9  # as pgenlib writes it
UNKNOWN, ABSENT = -1, -2  # the allele ".", and the second allele of a haploid call
UNNAMED_SET = 1  # the phase set of calls that are phased and name none
LAST_SET = 2**31 - 1

# A record's calls that are not 0/0, one int32 row each: the person's place in the file (ascending), both alleles, and
# a heterozygote's phase set or else 0. A call that failed a rule has a code below ABSENT, and then UNKNOWN.
Calls = Ints
Dosages = NDArray[Any]  # int8, or floats that keep their precision until any flip is done
ALLELES, PHASE_SET, CALL_WIDTH = slice(1, 3), 3, 4
_NOBODY = np.empty(0, dtype=np.int32)


class AlleleCalls(NamedTuple):
    """One alternate allele.

    Attributes
    ----------
    people, dosage : the ascending rows whose dosage is not 0, and that dosage or `NO_CALL`; floats unless hard calls
    haploid, haploid_carriers : how many calls have one allele, and the rows of those with a dosage, which is doubled
    phased, phase : the rows of phased heterozygotes, and their entries as in `Genotypes.phase`, but for this allele
    """

    people: Ints
    dosage: Dosages
    haploid: int = 0
    haploid_carriers: Ints = _NOBODY
    phased: Ints = _NOBODY
    phase: Ints = _NOBODY

    @property
    def nbytes(self) -> int:
        return self.people.nbytes + self.dosage.nbytes + self.haploid_carriers.nbytes + 2 * self.phase.nbytes

    def dense(self, n_people: int) -> Dosages:
        dosage = np.zeros(n_people, dtype=self.dosage.dtype)
        dosage[self.people] = self.dosage
        return dosage


def allele_column(calls: Calls, allele: int, row_of_person: Ints) -> AlleleCalls:
    """Count one allele in the people whose row is not -1. A half-missing call is missing."""
    rows, dosage = np.empty(len(calls), dtype=np.int32), np.empty(len(calls), dtype=np.int8)
    phase = np.empty((2, len(calls)), dtype=np.int32)
    count, haploid, phased = _count_allele(calls, allele, row_of_person, rows, dosage, phase)
    column = AlleleCalls(rows[:count].copy(), dosage[:count].copy())
    if phased:
        column = column._replace(phased=phase[0, :phased].copy(), phase=phase[1, :phased].copy())
    if not haploid:
        return column
    carriers = row_of_person[calls[(calls[:, 1] == allele) & (calls[:, 2] == ABSENT), 0]]
    return column._replace(haploid=haploid, haploid_carriers=carriers[carriers >= 0])


@kernel
def _count_allele(
    calls: Calls, allele: int, row_of_person: Ints, rows: Ints, dosage: Ints, phase: Ints
) -> tuple[int, int, int]:
    count = haploid = phased = 0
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
        if copies == 1 and calls[k, PHASE_SET]:
            phase[0, phased] = row
            phase[1, phased] = calls[k, PHASE_SET] if first == allele else -calls[k, PHASE_SET]
            phased += 1
    return count, haploid, phased


def sparse_column(dosage: Dosages) -> AlleleCalls:
    people = np.flatnonzero(dosage != 0)
    return AlleleCalls(people, dosage[people])


def dosage_column(dosage: Floats, haploid: Bools | None = None, *, rounded: bool = False) -> AlleleCalls:
    """Take everyone's dosage from 0 to 2, with NaN for none, or `NO_CALL` unless they are to be `rounded` to calls."""
    people, values = _nonzero_dosages(likeliest_calls(dosage, haploid) if rounded else dosage)
    column = AlleleCalls(people, values.astype(np.int8) if rounded else values)
    return column if haploid is None else with_haploid(column, haploid)


@kernel
def _nonzero_dosages(dosage: Floats) -> tuple[Ints, Floats]:
    people, values, count = np.empty(len(dosage), np.int32), np.empty(len(dosage), dosage.dtype), 0
    for i in range(len(dosage)):  # without a branch, which would be unpredictable
        people[count], values[count] = i, dosage[i]
        count += dosage[i] != 0
    for k in range(count):
        values[k] = NO_CALL if np.isnan(values[k]) else values[k]
    return people[:count].copy(), values[:count].copy()


def with_haploid(column: AlleleCalls, haploid: Bools) -> AlleleCalls:
    """Count one allele for each of these people who has a call. Their dosages must run from 0 to 2."""
    listed = haploid[column.people]
    called = np.count_nonzero(haploid) - np.count_nonzero(listed & (column.dosage == NO_CALL))
    return column._replace(haploid=int(called), haploid_carriers=column.people[listed & (column.dosage > 0)])


def with_haploid_share(column: AlleleCalls, share: float, carriers: Ints, n_people: int) -> AlleleCalls:
    """Take this share of the calls for haploid, where only the haploid `carriers` are known by name."""
    haploid = round(share * (n_people - np.count_nonzero(column.dosage == NO_CALL)))
    haploid = int(np.clip(haploid, len(carriers), len(carriers) + n_people - len(column.people)))
    return column._replace(haploid=haploid, haploid_carriers=carriers)


def with_phase(column: AlleleCalls, people: Ints, on_first: Bools, on_second: Bools) -> AlleleCalls:
    """Add the phase of a file that has one phase set, given which of these people have the allele on each haplotype."""
    on_one = on_first != on_second
    return column._replace(phased=people[on_one], phase=np.where(on_first[on_one], UNNAMED_SET, -UNNAMED_SET))


def minor_allele_genotypes(columns: Sequence[AlleleCalls], n_people: int, *, as_dosages: bool = False) -> Genotypes:
    """Stack the columns, and count the other allele wherever the alternate one has a frequency above a half.

    The result holds dosages if any column does, or if `as_dosages`.
    """
    as_dosages = as_dosages or any(column.dosage.dtype.kind == "f" for column in columns)
    haploid = np.array([column.haploid for column in columns], dtype=np.int64)
    dosage, missing = _stack(columns, n_people, as_dosages)
    called = 2 * (n_people - np.diff(missing.indptr)) - haploid
    alternate = column_sums(dosage.indptr, dosage.data)[0]
    for j in np.flatnonzero(haploid).tolist():
        doubled = columns[j].dosage[np.searchsorted(columns[j].people, columns[j].haploid_carriers)]
        alternate[j] -= doubled.sum(dtype=float) / 2
    hemizygous = _stack_haploid(columns, n_people) if as_dosages and haploid.any() else None
    flipped = 2 * alternate > called
    if flipped.any():
        columns = [flip(column, n_people) if other else column for column, other in zip(columns, flipped, strict=True)]
        dosage, _ = _stack(columns, n_people, as_dosages)
    mac = np.minimum(alternate, called - alternate)
    genotypes = Genotypes(dosage, missing, mac if as_dosages else mac.astype(np.int64), called, flipped)
    genotypes = replace(genotypes, haploid=hemizygous)
    return replace(genotypes, phase=_stack_phase(columns, genotypes))


def flip(column: AlleleCalls, n_people: int) -> AlleleCalls:
    """Count the other allele. Who is haploid is not kept."""
    dosage = np.full(n_people, 2, dtype=column.dosage.dtype)
    dosage[column.people] = np.where(column.dosage == NO_CALL, NO_CALL, 2 - column.dosage)
    return sparse_column(dosage)._replace(phased=column.phased, phase=-column.phase)


def _matrix(rows: Sequence[Ints], values: Sequence[Dosages], n_people: int, dtype: type) -> csc_array:
    ends = np.cumsum([0, *map(len, rows)])
    check_size(f"A block of {len(rows):,} variants", ends[-1], "carriers and missing calls")
    nothing = np.empty(0, dtype=np.int8)
    data: Dosages = np.concatenate([nothing, *values], dtype=dtype)
    people = np.concatenate([nothing, *rows], dtype=np.int32)
    return csc_array((data, people, ends.astype(np.int32)), shape=(n_people, len(rows)))


def _stack(columns: Sequence[AlleleCalls], n_people: int, as_dosages: bool) -> tuple[csc_array, csc_array]:
    rows, values = [column.people for column in columns], [column.dosage for column in columns]
    both = _matrix(rows, values, n_people, np.float32 if as_dosages else np.int8)
    called = both.data > 0
    return both if called.all() else select(both, called), select(both, both.data == NO_CALL).astype(bool)


def _stack_haploid(columns: Sequence[AlleleCalls], n_people: int) -> csc_array:
    rows = [np.sort(column.haploid_carriers) for column in columns]
    return _matrix(rows, [np.ones(len(own), np.int8) for own in rows], n_people, np.int8).astype(bool)


def _stack_phase(columns: Sequence[AlleleCalls], genotypes: Genotypes) -> csc_array | None:
    """Keep the phase only of those who end up heterozygous: a dosage or another record may overrule a call."""
    if not any(len(column.phased) for column in columns):
        return None
    rows, values = [column.phased for column in columns], [column.phase for column in columns]
    phase = _matrix(rows, values, genotypes.dosage.shape[0], np.int32).sorted_indices()
    phase = csc_array(phase * (genotypes.best_guess == 1))
    return phase if phase.nnz else None
