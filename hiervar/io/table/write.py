"""Tables as hiervar saves them, and reads them back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow.csv

from hiervar.base.errors import InputError

# Spreadsheets run text that starts like this, unless an apostrophe comes first. Text that already has such
# apostrophes gets one more, so that reading can always take one off.
_FORMULA = r"'*[=+\-@\t\r](?s:.)"  # with \s, pandas would leave Arrow for Python's slower engine
_NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"  # which starts in that way, and is no formula


def write_table(table: pd.DataFrame, path: Path | BinaryIO) -> None:
    """Write tab-separated values at full precision. A missing value is an empty cell, since `NA` can be a name."""
    safe = _change_text(table, _escape)
    texts = [safe.columns.astype("str"), *(text for _, text in safe.select_dtypes("str").items())]
    # Arrow is many times quicker than pandas here. It quotes all text or none, so quote only if some cell must be.
    quoting = "needed" if any(text.str.contains(r'["\t\r\n]').any() for text in texts) else "none"
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style=quoting, quoting_header=quoting)
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(safe, preserve_index=False, nthreads=1), path, options)


def read_saved_table(path: Path, dtypes: Mapping[str, str]) -> pd.DataFrame:
    """Read back what `write_table` wrote, given the type of each column."""
    if not dtypes:
        return pd.DataFrame()
    try:
        cells = pd.read_csv(path, sep="\t", dtype="str", keep_default_na=False, na_values=[""])
        table = unescaped(cells)
        truths = {
            name: table[name].str.lower() == "true" for name, dtype in dtypes.items() if dtype in ("bool", "boolean")
        }
        truths = {name: truth.mask(table[name].isna()) for name, truth in truths.items()}
        return table.assign(**truths).astype(dtypes)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} has been changed or cut short since hiervar wrote it: {error}") from error


def unescaped(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the apostrophes that `write_table` added."""
    return _change_text(table, _unescape)


def _escape(text: pd.Series) -> pd.Series:
    is_formula = text.str.match(_FORMULA)
    return text.mask(is_formula & ~text.str.fullmatch(_NUMBER), "'" + text) if is_formula.any() else text


def _unescape(text: pd.Series) -> pd.Series:
    is_escaped = text.str.match(f"'{_FORMULA}")
    return text.mask(is_escaped, text.str[1:]) if is_escaped.any() else text


def _change_text(table: pd.DataFrame, change: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    table = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = change(table[name].astype("str"))
    return table.set_axis(change(pd.Series(table.columns, dtype="str")).array, axis="columns")
