"""Find the protein domain that holds each variant."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.core.known_scores import DOMAIN, DOMAIN_SPAN, PROTEIN_POSITION
from hiervar.core.regions import pairs_within
from hiervar.io.annotations.domains import Domains
from hiervar.io.annotations.residues import accessions
from hiervar.study.join import Joined


def with_domains(joined: Joined, domains: Domains, *, partial: bool) -> Joined:
    """Add the columns of domains. If the join is only part of the study, it may have no domain.

    They replace an input's own column `domain`. An indel is placed by its first residue or base, and `domain_span`
    counts residues, or for BED bases, from 1. Domains by residue are refused if no variant has a residue, or if they
    name none of the study's genes.
    """
    variants, notes = joined.variants, list(joined.notes)
    residue = variants.get(PROTEIN_POSITION, pd.Series(index=variants.index, dtype="Int64"))
    if domains.genomic:
        places = joined.sites[["chrom", "pos"]].iloc[variants["site"]].set_axis(variants.index)
        found = _smallest(domains.intervals, places)
        if found.empty and not partial:
            chrom, start, end = domains.intervals[["chrom", "start", "end"]].iloc[0]
            raise InputError(
                f"No variant lies in a domain of {domains.name}. It has {chrom}:{start}-{end}; the study has "
                f"{examples(variants['variant_id'])}. Check that both use the same genome build. A table of residues "
                "has a column gene and no column chrom."
            )
    else:
        if not residue.count():
            raise InputError(
                f"{domains.name} gives domains by residue, and no input gives a variant's residue. Add VEP, SnpEff or "
                "ANNOVAR output, or a column protein_position or protein_change (such as R1699W), or give the "
                "domains as a BED file."
            )
        domains = _of_genes(domains, joined, notes, partial)
        # Each protein is an axis of its own, as a chromosome is.
        places = pd.DataFrame({"chrom": variants["gene"], "pos": residue}).dropna().astype({"pos": int})
        found = _smallest(domains.intervals.rename(columns={"gene": "chrom"}), places)
    span = found["start"].astype("str") + ".." + found["end"].astype("str")
    variants = variants.assign(**{PROTEIN_POSITION: residue, DOMAIN: found[DOMAIN], DOMAIN_SPAN: span})
    return replace(joined, variants=variants, notes=notes, domains=domains)


def _of_genes(domains: Domains, joined: Joined, notes: list[str], partial: bool) -> Domains:
    """Keep the domains of the study's genes, under the study's names. An accession stands in for an unknown name."""
    intervals, ours = domains.intervals, joined.variants["gene"].drop_duplicates()
    spelling = dict(zip(ours.str.upper(), ours, strict=True))
    intervals = intervals.assign(gene=intervals["gene"].str.upper().map(spelling).astype("str"))
    kept = intervals.dropna(subset="gene")
    if intervals["uniprot"].count():
        links = pd.concat([accessions(rows) for rows in joined.annotations]).drop_duplicates()
        links = links[links["gene"].isin(ours) & ~links["gene"].isin(kept["gene"])]
        kept = pd.concat([kept, intervals.drop(columns="gene").merge(links, on="uniprot")], ignore_index=True)
    if kept.empty and not partial:
        theirs = domains.intervals["gene"].fillna(domains.intervals["uniprot"])
        raise InputError(
            f"{domains.name} names none of the study's genes. It has {examples(theirs)}; the study has "
            f"{examples(ours)}. Give it a column gene with the study's names."
        )
    mixed = kept.groupby("gene")[["uniprot", "isoform"]].transform("nunique").max(axis=1) > 1
    if mixed.any():
        problem = (
            f"{domains.name} has several proteins or isoforms, each numbered in its own way, for "
            f"{examples(kept.loc[mixed, 'gene'])}. Keep only the rows of the canonical one."
        )
        if mixed.all() and not partial:
            raise InputError(problem)
        notes.append(f"{problem} Until then these genes have no domains.")
    return replace(domains, intervals=kept[~mixed].reset_index(drop=True))


def _smallest(intervals: pd.DataFrame, places: pd.DataFrame) -> pd.DataFrame:
    """Return the shortest interval around each place that has one, indexed as the places are."""
    size = intervals["end"] - intervals["start"] + 1
    # Where two domains both fill an exon, their other exons tell which is the smaller.
    whole_size = size.groupby([intervals["chrom"], intervals[DOMAIN]]).transform("sum")
    ranked = intervals.assign(size=size, whole_size=whole_size).sort_values(["size", "whole_size", "start", DOMAIN])
    places = places.sort_values(["chrom", "pos"])
    interval, place = pairs_within(ranked, places)
    held, first = np.unique(place, return_index=True)
    return ranked.iloc[interval[first]].set_axis(places.index[held])
