"""Run backwards the ways in which programs estimate a log odds ratio.

If k of a rare variant's m copies are in cases, a row's estimate tells the risk that the covariates give its carriers.
Its standard error or p-value is then one fact too many, and shows whether k and the estimator are the right ones.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri_exp, xlogy

from hiervar.base.arrays import Bools, Floats, Ints


class Rows(NamedTuple):
    """Results for minor alleles.

    Attributes
    ----------
    z : the size of the normal deviate of the p-value, which need not be that of `beta / se`
    maf : what the intercept takes from the variance, as a share
    baseline : the log odds of being a case among everyone
    doubled : true on X and Y, where programs count a male's one copy as two
    """

    beta: Floats
    se: Floats
    z: Floats
    copies: Floats
    maf: Floats
    baseline: Floats
    doubled: Bools

    def take(self, chosen: Ints | Bools) -> Self:
        return self._replace(**{name: values[chosen] for name, values in self._asdict().items()})


class Reading(NamedTuple):
    """The carriers' log odds without an effect, and the log of the row's precision over what these would give."""

    log_odds: Floats
    misfit: Floats


# The arguments are the rows, the copies in cases, and the share of the binomial variance that the covariates leave.
type Estimator = Callable[[Rows, Floats, Floats], Reading]

_Z_WEIGHT = 3  # makes a misfit of z about as serious as one of the precision


def score(rows: Rows, cases: Floats, left: Floats) -> Reading:
    """The score test, where beta = U / V and se = V^-1/2. U is the cases less those expected."""
    variance = rows.se**-2
    risk = (cases - rows.beta * variance) / rows.copies
    return Reading(logit(risk), np.log(variance / (rows.copies * left * risk * (1 - risk))))


def woolf(rows: Rows, cases: Floats, left: Floats) -> Reading:
    """hiervar's own GWAS-SSF: the table of alleles that has the score test's U and V, with a continuity correction."""
    share, fitted = expit(rows.baseline), expit(rows.baseline + rows.beta * (1 - rows.maf))
    total = 1 / (rows.se**2 * (1 - rows.maf) * fitted * (1 - fitted))
    variance = (total - 1) * (1 - rows.maf) * share * (1 - share)
    return score(rows._replace(beta=total * (fitted - share) / variance, se=variance**-0.5), cases, left)


def firth(rows: Rows, cases: Floats, left: Floats, added: int = 0) -> Reading:
    """Firth's regression adds half a case and half a control. Some programs count them (`added`) in the precision."""
    dose = mean_dose(rows, cases, left, added)
    return _regression(rows, (cases + dose / 2) / (rows.copies + dose), rows.copies + added * dose, left, dose)


def wald(rows: Rows, cases: Floats, left: Floats, added: int = 0) -> Reading:
    """Maximum likelihood. If every carrier is in one group it turns to Firth's, or else runs off towards infinity."""
    separated = (cases == 0) | (cases == rows.copies)
    plain = _regression(rows, cases / rows.copies, rows.copies, left, mean_dose(rows, cases, left))
    log_odds, misfit = np.where(separated, firth(rows, cases, left, added), plain)
    ran_off = (abs(rows.beta) > 6) & (abs(rows.beta) < 0.2 * rows.se)
    fits = separated & ((rows.beta > 0) == (cases > 0))
    return Reading(np.where(ran_off, rows.baseline, log_odds), np.where(ran_off, np.where(fits, 0, np.nan), misfit))


def firth_by_test(rows: Rows, cases: Floats, left: Floats) -> Reading:
    """Firth's estimate, with a standard error that was made to agree with the penalised likelihood ratio test."""
    log_odds = firth(rows, cases, left).log_odds
    dose = mean_dose(rows, cases, left)
    deviance = _deviance(cases / dose + 0.5, rows.copies / dose + 1, expit(log_odds))
    return Reading(log_odds, _Z_WEIGHT * np.log(rows.z / np.sqrt(deviance / left)))


def saddlepoint_in_beta(rows: Rows, cases: Floats, left: Floats) -> Reading:
    """REGENIE's --spa keeps se = V^-1/2, and makes beta agree with the corrected p-value."""
    risk = (1 - np.sqrt(np.maximum(1 - 4 / (rows.se**2 * rows.copies * left), 0))) / 2
    return _by_tail(rows, cases, risk, left)


def saddlepoint_in_se(rows: Rows, cases: Floats, left: Floats) -> Reading:
    """SAIGE keeps beta = U / V, which is quadratic in the risk, and makes se agree with the corrected p-value."""
    slope, observed = rows.beta * left, cases / rows.copies
    root = np.sqrt((slope + 1) ** 2 - 4 * slope * observed)
    return _by_tail(rows, cases, (slope + 1 - root) / (2 * slope), left)


def mean_dose(rows: Rows, cases: Floats, left: Floats, added: int = 0) -> Floats:
    """Return the dose of a copy's carrier, on average, as a regression's precision shows it. Off X and Y it is 1."""
    pairs = rows.doubled * (cases // 2 + (rows.copies - cases) // 2)
    dose = most = 1 + 2 * pairs / rows.copies
    for _ in range(3 * rows.doubled.any()):  # Firth's half case has the same dose
        fitted = (cases + dose / 2) / (rows.copies + dose)
        dose = np.clip(1 / (rows.se**2 * (rows.copies + added * dose) * left * fitted * (1 - fitted)), 1, most)
    return dose


def _regression(rows: Rows, fitted: Floats, copies: Floats, left: Floats, dose: Floats) -> Reading:
    """An effect given the covariates moves the carriers' mean log odds by `left` times as much."""
    precision = copies * dose * left * fitted * (1 - fitted)
    return Reading(logit(fitted) - rows.beta * dose * left, -np.log(rows.se**2 * precision))


def _deviance(cases: Floats, copies: Floats, risk: Floats) -> Floats:
    controls = copies - cases
    return 2 * (xlogy(cases, cases / (copies * risk)) + xlogy(controls, controls / (copies * (1 - risk))))


def _by_tail(rows: Rows, cases: Floats, risk: Floats, left: Floats) -> Reading:
    """Check a risk by the two-sided p-value that it gives. The far tail mirrors the near one."""
    up = rows.beta > 0
    count, chance = np.where(up, cases, rows.copies - cases), np.where(up, risk, 1 - risk)
    mean = rows.copies * chance
    # With every carrier in one group, the saddlepoint hangs on details that a row lacks. The exact tail is near it.
    at_edge = count == rows.copies
    near = np.where(at_edge, count * np.log(chance), _log_tail(count, rows.copies, chance))
    far = np.where(2 * mean > count, _log_tail(2 * mean - count, rows.copies, chance), -np.inf)
    z = -ndtri_exp(np.logaddexp(near, far) - np.log(2))
    misfit = np.where(at_edge, 1, _Z_WEIGHT) * np.log(rows.z * np.sqrt(left) / z)
    return Reading(logit(risk), np.where(count > mean, misfit, np.nan))


def _log_tail(count: Floats, copies: Floats, chance: Floats) -> Floats:
    """Return the log of a binomial's tail beyond `count`, by Barndorff-Nielsen's saddlepoint formula."""
    root, share = np.sqrt(_deviance(count, copies, chance)), count / copies
    wald_z = abs(logit(share) - logit(chance)) * np.sqrt(count * (1 - share))
    return log_ndtr(-root - np.log(wald_z / root) / root)
