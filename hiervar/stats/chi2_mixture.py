"""The upper tail of a weighted sum of chi-square variables, with relative accuracy at any size.

The moment generating function is inverted along a contour through its saddlepoint, where the integrand neither
oscillates nor cancels. Methods that control absolute error, or match moments, fail in the tail that matters.
"""

import math

import numpy as np

from hiervar.base.arrays import Floats, kernel

NEGLIGIBLE_EIGENVALUE = 1e-12
# Steps of the trapezoid rule along the contour. They give relative errors near 1e-13 and 1e-4.
FINE_STEP = 0.05
COARSE_STEP = 0.25


def mixture_log_p(q: float, eigenvalues: Floats, *, step: float = FINE_STEP) -> float:
    """Return log P(sum of eigenvalues x chi-square > q)."""
    weights, scale = _normalise(eigenvalues)
    return _checked(_log_tail(q / scale, weights, np.zeros(len(weights)), 0.0, step)[0])


def shifted_mixture_log_p(q: Floats, eigenvalues: Floats, shifts: Floats, z: Floats, *, step: float) -> Floats:
    """Return log P(sum of (sqrt(eigenvalues) x normal + z[i] x shifts)^2 > q[i]) for each i; eigenvalues are > 0."""
    scale, log_p = eigenvalues.max(), np.empty(len(q))
    _log_tails(q / scale, eigenvalues / scale, shifts**2 / scale, z**2, step, log_p)
    _checked(log_p.sum())
    return log_p


def mixture_quantile(log_p: float, eigenvalues: Floats, *, start: float, step: float) -> float:
    """Invert `mixture_log_p`, by Newton's method from `start`."""
    weights, scale = _normalise(eigenvalues)
    central, q, low, high = np.zeros(len(weights)), start / scale, 0.0, math.inf
    for _ in range(200):
        log_tail, hazard = _log_tail(q, weights, central, 0.0, step)
        excess = _checked(log_tail) - log_p
        low, high = (q, high) if excess > 0 else (low, q)
        # No tail is heavier than that of the largest term, whose log falls by 1/2 per unit.
        ceiling = high if high < math.inf else 2 * q + len(weights) - 4 * log_p
        proposal = q + excess / hazard if hazard > 0 else math.nan
        if abs(excess) < step**4 or high - low < 1e-12 * q:
            return scale * (proposal if low <= proposal <= ceiling else q)
        q = proposal if low < proposal < ceiling else (low + ceiling) / 2
    raise FloatingPointError("a quantile of a chi-square mixture was not found")


def _normalise(eigenvalues: Floats) -> tuple[Floats, float]:
    scale = float(eigenvalues.max())
    return eigenvalues[eigenvalues > NEGLIGIBLE_EIGENVALUE * scale] / scale, scale


def _checked(log_p: float) -> float:
    if not math.isfinite(log_p):
        raise FloatingPointError("the tail of a chi-square mixture did not converge")
    return log_p


@kernel
def _log_tails(q: Floats, weights: Floats, squares: Floats, multiples: Floats, step: float, log_p: Floats) -> None:
    for i in range(len(q)):
        log_p[i] = _log_tail(q[i], weights, squares, multiples[i], step)[0]


@kernel
def _saddlepoint(q: float, weights: Floats, squares: Floats, multiple: float) -> tuple[float, float]:
    """Return where the contour crosses the real axis, and the width of the integrand there.

    Any crossing gives the same integral, so a rough root will do. It is negative if q is below the mean.
    """
    mean = variance = 0.0
    for j in range(len(weights)):
        mean += weights[j] + multiple * squares[j]
        variance += 2 * weights[j] * (weights[j] + 2 * multiple * squares[j])
    low, high = (0.0, 0.5) if q >= mean else (-math.inf, 0.0)
    c = (abs(q - mean) + math.sqrt((q - mean) * (q - mean) + 4 * variance)) / (2 * variance)
    c = -c if q < mean else c if c < 0.4 else 0.4
    width = 0.0
    for _ in range(300):
        slope, curvature = -q - 1 / c, 1 / (c * c)
        for j in range(len(weights)):
            inverse = 1 / (1 - 2 * weights[j] * c)
            central, shifted = weights[j] * inverse, multiple * squares[j] * inverse * inverse
            slope += central + shifted
            curvature += 2 * central * (central + 2 * shifted)
        width = 1 / math.sqrt(curvature)
        if abs(slope) * width < 0.01:
            break
        low, high = (c, high) if slope < 0 else (low, c)
        c -= slope / curvature
        if not low < c < high:
            c = (low + high) / 2
    return c, width


@kernel
def _log_tail(q: float, weights: Floats, squares: Floats, multiple: float, step: float) -> tuple[float, float]:
    """Return the log tail and the hazard. The largest weight is 1, and `multiple * squares` are the squared shifts."""
    if q < 1e-40:
        return 0.0, 0.0
    c, width = _saddlepoint(q, weights, squares, multiple)
    log_peak = -c * q
    for j in range(len(weights)):
        at_c = 1 - 2 * weights[j] * c
        log_peak += multiple * squares[j] * c / at_c - math.log(at_c) / 2
    tail, density, growth, exp_u = width / (2 * c), width / 2, math.exp(step), 1.0
    for _ in range(int(30 / step)):
        exp_u *= growth
        cosh, sinh = (exp_u + 1 / exp_u) / 2, (exp_u - 1 / exp_u) / 2
        x, y = width * (cosh - 1) / 2, width * sinh  # the node is s = c + x + iy
        log_size, phase, real, imag = -q * x, -q * y, 1.0, 0.0
        for j in range(len(weights)):
            inverse = 1 / (1 - 2 * weights[j] * c)
            a, b = 1 - 2 * weights[j] * inverse * x, -2 * weights[j] * inverse * y
            shifted = multiple * squares[j] * inverse * inverse / (a * a + b * b)
            log_size += shifted * (x * a + y * b)
            phase += shifted * (y * a - x * b)
            # A running product saves a complex log per term. Each factor turns it clockwise by less than half a
            # turn; keeping it in the lower half plane counts the half turns that its one log would lose.
            real, imag = real * a - imag * b, real * b + imag * a
            if imag > 0:
                real, imag, phase = -real, -imag, phase + math.pi / 2
            norm = abs(real) - imag
            if norm > 1e100 or norm < 1e-100:
                real, imag, log_size = real / norm, imag / norm, log_size - math.log(norm) / 2
        size = width * math.exp(log_size - math.log(real * real + imag * imag) / 4)
        phase += math.atan2(abs(imag), real) / 2
        cos, sin = size * math.cos(phase), size * math.sin(phase)
        real, imag = cos * sinh / 2 - sin * cosh, cos * cosh + sin * sinh / 2
        density += imag
        tail += (imag * (c + x) - real * y) / ((c + x) * (c + x) + y * y)
        if size * cosh < width * math.exp(-2 / step - 6):
            break
    if c > 0:
        return log_peak + math.log(tail * step / math.pi), density / tail
    peak = math.exp(log_peak) * step / math.pi
    return math.log1p(peak * tail), peak * density / (1 + peak * tail)
