"""A study's null models: one, or one for each chromosome when there are leave-one-chromosome-out predictions."""

from dataclasses import dataclass, field

import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.null.family import NullModel
from hiervar.null.mixed import allow_for_relatives
from hiervar.null.relatives import Relatives
from hiervar.study.samples import Samples

# REGENIE takes every chromosome past the autosomes for its 23rd.
_STANDS_IN = {"Y": "X", "MT": "X"}


@dataclass
class NullModels:
    """Fits each model when it is asked for, and keeps the latest, since work goes through the genome in order.

    On X and Y, being among that chromosome's `males` is a covariate, or hemizygotes would stand for their sex.
    """

    samples: Samples
    covariates: pd.DataFrame
    relatives: Relatives | None = None
    males: dict[str, Bools] = field(default_factory=dict)
    _latest: dict[tuple[bool, bool], tuple[str | None, NullModel]] = field(default_factory=dict)

    @property
    def by_chromosome(self) -> bool:
        return self.samples.predictions is not None or bool(self.males)

    def check(self, chroms: pd.Series) -> None:
        if (predictions := self.samples.predictions) is not None:
            names = pd.Series(chroms.unique()).replace(_STANDS_IN)
            if len(absent := names[~names.isin(predictions.columns)]):
                raise InputError(f"The step 1 predictions have no row for chromosome {examples(absent)}.")

    def on(self, chrom: str | None, *, for_model: bool = False, related: bool = True) -> NullModel:
        """Return the null of the tests, or that of the hierarchical model. None stands for the whole genome."""
        key = _STANDS_IN.get(chrom, chrom) if chrom and self.samples.predictions is not None else None
        if chrom in self.males:
            key = chrom
        kind = for_model, related and self.relatives is not None
        if kind not in self._latest or self._latest[kind][0] != key:
            self._latest[kind] = key, self._fit(key, *kind)
        return self._latest[kind][1]

    def _fit(self, chrom: str | None, for_model: bool, related: bool) -> NullModel:
        samples, family = self.samples, self.samples.family
        if related and self.relatives:
            unrelated = self.on(chrom, for_model=for_model, related=False)
            if for_model and unrelated is self.on(chrom, related=False):
                return self.on(chrom)
            return allow_for_relatives(unrelated, self.relatives)
        if for_model:
            return family.for_model(self.on(chrom, related=False))
        covariates = self.covariates
        if chrom in self.males:
            covariates = covariates.assign(**{"sex by the genotypes": self.males[chrom].astype(float)})
        if samples.predictions is None:
            return family.fit(samples.y, covariates, samples.offset)
        prediction = samples.predictions[_STANDS_IN.get(chrom, chrom)] if chrom else samples.predictions.mean(axis=1)
        return family.fit_with_prediction(samples.y, covariates, samples.offset, prediction.to_numpy())
