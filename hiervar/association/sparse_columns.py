"""Sparse dosages with missing calls filled in, laid out for the compiled tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array, csr_array

from hiervar.base.arrays import Bools, Floats, Ints, kernel
from hiervar.base.errors import InputError
from hiervar.core.genotypes import CARRIER, column_sums

# Finding eigenvalues takes time that grows with the cube of a matrix's side, and seconds at this one.
MAX_SIDE = 2500
# Counting carriers is a fair test of dosages whose carriers hold this share of the squares.
CERTAIN = 0.9


@dataclass(frozen=True)
class Columns:
    """The non-zero entries of a people x variants matrix.

    Column j has its carriers in ``starts[j]:carrier_stops[j]`` of `rows` and `values`, then up to ``called_stops[j]``
    the dosages too small for a carrier's, and then up to ``stops[j]`` the entries imputed for missing calls. Taking
    columns copies no entries, and costs far less than indexing a SciPy array.
    """

    starts: Ints
    carrier_stops: Ints
    called_stops: Ints
    stops: Ints
    rows: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: csc_array) -> Self:
        return cls.impute(matrix, csc_array(matrix.shape, dtype=bool))

    @classmethod
    def impute(cls, dosage: csc_array, missing: csc_array, is_carrier: Bools | None = None) -> Self:
        """Give each missing call the mean of its variant's called dosages. `is_carrier` is as in `Genotypes`."""
        is_carrier = dosage.data > CARRIER if is_carrier is None else is_carrier
        called, uncalled = np.diff(dosage.indptr), np.diff(missing.indptr)
        mean = column_sums(dosage.indptr, dosage.data)[0] / np.maximum(dosage.shape[0] - uncalled, 1)
        rows, values = np.empty(dosage.nnz + missing.nnz, np.int32), np.empty(dosage.nnz + missing.nnz)
        given = dosage.indptr, dosage.indices, dosage.data, is_carrier, missing.indptr, missing.indices
        return cls._from_counts(_lay_out(*given, mean, rows, values), called, called + uncalled, rows, values)

    @classmethod
    def join(cls, parts: Sequence["Columns"]) -> Self:
        """Put the parts' columns side by side."""
        rows, values = zip(*(part.entries() for part in parts), strict=True)
        carriers = np.concatenate([part.carriers for part in parts])
        called = np.concatenate([part.called_stops - part.starts for part in parts])
        sizes = np.concatenate([part.stops - part.starts for part in parts])
        return cls._from_counts(carriers, called, sizes, np.concatenate(rows), np.concatenate(values))

    @classmethod
    def _from_counts(cls, carriers: Ints, called: Ints, sizes: Ints, rows: Ints, values: Floats) -> Self:
        stops = np.cumsum(sizes, dtype=np.int64)
        starts = stops - sizes
        return cls(starts, starts + carriers, starts + called, stops, rows, values)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def carriers(self) -> Ints:
        return self.carrier_stops - self.starts

    @property
    def certain(self) -> Bools:
        """Mark the columns that their carriers describe well, as they do all hard calls."""
        return _are_certain(self.starts, self.carrier_stops, self.called_stops, self.values)

    @property
    def totals(self) -> Floats:
        return _add_up(self.starts, self.stops, self.values)

    def carriers_among(self, people: Bools) -> Ints:
        """Count each column's called carriers among these people."""
        counts = np.zeros(len(self), np.int64)
        _count_carriers(self.starts, self.carrier_stops, self.rows, people, counts)
        return counts

    def take(self, columns: Ints) -> Self:
        edges = self.starts[columns], self.carrier_stops[columns], self.called_stops[columns], self.stops[columns]
        return type(self)(*edges, self.rows, self.values)

    def column(self, j: int) -> tuple[Ints, Floats]:
        """Return one column's rows and values."""
        span = slice(self.starts[j], self.stops[j])
        return self.rows[span], self.values[span]

    def entries(self) -> tuple[Ints, Floats]:
        """Return the rows and values of all columns, one column after another."""
        return _gather(self.starts, self.stops, self.rows, self.values)

    def owners(self) -> Ints:
        """Return the column of each of `entries`."""
        return np.arange(len(self)).repeat(self.stops - self.starts)

    def through(self, matrix: csc_array) -> Self:
        """Return a square matrix times these columns. Every entry of the product counts as a carrier's."""
        own = self.starts, self.stops, self.rows, self.values
        sizes, rows, values = _multiply(matrix.indptr, matrix.indices, matrix.data, *own)
        return self._from_counts(sizes, sizes, sizes, rows, values)

    def weighted_sum(self, weights: Floats) -> tuple[Ints, Floats]:
        """Return the rows and values of the matrix times a vector."""
        rows, values = self.entries()
        people, person = _distinct(rows)
        return people, np.bincount(person, values * weights.repeat(self.stops - self.starts))

    def pool(self) -> Self:
        """Return one column with each person's largest called dosage. Its carriers are those of any column."""
        rows, values = _gather(self.starts, self.called_stops, self.rows, self.values)
        people, person = _distinct(rows)
        people, largest, carriers = _largest(people, person, values, self.carriers, self.called_stops - self.starts)
        size = np.array([len(people)])
        return self._from_counts(np.array([carriers]), size, size, people, largest)

    def any_of(self, groups: Sequence[Ints], people: int) -> "Columns":
        """Return a column for each group of these columns, with a 1 for each person who carries any of them."""
        members = self.take(np.concatenate([np.empty(0, np.int64), *groups]))
        ends = np.cumsum([len(group) for group in groups], dtype=np.int64)
        sizes, rows = np.zeros(len(groups), np.int64), np.empty(members.carriers.sum(), np.int32)
        _unite(ends, members.starts, members.carrier_stops, self.rows, np.full(people, -1, np.int32), sizes, rows)
        return indicator_columns(rows[: sizes.sum()], sizes)


class SetTooLarge(InputError):
    """An optional test would need too large a matrix. The screen goes on without that p-value."""


def _distinct(rows: Ints) -> tuple[Ints, Ints]:
    """Return the distinct rows in order, and each entry's place among them. Many are faster marked than sorted."""
    if not len(rows) or 20 * len(rows) < rows.max():
        return np.unique(rows, return_inverse=True)
    present = np.bincount(rows) > 0
    return np.flatnonzero(present).astype(rows.dtype), (np.cumsum(present) - 1)[rows]


@kernel
def _lay_out(
    starts: Ints,
    people: Ints,
    dosage: Floats,
    is_carrier: Bools,
    gaps: Ints,
    uncalled: Ints,
    mean: Floats,
    rows: Ints,
    values: Floats,
) -> Ints:
    """Fill `rows` and `values`, and count each column's carriers. `gaps` are the starts of the missing calls."""
    carriers = np.zeros(len(mean), np.int64)
    for j in range(len(mean)):
        for entry in range(starts[j], starts[j + 1]):
            carriers[j] += is_carrier[entry]
        carrier = np.int64(starts[j]) + gaps[j]
        other = carrier + carriers[j]
        for entry in range(starts[j], starts[j + 1]):
            if is_carrier[entry]:
                rows[carrier], values[carrier] = people[entry], dosage[entry]
                carrier += 1
            else:
                rows[other], values[other] = people[entry], dosage[entry]
                other += 1
        for entry in range(gaps[j], gaps[j + 1]):
            rows[other], values[other] = uncalled[entry], mean[j]
            other += 1
    return carriers


@kernel
def _gather(starts: Ints, stops: Ints, rows: Ints, values: Floats) -> tuple[Ints, Floats]:
    size, filled = (stops - starts).sum(), 0
    own_rows, own_values = np.empty(size, rows.dtype), np.empty(size)
    for j in range(len(starts)):
        for entry in range(starts[j], stops[j]):
            own_rows[filled], own_values[filled] = rows[entry], values[entry]
            filled += 1
    return own_rows, own_values


@kernel
def _largest(people: Ints, person: Ints, values: Floats, carriers: Ints, sizes: Ints) -> tuple[Ints, Floats, int]:
    """Return the people with the carriers first, the largest value of each, and the number of carriers."""
    largest, carries, entry = np.zeros(len(people)), np.zeros(len(people), np.bool_), 0
    for j in range(len(sizes)):
        for k in range(sizes[j]):
            largest[person[entry]] = max(largest[person[entry]], values[entry])
            carries[person[entry]] |= k < carriers[j]
            entry += 1
    order = np.concatenate((np.flatnonzero(carries), np.flatnonzero(~carries)))
    return people[order], largest[order], int(carries.sum())


@kernel
def _are_certain(starts: Ints, carrier_stops: Ints, called_stops: Ints, values: Floats) -> Bools:
    certain = np.ones(len(starts), np.bool_)
    for j in range(len(starts)):
        if called_stops[j] > carrier_stops[j]:
            of_carriers = of_all = 0.0
            for entry in range(starts[j], called_stops[j]):
                of_carriers += values[entry] ** 2 * (entry < carrier_stops[j])
                of_all += values[entry] ** 2
            certain[j] = of_carriers >= CERTAIN * of_all
    return certain


@kernel
def _add_up(starts: Ints, stops: Ints, values: Floats) -> Floats:
    totals = np.zeros(len(starts))
    for j in range(len(starts)):
        totals[j] = values[starts[j] : stops[j]].sum()
    return totals


@kernel
def _count_carriers(starts: Ints, stops: Ints, rows: Ints, people: Bools, counts: Ints) -> None:
    for j in range(len(starts)):
        for entry in range(starts[j], stops[j]):
            counts[j] += people[rows[entry]]


@kernel
def _unite(ends: Ints, starts: Ints, stops: Ints, rows: Ints, latest: Ints, sizes: Ints, united: Ints) -> None:
    """List the distinct rows of each group of columns. `latest` holds the last group in which each row was seen."""
    first = filled = 0
    for group, end in enumerate(ends):
        for j in range(first, end):
            for i in rows[starts[j] : stops[j]]:
                if latest[i] != group:
                    latest[i], united[filled] = group, i
                    sizes[group] += 1
                    filled += 1
        first = end


@kernel
def _multiply(
    indptr: Ints, indices: Ints, weights: Floats, starts: Ints, stops: Ints, rows: Ints, values: Floats
) -> tuple[Ints, Ints, Floats]:
    """Return the sizes, rows and values of the product's columns."""
    room = filled = 0
    for j in range(len(starts)):
        for i in rows[starts[j] : stops[j]]:
            room += indptr[i + 1] - indptr[i]
    sizes, new_rows, new_values = np.empty(len(starts), np.int64), np.empty(room, np.int32), np.empty(room)
    places = np.zeros(len(indptr), np.int32)  # each row's latest entry in the product, counted from 1
    for j in range(len(starts)):
        start = filled
        for entry in range(np.uint64(starts[j]), np.uint64(stops[j])):  # unsigned, so none is checked for wrapping
            i = np.uint32(rows[entry])
            for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                row, term = np.uint32(indices[k]), weights[k] * values[entry]
                if places[row] > start:
                    new_values[places[row] - 1] += term
                else:
                    new_rows[np.uint64(filled)], new_values[np.uint64(filled)] = row, term
                    filled += 1
                    places[row] = filled
        sizes[j] = filled - start
    return sizes, new_rows, new_values


def check_side(side: int, what: str) -> None:
    """Refuse a matrix with a row and a column for each of too many things."""
    if side > MAX_SIDE:
        raise SetTooLarge(
            f"The set has {side:,} {what}, and this test takes at most {MAX_SIDE:,}. Test fewer variants at a time, "
            "or pool more of them with collapse_mac."
        )


def carrier_matrix(columns: Columns) -> tuple[Ints, csr_array]:
    """Return the people who have any dosage, imputed or called, and their rows of the matrix."""
    rows, values = columns.entries()
    people, person = _distinct(rows)
    starts = np.append(0, np.cumsum(columns.stops - columns.starts))
    return people, csc_array((values, person, starts), shape=(len(people), len(columns))).tocsr()


def indicator_columns(rows: Ints, sizes: Ints) -> Columns:
    """Return columns of ones, the first in the first ``sizes[0]`` of `rows`, and so on."""
    stops = np.cumsum(sizes, dtype=np.int64)
    return Columns(stops - sizes, stops, stops, stops, rows.astype(np.int32), np.ones(len(rows)))


def square_root(covariance: Floats) -> Floats:
    """Return R with ``R @ R.T == covariance``, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0))
