"""Each mask's carriers, and the effect of being one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hiervar.association.penalised.interval import firth_interval
from hiervar.association.penalised.null_fit import penalised_null
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sets.masks import identical_masks
from hiervar.association.sparse_columns import Columns, indicator_columns
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.bias import Bias
from hiervar.core.result_columns import BINARY, DISPLAYS, QUANTITATIVE, SURVIVAL
from hiervar.stats.tails import Z_95

UPPER_QUANTILE = 0.975


def distinct_masks(genes: Sequence[Ints], members: Bools) -> tuple[list[Ints], Ints]:
    """Return the columns of each distinct mask, and for each mask of each gene its number among those.

    `genes` lists each gene's columns, and `members` is masks x columns.
    """
    distinct: list[Ints] = []
    which = np.empty((len(genes), len(members)), np.int64)
    for g, own in enumerate(genes):
        for rows in identical_masks(members[:, own]):
            which[g, rows] = len(distinct)
            distinct.append(own[members[rows[0], own]])
    return distinct, which.ravel()


def mask_effects(scores: ScoreStatistics, distinct: Sequence[Ints], *, counts_only: bool) -> pd.DataFrame:
    """Return the carriers and the effect with its limits, in a row for each mask.

    A carrier has a called minor allele of any member. The effect is NaN if there is no carrier, or if the covariates
    explain who is one.
    """
    null = scores.null
    columns = _added_up(scores, distinct) if counts_only else scores.columns.any_of(distinct, len(null.y))
    carriers = ScoreStatistics.of(null, columns)
    if scores.bias:
        carriers = carriers.against(_bias_of_carriers(scores, distinct, carriers.total / len(null.y)))
    table: dict[str, Any] = carriers.carrier_counts()
    table |= zip(DISPLAYS[null.family.name].set_effect, EFFECTS[null.family.name](carriers), strict=True)
    return pd.DataFrame(table)


def _added_up(scores: ScoreStatistics, masks: Sequence[Ints]) -> Columns:
    """Return each mask's carriers in a table of counts: in each group, the sum of its variants' or else everyone.

    The table's stand-in people will not do, since in a gene with many carriers one of them stands for several.
    """
    groups = [(np.flatnonzero(group), scores.columns.carriers_among(group)) for group in scores.null.groups.values()]
    carriers = [np.concatenate([people[: counts[mask].sum()] for people, counts in groups]) for mask in masks]
    sizes = np.array([len(people) for people in carriers], np.int64)
    return indicator_columns(np.concatenate([np.empty(0, np.int64), *carriers]), sizes)


def _bias_of_carriers(scores: ScoreStatistics, masks: Sequence[Ints], share: Floats) -> Bias:
    """Return each mask's bias, from those of its variants and the share of the people who are carriers."""
    assert scores.bias is not None
    bias = Bias.none(len(masks))
    for k in np.flatnonzero((share > 0) & (share < 1)).tolist():
        shift, inflation = scores.bias.take(masks[k]).mean(scores.variance[masks[k]])
        # A carrier has the shift of each of their variants, and by chance has this many.
        variants_each = -np.log1p(-share[k]) / share[k]
        bias.shift[k], bias.inflation[k] = variants_each * shift[0], inflation[0]
    return bias


def _ratios(carriers: ScoreStatistics) -> Floats:
    """Return Firth's odds or hazard ratios and their profile-likelihood limits, as three rows."""
    log_odds = np.full((3, len(carriers.score)), np.nan)
    inflation = (carriers.bias or Bias.none(len(carriers.score))).inflation
    drop = inflation * Z_95**2 / 2
    for j in np.flatnonzero(~np.isnan(carriers.variance)).tolist():
        log_odds[:, j] = firth_interval(penalised_null(carriers.null), *carriers.doses.column(j), drop[j])
    return np.exp(log_odds - carriers.shift)


def _differences(carriers: ScoreStatistics) -> Floats:
    """Return the least-squares estimates and their t limits, as three rows."""
    beta, se = carriers.effects()
    margin = se * stdtrit(carriers.degrees, UPPER_QUANTILE)
    return np.array([beta, beta - margin, beta + margin])


EFFECTS: dict[str, Callable[[ScoreStatistics], Floats]] = {
    BINARY: _ratios,
    QUANTITATIVE: _differences,
    SURVIVAL: _ratios,
}


def top_masks(effects: pd.DataFrame, names: Sequence[str], log_p: Floats, sizes: Ints) -> pd.DataFrame:
    """Return each gene's mask with the smallest p, and its row of `effects`. `log_p` and `sizes` are genes x masks.

    On a tie the mask with fewer variants wins, and then the earlier one. A gene without any p gets NA.
    """
    best = np.lexsort((sizes, log_p))[:, 0]
    rows = np.where(np.isnan(log_p).all(axis=1), -1, np.arange(len(best)) * len(names) + best)
    table = {"top_mask": pd.array(list(names) * len(best), dtype="str")}
    for name, column in effects.items():
        table[str(name)] = column.astype("Int64").array if column.dtype == np.int64 else column.array
    return pd.DataFrame({name: values.take(rows, allow_fill=True) for name, values in table.items()})
