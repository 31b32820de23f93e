"""CPU seconds to read a cohort's genotypes as `hiervar screen` does, beside plink2's import of the same file.

    python benchmarks/read_vcf.py FOLDER

FOLDER holds an indexed cohort.vcf.gz with GT alone, and an indexed cohort.bcf. The file with GT:AD:DP:GQ:PL is made
from the VCF's first records. "again" is what a worker pays, which has no calls kept and reads the file again.
"""

import argparse
import os
import pickle
import subprocess
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pysam

from hiervar.io.genotypes.detect import GenotypeFiles
from hiervar.io.genotypes.vcf.lines import long_lines
from hiervar.pipeline.chunks import CHUNK_VARIANTS

DEEP_CALLS = 20_000_000
DEEP_FIELDS = {"AD": "R", "DP": "1", "GQ": "1", "PL": "G"}


def write_deep(source: Path, path: Path, n_people: int) -> Path:
    """Give each call the fields that a variant caller writes, with widths that vary."""
    rng = np.random.default_rng(1)
    depths = rng.poisson(30, 2 * n_people)
    tails = [f":{d},0:{d}:{min(99, 3 * d)}:0,{3 * d},{30 * d + rng.integers(30)}".encode() for d in depths]
    with pysam.BGZFile(str(path), "wb", index=None) as out:
        lines = (line for _, line in long_lines(source))
        while (line := next(lines)).startswith(b"##"):
            out.write(line)
        for key, number in DEEP_FIELDS.items():
            out.write(f'##FORMAT=<ID={key},Number={number},Type=Integer,Description="">\n'.encode())
        out.write(line)
        for line in islice(lines, DEEP_CALLS // n_people):
            cells = line.rstrip().split(b"\t")
            calls = map(bytes.__add__, cells[9:], tails[rng.integers(n_people) :])
            out.write(b"\t".join([*cells[:8], ":".join(["GT", *DEEP_FIELDS]).encode(), *calls]) + b"\n")
    return Path(pysam.tabix_index(str(path), preset="vcf"))


def hiervar_seconds(path: Path) -> list[float]:
    """Time the header and sites, the genotypes, and the genotypes again in a copy of the source."""
    times = [time.process_time()]
    files = GenotypeFiles(path)
    source = files.source(np.arange(len(files.ids)))
    sites = source.listing().sites
    times.append(time.process_time())
    for reader in (source, pickle.loads(pickle.dumps(source))):
        for first in range(0, len(sites), CHUNK_VARIANTS):
            reader.read(sites.iloc[first : first + CHUNK_VARIANTS])
        times.append(time.process_time())
    return np.diff(times).tolist()


def plink_seconds(path: Path, scratch: Path) -> float:
    kind = "--bcf" if path.suffix == ".bcf" else "--vcf"
    before = os.times()
    command = ["plink2", "--silent", "--threads", "1", "--memory", "2000", kind, path, "--out", scratch / "imported"]
    subprocess.run([str(word) for word in command], check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    vcf = folder / "cohort.vcf.gz"
    with TemporaryDirectory() as name:
        scratch = Path(name)
        deep = write_deep(vcf, scratch / "deep.vcf.gz", len(GenotypeFiles(vcf).ids))
        hiervar_seconds(Path(__file__).parents[1] / "data" / "cohort.vcf.gz")  # compiles or loads the kernels
        print(f"{'':16}", *(f"{title:>9}" for title in ("sites", "genotypes", "total", "plink2", "ratio", "again")))
        for label, path in {"GT": vcf, "GT:AD:DP:GQ:PL": deep, "BCF": folder / "cohort.bcf"}.items():
            (sites, genotypes, again), plink = hiervar_seconds(path), plink_seconds(path, scratch)
            figures = sites, genotypes, sites + genotypes, plink, (sites + genotypes) / plink, again
            print(f"{label:16}", *(f"{figure:9.2f}" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
