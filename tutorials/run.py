"""Run notebooks from top to bottom, and exit with 1 if any fails: python tutorials/run.py [--save] NOTEBOOK..."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

CELL_TIMEOUT = 900  # seconds; only a cell that hangs gets near it


def run(path: Path, *, save: bool) -> None:
    """Run a notebook in its own folder. A notebook that fails is never saved."""
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook, timeout=CELL_TIMEOUT, kernel_name="python3", record_timing=False, coalesce_streams=True
    )
    with TemporaryDirectory() as sockets:  # so that the kernel opens no network port
        client.config.KernelManager.update(transport="ipc", ip=f"{sockets}/kernel")
        client.execute(cwd=path.parent)
    if save:
        nbformat.write(notebook, path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--save", action="store_true", help="replace each notebook's saved output")
    options, failures = parser.parse_args(), 0
    for path in options.notebooks:
        try:
            run(path, save=options.save)
        except CellExecutionError as error:
            failures += 1
            print(f"{path}: failed\n{error}", file=sys.stderr, flush=True)
        else:
            print(f"{path}: ok", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
