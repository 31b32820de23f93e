"""Before any test, look at the study as a whole: find its relatives, and learn what no effect looks like in it.

Both use SAMPLED_BLOCKS of sites spread over the genome. More are read if those give too few very rare alleles a person.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hiervar.association.background import STEPS, Background, controls_of, learn, scored, shift_of_the_rest
from hiervar.association.pair_bias import homozygote_shift
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import Columns
from hiervar.base.arrays import Floats
from hiervar.base.workers import Progress, Workers
from hiervar.core.biallelic import SINGLE_COPY
from hiervar.core.results import BackgroundCheck
from hiervar.null.family import NullModel
from hiervar.null.relatives import Relatives
from hiervar.pipeline.cohorts import Backgrounds
from hiervar.pipeline.null_models import NullModels
from hiervar.study.relatives import Kinship
from hiervar.study.study import Study
from hiervar.study.survey import SAMPLED_BLOCKS, Sample, Survey

LOAD = "rare-allele load"
PREDICTIVE = 4.0  # the z from which the load predicts the trait
# A load that tells cases from controls by itself, as a batch does across an exome, would leave nothing to learn from.
MOST_EXPLAINED = 0.2  # of the trait's variance
KNOTS = (1, 2)  # standard deviations of the load


@dataclass(frozen=True)
class Confounding:
    """What was found. `nulls` allow for the relatives and any load, and `background` is what they leave.

    `controls` names the variants that could show a background, and `sampled` counts the rare variants looked at.
    A study of summaries has `backgrounds` instead, one for each input. `autozygosity` is homozygotes' further shift.
    """

    kinship: Kinship
    nulls: NullModels
    background: Background
    controls: str | None = None
    sampled: int | None = None
    backgrounds: Backgrounds | None = None
    autozygosity: float = 0.0

    @property
    def flawed(self) -> bool:
        return bool(self.background) or LOAD in self.nulls.covariates

    def background_check(self, background: Background) -> BackgroundCheck | None:
        if self.sampled is None:
            return self.backgrounds.overall() if self.backgrounds else None
        check = BackgroundCheck(controls=self.controls, load=LOAD in self.nulls.covariates, estimates=vars(background))
        if self.autozygosity:
            check["homozygote_shift"] = self.autozygosity
        return check


def look_for_confounding(study: Study, workers: Workers, progress: Progress, *, learning: bool) -> Confounding:
    """The study remembers the answer, so that fine-mapping one gene after another pays for it once."""
    if learning not in study.checked:
        study.checked[learning] = _look(study, workers, progress, learning)
    return study.checked[learning]


def _look(study: Study, workers: Workers, progress: Progress, learning: bool) -> Confounding:
    samples, kinship = study.samples, study.kinship
    nulls = NullModels(samples, samples.covariates)
    if not (learning or kinship.search):
        return Confounding(kinship, _with_relatives(nulls, kinship), Background())
    if study.summarised:
        return Confounding(kinship, nulls, Background(), backgrounds=Backgrounds(study, workers, progress))
    sites, variants = study.everything()
    unrelated, most_alleles = nulls.on(None), 2 * len(samples) * study.max_maf
    survey = Survey(study.source, sites, np.column_stack([unrelated.residual, unrelated.weights]), workers, progress)
    parts = survey.read(0, SAMPLED_BLOCKS, most_alleles)
    if kinship.search:
        kinship = kinship.searched(survey, parts, variants["gene"].reindex(sites.index))
    nulls = _with_relatives(nulls, kinship)
    if not learning:
        return Confounding(kinship, nulls, Background())
    sample = Sample.join(parts)
    background, table = _learn(nulls.on(None), unrelated, sample, variants, flawed=False)
    name, controls = controls_of(table)
    # Real signal makes the whole load predict the trait too, so the controls' own load decides.
    if background and not study.counts_only and abs(_z(sample.load(controls.index), nulls.on(None))) > PREDICTIVE:
        load = sample.load(sample.sites) + survey.load(SAMPLED_BLOCKS, most_alleles)
        if _z(load, unrelated) ** 2 / len(load) < MOST_EXPLAINED:
            nulls = NullModels(samples, samples.covariates.assign(**_linear_spline(load)), nulls.relatives)
            background, _ = _learn(nulls.on(None), unrelated, sample, variants, flawed=True)
    diploid = controls[~sites["chrom"].loc[controls.index].isin(SINGLE_COPY).to_numpy()]
    autozygosity = _autozygosity(nulls, unrelated, sample, diploid, background)
    return Confounding(kinship, nulls, background, name, len(sample.sites), autozygosity=autozygosity)


def _autozygosity(
    nulls: NullModels, unrelated: NullModel, sample: Sample, controls: pd.DataFrame, background: Background
) -> float:
    columns = sample.sites.searchsorted(controls.index)
    missing_shift = shift_of_the_rest(unrelated, *sample.missing_sums[columns].T)
    shift = missing_shift + 2 * background.shifts(controls["carriers"].to_numpy())
    return homozygote_shift(nulls.on(None, for_model=True), sample.dosage[:, columns], controls["gene"], shift)


def _with_relatives(nulls: NullModels, kinship: Kinship) -> NullModels:
    if kinship.related is None:
        return nulls
    # Ordered by id, so that the order of the files changes nothing.
    return replace(nulls, relatives=Relatives.of(kinship.related, pd.factorize(nulls.samples.ids, sort=True)[0]))


def _learn(
    null: NullModel, unrelated: NullModel, sample: Sample, variants: pd.DataFrame, *, flawed: bool
) -> tuple[Background, pd.DataFrame]:
    """Return the background, and the table of sampled variants that it was learned from."""
    in_gene = np.flatnonzero(np.isin(sample.sites, variants.index))
    variants, dosage = variants.loc[sample.sites[in_gene]], sample.dosage[:, in_gene]
    scores = ScoreStatistics.of(null, Columns.of(dosage))
    missing_shift = shift_of_the_rest(unrelated, *sample.missing_sums[in_gene].T)
    background = Background()
    for _ in range(STEPS):
        table = variants.assign(**scored(scores, missing_shift + background.shifts(scores.columns.carriers)))
        if not (background := learn(table, background, flawed=flawed or bool(background))):
            break
    return background, table


def _linear_spline(load: Floats) -> dict[str, Floats]:
    """A small population lies in the load's upper tail, where a straight line would fit it badly."""
    z = (load - load.mean()) / load.std()
    return {LOAD: z} | {f"{LOAD} above {knot} SD": np.maximum(z - knot, 0) for knot in KNOTS}


def _z(load: Floats, null: NullModel) -> float:
    return float(ScoreStatistics.of(null, Columns.of(csc_array(load[:, None]))).z[0])
