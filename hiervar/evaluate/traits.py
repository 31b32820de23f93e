"""Traits on given genotypes, with known causal variants."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from hiervar.errors import InputError
from hiervar.evaluate.causes import choose_causal
from hiervar.evaluate.population import Population, load_population
from hiervar.evaluate.settings import check_settings, random_stream
from hiervar.evaluate.simulation import Cohort, simulate_status, truth_table
from hiervar.study import Study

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
    effect_spread: float = 0.0,
    protective_share: float = 0.0,
    score: str = "cadd",
    score_risk: float = 2.0,
    seed: int = 1,
) -> Cohort:
    """Simulate a binary trait from a logistic model, or a quantitative one from a linear model.

    Parameters
    ----------
    population : from `simulate_population` or `load_population`, or a study, whose own trait is ignored
    causal_share : the share of a causal gene's variants that are causal; at least one is, unless this is 0
    causal_genes : the number of such genes, chosen at random; by default all
    odds_ratio, baseline_risk : a causal allele's median effect (4), and the risk without any (0.3)
    beta : makes the trait quantitative, with this median effect in residual standard deviations
    effect_spread : the standard deviation of the logarithm of the effects' sizes
    protective_share : the share of the causal variants whose effect is reversed
    score, score_risk : each standard deviation of this score multiplies a variant's weight in the draw of causal
        variants by `score_risk`. At 1 the score is useless, and below 1 it misleads.
    seed : the same seed gives the same trait

    Returns
    -------
    The cohort, with the trait `case` or `trait`, and the true `log_or` or `beta` of every variant.
    """
    check_settings(odds_ratio=odds_ratio, baseline_risk=baseline_risk, beta=beta)
    check_settings(effect_spread=effect_spread, protective_share=protective_share)
    if beta is not None and (odds_ratio or baseline_risk):
        raise InputError("beta is for a quantitative trait, and odds_ratio and baseline_risk for a binary one.")
    population, rng = _as_population(population, score, score_risk), random_stream(seed, "trait")
    dosage, annotations = population.dosage, population.annotations
    causal = choose_causal(
        annotations, rng, causal_share=causal_share, causal_genes=causal_genes, score=score, score_risk=score_risk
    )
    count, effects = int(causal.sum()), np.zeros(len(causal))
    signs = np.where(rng.permutation(count) < round(protective_share * count), -1, 1)
    effects[causal] = (beta or np.log(odds_ratio or _ODDS_RATIO)) * signs * rng.lognormal(0, effect_spread, count)
    phenotypes, truth = pd.DataFrame({"id": population.ids}), truth_table(annotations, effects != 0)
    if beta is None:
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
    """Simulate a binary trait by the design of Capanu and Ionita-Laza (2015).

    Carriers of any causal variant get a liability with mean 0.5 and standard deviation 0.2, and the others a standard
    normal one. People above the median are cases.

    Parameters
    ----------
    population, causal_share, causal_genes, score, score_risk, seed : as for `simulate_trait`

    Returns
    -------
    The cohort. A second causal allele adds nothing, so the truth has no effect sizes.
    """
    population, rng = _as_population(population, score, score_risk), random_stream(seed, "trait")
    annotations = population.annotations
    causal = choose_causal(
        annotations, rng, causal_share=causal_share, causal_genes=causal_genes, score=score, score_risk=score_risk
    )
    carrier = population.dosage @ causal.astype(float) > 0
    liability = rng.normal(np.where(carrier, _CARRIER_MEAN, 0), np.where(carrier, _CARRIER_SD, 1))
    phenotypes = pd.DataFrame({"id": population.ids, "case": (liability > np.median(liability)).astype(int)})
    return Cohort(population.dosage, phenotypes, annotations, truth_table(annotations, causal))


def _as_population(source: Population | Study, score: str, score_risk: float) -> Population:
    if isinstance(source, Study):
        return load_population(source, scores=None if score_risk == 1 else score)
    if not isinstance(source, Population):
        raise InputError("Give a Population or a Study. Read genotype files with load_population first.")
    return source
