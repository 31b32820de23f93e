"""CPU seconds of every test in the screen, on a 5-variant and a 5,000-variant gene in 20,000 people with 5% cases.

python benchmarks/every_test.py
"""

import time

import numpy as np
import pandas as pd

import hiervar as hv
from hiervar.association.options import TESTS
from hiervar.evaluate import simulate_genotypes

PEOPLE = 20_000
KERNELS = ("linear", "ibs", "ibs_weighted", "quadratic", "gaussian")


def one_gene(variants: int, odds_ratio: float) -> hv.Study:
    """Half the variants are singletons. A third of them have this odds ratio."""
    rng = np.random.default_rng(variants)
    alleles = np.array([1, 3, 12, 40, 200]) if variants == 5 else np.minimum(1 / rng.random(variants), 380).astype(int)
    dosage, covariates = simulate_genotypes(PEOPLE, alleles, rng), rng.normal(size=(PEOPLE, 5))
    genetic = dosage @ (np.log(odds_ratio) * (np.arange(variants) % 3 == 1))
    y = rng.logistic(size=PEOPLE) + 0.4 * covariates[:, 0] + genetic - genetic.mean() > 3
    return hv.Study.from_arrays(dosage, y, covariates, pd.DataFrame({"cadd": rng.uniform(0, 40, variants)}))


def seconds(study: hv.Study, options: dict[str, str]) -> str:
    start = time.process_time()
    scan = hv.screen(study, jobs=1, **options)
    refused = (scan.excluded["kind"] == "gene").any()
    return f"{time.process_time() - start:.2f}" + " (too large)" * int(refused)


if __name__ == "__main__":
    genes = {
        f"{size} variants, {name}": one_gene(size, ratio)
        for size in (5, 5000)
        for name, ratio in (("null", 1), ("signal", 3))
    }
    runs = {name: {"tests": name} for name in ("default", *TESTS) if name != "kernel"}
    runs |= {f"kernel {name}": {"tests": "score", "kernel": name} for name in KERNELS}
    for options in runs.values():  # compile
        hv.screen(genes["5 variants, null"], **options)
    print(
        pd.DataFrame(
            {gene: {name: seconds(study, options) for name, options in runs.items()} for gene, study in genes.items()}
        ).to_string()
    )
