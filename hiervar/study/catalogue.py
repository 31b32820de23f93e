"""The variants of some genes, with their scores and their neighbours."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import examples
from hiervar.base.text import counted, plain_name
from hiervar.core.exclusions import tally
from hiervar.core.known_scores import (
    CONSEQUENCE,
    DOMAIN,
    DOMAIN_SPAN,
    LABELS,
    PROTEIN_POSITION,
    SET_LABEL,
    canonical_name,
)
from hiervar.core.regions import around, spans, within
from hiervar.core.result_columns import VARIANTS
from hiervar.io.annotations.domains import Domains
from hiervar.study.join import Joined, unusable_rows
from hiervar.study.scores import other_score, passed_over

_IDENTITY = ("site", "variant_id", "gene", SET_LABEL)
_FROM_DOMAINS = (DOMAIN, DOMAIN_SPAN)


@dataclass(frozen=True)
class Catalogue:
    """What can be known of a study's variants without reading a genotype.

    Attributes
    ----------
    sites
        One row per allele in genome order: `variant_id`, `chrom`, `pos`, `ref`, `alt`, and the source's locators.
    variants
        One row per variant and gene, gene by gene: `site` (a row of `sites`), `variant_id`, `gene`, then the
        consequence and known scores that are present, any `id`, `protein_change` and `protein_position`, the carried
        columns, `domain` and `domain_span` if domains were given, and any other scores that were asked for.
    scores
        The columns of `variants` to use as scores.
    excluded
        `kind`, `id` and `reason` of every sample, variant and gene left out so far. For chosen genes, only the samples
        and those genes' variants.
    notes
        Sentences on how the variants were read.
    domains
        Any protein domains in use. Those given by residue have the study's name for their `gene`.
    carried
        The columns of `variants` that are only passed on to the results.
    graded
        The known scores in which some values only stand for a category, such as PolyPhen's D.
    """

    sites: pd.DataFrame
    variants: pd.DataFrame
    scores: list[str]
    excluded: pd.DataFrame
    notes: Sequence[str] = ()
    domains: Domains | None = None
    carried: Sequence[str] = ()
    graded: Sequence[str] = ()


def check_genes(genes: Sequence[str], known: Collection[str]) -> None:
    for gene in genes:
        if gene not in known:
            raise InputError(f"The study has no variants in a gene called {gene!r}. {suggestion(gene, sorted(known))}")


def keep_genes(joined: Joined, genes: Sequence[str], regions: pd.DataFrame | None) -> Joined:
    """Narrow a join to these genes, which lie in `regions` as far as that is known."""
    if not genes:
        raise InputError("The list of genes is empty. Name a gene, or leave the list out to analyse them all.")
    check_genes(genes, set(joined.variants["gene"].unique()))
    variants = joined.variants[joined.variants["gene"].isin(genes)].reset_index(drop=True)
    if regions is None or regions.empty:
        regions = spans(variants.join(joined.sites[["chrom", "pos"]], on="site"), "gene")
    unusable = joined.unusable
    theirs = unusable["gene"].isin(genes) | (unusable["gene"].isna() & within(regions, unusable))
    return replace(joined, variants=variants, excluded=unusable_rows(unusable[theirs]))


def cut_catalogue(
    joined: Joined, people_left_out: pd.DataFrame, scores: Sequence[str] | None, flank: int, *, whole: bool
) -> Catalogue:
    """Select scores, and the sites within `flank` bases of the variants in genes."""
    # Some genes keep a score that is empty for them, so that they have the masks and columns of the whole study.
    always = (*LABELS, *_FROM_DOMAINS, *joined.carried)
    empty = [name for name, values in joined.variants.items() if whole and not values.count() and name not in always]
    variants, names = _with_scores(replace(joined, variants=joined.variants.drop(columns=empty)), scores, whole)
    keep = np.bincount(variants["site"], minlength=len(joined.sites)) > 0
    if flank > 0:
        keep = within(around(joined.sites[keep], flank), joined.sites)
    variants = variants.assign(site=(np.cumsum(keep) - 1)[variants["site"]])
    left_out = joined.excluded
    notes = [
        *joined.notes,
        *passed_over(joined.annotations, joined.unread, [*names, *joined.carried]),
        *_domain_notes(joined),
    ]
    notes += tally(left_out[left_out["kind"] == "variant"], "Variants")
    notes += tally(left_out[left_out["kind"] == "gene"], "Genes")
    left_out = pd.concat([people_left_out, left_out], ignore_index=True)
    sites = joined.sites[keep].reset_index(drop=True)
    return Catalogue(sites, variants, names, left_out, notes, joined.domains, joined.carried, joined.graded)


def _domain_notes(joined: Joined) -> list[str]:
    variants, domains = joined.variants, joined.domains
    if domains is None:
        return []
    inside = variants.loc[variants[DOMAIN].notna(), "site"].nunique()
    notes = [f"In a domain of {domains.name}: {inside:,} of {counted(variants['site'].nunique(), 'variant')}."]
    if domains.genomic:
        return notes
    covered = variants["gene"].isin(domains.intervals["gene"])
    if len(bare := variants.loc[~covered, "gene"].unique()):
        notes.append(f"{domains.name} gives no domain to {counted(len(bare), 'gene')}: {examples(bare)}.")
    missense = variants[CONSEQUENCE] == "missense" if CONSEQUENCE in variants else False
    if unplaced := variants.loc[covered & missense & variants[PROTEIN_POSITION].isna(), "site"].nunique():
        notes.append(f"Without a residue, and so in no domain: {counted(unplaced, 'missense variant')}.")
    return notes


def _with_scores(joined: Joined, scores: Sequence[str] | None, whole: bool) -> tuple[pd.DataFrame, list[str]]:
    variants = joined.variants
    not_scores = (*_IDENTITY, *LABELS, *joined.carried, DOMAIN_SPAN)
    present = [column for column in variants.columns if column not in not_scores and variants[column].count()]
    if scores is None:
        return variants, present
    names = []
    for score in scores:
        if score.casefold() in LABELS and score.casefold() in variants:
            raise InputError(
                f"{score!r} identifies variants and cannot be a score. Rename the column to use it as one."
            )
        if score != CONSEQUENCE and score.casefold() in map(str.casefold, joined.carried):
            raise InputError(f"{score!r} is carried, and so cannot be a score. Leave it out of --carry or --scores.")
        if joined.domains and score.casefold() in _FROM_DOMAINS:  # and not a column of that name, such as CADD's
            names.append(score.casefold())
            continue
        name = canonical_name(score)
        if name is None and (found := _other_score(joined, score)):
            name, values = found
            column = pd.Series(values, variants.index, name=name)
            variants = pd.concat([variants.drop(columns=name, errors="ignore"), column], axis=1).copy()  # in one block
        if name not in variants.columns or (whole and not variants[name].count()):
            holders = [a for a in joined.annotations if name and (a.columns_for(name) or a.table.named(name))]
            if holders:
                raise InputError(
                    f"{holders[0].table.name} has the score {score!r}, but no value of it for any variant in the "
                    "study's genes. Fill it in, or leave it out of the scores (--scores)."
                )
            columns = [column for rows in joined.annotations for column in rows.table.columns if column[:1] != "("]
            usable = (*present, *(c for c in (*columns, *joined.unread) if c not in VARIANTS))
            others = [c for c in usable if plain_name(c) != plain_name(score)]
            advice = "Give a file of domains (--domains)." if score == DOMAIN else suggestion(score, others)
            raise InputError(f"No input gives these variants a score called {score!r}. {advice}")
        names.append(str(name))
    return variants, list(dict.fromkeys(names))


def _other_score(joined: Joined, score: str) -> tuple[str, pd.Series] | None:
    if score.casefold() in _IDENTITY:
        raise InputError(f"{score!r} identifies variants and cannot be a score. Rename the column to use it as one.")
    found = None
    for rows in joined.annotations:
        if column := rows.table.named(score):
            if column in VARIANTS:
                raise InputError(
                    f"{rows.table.name}: the results have a column {column!r} of their own. Rename yours to use it as "
                    "a score."
                )
            values = other_score(joined.variants, rows, column)
            found = (found[0], found[1].fillna(values)) if found else (column, values)
    return found
