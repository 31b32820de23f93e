"""What one chunk of genes yields when its cohorts are known only by their summaries."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from hiervar.association.background import INFLATION, MISSING_SHIFT, SCORE, VARIANCE
from hiervar.association.cohorts import Cohorts
from hiervar.association.options import ScreenOptions
from hiervar.association.screen import screen_block
from hiervar.association.sets.weights import relevance_columns
from hiervar.association.summed_scores import SummedScores
from hiervar.association.variant.odds_ratio import CRUDE, exact_odds_ratios
from hiervar.base.arrays import Floats, Ints
from hiervar.core.genotypes import HAPLOTYPE
from hiervar.core.summaries import Summaries
from hiervar.io.summaries.combined import Combined
from hiervar.model.curves import summary_curves
from hiervar.null.family import NullModel
from hiervar.pipeline.chunks import Chunk
from hiervar.pipeline.cohorts import read_cohorts
from hiervar.pipeline.evidence import Evidence, describe, exclusions, in_model
from hiervar.pipeline.glow_models import GlowModels
from hiervar.pipeline.labels import with_changes_respelt
from hiervar.pipeline.plan import Plan


@dataclass(frozen=True)
class SummedWork:
    """As `ChunkWork`. It gives a list, with the evidence for its one trait."""

    source: Combined
    masks: dict[str, list[str]] | None
    null: NullModel
    options: ScreenOptions
    glow: GlowModels
    with_curves: bool

    @classmethod
    def of(cls, plan: Plan) -> Self:
        study, settings = plan.study, plan.settings
        assert study.summarised
        asked = with_changes_respelt(settings.tests), settings.selection.glow, settings.model is not None
        return cls(study.summarised, study.masks, plan.nulls.on(None), *asked)

    def __call__(self, chunk: Chunk) -> list[Evidence]:
        sites, gene = chunk.sites.loc[chunk.variants["site"]], pd.factorize(chunk.variants["gene"])[0]
        cohorts = read_cohorts(self.source, sites, gene)
        total = Summaries.total(cohorts)
        carried = total.everyone.carriers > 0
        left_out = exclusions(chunk.variants, carried, "no carriers", "no variant varies among the people analysed")
        kept = np.flatnonzero(carried)
        named = zip(self.source.cohorts, cohorts, strict=True) if len(cohorts) > 1 else ()
        each = {cohort["name"]: SummedScores.of(self.null, own).take(kept) for cohort, own in named}
        total = total if carried.all() else total.take(kept)
        variants = describe(chunk.variants[carried], chunk.sites, total, total.missing_share)
        variants = variants.assign(**self.glow.sizes(total.maf, self.null))
        scores = Cohorts(SummedScores.of(self.null, total), each)
        found = screen_block(scores, total, variants, self.options, self.masks)
        crude = [self._crude(total)] if "case" in self.null.groups else []
        own = total.information
        working = {SCORE: own.model_score, VARIANCE: own.model_variance, MISSING_SHIFT: 0.0, INFLATION: own.inflation}
        variants = pd.concat([variants.drop(columns=relevance_columns(variants)), found.variants, *crude], axis=1)
        variants = variants.assign(**self._homozygotes(total))
        variants = variants.assign(**working, **{HAPLOTYPE: _haplotypes(total)})
        rare = np.flatnonzero(in_model(variants, self.options.max_maf))
        curves = summary_curves(total.take(rare)) if self.with_curves else None
        excluded = pd.concat([left_out, found.excluded])
        return [Evidence(variants, found.genes, found.masks, excluded, curves, cohorts=found.cohorts)]

    def _homozygotes(self, total: Summaries) -> dict[str, Ints]:
        """Only evidence files are sure to have counted them."""
        if any(cohort["kind"] != "evidence" for cohort in self.source.cohorts):
            return {}
        everyone, cases = total.everyone.homozygotes, total.cases.homozygotes
        by_group = {"case_homozygotes": cases, "control_homozygotes": everyone - cases}
        counts = {"homozygotes": everyone} | (by_group if "case" in self.null.groups else {})
        return {name: np.rint(own).astype(np.int64) for name, own in counts.items()}

    def _crude(self, total: Summaries) -> pd.DataFrame:
        """Several cohorts have none, since their different shares of cases would confound it."""
        cases, everyone = total.cases, total.everyone
        carriers = np.array([cases.carriers, everyone.carriers - cases.carriers])
        others = np.ceil(np.array([cases.called, everyone.called - cases.called]) / 2) - carriers
        tables, ratios = np.rint(np.vstack([carriers, np.maximum(others, 0)]).T), np.full((len(total), 3), np.nan)
        known = ~np.isnan(tables).any(axis=1) & (len(self.source.cohorts) == 1)
        ratios[known] = exact_odds_ratios(tables[known])
        return pd.DataFrame(ratios, columns=CRUDE)


def _haplotypes(total: Summaries) -> Floats:
    """Give a gene's variants one number if they have the same two or more carriers."""
    carriers, shared = total.everyone.carriers, total.covariance.shared.real.tocoo()
    shared.data = shared.data >= np.maximum(*(carriers[sites] for sites in shared.coords))
    shared.eliminate_zeros()
    return np.where(carriers > 1, connected_components(shared, directed=False)[1], np.nan)
