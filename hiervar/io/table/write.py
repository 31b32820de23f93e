"""Tables as hiervar saves them, and reads them back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow.compute
import pyarrow.csv
from zlib_ng import zlib_ng

from hiervar.base.errors import InputError

# Spreadsheets run text that starts like this, unless an apostrophe comes first. Text that already has such
# apostrophes gets one more, so that reading can always take one off.
_FORMULA = r"'*[=+\-@\t\r](?s:.)"  # with \s, pandas would leave Arrow for Python's slower engine
_NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"  # which starts in that way, and is no formula
_ARROW_TYPES = {"float64": "float64", "int64": "int64", "bool": "bool", "boolean": "bool"}  # others are read as text


def write_table(table: pd.DataFrame, path: Path | BinaryIO) -> None:
    """Write tab-separated values at full precision. A missing value is an empty cell, since `NA` can be a name."""
    cells, options = _as_arrow(table)
    pyarrow.csv.write_csv(cells, path, options)


def text_blocks(table: pd.DataFrame, rows: int) -> Iterator[pyarrow.Buffer]:
    """Yield what `write_table` writes: first the header, and then so many rows at a time."""
    cells, options = _as_arrow(table)
    yield as_text(cells.slice(0, 0), options)
    options.include_header = False
    for start in range(0, len(cells), rows):
        yield as_text(cells.slice(start, rows), options)


def as_text(cells: pyarrow.Table, options: pyarrow.csv.WriteOptions) -> pyarrow.Buffer:
    text = pyarrow.BufferOutputStream()
    pyarrow.csv.write_csv(cells, text, options)
    return text.getvalue()


def _as_arrow(table: pd.DataFrame) -> tuple[pyarrow.Table, pyarrow.csv.WriteOptions]:
    safe = _change_text(table, _escape)
    texts = [safe.columns.astype("str"), *(text for _, text in safe.select_dtypes("str").items())]
    # Arrow is many times quicker than pandas here. It quotes all text or none, so quote only if some cell must be.
    quoting = "needed" if any(text.str.contains(r'["\t\r\n]').any() for text in texts) else "none"
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style=quoting, quoting_header=quoting)
    return pyarrow.Table.from_pandas(safe, preserve_index=False, nthreads=1), options


def read_saved_table(path: Path, dtypes: Mapping[str, str], text: bytes | None = None) -> pd.DataFrame:
    """Read back what `write_table` wrote, given the type of each column: the whole file, or this `text` from it."""
    if not dtypes:
        return pd.DataFrame()
    names = _escape(pd.Series(list(dtypes), dtype="str"))
    types = {
        name: _ARROW_TYPES.get(dtype.lower(), "large_string")
        for name, dtype in zip(names, dtypes.values(), strict=True)
    }
    parsing = pyarrow.csv.ParseOptions(delimiter="\t", newlines_in_values=True)
    converting = pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
    with reading_saved(path), pyarrow.input_stream(path if text is None else pyarrow.py_buffer(text)) as source:
        cells = pyarrow.csv.read_csv(source, parse_options=parsing, convert_options=converting)
        nullable = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.bool_(): pd.BooleanDtype()}
        table = cells.to_pandas(types_mapper=nullable.get, self_destruct=True)
        return unescaped(table).astype(dtypes)


@contextmanager
def reading_saved(path: Path) -> Iterator[None]:
    """Turn the failure to read a saved table into an InputError."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing, and is one of the results. Put it back under that name.") from error
    except PermissionError:
        raise
    except (KeyError, ValueError, OSError, EOFError, zlib_ng.error) as error:  # type: ignore[misc]  # zlib-ng's stubs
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
