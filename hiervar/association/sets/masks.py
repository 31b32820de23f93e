"""Which of a gene's variants are tested together, and the pooling of the rarest."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.association.scores import Scores
from hiervar.association.sets.mask_language import meets
from hiervar.association.sets.standard import VariantSet
from hiervar.association.sets.weights import Weighting
from hiervar.association.variant.table import VARIANT_TESTS
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.errors import InputError
from hiervar.core.genotypes import Frequencies
from hiervar.core.known_scores import CONSEQUENCE, KNOWN_SCORES, SET_LABEL, UNLABELLED

ALL, SINGLETON = "all", "singleton"

type Mask = str | Callable[[pd.DataFrame], ArrayLike]


def choose_masks(
    variants: pd.DataFrame, asked: Mapping[str, Mask] | None, labels: Mapping[str, Sequence[str]] | None
) -> dict[str, Bools]:
    """Return the masks that were asked for and those of the mask file, or else the default ones."""
    if not (labels or asked):
        return default_masks(variants)
    own = {name: _members(variants, name, mask) for name, mask in (asked or {}).items()}
    masks = labelled_masks(variants, labels or {})
    if repeated := own.keys() & masks.keys():
        raise InputError(f"The mask file already has a mask called {min(repeated)!r}. Give yours another name.")
    return own | masks


def rarer_masks(masks: Mapping[str, Bools], genotypes: Frequencies, cutoffs: Sequence[float | str]) -> dict[str, Bools]:
    """Return each mask again at every frequency cut-off."""
    rarer: dict[str, Bools] = {}
    for cutoff in cutoffs:
        band = SINGLETON if cutoff == SINGLETON else f"maf<={cutoff:g}"
        within = np.rint(genotypes.mac) == 1 if cutoff == SINGLETON else genotypes.maf <= float(cutoff)
        rarer |= {f"{name}:{band}": members & within for name, members in masks.items()}
    return rarer


def identical_masks(members: Bools) -> list[list[int]]:
    """Group the rows of masks x variants that hold the same variants."""
    groups: dict[bytes, list[int]] = {}
    for row, mask in enumerate(members):
        groups.setdefault(mask.tobytes(), []).append(row)
    return list(groups.values())


def _members(variants: pd.DataFrame, name: str, mask: Mask) -> Bools:
    if isinstance(mask, str):
        return meets(variants, mask)
    chosen = pd.Series(mask(variants.copy(deep=False)))
    if len(chosen) != len(variants) or not pd.api.types.is_bool_dtype(chosen):
        raise InputError(
            f"The function of the mask {name!r} must return True or False for each row of its table, but gave "
            f"{len(chosen)} values of type {chosen.dtype} for {len(variants)} rows."
        )
    return chosen.to_numpy(bool, na_value=False)


def default_masks(variants: pd.DataFrame) -> dict[str, Bools]:
    """Return each mask's name and members. Which masks exist depends on the table's columns, never on its rows."""
    masks = {}
    if CONSEQUENCE in variants:
        truncating, missense = (variants[CONSEQUENCE].isin([name]).to_numpy() for name in ("truncating", "missense"))
        masks["truncating"] = truncating
        if any(name in variants for name in KNOWN_SCORES):
            masks["truncating+damaging"] = truncating | (missense & _damaging(variants))
    return masks | {ALL: np.ones(len(variants), bool)}


def labelled_masks(variants: pd.DataFrame, labels: Mapping[str, Sequence[str]]) -> dict[str, Bools]:
    """Return the masks of a mask file, each holding the variants that have one of its labels."""
    own = variants.get(SET_LABEL, pd.Series(index=variants.index, dtype="str")).fillna(UNLABELLED)
    return {name: own.isin(wanted).to_numpy() for name, wanted in labels.items()} | {ALL: np.ones(len(variants), bool)}


def _damaging(variants: pd.DataFrame) -> Bools:
    """Judge each variant by the first known score that it has. Letting any score vote would admit most variants."""
    margin = np.full(len(variants), np.nan)
    for name, known in KNOWN_SCORES.items():
        if name in variants:
            values = variants[name].to_numpy(dtype=float, na_value=np.nan)
            margin = np.where(np.isnan(margin), known.direction * (values - known.damaging), margin)
    # The allowance is for scores that a VCF stored in single precision.
    return margin >= -1e-6


def build_sets(
    scores: Scores, masks: Sequence[Ints], poolable: Bools, each: Weighting, shares: Floats | None = None
) -> list[VariantSet | None]:
    """Return a set for each list of columns, or None if it has nothing testable; all share one covariance matrix.

    In each mask the `poolable` variants become one column. It takes their mean weights, because a weight from its own
    frequency would silence the rarest variants of a long gene or a small study. With `shares`, which tell the
    variants apart by more than their frequency, each one's dosage is first scaled by its share of the pool's mean.
    """
    pools = [mask[poolable[mask]] for mask in masks]
    separate = [mask[~poolable[mask]] if len(pool) > 1 else mask for mask, pool in zip(masks, pools, strict=True)]
    alone, pooled = np.unique(np.concatenate(separate)), [pool for pool in pools if len(pool) > 1]
    joined = scores.pooled(alone, pooled, shares)
    weighting = _pooled_weighting(each, alone, pooled)
    everything = VariantSet.of(joined, weighting, robust=VARIANT_TESTS["spa"].serves(scores.null), exact=False)

    pool_columns = iter(range(len(alone), len(joined.score)))
    sets: list[VariantSet | None] = []
    for own, pool in zip(separate, pools, strict=True):
        columns = alone.searchsorted(own)
        if len(pool) > 1 and not np.isnan(joined.variance[column := next(pool_columns)]):
            columns = np.append(columns, column)
        sets.append(everything.take(columns) if len(columns) else None)
    return sets


def _pooled_weighting(each: Weighting, alone: Ints, pools: Sequence[Ints]) -> Weighting:
    score, cauchy, relevance = (
        np.concatenate([weights[alone], [weights[pool].sum() / len(pool) for pool in pools]])
        for weights in (each.score, each.cauchy, each.relevance)
    )
    scarce = np.concatenate([each.scarce[alone], np.ones(len(pools), bool)])
    if (prior := each.prior) is not None:
        prior = np.vstack([prior[alone], *(prior[pool].mean(axis=0) for pool in pools)])
    return Weighting(score, cauchy, scarce, relevance, prior)
