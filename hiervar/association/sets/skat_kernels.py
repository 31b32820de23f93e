"""SKAT's kernels, each rewritten as a few sparse columns so that no people x people matrix is needed.

The residuals sum to zero, so a kernel may be taken relative to the row of zeros: K(a, b) - K(a, 0) - K(0, b) + K(0, 0).
People without a dosage then drop out.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from hiervar.association.sparse_columns import Columns, carrier_matrix, check_side, indicator_columns, square_root
from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError, suggestion

type KernelFunction = Callable[[Floats, Floats], ArrayLike]
type Kernel = str | KernelFunction

KERNELS = ("linear", "ibs", "ibs_weighted", "quadratic", "gaussian")


def check_kernel(kernel: Kernel) -> None:
    """Refuse what is neither a function nor a kernel's name."""
    if not callable(kernel) and kernel not in KERNELS:
        raise InputError(f"There is no kernel called {kernel!r}. {suggestion(str(kernel), KERNELS)}")


def kernel_columns(kernel: Kernel, columns: Columns, weights: Floats) -> tuple[Columns, Floats]:
    """Return columns F and a matrix C such that F C F' is the kernel, up to a factor. A vector C is a diagonal."""
    if kernel == "linear":
        check_side(len(columns), "variants")
        return columns, np.ones(len(columns))
    if kernel in ("ibs", "ibs_weighted"):
        return _dosage_levels(columns, weights**2 if kernel == "ibs_weighted" else np.ones(len(columns)))
    if isinstance(kernel, str):
        return _distinct_rows(columns, {"quadratic": _quadratic, "gaussian": _gaussian}[kernel])
    return _distinct_rows(columns, kernel)


def kernel_spectrum(between: Floats, covariance: Floats) -> Floats:
    """Return, in rising order, the chi-square weights of s' C s for scores s with this covariance."""
    root = square_root(covariance)
    spectrum = np.linalg.eigvalsh(root.T @ between @ root)
    if spectrum[0] < -1e-6 * abs(spectrum[-1]):
        raise InputError("A kernel must be positive semi-definite, and this one is not. Is it a distance? Negate it.")
    return spectrum


def _quadratic(a: Floats, b: Floats) -> Floats:
    return (1 + a @ b.T) ** 2


def _gaussian(a: Floats, b: Floats) -> Floats:
    closeness = 2 * a @ b.T - (a**2).sum(axis=1)[:, None] - (b**2).sum(axis=1)  # minus the squared distance
    return np.exp(closeness / a.shape[1])


def _dosage_levels(columns: Columns, shares: Floats) -> tuple[Columns, Floats]:
    """Relative to zero, -|a - b| is twice min(a, b): the total height of the dosage levels that both people reach."""
    reached, heights = [], []
    for j, share in enumerate(shares):
        rows, values = columns.column(j)
        levels = np.unique(values)
        reached += [rows[values >= level] for level in levels]
        heights.append(share * np.diff(levels, prepend=0))
    check_side(len(reached), "dosage levels among its variants")
    return indicator_columns(np.concatenate(reached), np.array([len(r) for r in reached])), np.concatenate(heights)


def _distinct_rows(columns: Columns, function: KernelFunction) -> tuple[Columns, Floats]:
    """Return a column for the people with each distinct row of genotypes, and the kernel between those rows."""
    people, dosage = carrier_matrix(columns)
    # Equal rows have equal sums, and under arbitrary real weights no others do.
    keys = dosage @ np.random.default_rng(0).uniform(1, 2, len(columns))
    _, first, group, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    check_side(len(first), "distinct rows of genotypes")
    rows = np.vstack([np.zeros(len(columns)), dosage[first].toarray()])
    between = np.asarray(function(rows, rows), dtype=float)
    if between.shape != (len(rows),) * 2 or not np.isfinite(between).all() or not np.allclose(between, between.T):
        raise InputError(
            f"Given {len(rows)} rows of genotypes twice, a kernel must return a symmetric {len(rows)} x {len(rows)} "
            f"matrix of finite numbers. This one's result, of shape {between.shape}, is not that."
        )
    relative = between[1:, 1:] - between[1:, :1] - between[:1, 1:] + between[0, 0]
    return indicator_columns(people[np.argsort(group, kind="stable")], sizes), relative
