"""Genotypes that are handed over as a matrix."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, issparse

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.core.calls import NO_CALL, AlleleCalls, minor_allele_genotypes
from hiervar.core.genotypes import Genotypes


def as_matrix(genotypes: Any) -> Any:
    """Return a sparse array or DataFrame as it is, and anything else as an array in which masked calls are NaN."""
    if issparse(genotypes) or isinstance(genotypes, pd.DataFrame):
        return genotypes
    with rectangular("genotypes"):
        return genotypes.astype(float).filled(np.nan) if np.ma.is_masked(genotypes) else np.asarray(genotypes)


def matrix_genotypes(genotypes: Any, people: Ints) -> Genotypes:
    """Check these rows of an array, sparse array or DataFrame of calls or dosages, and count their minor alleles."""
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
        bad = (values < 0) | (values > 2)
        if bad.any():
            raise InputError(
                f"genotypes[{people[rows[bad][0]]}, {j}] is {values[bad][0]:g}. Give calls or dosages from 0 to "
                "2, and NaN for a missing call."
            )
        values = np.nan_to_num(values, nan=NO_CALL)
        whole = values.astype(np.int8)
        yield AlleleCalls(rows.astype(np.int32), whole if (whole == values).all() else values)


def _dense_column(genotypes: Any, j: int) -> np.ndarray:
    try:
        if isinstance(genotypes, pd.DataFrame):
            return genotypes.iloc[:, j].astype(float).to_numpy()
        return genotypes[:, j].astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {j} of genotypes is not numeric ({error}). Give 0 to 2, or NaN.") from error
