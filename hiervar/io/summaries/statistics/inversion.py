"""Find the carriers behind a binary trait's rows: how many were cases, and what risk the covariates gave them.

A file seldom says how it was computed, so the estimator is the one that fits its rarest variants best. Programs often
change to a corrected test where the score test is significant, and that too is chosen by its fit. A cost is minus
twice the log of a density.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.io.summaries.statistics import estimators
from hiervar.io.summaries.statistics.estimators import Estimator, Rows

SCORES = "scores"  # in place of a program: the rows are known to be score tests, with no correction
_REGRESSIONS = [partial(fit, added=added) for fit in (estimators.wald, estimators.firth) for added in (0, 1)]
_ESTIMATORS: dict[str, Sequence[Estimator]] = {
    SCORES: [estimators.score],
    "REGENIE": [estimators.score],
    "plink2": _REGRESSIONS,
    "": [estimators.score, estimators.woolf, *_REGRESSIONS],
}
_CORRECTIONS: Sequence[tuple[Estimator, ...]] = (
    (),
    (estimators.firth,),
    (estimators.firth_by_test,),
    (estimators.saddlepoint_in_beta,),
    (estimators.saddlepoint_in_se,),
    (estimators.saddlepoint_in_se, estimators.firth_by_test),
)
_BY_P_VALUE = (estimators.firth_by_test, estimators.saddlepoint_in_beta, estimators.saddlepoint_in_se)
_EXPLAINED = (0.0, 0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.4)  # shares of the trait's variance that covariates may explain
_SAMPLE, _BLOCK = 1000, 20_000  # rows
_UNLIKELY, _HOPELESS, _MARGIN = 8.0, 25.0, 2.0  # costs
_TYPICAL = 0.01  # slack times spread, so that a good reading costs about nothing
_TWOFOLD = 0.75  # a misfit: homozygotes can double the variance


class Procedure(NamedTuple):
    usual: Estimator
    explained: float
    corrections: tuple[Estimator, ...] = ()


class Carriers(NamedTuple):
    """Each row's best reading.

    Attributes
    ----------
    cases, log_odds : the copies in cases, and the carriers' log odds without an effect (NaN if nothing fits)
    misfit : as in `Reading`
    homozygotes : the number that the score test's variance shows, or on X and Y a regression's
    ambiguous : true if another number of cases fits nearly as well, and would give another result. `cases` and
        `log_odds` are then those of the reading that is nearest to no effect.
    inexact : true if another number of cases is plausible, whatever result it would give
    """

    cases: Floats
    log_odds: Floats
    misfit: Floats
    homozygotes: Floats
    ambiguous: Bools
    inexact: Bools
    cost: Floats


def find_carriers(rows: Rows, cases: Floats, program: str) -> Carriers:
    """Read each row. `cases` is NaN where the copies in cases are not known, and cases must be the smaller group."""
    with np.errstate(all="ignore"):  # most numbers of cases are impossible for a row, and give NaN
        procedure = _choose_procedure(rows, cases, program)
        blocks = np.array_split(np.arange(len(cases)), len(cases) // _BLOCK + 1)
        found = [_read(rows.take(block), cases[block], procedure) for block in blocks]
    return Carriers(*map(np.concatenate, zip(*found, strict=True)))


def _choose_procedure(rows: Rows, cases: Floats, program: str) -> Procedure:
    def best(procedures: Sequence[Procedure], among: Bools) -> Procedure:
        # The estimators differ most for few carriers.
        few = among & (rows.copies * expit(rows.baseline) < 10)
        chosen = np.flatnonzero(few if few.any() else among)
        sample = chosen[:: len(chosen) // _SAMPLE + 1]
        costs = [np.minimum(_read(rows.take(sample), cases[sample], p).cost, _HOPELESS).sum() for p in procedures]
        return procedures[int(np.argmin(costs))]

    everything = np.ones(len(cases), bool)
    usual = _ESTIMATORS.get(program, _ESTIMATORS[""])
    procedure = best([Procedure(estimator, share) for estimator in usual for share in _EXPLAINED], everything)
    if procedure.usual is not estimators.score or program == SCORES:
        return procedure
    return best([procedure._replace(corrections=each) for each in _CORRECTIONS], _may_be_corrected(rows))


def _may_be_corrected(rows: Rows) -> Bools:
    return rows.z > 1


def _read(rows: Rows, known: Floats, procedure: Procedure) -> Carriers:
    row, cases = _candidates(rows, known)
    each = rows.take(row)
    cost, log_odds, misfit = _costs(each, cases, procedure.usual, procedure)
    by_score = np.full(len(row), procedure.usual is estimators.score)
    tail = np.flatnonzero(_may_be_corrected(each))
    for correction in procedure.corrections:
        other = np.array(_costs(each.take(tail), cases[tail], correction, procedure))
        better = other[0] < cost[tail]
        cost[tail[better]], log_odds[tail[better]], misfit[tail[better]] = other[:, better]
        by_score[tail[better]] = False

    starts = np.searchsorted(row, np.arange(len(known)))
    best = _least(cost, row, starts)
    lowest = cost[best]
    z = _score_z(each, cases, log_odds)
    rivals = (cost < lowest[row] + _MARGIN) & (abs(z - z[best][row]) > 0.5 + 0.1 * abs(z))
    # Each homozygote adds two to the sum of the squared doses.
    left = _left(rows, procedure.explained)
    excess = np.where(by_score[best], np.exp(misfit[best]) * left, estimators.mean_dose(rows, cases[best], left)) - 1
    homozygotes = np.floor(rows.copies * np.clip(excess, 0, 1) / 2 + 0.25)
    ambiguous = np.bincount(row, rivals, len(known)) > 0
    inexact = np.bincount(row, cost < lowest[row] + _UNLIKELY, len(known)) > 1
    cautious = _least(np.where((cost < lowest[row] + _MARGIN) & np.isfinite(z), abs(z), np.inf), row, starts)
    taken = np.where(ambiguous, cautious, best)
    log_odds = np.where(np.isfinite(lowest), log_odds[taken], np.nan)
    return Carriers(cases[taken], log_odds, misfit[best], homozygotes, ambiguous, inexact, lowest)


def _least(values: Floats, row: Ints, starts: Ints) -> Ints:
    """Return each row's candidate with the least value."""
    lowest = np.minimum.reduceat(values, starts) if len(row) else values
    winners = np.flatnonzero(values == lowest[row])
    return winners[np.searchsorted(row[winners], np.arange(len(starts)))]


def _candidates(rows: Rows, known: Floats) -> tuple[Ints, Floats]:
    """Return each row's number beside each number of cases that it could have."""
    most = 3 + 3 * rows.copies * expit(rows.baseline) + np.where(rows.beta > 0, rows.z**2, 0)
    most *= 1 + rows.doubled
    sizes = np.where(np.isnan(known), np.minimum(rows.copies, most) + 1, 1).astype(int)
    row = np.arange(len(known)).repeat(sizes)
    return row, np.nan_to_num(known)[row] + np.arange(len(row)) - (np.cumsum(sizes) - sizes)[row]


def _left(rows: Rows, explained: float) -> Floats:
    """Carriers whose risks differ vary less than a binomial count. One carrier has none to differ from."""
    return (1 - rows.maf) * (1 - explained * (1 - 1 / rows.copies))


def _score_z(rows: Rows, cases: Floats, log_odds: Floats) -> Floats:
    risk = expit(log_odds)
    return (cases - rows.copies * risk) / np.sqrt(rows.copies * risk * (1 - risk))


def _costs(rows: Rows, cases: Floats, estimator: Estimator, procedure: Procedure) -> tuple[Floats, Floats, Floats]:
    """Return the cost of each reading, which is infinite if it is impossible, and the reading."""
    log_odds, misfit = estimator(rows, cases, _left(rows, procedure.explained))
    slack = 0.02 + 1.5 * procedure.explained * np.sqrt(rows.copies - 1) / rows.copies
    slack = slack + 0.1 * (estimator in _BY_P_VALUE)
    cost = _student(misfit / slack)
    if estimator is estimators.score:
        homozygous = (misfit > 0) & (misfit < _TWOFOLD) & (rows.copies > 1)
        cost = np.where(homozygous, np.minimum(cost, _UNLIKELY), cost)
    # The mean risk of many carriers is near everyone's, unless they share an ancestry.
    share = expit(rows.baseline)
    one_person = np.minimum(np.sqrt((procedure.explained + 0.01) / (share * (1 - share))), 1.2)
    spread = 0.15 + one_person / np.sqrt(rows.copies)
    cost += 2 * np.log(slack * spread / _TYPICAL) + _student((log_odds - rows.baseline) / spread)
    if procedure.corrections:
        cost += _UNLIKELY * _out_of_place(rows, abs(_score_z(rows, cases, log_odds)), estimator)
    return np.where(np.isfinite(cost), cost, np.inf), log_odds, misfit


def _out_of_place(rows: Rows, z: Floats, estimator: Estimator) -> Bools:
    """Programs correct the rows with p below 0.05 or 0.01. Only Firth's own se disagrees with the p-value."""
    agrees = abs(abs(rows.beta) / rows.se - rows.z) < 0.005 * rows.z
    if estimator is estimators.score:
        return (z > 2.6) | (~agrees & _may_be_corrected(rows))
    return (z < 1.5) | (agrees == (estimator is estimators.firth))


def _student(deviation: Floats) -> Floats:
    """The cost under Student's distribution with four degrees of freedom, which forgives an odd row."""
    return 5 * np.log1p(deviation**2 / 4)
