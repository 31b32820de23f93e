"""Small helpers for columns of text."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute

from hiervar.base.arrays import Bools


def has_values(table: pd.DataFrame, column: str) -> bool:
    """Tell whether a column exists and is filled for some row, which depends on the trait, tests and prior."""
    return column in table and bool(table[column].notna().any())


def is_among(texts: pd.Series | pd.Index, others: pd.Series | pd.Index) -> Bools:
    """Mark the texts that are among many others. pandas' own isin takes four microseconds for each of those."""
    own, known = (pyarrow.array(side.astype("str"), pyarrow.large_string()) for side in (texts, others))
    return np.array(pyarrow.compute.is_in(own, known), bool)


def in_one_piece(table: pd.DataFrame) -> pd.DataFrame:
    """Join the pieces of each column of text. Otherwise Arrow joins them anew whenever a few rows are taken."""
    table = table.copy(deep=False)
    for place in np.flatnonzero(table.dtypes == "str").tolist():
        if getattr(text := pyarrow.array(table.iloc[:, place]), "num_chunks", 1) > 1:
            table.isetitem(place, pd.array(text.combine_chunks(), "str"))
    return table


def per_distinct(cells: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert each distinct cell once, which makes long columns cheap. Missing cells stay missing."""
    codes, distinct = pd.factorize(cells)
    return convert(pd.Series(distinct)).reindex(codes).set_axis(cells.index)


def joined(columns: Sequence[pd.Series], separator: str, *, skip_missing: bool = True) -> pd.Series:
    """Join each row's cells as text. Missing ones are skipped, though not in the first column, or make it missing."""
    texts = [pyarrow.array(column).cast(pyarrow.large_string()) for column in columns]
    between, missing = pyarrow.scalar(separator, pyarrow.large_string()), "skip" if skip_missing else "emit_null"
    rows = pyarrow.compute.binary_join_element_wise(*texts, between, null_handling=missing)
    return pd.Series(rows, columns[0].index, "str")


def extract(cells: pd.Series, pattern: str) -> pd.DataFrame:
    """Return the named groups of each cell's first match. Arrow is several times as fast as pandas' own extract."""
    text = pyarrow.array(cells.astype("str"), pyarrow.large_string())
    groups = pyarrow.table({"": pyarrow.compute.extract_regex(text, pattern)}).flatten().to_pandas()
    return groups.rename(columns=lambda name: name.removeprefix(".")).set_axis(cells.index)


def examples(values: Iterable[Any], limit: int = 3) -> str:
    """Quote the first few values, for a message."""
    distinct = pd.Series(values).dropna().unique()
    shown = ", ".join(repr(str(value)) for value in distinct[:limit])
    return f"{shown} and more" if len(distinct) > limit else shown
