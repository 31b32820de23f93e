"""Finished chunks on disk, and what --resume and --overwrite do with them."""

import hashlib
import json
import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.version import __version__
from hiervar.io.output.folder import RECORD

MANIFEST = "manifest.json"
_OWN_FILES = (MANIFEST, "*.chunk", "*.partial")

UNFINISHED = "unfinished"


def fingerprint(*parts: Any) -> str:
    """Return a short digest of tables, arrays and values that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            digest.update(repr(part.columns.tolist()).encode())
            part = pd.util.hash_pandas_object(part, index=False, categorize=False).to_numpy()
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part, default=str).encode())
    return digest.hexdigest()[:16]


def holds_chunks(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def discard(folder: Path) -> None:
    """Remove the chunks, and the folder if nothing else is in it."""
    if holds_chunks(folder):
        for pattern in reversed(_OWN_FILES):
            for path in folder.glob(pattern):
                path.unlink()
        with suppress(OSError):
            folder.rmdir()


class Checkpoints:
    """One run's chunks, by number. `identity` maps what the results depend on, in words, to its fingerprint."""

    def __init__(self, folder: Path, identity: Mapping[str, str]) -> None:
        self.folder, self.identity = folder, {"version of hiervar": __version__, **identity}
        if holds_chunks(folder):
            saved = json.loads((folder / MANIFEST).read_bytes())
            if changed := [name for name, digest in self.identity.items() if saved.get(name) != digest]:
                raise InputError(
                    f"The unfinished run in {folder} cannot go on, because it differs in: {'; '.join(changed)}. "
                    "Restore what it had, or start again with --overwrite (in Python, use another folder)."
                )

    def __contains__(self, number: int) -> bool:
        return holds_chunks(self.folder) and (self.folder / f"{number}.chunk").exists()

    def __getitem__(self, number: int) -> Any:
        return pickle.loads((self.folder / f"{number}.chunk").read_bytes())

    def __setitem__(self, number: int, result: Any) -> None:
        if not holds_chunks(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _whole_or_absent(self.folder / MANIFEST) as file:
                file.write(json.dumps(self.identity, indent=2).encode())
        with _whole_or_absent(self.folder / f"{number}.chunk") as file:
            pickle.dump(result, file)


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[Any]:
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave the name without the content
    partial.replace(path)


def is_complete(folder: Path) -> bool:
    return (folder / RECORD).exists() and not holds_chunks(folder / UNFINISHED)


def may_replace(folder: Path, *, overwrite: bool, resume: bool) -> bool:
    """Say if earlier results in the folder may go. A run that was interrupted had leave to replace them."""
    interrupted = holds_chunks(folder / UNFINISHED)
    if interrupted and not (overwrite or resume):
        raise InputError(f"{folder} holds an unfinished run. Go on with --resume, or start again with --overwrite.")
    return overwrite or interrupted


@contextmanager
def keeping_chunks(folder: Path, *, resume: bool) -> Iterator[Path]:
    """Give the folder for chunks. They outlast an interruption, but not a first run's bad input."""
    chunks, existed = folder / UNFINISHED, folder.exists()
    if not resume:
        discard(chunks)
    try:
        yield chunks
    except InputError:
        if not resume:
            discard(chunks)
            if not existed:
                with suppress(OSError):
                    folder.rmdir()
        raise
