"""One variant's logistic or Poisson likelihood over a grid of effects, from its carriers alone."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats, Ints, inner_kernel, kernel
from hiervar.null.family import POISSON
from hiervar.stats.simd import decay, log_product

NEGLIGIBLE_CUBE = 1e-4  # in a log likelihood


class Powers(NamedTuple):
    """For carrier n of variant j, `table[grid[j], row[n]]` is exp(b dose) at each node b.

    For a case under the logistic likelihood it is exp(-b dose).
    """

    table: Floats
    grid: Ints
    row: Ints

    @classmethod
    def of(cls, nodes: Floats, dose: Floats, y: Floats, likelihood: int) -> Self:
        middle = nodes[:, nodes.shape[1] // 2]
        _, first, grid = np.unique(nodes[:, 1] + 1j * middle, return_index=True, return_inverse=True)
        row, signed = pd.factorize(dose if likelihood == POISSON else np.where(y > 0, -dose, dose))
        return cls(np.exp(nodes[first, None, :] * signed[:, None]), grid, row)


@inner_kernel
def _factor(people: Ints, rows: Ints, y: Floats, mu: Floats, n: int) -> tuple[float, float, int]:
    """Return the probabilities of carrier n's outcome and of the other one, and their row of the powers."""
    if n >= len(people):
        return 1.0, 0.0, rows[0]
    risk = mu[people[n]]
    return (risk, 1 - risk, rows[n]) if y[people[n]] > 0 else (1 - risk, risk, rows[n])


@inner_kernel
def logistic_curve(
    people: Ints, rows: Ints, y: Floats, mu: Floats, powers: Floats, ratio: Floats, logs: Floats
) -> float:
    """Fill `ratio` with one variant's likelihood ratio, divided by exp(result). `logs` is scratch space.

    A carrier whose outcome had probability p divides the likelihood by p + (1 - p) exp(+-bg), so the curve is a
    running product with no exponential per carrier.
    """
    # Loops run to len(ratio): with a constant bound they are unrolled instead of vectorised.
    few = len(people) < 32  # so many factors, each within exp(+-16), cannot overflow
    for g in range(len(ratio)):
        ratio[g], logs[g] = 1.0, 0.0
    for n in range(0, len(people), 4):  # four at a time, because each pass waits for the last one's stores
        p0, q0, r0 = _factor(people, rows, y, mu, n)
        p1, q1, r1 = _factor(people, rows, y, mu, n + 1)
        p2, q2, r2 = _factor(people, rows, y, mu, n + 2)
        p3, q3, r3 = _factor(people, rows, y, mu, n + 3)
        for g in range(len(ratio)):
            ratio[g] *= (
                (p0 + q0 * powers[r0, g])
                * (p1 + q1 * powers[r1, g])
                * (p2 + q2 * powers[r2, g])
                * (p3 + q3 * powers[r3, g])
            )
        if not few and n % 16 == 12:
            for g in range(len(ratio)):
                excess = (ratio[g] > 1e100) - (ratio[g] < 1e-100) * 1.0
                ratio[g] *= 1e-200 if excess > 0 else 1e200 if excess < 0 else 1.0
                logs[g] -= excess * 200 * math.log(10)
    if few:
        for g in range(len(ratio)):
            ratio[g] = 1 / ratio[g]
        return 0.0
    peak = 0.0
    for g in range(len(ratio)):
        logs[g] -= math.log(ratio[g])
        peak = max(peak, logs[g])
    for g in range(len(ratio)):
        ratio[g] = math.exp(max(logs[g] - peak, -690.0))
    return peak


@inner_kernel
def poisson_curve(
    people: Ints, rows: Ints, dose: Floats, y: Floats, mu: Floats, powers: Floats, nodes: Floats, log_ratio: Floats
) -> None:
    """Fill `log_ratio` with one variant's log likelihood ratio."""
    events = 0.0
    for n in range(len(people)):
        events += dose[n] * y[people[n]]
    for g in range(len(log_ratio)):
        log_ratio[g] = events * nodes[g]
    expected = 0.0
    for n in range(len(people)):
        expected += mu[people[n]]
        if n + 1 == len(people) or rows[n + 1] != rows[n]:  # a run of equal doses takes one pass over the grid
            for g in range(len(log_ratio)):
                log_ratio[g] -= expected * (powers[rows[n], g] - 1)
            expected = 0.0


@kernel
def fixed_offset_curves(
    likelihood: int,
    starts: Ints,
    people: Ints,
    dose: Floats,
    powers: Powers,
    y: Floats,
    mu: Floats,
    nodes: Floats,
    log_ratio: Floats,
) -> None:
    """Fill each variant's log likelihood ratio, with the null model's coefficients held."""
    logs = np.empty(nodes.shape[1])
    for j in range(len(log_ratio)):
        first, last = starts[j], starts[j + 1]
        own, rows, table = people[first:last], powers.row[first:last], powers.table[powers.grid[j]]
        if likelihood == POISSON:
            poisson_curve(own, rows, dose[first:last], y, mu, table, nodes[j], log_ratio[j])
            continue
        peak = logistic_curve(own, rows, y, mu, table, log_ratio[j], logs)
        for g in range(len(logs)):
            log_ratio[j, g] = math.log(log_ratio[j, g]) + peak


@inner_kernel
def _carriers_terms(likelihood: int, carriers: Floats, effect: float, shift: float) -> tuple[float, float, float]:
    """Return the log likelihood, and the score and information for the shift.

    `carriers` has rows of outcomes, linear predictors, doses and directions, and one of scratch space.
    """
    y, eta, dose, direction, observed = carriers[0], carriers[1], carriers[2], carriers[3], carriers[4]
    value = score = information = 0.0
    if likelihood == POISSON:
        for n in range(len(y)):
            moved = eta[n] + effect * dose[n] + shift * direction[n]
            mu = decay(-min(max(moved, -300.0), 300.0))
            value += y[n] * moved - mu
            score += direction[n] * (y[n] - mu)
            information += direction[n] ** 2 * mu
        return value, score, information
    for n in range(len(y)):
        sign, moved = 2 * y[n] - 1, eta[n] + effect * dose[n] + shift * direction[n]
        observed[n] = chance = 1 / (1 + decay(min(max(sign * moved, -300.0), 300.0)))
        score += direction[n] * sign * (1 - chance)
        information += direction[n] ** 2 * chance * (1 - chance)
    return log_product(observed), score, information


@inner_kernel
def _third_cumulant(likelihood: int, mu: float) -> float:
    return mu if likelihood == POISSON else mu * (1 - mu) * (1 - 2 * mu)


@inner_kernel
def _along(basis: Floats, axis: Floats, person: int) -> float:
    total = 0.0
    for k in range(len(axis)):
        total += basis[person, k] * axis[k]
    return total


@kernel
def profile_curve(
    likelihood: int,
    people: Ints,
    dose: Floats,
    y: Floats,
    eta: Floats,
    mu: Floats,
    basis: Floats,
    axis: Floats,
    nodes: Floats,
    log_ratio: Floats,
) -> None:
    """Maximise over a shift of the null model along ``basis @ axis``, which has unit information in the whole sample.

    Carriers enter exactly. Everyone else enters as one Poisson term with their first three derivatives.
    """
    carriers, rest_skew, largest, reach = np.empty((5, len(people))), 0.0, 0.0, 0.0
    for n, i in enumerate(people):
        direction = _along(basis, axis, i)
        carriers[0, n], carriers[1, n], carriers[2, n], carriers[3, n] = y[i], eta[i], dose[n], direction
        rest_skew -= direction**3 * _third_cumulant(likelihood, mu[i])
        largest, reach = max(largest, abs(direction)), reach + abs(direction)
    # The skew takes a visit to everyone, and a few carriers cannot shift the model far enough for it to matter.
    if largest * reach**3 / 6 > NEGLIGIBLE_CUBE:
        for i in range(len(y)):
            rest_skew += _along(basis, axis, i) ** 3 * _third_cumulant(likelihood, mu[i])
    else:
        rest_skew = 0.0
    at_null, score, information = _carriers_terms(likelihood, carriers, 0.0, 0.0)
    rest_score, rest_information = -score, max(1 - information, 1e-6)
    rate = math.copysign(min(max(abs(rest_skew / rest_information), 1e-6), largest), rest_skew)
    shift = 0.0
    for g in range(len(nodes)):
        for _ in range(50):
            growth = math.expm1(rate * shift)
            value, score, information = _carriers_terms(likelihood, carriers, nodes[g], shift)
            value += shift * rest_score - rest_information * (growth - rate * shift) / rate**2 - at_null
            score += rest_score - rest_information * growth / rate
            information += rest_information * (1 + growth)
            step = score / information
            log_ratio[g] = value + 0.5 * step * score
            shift += step / max(1.0, abs(step) * largest)  # no carrier moves by more than one logit a step
            if abs(step) * largest < 0.05:
                break
