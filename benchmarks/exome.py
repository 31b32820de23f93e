"""Time `hiervar run` on an exome, on one core and on two.

    python benchmarks/exome.py [OUT] [--genes 200 2000 18000] [--jobs 1 2] [--people 20000]
        [--per-gene 100] [--beside CHECKOUT]

simulated_exome.py describes the genes. A tenth of the people are siblings, and one gene in 200 has a common signal. OUT
receives the files, and is build/benchmarks/exomes by default. `--beside` times another version's checkout too.
"""

import argparse
from pathlib import Path

import pandas as pd
from make_cohort import BUILD
from processes import cost_of, hiervar_on
from simulated_exome import draw_cohort, draw_variants, each_variant, with_common_signals, write_study

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", nargs="?", type=Path, default=BUILD / "exomes")
    parser.add_argument("--genes", type=int, nargs="+", default=[200, 2000, 18000])
    parser.add_argument("--jobs", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--people", type=int, default=20_000)
    parser.add_argument("--per-gene", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    for genes in options.genes:
        variants = draw_variants(genes, options.people, options.seed, options.per_gene)
        active = variants["gene"][variants["effect"] > 0].unique()
        exome = options.out.resolve() / f"{genes}x{options.per_gene}-{options.people}-{options.seed}"
        if not (exome / "annotations.tsv").exists():
            variants = with_common_signals(variants, genes // 200, options.seed)
            source, people = draw_cohort(variants, options.people, options.seed, options.people // 20 * 2)
            write_study(variants, each_variant(source), people, exome)
        print(f"{genes} genes, {len(variants):,} variants, {options.people:,} people")
        for code in [None, options.beside] if options.beside else [None]:
            for jobs in options.jobs:
                out = exome / ("other-results" if code else "results")
                cost = cost_of(*hiervar_on(exome, "run", str(out), "--jobs", jobs), code=code)
                likely = pd.read_csv(out / "genes.tsv", sep="\t").query("probability > 0.9")["gene"]
                true, written = likely.isin(active).sum(), sum(file.stat().st_size for file in out.iterdir()) / 2**20
                print(
                    f"  {code or 'this version'}, {jobs} jobs: {cost.wall:.0f} s, {cost.cpu:.0f} CPU s, "
                    f"{cost.megabytes:.0f} MB, {cost.largest:.0f} in one process, {written:.0f} MB written; "
                    f"{true} of {len(active)} genes above 0.9, and {len(likely) - true} others",
                    flush=True,
                )
