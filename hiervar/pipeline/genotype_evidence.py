"""The evidence of a chunk of genes, from their genotypes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd

from hiervar.association.background import MISSING_SHIFT, SCORE, VARIANCE, Background, missing_shift, scored, scores_of
from hiervar.association.options import ScreenOptions
from hiervar.association.pair_bias import pair_bias
from hiervar.association.pooled_studies import CARRIERS_IN, Studies
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.screen import screen_block
from hiervar.association.sets.recessive import RecessiveTest
from hiervar.association.sets.weights import relevance_columns
from hiervar.association.variant.missingness import missingness_p
from hiervar.association.variant.odds_ratio import carrier_odds_ratios
from hiervar.base.arrays import Floats
from hiervar.core.biallelic import PairBias, homozygote_counts
from hiervar.core.bias import Bias
from hiervar.core.genotypes import HAPLOTYPE, TRACE, Genotypes
from hiervar.core.result_columns import BINARY
from hiervar.io.genotypes.source import Source, Subset
from hiervar.model.curves import Curves, count_curves, genotype_curves
from hiervar.pipeline.chunks import Chunk
from hiervar.pipeline.evidence import Evidence, describe, exclusions, in_model
from hiervar.pipeline.glow_models import GlowModels
from hiervar.pipeline.labels import with_changes_respelt
from hiervar.pipeline.null_models import NullModels
from hiervar.pipeline.plan import Plan


@dataclass(frozen=True)
class ChunkWork:
    """What to do with each chunk: all that a worker needs of a plan, which leaves out the catalogue."""

    source: Source
    counts_only: bool
    masks: dict[str, list[str]] | None
    studies: Studies | None
    nulls: NullModels
    background: Background
    autozygosity: float
    options: ScreenOptions
    glow: GlowModels
    with_curves: bool

    @classmethod
    def of(cls, plan: Plan) -> Self:
        study, samples, settings = plan.study, plan.study.samples, plan.settings
        cases = samples.family.groups(samples.y).get("case")
        studies = None if samples.studies is None else Studies.of(samples.studies, cases)
        asked = with_changes_respelt(settings.tests), settings.selection.glow, settings.model is not None
        background, autozygosity = plan.confounding.background, plan.confounding.autozygosity
        return cls(study.source, study.counts_only, study.masks, studies, plan.nulls, background, autozygosity, *asked)

    def __call__(self, chunk: Chunk, read: Genotypes) -> Evidence:
        null = self.nulls.on(chunk.chrom)
        variants, genotypes, left_out = self._testable(chunk, read)
        variants = describe(variants, chunk.sites, genotypes, missingness_p(null, genotypes))
        if genotypes.has_dosages:
            variants.insert(variants.columns.get_loc("missing"), "r2", genotypes.r2)
        variants = variants.assign(**self.glow.sizes(genotypes.maf, null))
        scores, bias_of_two, working = self._scores(chunk.chrom, genotypes, variants)
        recessive = None
        if not self.counts_only:
            recessive = RecessiveTest(self.nulls.on(chunk.chrom, for_model=True), genotypes, bias_of_two)
        found = screen_block(
            scores, genotypes, variants, self.options, self.masks, counts_only=self.counts_only, recessive=recessive
        )
        homozygotes = [] if self.counts_only else [homozygote_counts(genotypes, null.groups)]
        crude = [carrier_odds_ratios(null.y, genotypes)] if null.family.name == BINARY else []
        by_study = [self.studies.carriers(genotypes)] if self.studies else []
        variants = variants.drop(columns=relevance_columns(variants))
        variants = pd.concat(
            [variants, found.variants.reset_index(drop=True), *homozygotes, *crude, *by_study, working], axis=1
        )
        variants[HAPLOTYPE] = np.nan if self.counts_only else _haplotypes(genotypes)
        curves = self._curves(variants, genotypes, chunk.chrom) if self.with_curves else None
        return Evidence(variants, found.genes, found.masks, pd.concat([*left_out, found.excluded]), curves)

    def _scores(
        self, chrom: str, genotypes: Genotypes, variants: pd.DataFrame
    ) -> tuple[ScoreStatistics, PairBias, pd.DataFrame]:
        """Return the scores as the tests take them, the bias of two alleles, and the model's working columns."""
        scores, uneven = scores_of(self.nulls.on(chrom), genotypes)
        rare, bias = in_model(variants, self.options.max_maf), Bias.none(len(variants))
        table = variants.assign(**scored(scores, uneven + rare * self.background.shifts(genotypes.carriers)))
        bias.shift[rare], bias.inflation[rare] = self.background.bias(table[rare])
        bias.shift[:] += uneven
        modelled = self.nulls.on(chrom, for_model=self.with_curves)
        working = table[[SCORE, VARIANCE]].assign(**{MISSING_SHIFT: missing_shift(modelled, genotypes.missing)[0]})
        of_two = pair_bias(modelled, genotypes, variants, bias, uneven * rare, self.autozygosity)
        return scores.against(bias if self.background or uneven.any() else None), of_two, working

    def _testable(self, chunk: Chunk, read: Genotypes) -> tuple[pd.DataFrame, Genotypes, list[pd.DataFrame]]:
        """Return the variants to test, a column of genotypes for each, and what was left out."""
        columns = chunk.sites.index.get_indexer(chunk.variants["site"])
        # A variant that everyone carries in the same dose says nothing, as does one that nobody carries.
        some_lack = read.carriers + np.diff(read.missing.indptr) < read.dosage.shape[0]
        varies = (read.usable & (some_lack | (read.largest > 1)))[columns]
        genotypes, variants = read.take(columns[varies]), chunk.variants[varies]
        faults = {
            "no carriers": self.counts_only & (read.mac == 0),
            f"no dosage reaches {TRACE:g}": (read.mac > 0) & (read.largest < TRACE),
            f"imputation r2 below {read.min_r2}": read.poorly_imputed,
        }
        reasons = np.select(list(faults.values()), list(faults), "every called genotype is the same")[columns]
        empty = f"no variant varies among the people analysed{' and reaches min_r2' if read.min_r2 else ''}"
        left_out = [exclusions(chunk.variants, varies, reasons, empty)]
        if least := self.options.min_study_carriers:
            assert self.studies is not None
            name = self.studies.most_cases
            enough = self.studies.carriers(genotypes)[CARRIERS_IN + name].to_numpy() >= least
            reason = f"fewer than {least} carriers in {name}, the study with most cases"
            left_out.append(exclusions(variants, enough, reason, f"every variant has {reason}"))
            genotypes, variants = genotypes.take(np.flatnonzero(enough)), variants[enough]
        return variants, genotypes, left_out

    def _curves(self, variants: pd.DataFrame, genotypes: Genotypes, chrom: str) -> Curves:
        rare = np.flatnonzero(in_model(variants, self.options.max_maf))
        null = self.nulls.on(chrom, for_model=True)
        if not self.counts_only:
            return genotype_curves(null, genotypes.without_traces[:, rare])
        counts = variants[["case_carriers", "control_carriers"]].to_numpy(np.int64)[rare]
        return count_curves(counts[:, 0], counts[:, 1], null.cases, len(null.y) - null.cases)


def work_on(traits: Sequence[ChunkWork], chunk: Chunk) -> list[Evidence]:
    """Read a chunk once, and do each trait's work on its own people."""
    source = traits[0].source
    people = 1 if traits[0].counts_only else max(len(work.nulls.samples) for work in traits)
    found = [
        [work(part, work.source.cut(read, part.sites) if isinstance(work.source, Subset) else read) for work in traits]
        for part, read in chunk.in_parts(source.shared if isinstance(source, Subset) else source, people)
    ]
    return [Evidence.join(parts) for parts in zip(*found, strict=True)]


@lru_cache(1)
def _sines(people: int) -> Floats:
    return np.sin(np.arange(people) + 1.0)


def _haplotypes(genotypes: Genotypes) -> Floats:
    dosage = genotypes.best_guess
    # Sums of sines of different people agree only by a negligible chance.
    key = _sines(dosage.shape[0]) @ dosage
    return np.where(genotypes.carriers > 1, key, np.nan)
