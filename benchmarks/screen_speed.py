"""CPU time and memory of the default screen, beside REGENIE's single-variant and three-mask runs.

    python benchmarks/screen_speed.py [COHORT...] [--regenie PATH]

A cohort is a folder that make_cohort.py wrote, by default each of the two standard ones.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from make_cohort import STANDARD_GENES, standard_cohort
from processes import COVARIATES, cost_of, hiervar_on


def regenie_cost(program: str, cohort: Path, out: str) -> tuple[float, float]:
    people, numeric = cohort / "pheno.tsv", ",".join(name for name in COVARIATES if name != "study")
    single = [program, "--step", 2, "--ignore-pred", "--threads", 1, "--pgen", cohort / "cohort", "--bt", "--firth"]
    single += ["--approx", "--minMAC", 1, "--bsize", 400, "--phenoFile", people, "--phenoCol", "case", "--out", out]
    single += ["--covarFile", people, "--covarColList", numeric, "--catCovarList", "study"]
    genes = ["--anno-file", cohort / "regenie.anno", "--set-list", cohort / "regenie.setlist", "--aaf-bins", 0.01]
    genes += ["--mask-def", cohort / "regenie.masks3", "--vc-tests", "skat,skato,acatv,acato", "--vc-maxAAF", 0.01]
    costs = [cost_of(*single), cost_of(*single, *genes)]
    return sum(cost.cpu for cost in costs), max(cost.megabytes for cost in costs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohorts", nargs="*", type=Path)
    parser.add_argument("--regenie", metavar="PATH")
    options, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        for cohort in options.cohorts or map(standard_cohort, STANDARD_GENES):
            ours = min(cost_of(*hiervar_on(cohort, "screen", f"{scratch}/ours", "--jobs", 1)) for _ in range(3))
            row = {"CPU s": ours.cpu, "MB": ours.megabytes}
            if options.regenie:
                seconds, megabytes = regenie_cost(options.regenie, cohort, f"{scratch}/peer")
                row |= {"REGENIE CPU s": seconds, "REGENIE MB": megabytes, "times faster": seconds / ours.cpu}
            variants = len(pd.read_csv(cohort / "annotations.tsv", sep="\t"))
            rows[f"{cohort.name}, {variants:,} variants"] = row
    print(pd.DataFrame(rows).T.round(1).to_string())
