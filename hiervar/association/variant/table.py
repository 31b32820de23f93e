"""The registry of single-variant tests, their table, and the choice of each variant's headline p-value."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hiervar.association.method import Method
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.scores import Scores
from hiervar.association.variant.binomirare import binomirare_log_p, minimum_log_p
from hiervar.association.variant.exact_dosage import EXACT_DOSAGE, exact_dosage_log_p
from hiervar.association.variant.firth import firth_fits
from hiervar.association.variant.poisson import poisson_log_p
from hiervar.association.variant.saddlepoint import resampling_tests, spa_log_p
from hiervar.base.arrays import Bools, Floats
from hiervar.core.result_columns import BINARY, SURVIVAL
from hiervar.stats.tails import neg_log10, p_from_log

SPA_FROM_CARRIERS = 90
# The shares of cases that the "sofer-guo" rule counts as half the sample.
BALANCED = (0.45, 0.55)
# The p-value columns that every table has, and the test that fills each.
_REPORTED = {"score": "score", "spa": "spa", "binomirare": "binomirare", "binomirare_mid": "binomirare"}

type Named = Mapping[str, Any]


def _binomirare(scores: Scores) -> Named:
    ordinary, mid = binomirare_log_p(scores)
    return {"binomirare": ordinary, "binomirare_mid": mid}


def _firth(scores: Scores) -> Named:
    assert isinstance(scores, ScoreStatistics)
    fits = firth_fits(scores, exact=False)
    flags = pd.Series(fits.penalty_dominates, dtype="boolean").mask(np.isnan(fits.beta))
    return {"p_firth": p_from_log(fits.log_p), "firth_beta": fits.beta, "firth_se": fits.se, "firth_by_penalty": flags}


def _resampling(scores: Scores) -> Named:
    log_p, methods = resampling_tests(scores, exact=False)
    return {"p_er": p_from_log(log_p), "er_method": pd.Series(methods, dtype="str").mask(np.isnan(log_p))}


# The standard tests give log p-values by name, and the optional ones give finished columns.
STANDARD: dict[str, Method[Scores, Named]] = {
    "score": Method("The score test", lambda scores: {"score": scores.log_p()}),
    "spa": Method("SPA", lambda scores: {"spa": spa_log_p(scores, exact=False)}, [BINARY, SURVIVAL]),
    "binomirare": Method("BinomiRare", _binomirare, [BINARY]),
}
OPTIONAL: dict[str, Method[Scores, Named]] = {
    "firth": Method("Firth's regression", _firth, [BINARY, SURVIVAL], needs_people=True),
    "er": Method("Efficient resampling", _resampling, [BINARY]),
    "minimum": Method("The minimum p", lambda scores: {"p_minimum": p_from_log(minimum_log_p(scores))}, [BINARY]),
}
VARIANT_TESTS = STANDARD | OPTIONAL
_POISSON: Method[Scores, Named] = Method("The Poisson test", lambda scores: {"poisson": poisson_log_p(scores)})
# Each family's exact test, which counts the carriers who are cases.
EXACT = {BINARY: ("binomirare", STANDARD["binomirare"]), SURVIVAL: ("poisson", _POISSON)}


def variant_table(scores: Scores, tests: Collection[str] = (), rule: str = "default") -> pd.DataFrame:
    """Return one row per column of `scores`: carriers, the headline `p`, and those of `tests` that serve the trait.

    A standard test that was not run is NA, and so is a variant that the covariates explain.
    """
    null, nothing = scores.null, np.full(len(scores.score), np.nan)
    table: dict[str, Any] = scores.carrier_counts()
    log_p = {scores.plain_test: scores.plain_log_p()}
    chosen = np.full(len(nothing), scores.plain_test)
    is_mixed = null.mixed is not None and isinstance(scores, ScoreStatistics)
    if null.family.name in EXACT:
        discrete, chosen = _discrete_tests(scores, {*tests} - {"binomirare"} if is_mixed else tests, rule)
        log_p |= discrete
    headline = np.select([chosen == name for name in log_p], list(log_p.values()), np.nan)
    table |= {"p": p_from_log(headline), "neg_log10_p": neg_log10(headline)}
    table["test"] = pd.Series(chosen, dtype="str").mask(np.isnan(headline))
    optional: dict[str, Any] = {}
    for name, method in OPTIONAL.items():
        if name in tests and method.serves(null):
            optional |= method.run(scores)
    # These columns are those of other programs, and the headline is what holds its level in families.
    if null.mixed and isinstance(scores, ScoreStatistics):
        bias = scores.bias and scores.bias._replace(shift=scores.shift / null.mixed.unit)
        scores = ScoreStatistics.of(null.mixed, scores.columns).against(bias)
        if STANDARD["binomirare"].serves(null):
            log_p |= _run_on(STANDARD["binomirare"], scores, np.full(len(nothing), "binomirare" in tests))
    log_p["score"] = scores.log_p()
    for column, test in _REPORTED.items():
        table[f"p_{column}"] = p_from_log(log_p.get(column, nothing) if test in tests else nothing)
    beta, se = scores.effects()
    table |= {"score_z": scores.z, "score_beta": beta, "score_se": se}
    return pd.DataFrame(table | optional)


def _discrete_tests(scores: Scores, tests: Collection[str], rule: str) -> tuple[dict[str, Floats], NDArray[np.str_]]:
    """Return the log p-values of SPA and the exact test where they are needed, and each variant's headline test."""
    few = (scores.carrier_counts()["carriers"] < SPA_FROM_CARRIERS) & scores.countable
    log_p = _run_on(STANDARD["spa"], scores, ~few | ("spa" in tests))
    counted = few | np.isnan(log_p["spa"])
    name, exact = EXACT[scores.family.name]
    log_p |= _run_on(exact, scores, (counted | (name in tests)) & scores.countable)
    sofer_guo = rule == "sofer-guo" and scores.family.name == BINARY
    if sofer_guo and BALANCED[0] <= scores.null.y.mean() <= BALANCED[1]:
        return log_p, np.full(len(counted), "score")
    log_p[EXACT_DOSAGE] = exact_dosage_log_p(scores, SPA_FROM_CARRIERS)
    chosen = np.where(counted, "binomirare_mid" if sofer_guo else name, "spa")
    return log_p, np.where(np.isnan(log_p[EXACT_DOSAGE]), chosen, EXACT_DOSAGE)


def _run_on(test: Method[Scores, Named], scores: Scores, needed: Bools) -> dict[str, Floats]:
    """Run a test on these columns, if they are testable. The others get NaN."""
    columns = np.flatnonzero(needed & ~np.isnan(scores.variance))
    log_p = {}
    for name, values in test.run(scores.take(columns)).items():
        log_p[name] = np.full(len(needed), np.nan)
        log_p[name][columns] = values
    return log_p
