"""Traits with known causal variants: the general design, that of Capanu and Ionita-Laza, and pooled studies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import csc_array, vstack
from scipy.special import logit

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.checks import broadcast, check_at_most
from hiervar.base.errors import InputError, suggestion
from hiervar.core.known_scores import KNOWN_SCORES, canonical_name
from hiervar.evaluate.cohorts import (
    Cohort,
    check_settings,
    person_ids,
    random_stream,
    simulate_annotations,
    simulate_status,
    simulate_survival,
    truth_table,
)
from hiervar.evaluate.populations import Population, load_population
from hiervar.study.study import Study

CAPANU_POPULATION: dict[str, Any] = {"people": 861, "variants_per_gene": 166, "max_maf": 0.05}
_ODDS_RATIO, _BASELINE_RISK = 4.0, 0.3
_CARRIER_MEAN, _CARRIER_SD = 0.5, 0.2


def simulate_trait(
    population: Population | Study,
    *,
    causal_share: float = 0.1,
    causal_genes: int | None = None,
    odds_ratio: float | None = None,
    baseline_risk: float | None = None,
    beta: float | None = None,
    hazard_ratio: float | None = None,
    effect_spread: float = 0.0,
    protective_share: float = 0.0,
    score: str = "cadd",
    score_risk: float = 2.0,
    seed: int = 1,
) -> Cohort:
    """Simulate a binary trait from a logistic model, a quantitative one from a linear model, or a time to an event.

    Parameters
    ----------
    population : from `simulate_population` or `load_population`, or a study, whose own trait is ignored
    causal_share : the share of a causal gene's variants that are causal; at least one is, unless this is 0
    causal_genes : the number of such genes, chosen at random; by default all
    odds_ratio, baseline_risk : a causal allele's median effect (4), and the risk without any (0.3)
    beta : makes the trait quantitative, with this median effect in residual standard deviations
    hazard_ratio : makes it a survival trait, as in `simulate_survival`, with this median effect
    effect_spread : the standard deviation of the logarithm of the effects' sizes
    protective_share : the share of the causal variants whose effect is reversed
    score, score_risk : each standard deviation of this score multiplies a variant's weight in the draw of causal
        variants by `score_risk`. At 1 the score is useless, and below 1 it misleads.
    seed : the same seed gives the same trait

    Returns
    -------
    The cohort, with the trait `case`, `trait` or `event`, and the true `log_or`, `beta` or `log_hr` of every variant.
    """
    check_settings(odds_ratio=odds_ratio, baseline_risk=baseline_risk, beta=beta, hazard_ratio=hazard_ratio)
    check_settings(effect_spread=effect_spread, protective_share=protective_share)
    if beta is not None and (odds_ratio or baseline_risk):
        raise InputError("beta is for a quantitative trait, and odds_ratio and baseline_risk for a binary one.")
    if hazard_ratio is not None and (odds_ratio or beta):
        raise InputError("hazard_ratio is for a survival trait. Leave out odds_ratio and beta.")
    population = _as_population(population, score, score_risk)
    rng = random_stream(seed, "trait")
    dosage, annotations = population.dosage, population.annotations
    causal = _choose_causal(annotations, rng, causal_share, causal_genes, score, score_risk)
    count, effects = int(causal.sum()), np.zeros(len(causal))
    signs = np.where(rng.permutation(count) < round(protective_share * count), -1, 1)
    median = beta or np.log(hazard_ratio or odds_ratio or _ODDS_RATIO)
    effects[causal] = median * signs * rng.lognormal(0, effect_spread, count)
    phenotypes = pd.DataFrame({"id": population.ids})
    truth = truth_table(annotations, effects != 0)
    if hazard_ratio is not None:
        phenotypes = phenotypes.join(simulate_survival(dosage @ effects, baseline_risk or _BASELINE_RISK, rng))
        truth["log_hr"] = effects
    elif beta is None:
        phenotypes["case"] = simulate_status(dosage, effects, logit(baseline_risk or _BASELINE_RISK), rng).astype(int)
        truth["log_or"] = effects
    else:
        phenotypes["trait"] = dosage @ effects + rng.normal(size=len(phenotypes))
        truth["beta"] = effects
    return Cohort(dosage, phenotypes, annotations, truth)


def simulate_capanu(
    population: Population | Study,
    *,
    causal_share: float = 0.1,
    causal_genes: int | None = None,
    score: str = "cadd",
    score_risk: float = 2.0,
    seed: int = 1,
) -> Cohort:
    """Simulate a binary trait by the design of Capanu and Ionita-Laza (2015). The arguments are as in `simulate_trait`.

    Carriers of any causal variant get a liability with mean 0.5 and standard deviation 0.2, and the others a standard
    normal one. People above the median are cases. A second causal allele adds nothing, so the truth has no effects.
    """
    population = _as_population(population, score, score_risk)
    rng = random_stream(seed, "trait")
    annotations = population.annotations
    causal = _choose_causal(annotations, rng, causal_share, causal_genes, score, score_risk)
    carrier = population.dosage @ causal.astype(float) > 0
    liability = rng.normal(np.where(carrier, _CARRIER_MEAN, 0), np.where(carrier, _CARRIER_SD, 1))
    phenotypes = pd.DataFrame({"id": population.ids, "case": (liability > np.median(liability)).astype(int)})
    return Cohort(population.dosage, phenotypes, annotations, truth_table(annotations, causal))


def simulate_pooled(
    *,
    people: int | Sequence[int] = (10_000, 10_000),
    baseline_risk: float | Sequence[float] = (0.05, 0.2),
    carriers: int | Sequence[int] = 10,
    variants: int = 100,
    causal_share: float = 0.1,
    odds_ratio: float = 4.0,
    controls_per_case: float | None = None,
    seed: int = 1,
) -> Cohort:
    """Simulate pooled studies of a binary trait, after Sofer and Guo (2020).

    Parameters
    ----------
    people, baseline_risk, carriers : one for each study, or one for all: its size, the risk without a causal variant,
        and the exact number of heterozygous carriers of every variant
    variants : the number of independent variants, each in a gene of its own
    causal_share, odds_ratio : the share of them that are causal, and their effect in every study
    controls_per_case : keep all cases, and sample at most this many controls for each case within each study
    seed : the same seed gives the same people, whether or not controls are then sampled

    Returns
    -------
    The cohort, with each person's `study` beside `case`.
    """
    check_settings(people=people, baseline_risk=baseline_risk, carriers=carriers, variants=variants)
    check_settings(causal_share=causal_share, odds_ratio=odds_ratio, controls_per_case=controls_per_case)
    sizes, risks, counts = broadcast(*(np.array(values, float).ravel() for values in (people, baseline_risk, carriers)))
    if len(sizes) < 2:
        raise InputError("Pooling needs two studies or more. Give people, baseline_risk or carriers for each.")
    check_at_most(counts, sizes, "carriers", "people in their study")
    rng = random_stream(seed, "pooled")
    study = np.arange(len(sizes)).repeat(sizes.astype(int))
    annotations = simulate_annotations(variants, 1, rng)[0].drop(columns=["consequence", "cadd"])
    effects = np.log(odds_ratio) * (rng.permutation(variants) < max(round(causal_share * variants), causal_share > 0))
    blocks = [_heterozygotes(int(size), int(count), variants, rng) for size, count in zip(sizes, counts, strict=True)]
    dosage = vstack(blocks, format="csc")
    case = simulate_status(dosage, effects, logit(risks)[study], rng)
    phenotypes = pd.DataFrame({"id": person_ids(len(study)), "case": case.astype(int)})
    phenotypes["study"] = [f"study{number + 1}" for number in study]
    if controls_per_case is not None:
        kept = np.flatnonzero(_sample_controls(case, study, controls_per_case, rng))
        dosage, phenotypes = dosage[kept], phenotypes.iloc[kept].reset_index(drop=True)
    return Cohort(dosage, phenotypes, annotations, truth_table(annotations, effects != 0).assign(log_or=effects))


def _heterozygotes(people: int, carriers: int, variants: int, rng: Generator) -> csc_array:
    rows = np.concatenate([np.sort(rng.choice(people, carriers, replace=False)) for _ in range(variants)])
    return csc_array((np.ones(len(rows), np.int8), rows, carriers * np.arange(variants + 1)), shape=(people, variants))


def _sample_controls(case: Bools, study: Ints, controls_per_case: float, rng: Generator) -> Bools:
    if not case.any():
        raise InputError("Nobody became a case, so no controls can be sampled. Raise people or baseline_risk.")
    place = pd.Series(rng.random(len(case))).groupby([study, case]).rank(method="first").to_numpy()
    return case | (place <= np.round(controls_per_case * np.bincount(study, case))[study])


def _as_population(source: Population | Study, score: str, score_risk: float) -> Population:
    if isinstance(source, Study):
        return load_population(source, scores=None if score_risk == 1 else score)
    if not isinstance(source, Population):
        raise InputError("Give a Population or a Study. Read genotype files with load_population first.")
    return source


def _choose_causal(
    variants: pd.DataFrame, rng: Generator, causal_share: float, causal_genes: int | None, score: str, score_risk: float
) -> Bools:
    """Draw each causal gene's variants without replacement, with weights of `score_risk` per SD of the score."""
    check_settings(causal_share=causal_share, causal_genes=causal_genes, score_risk=score_risk)
    gene, names = pd.factorize(variants["gene"])
    if causal_genes is not None and causal_genes > len(names):
        raise InputError(f"causal_genes is {causal_genes}, but the number of genes is {len(names)}.")
    matters = rng.permutation(len(names)) < (len(names) if causal_genes is None else causal_genes)
    wanted = matters * np.maximum(np.round(causal_share * np.bincount(gene)), causal_share > 0)
    log_weights = 0.0 if score_risk == 1 else np.log(score_risk) * _standardised(variants, score)
    # The largest of the log weights plus Gumbel noise are a weighted sample without replacement.
    order = pd.Series(log_weights + rng.gumbel(size=len(gene))).groupby(gene).rank(method="first", ascending=False)
    return order.to_numpy() <= wanted[gene]


def _standardised(annotations: pd.DataFrame, score: str) -> Floats:
    """Return standard deviations in the damaging direction. A missing score counts as the mean."""
    name = (canonical_name(score) or score).casefold()
    numeric = annotations.drop(columns="pos", errors="ignore").select_dtypes("number").rename(columns=str.casefold)
    if name not in numeric or not numeric[name].count():
        raise InputError(
            f"The variants have no numeric score {score!r}. {suggestion(score, numeric.dropna(axis=1, how='all'))} "
            "A score_risk of 1 needs none."
        )
    values = numeric[name].astype(float) * (KNOWN_SCORES[name].direction if name in KNOWN_SCORES else 1)
    return ((values - values.mean()) / values.std()).fillna(0).to_numpy()
