"""How many null genes SKAT and the optional set tests reject, in 20,000 people with 1% cases.

python benchmarks/null_genes.py [--genes 5000] [--seed 1]

A gene has 20 unlinked variants, half of them singletons, and a CADD score for STAAR. There are no covariates.
"""

import argparse

import numpy as np
import pandas as pd

import hiervar as hv

PEOPLE, CASES, VARIANTS = 20_000, 200, 20
MOST_ALLELES = 380  # below the default frequency limit of 1%
LEVELS = (0.05, 0.01, 0.001)


def null_study(genes: int, rng: np.random.Generator) -> hv.Study:
    alleles = np.minimum(1 / rng.random(genes * VARIANTS), MOST_ALLELES).astype(int)
    dosage = hv.evaluate.simulate_genotypes(PEOPLE, alleles, rng)
    names = np.repeat([f"G{number}" for number in range(genes)], VARIANTS)
    annotations = pd.DataFrame({"gene": names, "cadd": rng.uniform(0, 40, len(alleles))})
    return hv.Study.from_arrays(dosage, np.arange(PEOPLE) < CASES, None, annotations)


def p_values(study: hv.Study) -> pd.DataFrame:
    """Return genes x tests. A screen takes one kernel, so the second needs a screen of its own."""
    scan = hv.screen(study, tests=["skat", "acato", "staar", "adaptive"], kernel="ibs", jobs=1)
    table = scan.genes.set_index("gene").rename(columns={"p_kernel": "ibs"})
    scan = hv.screen(study, tests=["score"], kernel="gaussian", jobs=1)
    table["gaussian"] = scan.genes.set_index("gene")["p_kernel"]
    return table[["p_skat", "ibs", "gaussian", "p_acato", "p_staar", "p_adaptive"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--genes", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    p = p_values(null_study(options.genes, np.random.default_rng(options.seed)))
    rejected = pd.DataFrame({level: (p <= level).sum() for level in LEVELS}).T
    rejected.insert(0, "expected", rejected.index * options.genes)
    print(rejected.rename_axis("level").to_string())
    print(f"Genes that lack a p-value: {p.isna().any(axis=1).sum()}")
