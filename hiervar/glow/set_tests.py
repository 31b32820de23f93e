"""GLOW's set tests on genotypes or on summary statistics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.arrays import Bools, Floats, Ints
from hiervar.association.glow import OMNIBUS, GlowSet, WeightFunction, glow_tests
from hiervar.association.glow_weights import FAMILIES, SCHEMES
from hiervar.association.masks import build_sets
from hiervar.association.matrices import check_side
from hiervar.association.null import NullModel
from hiervar.association.options import ScreenOptions
from hiervar.association.routines import as_genotypes, fit_for_sets
from hiervar.association.statistics import Scores
from hiervar.association.tails import chi2_log_p, neg_log10, p_from_log
from hiervar.association.weights import Weighting
from hiervar.errors import InputError
from hiervar.glow.weights import chances, checked_alternative, checked_degrees, finite

type OwnWeights = Mapping[str, Callable[[Floats, Floats, Floats], ArrayLike]]


@dataclass(frozen=True)
class GlowResult:
    """The GLOW tests of one set.

    Attributes
    ----------
    tests : `p` and `neg_log10_p` for each family under each weighting, such as "skat_be"; for each family's combination
        ("burden", "skat", "fisher"); for all of those tests together ("weighted"); for the variants' own tests together
        ("single"); and for everything ("omnibus")
    weights : variants x tests, on the Z scale. Pooled variants show their pool's weight, and those left out NaN.
    pooled : true for the variants that were tested as one
    """

    tests: pd.DataFrame
    weights: pd.DataFrame
    pooled: Bools

    @property
    def p(self) -> float:
        """The omnibus p-value."""
        return float(self.tests["p"][OMNIBUS])


def glow_test(
    null: NullModel,
    genotypes: Any,
    b: ArrayLike,
    pi: ArrayLike,
    *,
    collapse_mac: int = ScreenOptions.collapse_mac,
    degrees: Sequence[int] = (),
    weights: OwnWeights | None = None,
) -> GlowResult:
    """Test a set of variants by GLOW (Zhang et al. 2026), as the screen does.

    Parameters
    ----------
    null : from `hiervar.association.fit_null`; a binary trait's tests use the saddlepoint
    genotypes : people x variants, as for the tests in `hiervar.association`
    b : each variant's effect size if it is causal, as a log odds ratio or in the trait's units; or one for all
    pi : each variant's chance of being causal, or one for all. Neither `b` nor `pi` may be learnt from this trait data.
    collapse_mac : variants with at most this many minor alleles are pooled, with their mean `b` and `pi`
    degrees : adds the family "chi2_<d>" for each d, which turns Z scores into chi-squares of d degrees of freedom
    weights : adds weightings to every family. Each function gets the tested columns' expected Z scores, `pi` and
        correlation matrix, and returns a weight, not negative, for each column.

    Returns
    -------
    Every test's p-value and weights.
    """
    calls = as_genotypes(genotypes)
    scores, count = Scores.of_genotypes(null, calls), len(calls.mac)
    prior = np.column_stack([finite(b, "b", count), chances(pi, count)])
    usable = fit_for_sets(scores, calls)
    pooled = usable & (calls.mac <= ScreenOptions(collapse_mac=collapse_mac).collapse_mac)
    pooled &= pooled.sum() > 1
    # The set holds the separate variants in order, and then the pool.
    alone = np.flatnonzero(usable & ~pooled)
    column = np.where(pooled, len(alone), -1)
    column[alone] = np.arange(len(alone))
    check_side(len(alone), "variants")
    weighting = replace(Weighting.of(scores), prior=prior)
    found = build_sets(scores, [np.flatnonzero(usable)], pooled, weighting)[0] if usable.any() else None
    if found is None:
        raise InputError("No variant can be tested: each is constant, explained by the covariates or often missing.")
    labels = genotypes.columns if isinstance(genotypes, pd.DataFrame) else None
    return _result(found.for_glow(), degrees, weights, column, pooled, labels)


def glow_summary_test(
    z: ArrayLike,
    corr: ArrayLike,
    b: ArrayLike,
    pi: ArrayLike,
    *,
    degrees: Sequence[int] = (),
    weights: OwnWeights | None = None,
) -> GlowResult:
    """Test a set of variants by GLOW from their Z scores, which must be normal under the null.

    Parameters
    ----------
    z : each variant's Z score, signed by the effect of its minor allele
    corr : the correlation matrix of the Z scores
    b : each variant's expected Z score if it is causal: its effect size over the standard error of its estimate
    pi, degrees, weights : as for `glow_test`

    Returns
    -------
    Every test's p-value and weights.
    """
    alternative = checked_alternative(b, pi, corr)
    count = len(alternative.b)
    scores = finite(np.atleast_1d(z), "z", count, signed=True)

    def burden_log_p(shares: Floats) -> float:
        return float(chi2_log_p(float((shares @ scores) ** 2 / (shares @ alternative.corr @ shares))))

    columns = GlowSet(scores, chi2_log_p(scores**2), alternative, np.zeros(count), burden_log_p)
    labels = z.index if isinstance(z, pd.Series) else None
    return _result(columns, degrees, weights, np.arange(count), np.zeros(count, bool), labels)


def _result(
    columns: GlowSet,
    degrees: Sequence[int],
    own: OwnWeights | None,
    column: Ints,
    pooled: Bools,
    labels: pd.Index | None,
) -> GlowResult:
    """Run the tests. `column` holds each variant's place in `columns`, or -1."""
    families = FAMILIES | {f"chi2_{d}": checked_degrees(d) for d in np.atleast_1d(degrees).tolist()}
    own = {} if own is None else own
    if not (isinstance(own, Mapping) and all(map(callable, own.values()))):
        raise InputError("weights maps names to functions of (b, pi, corr), such as {'mine': lambda b, pi, corr: pi}.")
    found = glow_tests(columns, families, {name: _checked_function(name, weigh) for name, weigh in own.items()})
    log_p = np.array(list(found.log_p.values()))
    tests = pd.DataFrame({"p": p_from_log(log_p), "neg_log10_p": neg_log10(log_p)}, list(found.log_p))
    weights = pd.DataFrame(found.weights, found.kept).reindex(column)
    return GlowResult(tests, weights.set_axis(pd.RangeIndex(len(column)) if labels is None else labels), pooled)


def _checked_function(name: str, weigh: Callable[[Floats, Floats, Floats], ArrayLike]) -> WeightFunction:
    if name in (*SCHEMES, "equal"):
        raise InputError(f"GLOW already has weights called {name!r}. Give yours another name.")
    return lambda b, pi, corr: finite(weigh(b.copy(), pi.copy(), corr.copy()), f"The weighting {name!r}", len(b))
