"""Simulated studies under disease models that differ from each other and from hiervar's own prior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import csc_array
from scipy.special import expit, logit

import hiervar as hv

PEOPLE, GENES, CAUSAL_GENES = 15_000, 80, 12


@dataclass(frozen=True)
class Architecture:
    """A variant has a hidden harm, which its scores see through noise. The most harmful in some genes are causal."""

    effect: float = 1.4  # the median over genes
    causal_share: float = 0.2  # of missense variants
    score_noise: float = 1.0
    protective_genes: float = 0.0
    opposite_variants: float = 0.0
    drivers: int = 0  # if set, only so many variants a gene, whatever their scores
    graded: bool = False  # effects rise smoothly with harm and with rarity
    case_share: float | None = 0.2  # None for a quantitative trait


ARCHITECTURES = {
    "loss of function": Architecture(),
    "rare disease, large effects": Architecture(effect=2.5, case_share=0.03),
    "half the genes protect": Architecture(protective_genes=0.5, case_share=0.5),
    "both directions in a gene": Architecture(opposite_variants=0.35, effect=1.8, case_share=0.4),
    "useless scores": Architecture(score_noise=100),
    "two drivers a gene": Architecture(drivers=2, effect=1.8),
    "graded effects": Architecture(graded=True, causal_share=0.35),
    "quantitative": Architecture(effect=0.7, protective_genes=0.3, case_share=None),
}


def _haplotypes(size: int, pools: list[np.ndarray], rng: Generator) -> list[np.ndarray]:
    """Half the variants are singletons. Some arise on an earlier variant's haplotypes, and some share all of them."""
    carriers: list[np.ndarray] = []
    for count in np.minimum((1 / rng.random(size)).astype(int), PEOPLE // 80):
        older = [other for other in carriers if len(other) >= count]
        if older and rng.random() < 0.2:
            parent = older[rng.integers(len(older))]
            carriers.append(parent if rng.random() < 0.25 else rng.choice(parent, count, replace=False))
        else:
            carriers.append(rng.choice(pools[int(rng.random() < 0.3)], count, replace=False))
    return carriers


def _annotations(gene: np.ndarray, noise: float, rng: Generator) -> tuple[pd.DataFrame, np.ndarray]:
    kind = rng.choice(3, len(gene), p=[0.07, 0.6, 0.33])
    harm = np.array([2.2, 0.0, -3.0])[kind] + rng.normal(size=len(gene))
    shared = rng.normal(size=len(gene))  # scores err together

    def seen(own: float) -> np.ndarray:
        return (harm + noise * (0.6 * shared + own * rng.normal(size=len(gene)))) / np.hypot(1, noise)

    columns = {
        "chrom": 1,
        "pos": 1_000_000 * (gene + 1) + np.arange(len(gene)),
        "ref": "A",
        "alt": "G",
        "gene": [f"G{number}" for number in gene],
        "consequence": np.array(["stop_gained", "missense_variant", "synonymous_variant"])[kind],
        "cadd": np.clip(21 + 6 * seen(1.0), 0, 50),
        "revel": np.where(kind == 1, expit(1.5 * seen(0.6) - 1), np.nan),
    }
    return pd.DataFrame(columns), harm


def _effects(
    gene: np.ndarray, harm: np.ndarray, alleles: np.ndarray, model: Architecture, rng: Generator
) -> np.ndarray:
    effects = np.zeros(len(gene))
    for number in rng.choice(GENES, CAUSAL_GENES, replace=False):
        rows = np.flatnonzero(gene == number)
        if model.drivers:
            rows = rng.permutation(rows[alleles[rows] >= 8])[: model.drivers]
        else:
            rows = rows[harm[rows] > -0.6 * logit(model.causal_share) + rng.normal(0, 0.3)]
        size = model.effect * rng.lognormal(0, 0.3) * (-1 if rng.random() < model.protective_genes else 1)
        each = (
            0.8 * harm[rows].clip(0.3, 2.5) * alleles[rows] ** -0.2
            if model.graded
            else rng.gamma(16, 1 / 16, len(rows))
        )
        effects[rows] = size * each * np.where(rng.random(len(rows)) < model.opposite_variants, -1, 1)
    return effects


def simulate(model: Architecture, seed: int) -> tuple[hv.Study, np.ndarray]:
    """Return a study of two ancestries that differ in risk, and which of its variants are causal."""
    rng = np.random.default_rng(seed)
    ancestry, age = rng.random(PEOPLE) < 0.25, rng.normal(size=PEOPLE)
    pools = [np.flatnonzero(np.repeat(ancestry, 2) == group) for group in (False, True)]
    sizes = rng.lognormal(4.2, 0.5, GENES).astype(int)
    carriers, gene = (
        [each for size in sizes for each in _haplotypes(size, pools, rng)],
        np.repeat(np.arange(GENES), sizes),
    )
    alleles = np.array([len(each) for each in carriers])
    entries = np.concatenate(carriers) // 2, np.repeat(np.arange(len(gene)), alleles)
    dosage = csc_array((np.ones(alleles.sum(), np.int8), entries), shape=(PEOPLE, len(gene)))
    annotations, harm = _annotations(gene, model.score_noise, rng)
    effects = _effects(gene, harm, alleles, model, rng)
    liability = 0.6 * ancestry + 0.3 * age + dosage @ effects
    if model.case_share is None:
        y = liability + rng.normal(size=PEOPLE)
    else:
        y = (rng.random(PEOPLE) < expit(liability - 0.15 + logit(model.case_share))).astype(int)
    return hv.Study.from_arrays(dosage, y, np.column_stack([ancestry, age]), annotations), effects != 0
