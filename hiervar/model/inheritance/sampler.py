"""One gene under the mode of two alleles: its evidence by sequential Monte Carlo, and its variants' effects."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from hiervar.base.arrays import Floats, Ints
from hiervar.model.curves import LIMIT
from hiervar.model.inheritance.kernels import GENE_SPREAD, HIGHEST, LOWEST, VARIANT_SPREAD, ModePrior, Particles, sweep
from hiervar.model.inheritance.patterns import Patterns
from hiervar.model.variant_posterior import even_picks

PARTICLES = 256
KEPT = 0.8  # the share of the effective sample that each rise in heat keeps
SWEEPS = 2  # at each heat
RECORDED, MOST_DRAWS = 40, 2_000_000  # sweeps, and draws x variants


class TwoAllelePosterior(NamedTuple):
    """What is known of a gene if it acts through two alleles, on someone in the study.

    Attributes
    ----------
    recessive : the probability that one allele has no effect
    one, two : variants x nodes, the probability of being causal with this effect per allele, in one copy and in two
    causal : each variant's probability of being causal, those without nodes included
    """

    log_bf: float
    recessive: float
    one: Floats
    two: Floats
    causal: Floats


def sample_gene(
    patterns: Patterns, involved: Ints, prior: ModePrior, nodes: Floats, rng: np.random.Generator
) -> TwoAllelePosterior:
    """The patterns say nothing of variants that are not `involved`. Only the first, which have `nodes`, get effects."""
    own = prior._replace(causal=np.ascontiguousarray(prior.causal[:, involved]))
    particles, log_bf = _heat(patterns, own, rng)
    # A gene without evidence for this mode takes next to nothing from it.
    sweeps = np.clip(MOST_DRAWS // (PARTICLES * len(nodes)), 2, RECORDED if log_bf > 0 else 4)
    history = []
    for _ in range(sweeps):
        sweep(patterns, own, particles, 1.0, rng)
        history.append([values.copy() for values in particles])
    draws = Particles(*map(np.concatenate, zip(*history, strict=True)))
    # The data cannot speak against a recessive gene that affects nobody in them, so such a gene does not count.
    acts = np.abs(draws.log_ratio) > 1e-9
    if not acts.any():
        return TwoAllelePosterior(-np.inf, 1.0, 0 * nodes, 0 * nodes, 0 * prior.causal[0])
    draws, log_bf = Particles._make(values[acts] for values in draws), log_bf + np.log(acts.mean())

    # Cases are often recruited for their two alleles, whose variants then overstate how many of the rest are causal.
    chance = np.minimum(prior.causal, prior.regime_weights @ prior.causal)[draws.regime]
    size = np.exp(draws.log_size + VARIANT_SPREAD * rng.standard_normal(len(chance)))[:, None].repeat(
        chance.shape[1], 1
    )
    chance[:, involved], size[:, involved] = draws.size > 0, draws.size
    effect, dominance = draws.sign[:, None] * size.clip(max=LIMIT), np.clip(draws.dominance, 0, 1)[:, None]
    one, two = _binned(nodes, effect * dominance, chance * (dominance > 0)), _binned(nodes, effect / 2, chance)
    return TwoAllelePosterior(log_bf, float(np.mean(dominance == 0)), one, two, chance.mean(axis=0))


def _heat(patterns: Patterns, prior: ModePrior, rng: np.random.Generator) -> tuple[Particles, float]:
    """Carry particles from the prior to the posterior. Returns them, and the log Bayes factor."""
    particles, heat, log_bf = _from_prior(prior, rng), 0.0, 0.0
    sweep(patterns, prior, particles, heat, rng)
    while heat < 1:
        rise = _rise(particles.log_ratio, 1 - heat)
        log_bf += logsumexp(rise * particles.log_ratio) - np.log(PARTICLES)
        (picks,) = even_picks(softmax(rise * particles.log_ratio), PARTICLES, rng)
        particles, heat = Particles._make(values[picks] for values in particles), heat + rise
        for _ in range(SWEEPS):
            sweep(patterns, prior, particles, heat, rng)
    return particles, float(log_bf)


def _rise(log_ratio: Floats, most: float) -> float:
    def spare(rise: float) -> float:
        return float(1 / (softmax(rise * log_ratio) ** 2).sum() - KEPT * len(log_ratio))

    return most if spare(most) >= 0 else float(brentq(spare, 0, most, rtol=0.01))


def _from_prior(prior: ModePrior, rng: np.random.Generator) -> Particles:
    (regime,) = even_picks(prior.regime_weights, PARTICLES, rng)
    chance = prior.causal[regime]
    sign = np.where(rng.random(PARTICLES) < prior.protective, -1.0, 1.0)
    log_size = rng.normal(prior.log_size, GENE_SPREAD, PARTICLES)
    dominance = rng.uniform(LOWEST, HIGHEST, PARTICLES) * prior.with_dominance
    size = rng.lognormal(log_size[:, None], VARIANT_SPREAD, chance.shape)
    return Particles(regime, sign, log_size, dominance, size * (rng.random(chance.shape) < chance), np.zeros(PARTICLES))


def _binned(nodes: Floats, effect: Floats, chance: Floats) -> Floats:
    """Return variants x nodes: the mean over draws of each variant's chance, at the node nearest its effect."""
    edges, mass = (nodes[:, 1:] + nodes[:, :-1]) / 2, np.zeros(nodes.shape)
    for j in np.flatnonzero(chance[:, : len(nodes)].any(axis=0)):
        mass[j] = np.bincount(edges[j].searchsorted(effect[:, j]), chance[:, j], nodes.shape[1])
    return mass / len(chance)
