"""Columns in the form that the page holds them: each distinct text once and in order, and a code for each row.

All rounding and ordering is thus done here, and the page's scripts only look texts up and compare codes.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats, Ints
from hiervar.base.series import per_distinct
from hiervar.base.text import rounded, rounded_p, visible
from hiervar.core.result_columns import Column

LONGEST_CELL = 200  # an indel's id can run to thousands of bases
MISSING = -1
_SIDES = {"<": -1, ">": 1}
_LEADING_NUMBER = re.compile(r"[<>]?(-?(?:∞|\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?))")


@dataclass(frozen=True)
class Cells:
    """Row i shows `texts[codes[i]]`. In a column of numbers, `values` holds one that each text stands for."""

    column: Column
    texts: list[str]
    codes: Ints
    values: list[float] | None = None

    def text(self, row: int) -> str:
        return "" if self.codes[row] == MISSING else self.texts[self.codes[row]]

    def packed(self) -> dict[str, Any]:
        return {**self.column._asdict(), "texts": self.texts, "codes": self.codes.tolist(), "values": self.values}


def text_cells(column: Column, texts: pd.Series, order: pd.Series | Ints | None = None) -> Cells:
    """Return texts that sort by `order`, which has a key for each row, or else alphabetically."""
    texts = texts.astype("str").reset_index(drop=True)
    keys = texts.str.lower() if order is None else pd.Series(order).reset_index(drop=True)
    distinct = pd.Index(texts[keys.sort_values(kind="stable").index].dropna().unique())
    return Cells(column, [_clipped(visible(text)) for text in distinct.tolist()], distinct.get_indexer(texts))


def number_cells(column: Column, numbers: pd.Series, show: Callable[[float], str] | None = None) -> Cells:
    """Return numbers as `show` writes them, by default as suits the column's kind."""
    exact = numbers.to_numpy(float, na_value=np.nan)
    distinct = np.unique(exact[~np.isnan(exact)])
    starts, texts = _runs(distinct, show or partial(rounded, kind=column.kind))
    codes = np.where(np.isnan(exact), MISSING, np.searchsorted(distinct[starts], exact, side="right") - 1)
    middles = distinct[(starts + np.r_[starts[1:], len(distinct)] - 1) // 2]
    values = [float(f"{value:.7g}") for value in np.clip(middles, -1e300, 1e300)]  # JSON has no infinity
    return Cells(column, [text.replace("inf", "∞") for text in texts], codes, values)


def p_cells(column: Column, neg_log10_p: pd.Series) -> Cells:
    """Return p-values from their logarithms, which do not run out of range. Their `values` are log10 p."""
    return number_cells(column, -neg_log10_p, lambda log10_p: rounded_p(-log10_p))


def interval_cells(column: Column, lower: Cells, upper: Cells) -> Cells:
    """Return two limits as one column, which sorts by the lower."""
    lows, highs = (pd.Series(limit.texts, dtype="str").reindex(limit.codes).array for limit in (lower, upper))
    return text_cells(column, pd.Series(lows) + " to " + pd.Series(highs), lower.codes)


def written_cells(column: Column, texts: list[str]) -> Cells:
    """Return cells that are text already. If all start with a number, as "9.3 (7.1 to 12)" does, they sort by it."""
    cells = pd.Series([text or None for text in texts], dtype="str")
    numbers = {text: _LEADING_NUMBER.match(text.replace("\N{MINUS SIGN}", "-")) for text in cells.dropna()}
    keys = {text: Decimal(found[1].replace(",", "").replace("∞", "inf")) for text, found in numbers.items() if found}
    if len(keys) < len(numbers):
        return text_cells(column, cells)
    in_order = sorted(keys, key=lambda text: (keys[text], _SIDES.get(text[0], 0)))
    return text_cells(column, cells, cells.map({text: rank for rank, text in enumerate(in_order)}))


def input_cells(column: Column, values: pd.Series) -> Cells:
    """Return a column from the input, of which only the type is known."""
    if pd.api.types.is_any_real_numeric_dtype(values):
        is_whole = (values.dropna() % 1 == 0).all()  # and so perhaps an identifier, which needs every digit
        return number_cells(column._replace(kind="number"), values, "{:.0f}".format if is_whole else significant)
    # A carried column keeps its numbers as they were written. They sort as numbers, before any words.
    texts = values.astype("str")
    numbers = per_distinct(texts, lambda distinct: pd.to_numeric(distinct, errors="coerce")).astype(float)
    order = np.lexsort((texts.str.lower().rank(), numbers))
    return text_cells(column._replace(kind="text"), texts, np.argsort(order))


def relabelled(cells: Cells, label: str) -> Cells:
    return replace(cells, column=cells.column._replace(label=label))


def significant(value: float) -> str:
    """Write a number whose scale is unknown, such as a score, so that a small one does not show as 0.00."""
    return f"{value:.3g}" if abs(value) < 999.5 else f"{value:,.0f}"


def _runs(ascending: Floats, show: Callable[[float], str]) -> tuple[Ints, list[str]]:
    """Return where each run of equal texts starts, and its text. Halving spares writing most of a long column."""
    starts, texts = [0], [show(ascending[0])]

    def search(low: int, high: int, high_text: str) -> None:
        if high_text == texts[-1]:
            return
        if high == low + 1:
            starts.append(high)
            texts.append(high_text)
            return
        middle = (low + high) // 2
        search(low, middle, show(ascending[middle]))
        search(middle, high, high_text)

    search(0, len(ascending) - 1, show(ascending[-1]))
    return np.array(starts), texts


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
