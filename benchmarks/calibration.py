"""How often the screen's default p-values reject when no variant has an effect. Exits with 1 if too often.

python benchmarks/calibration.py [variants genes] [--genes 200] [--draws 25] [--seed 1]

docs/calibration.md explains the method.
"""

import argparse
import sys
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd
from scipy.sparse import csc_array
from scipy.special import expit, gammaln, logit, logsumexp
from scipy.stats import hypergeom
from threadpoolctl import threadpool_limits

from hiervar.association import NullModel, fit_null, screen
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sets.masks import default_masks
from hiervar.association.variant.table import variant_table
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.genotypes import Genotypes

LEVELS = np.array([1e-3, 1e-4])
LIMIT = 1.3
BANDS = {
    "1-9": range(1, 10),
    "10-29": range(10, 30),
    "30-89": range(30, 90),
    "90-299": range(90, 300),
    "300-2000": range(300, 2001, 17),
}
# Rarer outcomes are not tested, and count as rejections.
UNLIKELY = 1e-9
# The divergence from the null to which outcomes are tilted. It puts the typical p-value between the two levels.
DIVERGENCE = 6.5


@dataclass(frozen=True)
class Cohort:
    """Studies with one risk each. Their numbers of cases are fixed, so every outcome has the same fitted null model."""

    people: Ints
    cases: Ints

    @cached_property
    def null(self) -> NullModel:
        y = np.concatenate([np.arange(size) < cases for size, cases in zip(self.people, self.cases, strict=True)])
        return fit_null(y, np.eye(len(self.people)).repeat(self.people, axis=0), binary=True)

    def genotypes(self, carriers: Ints, cases: Ints) -> Genotypes:
        """Return heterozygotes with these counts, each genes x variants x studies. A gene's variants share nobody."""
        ends = self.people.cumsum()
        counts = np.stack([cases, carriers - cases], axis=-1)
        first_rows = np.column_stack([ends - self.people, ends - self.people + self.cases])
        starts, sizes = (first_rows + counts.cumsum(axis=1) - counts).ravel(), counts.ravel()
        rows = (starts + sizes - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())
        mac = counts.sum(axis=(2, 3)).ravel()
        layout, shape = (rows.astype(np.int32), np.r_[0, mac.cumsum()].astype(np.int32)), (ends[-1], len(mac))
        dosage, called = csc_array((np.ones(len(rows), np.int8), *layout), shape), np.full(len(mac), 2 * ends[-1])
        return Genotypes(dosage, csc_array(shape, dtype=bool), mac, called, np.zeros(len(mac), bool))

    def log_chance(self, carriers: Ints, cases: Ints) -> Floats:
        """Return the log probability that particular carriers, and no others, are the cases. Studies come last."""

        def log_choose(n: Ints, k: Ints) -> Floats:
            return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

        return (log_choose(self.people - carriers, self.cases - cases) - log_choose(self.people, self.cases)).sum(-1)


COHORTS = {
    "50% cases": Cohort(np.array([20_000]), np.array([10_000])),
    "5% cases": Cohort(np.array([20_000]), np.array([1000])),
    "1% cases": Cohort(np.array([20_000]), np.array([200])),
    "pooled 50% + 1%": Cohort(np.array([10_000, 10_000]), np.array([5000, 100])),
    "pooled 10% + 1%": Cohort(np.array([10_000, 10_000]), np.array([1000, 100])),
}


def variant_sizes(cohort: Cohort, carriers: Ints) -> Floats:
    """Return the exact chance of rejection over the level, as (`p`, `p_spa`) x levels, given the carriers per study."""
    by_group = [
        hypergeom.pmf(np.arange(count + 1), size, cases, count)
        for size, cases, count in zip(cohort.people, cohort.cases, carriers, strict=True)
    ]
    # The tests see an outcome only through its total of case carriers, so one split between studies stands for all.
    chances = reduce(np.convolve, by_group)
    totals, room = np.flatnonzero(chances > UNLIKELY), np.minimum(carriers, cohort.cases)
    cases = np.clip(totals[:, None] - (room.cumsum() - room), 0, room)
    options = screen.ScreenOptions(tests=["spa"])
    scores = ScoreStatistics.of_genotypes(cohort.null, cohort.genotypes(carriers, cases[:, None]))
    table = variant_table(scores, options.wanted, options.rule)
    rejected = table[["p", "p_spa"]].to_numpy()[:, :, None] <= LEVELS
    return (np.tensordot(chances[totals], rejected, 1) + chances[chances <= UNLIKELY].sum()) / LEVELS


def variant_rates(cohort: Cohort) -> pd.DataFrame:
    """Return the sizes at each carrier count. Pooled studies share the carriers evenly, and one to nine either way."""
    rows = []
    for band, counts in BANDS.items():
        for count in counts:
            firsts = [round(count * share) for share in (0.1, 0.5, 0.9)]
            for carriers in [[count]] if len(cohort.people) == 1 else [[first, count - first] for first in firsts]:
                default, spa = variant_sizes(cohort, np.array(carriers))
                rows += [(band, count, *row) for row in zip(LEVELS, default, spa, strict=True)]
    return pd.DataFrame(rows, columns=["band", "carriers", "level", "default", "spa"])


def random_gene(cohort: Cohort, rng: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
    """Return annotations, and carriers as variants x studies. Half of the variants are singletons."""
    size, counts = round(np.exp(rng.uniform(np.log(2), np.log(100)))), np.arange(1, 401)
    totals = rng.choice(counts, size, p=counts**-1.7 / (counts**-1.7).sum())
    consequence = rng.choice(["truncating", "missense", "synonymous"], size, p=[0.1, 0.6, 0.3])
    variants = pd.DataFrame({"consequence": consequence, "cadd": rng.uniform(0, 40, size)})
    return variants, rng.multinomial(totals, rng.dirichlet(np.ones(len(cohort.people)), size))


def tilts(masks: Bools, carriers: Ints, eta: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return the components of the proposal, as log odds ratios per variant, and each one's probability."""
    pooled = carriers.sum(axis=1) <= screen.ScreenOptions().collapse_mac
    scattered = rng.normal(size=(40, len(pooled)))
    scattered[:, pooled] = rng.normal(size=(40, 1))
    # Burden tests, ACAT-V and SKAT are each likeliest to reject along directions of their own.
    families = [(masks, 0.4), (np.vstack([masks & pooled, np.eye(len(pooled))[~pooled]]), 0.35), (scattered, 0.2)]
    directions = np.vstack([sign * rows for rows, _ in families for sign in (1.0, -1.0)])
    shares = np.concatenate([np.full(2 * len(rows), share / len(rows)) for rows, share in families])
    low, high = np.zeros(len(directions)), np.full(len(directions), 12.0)
    for _ in range(10):
        tilt = (directions * ((middle := (low + high) / 2)[:, None]))[:, :, None]
        each = tilt * expit(eta + tilt) - np.logaddexp(0, eta + tilt) + np.logaddexp(0, eta)
        divergence = (carriers * each).sum(axis=(1, 2))
        low, high = np.where(divergence < DIVERGENCE, (middle, high), (low, middle))
    # Few carriers cannot be significantly short of cases. The null itself is a component, which bounds the weights.
    shares = np.r_[shares * (divergence > DIVERGENCE / 2), 0.1]
    return np.vstack([directions * middle[:, None], np.zeros(len(pooled))]), shares / shares.sum()


def gene_sizes(
    cohort: Cohort,
    variants: pd.DataFrame,
    carriers: Ints,
    draws: int,
    rng: np.random.Generator,
    tests: str | None = None,
) -> Floats:
    """Return an unbiased estimate of one gene's chance of rejection over the level, by importance sampling."""
    eta = logit(cohort.cases / cohort.people)
    components, shares = tilts(np.array(list(default_masks(variants).values())), carriers, eta, rng)
    tilted = eta + components[:, :, None]
    cases = rng.binomial(carriers, expit(tilted[rng.choice(len(shares), draws, p=shares)]))
    cases = cases[(cases.sum(axis=1) <= cohort.cases).all(axis=1)]  # the others have weight 0
    each = np.einsum("dvs,kvs->dk", cases, tilted) - (carriers * np.logaddexp(0, tilted)).sum(axis=(1, 2))
    weights = np.exp(cohort.log_chance(carriers.sum(axis=0), cases.sum(axis=1)) - logsumexp(each, axis=1, b=shares))
    return weights @ (gene_p(cohort, variants, carriers, cases, tests)[:, None] <= LEVELS) / draws / LEVELS


def gene_p(cohort: Cohort, variants: pd.DataFrame, carriers: Ints, cases: Ints, tests: str | None = None) -> Floats:
    """Return one gene's `p` for each outcome. `cases` is outcomes x variants x studies."""
    copies = variants.iloc[np.tile(np.arange(len(variants)), len(cases))].reset_index(drop=True)
    copies = copies.assign(variant_id=copies.index.astype(str), gene=(copies.index // len(variants)).astype(str))
    genotypes = cohort.genotypes(carriers, cases)
    found = screen.screen_block(
        ScoreStatistics.of_genotypes(cohort.null, genotypes), genotypes, copies, screen.ScreenOptions(tests)
    )
    return found.genes["p"].to_numpy()


def report_variants() -> float:
    """Print the sizes for variants, and return the largest of any band."""
    table = pd.concat({name: variant_rates(cohort) for name, cohort in COHORTS.items()}, names=["cohort"]).reset_index()
    bands = table.groupby(["cohort", "level", "band"], sort=False)["default"].mean()
    print("Variants: rejection rate over level, by carriers (exact)")
    print(bands.unstack(sort=False).round(2).to_string(), end="\n\n")
    for column, title in {"default": "the default p", "spa": "SPA, whatever the count"}.items():
        worst = table.loc[table.groupby(["cohort", "level"], sort=False)[column].idxmax()]
        print(f"The worst single count for {title}")
        print(worst.set_index(["cohort", "level"])[["carriers", column]].round(2).to_string(), end="\n\n")
    return float(bands.max())


def report_genes(genes: int, draws: int, seed: int) -> float:
    """Print the sizes for genes, and return the largest."""
    print(f"Genes: rejection rate over level at {LEVELS} (standard error), from {genes} genes x {draws} outcomes")
    largest = 0.0
    for name, cohort in COHORTS.items():
        rng = np.random.default_rng(seed)
        sizes = np.array([gene_sizes(cohort, *random_gene(cohort, rng), draws, rng) for _ in range(genes)])
        means, errors = sizes.mean(axis=0), sizes.std(axis=0, ddof=1) / np.sqrt(genes)
        print(f"{name:16}", *(f" {mean:.2f} ({error:.2f})" for mean, error in zip(means, errors, strict=True)))
        largest = max(largest, means.max())
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=["variants", "genes"], help="both by default")
    parser.add_argument("--genes", type=int, default=200, help="random genes per cohort")
    parser.add_argument("--draws", type=int, default=25, help="outcomes per gene")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    parts = {"variants": report_variants, "genes": lambda: report_genes(given.genes, given.draws, given.seed)}
    with threadpool_limits(1):
        largest = max(parts[name]() for name in given.parts or parts)
    print(f"The largest rate is {largest:.2f} times its level; the limit is {LIMIT}.")
    sys.exit(int(largest > LIMIT))


if __name__ == "__main__":
    main()
