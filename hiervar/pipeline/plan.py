"""What a run needs before it reads a genotype: its variants with their scores, and GLOW's models."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hiervar.association.options import ScreenOptions
from hiervar.association.screen import SKIPPED
from hiervar.association.sets.mask_language import find_column
from hiervar.association.sets.weights import RELEVANCE, is_phred, relevance_column, relevance_columns
from hiervar.association.variant.table import BALANCED
from hiervar.base.arrays import Floats
from hiervar.base.text import Names
from hiervar.core.known_scores import EFFECT_SIZE, IMPORTANCE
from hiervar.null.regression import NullModel
from hiervar.pipeline.fit import Scan
from hiervar.study.catalogue import Catalogue
from hiervar.study.study import Study

if TYPE_CHECKING:
    from hiervar.glow import EffectSizeModel, ImportanceModel

# Each chunk gains these from its sites and genotypes.
_FROM_GENOTYPES = ("chrom", "pos", "ref", "alt", "effect_allele", "maf", "mac", "missing", "p_missing")


def screen_catalogue(study: Study, genes: Names, scores: Names, options: ScreenOptions, flank: int = 0) -> Catalogue:
    """Return the catalogue with the columns that weights, masks and STAAR need. None of them becomes a score."""
    catalogue = study.catalogue(genes, scores, flank)
    variants = catalogue.variants
    absent = [n for n in options.columns() if n.lower() not in _FROM_GENOTYPES and not find_column(variants, n)]
    if absent:
        variants = study.catalogue(genes, [*catalogue.scores, *absent], flank).variants
    if options.wants("staar"):
        everything = catalogue
        # Ranks are taken over the whole study, so that a gene's result does not depend on which others are tested.
        if genes is not None and (scores is None or not all(map(is_phred, catalogue.scores))):
            everything = study.catalogue(None, scores)
            study.catalogue(genes, scores, flank)  # the study's notes are those of its latest catalogue
        numeric = everything.variants[everything.scores].select_dtypes(["number", "bool"])
        shares = {RELEVANCE + name: relevance_column(variants[name], values) for name, values in numeric.items()}
        variants = variants.assign(**shares)
    return replace(catalogue, variants=variants)


def option_warnings(scan: Scan, catalogue: Catalogue, options: ScreenOptions) -> list[str]:
    """Return a sentence for each option that did less than it seems to."""
    warnings, info = [], scan.info
    sizes = scan.masks.groupby("mask")["n_variants"].sum() if options.masks else pd.Series()
    warnings += [f"No rare variant is in the mask {name!r}." for name in options.masks or () if not sizes.get(name)]
    if options.wants("staar") and not relevance_columns(catalogue.variants):
        warnings.append("STAAR has no numeric score to weight by, so `p_staar` is ACAT-O. Name some with `scores`.")
    if not info["binary"] and (idle := [name for name in ("firth", "er", "minimum") if options.wants(name)]):
        warnings.append(f"The trait is quantitative, so these tests for binary traits were not run: {', '.join(idle)}.")
    if options.wants("kernel") and info["binary"] and not BALANCED[0] <= info["cases"] / info["people"] <= BALANCED[1]:
        warnings.append(
            "Cases and controls are unequal in number. `p_kernel` is rescaled for that, but approximately, and can be "
            "too small. Confirm a finding with the gene's standard tests."
        )
    if genes := scan.excluded.loc[scan.excluded["reason"].str.startswith(SKIPPED), "id"].nunique():
        warnings.append(f"Genes too large for an optional test: {genes:,}. They are listed in `excluded`.")
    return warnings


@dataclass(frozen=True)
class GlowModels:
    effect_sizes: EffectSizeModel | None = None
    importance: ImportanceModel | None = None

    @classmethod
    def of(
        cls, effect_sizes: EffectSizeModel | str | Path | None, importance: ImportanceModel | str | Path | None
    ) -> Self:
        """Take models, or the files that hold them."""
        if effect_sizes is None and importance is None:
            return cls()
        from hiervar.glow import EffectSizeModel, ImportanceModel

        if not isinstance(effect_sizes, EffectSizeModel | None):
            effect_sizes = EffectSizeModel.load(effect_sizes)
        if not isinstance(importance, ImportanceModel | None):
            importance = ImportanceModel.load(importance)
        return cls(effect_sizes, importance)

    def with_importance(self, study: Study, catalogue: Catalogue, genes: Names, flank: int) -> Catalogue:
        """Add PI to the catalogue as a score. The annotations behind it are not scores unless they were already."""
        if self.importance is None:
            return catalogue
        annotated = study.catalogue(genes, self.importance.features, flank).variants
        variants = catalogue.variants.assign(**{IMPORTANCE: self.importance.predict(annotated)})
        return replace(catalogue, variants=variants, scores=[*catalogue.scores, IMPORTANCE])

    def sizes(self, maf: Floats, null: NullModel) -> dict[str, Floats]:
        """Return the column of B for this trait, if there is a model for it."""
        if self.effect_sizes is None:
            return {}
        target: dict[str, Any] = {"case_share": null.y.mean()} if null.binary else {"sd": np.sqrt(null.dispersion)}
        return {EFFECT_SIZE: self.effect_sizes.predict(maf, warn=False, **target)}

    def record(self) -> dict[str, bool]:
        return {"effect_sizes": self.effect_sizes is not None, "importance": self.importance is not None}

    def warnings(self, variants: pd.DataFrame, max_maf: float) -> list[str]:
        """Say how many of the rare variants lie beyond what the effect sizes were trained on."""
        if self.effect_sizes is None or (rare := variants.loc[variants["maf"] <= max_maf, ["maf", EFFECT_SIZE]]).empty:
            return []
        lowest, highest = self.effect_sizes.maf_range
        trained = f"The effect sizes were trained on frequencies from {lowest:.2g} to {highest:.2g}"
        if np.ptp(rare[EFFECT_SIZE]) <= 1e-9 * rare[EFFECT_SIZE].max():
            return [f"{trained}. B is the same for every rare variant here, so it changes nothing."]
        outside = (~rare["maf"].between(lowest, highest)).sum()
        return [f"{trained}; {outside:,} of the {len(rare):,} rare variants lie outside them."] if outside else []
