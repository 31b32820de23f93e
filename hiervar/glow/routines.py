"""GLOW's optimal weights and set tests, on genotypes or on summary statistics."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.association.options import ScreenOptions
from hiervar.association.routines import as_genotypes, fit_for_sets
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sets.glow import (
    FAMILIES,
    NEGATIVE_RULES,
    OMNIBUS,
    SCHEMES,
    Alternative,
    GlowSet,
    WeightFunction,
    family_weights,
    glow_tests,
    scaled,
    schemes_of,
)
from hiervar.association.sets.masks import build_sets
from hiervar.association.sets.weights import Weighting
from hiervar.association.sparse_columns import check_side
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.checks import FINITE, NOT_NEGATIVE, PROBABILITY, SIZE, one_of
from hiervar.base.errors import InputError
from hiervar.glow.arguments import per_variant
from hiervar.null.regression import NullModel
from hiervar.stats.tails import chi2_log_p, neg_log10, p_from_log

type OwnWeights = Mapping[str, Callable[[Floats, Floats, Floats], ArrayLike]]

# Correlations that were written to a file with a few decimals are off by about this.
ROUNDING = 1e-3
_DEGREES = "A family's degrees of freedom"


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
    """Test a set by GLOW (Zhang et al. 2026), as the screen does, and return every test's p-value and weights.

    After pooling, and while two columns' scores have a correlation above 0.9 in size, the one with most such partners
    is dropped; on a tie, the commoner. Columns that the others determine go too. A column's Z is taken to have the
    mean b / se with probability `pi`, and the weights are the inverse covariance of the statistic's terms times the
    shift in their means. Negative weights become 0, and if none is left all are equal. With one column, every test is
    that column's own.

    The p-values differ from those of GLOWr 0.1.0 in five ways:

    - SKAT's and Fisher's tails are a chi-square mixture, exact for SKAT and for independent scores, and otherwise of
      the right mean and variance. GLOWr fits a gamma, in which the weights enter twice.
    - A binary trait's burden test takes the saddlepoint of the weighted genotype. GLOWr takes a normal tail for the
      sum of saddlepoint Z scores.
    - "be" and "ape" for SKAT and Fisher use the standard deviation of Z. GLOWr uses its variance for the shift, and 1
      for the covariance.
    - A pool is each person's largest dosage, up to 10 minor alleles, before pruning. GLOWr's is the sum, below 10,
      after pruning.
    - The Cauchy combination caps p-values at 0.999, and GLOWr's at 0.9.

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
    """
    options = ScreenOptions(collapse_mac=collapse_mac)
    calls = as_genotypes(genotypes)
    scores = ScoreStatistics.of_genotypes(null, calls)
    count = len(calls.mac)
    prior = np.column_stack([per_variant("b", b, NOT_NEGATIVE, count), per_variant("pi", pi, PROBABILITY, count)])
    usable = fit_for_sets(scores, calls)
    pooled = usable & (calls.mac <= options.collapse_mac)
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
    """Return what `glow_test` does, from the variants' Z scores, which must be normal under the null.

    Parameters
    ----------
    z : each variant's Z score, signed by the effect of its minor allele
    corr : the correlation matrix of the Z scores
    b : each variant's expected Z score if it is causal: its effect size over the standard error of its estimate
    pi, degrees, weights : as for `glow_test`
    """
    alternative = _checked_alternative(b, pi, corr)
    count = len(alternative.b)
    scores = per_variant("z", np.atleast_1d(z), FINITE, count)

    def burden_log_p(shares: Floats) -> float:
        return float(chi2_log_p(float((shares @ scores) ** 2 / (shares @ alternative.corr @ shares))))

    columns = GlowSet(scores, chi2_log_p(scores**2), alternative, np.zeros(count), burden_log_p)
    labels = z.index if isinstance(z, pd.Series) else None
    return _result(columns, degrees, weights, np.arange(count), np.zeros(count, bool), labels)


def optimal_weights(
    b: ArrayLike,
    pi: ArrayLike,
    corr: ArrayLike,
    test: str | int = "burden",
    scheme: str = "be",
    *,
    negative: str = "clip",
) -> Floats:
    """Return the weights on the variants' Z scores that give a set test the most power (Zhang et al. 2026).

    The alternative is normal, with the mean and covariance of Z. In the sparse schemes each variant is causal or not,
    and linkage passes on no signal. If no weight is positive, all are equal, with a warning.

    Parameters
    ----------
    b : each variant's expected Z score if it is causal: its effect size over the standard error of its estimate
    pi : each variant's chance of being causal, or one number for all
    corr : the correlation matrix of the Z scores
    test : "burden", "skat", "fisher", or the degrees of freedom of the chi-square that each Z score is turned into
    scheme : "be" uses the statistic's variance under the null, and "ape" under the alternative. Except for the burden
        test, "be_sparse" and "ape_sparse" do the same for an alternative with few causal variants.
    negative : "clip" sets negative weights to 0, "keep" leaves them, and "refit" finds the best that are not negative

    Returns
    -------
    One weight per variant, with a mean absolute value of 1.
    """
    if not isinstance(test, str):
        SIZE.check_one(_DEGREES, test)
    degrees = FAMILIES[one_of(test, FAMILIES, "test")] if isinstance(test, str) else int(test)
    scheme = one_of(scheme, schemes_of(degrees), f"The scheme of the test {test!r}")
    negative = one_of(negative, NEGATIVE_RULES, "negative")
    weights = family_weights(_checked_alternative(b, pi, corr), degrees, negative)[scheme]
    if not weights.any():
        warnings.warn("No variant has a positive weight under this b and pi, so the weights are equal.", stacklevel=2)
    return scaled(weights)


def _checked_alternative(b: ArrayLike, pi: ArrayLike, corr: ArrayLike) -> Alternative:
    """Return the alternative that a user's arrays describe."""
    matrix = FINITE.check("corr", corr, missing=False)
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise InputError(f"corr must be a square matrix with a row for each variant, but its shape is {matrix.shape}.")
    if max(np.abs(matrix - matrix.T).max(), np.abs(matrix.diagonal() - 1).max()) > ROUNDING:
        raise InputError("corr must be symmetric with ones on its diagonal. Scale a covariance matrix first.")
    matrix = (matrix + matrix.T) / 2
    np.fill_diagonal(matrix, 1)
    least = np.linalg.eigvalsh(matrix)[0]
    if least < -ROUNDING * np.sqrt(len(matrix)):
        raise InputError(f"corr is no correlation matrix: it has the eigenvalue {least:.3g}. Use one sample for all.")
    expected = per_variant("b", b, FINITE, len(matrix))
    return Alternative(expected, per_variant("pi", pi, PROBABILITY, len(matrix)), matrix.clip(-1, 1))


def _result(
    columns: GlowSet,
    degrees: Sequence[int],
    own: OwnWeights | None,
    column: Ints,
    pooled: Bools,
    labels: pd.Index | None,
) -> GlowResult:
    """Run the tests. `column` holds each variant's place in `columns`, or -1."""
    families = dict(FAMILIES)
    for number in np.atleast_1d(degrees).tolist():
        SIZE.check_one(_DEGREES, number)
        families[f"chi2_{number}"] = number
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
    label = f"The weighting {name!r}"
    return lambda b, pi, corr: per_variant(label, weigh(b.copy(), pi.copy(), corr.copy()), NOT_NEGATIVE, len(b))
