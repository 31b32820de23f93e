"""Cells that are not the plain numbers or labels they seem: UK Biobank's codes for no answer, and dates."""

import re

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.base.text import counted
from hiervar.io.table.cells import Table, measurements

_NO_ANSWER = {-1, -3, -121, -818}  # "do not know" and "prefer not to answer", at the centre and online
_ANSWERS = {-2, -7, -10}  # such as "none of the above" and "less than one", which are not missing
_MOST_CODES = 3  # more negative values than this are a scale
_BIOBANK_FIELD = re.compile(r"(participant\.)?p\d+(_i\d)?(_a\d+)?|f\.\d+\.\d\.\d+|\d+-\d\.\d+|.* \| Instance \d.*")

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d{4}-(?:0[1-9]|1[0-2])"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = rf"(?i)^({_DAY})(?:[ T]\d\d?:\d\d.*)?$"
_LAYOUTS = ("%Y-%m-%d", "%Y-%m", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d-%B-%Y", "%d%b%Y", "%b-%d-%Y", "%B-%d-%Y")
_SAMPLED_ROWS = 1000
_YEAR = pd.Timedelta(days=365.25)


def answers(table: Table, column: str, notes: list[str]) -> Floats:
    """Return a column of numbers, with codes for no answer as missing.

    UK Biobank's codes are missing if they are the only negative values, and either the column has a UK Biobank name or
    they stand apart from the scale. Its codes for real answers, such as -7 and -10, are then refused.

    Other negative values may be either, such as -1 among 0, 1, 2 and 3. They stay, with a note; `read_trait` refuses
    them in a trait that is not declared quantitative.
    """
    values = _without_biobank_codes(table, column, measurements(table, column, notes), notes)
    if codes := possible_codes(values):
        rows = counted(int((values < 0).sum()), "row")
        notes.append(f"In {column!r}, {codes} ({rows}) is read as a real value; write NA if it means missing.")
    return values


def possible_codes(values: Floats) -> str:
    """Name the negative values if they could as well mean no answer as belong to the scale."""
    negative = np.unique(values[values < 0])
    if not 0 < len(negative) <= _MOST_CODES or (negative % 1).any():
        return ""
    scale = np.unique(values[values >= 0])
    if len(scale) < 3:
        return ""
    lopsided = negative.tolist() == [-1] and scale[-1] >= 2
    cut_off = (np.diff(scale) == 1).all() and (np.diff([*negative, scale[0]]) > 1).any()
    return ", ".join(f"{code:g}" for code in negative[::-1]) if lopsided or cut_off else ""


def _without_biobank_codes(table: Table, column: str, values: Floats, notes: list[str]) -> Floats:
    negative = set(np.unique(values[values < 0])[: len(_NO_ANSWER | _ANSWERS) + 1].tolist())
    if not negative or not negative <= _NO_ANSWER | _ANSWERS:
        return values
    levels = np.unique(values[~np.isnan(values)])
    if not (_BIOBANK_FIELD.fullmatch(column) or _stand_apart(negative, levels)):
        return values
    shown = ", ".join(f"{code:g}" for code in sorted(negative, reverse=True))
    if negative & _ANSWERS:
        raise InputError(
            f"{table.name}, column {column!r}: the only negative values are {shown}, which look like UK Biobank's "
            "codes. Replace each by the value that it stands for, or by NA."
        )
    notes.append(f"In {column!r}, {shown} ({(values < 0).sum():,} rows) is read as missing, as in UK Biobank.")
    return np.where(values < 0, np.nan, values)


def _stand_apart(negative: set[float], levels: Floats) -> bool:
    """Say whether the negative values are cut off from the others, as they are not on a scale through zero."""
    if len(levels) < 3 or np.ptp(np.diff(levels)) == 0 or -2 in negative or not negative & _NO_ANSWER:
        return False
    return negative != {-1} or (len(levels) > 3 and levels[1] >= 1)


def holds_dates(table: Table, column: str) -> bool:
    """Say whether most of the column's cells are dates, judging by rows from all over it."""
    if isinstance(table.cells(column).dtype, pd.CategoricalDtype):
        return False
    rows = np.arange(0, len(table.frame), len(table.frame) // _SAMPLED_ROWS + 1)
    cells = Table(table.cells(column).to_frame(), table.name).take(rows).text(column).dropna()
    return bool(2 * cells.str.match(_DATE).sum() > len(cells))


def years(table: Table, column: str, notes: list[str]) -> Floats:
    """Return dates as years, to the day. One layout must read them all, and no other may read them differently."""
    cells = table.text(column).replace("-9", None)
    codes, distinct = pd.factorize(cells)
    days = pd.Series(distinct).str.extract(_DATE)[0].str.replace("[-/., ]+", "-", regex=True)
    readings = [pd.to_datetime(days, format=layout, errors="coerce") for layout in _LAYOUTS]
    dates = max(readings, key=pd.Series.count)
    advice = "Write dates as 2008-03-14, or NA if there is none. If they label batches, use --categorical."
    table.refuse(column, (codes >= 0) & dates.isna().to_numpy()[codes], advice)
    if any(other.notna().all() and (other != dates).any() for other in readings):
        raise InputError(
            f"{table.name}, column {column!r}: the dates {examples(distinct)} could have the day or the month first. "
            f"{advice}"
        )
    notes.append(f"Covariate {column!r} holds dates, from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}, in years.")
    since_1970 = ((dates - pd.Timestamp(1970, 1, 1)) / _YEAR).to_numpy()
    return np.where(codes >= 0, 1970 + since_1970[codes], np.nan)
