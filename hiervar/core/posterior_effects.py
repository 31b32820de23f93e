"""Each variant's posterior effect, and the answers that follow from it. They need only what is saved."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hiervar.base.arrays import Floats, Ints
from hiervar.base.checks import FINITE, FRACTION, POSITIVE, Range
from hiervar.base.errors import InputError
from hiervar.base.series import has_values
from hiervar.core.limits import LARGEST_EFFECT
from hiervar.core.result_columns import BINARY, DISPLAYS, HOMOZYGOUS_RISKS, PER_ALLELE, RISKS, Display
from hiervar.core.results import Results

if TYPE_CHECKING:
    from xarray import Dataset

# What identifies a row of the variants table, however it is sorted, filtered or numbered.
KEY = ["variant_id", "gene"]
HOMOZYGOUS = "homozygous_effects"  # the posterior's group for two alleles, beside "effects" for the main genotype
GROUPS = ("effects", HOMOZYGOUS)
BLOCK = 5000  # variants whose effects are unpacked at a time
NEAR_THE_END = 0.5  # of a grid of effects, on their scale
_SHARE = Range("above 0 and below 1, such as 0.05 for 5%", FRACTION.holds)


@dataclass(frozen=True)
class PosteriorEffects:
    """`mass[j, g]` is the probability that variant j is causal with an effect near `nodes[j, g]`."""

    nodes: Floats
    mass: Floats

    @classmethod
    def from_dataset(cls, saved: Dataset) -> Self:
        return cls(
            saved["grids"].to_numpy()[saved["grid"].to_numpy()], (saved["mass"] * saved["gene_probability"]).to_numpy()
        )

    @cached_property
    def causal(self) -> Floats:
        return np.minimum(self.mass.sum(axis=1, dtype=float), 1)

    def expect(self, values: Floats) -> Floats:
        """Return the mean of a function of the effect that is 0 at no effect, given its values at the nodes."""
        return (self.mass * values).sum(axis=1)

    @cached_property
    def _cumulative(self) -> tuple[Floats, Floats]:
        """The edges of the nodes' cells, and the mass below each edge."""
        edges = np.column_stack([self.nodes[:, 0], (self.nodes[:, 1:] + self.nodes[:, :-1]) / 2, self.nodes[:, -1]])
        return edges, np.pad(np.cumsum(self.mass, axis=1, dtype=float), ((0, 0), (1, 0)))

    def above(self, effect: float) -> Floats:
        """Return the probability of an effect strictly greater than this."""
        edges, below = self._cumulative
        spread = below[:, -1] - _interpolate(np.full(len(edges), effect), edges, below)
        return np.clip(spread + (effect < 0) * (1 - self.causal), 0, 1)

    def below(self, effect: float) -> Floats:
        """Return the probability of an effect strictly less than this."""
        return PosteriorEffects(-self.nodes[:, ::-1], self.mass[:, ::-1]).above(-effect)

    def quantile(self, level: float) -> Floats:
        edges, below = self._cumulative
        # The quantile is negative, or positive with the point mass at zero beneath it, or else zero itself.
        negative = _interpolate(np.full(len(edges), level), below, edges)
        positive = _interpolate(level - (1 - self.causal), below, edges)
        return self._opened(np.minimum(negative, 0) + np.maximum(positive, 0), level)

    def _opened(self, quantile: Floats, level: float) -> Floats:
        """Make an interval's limit infinite near the grid's end, since the grid has set it there, and not the data."""
        side = np.sign(level - 0.5)
        return np.where(side * quantile > LARGEST_EFFECT - NEAR_THE_END, side * np.inf, quantile) if side else quantile

    def if_causal(self, shown: Display, causal: Floats | None = None) -> dict[str, Floats]:
        """Return the columns of the effect's median and 95% interval, given that the variant is causal.

        The chance of that exceeds the mass if the variant may be recessive, and do nothing in this genotype.
        """
        causal = self.causal if causal is None else causal
        given = PosteriorEffects(self.nodes, self.mass / np.where(causal > 0, causal, np.nan)[:, None])
        quantiles = np.array([given.quantile(level) for level in (0.5, 0.025, 0.975)])
        return dict(zip(shown.if_causal, np.exp(quantiles) if shown.is_ratio else quantiles, strict=True))


def effects_dataset(mass: Floats, gene_probability: Floats, grids: Floats, grid: Ints, rows: Ints) -> Dataset:
    """Store `mass` given that the gene matters, and each distinct grid once. `rows` are those of the results."""
    from xarray import Dataset

    variables: dict[str, Any] = {
        "mass": (("row", "node"), mass),
        "grid": ("row", grid),
        "grids": (("grid_number", "node"), grids),
    }
    return Dataset(variables | {"gene_probability": ("row", gene_probability)}, coords={"row": rows})


def _interpolate(x: Floats, known_x: Floats, known_y: Floats) -> Floats:
    """Like `np.interp`, with its own table in every row."""
    upper = np.clip((known_x < x[:, None]).sum(axis=1), 1, known_x.shape[1] - 1)
    rows = np.arange(len(x))
    x0, x1, y0, y1 = known_x[rows, upper - 1], known_x[rows, upper], known_y[rows, upper - 1], known_y[rows, upper]
    return y0 + np.clip((x - x0) / np.maximum(x1 - x0, 1e-300), 0, 1) * (y1 - y0)


def check_requests(*, fdr: float, odds_ratio_above: float | None, prevalence: float | None, family: str) -> None:
    """Refuse what `Fit.add_answers` cannot answer. No fit is needed, so a command can ask before it starts one."""
    _SHARE.check_one("The false discovery rate", fdr)
    if odds_ratio_above is not None:
        if family != BINARY:
            raise InputError(f"An odds ratio needs a binary trait, and this one is {family}.")
        _as_effect(odds_ratio_above, family)
    if prevalence is not None:
        _check_prevalence(prevalence, family)


def probability_beyond(fit: Results, threshold: float, *, above: bool) -> pd.Series:
    effect = _as_effect(threshold, fit.family)
    name = "probability_above" if above else "probability_below"
    beyond = PosteriorEffects.above if above else PosteriorEffects.below
    return _answers(fit, lambda effects: {name: beyond(effects, effect)})[name]


def with_effect_if_causal(fit: Results) -> pd.DataFrame:
    """Return the variants with their effects if causal, which the first saved results hold only in the posterior."""
    shown = DISPLAYS[fit.family]
    if shown.if_causal[0] in fit.variants or fit.posterior is None or "effects" not in fit.posterior:
        return fit.variants
    return fit.variants.join(_answers(fit, lambda effects: effects.if_causal(shown)).drop(columns=KEY))


def penetrance(fit: Results, prevalence: float) -> pd.DataFrame:
    _check_prevalence(prevalence, fit.family)
    risks = partial(_risks, prevalence=prevalence)
    answers = _answers(fit, risks)
    answers.loc[fit.variants.reindex(columns=["genotype"])["genotype"] == PER_ALLELE, list(RISKS)] = np.nan
    if fit.posterior is not None and HOMOZYGOUS in fit.posterior:
        answers[list(HOMOZYGOUS_RISKS)] = _answers(fit, risks, HOMOZYGOUS)[list(RISKS)]
    return answers


def _risks(effects: PosteriorEffects, prevalence: float) -> dict[str, Floats]:
    def risk(effect: Floats) -> Floats:
        return expit(logit(prevalence) + effect)

    risks = {
        "": prevalence + effects.expect(risk(effects.nodes) - prevalence),
        "_lower": risk(effects.quantile(0.025)),
        "_upper": risk(effects.quantile(0.975)),
    }
    columns = {f"relative_risk{end}": values / prevalence for end, values in risks.items()}
    return columns | {f"penetrance{end}": values for end, values in risks.items()}


def discoveries(variants: pd.DataFrame, fdr: float) -> pd.DataFrame:
    _SHARE.check_one("The false discovery rate", fdr)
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


def discovered(result: Results) -> pd.Series:
    """Tell for each row of the variants whether it is on the list at the results' false discovery rate."""
    variants = result.variants
    if "discovered" in variants:
        return variants["discovered"]
    listed = discoveries(variants, result.fdr)["variant_id"] if has_values(variants, "pip") else []
    return variants["variant_id"].isin(listed)


def _below_any_list(variants: pd.DataFrame, fdr: float) -> float:
    """Return a probability too low for the list, which spares sorting an exome. A list's mean is at least 1 - fdr."""
    pip = variants["pip"].fillna(0).to_numpy(float)
    longest = int(pip.sum() / (1 - fdr)) + 1
    rows = 2 * longest
    while rows < len(pip):  # a variant has a row in each of its genes, so it may take more rows to find enough
        top = np.argpartition(pip, -rows)[-rows:]
        if variants["variant_id"].iloc[top].nunique() > longest:
            return float(pip[top].min())
        rows *= 2
    return 0.0


def _answers(
    fit: Results, answer: Callable[[PosteriorEffects], dict[str, Floats]], group: str = "effects"
) -> pd.DataFrame:
    """Return the answers with the keys, rows and index of the variants. One that the model left out gets NaN."""
    if fit.posterior is None or "effects" not in fit.posterior:
        raise InputError("These results do not hold the variants' posterior effects. Run the analysis again.")
    saved = fit.posterior[group].to_dataset()
    # An exome's nodes, unpacked at once, would take more memory than all its results.
    blocks = (saved.isel(row=slice(start, start + BLOCK)) for start in range(0, max(saved.sizes["row"], 1), BLOCK))
    answers = pd.concat([pd.DataFrame(answer(PosteriorEffects.from_dataset(b))) for b in blocks], ignore_index=True)
    keys = pd.DataFrame({name: saved[name].to_numpy() for name in KEY}, dtype="str")
    return fit.variants[KEY].merge(keys.join(answers), on=KEY, how="left").set_axis(fit.variants.index)


def _as_effect(threshold: float, family: str) -> float:
    """Put a threshold on the scale of the model's effects."""
    is_ratio = DISPLAYS[family].is_ratio
    (POSITIVE if is_ratio else FINITE).check_one("The threshold", threshold)
    return math.log(threshold) if is_ratio else threshold


def _check_prevalence(prevalence: float, family: str) -> None:
    if family != BINARY:
        raise InputError(f"A prevalence and penetrance need a binary trait, and this one is {family}.")
    _SHARE.check_one("The prevalence", prevalence)
