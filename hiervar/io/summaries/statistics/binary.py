"""Summarise a binary trait's rows by their carriers wherever those are known, and as normal only if they are many."""

import numpy as np
import pandas as pd
from scipy.special import logit

from hiervar.base.arrays import Bools, Floats
from hiervar.base.errors import InputError
from hiervar.base.text import counted
from hiervar.core.biallelic import SINGLE_COPY
from hiervar.core.summaries import Summaries, Tally
from hiervar.io.summaries.homozygotes import expected_homozygotes
from hiervar.io.summaries.statistics.columns import first_known
from hiervar.io.summaries.statistics.estimators import Rows
from hiervar.io.summaries.statistics.inversion import SCORES, Carriers, find_carriers
from hiervar.io.summaries.statistics.quantitative import implied_sd, normal_summaries

# Copies expected in the smaller group: the fewest for a normal likelihood, and the most for recovering whole numbers.
ENOUGH_FOR_NORMAL, MOST_TO_RECOVER = 10, 20
REMEDY = "REGENIE's --af-cc, or plink2's --glm cols=+a1countcc,+totallelecc"
TOO_FEW = f"too few carriers to use without counts in cases and controls ({REMEDY})"


def check_log_odds(rows: pd.DataFrame, share: float, name: str, *, vaguely_named: bool) -> None:
    """Refuse estimates on another scale. `vaguely_named` ones have a name that odds ratios go by too."""
    # With hardly a case expected, Firth's estimate is positive whatever was seen.
    either_sign = rows["beta"][rows["alleles"] * min(share, 1 - share) >= 1].count()
    if rows["beta"].min() >= 0 and (vaguely_named or either_sign >= 50):
        raise InputError(
            f"No estimate in {name} is negative, so they seem to be odds ratios. If they are, call the column OR. "
            "Log odds ratios go, with their signs, in a column called beta."
        )
    # This is about 2 or more for log odds ratios, and at most 0.5 for differences in risk.
    if implied_sd(rows) < 1:
        raise InputError(
            f"The standard errors in {name} are too small for log odds ratios, as when a binary trait is tested by "
            "linear regression. Test it by logistic regression, as in REGENIE's --bt, SAIGE or plink2."
        )


def binary_summaries(rows: pd.DataFrame, share: float, program: str, notes: list[str]) -> tuple[Summaries, Bools]:
    """Return the summaries of the rows that can be used, and mark those rows. `share` of the people are cases."""
    by_group = rows[["case_alleles", "control_alleles", "case_called", "control_called"]].notna().all(axis=1).to_numpy()
    called = rows["called"].to_numpy()
    cases_called = np.where(by_group, rows["case_called"], 2 * np.round(called * share / 2))
    known = rows["case_alleles"].round().where(by_group).to_numpy()
    copies = first_known(known + rows["control_alleles"].round(), rows["alleles"].round())
    expected = copies * min(share, 1 - share)
    estimated = (rows["beta"].notna() & rows["se"].notna()).to_numpy()
    few = ~by_group & (expected < ENOUGH_FOR_NORMAL)

    # Imputed dosages, and frequencies with too few digits, give no whole number of carriers.
    whole = abs(rows["alleles"].to_numpy() - copies) < 0.1 + 0.03 * copies
    tried = (estimated | _has_score(rows)) & (copies > 0) & (by_group | (whole & (expected < MOST_TO_RECOVER)))
    baseline = logit(np.clip(cases_called / called, 1e-9, 1 - 1e-9))
    found = _carriers(rows, tried, copies, known, baseline, share, program)
    adjusted = by_group & (abs(found.misfit) < 1.1) & np.isfinite(found.log_odds)
    recovered = ~by_group & (abs(found.misfit) < 0.75) & (abs(found.log_odds - baseline) < 4)
    recovered &= few | ~found.inexact
    clear = recovered & ~found.ambiguous
    # Whether a row can be read may depend on its result, so unless nearly all can, those that can are a selection.
    if few.any() and (clear[few].mean() < 0.85 or np.median(abs(found.misfit[few & recovered])) > 0.2):
        recovered[:] = False
    normal = ~adjusted & ~recovered & estimated & (expected >= ENOUGH_FOR_NORMAL)
    raw = by_group & ~adjusted & ~normal

    counts = adjusted | recovered | raw
    in_cases = first_known(known, found.cases)
    log_odds = np.where(raw, baseline, found.log_odds)
    homozygotes = np.where(raw, 0, found.homozygotes)
    chosen = (values[counts] for values in (cases_called, copies, in_cases, homozygotes))
    cases, controls = _tallies(rows[counts], *chosen)
    parts = Summaries.of_counts(cases, controls, log_odds[counts]), normal_summaries(rows[normal], 1.0)
    order = np.argsort(np.concatenate([np.flatnonzero(counts), np.flatnonzero(normal)]), kind="stable")
    notes += _notes(adjusted, raw, recovered, normal)
    return Summaries.end_to_end(parts).take(order), counts | normal


def _has_score(rows: pd.DataFrame) -> Bools:
    return (rows["score"].notna() & (rows["variance"] > 0)).to_numpy()


def _carriers(
    table: pd.DataFrame, tried: Bools, copies: Floats, known: Floats, baseline: Floats, share: float, program: str
) -> Carriers:
    """Read the `tried` rows, and give NaN for the others."""
    scored = _has_score(table)
    if scored.any():  # SAIGE keeps the score test beside any correction of it
        tried, variance = tried & scored, table["variance"].where(scored)
        table, program = table.assign(beta=table["score"] / variance, se=variance**-0.5, z=np.nan), SCORES
    beta, se = table["beta"].to_numpy(), table["se"].to_numpy()
    maf = copies / table["called"].to_numpy()
    doubled = table["chrom"].isin(SINGLE_COPY).to_numpy()
    sign = 1 if share <= 0.5 else -1  # the smaller group plays the part of the cases
    rows = Rows(sign * beta, se, first_known(table["z"], abs(beta) / se), copies, maf, sign * baseline, doubled)
    found = find_carriers(rows.take(tried), (known if sign > 0 else copies - known)[tried], program)
    everyone = np.full((len(found), len(table)), np.nan)
    everyone[:, tried] = found
    found = Carriers(*everyone)
    cases = found.cases if sign > 0 else copies - found.cases
    found = found._replace(ambiguous=found.ambiguous != 0, inexact=found.inexact != 0)
    return found._replace(cases=cases, log_odds=sign * found.log_odds)


def _tallies(rows: pd.DataFrame, called: Floats, copies: Floats, in_cases: Floats, shown: Floats) -> list[Tally]:
    """Return the cases' and the controls' counts. `shown` are the homozygotes that the variance showed, in both."""
    in_controls = copies - in_cases
    among_cases = np.clip(np.round(shown * in_cases / np.maximum(copies, 1)), shown - in_controls // 2, in_cases // 2)
    groups = {
        "case": (called, in_cases, among_cases),
        "control": (rows["called"].to_numpy() - called, in_controls, np.minimum(shown - among_cases, in_controls // 2)),
    }
    tallies = []
    for group, (own_called, alleles, inferred) in groups.items():
        likely = np.fmax(inferred, expected_homozygotes(alleles, own_called))
        homozygotes = np.clip(first_known(rows[f"{group}_homozygotes"], likely), 0, alleles // 2)
        tallies.append(Tally.of_alleles(own_called, alleles, homozygotes))
    return tallies


def _notes(adjusted: Bools, raw: Bools, recovered: Bools, normal: Bools) -> list[str]:
    sentences = {
        "Counts in cases and controls are used for {}, with the carriers' risk set by the file's own result, so that "
        "its adjustment for covariates is kept.": adjusted,
        "The raw counts in cases and controls, adjusted for nothing, are used for {} whose estimate is absent or does "
        "not agree with them.": raw,
        "The numbers of carriers in cases and controls were worked out from the estimate, its standard error and the "
        f"frequency for {{}}, and can be off by one or two. To have them exactly, use {REMEDY}.": recovered,
        f"The estimate is taken as normal for {{}} with at least {ENOUGH_FOR_NORMAL} copies expected in each "
        "group.": normal,
    }
    return [words.format(counted(int(rows.sum()), "variant")) for words, rows in sentences.items() if rows.any()]
