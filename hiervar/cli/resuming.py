"""Where a command keeps its finished chunks, and what --resume and --overwrite do with them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hiervar.checkpoints import discard, holds_chunks
from hiervar.errors import InputError
from hiervar.io.results import RECORD

UNFINISHED = "unfinished"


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
