"""Matrix forms that the optional set tests share, and the limit on their size."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from hiervar.arrays import Floats, Ints
from hiervar.association.columns import Columns
from hiervar.errors import InputError

# Finding eigenvalues takes time that grows with the cube of a matrix's side, and seconds at this one.
MAX_SIDE = 2500


class SetTooLarge(InputError):
    """An optional test would need too large a matrix. The screen goes on without that p-value."""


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
