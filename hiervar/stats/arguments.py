"""The arguments of Bayes factors and power calculations: the range of each, and calls over arrays of them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from hiervar.base.arrays import Floats
from hiervar.base.checks import COUNT, FINITE, FRACTION, NOT_NEGATIVE, POSITIVE, PROBABILITY, SIZE, Range, broadcast

_COUNTED = ("carriers", "alleles", "genotypes", "hets", "homs")
RANGES = {
    **dict.fromkeys(("beta", "sign", "log10_bf"), FINITE),
    **dict.fromkeys(("se", "odds_ratio", "trait_sd", "prior_odds", "posterior_odds", "controls_per_case"), POSITIVE),
    **dict.fromkeys(("neg_log10_p", "prior_sd", "weights"), NOT_NEGATIVE),
    **dict.fromkeys(("frequency", "alpha"), FRACTION),
    **dict.fromkeys(("cases", "controls", "people", "carriers"), SIZE),
    **{f"{group}_{counted}": COUNT for group in ("case", "control") for counted in _COUNTED},
    "power": PROBABILITY,
    "p_value": Range("a number above 0 and at most 1 (give -log10 p for the tiniest)", lambda x: (x > 0) & (x <= 1)),
    "above": Range("an odds ratio above 1", lambda x: x > 1),
    "probability": Range("a number above 0 and below 0.5", lambda x: (x > 0) & (x < 0.5)),
}


def checked(**arguments: ArrayLike | None) -> tuple[Floats, ...]:
    """Check each argument against the range for its name, and broadcast them together."""
    return broadcast(*(RANGES[name].check(name, values) for name, values in arguments.items()))


def for_each(function: Callable[..., float], *arrays: Floats) -> Floats:
    """Call a function of scalars once for each distinct set of arguments, and give NaN where one is missing."""
    stacked = np.stack(broadcast(*arrays), axis=-1)
    known = ~np.isnan(stacked).any(axis=-1)
    distinct, which = np.unique(stacked[known], axis=0, return_inverse=True)
    result = np.full(known.shape, np.nan)
    result[known] = np.array([function(*row) for row in distinct.tolist()])[which]
    return result[()]
