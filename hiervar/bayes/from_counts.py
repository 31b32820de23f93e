"""Bayes factors from counts: the likelihood ratio itself, integrated over the prior.

Two-by-two tables use the hypergeometric likelihood, as the model's curves from counts do. The additive model with
homozygotes uses the logistic likelihood, maximised over the intercept. Equal counts are computed once.
"""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from hiervar.base.arrays import Floats, inner_kernel, kernel
from hiervar.base.checks import check_at_most, one_of
from hiervar.base.errors import InputError
from hiervar.bayes.effect_prior import EffectPrior, check_effect_prior, log10_average, mixing_weights
from hiervar.bayes.integral import log_integral
from hiervar.stats.arguments import checked, for_each
from hiervar.stats.hypergeometric import conditional_log_ratios
from hiervar.stats.power import MODELS


def log10_bf_carriers(
    case_carriers: ArrayLike, control_carriers: ArrayLike, cases: ArrayLike, controls: ArrayLike, prior: EffectPrior
) -> Floats:
    """Return the exact log10 Bayes factor for an effect of carrying a variant, given the number of carriers.

    Parameters
    ----------
    case_carriers, control_carriers : people with the variant
    cases, controls : all people, carriers included
    prior : of the log odds ratio
    """
    counts = checked(case_carriers=case_carriers, control_carriers=control_carriers, cases=cases, controls=controls)
    return _two_by_two(counts, prior, "carriers", "people")


def log10_bf_alleles(
    case_alleles: ArrayLike, control_alleles: ArrayLike, cases: ArrayLike, controls: ArrayLike, prior: EffectPrior
) -> Floats:
    """Return the exact log10 Bayes factor for an effect per allele, given the number of copies.

    Parameters
    ----------
    case_alleles, control_alleles : copies of the allele
    cases, controls : people, each with two chromosomes
    prior : of the log odds ratio
    """
    a, b, n1, n0 = checked(case_alleles=case_alleles, control_alleles=control_alleles, cases=cases, controls=controls)
    return _two_by_two((a, b, 2 * n1, 2 * n0), prior, "alleles", "chromosomes")


def log10_bf_genotypes(
    case_genotypes: ArrayLike,
    control_genotypes: ArrayLike,
    prior: EffectPrior,
    *,
    model: str | Mapping[str, float] = "additive",
) -> Floats:
    """Return the log10 Bayes factor from the counts of three genotypes.

    Parameters
    ----------
    case_genotypes, control_genotypes : people with 0, 1 and 2 copies, along the last axis
    prior : of the log odds ratio
    model : "additive", "dominant", "recessive", their "average", or weights by model that sum to 1
    """
    groups = [*checked(case_genotypes=case_genotypes), *checked(control_genotypes=control_genotypes)]
    if any(group.shape[-1:] != (3,) for group in groups):
        raise InputError("Give three counts for cases and three for controls: people with 0, 1 and 2 copies.")
    checked(cases=groups[0].sum(axis=-1), controls=groups[1].sum(axis=-1))
    if model == "average":
        model = dict.fromkeys(MODELS, 1 / len(MODELS))
    weights = model if isinstance(model, Mapping) else {model: 1.0}
    names = [one_of(name, MODELS, "model") for name in weights]
    shares = mixing_weights(list(weights.values()), len(names))
    counts = [group[..., copies] for group in groups for copies in range(3)]
    by_model = (partial(for_each, partial(_genotype_log_bf, name)) for name in names)
    return log10_average((check_effect_prior(prior).log10_bf(log_bf, *counts) for log_bf in by_model), shares)


def _two_by_two(counts: tuple[Floats, ...], prior: EffectPrior, counted: str, among: str) -> Floats:
    for group, part, whole in zip(("cases", "controls"), counts[:2], counts[2:], strict=True):
        check_at_most(part, whole, f"{counted} in {group}", f"{among} in that group")
    return check_effect_prior(prior).log10_bf(partial(for_each, _conditional_log_bf), *counts)


def _conditional_log_bf(a: float, b: float, m1: float, m0: float, *component: float) -> float:
    counts = float(a), float(b), float(m1), float(m0)
    return log_integral(partial(conditional_log_ratios, *counts), *component) if 0 < a + b < m1 + m0 else 0.0


def _genotype_log_bf(model: str, *values: float) -> float:
    cases, controls, component = np.array(values[:3]), np.array(values[3:6]), values[6:]
    # Without homozygotes the additive model is the dominant one, whose likelihood has no intercept to estimate.
    if model == "additive" and cases[2] + controls[2] > 0:
        return log_integral(partial(_additive_log_ratios, cases, controls), *component)
    exposed = slice(2 if model == "recessive" else 1, None)
    return _conditional_log_bf(cases[exposed].sum(), controls[exposed].sum(), cases.sum(), controls.sum(), *component)


@inner_kernel
def _profile(cases: Floats, controls: Floats, effect: float) -> float:
    """Return the additive logistic log likelihood, at the intercept that fits the number of cases."""
    intercept = math.log((cases[0] + cases[1] + cases[2]) / (controls[0] + controls[1] + controls[2]))
    step = abs(effect)  # no genotype has moved further than this, so neither must the intercept
    while step > 1e-9:
        step /= 2
        excess = 0.0
        for g in range(3):
            excess += (cases[g] + controls[g]) / (1 + math.exp(-intercept - effect * (g - 1))) - cases[g]
        intercept -= math.copysign(step, excess)
    log_likelihood = 0.0
    for g in range(3):
        logit = intercept + effect * (g - 1)
        log_likelihood -= cases[g] * np.logaddexp(0.0, -logit) + controls[g] * np.logaddexp(0.0, logit)
    return log_likelihood


@kernel
def _additive_log_ratios(cases: Floats, controls: Floats, effects: Floats, log_ratios: Floats) -> None:
    at_null = _profile(cases, controls, 0.0)
    for k in range(len(effects)):
        log_ratios[k] = _profile(cases, controls, effects[k]) - at_null
