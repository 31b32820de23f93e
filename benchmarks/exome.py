"""Time `hiervar run` on an exome, on one core and on two.

    python benchmarks/exome.py [COHORT [OUT]] [--genes 200 2000 18000] [--jobs 1 2]

COHORT is a folder that make_cohort.py wrote, by default the one of 20,000 people. Its genes are repeated along the
genome until there are enough. The first ten copies keep their people and so their signal; in the others the people are
rotated. OUT receives these exomes, and is build/benchmarks/exomes by default.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from make_cohort import BUILD, standard_cohort
from pgenlib import PgenReader, PgenWriter
from processes import cost_of, hiervar_on

COPIES_WITH_SIGNAL = 10


def write_exome(cohort: Path, out: Path, genes: int) -> None:
    one = pd.read_csv(cohort / "annotations.tsv", sep="\t")[["pos", "ref", "alt", "gene", "consequence", "cadd_phred"]]
    copies, people = genes // one["gene"].nunique(), len(pd.read_csv(cohort / "cohort.psam", sep="\t"))
    calls = np.empty((len(one), people), np.int8)
    with PgenReader(bytes(cohort / "cohort.pgen")) as reader:
        reader.read_range(0, len(one), calls)
    out.mkdir(parents=True, exist_ok=True)
    with PgenWriter(bytes(out / "cohort.pgen"), people, copies * len(one), nonref_flags=False) as writer:
        for copy in range(copies):
            writer.append_biallelic_batch(np.roll(calls, 101 * copy * (copy >= COPIES_WITH_SIGNAL), axis=1))
    for name in ("cohort.psam", "pheno.tsv"):
        shutil.copy(cohort / name, out)
    length = one["pos"].max() + 1_000_000
    table = pd.concat(
        one.assign(chrom=1 + copy // 5, pos=one["pos"] + copy % 5 * length, gene=one["gene"] + f"_{copy}")
        for copy in range(copies)
    )
    sites = table[["chrom", "pos", "ref", "alt"]].set_axis(["#CHROM", "POS", "REF", "ALT"], axis=1)
    sites.insert(2, "ID", ".")
    sites.to_csv(out / "cohort.pvar", sep="\t", index=False)
    table.to_csv(out / "annotations.tsv", sep="\t", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohort", nargs="?", type=Path)
    parser.add_argument("out", nargs="?", type=Path, default=BUILD / "exomes")
    parser.add_argument("--genes", type=int, nargs="+", default=[200, 2000, 18000])
    parser.add_argument("--jobs", type=int, nargs="*", default=[1, 2])
    options = parser.parse_args()
    cohort = options.cohort or standard_cohort(20_000)
    for genes in options.genes:
        exome = options.out / f"{cohort.resolve().name}-{genes}-genes"
        if not (exome / "annotations.tsv").exists():
            write_exome(cohort, exome, genes)
        print(f"{genes} genes, {len(pd.read_csv(exome / 'cohort.pvar', sep='\t')):,} variants")
        for jobs in options.jobs:
            cost = cost_of(*hiervar_on(exome, "run", str(exome / "results"), "--jobs", jobs))
            print(f"  {jobs} jobs: {cost.wall:.0f} s, {cost.cpu:.0f} CPU s, {cost.megabytes:.0f} MB", flush=True)
