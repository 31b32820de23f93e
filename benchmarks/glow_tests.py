"""The level, power and speed of GLOW's omnibus.

python benchmarks/glow_tests.py [level power speed] [--seed 1]

docs/glow-tests.md explains the method.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from calibration import LEVELS, Cohort, gene_p, gene_sizes, random_gene
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from hiervar.association import fit_null
from hiervar.base.arrays import Floats, Ints
from hiervar.glow import glow_test

TWO_PERCENT = Cohort(np.array([20_000]), np.array([400]))
PLAIN_LEVELS = np.array([0.05, 0.01])
GENOME_WIDE = 2.5e-6
COLLAPSE_MAC = 10  # by default, variants with no more minor alleles are pooled

type Gene = tuple[pd.DataFrame, Ints]


def priors(carriers: Ints, rng: np.random.Generator) -> pd.DataFrame:
    """Return effect sizes that rise with rarity, and importances that tell variants well apart."""
    count = carriers.sum(axis=1)
    return pd.DataFrame({"effect_size": 2.2 * count**-0.2, "importance": rng.beta(0.5, 1.5, len(count))})


def mostly_singletons(rng: np.random.Generator) -> Gene:
    carriers = random_gene(TWO_PERCENT, rng)[1]
    return priors(carriers, rng), carriers


def unpooled(rng: np.random.Generator) -> Gene:
    """Return a gene of the kind on which a burden of calibrated Z scores rejects too often."""
    carriers = rng.integers(11, 41, (rng.integers(20, 51), 1))
    return priors(carriers, rng), carriers


def plain_sizes(gene: Gene, draws: int, rng: np.random.Generator) -> Floats:
    """Return one gene's rate of rejection over the level, when the cases are drawn at random."""
    carriers = gene[1][:, 0]
    groups = np.append(carriers, TWO_PERCENT.people[0] - carriers.sum())
    cases = rng.multivariate_hypergeometric(groups, TWO_PERCENT.cases[0], draws)[:, :-1, None]
    return (gene_p(TWO_PERCENT, *gene, cases, "glow")[:, None] <= PLAIN_LEVELS).mean(axis=0) / PLAIN_LEVELS


def with_errors(rows: Floats) -> list[str]:
    errors = rows.std(axis=0, ddof=1) / np.sqrt(len(rows))
    return [f"{mean:.2f} ({error:.2f})" for mean, error in zip(rows.mean(axis=0), errors, strict=True)]


def report_level(rng: np.random.Generator) -> None:
    print(f"2% cases: rejection rate over level at {[*PLAIN_LEVELS.tolist(), *LEVELS.tolist()]} (standard error)")
    for name, make in {"mostly singletons": mostly_singletons, "11-40 carriers each": unpooled}.items():
        genes = [make(rng) for _ in range(100)]
        sizes = [[*plain_sizes(gene, 40, rng), *gene_sizes(TWO_PERCENT, *gene, 30, rng, "glow")] for gene in genes]
        print(f"{name:22}", *with_errors(np.array(sizes)), sep="  ")


def report_power(rng: np.random.Generator, genes: int = 200, draws: int = 4) -> None:
    cohort, counts, rows = Cohort(np.array([20_000]), np.array([2000])), np.arange(1, 401), []
    for _ in range(genes):
        carriers = rng.choice(counts, (50, 1), p=counts**-1.3 / (counts**-1.3).sum())
        truth = priors(carriers, rng)
        effects = truth["effect_size"].to_numpy() * (rng.random((draws, 50)) < truth["importance"].to_numpy())
        cases = rng.binomial(carriers, expit(logit(0.1) + effects[:, :, None]))
        weightings = {
            "GLOW, true B and PI": truth,
            "GLOW, stand-ins": truth[[]],
            "GLOW, B ten times too large": truth.assign(effect_size=10 * truth["effect_size"]),
            "GLOW, PI shuffled": truth.assign(importance=rng.permutation(truth["importance"])),
            "GLOW, PI reversed": truth.assign(importance=1 - truth["importance"]),
        }
        p = {"default omnibus": gene_p(cohort, truth, carriers, cases)}
        p |= {name: gene_p(cohort, table, carriers, cases, "glow") for name, table in weightings.items()}
        rows.append({name: (values <= GENOME_WIDE).mean() for name, values in p.items()})
    power = pd.DataFrame(rows)
    gain = power.sub(power["default omnibus"], axis=0)
    print(f"Power at {GENOME_WIDE} in % (standard error)")
    table = {"power": with_errors(100 * power.to_numpy()), "over the default": with_errors(100 * gain.to_numpy())}
    print(pd.DataFrame(table, power.columns).to_string())


def seconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def report_speed(rng: np.random.Generator, people: int = 10_000) -> None:
    print(f"CPU milliseconds for glow_test on a dense matrix of {people:,} people (median)")
    covariates = rng.normal(size=(people, 2))
    # Variants, the fewest expected minor alleles, and repeats. With 25 or more nothing is pooled.
    for count, fewest, repeats in ((50, 25, 9), (200, 25, 9), (5000, 0.5, 1)):
        expected = fewest * (200 / fewest) ** rng.random(count) ** (1 if fewest > 1 else 3)
        calls = np.column_stack([rng.binomial(2, mac / (2 * people), people).astype(np.int8) for mac in expected])
        # The trait depends on the gene, so that the time includes saddlepoints.
        eta = covariates @ [0.5, 0.3] + calls[:, :10].sum(axis=1)
        for trait, y in {"quantitative": rng.normal(eta), "binary": rng.random(people) < expit(eta - 4)}.items():
            run = partial(glow_test, fit_null(y, covariates, binary=trait == "binary"), calls, 0.8, rng.random(count))
            separate = np.count_nonzero(calls.sum(axis=0) > COLLAPSE_MAC)
            taken = np.median([seconds(run) for _ in range(repeats)])
            print(f"{count:5} variants, {separate:5} not pooled, {trait:13}{1000 * taken:8.1f}")


def main() -> None:
    parts = {"level": report_level, "power": report_power, "speed": report_speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="all by default")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with threadpool_limits(1):
        for name in given.parts or parts:
            parts[name](np.random.default_rng(given.seed))


if __name__ == "__main__":
    main()
