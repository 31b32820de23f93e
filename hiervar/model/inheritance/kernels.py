"""The compiled steps of the sampler for a gene that acts through two alleles.

Each causal variant has the effect of two copies of it. A haplotype is as bad as its worst variant, and a person with
two such haplotypes has the effect of the milder. The worse one alone has the share `dominance` of its effect.
"""

import math
from typing import NamedTuple

import numpy as np

from hiervar.base.arrays import Floats, Ints, inner_kernel, kernel
from hiervar.model.curves import LIMIT
from hiervar.model.inheritance.patterns import STEP, Patterns

# The standard deviations of the log effects: of genes, and of the variants within one.
GENE_SPREAD, VARIANT_SPREAD = 0.6, 0.25
# Dominance is a uniform number, cut to the range from 0 to 1. So it is exactly 0 in two genes out of five.
LOWEST, HIGHEST = -0.8, 1.2


class ModePrior(NamedTuple):
    """`causal` is regimes x variants. `protective` is the chance of a negative effect, and `log_size` is its median."""

    causal: Floats
    regime_weights: Floats
    protective: float
    log_size: float
    with_dominance: bool


class Particles(NamedTuple):
    """One row for each particle. `size` is particles x variants, and 0 where a variant is not causal."""

    regime: Ints
    sign: Floats
    log_size: Floats
    dominance: Floats
    size: Floats
    log_ratio: Floats


@inner_kernel
def _pattern_log_ratio(patterns: Patterns, k: int, sizes: Floats, scale: float, dominance: float) -> float:
    worst = second = own = 0.0
    stop = patterns.starts[k + 1]
    for n in range(patterns.starts[k], stop):
        own = max(own, sizes[patterns.variant[n]])
        if n + 1 == stop or patterns.haplotype[n + 1] != patterns.haplotype[n]:
            worst, second, own = max(worst, own), max(second, min(worst, own)), 0.0
    if second == 0 and dominance <= 0:
        return 0.0
    one, two = min(abs(scale) * worst, LIMIT), abs(scale) * second
    effect = math.copysign(max(two, min(max(dominance, 0.0), 1.0) * one), scale)
    place = (min(max(effect, -LIMIT), LIMIT - 1e-9) + LIMIT) / STEP
    below = int(place)
    return patterns.log_ratio[k, below] * (below + 1 - place) + patterns.log_ratio[k, below + 1] * (place - below)


@inner_kernel
def _total(patterns: Patterns, sizes: Floats, scale: float, dominance: float) -> float:
    total = 0.0
    for k in range(len(patterns.starts) - 1):
        total += _pattern_log_ratio(patterns, k, sizes, scale, dominance)
    return total


@inner_kernel
def _with_size(patterns: Patterns, j: int, size: float, sizes: Floats, sign: float, dominance: float) -> float:
    """Give a variant this size, and return the log likelihood ratio of the patterns that it is in."""
    sizes[j], total = size, 0.0
    for n in range(patterns.touched_starts[j], patterns.touched_starts[j + 1]):
        total += _pattern_log_ratio(patterns, patterns.touched[n], sizes, sign, dominance)
    return total


@kernel
def sweep(patterns: Patterns, prior: ModePrior, particles: Particles, heat: float, rng: np.random.Generator) -> None:
    """Move every particle once, with the likelihood raised to the power `heat`."""
    log_on, log_off = np.log(prior.causal), np.log1p(-prior.causal)
    for p in range(len(particles.sign)):
        sizes = particles.size[p]
        _move_variants(patterns, prior, particles, p, sizes, heat, rng)
        _move_gene(patterns, prior, particles, p, sizes, heat, rng)
        best = -math.inf
        for regime in range(len(prior.regime_weights)):  # the largest of these, with Gumbel's noise, is a draw
            log_chance = math.log(prior.regime_weights[regime]) - math.log(rng.standard_exponential())
            for j in range(len(sizes)):
                log_chance += log_on[regime, j] if sizes[j] > 0 else log_off[regime, j]
            if log_chance > best:
                best, particles.regime[p] = log_chance, regime


@kernel
def _move_variants(
    patterns: Patterns,
    prior: ModePrior,
    particles: Particles,
    p: int,
    sizes: Floats,
    heat: float,
    rng: np.random.Generator,
) -> None:
    sign, dominance, centre = particles.sign[p], particles.dominance[p], particles.log_size[p]
    for j in range(len(sizes)):
        size = math.exp(centre + VARIANT_SPREAD * rng.standard_normal())
        log_hastings = 0.0
        if sizes[j] > 0 and rng.random() < 0.5:  # a small step, for a variant whose carriers fix its effect
            size = sizes[j] * math.exp(0.05 * rng.standard_normal())
            log_hastings = ((math.log(sizes[j]) - centre) ** 2 - (math.log(size) - centre) ** 2) / VARIANT_SPREAD**2 / 2
        old = sizes[j]
        on = _with_size(patterns, j, size, sizes, sign, dominance)
        if old > 0:
            before = _with_size(patterns, j, old, sizes, sign, dominance)
            if heat * (before - on) - log_hastings > rng.standard_exponential():
                size, on = old, before
        off = _with_size(patterns, j, 0.0, sizes, sign, dominance)
        expected = prior.causal[particles.regime[p], j]
        chance = expected / (expected + (1 - expected) * math.exp(min(heat * (off - on), 700.0)))
        sizes[j] = size * (rng.random() < chance)


@kernel
def _move_gene(
    patterns: Patterns,
    prior: ModePrior,
    particles: Particles,
    p: int,
    sizes: Floats,
    heat: float,
    rng: np.random.Generator,
) -> None:
    """Draw the gene's size given its variants', then try them all scaled together, and another dominance."""
    precision, weighted = GENE_SPREAD**-2, prior.log_size / GENE_SPREAD**2
    for size in sizes:
        if size > 0:
            precision, weighted = precision + VARIANT_SPREAD**-2, weighted + math.log(size) / VARIANT_SPREAD**2
    centre = weighted / precision + rng.standard_normal() / math.sqrt(precision)
    sign, dominance = particles.sign[p], particles.dominance[p]
    log_ratio = _total(patterns, sizes, sign, dominance)

    new_sign, new_centre, log_hastings = sign, centre + 0.1 * rng.standard_normal(), 0.0
    if rng.random() < 0.5:
        new_sign = -1.0 if rng.random() < prior.protective else 1.0
        new_centre = prior.log_size + GENE_SPREAD * rng.standard_normal()
    else:
        log_hastings = ((centre - prior.log_size) ** 2 - (new_centre - prior.log_size) ** 2) / GENE_SPREAD**2 / 2
    factor = math.exp(new_centre - centre)
    proposed = _total(patterns, sizes, new_sign * factor, dominance)
    if heat * (log_ratio - proposed) - log_hastings < rng.standard_exponential():
        sign, centre, log_ratio = new_sign, new_centre, proposed
        sizes *= factor

    if prior.with_dominance:
        other = rng.uniform(LOWEST, HIGHEST) if rng.random() < 0.3 else dominance + 0.1 * rng.standard_normal()
        proposed = _total(patterns, sizes, sign, other)
        if LOWEST < other < HIGHEST and heat * (log_ratio - proposed) < rng.standard_exponential():
            dominance, log_ratio = other, proposed
    particles.sign[p], particles.log_size[p], particles.dominance[p] = sign, centre, dominance
    particles.log_ratio[p] = log_ratio
