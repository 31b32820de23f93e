"""Warnings about a result: uneven missing calls, tests that failed, and options that did less than they seem to."""

import re

import pandas as pd

from hiervar.association.options import ScreenOptions
from hiervar.association.screen import FAILED, POOLED, SKIPPED
from hiervar.association.sets.standard import SET_TESTS
from hiervar.association.sets.weights import relevance_columns
from hiervar.association.variant.table import BALANCED, OPTIONAL
from hiervar.base.series import examples
from hiervar.core.results import Results
from hiervar.study.catalogue import Catalogue

MISSINGNESS_LEVEL = 0.001  # the chance of a warning in a whole study whose calls are missing at random


def quality_warnings(variants: pd.DataFrame, excluded: pd.DataFrame) -> list[str]:
    """Return what the user must be told of a screen's tables."""
    warnings = []
    limit = MISSINGNESS_LEVEL / max((variants["missing"] > 0).sum(), 100)
    uneven = variants[variants["p_missing"] < limit].sort_values("p_missing")["variant_id"].unique()
    if len(uneven):
        warnings.append(
            f"Missing calls differ between cases and controls (p_missing below {limit:.1g}) at {len(uneven):,} "
            f"of the variants: {examples(uneven)}. The tests allow for who has a call, but those calls may be poor too."
        )
    if len(failed := excluded.loc[excluded["reason"].str.startswith(FAILED), "id"]):
        warnings.append(
            f"The set tests failed numerically for {len(failed):,} of the genes, which have no p-value: "
            f"{examples(failed)}. The table of exclusions has the reasons."
        )
    return warnings


def sex_warnings(scan: Results) -> list[str]:
    """Warn of males who are written as homozygotes on X, if no covariate seems to say who they are."""
    if "homozygotes" not in scan.variants or re.search("sex|gender|male", str(scan.info["covariates"]).lower()):
        return []
    rare = scan.variants[(scan.variants["chrom"] == "X") & (scan.variants["maf"] < 0.05)]
    if not 0.1 * rare["carriers"].sum() < rare["homozygotes"].sum() < 0.95 * rare["carriers"].sum():
        return []
    return [
        "The study seems to have both sexes, but no covariate is called sex and the genotypes do not say who is male. "
        "If the trait differs between the sexes, genes on X will look associated. Add sex to the covariates."
    ]


def option_warnings(scan: Results, catalogue: Catalogue, options: ScreenOptions) -> list[str]:
    """Return a sentence for each option that did less than it seems to."""
    warnings = []
    sizes = scan.masks.groupby("mask")["n_variants"].sum() if options.masks else pd.Series()
    warnings += [f"No rare variant is in the mask {name!r}." for name in options.masks or () if not sizes.get(name)]
    if "staar" in options.wanted and not relevance_columns(catalogue.variants):
        warnings.append("STAAR has no numeric score to weight by, so `p_staar` is ACAT-O. Name some with `scores`.")
    asked = {name: test for name, test in (OPTIONAL | SET_TESTS).items() if name in options.wanted}
    if idle := [name for name, test in asked.items() if test.families and scan.family not in test.families]:
        warnings.append(f"The trait is {scan.family}, so these tests for other traits were not run: {', '.join(idle)}.")
    if "kernel" in options.wanted and scan.case_share and not BALANCED[0] <= scan.case_share <= BALANCED[1]:
        warnings.append(
            "Cases and controls are unequal in number. `p_kernel` is rescaled for that, but approximately, and can be "
            "too small. Confirm a finding with the gene's standard tests."
        )
    if len(large := scan.excluded.loc[scan.excluded["reason"].str.startswith(POOLED), "id"]):
        warnings.append(
            f"Genes so large that their set tests pool more variants than collapse_mac asks: {examples(large)}. "
            "`excluded` has the limit and the count used."
        )
    if genes := scan.excluded.loc[scan.excluded["reason"].str.startswith(SKIPPED), "id"].nunique():
        warnings.append(f"Genes too large for an optional test: {genes:,}. They are listed in `excluded`.")
    return warnings
