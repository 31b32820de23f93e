"""Fetch the annotations that a screen's options call for, and say where the options could not be honoured."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from hiervar.association.annotations import RELEVANCE, is_phred, relevance_column, relevance_columns
from hiervar.association.conditions import find_column
from hiervar.association.options import ScreenOptions
from hiervar.association.screen import SKIPPED
from hiervar.association.single import BALANCED
from hiervar.results import Scan
from hiervar.study import Catalogue, Study

type Names = str | Sequence[str] | None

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
