"""From score columns to the numbers that priors see, with what is believed of each before the data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.base.long_arrays import long_zeros
from hiervar.core.genotypes import HAPLOTYPE
from hiervar.core.known_scores import (
    CONSEQUENCE,
    DOMAIN,
    DOMAIN_SPAN,
    EFFECT_SIZE,
    IMPORTANCE,
    KNOWN_SCORES,
    UNNAMED_DOMAIN,
)

MOST_LEVELS = 30
USUAL_LOG_ODDS = -2.0  # that a missense variant is causal
RECURRENT = 7  # carriers, from about which a variant can drive a gene by itself
TRUNCATING = -6  # its column of the design
CLIP = 4.0  # standard deviations; one wild score must not decide a variant's prior

# Log odds of being causal, against a missense variant of average scores.
CLASS_WEIGHTS = {"truncating": 5.3, "synonymous": -2.5, "other": -2.0}
CLASS_SPREADS = {"truncating": 1.6, "synonymous": 1.2, "other": 1.2}
# Log odds per standard deviation when a score is used alone and works as well as it does on clinical variants.
SLOPES = {
    "cadd": 2.2,
    "alphamissense": 2.4,
    "revel": 2.4,
    "mutpred2": 2.4,
    "eve": 2.0,
    IMPORTANCE: 2.0,
    "spliceai": 0.8,
}
OTHER_SLOPE = 1.0
SCORE_CORRELATION = 0.6  # between two published scores, roughly
# The scale of an unknown score's weight, beside a published score and without one.
UNKNOWN_SPREAD = {True: 0.3, False: 0.7}
# Log odds of being causal inside a protein domain, and how far one domain may lie from the others.
DOMAIN_WEIGHT, DOMAIN_SPREAD, NAMED_DOMAIN_SPREAD = 0.5, 0.8, 1.0


@dataclass(frozen=True)
class Feature:
    """One column of the design: a standardised score, the absence of that score, or one level of a text score.

    Its weight is expected to be `expected` plus `trusted` times the common trust in published scores, give or take
    `spread`. `known` is false for a user's own score, whose weight is most likely near zero. The feature is zero in
    the consequence classes `zero_in`. A `level` of None stands for any level.
    """

    name: str
    score: str
    kind: Literal["value", "log_odds", "missing", "level"]
    level: str | None = None
    centre: float = 0.0
    scale: float = 1.0
    expected: float = 0.0
    trusted: float = 0.0
    spread: float = 0.5
    known: bool = True
    zero_in: list[str] = field(default_factory=list)

    def values(self, variants: pd.DataFrame) -> Floats:
        column = variants[self.score]
        if self.kind == "log_odds":
            column = _log_odds(column)
        if self.kind in ("value", "log_odds"):
            column = ((column - self.centre) / self.scale).clip(-CLIP, CLIP)
        elif self.kind == "missing":
            column = column.isna()
        else:
            column = column.notna() if self.level is None else column == self.level
        values = column.to_numpy(float, na_value=0.0)
        if self.zero_in and CONSEQUENCE in variants:
            return np.where(variants[CONSEQUENCE].isin(self.zero_in), 0.0, values)
        return values


def _log_odds(chances: pd.Series) -> pd.Series:
    return logit(chances.clip(1e-9, 1 - 1e-9))


def _is_importance(column: pd.Series) -> bool:
    return column.name == IMPORTANCE and pd.api.types.is_numeric_dtype(column) and column.dropna().between(0, 1).all()


def choose_features(variants: pd.DataFrame, scores: Sequence[str]) -> list[Feature]:
    """Return the features of these scores, leaving out any that is zero for every variant."""
    # Published scores largely repeat each other, so they share one slope, the better ones taking more of it.
    slopes = {
        name: SLOPES.get(name, OTHER_SLOPE) for name in scores if name in KNOWN_SCORES or _is_importance(variants[name])
    }
    slopes = {name: slope for name, slope in slopes.items() if variants[name].notna().any()}
    total = sum(slope**2 for slope in slopes.values())
    shares = {name: slope * (slope**2 / total) ** 0.8 for name, slope in slopes.items()}
    features = []
    for name in scores:
        column = variants[name]
        if name == CONSEQUENCE:
            features += [
                Feature(k, name, "level", k, expected=w, spread=CLASS_SPREADS[k]) for k, w in CLASS_WEIGHTS.items()
            ]
        elif column.isna().all():
            continue
        elif name == DOMAIN and DOMAIN_SPAN in variants:
            features += _domain_features(variants)
        elif name == IMPORTANCE and name in slopes:
            centre, scale = float(_log_odds(column).mean()), float(_log_odds(column).std(ddof=0))
            features.append(Feature(name, name, "log_odds", None, centre, max(scale, 1e-6), trusted=shares[name]))
        elif name in slopes:
            known, trusted = KNOWN_SCORES[name], shares[name]
            scale = known.scale * known.direction
            # A truncating variant is judged by its class: published scores say little more, and indels often lack them.
            by_class = ["truncating"] if CONSEQUENCE in scores else []
            unscored = list(CLASS_WEIGHTS) if by_class and known.missense_only else by_class
            features.append(Feature(name, name, "value", None, known.centre, scale, trusted=trusted, zero_in=by_class))
            features.append(Feature(f"{name} missing", name, "missing", zero_in=unscored))
        elif pd.api.types.is_numeric_dtype(column):
            centre, scale = float(column.mean()), float(column.std(ddof=0)) or 1.0
            features.append(Feature(name, name, "value", None, centre, scale, known=False))
            features.append(Feature(f"{name} missing", name, "missing", known=False))
        else:
            features += _level_features(name, column)
    features = [feature for feature in features if feature.values(variants).any()]
    # Unknown scores share one allowance, so that many useless ones add no more noise than one.
    spread = UNKNOWN_SPREAD[bool(slopes)] / np.sqrt(max(sum(not feature.known for feature in features), 1))
    return [feature if feature.known else replace(feature, spread=float(spread)) for feature in features]


def _domain_features(variants: pd.DataFrame) -> list[Feature]:
    """Return one feature for all domains and, unless they are as many as in an exome, one for each name."""
    # A truncating variant loses more than the domain that it falls in, and a synonymous one changes none.
    zero_in = ["truncating", "synonymous"]
    inside = Feature("in a domain", DOMAIN, "level", expected=DOMAIN_WEIGHT, spread=DOMAIN_SPREAD, zero_in=zero_in)
    names = sorted(set(variants[DOMAIN][inside.values(variants) > 0]) - {UNNAMED_DOMAIN})
    if len(names) > MOST_LEVELS:
        return [inside]
    named = [Feature(f"{DOMAIN}: {n}", DOMAIN, "level", n, spread=NAMED_DOMAIN_SPREAD, zero_in=zero_in) for n in names]
    return [inside, *named]


def _level_features(name: str, column: pd.Series) -> list[Feature]:
    counts = column.value_counts().sort_index()
    if len(counts) > MOST_LEVELS:
        raise InputError(
            f"The score {name!r} is text with {len(counts)} different values, such as {counts.index[0]!r}. "
            f"A text score can have at most {MOST_LEVELS}: group them, or give numbers."
        )
    levels = counts.index.drop(counts.idxmax())
    features = [Feature(f"{name}: {level}", name, "level", str(level), known=False) for level in levels]
    return [*features, Feature(f"{name} missing", name, "missing", known=False)]


def design_matrix(variants: pd.DataFrame, features: Sequence[Feature], *, effect_sizes: bool = False) -> Floats:
    """Return a column for each feature, and then the six with which `Scores` describes every variant."""
    values = np.zeros((len(variants), len(features)))
    for column, feature in enumerate(features):
        values[:, column] = feature.values(variants)
    # Where a published score is missing, the others stand in for it, or their shares would be too small.
    published = {feature.score: column for column, feature in enumerate(features) if feature.trusted}
    present = variants[list(published)].notna().sum(axis=1).to_numpy()
    others = values[:, list(published.values())].sum(axis=1) / np.maximum(present, 1)
    for column, feature in enumerate(features):
        if feature.kind == "missing" and feature.score in published:
            values[:, published[feature.score]] += values[:, column] * SCORE_CORRELATION * others
    truncating, synonymous = (
        values @ [feature.score == CONSEQUENCE and feature.level == name for feature in features]
        for name in ("truncating", "synonymous")
    )
    missense = 1 - truncating - synonymous
    # Singletons say almost nothing about themselves, so a trend learned on others is carried only part way to them.
    frequency = np.log((variants["carriers"].to_numpy(float) + 2) / 4.5)
    guess = expit(USUAL_LOG_ODDS + values @ [feature.expected + feature.trusted for feature in features])
    log_size = np.log(np.maximum(variants[EFFECT_SIZE].to_numpy(), 1e-6)) if effect_sizes else np.zeros(len(variants))
    share = _haplotype_share(variants, guess)
    prominence, size = _prominence(variants, missense, share), np.exp(log_size - log_size.mean())
    described = np.column_stack([truncating, missense, frequency, prominence, share, size])
    return np.concatenate([values, described], axis=1, out=long_zeros((len(variants), len(features) + 6)))


def _prominence(variants: pd.DataFrame, missense: Floats, share: Floats) -> Floats:
    """Share out nearly 1 among each gene's recurrent missense variants."""
    recurrent = (missense + 0.01) / (1 + (RECURRENT / variants["carriers"].astype(float)) ** 4)
    return (recurrent / (1 + (share * recurrent).groupby(variants["gene"], sort=False).transform("sum"))).to_numpy()


def _haplotype_share(variants: pd.DataFrame, chance: Floats) -> Floats:
    """Return the factor that gives variants with identical carriers, together, the chance of the likeliest of them.

    The data cannot tell one from thirty, so their number should not move their gene's evidence (George 2010).
    """
    if HAPLOTYPE not in variants:
        return np.ones(len(variants))
    identical = pd.Series(chance, variants.index).groupby([variants["gene"], variants[HAPLOTYPE]], sort=False)
    return (identical.transform("max") / identical.transform("sum")).fillna(1).to_numpy()
