"""A fit's answers in users' terms. They need only what is saved, so they also work on results read from disk."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hiervar.arrays import Floats
from hiervar.effect_laws import EffectLaws
from hiervar.errors import InputError

if TYPE_CHECKING:
    from hiervar.results import Fit

# What identifies a row of the variants table, however it is sorted, filtered or numbered.
KEY = ["variant_id", "gene"]


def check_requests(*, fdr: float, odds_ratio_above: float | None, prevalence: float | None, binary: bool) -> None:
    """Refuse what `Fit.add_answers` cannot answer. No fit is needed, so a command can ask before it starts one."""
    _check_share(fdr, "false discovery rate")
    if odds_ratio_above is not None:
        if not binary:
            raise InputError("An odds ratio needs a binary trait, and this one is quantitative.")
        _as_effect(odds_ratio_above, binary=True)
    if prevalence is not None:
        _check_prevalence(prevalence, binary=binary)


def probability_beyond(fit: Fit, threshold: float, *, above: bool) -> pd.Series:
    effect, (laws, keys) = _as_effect(threshold, binary=fit.info["binary"]), _saved_laws(fit)
    name, values = ("probability_above", laws.above(effect)) if above else ("probability_below", laws.below(effect))
    return _beside(fit.variants, keys.assign(**{name: values}))[name]


def penetrance(fit: Fit, prevalence: float) -> pd.DataFrame:
    _check_prevalence(prevalence, binary=fit.info["binary"])
    laws, keys = _saved_laws(fit)

    def risk(effect: Floats) -> Floats:
        return expit(logit(prevalence) + effect)

    risks = {
        "": prevalence + laws.expect(risk(laws.nodes) - prevalence),
        "_lower": risk(laws.quantile(0.025)),
        "_upper": risk(laws.quantile(0.975)),
    }
    columns = {f"relative_risk{end}": values / prevalence for end, values in risks.items()}
    columns |= {f"penetrance{end}": values for end, values in risks.items()}
    return _beside(fit.variants, keys.assign(**columns))


def discoveries(variants: pd.DataFrame, fdr: float) -> pd.DataFrame:
    _check_share(fdr, "false discovery rate")
    if len(variants) and variants["pip"].isna().all():
        raise InputError("A list of discoveries needs probabilities, and this prior gives none. Use spike_slab.")
    # Ids and genes break ties, so that the order of the table cannot matter.
    ranked = variants[variants["pip"] > _below_any_list(variants, fdr)]
    ranked = ranked.sort_values(["pip", *KEY], ascending=[False, True, True])
    ranked = ranked.drop_duplicates("variant_id")
    pip = ranked["pip"].to_numpy()
    rate = np.cumsum(1 - pip) / np.arange(1, len(pip) + 1)
    # Nothing can choose among equal probabilities, so they all take the rate of the last.
    rate = rate[np.searchsorted(-pip, -pip, side="right") - 1]
    return ranked.assign(expected_fdr=rate)[rate <= fdr + 1e-12]  # 1 - 0.95 is a little more than 0.05


def _below_any_list(variants: pd.DataFrame, fdr: float) -> float:
    """Return a probability too low for the list, which spares sorting an exome. A list's mean is at least 1 - fdr."""
    best = variants["pip"].groupby(variants["variant_id"].array, sort=False).max().dropna().to_numpy()
    longest = int(best.sum() / (1 - fdr)) + 1
    return float(np.partition(best, -longest - 1)[-longest - 1]) if longest < len(best) else 0.0


def _saved_laws(fit: Fit) -> tuple[EffectLaws, pd.DataFrame]:
    """Return the modelled variants' posterior effects, and the key of each."""
    if "effects" not in fit.posterior:
        raise InputError("These results do not hold the variants' posterior effects. Run the analysis again.")
    saved = fit.posterior["effects"].to_dataset()
    return EffectLaws.from_dataset(saved), pd.DataFrame({name: saved[name].to_numpy() for name in KEY}, dtype="str")


def _beside(variants: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Give the answers the rows and index of `variants`. A variant that the model left out gets NaN."""
    return variants[KEY].merge(answers, on=KEY, how="left").set_axis(variants.index)


def _as_effect(threshold: float, *, binary: bool) -> float:
    """Put a threshold on the scale of the model's effects."""
    if not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise InputError(f"The threshold must be a finite number, not {threshold!r}.")
    if binary and threshold <= 0:
        raise InputError(f"The threshold is an odds ratio, so it must be above 0, not {threshold!r}.")
    return math.log(threshold) if binary else threshold


def _check_prevalence(prevalence: float, *, binary: bool) -> None:
    if not binary:
        raise InputError("A prevalence and penetrance need a binary trait, and this one is quantitative.")
    _check_share(prevalence, "prevalence")


def _check_share(value: float, name: str) -> None:
    if not (isinstance(value, Real) and 0 < value < 1):
        raise InputError(f"The {name} must be above 0 and below 1, such as 0.05 for 5%, not {value!r}.")
