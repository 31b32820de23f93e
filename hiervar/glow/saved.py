"""Trained models as versioned JSON."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hiervar import __version__
from hiervar.errors import InputError
from hiervar.io.files import FilePath, existing_file
from hiervar.io.results import read_json, writable_file, write_json

FORMAT_VERSION = 1
_COMMANDS = {"effect-sizes": "train-b", "importance": "train-pi"}


def header(kind: str) -> dict[str, Any]:
    """Return the fields that say what a record is."""
    return {"kind": kind, "format_version": FORMAT_VERSION, "hiervar_version": __version__}


def free_path(path: FilePath, *, overwrite: bool) -> Path:
    """Return the path of a file that may be written."""
    target = writable_file(Path(path))
    if target.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite (overwrite=True in Python).")
    return target


@contextmanager
def whole_file(path: FilePath, *, overwrite: bool) -> Iterator[Path]:
    """Give a scratch file, and move it to `path` only once it is complete."""
    target = free_path(path, overwrite=overwrite)
    with TemporaryDirectory(prefix=".hiervar-", dir=target.parent) as scratch:
        yield Path(scratch, target.name)
        Path(scratch, target.name).replace(target)


def save_record(record: dict[str, Any], path: FilePath, *, overwrite: bool) -> None:
    """Write a model's record with today's date."""
    with whole_file(path, overwrite=overwrite) as scratch:
        write_json({"date": date.today().isoformat()} | record, scratch)


def load_record[M](path: FilePath, kind: str, build: Callable[[dict[str, Any]], M]) -> M:
    """Build a model from a file, if it is of this kind and this version of hiervar understands it."""
    record = read_json(existing_file(path))
    found = record.get("kind") if isinstance(record, dict) else None
    advice = f"Make one with: hiervar glow {_COMMANDS[kind]}"
    if found != kind or not isinstance(version := record.get("format_version"), int):
        other = f" but an {found} model" if found != kind and found in list(_COMMANDS) else ""
        raise InputError(f"{path} is not an {kind} model{other}. {advice}")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, newer than hiervar {__version__}. Upgrade hiervar.")
    try:
        model = build(record)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). {advice}") from error
    if (made_by := record.get("hiervar_version")) != __version__:
        warnings.warn(f"{path} was saved by hiervar {made_by}, and this is {__version__}.", stacklevel=3)
    return model
