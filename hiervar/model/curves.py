"""Likelihood curves: each variant's log likelihood ratio over its grid of effects, from its carriers alone.

Every variant has NODES effects from -LIMIT to LIMIT, dense near a centre and sparser away from it. Most variants
share the default centre and width. One with many carriers gets a grid around its own estimate.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array
from scipy.special import exprel

from hiervar.base.arrays import Floats, Ints, inner_kernel, kernel
from hiervar.base.long_arrays import long_array
from hiervar.core.bias import Bias
from hiervar.core.limits import LARGEST_EFFECT
from hiervar.core.summaries import Summaries
from hiervar.model.carrier_likelihood import Powers, fixed_offset_curves, profile_curve
from hiervar.null.family import NORMAL, NullModel
from hiervar.stats.grouped_likelihood import Groups, fill_log_ratios
from hiervar.stats.simd import decay
from hiervar.stats.tails import log_normaliser

NODES = 48
LIMIT = LARGEST_EFFECT
DEFAULT_WIDTH = 0.4
DOSE_STEPS = 64  # to an allele

# Above this share of the information, a variant's effect moves the intercept and covariates noticeably.
MOVING_LEVERAGE = 0.005

type LogRatio = Callable[[Ints, Floats], Floats]  # of some variants, at each one's nodes


def effect_nodes(centre: Floats, width: Floats) -> Floats:
    """Return the grid of each variant, variants x NODES."""
    steps = np.linspace(np.arcsinh((-LIMIT - centre) / width), np.arcsinh((LIMIT - centre) / width), NODES, axis=-1)
    return np.ascontiguousarray(centre[:, None] + width[:, None] * np.sinh(steps))


@inner_kernel
def normal_mass(nodes: Floats, mean: float, sd: float, mass: Floats) -> None:
    """Fill `mass` with the probabilities that a normal gives to the nodes."""
    mean = min(max(mean, -LIMIT), LIMIT)
    above = 1
    while above < NODES - 1 and nodes[above] < mean:
        above += 1
    # A normal narrower than the spacing would fall between nodes and lose its mean.
    precision = 1 / max(sd, 0.6 * (nodes[above] - nodes[above - 1])) ** 2
    for g in range(len(mass)):
        mass[g] = decay(min(0.5 * precision * (nodes[g] - mean) ** 2, 600.0))
    mass[0] *= nodes[1] - nodes[0]
    mass[NODES - 1] *= nodes[NODES - 1] - nodes[NODES - 2]
    total = mass[0] + mass[NODES - 1]
    for g in range(len(mass) - 2):
        mass[g + 1] *= nodes[g + 2] - nodes[g]
        total += mass[g + 1]
    scale = 1 / total
    for g in range(len(mass)):
        mass[g] *= scale


@inner_kernel
def slab_mass(nodes: Floats, mean: float, sd: float, opposite: float, mass: Floats, scratch: Floats) -> None:
    """As `normal_mass`, with the share `opposite` mirrored about zero."""
    normal_mass(nodes, mean, sd, mass)
    if opposite == 0:
        return
    if abs(nodes[1] + nodes[NODES - 2]) < 1e-9:  # most grids are symmetric
        for g in range(len(mass)):
            scratch[g] = mass[NODES - 1 - g]
    else:
        normal_mass(nodes, -mean, sd, scratch)
    for g in range(len(mass)):
        mass[g] = (1 - opposite) * mass[g] + opposite * scratch[g]


@kernel
def normal_masses(nodes: Floats, means: Floats, sds: Floats, masses: Floats) -> None:
    """Fill `masses` (normals x NODES) for many normals on one grid."""
    for k in range(len(means)):
        normal_mass(nodes, means[k], sds[k], masses[k])


@dataclass(frozen=True)
class Curves:
    """Per variant: the centre and width of its grid, and the log likelihood ratio at each node."""

    centre: Floats
    width: Floats
    log_ratio: Floats

    def __len__(self) -> int:
        return len(self.centre)

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(self.centre[rows], self.width[rows], self.log_ratio[rows])

    def __setitem__(self, rows: Ints | slice, other: Self) -> None:
        self.centre[rows], self.width[rows], self.log_ratio[rows] = other.centre, other.width, other.log_ratio

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(long_array([getattr(part, name) for part in parts]) for name in cls.__match_args__))

    @property
    def nodes(self) -> Floats:
        grids, which = self.grids()
        return grids[which]

    def grids(self) -> tuple[Floats, Ints]:
        """Return the distinct grids, and each variant's number among them."""
        which, distinct = pd.factorize(self.centre + 1j * self.width, sort=True)
        return effect_nodes(distinct.real, distinct.imag), which

    def scaled(self) -> tuple[Floats, Floats]:
        """Return the likelihood ratios divided by exp(peak), and each peak, so that nothing overflows."""
        log_ratio = self.log_ratio.astype(np.float64)
        peak = log_ratio.max(axis=1, initial=0.0)
        return np.exp(np.maximum(log_ratio - peak[:, None], -690)), peak

    def masses_by_grid(self, means: Floats, sds: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Yield the variants that share each grid, the most first, and on it the masses of normals x NODES."""
        grids, which = self.grids()
        for grid in np.argsort(-np.bincount(which), kind="stable"):
            masses = np.empty((len(means), NODES))
            normal_masses(grids[grid], means, sds, masses)
            yield np.flatnonzero(which == grid), masses

    def allow_for(self, bias: Bias) -> None:
        """Measure effects from each variant's shift, and weaken its evidence by its inflation, in place."""
        if len(rows := np.flatnonzero((bias.shift != 0) | (bias.inflation != 1))):
            _allow_for(rows, *self.grids(), *bias, self.log_ratio)

    def log_bayes_factor(self, sd: float) -> Floats:
        """Compare an effect drawn from Normal(0, sd) with none."""
        ratio, log_bf = self.scaled()
        for rows, (mass,) in self.masses_by_grid(np.zeros(1), np.full(1, sd)):
            log_bf[rows] += np.log(ratio[rows] @ mass)
        return log_bf

    def log_bayes_factor_for_risk(self, sd: float) -> Floats:
        """Compare a positive effect, drawn from the upper half of Normal(0, sd), with none.

        The log integrand is taken as straight between nodes. A sum over nodes would miss how steeply a protective
        variant's curve falls from zero.
        """
        nodes = np.maximum(self.nodes, 0)
        height = np.where(nodes > 0, self.log_ratio, 0) - 0.5 * (nodes / sd) ** 2
        top, peak = np.maximum(height[:, 1:], height[:, :-1]), height.max(axis=1, keepdims=True)
        areas = np.diff(nodes) * np.exp(top - peak) * exprel(-np.abs(np.diff(height)))
        return np.log(areas.sum(axis=1) * math.sqrt(2 / math.pi) / sd) + peak[:, 0]


def model_doses(null: NullModel, dosage: csc_array) -> csc_array:
    """Return the null model's doses as floats, rounded so that `Powers` has few of them to tabulate."""
    doses = null.doses(dosage).astype(float)
    doses.data = np.round(doses.data * DOSE_STEPS) / DOSE_STEPS
    doses.eliminate_zeros()
    return doses


def genotype_curves(null: NullModel, dosage: csc_array) -> Curves:
    """Curves from genotypes, with the intercept and covariates free to move."""
    dosage = model_doses(null, dosage)
    weighted = csc_array((dosage.data * null.weights[dosage.indices], dosage.indices, dosage.indptr), dosage.shape)
    loading = weighted.T @ null.basis
    information = (weighted * dosage).sum(axis=0)
    likelihood = _normal_likelihood if null.family.kernel_code == NORMAL else _carriers_likelihood
    return _refine(dosage.shape[1], likelihood(null, dosage, loading, information))


def _normal_likelihood(null: NullModel, dosage: csc_array, loading: Floats, information: Floats) -> LogRatio:
    score = dosage.T @ null.residual
    variance = information - (loading**2).sum(axis=1)
    return lambda rows, nodes: nodes * (score[rows, None] - 0.5 * variance[rows, None] * nodes)


def _carriers_likelihood(null: NullModel, dosage: csc_array, loading: Floats, information: Floats) -> LogRatio:
    code, explained = null.family.kernel_code, (loading**2).sum(axis=1)
    # Carriers who are mostly cases weigh more at their estimate than at the null.
    enrichment = np.maximum((dosage.T @ null.y) / np.maximum(dosage.T @ null.mu, 1e-12), 1)
    moves = enrichment * explained > MOVING_LEVERAGE * information
    axes = np.ascontiguousarray(loading / np.sqrt(np.where(moves, explained, 1))[:, None])
    fitted = null.y, null.eta, null.mu, null.basis

    def evaluate(rows: Ints, nodes: Floats) -> Floats:
        chosen, log_ratio = dosage[:, rows], np.empty_like(nodes)
        starts, people, dose = chosen.indptr.astype(np.int64), chosen.indices.astype(np.int64), chosen.data
        powers = Powers.of(nodes, dose, null.y[people], code)
        fixed_offset_curves(code, starts, people, dose, powers, null.y, null.mu, nodes, log_ratio)
        for j in np.flatnonzero(moves[rows]):
            span = slice(starts[j], starts[j + 1])
            profile_curve(code, people[span], dose[span], *fitted, axes[rows[j]], nodes[j], log_ratio[j])
        return log_ratio

    return evaluate


def count_curves(case_carriers: Ints, control_carriers: Ints, cases: int, controls: int) -> Curves:
    """Curves from carrier counts: the hypergeometric likelihood, conditional on the number of carriers."""
    carriers = case_carriers + control_carriers

    def evaluate(rows: Ints, nodes: Floats) -> Floats:
        log_ratio = case_carriers[rows, None] * nodes
        # The normaliser depends on the total and the grid alone, and most variants share both.
        keys = np.column_stack([carriers[rows], nodes[:, NODES // 2], nodes[:, 1]])
        _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        normalisers = [log_normaliser(carriers[rows[j]], cases, controls, nodes[j]) for j in first]
        return log_ratio - np.reshape(normalisers, (-1, NODES))[which]

    return _refine(len(carriers), evaluate)


def summary_curves(summaries: Summaries) -> Curves:
    """Curves from cohorts' summaries, with the intercept free to move."""
    own, cells, starts = summaries.information, summaries.cells, summaries.cells.starts(len(summaries))
    leverage = own.explained / np.maximum(own.model_variance - own.normal + own.explained, 1e-300)
    groups = Groups(
        starts[:-1], starts[1:], cells.log_odds, cells.dose, cells.people, own.model_score, own.normal, leverage
    )
    expected = np.maximum(cells.moments(len(summaries))[0], 1e-12)
    moves = np.maximum(1 + own.model_score / expected, 1) * leverage > MOVING_LEVERAGE

    def evaluate(rows: Ints, nodes: Floats) -> Floats:
        log_ratio = np.empty_like(nodes)
        fill_log_ratios(groups, rows, moves, nodes, log_ratio)
        return log_ratio

    return _refine(len(summaries), evaluate)


def _refine(n_variants: int, evaluate: LogRatio) -> Curves:
    """Evaluate on the default grid, then again on a grid of its own wherever a curve is too sharp for that."""
    centre, width = np.zeros(n_variants), np.full(n_variants, DEFAULT_WIDTH)
    log_ratio = np.empty((n_variants, NODES), np.float32)
    rows = np.arange(n_variants)
    for passes_left in (2, 1, 0):
        nodes = effect_nodes(centre[rows], width[rows])
        log_ratio[rows] = values = evaluate(rows, nodes)
        mode, error, spacing = _locate_peak(nodes, values)
        coarse = spacing > 0.8 * error
        if not passes_left or not coarse.any():
            break
        rows = rows[coarse]
        # Rounding lets variants share grids, and so the prior masses on them.
        width[rows] = DEFAULT_WIDTH * 2 ** np.minimum(np.floor(np.log2(2 * error[coarse] / DEFAULT_WIDTH)), 0)
        centre[rows] = np.round(2 * mode[coarse] / width[rows]) * width[rows] / 2
    return Curves(centre, width, log_ratio)


def _locate_peak(nodes: Floats, log_ratio: Floats) -> tuple[Floats, Floats, Floats]:
    """Return mode, standard error and node spacing, from a parabola through the three highest nodes."""
    height = log_ratio - nodes**2 / 18  # a wide prior gives a peak to curves that only rise
    around = np.clip(height.argmax(axis=1), 1, NODES - 2)[:, None] + np.array([-1, 0, 1])
    b, h = np.take_along_axis(nodes, around, 1), np.take_along_axis(height, around, 1)
    slopes = np.diff(h) / np.diff(b)
    spacing = (b[:, 2] - b[:, 0]) / 2
    curvature = np.maximum((slopes[:, 0] - slopes[:, 1]) / spacing, 1 / 9)
    mode = np.clip((b[:, 0] + b[:, 1]) / 2 + slopes[:, 0] / curvature, b[:, 0], b[:, 2])
    return mode, curvature**-0.5, spacing


@inner_kernel
def _height_at(nodes: Floats, heights: Floats, effect: float) -> float:
    """Interpolate a curve by the parabola through three nodes near this effect."""
    k = min(max(int(np.searchsorted(nodes, effect)), 1), NODES - 2)
    left = (heights[k] - heights[k - 1]) / (nodes[k] - nodes[k - 1])
    right = (heights[k + 1] - heights[k]) / (nodes[k + 1] - nodes[k])
    bend = (right - left) / (nodes[k + 1] - nodes[k - 1])
    height = heights[k] + (effect - nodes[k]) * (left + bend * (effect - nodes[k - 1]))
    if k == 1:
        return height
    # Where a curve falls exponentially the parabola overshoots. A concave curve lies below its last chord, extended.
    before = (heights[k - 1] - heights[k - 2]) / (nodes[k - 1] - nodes[k - 2])
    return min(height, heights[k - 1] + (effect - nodes[k - 1]) * max(before, left))


@kernel
def _allow_for(rows: Ints, grids: Floats, grid: Ints, shift: Floats, inflation: Floats, log_ratio: Floats) -> None:
    heights = np.empty(NODES)
    for j in rows:
        nodes = grids[grid[j]]
        for g in range(NODES):
            heights[g] = log_ratio[j, g]
        # The curve is known to be 0 at no effect, which cancels most of the interpolation's error there.
        at_null = _height_at(nodes, heights, shift[j]) - _height_at(nodes, heights, 0.0)
        for g in range(NODES):
            log_ratio[j, g] = (_height_at(nodes, heights, nodes[g] + shift[j]) - at_null) / inflation[j]
