"""A user's table, whose cells become text or numbers only when a column is asked for."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import examples, per_distinct
from hiervar.base.text import plain_name

MISSING = ("", ".", "-", "?", "na", "n/a", "n.a.", "#na", "#n/a", "<na>", "nan", "null", "\u2013", "\u2014")
_MISSING_NUMBER = ("none", "missing", "unknown")  # in a column of text these may be real levels
_FORMULA_ERRORS = ("#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_NUMBER_LIKE = "[+\u2212-]?[.,]?[0-9][0-9.,' \u2019\u00a0\u202f]*(?:[eE][+-]?[0-9]+)?"


@dataclass(frozen=True)
class Table:
    """Cells as the user gave them.

    Attributes
    ----------
    frame : the cells, indexed by the row numbers that messages quote
    name : the file or argument, for messages
    preamble : the lines above the header
    from_plink : true for a .fam or .psam, whose format says what a trait's 0, 1 and 2 mean
    separator : what divides the cells, if they were read from text
    header : the name of each cell of a line of that text, including the columns that `frame` lacks
    """

    frame: pd.DataFrame
    name: str
    preamble: tuple[str, ...] = ()
    from_plink: bool = False
    separator: str = ""
    header: tuple[str, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str) -> Self:
        """Wrap a DataFrame. An index of labels becomes a column, called "id" if it has no name."""
        labelled = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
        if labelled and frame.index.name not in frame.columns:
            unnamed = not any(frame.index.names) and frame.index.nlevels == 1 and "id" not in frame.columns
            frame = frame.reset_index(names="id" if unnamed else None, allow_duplicates=True)
        frame = frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1))
        for k in np.flatnonzero(frame.dtypes == np.dtype(object)):  # a cell may be a list, as Hail's alleles are
            if frame.iloc[:100, k].map(pd.api.types.is_list_like).any():
                frame.isetitem(k, frame.iloc[:, k].map(_list_as_text))
        return cls(frame, name)

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    def take(self, rows: Ints | Bools) -> Self:
        everyone = rows.dtype != bool and np.array_equal(rows, np.arange(len(self.frame)))
        return self if everyone else replace(self, frame=self.frame.iloc[rows])

    def find_all(self, aliases: Iterable[str]) -> list[str]:
        """Return the columns with these names, in the order of `aliases`, ignoring case and punctuation."""
        plain = {column: plain_name(column) for column in self.columns}
        return [
            column for alias in dict.fromkeys(map(plain_name, aliases)) for column in plain if plain[column] == alias
        ]

    def find(self, aliases: Iterable[str]) -> str | None:
        return next(iter(self.find_all(aliases)), None)

    def named(self, name: str) -> str | None:
        """Return the column that the user means by `name`, in any letter case, if there is one."""
        if name in self.columns:
            return name
        wanted = name.strip().lstrip("#").casefold()
        found = [column for column in self.columns if column.lstrip("#").casefold() == wanted]
        if len(set(found)) > 1:
            raise InputError(f"{self.name}: {name!r} could mean any of {examples(found)}. Give the exact name.")
        return next(iter(found), None)

    def require(self, name: str, purpose: str) -> str:
        if not isinstance(name, str):
            raise InputError(f"Give the name of one column of {self.name} for {purpose}, not a {type(name).__name__}.")
        if (column := self.named(name)) is None:
            advice = self.header_hint() or suggestion(name, self.columns)
            raise InputError(f"{self.name} has no column {name!r} for {purpose}. {advice}")
        return column

    def header_hint(self) -> str:
        """Return a sentence if the names look like a row of data, and otherwise nothing."""
        if 2 * sum(bool(re.fullmatch(_NUMBER_LIKE, column)) for column in self.columns) < len(self.columns):
            return ""
        return f"{self.name} seems to have no header: it starts with {examples(self.columns)}. Add a row of names."

    def refuse(self, column: str, bad: Bools | pd.Series, advice: str) -> None:
        """Raise an error that names the first cell marked as bad, if any is."""
        if len(rows := np.flatnonzero(bad)):
            cell = self.cells(column).iloc[rows[0]]
            more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            where = f"{self.name}, row {self.frame.index[rows[0]]}, column {column!r}"
            raise InputError(f"{where}: found {str(cell)!r}{more}. {advice}")

    def cells(self, column: str) -> pd.Series:
        if self.columns.count(column) > 1:
            raise InputError(f"{self.name} has several columns called {column!r}. Rename or remove all but one.")
        return self.frame[column]

    def labels(self, column: str) -> pd.Series:
        """Return the column as text in which only an empty cell is missing, so that "NA" can be an id."""
        cells = self.cells(column)
        labels = as_text(cells) if isinstance(cells.dtype, pd.StringDtype) else per_distinct(cells, as_text)
        return labels.where(labels != "")

    def text(self, column: str) -> pd.Series:
        """Return the column as text, with the usual marks for no value made missing."""
        labels = self.labels(column)
        advice = "A spreadsheet formula failed here. Correct it, or write NA if there is no value."
        self.refuse(column, labels.isin(_FORMULA_ERRORS), advice)
        return per_distinct(labels, lambda cells: cells.mask(cells.str.lower().isin(MISSING)))

    def is_numeric(self, column: str) -> bool:
        """Say whether the column is meant as numbers: most of its cells are, whatever strays it holds."""
        if self._plain_numbers(column) is not None:
            return True
        if isinstance(self.cells(column).dtype, pd.CategoricalDtype):
            return False
        cells = self._number_cells(column).dropna()
        return 2 * cells.str.fullmatch(_NUMBER_LIKE).sum() >= len(cells)

    def numbers(self, column: str, *, whole: bool = False) -> Floats:
        """Return the column as floats, NaN where missing, or name the first cell that is not a number.

        A column has one decimal mark, a point or a comma. 1,234 is refused unless the table shows which it means.
        """
        if (numbers := self._plain_numbers(column)) is None:
            numbers = self._parse_numbers(column, whole)
        self.refuse(column, np.isinf(numbers), "Give a finite number, or NA if there is none.")
        if whole:
            self.refuse(column, (numbers < 0) | (numbers % 1 > 0), "Give a whole number, zero or more.")
        return numbers

    def _plain_numbers(self, column: str) -> Floats | None:
        """Return the column if it is numbers already, or text as programs write them, which is quick to read."""
        cells = self.cells(column)
        if isinstance(cells.dtype, pd.StringDtype):
            # Where every point has three digits after it, it could group thousands.
            plain_point = cells.head(1000).str.contains(r"^-?0\.|\.[0-9]{1,2}$|\.[0-9]{4}").any()
            if not plain_point and cells.str.contains(".", regex=False).any():
                return None
            with suppress(ValueError):
                cells = cells.mask(cells.isin(["", ".", "NA"])).astype("float64[pyarrow]")
        return cells.to_numpy(float, na_value=np.nan, copy=True) if pd.api.types.is_numeric_dtype(cells) else None

    def _number_cells(self, column: str) -> pd.Series:
        return per_distinct(self.text(column), lambda cells: cells.mask(cells.str.lower().isin(_MISSING_NUMBER)))

    def _parse_numbers(self, column: str, whole: bool) -> Floats:
        cells = self._number_cells(column)
        point = per_distinct(cells, lambda distinct: _parse(distinct, ".", ","))
        comma = per_distinct(cells, lambda distinct: _parse(distinct, ",", "."))
        numbers = comma if comma.count() > point.count() else point
        advice = "Give a number, with one decimal mark throughout the column, or NA if there is none."
        self.refuse(column, cells.notna() & numbers.isna(), advice)
        if point.count() == comma.count() and not point.equals(comma):
            numbers = self._choose_reading(column, point, comma, whole)
        return numbers.to_numpy(dtype=float, copy=True)

    def _choose_reading(self, column: str, point: pd.Series, comma: pd.Series, whole: bool) -> pd.Series:
        """Choose the decimal mark of a column in which every mark has three digits after it, as in 1,234 or 1.234."""
        if whole:
            fitting = [reading for reading in (point, comma) if not (reading % 1 > 0).any()]
        else:
            has_commas = bool((point.abs() > comma.abs()).any())
            commas_elsewhere = self._shows_decimal_commas()
            fitting = [comma if has_commas else point] if has_commas == commas_elsewhere else []
        if len(fitting) != 1:
            advice = "The mark could be a decimal mark or could group thousands. Save the numbers without grouping."
            self.refuse(column, point.notna() & (point != comma), f"{advice} Use a point for decimals.")
        return fitting[0]

    def _shows_decimal_commas(self) -> bool:
        """Say whether some column of numbers can only be read with decimal commas."""
        head = self.frame.head(1000)
        has_comma = ["," in "".join(map(str, cells)) for cells in head.to_numpy(dtype=object).T]
        for _, cells in head.loc[:, has_comma].items():
            text = as_text(cells.dropna())
            text = text[~text.str.lower().isin(MISSING)]
            if _parse(text, ",", ".").notna().all() and _parse(text, ".", ",").isna().any():
                return True
        return False


def measurements(table: Table, column: str, notes: list[str]) -> Floats:
    """Return a column of numbers, with PLINK's -9 and its like as missing unless other values come near them.

    -9 is a real value if some other is -8 or lower. The same holds, in proportion, for -99, -999 and -9999.
    """
    values = table.numbers(column)
    for mark in (-9999, -999, -99, -9):
        if (marked := values == mark).any():
            real = (values[~marked] <= mark * 8 / 9).any()
            reading = "a real value, because others are as low; write NA if it means missing" if real else "missing"
            notes.append(f"In {column!r}, {mark} ({marked.sum():,} rows) is read as {reading}.")
            values[marked] = mark if real else np.nan
    return values


def list_items(text: str) -> list[str]:
    """Return the items of a list, whether they are parted by commas, spaces or tabs, or written as a JSON array."""
    words = text.replace(",", " ").split()
    return [item for word in words if (item := word.strip("[]\"'"))] if "[" in text or '"' in text else words


def _list_as_text(cell: Any) -> Any:
    return ",".join(map(str, cell)) if pd.api.types.is_list_like(cell) else cell


def as_text(cells: pd.Series) -> pd.Series:
    if not isinstance(cells.dtype, pd.StringDtype):  # a gap turns a column of ids such as 7 into 7.0
        cells = cells.astype(object).map(lambda c: str(int(c) if isinstance(c, float) and c.is_integer() else c))
    return cells.astype("str").str.strip()


def _parse(cells: pd.Series, point: str, grouping: str) -> pd.Series:
    """Read text as numbers with this decimal mark, giving NaN for anything else."""
    separator = f"[{grouping} '\u2019\u00a0\u202f]"
    plain = rf"(?:[0-9]+(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+(?:[{point}][0-9]*)?"  # never with an exponent
    cells = cells.str.replace("\u2212", "-")
    valid = cells.str.fullmatch(f"[+-]?(?:{plain}|{grouped})")
    return cells.where(valid).str.replace(separator, "", regex=True).str.replace(point, ".").astype(float)
