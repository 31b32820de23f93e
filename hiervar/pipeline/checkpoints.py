"""Finished chunks on disk, and what --resume and --overwrite do with them."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hiervar.base.errors import InputError
from hiervar.base.staging import SCRATCH, whole_file
from hiervar.io.files import read_json
from hiervar.io.output.folder import RECORD, read_record, remove_half_written
from hiervar.pipeline.evidence import Evidence
from hiervar.pipeline.fingerprints import differences, fingerprint, of_chunks
from hiervar.pipeline.plan import Plan

MANIFEST = "manifest.json"
UNFINISHED = "unfinished"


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


class Checkpoints:
    """The evidence of one run's chunks, by number."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder, self.fingerprints = folder, of_chunks(plan)
        # Chunks carry their run's name, so that none is taken for another's even where a folder cannot be locked.
        self._run = fingerprint(self.fingerprints)
        if holds_chunks(folder) and (changed := differences(read_json(folder / MANIFEST), self.fingerprints)):
            raise InputError(
                f"The unfinished run in {folder} cannot go on, because it differs in: {changed}. Restore what it "
                "had, or start again with --overwrite in place of --resume (in Python, use another folder)."
            )

    def __contains__(self, number: int) -> bool:
        return holds_chunks(self.folder) and (self.folder / self._name(number)).exists()

    def __getitem__(self, number: int) -> Evidence:
        return Evidence.read((self.folder / self._name(number)).read_bytes())

    def __setitem__(self, number: int, evidence: Evidence) -> None:
        if not holds_chunks(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._keep(MANIFEST, lambda file: file.write(json.dumps(self.fingerprints, indent=2).encode()))
        self._keep(self._name(number), evidence.write)

    def _name(self, number: int) -> str:
        return f"{self._run}-{number}.chunk"

    def _keep(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        with whole_file(self.folder / name, overwrite=True) as scratch, scratch.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the name without the content


def is_complete(folder: Path) -> bool:
    """Say if a folder holds all the files of a run, and no later run was begun there."""
    if not (folder / RECORD).exists() or holds_chunks(folder / UNFINISHED):
        return False
    return all((folder / name).exists() for name in read_record(folder)["files"])


def check_same_run(folder: Path, fingerprints: Mapping[str, str]) -> None:
    """Refuse to take a folder's complete results for those of a run that asks for something else."""
    remedy = "Choose another folder, or replace them with --overwrite in place of --resume."
    if not (saved := read_record(folder).get("fingerprints")):
        raise InputError(f"The results in {folder} were saved from Python or by an older hiervar. {remedy}")
    if changed := differences(saved, fingerprints):
        raise InputError(f"The results in {folder} are of another run, which differs in: {changed}. {remedy}")


def may_replace(folder: Path, *, overwrite: bool, resume: bool) -> bool:
    """Say if earlier results in the folder may go. A run that was interrupted had leave to replace them."""
    interrupted = holds_chunks(folder / UNFINISHED)
    if interrupted and not (overwrite or resume):
        raise InputError(f"{folder} holds an unfinished run. Go on with --resume, or start again with --overwrite.")
    return overwrite or interrupted


@contextmanager
def keeping_chunks(folder: Path, *, resume: bool) -> Iterator[Path]:
    """Give the folder for chunks. They outlast an interruption, but not a first run's bad input.

    The caller holds the lock, so whatever lies half written in the folder is a dead run's.
    """
    chunks, existed = folder / UNFINISHED, folder.exists()
    remove_half_written(folder)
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
