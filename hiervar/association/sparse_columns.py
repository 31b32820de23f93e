"""Sparse dosages with missing calls filled in, laid out for the compiled tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array, csr_array

from hiervar.base.arrays import Bools, Floats, Ints, kernel
from hiervar.base.errors import InputError

# Finding eigenvalues takes time that grows with the cube of a matrix's side, and seconds at this one.
MAX_SIDE = 2500


@dataclass(frozen=True)
class Columns:
    """The non-zero entries of a people x variants matrix.

    Column j has its called carriers in ``starts[j]:carrier_stops[j]`` of `rows` and `values`, and its imputed entries
    from there to ``stops[j]``. Taking columns copies no entries, and costs far less than indexing a SciPy array.
    """

    starts: Ints
    carrier_stops: Ints
    stops: Ints
    rows: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: csc_array) -> Self:
        sizes = np.diff(matrix.indptr)
        return cls._from_counts(sizes, sizes, matrix.indices.astype(np.int32), matrix.data.astype(float))

    @classmethod
    def impute(cls, dosage: csc_array, missing: csc_array) -> Self:
        """Give each missing call the mean of its variant's called dosages."""
        counts = np.column_stack([np.diff(dosage.indptr), np.diff(missing.indptr)])
        mean = dosage.sum(axis=0, dtype=float) / np.maximum(dosage.shape[0] - counts[:, 1], 1)
        called = np.repeat(np.tile([True, False], len(counts)), counts.ravel())
        rows, values = np.empty(len(called), np.int32), np.repeat(mean, counts.sum(axis=1))
        rows[called], rows[~called], values[called] = dosage.indices, missing.indices, dosage.data
        return cls._from_counts(counts[:, 0], counts.sum(axis=1), rows, values)

    @classmethod
    def join(cls, parts: Sequence["Columns"]) -> Self:
        """Put the parts' columns side by side."""
        rows, values = zip(*(part.entries() for part in parts), strict=True)
        carriers = np.concatenate([part.carriers for part in parts])
        sizes = np.concatenate([part.stops - part.starts for part in parts])
        return cls._from_counts(carriers, sizes, np.concatenate(rows), np.concatenate(values))

    @classmethod
    def _from_counts(cls, carriers: Ints, sizes: Ints, rows: Ints, values: Floats) -> Self:
        stops = np.cumsum(sizes, dtype=np.int64)
        return cls(stops - sizes, stops - sizes + carriers, stops, rows, values)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def carriers(self) -> Ints:
        return self.carrier_stops - self.starts

    def carriers_among(self, people: Bools) -> Ints:
        """Count each column's called carriers among these people."""
        counts = np.zeros(len(self), np.int64)
        _count_carriers(self.starts, self.carrier_stops, self.rows, people, counts)
        return counts

    def take(self, columns: Ints) -> Self:
        return type(self)(
            self.starts[columns], self.carrier_stops[columns], self.stops[columns], self.rows, self.values
        )

    def column(self, j: int) -> tuple[Ints, Floats]:
        """Return one column's rows and values."""
        span = slice(self.starts[j], self.stops[j])
        return self.rows[span], self.values[span]

    def entries(self, *, imputed: bool = True) -> tuple[Ints, Floats]:
        """Return the rows and values of all columns, one column after another."""
        stops = self.stops if imputed else self.carrier_stops
        sizes = stops - self.starts
        places = (stops - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(places))
        return self.rows[places], self.values[places]

    def owners(self, *, imputed: bool = True) -> Ints:
        """Return the column of each of `entries`."""
        return np.arange(len(self)).repeat((self.stops if imputed else self.carrier_stops) - self.starts)

    def through(self, matrix: csc_array) -> Self:
        """Return a square matrix times these columns. Every entry of the product counts as a carrier's."""
        rows, values = self.entries()
        room = int((matrix.indptr[rows + 1] - matrix.indptr[rows]).sum())
        product = np.empty(len(self), np.int64), np.empty(room, np.int32), np.empty(room)
        places = np.zeros(matrix.shape[0], np.int32)
        _multiply(matrix.indptr, matrix.indices, matrix.data, self.stops - self.starts, rows, values, places, *product)
        return self._from_counts(product[0], *product)

    def weighted_sum(self, weights: Floats) -> tuple[Ints, Floats]:
        """Return the rows and values of the matrix times a vector."""
        rows, values = self.entries()
        people, person = np.unique(rows, return_inverse=True)
        return people, np.bincount(person, values * weights.repeat(self.stops - self.starts))

    def pool(self) -> Self:
        """Return one column with each person's largest called dosage."""
        rows, values = self.entries(imputed=False)
        order = np.lexsort((values, rows))
        rows = rows[order]
        last = np.ones(len(rows), bool)
        last[:-1] = rows[1:] != rows[:-1]
        size = np.array([np.count_nonzero(last)])
        return self._from_counts(size, size, rows[last], values[order[last]])

    def any_of(self, groups: Sequence[Ints], people: int) -> "Columns":
        """Return a column for each group of these columns, with a 1 for each person who carries any of them."""
        members = self.take(np.concatenate([np.empty(0, np.int64), *groups]))
        ends = np.cumsum([len(group) for group in groups], dtype=np.int64)
        sizes, rows = np.zeros(len(groups), np.int64), np.empty(members.carriers.sum(), np.int32)
        _unite(ends, members.starts, members.carrier_stops, self.rows, np.full(people, -1, np.int32), sizes, rows)
        return indicator_columns(rows[: sizes.sum()], sizes)


class SetTooLarge(InputError):
    """An optional test would need too large a matrix. The screen goes on without that p-value."""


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
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    sizes: Ints,
    rows: Ints,
    values: Floats,
    places: Ints,
    new_sizes: Ints,
    new_rows: Ints,
    new_values: Floats,
) -> None:
    """`places` holds each row's latest entry in the product, counted from 1."""
    entry = filled = 0
    for j in range(len(sizes)):
        start = filled
        for _ in range(sizes[j]):
            for k in range(indptr[rows[entry]], indptr[rows[entry] + 1]):
                if places[indices[k]] <= start:
                    new_rows[filled], new_values[filled] = indices[k], 0.0
                    filled += 1
                    places[indices[k]] = filled
                new_values[places[indices[k]] - 1] += weights[k] * values[entry]
            entry += 1
        new_sizes[j] = filled - start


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
    people, person = np.unique(rows, return_inverse=True)
    starts = np.append(0, np.cumsum(columns.stops - columns.starts))
    return people, csc_array((values, person, starts), shape=(len(people), len(columns))).tocsr()


def indicator_columns(rows: Ints, sizes: Ints) -> Columns:
    """Return columns of ones, the first in the first ``sizes[0]`` of `rows`, and so on."""
    stops = np.cumsum(sizes, dtype=np.int64)
    return Columns(stops - sizes, stops, stops, rows.astype(np.int32), np.ones(len(rows)))


def square_root(covariance: Floats) -> Floats:
    """Return R with ``R @ R.T == covariance``, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0))
