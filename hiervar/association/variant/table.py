"""The table of single-variant tests, and the choice of each variant's headline p-value."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hiervar.association.options import ScreenOptions
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.variant.binomirare import binomirare_log_p, case_carriers, minimum_log_p
from hiervar.association.variant.firth import firth_fits
from hiervar.association.variant.saddlepoint import resampling_tests, spa_log_p
from hiervar.base.arrays import Floats
from hiervar.stats.tails import neg_log10, p_from_log

SPA_FROM_CARRIERS = 90
# The shares of cases that the "sofer-guo" rule counts as half the sample.
BALANCED = (0.45, 0.55)
# Each p-value column, and the name in `ScreenOptions.tests` that asks for it.
_REPORTED = {"score": "score", "spa": "spa", "binomirare": "binomirare", "binomirare_mid": "binomirare"}


def variant_table(scores: ScoreStatistics, options: ScreenOptions) -> pd.DataFrame:
    """Return one row per column of `scores`. A standard test that does not apply or was not asked for is NA."""
    carriers, nothing = scores.columns.carriers, np.full(len(scores.score), np.nan)
    counts = {"carriers": carriers}
    if scores.null.binary:
        cases = case_carriers(scores.null, scores.columns)
        counts |= {"case_carriers": cases, "control_carriers": carriers - cases}
        log_p, chosen = _binary_tests(scores, options)
    else:
        log_p, chosen = {"score": scores.log_p(), "t-test": scores.t_test_log_p()}, np.full(len(carriers), "t-test")
    headline = np.select([chosen == name for name in log_p], list(log_p.values()), np.nan)
    beta, se = scores.effects()
    return pd.DataFrame(
        counts
        | {"p": p_from_log(headline), "neg_log10_p": neg_log10(headline)}
        | {"test": pd.Series(chosen, dtype="str").mask(np.isnan(headline))}
        | {
            f"p_{column}": p_from_log(log_p.get(column, nothing) if options.wants(test) else nothing)
            for column, test in _REPORTED.items()
        }
        | {"score_z": scores.z, "score_beta": beta, "score_se": se}
        | (_firth_columns(scores) if scores.null.binary and options.wants("firth") else {})
        | (_resampling_columns(scores) if scores.null.binary and options.wants("er") else {})
        | (_minimum_column(scores) if scores.null.binary and options.wants("minimum") else {})
    )


def _firth_columns(scores: ScoreStatistics) -> dict[str, object]:
    fits = firth_fits(scores, exact=False)
    flags = pd.Series(fits.penalty_dominates, dtype="boolean").mask(np.isnan(fits.beta))
    return {"p_firth": p_from_log(fits.log_p), "firth_beta": fits.beta, "firth_se": fits.se, "firth_by_penalty": flags}


def _resampling_columns(scores: ScoreStatistics) -> dict[str, object]:
    log_p, methods = resampling_tests(scores, exact=False)
    return {"p_er": p_from_log(log_p), "er_method": pd.Series(methods, dtype="str").mask(np.isnan(log_p))}


def _minimum_column(scores: ScoreStatistics) -> dict[str, object]:
    return {"p_minimum": p_from_log(minimum_log_p(scores))}


def _binary_tests(scores: ScoreStatistics, options: ScreenOptions) -> tuple[dict[str, Floats], NDArray[np.str_]]:
    """Return the log p-values of each test, and the name of each variant's headline test."""
    null, few = scores.null, scores.columns.carriers < SPA_FROM_CARRIERS
    spa, ordinary, mid = np.full((3, len(few)), np.nan)
    needed = np.flatnonzero(~few | options.wants("spa"))
    spa[needed] = spa_log_p(scores.take(needed), exact=False)
    counted = few | np.isnan(spa)
    needed = np.flatnonzero((counted | options.wants("binomirare")) & ~np.isnan(scores.variance))
    ordinary[needed], mid[needed] = binomirare_log_p(null, scores.columns.take(needed))

    chosen = np.where(counted, "binomirare" if options.rule == "default" else "binomirare_mid", "spa")
    if options.rule == "sofer-guo" and BALANCED[0] <= null.cases / len(null.y) <= BALANCED[1]:
        chosen[:] = "score"
    return {"score": scores.log_p(), "spa": spa, "binomirare": ordinary, "binomirare_mid": mid}, chosen
