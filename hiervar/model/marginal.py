"""The likelihood of the hyperparameters, with every variant's effect summed out.

Integrating each curve against its prior at every step of the sampler would be slow. So each curve is integrated
once against a table of normals, laid out by angle and log radius of (mean, sd), and steps read the table through
quadratic B-splines. Their weights are positive, so they give the exact integral under a slightly blurred density.
"""

import math

import numpy as np

from hiervar.base.arrays import Bools, Floats, Ints, inner_kernel, kernel
from hiervar.model.curves import Curves
from hiervar.stats.simd import log_product

ANGLES, ANGLE_STEP = 19, math.pi / 16  # from one step below 0 to one step above pi
RADII, RADIUS_STEP, SMALLEST_RADIUS = 21, 0.35, 0.015
NEGLIGIBLE = 1e-7  # the posterior of a state that adds nothing to the gradient
FLOOR = 1e-36  # keeps the table within float32


def integral_table(curves: Curves) -> tuple[Floats, Floats]:
    """Return the integrals, ANGLES x variants x RADII, each divided by exp(peak), and the peaks."""
    angle = ANGLE_STEP * (np.arange(ANGLES)[:, None] - 1)
    radius = SMALLEST_RADIUS * np.exp(RADIUS_STEP * np.arange(RADII))
    means, sds = radius * np.cos(angle), np.abs(radius * np.sin(angle))
    ratio, peak = curves.scaled()
    # Most variants have about the same angle, so with angles outermost a step reads memory in order.
    table, lifted = np.empty((ANGLES, len(curves), RADII), np.float32), _lifted(ratio)
    for number, (rows, masses) in enumerate(curves.masses_by_grid(means.ravel(), sds.ravel())):
        by_angle = _lifted(masses).reshape(ANGLES, RADII, -1).swapaxes(1, 2).copy()
        if number:
            table[:, rows] = lifted[rows] @ by_angle
        else:  # nearly all have the first grid, so this spares picking them out
            np.matmul(lifted, by_angle, out=table)
    table *= FLOOR
    return table, peak


def _lifted(values: Floats) -> Floats:
    """Scale numbers up to 1 so that no product of two is too small for single precision, in which that is slow."""
    return (np.maximum(values, FLOOR) / math.sqrt(FLOOR)).astype(np.float32)


@inner_kernel
def _spline(position: float, size: int) -> tuple[int, float, float, float, float, float, float]:
    """Return the first of three table entries, their weights, and the weights' derivatives."""
    inside = 1.0 if 0.5 < position < size - 1.501 else 0.0
    position = min(position, size - 1.501) if position > 0.5 else 0.5  # NaN must not become an index
    first = int(position - 0.5)
    t = position - 0.5 - first
    return first, 0.5 * (1 - t) ** 2, 0.5 + t * (1 - t), 0.5 * t * t, inside * (t - 1), inside * (1 - 2 * t), inside * t


@kernel
def _read_table(
    table: Floats, first: int, n: int, mean: Floats, sd: Floats, scales: Floats, needed: Bools, work: Floats
) -> None:
    """Fill work[0], work[1] and work[2] (scales x variants): integrals, and derivatives by log radius and by angle."""
    shifts = np.empty(len(scales))
    for s in range(len(scales)):
        shifts[s] = math.log(abs(scales[s]) / SMALLEST_RADIUS) / RADIUS_STEP
    for j in range(n):
        v = first + j
        radius = 0.5 * math.log(mean[v] ** 2 + sd[v] ** 2) / RADIUS_STEP
        row, a0, a1, a2, da0, da1, da2 = _spline(math.atan2(sd[v], mean[v]) / ANGLE_STEP + 1, ANGLES)
        for s in range(len(scales)):
            if not needed[s]:
                continue
            c, r0, r1, r2, dr0, dr1, dr2 = _spline(radius + shifts[s], RADII)
            # A negative scale mirrors the angle.
            low, step = (row, 1) if scales[s] > 0 else (ANGLES - 1 - row, -1)
            value = by_radius = by_angle = 0.0
            for k, weight, slope in ((0, a0, da0), (1, a1, da1), (2, a2, da2)):
                i = np.uint64(low + k * step)
                t0, t1, t2 = table[i, v, np.uint64(c)], table[i, v, np.uint64(c + 1)], table[i, v, np.uint64(c + 2)]
                along = r0 * t0 + r1 * t1 + r2 * t2
                value += weight * along
                by_angle += slope * along
                by_radius += weight * (dr0 * t0 + dr1 * t1 + dr2 * t2)
            work[0, s, j], work[1, s, j], work[2, s, j] = value, by_radius, by_angle


@inner_kernel
def _fill_factors(causal: Floats, opposite: Floats, zero: Floats, same: Floats, other: Floats, factors: Floats) -> None:
    """Fill each variant's likelihood, from that of no effect and those of effects of the gene's sign and the other."""
    for j in range(len(factors)):
        slab = (1 - opposite[j]) * same[j] + opposite[j] * other[j]
        factors[j] = (1 - causal[j]) * zero[j] + causal[j] * slab + 1e-300


@kernel
def summed_likelihood(
    causal: Floats,
    opposite: Floats,
    mean: Floats,
    sd: Floats,
    weights: Floats,
    gene: Floats,
    scales: Floats,
    table: Floats,
    at_zero: Floats,
    offset: Floats,
    starts: Ints,
    copies: Floats,
) -> tuple[Floats, ...]:
    """Return the log likelihood ratio, its gradient by the first six arguments, and each gene's log ratio by state.

    Parameters
    ----------
    causal, opposite : regimes x variants
    mean, sd : of a causal variant's effect at scale 1
    weights : regimes x scales, the probability of each state in a gene that matters
    gene : one number, the probability that a gene matters
    table, at_zero : the integrals and the likelihood of no effect, both divided by exp(peak)
    offset : genes x regimes x scales, added to each log ratio; it holds the gene's peaks. Minus infinity in
        every regime rules a scale out.
    starts : each gene's first variant, and the number of variants
    copies : how many times each gene counts
    """
    regimes, n_scales = weights.shape
    largest = np.diff(starts).max() if len(starts) > 1 else 0
    # Where each scale's negative is. Without one, no variant acts the other way and any place will do.
    mirror = np.array([np.abs(scales + scale).argmin() for scale in scales])
    work, factors = np.zeros((3, n_scales, largest)), np.empty((regimes, n_scales, largest))
    use, pull = np.empty((n_scales, largest)), np.empty((2, largest))
    total, d_gene, d_weights = np.zeros(1), np.zeros(1), np.zeros(weights.shape)
    d_causal, d_opposite = np.zeros(causal.shape), np.zeros(causal.shape)
    d_mean, d_sd = np.zeros(len(mean)), np.zeros(len(mean))
    log_ratio = np.empty(offset.shape)
    log_null = math.log1p(-gene[0])

    for g in range(len(starts) - 1):
        first, last = starts[g], starts[g + 1]
        n, zero = last - first, at_zero[first:last]
        possible = offset[g, 0] > -math.inf
        _read_table(table, first, n, mean, sd, scales, possible | possible[mirror], work)
        top = log_null
        for a in range(regimes):
            chance, share = causal[a, first:last], opposite[a, first:last]
            for s in range(n_scales):
                log_ratio[g, a, s] = -math.inf
                if weights[a, s] > 0 and possible[s]:
                    _fill_factors(chance, share, zero, work[0, s], work[0, mirror[s]], factors[a, s, :n])
                    log_ratio[g, a, s] = offset[g, a, s] + log_product(factors[a, s, :n])
                top = max(top, log_ratio[g, a, s])
        matters = 0.0
        for a in range(regimes):
            for s in range(n_scales):
                matters += weights[a, s] * math.exp(log_ratio[g, a, s] - top)
        mixture = math.exp(log_null - top) + gene[0] * matters
        total[0] += copies[g] * (top + math.log(mixture))
        d_gene[0] += copies[g] * (matters - math.exp(min(-top, 300.0))) / mixture

        use[:, :n], pull[:, :n] = 0.0, 0.0
        for a in range(regimes):
            chance, share = causal[a, first:last], opposite[a, first:last]
            d_chance, d_share = d_causal[a, first:last], d_opposite[a, first:last]
            for s in range(n_scales):
                by_weight = copies[g] * gene[0] * math.exp(log_ratio[g, a, s] - top) / mixture
                d_weights[a, s] += by_weight
                posterior = by_weight * weights[a, s]
                if abs(posterior) < NEGLIGIBLE:
                    continue
                factor, same, other = factors[a, s, :n], work[0, s], work[0, mirror[s]]
                for j in range(n):
                    factor[j] = posterior / factor[j]
                    d_chance[j] += factor[j] * (same[j] + share[j] * (other[j] - same[j]) - zero[j])
                    d_share[j] += factor[j] * chance[j] * (other[j] - same[j])
                for j in range(n):
                    use[s, j] += factor[j] * chance[j] * (1 - share[j])
                for j in range(n):
                    use[mirror[s], j] += factor[j] * chance[j] * share[j]
        for s in range(n_scales):
            for j in range(n):
                pull[0, j] += use[s, j] * work[1, s, j]
                pull[1, j] += use[s, j] * work[2, s, j]
        for j in range(n):
            v = first + j
            squared = mean[v] ** 2 + sd[v] ** 2
            by_radius, by_angle = pull[0, j] / (RADIUS_STEP * squared), pull[1, j] / (ANGLE_STEP * squared)
            d_mean[v] = by_radius * mean[v] - by_angle * sd[v]
            d_sd[v] = by_radius * sd[v] + by_angle * mean[v]
    return total, d_causal, d_opposite, d_mean, d_sd, d_weights, d_gene, log_ratio
