"""A study's null models: one, or one for each chromosome when there are leave-one-chromosome-out predictions."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.null.regression import NullModel, fit_null
from hiervar.study.samples import Samples

LARGEST_TIE = 0.05  # the share of people with one value, beyond which the trait is ranked and not its residuals
# REGENIE takes every chromosome past the autosomes for its 23rd.
_STANDS_IN = {"Y": "X", "MT": "X"}


@dataclass
class Nulls:
    """Fits each model when it is asked for, and keeps the latest, since work goes through the genome in order."""

    samples: Samples
    covariates: pd.DataFrame
    _latest: dict[bool, tuple[str | None, NullModel]] = field(default_factory=dict)

    @property
    def by_chromosome(self) -> bool:
        return self.samples.predictions is not None

    def check(self, chroms: pd.Series) -> None:
        if (predictions := self.samples.predictions) is not None:
            names = pd.Series(chroms.unique()).replace(_STANDS_IN)
            if len(absent := names[~names.isin(predictions.columns)]):
                raise InputError(f"The step 1 predictions have no row for chromosome {examples(absent)}.")

    def on(self, chrom: str, *, for_model: bool = False) -> NullModel:
        """Return the null of the tests, or that of the hierarchical model."""
        key = _STANDS_IN.get(chrom, chrom) if self.by_chromosome else None
        if (latest := self._latest.get(for_model)) is None or latest[0] != key:
            latest = self._latest[for_model] = key, _rank_normalised(self.on(chrom)) if for_model else self._fit(key)
        return latest[1]

    def _fit(self, chrom: str | None) -> NullModel:
        samples, covariates, offset = self.samples, self.covariates, self.samples.offset
        if samples.predictions is not None:
            prediction = samples.predictions[chrom].to_numpy()
            if samples.binary:
                offset = prediction if offset is None else prediction + offset
            else:  # REGENIE predicts a rescaled quantitative trait, so the coefficient must be fitted
                covariates = np.column_stack([covariates, prediction])
        return fit_null(samples.y, covariates, binary=samples.binary, offset=offset)


def _rank_normalised(null: NullModel) -> NullModel:
    """Replace a quantitative trait by the normal scores of its residuals, so that no outlier decides."""
    if null.binary:
        return null
    # Residuals would order people with one value by their covariates, and ranks would blow that order up into a signal.
    tied = np.unique(null.y, return_counts=True)[1].max() > LARGEST_TIE * len(null.y)
    # Rounding keeps equal values tied whatever the order of the sums that gave them.
    values = pd.Series(null.y if tied else np.round((null.y - null.mu) / np.sqrt(null.dispersion), 10))
    scores = ndtri((values.rank().to_numpy() - 0.5) / len(values))
    # The fitted mean carries any offset, which the trait's own ranks still hold.
    return fit_null(scores, np.column_stack([null.basis, null.mu]) if tied else null.basis, binary=False)
