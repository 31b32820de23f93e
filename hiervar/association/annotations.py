"""What the set tests read from the variant table: the user's weights, STAAR's relevances and GLOW's priors."""

import numpy as np
import pandas as pd

from hiervar.arrays import Floats
from hiervar.association.conditions import column_values
from hiervar.association.weights import LEAST_RELEVANCE, beta_weights, phred_relevance
from hiervar.errors import InputError
from hiervar.scores import KNOWN_SCORES, plain_name

# The start of the names of working columns, which travel with the variants to their chunks and are not reported.
RELEVANCE = "\0relevance of "
# A variant without a score is taken to have the median one.
UNSCORED = 0.5
EFFECT_SIZE, IMPORTANCE = "effect_size", "importance"


def variant_weights(variants: pd.DataFrame, maf: Floats, weights: str | tuple[float, float] | None) -> Floats:
    """Return a Beta density of the frequencies, or the named column with 0 where it is empty."""
    if not isinstance(weights, str):
        return beta_weights(maf, weights)
    column = column_values(variants, weights)
    if column.count() and not pd.api.types.is_numeric_dtype(column):
        raise InputError(f"Weights are numbers, but the column {weights!r} holds {column.dropna().iloc[0]!r}.")
    return _not_negative(column.astype(float).fillna(0).to_numpy(), f"The weights in {weights!r}")


def is_phred(score: str) -> bool:
    """Tell from its name whether a score is on the PHRED scale."""
    return score == "cadd" or "phred" in plain_name(score)


def relevance_column(values: pd.Series, in_study: pd.Series) -> Floats:
    """Turn a score into a share of variants that are less damaging: by the PHRED scale, or by rank in the study."""
    name, numbers = str(values.name), values.to_numpy(float, na_value=np.nan)
    if is_phred(name):
        return phred_relevance(_not_negative(numbers, f"The PHRED scores in {name!r}"))
    direction = KNOWN_SCORES[name].direction if name in KNOWN_SCORES else 1
    ordered = np.sort(direction * in_study.dropna().to_numpy(float))
    ranks = (ordered.searchsorted(direction * numbers, "left") + ordered.searchsorted(direction * numbers, "right")) / 2
    return np.where(np.isnan(numbers), np.nan, np.maximum(ranks / len(ordered), LEAST_RELEVANCE))


def relevance_columns(variants: pd.DataFrame) -> list[str]:
    """Return the names of the working columns."""
    return [name for name in variants if name.startswith(RELEVANCE)]


def relevances(variants: pd.DataFrame) -> Floats:
    """Return annotations x variants."""
    return variants[relevance_columns(variants)].to_numpy(float, na_value=UNSCORED).T


def given_priors(variants: pd.DataFrame) -> Floats:
    """Return each variant's effect size and importance, with NaN for what the table does not give."""
    prior = np.full((len(variants), 2), np.nan)
    for values, name in zip(prior.T, (EFFECT_SIZE, IMPORTANCE), strict=True):
        if name in variants:
            if variants[name].count() and not pd.api.types.is_numeric_dtype(variants[name]):
                raise InputError(f"GLOW needs numbers in {name!r}, which holds {variants[name].dropna().iloc[0]!r}.")
            values[:] = _not_negative(variants[name].to_numpy(float, na_value=np.nan), f"The values of {name!r}")
    if (prior[:, 1] > 1).any():
        raise InputError(f"GLOW reads {IMPORTANCE!r} as a probability, but one value is {np.nanmax(prior[:, 1]):g}.")
    return prior


def _not_negative(values: Floats, what: str) -> Floats:
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise InputError(f"{what} must be finite and not negative, but one is {values[wrong][0]:g}.")
    return values
