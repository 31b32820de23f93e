"""The files of a results folder, and how they get there without harming anything else in it."""

import platform
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.staging import SCRATCH, check_writable_folder, staged
from hiervar.base.version import __version__
from hiervar.io.files import read_json

FORMAT_VERSION = 2  # which added the gzipped tables of large results, and compressed the posterior
RECORD = "run.json"
_SCRATCH = f"{SCRATCH}results-"
_LONGEST_STEM = 80
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "pymc", "pytensor", "nutpie", "arviz", "cyvcf2", "pgenlib")


def package_versions() -> dict[str, str]:
    """Return the versions of hiervar and of what its numbers depend on."""
    return {"hiervar": __version__, "python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def make_record(
    tables: Mapping[str, pd.DataFrame], files: Collection[str], info: Mapping[str, Any], fingerprints: Mapping[str, str]
) -> dict[str, Any]:
    """Return the content of run.json. Column types are recorded because users' scores are declared nowhere else."""
    return {
        "format_version": FORMAT_VERSION,
        "versions": package_versions(),
        "info": info,
        "fingerprints": fingerprints,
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
    if found not in range(1, FORMAT_VERSION + 1) or not {"info", "files", "columns"} <= record.keys():
        raise InputError(f"{path} was not written by hiervar. Choose another folder.")
    return record


def own_files(folder: Path) -> list[str]:
    """Return the files that run.json lists. A name alone proves nothing: genes.tsv may be the user's own gene list."""
    return read_record(folder)["files"] if (folder / RECORD).exists() else []


def free_names(folder: Path, stems: Iterable[str], suffix: str) -> list[str]:
    """Return a file name for each stem that any disk takes, and that differs in more than case from all others.

    Such names are known only when a run is over, too late to refuse the folder. So they take a number, and leave a
    user's file alone. Those of earlier results are used again.
    """
    check_writable_folder(folder)
    own, present = own_files(folder), [path.name for path in folder.glob("*")]
    names: list[str] = []

    def is_free(name: str) -> bool:
        others = [other for other in present if other != name or other not in own]
        return name.casefold() not in map(str.casefold, [*others, *names])

    for stem in stems:
        safe = re.sub(r"[^A-Za-z0-9.-]+", "_", stem)[:_LONGEST_STEM]
        numbers = chain([""], (f"_{number}" for number in count(2)))
        names.append(next(filter(is_free, (f"{safe}{number}{suffix}" for number in numbers))))
    return names


def check_folder(folder: Path, files: Collection[str], *, overwrite: bool, inputs: Collection[Path] = ()) -> list[Path]:
    """Refuse a folder that cannot take these files, and return the earlier results that they would replace.

    Not even `overwrite` replaces one of the `inputs`, which are real paths.
    """
    check_writable_folder(folder)
    own = own_files(folder)
    if read := [name for name in own if (folder / name).resolve() in inputs]:
        raise InputError(
            f"{folder / read[0]} is an input of this run, and new results in {folder} would replace it. "
            "Copy it elsewhere, or choose another folder."
        )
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


def staged_results(
    folder: Path, files: Collection[str], *, overwrite: bool, inputs: Collection[Path]
) -> AbstractContextManager[Path]:
    """Give a scratch folder to write `files` in, which then take the place of any earlier results."""
    earlier = [path for path in check_folder(folder, files, overwrite=overwrite, inputs=inputs) if path.name != RECORD]
    # In this order a kill never mixes two runs, nor leaves a file that run.json does not own.
    return staged(folder, sorted(files, key=lambda name: name != RECORD), replacing=earlier, prefix=_SCRATCH)


def remove_half_written(folder: Path) -> None:
    """Remove what a run left if it was killed while it saved its results."""
    for scratch in folder.glob(f"{_SCRATCH}*"):
        shutil.rmtree(scratch)
