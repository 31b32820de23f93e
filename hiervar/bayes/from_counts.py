"""Bayes factors from counts: the likelihood ratio itself, integrated over the prior."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from hiervar.base.arrays import Floats
from hiervar.base.checks import check_at_most, one_of
from hiervar.base.errors import InputError
from hiervar.bayes.effect_prior import EffectPrior, check_effect_prior, log10_average, mixing_weights
from hiervar.stats.arguments import checked, for_each
from hiervar.stats.power import MODELS
from hiervar.stats.tails import log_normaliser

_STEPS, _MOST_STEPS = 64, 2**14
_DROP = 30  # the integrand is negligible this far below its peak, in logs
_TERMS_AT_ONCE = 2_000_000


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


def _conditional_log_bf(a: float, b: float, m1: float, m0: float, mean: float, sd: float) -> float:
    carriers, cases, controls = int(a + b), int(m1), int(m0)

    def log_ratio(effects: Floats) -> Floats:
        blocks = np.array_split(effects, 1 + len(effects) * min(carriers, cases, controls) // _TERMS_AT_ONCE)
        return a * effects - np.concatenate([log_normaliser(carriers, cases, controls, block) for block in blocks])

    return _log_integral(log_ratio, mean, sd) if 0 < carriers < cases + controls else 0.0


def _genotype_log_bf(model: str, *values: float) -> float:
    cases, controls, component = np.array(values[:3]), np.array(values[3:6]), values[6:]
    # Without homozygotes the additive model is the dominant one, whose likelihood has no intercept to estimate.
    if model == "additive" and cases[2] + controls[2] > 0:
        at_null = _profile(cases, controls, np.zeros(1))
        return _log_integral(lambda effects: _profile(cases, controls, effects) - at_null, *component)
    exposed = slice(2 if model == "recessive" else 1, None)
    return _conditional_log_bf(cases[exposed].sum(), controls[exposed].sum(), cases.sum(), controls.sum(), *component)


def _profile(cases: Floats, controls: Floats, effects: Floats) -> Floats:
    """Return the additive logistic log likelihood, at the intercept that fits the number of cases."""
    logits = np.log(cases.sum() / controls.sum()) + effects[:, None] * np.array([-1, 0, 1])
    step = np.abs(effects)  # no genotype has moved further than this, so neither must the intercept
    for _ in range(40):
        step = step / 2
        logits -= (step * np.sign(expit(logits) @ (cases + controls) - cases.sum()))[:, None]
    return log_expit(logits) @ cases + log_expit(-logits) @ controls


def _log_integral(log_ratio: Callable[[Floats], Floats], mean: float, sd: float) -> float:
    """Integrate a log-concave likelihood ratio against Normal(mean, sd), on even nodes that span the posterior.

    Gauss-Hermite nodes would assume a bell, but a wide prior and carriers in one group alone give half of one.
    """
    if sd == 0:
        return float(log_ratio(np.array([mean]))[0])

    def evaluate(low: float, high: float, steps: int = _STEPS) -> tuple[Floats, Floats, int, int]:
        z = np.linspace(low, high, steps + 1)
        height = log_ratio(mean + sd * z) - z**2 / 2
        first, last = np.flatnonzero(height >= height.max() - _DROP)[[0, -1]]
        return z, height, first, last

    z, height, first, last = evaluate(-9, 9)
    while first == 0 or last == _STEPS:  # the data pull the posterior into the prior's tail
        z, height, first, last = evaluate(2 * z[0], 2 * z[-1])
    while last - first < _STEPS // 2:
        z, height, first, last = evaluate(z[max(first - 1, 0)], z[min(last + 1, _STEPS)])
    while True:
        area, from_half = np.logaddexp.reduce(height), np.logaddexp.reduce(height[::2]) + np.log(2)
        if abs(area - from_half) < 1e-7 or len(z) > _MOST_STEPS:
            return float(area + np.log((z[1] - z[0]) / np.sqrt(2 * np.pi)))
        z, height, *_ = evaluate(z[0], z[-1], 2 * (len(z) - 1))
