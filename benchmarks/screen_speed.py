"""CPU time and memory of the default screen, beside REGENIE's single-variant and three-mask runs.

    python benchmarks/screen_speed.py [COHORT...] [--regenie PATH]

A cohort is a folder that make_cohort.py wrote, by default each of the two standard ones. Without REGENIE, its stated
times on those two are scaled by how long plink2 takes here to import the same VCF.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from make_cohort import STANDARD_GENES, standard_cohort
from processes import COVARIATES, cost_of, hiervar_on

# By number of people: REGENIE 4.1.2's CPU seconds and megabytes, and plink2's seconds, on a 2.8 GHz Xeon.
STATED = {20_000: (5.7 + 106, 131, 5.7), 200_000: (17 + 50, 866, 11)}


def measured_regenie(program: str, cohort: Path, out: str) -> tuple[float, float]:
    people, numeric = cohort / "pheno.tsv", ",".join(name for name in COVARIATES if name != "study")
    single = [program, "--step", 2, "--ignore-pred", "--threads", 1, "--pgen", cohort / "cohort", "--bt", "--firth"]
    single += ["--approx", "--minMAC", 1, "--bsize", 400, "--phenoFile", people, "--phenoCol", "case", "--out", out]
    single += ["--covarFile", people, "--covarColList", numeric, "--catCovarList", "study"]
    genes = ["--anno-file", cohort / "regenie.anno", "--set-list", cohort / "regenie.setlist", "--aaf-bins", 0.01]
    genes += ["--mask-def", cohort / "regenie.masks3", "--vc-tests", "skat,skato,acatv,acato", "--vc-maxAAF", 0.01]
    costs = [cost_of(*single), cost_of(*single, *genes)]
    return sum(cost.cpu for cost in costs), max(cost.megabytes for cost in costs)


def scaled_regenie(cohort: Path, out: str) -> tuple[float, float]:
    people = len(pd.read_csv(cohort / "cohort.psam", sep="\t"))
    seconds, megabytes, plink_there = STATED.get(people, (float("nan"),) * 3)
    plink = ["plink2", "--threads", 1, "--memory", 2000, "--vcf", cohort / "cohort.vcf.gz", "--make-pgen", "--out", out]
    # User time only: system time depends on the disk, and counting it here would flatter hiervar.
    return seconds * min(cost_of(*plink).user for _ in range(2)) / plink_there, megabytes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohorts", nargs="*", type=Path)
    parser.add_argument("--regenie", metavar="PATH")
    options, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        for cohort in options.cohorts or map(standard_cohort, STANDARD_GENES):
            ours = min(cost_of(*hiervar_on(cohort, "screen", f"{scratch}/ours", "--jobs", 1)) for _ in range(3))
            out = f"{scratch}/peer"
            seconds, megabytes = (
                measured_regenie(options.regenie, cohort, out) if options.regenie else scaled_regenie(cohort, out)
            )
            variants = len(pd.read_csv(cohort / "annotations.tsv", sep="\t"))
            rows[f"{cohort.name}, {variants:,} variants"] = (
                ours.cpu,
                ours.megabytes,
                seconds,
                megabytes,
                seconds / ours.cpu,
            )
    columns = ["CPU s", "MB", "REGENIE CPU s" + ("" if options.regenie else ", scaled"), "REGENIE MB", "times faster"]
    print(pd.DataFrame(rows, columns).T.round(1).to_string())
