"""Effects from summaries: in all cohorts together and in each, with a test of whether they differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from hiervar.association.summed_scores import SummedScores
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.result_columns import ALL_COHORTS, COHORTS, DISPLAYS
from hiervar.stats.grouped_likelihood import Groups, penalised_estimates
from hiervar.stats.tails import SMALLEST_P, Z_95

HETEROGENEITY = "p_heterogeneity"
SHOWN_BELOW = 0.05  # the p-value from which a variant is shown by cohort
DROP = Z_95**2 / 2  # of the log likelihood, at the ends of a 95% interval


class CohortEffects(NamedTuple):
    """Columns to add to the variants, a row for each distinct mask, and the table by cohort."""

    variants: dict[str, Any]
    masks: pd.DataFrame
    by_cohort: pd.DataFrame


@dataclass(frozen=True)
class Cohorts:
    """The same columns' scores in all cohorts together, and in each by its name. A lone cohort is only the `total`."""

    total: SummedScores
    each: Mapping[str, SummedScores]

    def effects(
        self, variants: pd.DataFrame, masks: pd.DataFrame, distinct: Sequence[Ints], which: Ints
    ) -> CohortEffects:
        """Estimate and compare. `variants` has `gene`, `variant_id` and `p`, and `masks` has `gene` and `mask`.

        A mask's columns are `distinct[which[row]]`.
        """
        parts = {**self.each, ALL_COHORTS: self.total}
        of_masks = {name: _Estimates.of(own.carriers_of(distinct)) for name, own in parts.items()}
        counts, mask_effects = _counts(self.total), pd.DataFrame(of_masks[ALL_COHORTS].columns())
        if not self.each:
            return CohortEffects(counts, mask_effects, pd.DataFrame())
        in_several = np.sum([~np.isnan(own.variance) for own in self.each.values()], axis=0) > 1
        p = _heterogeneity_p([_Estimates.of(own, in_several, with_limits=False) for own in parts.values()])
        shown = np.flatnonzero((variants["p"] < SHOWN_BELOW) | (p < SHOWN_BELOW))
        of_variants = {name: _Estimates.of(own.take(shown)) for name, own in parts.items()}
        labels = variants[["gene", "variant_id"]].iloc[shown]
        rows = [_by_cohort(masks, which, of_masks), _by_cohort(labels, np.arange(len(shown)), of_variants)]
        table = pd.concat(rows, ignore_index=True)
        mask_effects[HETEROGENEITY] = _heterogeneity_p(list(of_masks.values()))
        return CohortEffects(counts | {HETEROGENEITY: p}, mask_effects, table[[c for c in COHORTS if c in table]])


@dataclass(frozen=True)
class _Estimates:
    """For each column of `scores`, an allele's effect, its log likelihood ratio, and any limits."""

    scores: SummedScores
    effect: Floats
    log_ratio: Floats
    limits: Floats

    @classmethod
    def of(cls, scores: SummedScores, chosen: Bools | bool = True, *, with_limits: bool = True) -> Self:
        """Estimate by Firth's method, or for a quantitative trait by U / V."""
        usable, inflation, cells, normal = (
            ~np.isnan(scores.variance) & chosen,
            scores.inflation,
            scores.cells,
            scores.normal,
        )
        score = scores.score * np.sqrt(inflation / scores.overlap)
        if not DISPLAYS[scores.family.name].is_ratio:
            information = np.where(usable, scores.variance / scores.overlap, np.nan)
            effect, margin = score / information, np.sqrt(2 * DROP * inflation / information)
            return cls(scores, effect, score * effect / inflation / 2, np.array([effect - margin, effect + margin]))
        leverage = scores.explained / np.maximum(scores.variance - normal + scores.explained, 1e-300)
        spans = scores.starts[scores.places], scores.starts[scores.places + 1]
        groups = Groups(*spans, cells.log_odds, cells.dose, cells.people, score, normal / scores.overlap, leverage)
        found = penalised_estimates(groups, usable, DROP * inflation if with_limits else None)
        return cls(scores, found[0], found[1] / inflation, found[2:])

    def columns(self) -> dict[str, Any]:
        """Return the carriers, and the effect with its 95% limits."""
        shown, values = DISPLAYS[self.scores.family.name], np.vstack([self.effect, self.limits])
        return _counts(self.scores) | dict(
            zip(shown.set_effect, np.exp(values) if shown.is_ratio else values, strict=True)
        )


def _counts(scores: SummedScores) -> dict[str, Any]:
    """Return the counts of carriers, with NA for those that are not known."""
    counts = scores.carrier_counts().items()
    return {name: pd.arrays.IntegerArray(n, n < 0) if (n < 0).any() else n for name, n in counts}


def _heterogeneity_p(estimates: Sequence[_Estimates]) -> Floats:
    """Test each cohort's effect against the last, common one, by the likelihood ratio. It takes two with carriers.

    Cochran's Q would take one affected carrier in a cohort with few cases for overwhelming evidence.
    """
    *apart, together = (each.log_ratio for each in estimates)
    degrees = np.isfinite(apart).sum(axis=0) - 1
    p = chdtrc(np.maximum(degrees, 1), np.maximum(2 * (np.nansum(apart, axis=0) - together), 0))
    return np.where(degrees > 0, np.maximum(p, SMALLEST_P), np.nan)


def _by_cohort(labels: pd.DataFrame, columns: Ints, estimates: Mapping[str, _Estimates]) -> pd.DataFrame:
    """For each row of `labels` and its column, return a row for each of the `estimates` that has carriers."""
    found = pd.concat([pd.DataFrame(each.columns()) for each in estimates.values()])
    label, cohort = np.divmod(np.arange(len(columns) * len(estimates)), len(estimates))
    found = found.iloc[cohort * (len(found) // len(estimates)) + columns[label]].reset_index(drop=True)
    named = labels.iloc[label].reset_index(drop=True).assign(cohort=pd.array(list(estimates), dtype="str")[cohort])
    return pd.concat([named, found], axis=1)[found["carriers"] > 0]
