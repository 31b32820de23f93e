"""The tables and the record of a run, as the plots, the report and the exports take them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd

from hiervar.base.series import has_values
from hiervar.core.result_columns import DEFAULT_FDR, TABLES, family_name

if TYPE_CHECKING:
    from xarray import DataTree

GENOME_WIDE, GENOME_WIDE_TEXT = 5e-8, "5e-8"
IMPLICATED = 0.5  # a gene's probability
CERTAIN = 1 - 1e-6  # above this a probability is rounding noise, so the p-value ranks


class RelativesCheck(TypedDict):
    """Who was found to be related. docs/confounding.md says what each entry means."""

    sources: list[str]
    alleles: float | None
    enough_alleles: bool
    pairs: int
    people: int
    largest_family: int
    duplicates: int
    heritability: NotRequired[float]


class BackgroundCheck(TypedDict):
    controls: str | None
    load: bool
    estimates: dict[str, float]
    homozygote_shift: NotRequired[float]


class Checks(TypedDict):
    relatives: RelativesCheck | None
    background: BackgroundCheck | None


class CohortInfo(TypedDict):
    """One cohort or stratum of a study without genotypes. docs/results.md says what each entry means."""

    name: str
    kind: Literal["counts", "statistics", "evidence"]
    source: str
    family: str
    trait: str | None
    people: int
    cases: int | None
    sd: NotRequired[float]
    public_controls: NotRequired[bool]
    covariates: NotRequired[list[str]]
    checks: NotRequired[Checks]


class RunInfo(TypedDict):
    """What run.json records about a run. docs/results.md explains the entries that are meant for users."""

    trait: str
    family: NotRequired[str]
    binary: bool
    people: int
    cases: int | None
    controls: int | None
    covariates: list[str]
    people_with_y: NotRequired[int]  # among whom variants on Y were tested
    sex_covariate_on: NotRequired[list[str]]  # the chromosomes whose null model has it beside `covariates`
    counts_only: bool  # the input had no genotypes
    inputs: dict[str, Any]
    options: dict[str, Any]
    scores: list[str]
    graded_scores: NotRequired[list[str]]
    carried: NotRequired[list[str]]
    contigs: dict[str, str]  # what the genotype file calls each chromosome
    written: NotRequired[dict[str, str]]  # its own pos:ref:alt, where a variant's key differs
    notes: list[str]
    warnings: list[str]
    checks: NotRequired[Checks]
    cohorts: NotRequired[list[CohortInfo]]
    seed: NotRequired[int]
    prior: NotRequired[str]
    diagnostics: NotRequired[dict[str, Any]]
    build: NotRequired[str]


@dataclass(repr=False, eq=False)
class Tables:
    """The four tables of a screen, of some genes or of all. `cohorts` has rows only if several were combined."""

    variants: pd.DataFrame
    genes: pd.DataFrame
    masks: pd.DataFrame
    excluded: pd.DataFrame
    cohorts: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)


@dataclass(kw_only=True, repr=False, eq=False)
class Results(Tables):
    """A run's four tables and its record. If the model was fitted, also its posterior and the learned prior."""

    info: RunInfo
    posterior: DataTree | None = None
    prior: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(getattr(self, name)):,}" for name in TABLES)
        return f"<{type(self).__name__} of {self.info['trait']!r}; rows in {sizes}>"

    @property
    def family(self) -> str:
        """The kind of trait, such as "binary"."""
        return family_name(self.info)

    @property
    def fdr(self) -> float:
        """The false discovery rate at which genes and variants are listed."""
        return self.info["options"].get("fdr", DEFAULT_FDR)

    @property
    def case_share(self) -> float:
        """The share of the people who are cases; 0 for a trait that has none."""
        return (self.info["cases"] or 0) / self.info["people"]


def ranked_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """Return the genes, strongest first. The Bayes factor still separates genes whose probability rounds to 1."""
    return _ranked(genes, ["log10_bf", "neg_log10_p"])


def modelled_genes(fit: Results) -> pd.DataFrame:
    """Return the genes that have a variant in the model, strongest first."""
    genes = ranked_genes(fit.genes)
    return genes[genes["gene"].isin(fit.variants.loc[fit.variants["z"].notna(), "gene"].unique())]


def implicated_genes(result: Results) -> pd.DataFrame:
    """Return the genes that a paper would name, strongest first: more likely to matter than not, or else discovered.

    The set tests decide only where the model gives no probabilities.
    """
    genes = ranked_genes(result.genes)
    if has_values(genes, "probability"):
        return genes[genes["probability"] >= IMPLICATED]
    return genes[genes.reindex(columns=["q"])["q"] <= result.fdr]


def recessive_genes(result: Results) -> pd.Series:
    """Return the names of the genes that probably take two alleles, if they matter."""
    genes = result.genes.reindex(columns=["gene", "probability_recessive"])
    return genes["gene"][genes["probability_recessive"] > 0.5]


def beyond_the_model(result: Results) -> pd.DataFrame:
    """Return the strong associations that have no probability, strongest first, lest they be overlooked."""
    strong = result.variants[result.variants["neg_log10_p"] > -math.log10(GENOME_WIDE)]
    outside = strong["z"].isna() if has_values(result.variants, "z") else np.zeros(len(strong), bool)
    return strong[outside].sort_values("neg_log10_p", ascending=False, kind="stable")


def variant_names(variants: pd.DataFrame) -> pd.Series:
    """Return what a reader calls each variant within its gene: its protein change, or else its id or its position.

    Such names describe ALT, so one says when the rare allele, whose effect is shown, is REF.
    """
    known = variants.reindex(columns=["protein_change", "id", "variant_id", "effect_allele", "ref"]).astype("str")
    names = known["protein_change"].fillna(known["id"]).fillna(known["variant_id"])
    return names.mask(known["effect_allele"] == known["ref"], names + " (REF allele)")


def ranked_variants(variants: pd.DataFrame, count: int | None = None) -> pd.DataFrame:
    """Return the strongest variants in order: this many, or all."""
    measure = "pip" if has_values(variants, "pip") else "z"
    keys = [key for key in (measure, "neg_log10_p") if has_values(variants, key)]
    sizes = variants[keys].abs().reset_index(drop=True)
    if "pip" in keys:
        sizes["pip"] = sizes["pip"].clip(upper=CERTAIN)
    if keys and count and sizes[keys[0]].count() > count:  # an exome is slow to sort, and few rows are wanted
        sizes = sizes[sizes[keys[0]] >= sizes[keys[0]].nlargest(count).iloc[-1]]
    return variants.iloc[_ranked(sizes, keys).index[:count]]


def _ranked(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.sort_values([key for key in keys if key in table], ascending=False, kind="stable")
