"""Add a few ordinary files to a folder: all of them or none."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hiervar.errors import InputError
from hiervar.io.results import check_folder


def check_new_files(folder: Path, names: Collection[str], *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot take these files. Not even `overwrite` replaces one of the `inputs`."""
    check_folder(folder, (), overwrite=True)
    present, read = [name for name in names if (folder / name).exists()], {p.expanduser().resolve() for p in inputs}
    if kept := [name for name in present if (folder / name).resolve() in read or (folder / name).is_dir()]:
        raise InputError(f"{folder / kept[0]} is an input or a folder, and is never replaced. Choose another folder.")
    if present and not overwrite:
        raise InputError(f"{folder} already has {', '.join(present)}. Choose another folder, or add --overwrite.")


@contextmanager
def new_files(folder: Path, names: Collection[str], *, overwrite: bool) -> Iterator[Path]:
    """Give a scratch folder to write these files in, and move them into `folder` once all are complete."""
    check_new_files(folder, names, overwrite=overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".hiervar-", dir=folder) as scratch:
        yield Path(scratch)
        for name in names:
            Path(scratch, name).replace(folder / name)
