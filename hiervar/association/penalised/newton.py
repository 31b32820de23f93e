"""Firth's penalised likelihood (Firth 1993), with its maximum and its profile limits by Newton's method."""

import math
from typing import NamedTuple

import numpy as np

from hiervar.base.arrays import Floats, inner_kernel, kernel
from hiervar.null.family import POISSON

MAX_STEPS = 200
LONGEST_STEP = 2.0  # like every tolerance here, a change in anyone's log odds


class Expansion(NamedTuple):
    """Some people's sums at given coefficients. The `curvature` adds the penalty's share to the `information`."""

    gradient: Floats
    information: Floats
    curvature: Floats


class Regression(NamedTuple):
    """People whose likelihood is evaluated, and an expansion of everyone else's around zero.

    Attributes
    ----------
    design : coefficients x people
    held_leverage : each person's leverage, per unit of weight, on covariates that are held fixed and not in `design`
    likelihood : the family's `kernel_code`
    """

    design: Floats
    y: Floats
    offset: Floats
    held_leverage: Floats
    others: Expansion
    likelihood: int


class Point(NamedTuple):
    """The penalised log-likelihood at the coefficients `theta`. The last three fields have an entry per person."""

    theta: Floats
    value: float
    sums: Expansion
    weights: Floats
    leverage: Floats
    residual: Floats


@kernel
def maximise(regression: Regression, point: Point, free: int, tolerance: float) -> Point:
    """Climb from `point`, moving only the first `free` coefficients, until the next step is within the tolerance."""
    for _ in range(MAX_STEPS):
        step = _times(_invert(point.sums.curvature, free)[0], point.sums.gradient)
        length = _largest_move(regression.design, step)
        if length < tolerance:
            return point
        share, least = min(1.0, LONGEST_STEP / length), point.value - 1e-12 * (100 + abs(point.value))
        trial = evaluate(regression, _moved(point.theta, step, share))
        while trial.value < least and share * length > tolerance / 2:
            share /= 2
            trial = evaluate(regression, _moved(point.theta, step, share))
        point = trial
    raise FloatingPointError("Firth's regression did not converge")


@kernel
def profile(regression: Regression, drop: float, tolerance: float) -> tuple[Floats, tuple[Point, Point, Point]]:
    """Return the last coefficient's estimate, then the limits at which its profile is `drop` lower.

    With them come the points from which each was reached, by one last step within the tolerance.
    """
    size = len(regression.design)
    best = maximise(regression, evaluate(regression, np.zeros(size)), size, tolerance)
    _, step, peak = _quadratic_peak(best)
    lower, below = _limit(regression, best, peak - drop, -1.0, tolerance)
    upper, above = _limit(regression, best, peak - drop, 1.0, tolerance)
    found = np.empty(3)
    found[0], found[1], found[2] = best.theta[-1] + step[-1], lower, upper
    return found, (best, below, above)


@kernel
def _limit(regression: Regression, point: Point, level: float, side: float, tolerance: float) -> tuple[float, Point]:
    """Step again and again to where the quadratic model's profile has this level (Venzon and Moolgavkar 1988)."""
    for _ in range(MAX_STEPS):
        covariance, to_peak, peak = _quadratic_peak(point)
        step = _moved(to_peak, covariance[-1], side * math.sqrt(2 * max(peak - level, 0.0) / covariance[-1, -1]))
        length = _largest_move(regression.design, step)
        if length < tolerance:
            return point.theta[-1] + step[-1], point
        point = evaluate(regression, _moved(point.theta, step, min(1.0, LONGEST_STEP / length)))
    raise FloatingPointError("The profile likelihood's limit was not found")


@kernel
def _quadratic_peak(point: Point) -> tuple[Floats, Floats, float]:
    """Return the inverse of the curvature, Newton's step, and the value that it promises."""
    covariance = _invert(point.sums.curvature, len(point.theta))[0]
    step = _times(covariance, point.sums.gradient)
    return covariance, step, point.value + _dot(step, point.sums.gradient) / 2


@kernel
def evaluate(regression: Regression, theta: Floats) -> Point:
    """Visit each person of the regression, and add the others' expansion."""
    design, y, offset, held_leverage, others, likelihood = regression
    size, people = design.shape
    mu, weights, leverage, residual = np.empty(people), np.empty(people), np.empty(people), np.empty(people)
    eta = _predict(design, theta, offset.copy())
    value = _poisson(eta, y, mu, weights) if likelihood == POISSON else _logistic(eta, y, mu, weights)
    information = others.information.copy()
    _add_products(design, weights, 1.0, information)
    covariance, log_determinant = _invert(information, size)
    _leverage(design, weights, covariance, held_leverage, leverage)

    for i in range(people):
        residual[i] = y[i] - mu[i] + leverage[i] * (0.5 if likelihood == POISSON else 0.5 - mu[i])
    curvature = others.curvature.copy()
    _add_products(design, _stiffness(likelihood, weights, leverage), 1.0, curvature)
    pull = _times(others.information, theta)
    gradient = _moved(_moved(others.gradient, pull, -1.0), _times(design, residual), 1.0)
    value += (log_determinant + _dot(held_leverage, weights) - _dot(theta, pull)) / 2 + _dot(theta, others.gradient)
    return Point(theta, value, Expansion(gradient, information, curvature), weights, leverage, residual)


@kernel
def take_out(
    sums: Expansion, likelihood: int, design: Floats, weights: Floats, leverage: Floats, residual: Floats
) -> None:
    """Remove these people from the sums, in place."""
    for a in range(len(design)):
        sums.gradient[a] -= _dot(design[a], residual)
    _add_products(design, weights, -1.0, sums.information)
    _add_products(design, _stiffness(likelihood, weights, leverage), -1.0, sums.curvature)


@kernel
def _stiffness(likelihood: int, weights: Floats, leverage: Floats) -> Floats:
    """Return each person's share of the curvature. The Poisson penalty is nearly straight, and adds none."""
    stiffness = weights.copy()
    if likelihood != POISSON:
        for i in range(len(weights)):
            stiffness[i] *= 1 + leverage[i]
    return stiffness


@kernel
def leaked_share(point: Point) -> float:
    """Return the part of the last coefficient's information that comes, through covariates, from the others."""
    information = point.sums.information
    covariance = _invert(information, len(information))[0]
    return 1 - 1 / (covariance[-1, -1] * information[-1, -1]) + max(1 - point.leverage.sum(), 0.0)


@inner_kernel
def _poisson(eta: Floats, y: Floats, mu: Floats, weights: Floats) -> float:
    """Return the log-likelihood, and fill each person's expected events and weight."""
    value = 0.0
    for i in range(len(eta)):
        mu[i] = weights[i] = math.exp(eta[i])
        value += y[i] * eta[i] - mu[i]
    return value


@inner_kernel
def _logistic(eta: Floats, y: Floats, mu: Floats, weights: Floats) -> float:
    """As `_poisson`, with each person's risk. A running product spares a logarithm for each."""
    value, product = 0.0, 1.0
    for i in range(len(eta)):
        odds = math.exp(-abs(eta[i]))  # of the less likely outcome
        likelier = 1 / (1 + odds)
        mu[i] = likelier if eta[i] > 0 else odds * likelier
        weights[i] = odds * likelier * likelier
        value += min((2 * y[i] - 1) * eta[i], 0.0)
        product *= likelier
        if product < 1e-200:
            value, product = value + math.log(product), 1.0
    return value + math.log(product)


@inner_kernel
def _leverage(design: Floats, weights: Floats, covariance: Floats, held: Floats, leverage: Floats) -> None:
    for i in range(len(weights)):
        leverage[i] = held[i] * weights[i]
    for a in range(len(design)):
        for b in range(a + 1):
            cell = covariance[a, b] * (1 if a == b else 2)
            for i in range(len(weights)):
                leverage[i] += cell * weights[i] * design[a, i] * design[b, i]


@inner_kernel
def _add_products(design: Floats, weights: Floats, sign: float, matrix: Floats) -> None:
    """Add or subtract ``design @ diag(weights) @ design.T``."""
    for a in range(len(design)):
        for b in range(a + 1):
            total = 0.0
            for i in range(len(weights)):
                total += weights[i] * design[a, i] * design[b, i]
            matrix[a, b] += sign * total
            matrix[b, a] = matrix[a, b]


@kernel
def _invert(matrix: Floats, size: int) -> tuple[Floats, float]:
    """Return the inverse of the leading block, padded with zeros, and the block's log determinant.

    At these sizes a call of LAPACK costs more than the elimination, and takes far longer to compile.
    """
    inverse, log_determinant = np.zeros(matrix.shape), 0.0
    for a in range(size):
        for b in range(size):
            inverse[a, b] = matrix[a, b]
    for a in range(size):
        pivot, inverse[a, a] = inverse[a, a], 1.0
        log_determinant += math.log(pivot) if pivot > 0 else -math.inf
        for c in range(size):
            inverse[a, c] /= pivot
        for b in range(size):
            if b != a:
                factor, inverse[b, a] = inverse[b, a], 0.0
                for c in range(size):
                    inverse[b, c] -= factor * inverse[a, c]
    return inverse, log_determinant


@kernel
def _predict(design: Floats, theta: Floats, eta: Floats) -> Floats:
    """Add ``theta @ design`` to `eta`, and return it."""
    for a in range(len(theta)):
        for i in range(len(eta)):
            eta[i] += theta[a] * design[a, i]
    return eta


@kernel
def _largest_move(design: Floats, step: Floats) -> float:
    largest = 0.0
    for move in _predict(design, step, np.zeros(design.shape[1])):
        if math.isnan(move):
            raise FloatingPointError("The information matrix is singular")
        largest = max(largest, abs(move))
    return largest


@kernel
def _moved(start: Floats, step: Floats, share: float) -> Floats:
    end = np.empty(len(start))
    for a in range(len(start)):
        end[a] = start[a] + share * step[a]
    return end


@kernel
def _times(matrix: Floats, vector: Floats) -> Floats:
    product = np.empty(len(matrix))
    for a in range(len(matrix)):
        product[a] = _dot(matrix[a], vector)
    return product


@inner_kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
