"""Finished chunks on disk, and what --resume and --overwrite do with them."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.staging import SCRATCH, whole_file
from hiervar.base.version import __version__
from hiervar.io.files import read_json
from hiervar.io.output.folder import RECORD
from hiervar.pipeline.evidence import Evidence
from hiervar.pipeline.plan import Plan

MANIFEST = "manifest.json"
FORMAT_VERSION = 2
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
        for scratch in folder.glob(f"{SCRATCH}*"):
            shutil.rmtree(scratch)
        for path in [*folder.glob("*.chunk"), folder / MANIFEST]:
            path.unlink()
        with suppress(OSError):
            folder.rmdir()


def identity_of(plan: Plan) -> dict[str, str]:
    """Map what a run's chunks depend on, in words, to its fingerprint."""
    study, samples, chunks = plan.study, plan.study.samples, plan.chunks
    related = plan.nulls.relatives
    people = pd.DataFrame({"id": samples.ids, "study": samples.studies, "y": samples.y, "offset": samples.offset})
    return {
        "version of hiervar": f"{__version__}, chunk format {FORMAT_VERSION}",
        "the people, trait or covariates": fingerprint(people, plan.nulls.covariates, samples.predictions),
        "the genotypes": fingerprint(chunks.sites, *study.source.stamp()),
        "the genes or scores": fingerprint(chunks.variants, chunks.starts),
        "the relatives or the background": fingerprint(
            related and related.relationship.indices,
            related and related.relationship.data,
            vars(plan.confounding.background),
        ),
        "the options": fingerprint(plan.settings.of_chunks(), study.masks),
        "the command": fingerprint(plan.settings.model is not None),
    }


class Checkpoints:
    """The evidence of one run's chunks, by number."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder, self.identity = folder, identity_of(plan)
        if holds_chunks(folder):
            saved = read_json(folder / MANIFEST)
            if changed := [name for name, digest in self.identity.items() if saved.get(name) != digest]:
                raise InputError(
                    f"The unfinished run in {folder} cannot go on, because it differs in: {'; '.join(changed)}. "
                    "Restore what it had, or start again with --overwrite (in Python, use another folder)."
                )

    def __contains__(self, number: int) -> bool:
        return holds_chunks(self.folder) and (self.folder / f"{number}.chunk").exists()

    def __getitem__(self, number: int) -> Evidence:
        return Evidence.read((self.folder / f"{number}.chunk").read_bytes())

    def __setitem__(self, number: int, evidence: Evidence) -> None:
        if not holds_chunks(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._keep(MANIFEST, lambda file: file.write(json.dumps(self.identity, indent=2).encode()))
        self._keep(f"{number}.chunk", evidence.write)

    def _keep(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        with whole_file(self.folder / name, overwrite=True) as scratch, scratch.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the name without the content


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
