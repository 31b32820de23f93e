"""Compiled samplers over all the effects in one gene, whose variants may share carriers."""

import math
from typing import NamedTuple

import numpy as np

from hiervar.base.arrays import Floats, Ints, inner_kernel, kernel
from hiervar.model.carrier_likelihood import Powers, logistic_curve, poisson_curve
from hiervar.model.curves import NODES, slab_mass
from hiervar.null.family import NORMAL, POISSON

OFF = -1  # the state of a variant that is not causal; otherwise it is the node of its effect


class Carriers(NamedTuple):
    """Variant j has `dose[starts[j]:starts[j + 1]]` in those `people`, who are numbered within the gene."""

    starts: Ints
    people: Ints
    dose: Floats
    y: Floats
    likelihood: int  # the family's `kernel_code`
    precision: float  # 1 / dispersion
    nodes: Floats
    powers: Powers
    inflation: Floats  # each variant's log likelihood is divided by this


@inner_kernel
def _mean(likelihood: int, eta: float) -> float:
    if likelihood == POISSON:
        return math.exp(eta)
    return eta if likelihood == NORMAL else 1 / (1 + math.exp(-eta))


@inner_kernel
def _add_effect(gene: Carriers, j: int, node: int, sign: float, eta: Floats, mu: Floats) -> None:
    for n in range(gene.starts[j], gene.starts[j + 1]):
        i = gene.people[n]
        eta[i] += sign * gene.nodes[j, node] * gene.dose[n]
        mu[i] = _mean(gene.likelihood, eta[i])


@inner_kernel
def _conditional(
    gene: Carriers, j: int, mu: Floats, mass: Floats, ratio: Floats, scratch: Floats
) -> tuple[float, float]:
    """Fill `ratio` with j's likelihood given the others, over exp(peak). Returns its integral by `mass`, and peak."""
    first, last = gene.starts[j], gene.starts[j + 1]
    people, rows, table = gene.people[first:last], gene.powers.row[first:last], gene.powers.table[gene.powers.grid[j]]
    if gene.likelihood == NORMAL:
        score = information = 0.0
        for n in range(first, last):
            score += gene.precision * gene.dose[n] * (gene.y[gene.people[n]] - mu[gene.people[n]])
            information += gene.precision * gene.dose[n] ** 2
        score, information = score / gene.inflation[j], information / gene.inflation[j]
        peak = 0.5 * score**2 / information
        for g in range(len(ratio)):
            ratio[g] = math.exp(-min(0.5 * information * (gene.nodes[j, g] - score / information) ** 2, 690.0))
    elif gene.likelihood == POISSON:
        poisson_curve(people, rows, gene.dose[first:last], gene.y, mu, table, gene.nodes[j], scratch)
        peak = 0.0
        for g in range(len(ratio)):
            peak = max(peak, scratch[g] / gene.inflation[j])
        for g in range(len(ratio)):
            ratio[g] = math.exp(max(scratch[g] / gene.inflation[j] - peak, -690.0))
    else:
        peak = logistic_curve(people, rows, gene.y, mu, table, ratio, scratch)
        if gene.inflation[j] != 1:
            peak /= gene.inflation[j]
            for g in range(len(ratio)):
                ratio[g] **= 1 / gene.inflation[j]
    integral = 1e-300
    for g in range(len(ratio)):
        integral += mass[g] * ratio[g]
    return integral, peak


@inner_kernel
def _pick_node(mass: Floats, ratio: Floats, target: float, integral: float) -> int:
    """Return the node at which the running integral passes `target`, or OFF if it never does."""
    if target > integral:
        return OFF
    for g in range(NODES - 1):
        target -= mass[g] * ratio[g]
        if target < 0:
            return g
    return NODES - 1


class Covariates(NamedTuple):
    """The intercept and covariates, in coordinates where their information is about the identity.

    Carriers enter exactly, through `design`. Everyone else enters through a `score` and an `information` matrix.
    """

    design: Floats
    score: Floats
    information: Floats


@inner_kernel
def _covariate_fit(gene: Carriers, rest: Covariates, shift: Floats, eta: Floats, mu: Floats, newton: Floats) -> float:
    """Return the log likelihood at this shift of the covariates, and fill `newton` with a step toward its maximum."""
    value = 0.0
    for a in range(len(shift)):
        pull = 0.0
        for b in range(len(shift)):
            pull += rest.information[a, b] * shift[b]
        value += shift[a] * (rest.score[a] - 0.5 * pull)
        newton[a] = shift[a] + rest.score[a] - pull
    for i in range(len(eta)):
        residual = gene.y[i] - mu[i]
        if gene.likelihood == NORMAL:
            value -= 0.5 * gene.precision * residual**2
            residual *= gene.precision
        elif gene.likelihood == POISSON:
            value += gene.y[i] * eta[i] - mu[i]
        else:
            value += math.log(max(1 - abs(residual), 1e-300))
        for a in range(len(shift)):
            newton[a] += rest.design[i, a] * residual
    return value


@kernel
def _move_covariates(
    gene: Carriers, rest: Covariates, shift: Floats, eta: Floats, mu: Floats, newton: Floats, rng: np.random.Generator
) -> None:
    """A Metropolis step that proposes around the Newton step, which is left in `newton`."""
    proposal, back = np.empty(len(shift)), np.empty(len(shift))
    new_eta, new_mu = np.empty(len(eta)), np.empty(len(eta))
    log_odds = -_covariate_fit(gene, rest, shift, eta, mu, newton)
    for a in range(len(shift)):
        proposal[a] = newton[a] + rng.standard_normal()
    for i in range(len(eta)):
        moved = eta[i]
        for a in range(len(shift)):
            moved += rest.design[i, a] * (proposal[a] - shift[a])
        new_eta[i], new_mu[i] = moved, _mean(gene.likelihood, moved)
    log_odds += _covariate_fit(gene, rest, proposal, new_eta, new_mu, back)
    for a in range(len(shift)):
        log_odds += 0.5 * ((proposal[a] - newton[a]) ** 2 - (shift[a] - back[a]) ** 2)
    if math.log(rng.random()) < log_odds:
        for a in range(len(shift)):
            shift[a] = proposal[a]
        for i in range(len(eta)):
            eta[i], mu[i] = new_eta[i], new_mu[i]


class Tallies(NamedTuple):
    """Sums over the recorded sweeps, and traces."""

    mass: Floats  # variants x NODES: the posterior
    curve: Floats  # variants x NODES + 1: the posterior over the prior, with no effect last
    causal: Ints  # recorded sweeps x variants
    newton: Floats  # priors x covariates


@kernel
def gibbs(
    gene: Carriers,
    rest: Covariates,
    linked_starts: Ints,
    linked: Ints,
    causal: Floats,
    opposite: Floats,
    mean: Floats,
    sd: Floats,
    state: Ints,
    eta: Floats,
    mu: Floats,
    tallies: Tallies,
    rng: np.random.Generator,
) -> None:
    """Sweep under each prior in turn, from `state`, which `eta` and `mu` match. Each first sweep is not recorded."""
    n_priors, n_variants = causal.shape
    recorded = len(tallies.causal) // n_priors
    mass, shift = np.empty((n_variants, NODES)), np.zeros(len(rest.score))
    ratio, other_ratio, scratch = np.empty(NODES), np.empty(NODES), np.empty(NODES)
    for t in range(n_priors):
        for j in range(n_variants):
            slab_mass(gene.nodes[j], mean[t, j], sd[t, j], opposite[t, j], mass[j], scratch)
        for sweep in range(-1, recorded):
            for j in range(n_variants):
                if state[j] != OFF:
                    _add_effect(gene, j, state[j], -1.0, eta, mu)
                integral, peak = _conditional(gene, j, mu, mass[j], ratio, scratch)
                at_zero, chance = math.exp(-peak) if peak else 1.0, causal[t, j]
                total = (1 - chance) * at_zero + chance * integral
                state[j] = _pick_node(mass[j], ratio, rng.random() * total / chance, integral)
                if state[j] != OFF:
                    _add_effect(gene, j, state[j], 1.0, eta, mu)
                if sweep >= 0:
                    tallies.causal[t * recorded + sweep, j] = state[j] != OFF
                    tallies.curve[j, NODES] += at_zero / total
                    scale = 1 / total
                    for g in range(len(ratio)):
                        tallies.curve[j, g] += scale * ratio[g]
                        tallies.mass[j, g] += scale * chance * mass[j, g] * ratio[g]

            # One variant at a time cannot hand a strong signal to another on its haplotype, so offer an exchange.
            for j in range(n_variants):
                choices = linked_starts[j + 1] - linked_starts[j]
                if not choices:
                    continue
                k = linked[linked_starts[j] + int(rng.random() * choices)]
                if (state[j] == OFF) == (state[k] == OFF):
                    continue
                old, new = (k, j) if state[j] == OFF else (j, k)
                _add_effect(gene, old, state[old], -1.0, eta, mu)
                stay, stay_peak = _conditional(gene, old, mu, mass[old], ratio, scratch)
                move, move_peak = _conditional(gene, new, mu, mass[new], other_ratio, scratch)
                prior_odds = causal[t, new] * (1 - causal[t, old]) / (causal[t, old] * (1 - causal[t, new]))
                if rng.random() < prior_odds * math.exp(math.log(move) - math.log(stay) + move_peak - stay_peak):
                    state[old], state[new] = OFF, _pick_node(mass[new], other_ratio, rng.random() * move, move)
                    old = new
                _add_effect(gene, old, state[old], 1.0, eta, mu)
        _move_covariates(gene, rest, shift, eta, mu, tallies.newton[t], rng)


@inner_kernel
def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@inner_kernel
def _add_group(
    gene: Carriers,
    group: Ints,
    causal: Floats,
    mass: Floats,
    eta: Floats,
    mu: Floats,
    work: Floats,
    rng: np.random.Generator,
) -> float:
    """Draw the effects of a group of variants in LD into one particle, and return the log of its weight.

    Taken one by one, the first member would claim any shared signal, and the ways in which another member holds it
    would go uncounted. So the first causal member is drawn from among all of them, and only later ones follow in turn.
    """
    ratio, scratch = work[0], work[1]
    log_weight, log_none_yet, first, node = 0.0, 0.0, len(group), OFF
    for j in group:
        log_weight += math.log1p(-causal[j])
    for n, j in enumerate(group):
        integral, peak = _conditional(gene, j, mu, mass[j], ratio, scratch)
        log_first = log_none_yet + math.log(causal[j] * integral) + peak
        log_weight = _log_add(log_weight, log_first)
        if rng.random() < math.exp(log_first - log_weight):
            first, node = n, _pick_node(mass[j], ratio, rng.random() * integral, integral)
        log_none_yet += math.log1p(-causal[j])
    for n in range(first, len(group)):
        j = group[n]
        if n > first:
            integral, peak = _conditional(gene, j, mu, mass[j], ratio, scratch)
            total = (1 - causal[j]) * math.exp(-peak) + causal[j] * integral
            node = _pick_node(mass[j], ratio, rng.random() * total / causal[j], integral)
            log_weight += math.log(total) + peak
        if node != OFF:
            _add_effect(gene, j, node, 1.0, eta, mu)
    return log_weight


@kernel
def log_evidence(
    gene: Carriers,
    group_starts: Ints,
    groups: Ints,
    causal: Floats,
    opposite: Floats,
    mean: Floats,
    sd: Floats,
    eta: Floats,
    mu: Floats,
    rng: np.random.Generator,
) -> float:
    """Estimate the gene's joint log likelihood ratio under one prior, by sequential Monte Carlo over LD groups.

    `eta` and `mu` are particles x people, without effects. The estimate is exact where variants share no carriers.
    """
    particles = len(eta)
    mass, work = np.empty((len(causal), NODES)), np.empty((2, NODES))
    for j in range(len(causal)):
        slab_mass(gene.nodes[j], mean[j], sd[j], opposite[j], mass[j], work[0])
    log_weight, weight, total = np.zeros(particles), np.empty(particles), 0.0
    for n in range(len(group_starts) - 1):
        group, top = groups[group_starts[n] : group_starts[n + 1]], -math.inf
        for p in range(particles):
            log_weight[p] += _add_group(gene, group, causal, mass, eta[p], mu[p], work, rng)
            top = max(top, log_weight[p])
        average = square = 0.0
        for p in range(particles):
            weight[p] = math.exp(log_weight[p] - top)
            average += weight[p] / particles
            square += weight[p] ** 2 / particles
        total += top + math.log(average)
        for p in range(particles):
            log_weight[p] -= top + math.log(average)
            weight[p] /= average
        if square > 2 * average**2:  # fewer than half the particles count
            _resample(weight, eta, mu, rng.random())
            for p in range(particles):
                log_weight[p] = 0.0
    return total


@kernel
def _resample(weight: Floats, eta: Floats, mu: Floats, offset: float) -> None:
    """Systematic resampling in place, for weights that average 1: particles that die become copies of others."""
    copies = np.empty(len(weight), np.int64)
    for p in range(len(weight)):
        copies[p] = int(offset + weight[p]) - int(offset)
        offset += weight[p]
    donor = 0
    for p in range(len(weight)):
        if copies[p] == 0:
            while donor < len(weight) - 1 and copies[donor] < 2:
                donor += 1
            copies[donor] -= 1
            for i in range(eta.shape[1]):
                eta[p, i], mu[p, i] = eta[donor, i], mu[donor, i]
