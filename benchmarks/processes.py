"""Run a command and measure it."""

import compileall
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

COVARIATES = ["age", "sex", "study", *(f"PC{number}" for number in range(1, 11))]


class Cost(NamedTuple):
    user: float
    cpu: float
    wall: float
    megabytes: float
    largest: float  # megabytes of one process


def cost_of(*command: object, code: Path | None = None, **variables: str) -> Cost:
    """Return the seconds and the peak memory of a command and its child processes together.

    `code` is another checkout of hiervar to run, and `variables` are added to the environment.
    """
    compileall.compile_dir((code or Path(__file__).resolve().parents[1]) / "hiervar", quiet=1)  # as installing does
    start, peak, largest = time.perf_counter(), 0, 0
    process = psutil.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, cwd=code, env=os.environ | variables
    )
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            sizes = [each.memory_info().rss for each in [process, *process.children(recursive=True)]]
            peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
        time.sleep(0.05)
    _, status, usage = ended
    if status:
        raise SystemExit(f"{command[0]} failed")
    seconds = usage.ru_utime, usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    return Cost(*seconds, peak / 2**20, largest / 2**20)


def hiervar_on(cohort: Path, command: str, out: str, *options: object, genotypes: str = "cohort.pgen") -> list[object]:
    """Return the command line for a folder that make_cohort.py wrote."""
    files = ["--genotypes", cohort / genotypes, "--phenotypes", cohort / "pheno.tsv"]
    files += ["--annotations", cohort / "annotations.tsv", "--out", out, "--overwrite", "--quiet"]
    return [
        sys.executable,
        "-m",
        "hiervar",
        command,
        *files,
        "--trait",
        "case",
        "--covariates",
        ",".join(COVARIATES),
        *options,
    ]
