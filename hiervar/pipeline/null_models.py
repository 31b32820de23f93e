"""A study's null models: one, or one for each chromosome when there are leave-one-chromosome-out predictions."""

from dataclasses import dataclass, field

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.null.family import NullModel
from hiervar.study.samples import Samples

# REGENIE takes every chromosome past the autosomes for its 23rd.
_STANDS_IN = {"Y": "X", "MT": "X"}


@dataclass
class NullModels:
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
        if for_model not in self._latest or self._latest[for_model][0] != key:
            self._latest[for_model] = (
                key,
                self.samples.family.for_model(self.on(chrom)) if for_model else self._fit(key),
            )
        return self._latest[for_model][1]

    def _fit(self, chrom: str | None) -> NullModel:
        samples, covariates = self.samples, self.covariates.to_numpy(float)
        if samples.predictions is None:
            return samples.family.fit(samples.y, covariates, samples.offset)
        prediction = samples.predictions[chrom].to_numpy()
        return samples.family.fit_with_prediction(samples.y, covariates, samples.offset, prediction)
