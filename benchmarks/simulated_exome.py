"""An exome of distinct genes, and cohorts drawn from it whose genotypes are made when they are read.

Genes have about 100 variants, from 20 to 3,000. Half of the rare ones are singletons, 2.5% of all are common, and every
cohort has every variant. Causality follows CADD closely, so use this for timing and not for ranking.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from make_cohort import CADD_MEAN, CADD_SD, COMMON_SHARE, CONSEQUENCES, RARE_AF, draw_samples
from pgenlib import PgenWriter
from processes import COVARIATES
from scipy.sparse import csc_array, hstack
from scipy.special import expit

import hiervar as hv
from hiervar.core.genotypes import Genotypes

ACTIVE_GENES, LOG_ODDS_RATIO = 20, 1.2


def draw_variants(genes: int, people: int, seed: int, per_gene: int = 100) -> pd.DataFrame:
    """Return the annotations, with each variant's `alleles` in a cohort of so many people, and its `effect`."""
    rng = np.random.default_rng(seed)
    gene = np.arange(genes).repeat((rng.lognormal(4.36, 0.7, genes).clip(20, 3000) * (per_gene / 100)).astype(int))
    size, bases = len(gene), np.array(list("ACGT"))
    kind, ref = rng.choice(3, size, p=[0.08, 0.60, 0.32]), rng.integers(4, size=size)
    rare = np.minimum(1 / (1 - rng.random(size)), 2 * people * RARE_AF)
    common, cadd = rng.random(size) < COMMON_SHARE, rng.normal(CADD_MEAN[kind], CADD_SD[kind]).clip(0.01, 60)
    alleles = np.where(common, 2 * people * np.exp(rng.uniform(np.log(0.005), np.log(0.5), size)), rare)
    active = np.isin(gene, rng.choice(genes, min(ACTIVE_GENES, genes), replace=False))
    causal = active & ~common & (rng.random(size) < expit((cadd - 25) / 3))
    columns = {"chrom": 1 + 22 * gene // genes, "pos": 20_000 * (1 + gene) + rng.integers(1, 60, size).cumsum()}
    columns |= {"ref": bases[ref], "alt": bases[(ref + rng.integers(1, 4, size)) % 4]}
    columns |= {"gene": "GENE" + pd.Series(gene + 1).astype("str"), "consequence": CONSEQUENCES[kind]}
    return pd.DataFrame(columns).assign(cadd=cadd.round(2), alleles=alleles.astype(int), effect=LOG_ODDS_RATIO * causal)


def with_common_signals(variants: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Give so many of the commonest variants an effect that is expected to have a chi-square of 60 at 10% cases."""
    chosen = variants.nlargest(20 * count, "alleles").sample(count, random_state=seed)["alleles"]
    effect = np.sqrt(60 / (0.06 * chosen)) * np.resize([1, -1], count)
    return variants.assign(effect=effect.reindex(variants.index).fillna(variants["effect"]))


@dataclass(frozen=True)
class DrawnGenotypes:
    """Reads for a study that has its listing. Gene g has the variants from `starts[g]`, and its own random numbers.

    The first `related` people are pairs of siblings.
    """

    alleles: np.ndarray
    starts: np.ndarray
    people: int
    seed: int
    related: int = 0
    name: str = "the simulated exome"

    def dosage(self, columns: np.ndarray) -> csc_array:
        genes = np.unique(np.searchsorted(self.starts, columns, "right") - 1)
        drawn = np.concatenate([np.arange(*self.starts[gene : gene + 2]) for gene in genes])
        return csc_array(hstack([self._gene(gene) for gene in genes], "csc")[:, drawn.searchsorted(columns)])

    def _gene(self, gene: int) -> csc_array:
        alleles = self.alleles[slice(*self.starts[gene : gene + 2])]
        rng, variant = np.random.default_rng([self.seed, gene]), np.arange(len(alleles)).repeat(alleles)
        carrier = rng.integers(self.people, size=alleles.sum())
        if self.related:  # a sibling has half of a person's alleles, and their number stays the same
            fate = np.where(carrier < self.related, rng.integers(4, size=len(carrier)), 3)
            carrier = np.append(carrier[fate > 0], carrier[fate == 1] ^ 1)
            variant = np.append(variant[fate > 0], variant[fate == 1])
        dosage = csc_array((np.ones(len(carrier), np.int8), (carrier, variant)), (self.people, len(alleles)))
        dosage.data = dosage.data.clip(max=2)
        return dosage

    def read(self, sites: pd.DataFrame) -> Genotypes:
        dosage = self.dosage(sites["column"].to_numpy())
        alleles, called = dosage.sum(axis=0, dtype=np.int64), np.full(len(sites), 2 * self.people)
        return Genotypes(dosage, csc_array(dosage.shape, dtype=bool), alleles, called, called < 0)


def draw_cohort(
    variants: pd.DataFrame, people: int, seed: int, related: int = 0
) -> tuple[DrawnGenotypes, pd.DataFrame]:
    """Return the people's genotypes, and their table with covariates and about 10% cases."""
    starts = np.append(np.flatnonzero(~variants["gene"].duplicated()), len(variants))
    rng = np.random.default_rng(seed)
    source = DrawnGenotypes(variants["alleles"].to_numpy(), starts, people, seed, related)
    table, causal = draw_samples(rng, people)[0], np.flatnonzero(variants["effect"])
    genetic = source.dosage(causal) @ variants["effect"].to_numpy()[causal]
    log_odds = 0.03 * (table["age"] - 57) + 0.3 * table["PC1"] - 2.6 + genetic - genetic.mean()
    return source, table.assign(case=1 * (rng.random(people) < expit(log_odds)))


def draw_studies(variants: pd.DataFrame, people: int, seeds: range) -> Iterator[hv.Study]:
    """Yield a cohort's study for each seed. They share one listing of the variants."""
    nobody = csc_array((4, len(variants)), dtype=np.int8)
    listed = hv.Study.from_arrays(nobody, [0, 1, 0, 1], None, variants.loc[:, :"cadd"], kinship=None)
    for seed in seeds:
        source, table = draw_cohort(variants, people, seed)
        samples = hv.Study.from_arrays(np.ones((people, 1)), table["case"], table[COVARIATES], kinship=None).samples
        yield listed.of_trait(samples, source, listed.kinship)


def each_variant(source: DrawnGenotypes) -> Iterator[np.ndarray]:
    """Yield everyone's calls at each variant in turn, in one array that is used again."""
    calls = np.zeros(source.people, np.int8)
    for first, last in pairwise(source.starts):
        dosage = source.dosage(np.arange(first, last))
        for start, stop in pairwise(dosage.indptr):
            calls[dosage.indices[start:stop]] = dosage.data[start:stop]
            yield calls
            calls[dosage.indices[start:stop]] = 0


def write_study(variants: pd.DataFrame, calls: Iterable[np.ndarray], people: pd.DataFrame, out: Path) -> None:
    """Write the files that `processes.hiervar_on` names. The annotations are written last."""
    out.mkdir(parents=True, exist_ok=True)
    with PgenWriter(bytes(out / "cohort.pgen"), len(people), len(variants), nonref_flags=False) as writer:
        for own in calls:
            writer.append_biallelic(own)
    people[["FID", "IID"]].rename(columns={"FID": "#FID"}).to_csv(out / "cohort.psam", sep="\t", index=False)
    people.to_csv(out / "pheno.tsv", sep="\t", index=False)
    sites = variants[["chrom", "pos", "ref", "alt"]].set_axis(["#CHROM", "POS", "REF", "ALT"], axis=1)
    sites.insert(2, "ID", ".")
    sites.to_csv(out / "cohort.pvar", sep="\t", index=False)
    variants.drop(columns=["alleles", "effect"]).dropna(subset="gene").to_csv(
        out / "annotations.tsv", sep="\t", index=False
    )
