"""GLOW's burden, SKAT and Fisher tests under each weighting, and their Cauchy combinations (Zhang et al. 2026)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from scipy.linalg import lapack

from hiervar.arrays import Floats, Ints
from hiervar.association.gfisher import gfisher_log_p, matching_corr, to_chi2
from hiervar.association.glow_weights import BURDEN, FAMILIES, Alternative, family_weights, scaled
from hiervar.association.tails import cauchy_log_p

OMNIBUS = "omnibus"
MAX_CORR = 0.9
# A column depends on the others if they leave less than this share of its variance.
DEPENDENT = 1e-8

type WeightFunction = Callable[[Floats, Floats, Floats], Floats]


@dataclass(frozen=True)
class GlowSet:
    """Columns as GLOW sees them.

    Attributes
    ----------
    z : each column's score, standard normal under the null
    single_log_p : each column's own test
    frequency : of two columns in strong linkage, the one with more of this is dropped
    burden_log_p : gives the test of the sum of the scores, standardised and then weighted
    """

    z: Floats
    single_log_p: Floats
    alternative: Alternative
    frequency: Floats
    burden_log_p: Callable[[Floats], float]


@dataclass(frozen=True)
class GlowTests:
    """Each test's and each combination's log p-value, and each test's weights on the `kept` columns."""

    log_p: dict[str, float]
    weights: dict[str, Floats]
    kept: Ints


def glow_tests(
    columns: GlowSet,
    families: Mapping[str, int] = FAMILIES,
    own_weights: Mapping[str, WeightFunction] = MappingProxyType({}),
) -> GlowTests:
    """Run every family with its optimal weights, equal weights and `own_weights`, and combine the results."""
    given = columns.alternative
    kept = distinct_columns(given.corr, columns.frequency)
    alternative = Alternative(given.b[kept], given.pi[kept], given.corr[np.ix_(kept, kept)])
    shared: dict[str, Floats] = {"equal": np.ones(len(kept))}
    shared |= {name: weigh(alternative.b, alternative.pi, alternative.corr) for name, weigh in own_weights.items()}

    weights, each, combined = dict[str, Floats](), dict[str, float](), dict[str, float]()
    for family, degrees in families.items():
        schemes = family_weights(alternative, degrees) | shared
        own = {f"{family}_{scheme}": scaled(values) for scheme, values in schemes.items()}
        log_p = _family_log_p(columns, kept, alternative.corr, degrees, list(own.values()))
        weights |= own
        each |= zip(own, log_p, strict=True)
        combined[family] = cauchy_log_p(np.array(log_p))
    combined["weighted"] = cauchy_log_p(np.array(list(each.values())))
    combined["single"] = cauchy_log_p(columns.single_log_p[kept])
    combined[OMNIBUS] = cauchy_log_p(np.array([*each.values(), combined["single"]]))
    return GlowTests(each | combined, weights, kept)


def _family_log_p(columns: GlowSet, kept: Ints, corr: Floats, degrees: int, weightings: list[Floats]) -> list[float]:
    if len(kept) == 1:
        return [float(columns.single_log_p[kept[0]])] * len(weightings)
    if degrees == BURDEN:
        return [columns.burden_log_p(np.bincount(kept, weights, len(columns.z))) for weights in weightings]
    chi2, matching = to_chi2(columns.z[kept], degrees), matching_corr(corr, degrees)
    return [gfisher_log_p(chi2, weights, matching, degrees) for weights in weightings]


def distinct_columns(corr: Floats, frequency: Floats) -> Ints:
    """Return the columns left once those in strong linkage, and those that the others determine, are dropped.

    Optimal weights would otherwise be huge and of opposite signs on columns that say the same thing.
    """
    linked = np.abs(corr) > MAX_CORR
    np.fill_diagonal(linked, False)
    partners, keep = linked.sum(axis=1), np.ones(len(corr), bool)
    while partners.max() > 0:
        tied = np.flatnonzero(partners == partners.max())
        dropped = tied[frequency[tied].argmax()]
        partners -= linked[dropped]
        partners[dropped], keep[dropped] = 0, False
    kept = np.flatnonzero(keep)
    _, order, rank, _ = lapack.dpstrf(corr[np.ix_(kept, kept)], tol=DEPENDENT)
    return kept[np.sort(order[:rank] - 1)]
