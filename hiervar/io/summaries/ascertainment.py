"""Refuse counts that hold only the variants seen in cases, or only those seen in controls.

Given its carriers in each stratum, a variant's number among the cases is binomial, with the odds of the called alleles
times its odds ratio. Such a table lacks the outcome 0. But so does a gene whose variants all have large effects, so
the table is compared with the mixture of odds ratios that explains it best. The likelihood ratio against that best
explanation passes any k with a probability below 1 / k, whatever the real effects are (Wasserman, Ramdas and
Balakrishnan 2020).
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit, logsumexp, pdtr

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.errors import InputError
from hiervar.base.text import counted
from hiervar.core.known_scores import CONSEQUENCE
from hiervar.core.summaries import Summaries
from hiervar.io.summaries.cohorts import CohortInput
from hiervar.io.summaries.counts.table import NO_COUNT

ENOUGH_RATIO = 5  # is enough, since the best mixture also fits the noise and the bound is far from tight
FEWEST_VARIANTS = 20  # a shorter list may well be chosen by hand, and only gets a note
FEWEST_EXPECTED = 3.0  # variants seen only in the other group, for their absence to mean anything
FEW, NEARLY_NONE = 0.5, 0.1  # shares of those expected, below which a table is tested, and gets at least a note
# A shortfall that is likelier than this without any effect is never refused. Few list only the controls' variants.
BY_CHANCE = {"cases": 1.0, "controls": 0.01}
NEUTRAL_SHARE = 0.1  # the least among the variants of many genes; those of one gene may all be causal
POLYMORPHISMS = 3  # so many common variants are set aside, since any gene may have a few that do nothing
_COMMON = 0.01  # the chance that such a variant is not seen in the group
_MOST_VARIANTS = 4000
_LOG_ODDS_RATIOS = np.array(
    [0, *(sign * size for size in (0.2, 0.4, 0.7, 1, 1.5, 2, 3, 4, 6, 9, 15) for sign in (1, -1))]
)
_CALLING = 0.4  # the largest log odds ratio of a synonymous variant
# The tables that the mistake could give: their shares of variants with an effect and of stray rows, and their weights.
_MISTAKES = {(0.005, 0.0): 0.7, (0.005, 0.05): 0.1, (0.2, 0.01): 0.1, (0.05, 0.25): 0.05, (0.5, 0.05): 0.04}
_PRIVATE = 0.01  # the weight of a table from which all of the other group's variants were removed
_STEPS = 300

_REMEDY = {
    "cases": "Add the variants that only controls carry, in all the regions where both groups were sequenced, and make "
    "sure that the genes and annotations cover them too. With all of gnomAD's rows, --public-controls does that.",
    "controls": "Add the variants that only cases carry, with 0 for the controls, and make sure that the genes and "
    "annotations cover them too. --public-controls does that.",
}


class _Carriers(NamedTuple):
    """Variants x strata: the carriers in the group that may have chosen the variants, in both, and its log odds."""

    own: Floats
    total: Floats
    log_odds: Floats

    def where(self, chosen: Bools | Ints) -> Self:
        return type(self)(*(values[chosen] for values in self))

    def log_unseen(self, log_odds_ratio: Floats | float = 0.0) -> Floats:
        """Return the log probability that the group has no carrier."""
        return np.sum(self.total * log_expit(-self.log_odds - log_odds_ratio), axis=1)

    def log_likelihood(self, log_odds_ratio: Floats) -> Floats:
        return self.log_unseen(log_odds_ratio) + np.sum(self.own * (self.log_odds + log_odds_ratio), axis=1)

    @property
    def unseen(self) -> Bools:
        return np.asarray(self.own.sum(axis=1) == 0)


def check_ascertainment(source: CohortInput, cohorts: Sequence[Summaries], variants: pd.DataFrame) -> list[str]:
    """Raise an error or return any note, given a row with `gene` and any consequence for each of the cohorts' sites.

    Synonymous variants are often added from elsewhere, so the others are also tested alone.
    """
    cases, everyone = (
        np.transpose([getattr(own, part) for own in cohorts], (1, 2, 0)) for part in ("cases", "everyone")
    )
    (called, _, in_cases, _), (all_called, _, total, _) = cases, everyone
    log_odds = np.log(np.maximum(called, 1) / np.maximum(all_called - called, 1))
    synonymous = (variants.reindex(columns=[CONSEQUENCE])[CONSEQUENCE] == "synonymous").to_numpy()
    carried = total.sum(axis=1) > 0
    sides = [("cases", "controls", in_cases, log_odds), ("controls", "cases", total - in_cases, -log_odds)]
    notes: dict[str, str] = {}
    for group, other, own, odds in sides:
        for chosen, kind in ((carried, "variants"), (carried & ~synonymous, "variants that are not synonymous")):
            carriers = _Carriers(own, total, odds).where(chosen)
            seen, expected = np.count_nonzero(carriers.unseen), np.exp(carriers.log_unseen()).sum()
            if expected < FEWEST_EXPECTED or seen > FEW * expected:
                continue
            found = (
                f"{source.name} has {chosen.sum():,} {kind} in genes, with {seen or 'none'} seen only in {other}, "
                f"where chance would give about {expected:,.0f}."
            )
            genes = variants["gene"][chosen].nunique()
            testable = chosen.sum() >= FEWEST_VARIANTS and pdtr(seen, expected) < BY_CHANCE[group]
            if testable and _log_ratio(carriers, synonymous[chosen], genes) > np.log(ENOUGH_RATIO):
                raise InputError(
                    f"{found} It seems to hold only the variants that were seen in {group}, which makes genes with no "
                    f"effect look associated. {_blanks(source)}{_remedy(source, group)}"
                )
            if seen <= NEARLY_NONE * expected:
                doubt = f"But if only variants seen in {group} were listed, the results are wrong."
                notes.setdefault(group, f"{found} Large effects can do that. {doubt} {_blanks(source)}".rstrip())
    return list(notes.values())


def _blanks(source: CohortInput) -> str:
    blank = int(source.listing().sites["reason"].str.startswith(NO_COUNT).sum())
    return f"Left out for a blank count: {counted(blank, 'variant')}. If a blank means 0, write 0. " * bool(blank)


def _remedy(source: CohortInput, group: str) -> str:
    if source.cohorts[0].get("public_controls"):
        return "Give all of each side's variants in these genes, whether or not the other side has them."
    return _REMEDY[group]


def _log_ratio(carriers: _Carriers, synonymous: Bools, genes: int) -> float:
    """Return how much better the mistake explains the counts than any real effects do."""
    log_unseen = carriers.log_unseen()
    order = np.argsort(log_unseen, kind="stable")
    common = (log_unseen < np.log(_COMMON)) & (carriers.own < carriers.total).any(axis=1)
    kept = order[~np.isin(order, order[common[order]][:POLYMORPHISMS])]
    kept = kept[:: 1 + len(kept) // _MOST_VARIANTS]
    carriers, synonymous = carriers.where(kept), synonymous[kept]

    effects = np.where(synonymous[:, None], np.clip(_LOG_ODDS_RATIOS, -_CALLING, _CALLING), _LOG_ODDS_RATIOS)
    honest = np.column_stack([carriers.log_likelihood(effect[:, None]) for effect in effects.T])
    log_seen = np.log(-np.expm1(np.column_stack([carriers.log_unseen(effect[:, None]) for effect in effects.T])))
    chosen = np.where(carriers.unseen[:, None], -np.inf, honest - log_seen)
    mistaken = [_log_mistaken(honest, chosen, *shares) for shares in _MISTAKES]
    mistaken.append(0 if (carriers.own == carriers.total).all() else -np.inf)
    log_mistaken = logsumexp(mistaken, b=[*_MISTAKES.values(), _PRIVATE])
    return float(log_mistaken - _log_best(honest, NEUTRAL_SHARE * (1 - 1 / genes)))


def _log_mistaken(honest: Floats, chosen: Floats, causal: float, stray: float) -> float:
    """Return the log likelihood of a table with the mistake, from each variant's at each odds ratio."""
    shares = np.append(1 - causal, np.full(honest.shape[1] - 1, causal / (honest.shape[1] - 1)))
    weights = np.concatenate([stray * shares, (1 - stray) * shares])
    return float(logsumexp(np.hstack([honest, chosen]), axis=1, b=weights).sum())


def _log_best(log_likelihood: Floats, neutral: float) -> float:
    """Bound from above the log likelihood of any mixture of odds ratios in which at least this share is 1."""
    largest = log_likelihood.max(axis=1, keepdims=True)
    likelihood = np.exp(log_likelihood - largest)
    likelihood = neutral * likelihood[:, :1] + (1 - neutral) * likelihood
    shares = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
    for _ in range(_STEPS):  # of expectation and maximisation
        mixed = likelihood @ shares
        gain = likelihood.T @ (1 / mixed) / len(mixed)
        shares *= gain
    # The log likelihood is concave, so its steepest slope limits what further steps could add (Lindsay 1983).
    return float(np.log(mixed).sum() + largest.sum() + len(mixed) * np.log(gain.max()))
