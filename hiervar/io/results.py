"""The files of a results folder, and how they get there without harming anything else in it."""

import json
import os
import platform
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow.csv

from hiervar import __version__
from hiervar.errors import InputError

FORMAT_VERSION = 1
RECORD = "run.json"
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "pymc", "pytensor", "nutpie", "arviz", "cyvcf2", "pgenlib")

# Spreadsheets run text that starts like this, unless an apostrophe comes first. Text that already has such
# apostrophes gets one more, so that reading can always take one off.
_FORMULA = r"'*[=+\-@\t\r][\s\S]"


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write tab-separated values at full precision. A missing value is an empty cell, since `NA` can be a name."""
    safe = _replace_in_text(table, f"^({_FORMULA})", r"'\1")
    texts = [safe.columns.astype("str"), *(text for _, text in safe.select_dtypes("str").items())]
    # Arrow is many times quicker than pandas here. It quotes all text or none, so quote only if some cell must be.
    quoting = "needed" if any(text.str.contains(r'["\t\r\n]').any() for text in texts) else "none"
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style=quoting, quoting_header=quoting)
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(safe, preserve_index=False, nthreads=1), path, options)


def read_table(path: Path, dtypes: Mapping[str, str]) -> pd.DataFrame:
    """Read back what `write_table` wrote, given the type of each column."""
    if not dtypes:
        return pd.DataFrame()
    try:
        cells = pd.read_csv(path, sep="\t", dtype="str", keep_default_na=False, na_values=[""])
        table = _replace_in_text(cells, f"^'({_FORMULA})", r"\1")
        truths = {
            name: table[name].str.lower() == "true" for name, dtype in dtypes.items() if dtype in ("bool", "boolean")
        }
        return table.assign(**{name: truth.mask(table[name].isna()) for name, truth in truths.items()}).astype(dtypes)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} has been changed or cut short since hiervar wrote it: {error}") from error


def _replace_in_text(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    table = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = text = table[name].astype("str")
        if text.str.match(pattern).any():  # far quicker than replacing nothing
            table[name] = text.str.replace(pattern, replacement, regex=True)
    return table.set_axis(table.columns.astype("str").str.replace(pattern, replacement, regex=True), axis="columns")


def write_json(content: Mapping[str, Any], path: Path) -> None:
    """Write a dictionary that may hold paths and NumPy values."""

    def plain(value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()

    path.write_text(json.dumps(content, indent=2, default=plain) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not the JSON that hiervar writes: {error}") from error


def package_versions() -> dict[str, str]:
    """Return the versions of hiervar and of what its numbers depend on."""
    return {"hiervar": __version__, "python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def make_record(tables: Mapping[str, pd.DataFrame], files: Collection[str], info: Mapping[str, Any]) -> dict[str, Any]:
    """Return the content of run.json. Column types are recorded because users' scores are declared nowhere else."""
    return {
        "format_version": FORMAT_VERSION,
        "versions": package_versions(),
        "info": info,
        "files": list(files),
        "columns": {name: table.dtypes.astype(str).to_dict() for name, table in tables.items()},
    }


def read_record(folder: Path) -> dict[str, Any]:
    """Return the content of a folder's run.json, if this version of hiervar understands it."""
    path = folder / RECORD
    if not path.is_file():
        raise InputError(f"{folder} holds no hiervar results: there is no {path}. Name the folder given as --out.")
    record = read_json(path)
    found = record.get("format_version") if isinstance(record, dict) else None
    if isinstance(found, int) and found > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found}, and hiervar {__version__} knows versions up to {FORMAT_VERSION}. "
            "Upgrade hiervar."
        )
    if found != FORMAT_VERSION or not {"info", "files", "columns"} <= record.keys():
        raise InputError(f"{path} was not written by hiervar. Choose another folder.")
    return record


def check_folder(folder: Path, files: Collection[str], *, overwrite: bool) -> list[Path]:
    """Refuse a folder that cannot take these files, and return the earlier results that they would replace."""
    home = _nearest_existing(folder)
    if not home.is_dir() or not os.access(home, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write results to {folder}: {home} is not a folder that you can write to.")
    # A name alone proves nothing: genes.tsv may be the user's own gene list. Ours are those that run.json lists.
    own = read_record(folder)["files"] if (folder / RECORD).exists() else []
    if own and not overwrite:
        raise InputError(
            f"{folder} already holds results. Choose another folder, "
            "or replace them with --overwrite (overwrite=True in Python)."
        )
    if foreign := [name for name in files if name not in own and (folder / name).exists()]:
        raise InputError(
            f"{folder} has files that hiervar did not write and will not replace: {', '.join(foreign)}. "
            "Move them, or choose another folder."
        )
    return [path for path in folder.iterdir() if path.name in own] if own else []


@contextmanager
def staged(folder: Path, files: Collection[str], *, overwrite: bool) -> Iterator[Path]:
    """Give a scratch folder to write `files` in, and move them into `folder` only once all are complete."""
    earlier = check_folder(folder, files, overwrite=overwrite)
    with TemporaryDirectory(prefix=".hiervar-", dir=_nearest_existing(folder)) as scratch:
        yield Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        # In this order a kill never mixes two runs, nor leaves a file that run.json does not own.
        for path in earlier:
            if path.name != RECORD:
                path.unlink()
        for name in sorted(files, key=lambda name: name != RECORD):
            Path(scratch, name).replace(folder / name)


def writable_file(path: str | Path) -> Path:
    """Return the path of a file to write, or say why it cannot be written."""
    path = Path(path).expanduser()
    if path.is_dir() or not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}. Name a file in a folder that exists and that you can write to.")
    return path


def _nearest_existing(folder: Path) -> Path:
    """Scratch files go here, on the same file system as their destination, so that moving them is atomic."""
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
