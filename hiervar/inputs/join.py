"""Join a source's alleles with their genes and scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.consequences import CLASSES
from hiervar.errors import InputError
from hiervar.inputs.annotations import Annotations
from hiervar.inputs.exclusions import excluded, tally
from hiervar.inputs.keys import KEY_COLUMNS, genome_order, make_keys
from hiervar.inputs.protocols import Annotator, Source
from hiervar.scores import CONSEQUENCE, KNOWN_SCORES


@dataclass(frozen=True)
class Joined:
    """All usable sites, and all their genes with the known scores. Catalogues are cut from this."""

    sites: pd.DataFrame
    variants: pd.DataFrame
    annotations: Sequence[Annotations]
    unread: Sequence[str]
    excluded: pd.DataFrame
    notes: Sequence[str]


def join(
    source: Source, annotators: Sequence[Annotator], genes: Annotator | None, fields: Sequence[str] = ()
) -> Joined:
    """Match everything to the source's sites. Where inputs disagree, the first with a value wins."""
    listing, notes = source.listing(fields), list[str]()
    listed = _orient(listing.sites, [*annotators, *([genes] if genes else [])], notes)
    repeated = listed["variant_id"].where(listed["reason"] == "").duplicated() & (listed["reason"] == "")
    reasons = listed["reason"].mask(repeated, "repeats an earlier record")
    left_out = excluded("variant", listed.loc[reasons != "", "variant_id"], reasons[reasons != ""])
    usable = listed[reasons == ""].drop(columns=["reason", "reversible"], errors="ignore")
    if usable.empty:
        raise InputError(" ".join([f"{source.name} has no usable variants.", *tally(left_out, "Variants")]))
    usable = usable.iloc[genome_order(usable)]
    sites = usable.reset_index(drop=True)

    new_site = usable.index.get_indexer(listed.index)
    outside = [annotator.match(sites, notes) for annotator in annotators]
    own = [rows.renumber(new_site) for rows in listing.annotations]
    annotations = own + outside if listing.curated else outside + own
    variants = _members(sites, [genes.match(sites, notes)] if genes else annotations)
    if variants.empty:
        raise InputError(
            f"No variant of {source.name} is in a gene. Give genes as a BED file or a list of gene and variant "
            "(--genes), or give annotations that have a 'gene' column."
        )
    variants = variants.assign(**_known_scores(variants, annotations, notes))

    homeless = np.bincount(variants["site"], minlength=len(sites)) == 0
    left_out = pd.concat([left_out, excluded("variant", sites.loc[homeless, "variant_id"], "in no gene")])
    notes += tally(left_out, "Variants")
    if genes:
        empty = pd.Index(genes.gene_names().unique()).difference(variants["gene"].unique())
        left_out = pd.concat([left_out, empty_genes := excluded("gene", empty, "no variants")])
        notes += tally(empty_genes, "Genes")
    return Joined(sites, variants, annotations, listing.unread, left_out, notes)


def _orient(sites: pd.DataFrame, annotators: Sequence[Annotator], notes: list[str]) -> pd.DataFrame:
    """Exchange REF and ALT wherever the source is unsure of them and the annotators know only the reverse."""
    if "reversible" not in sites or not annotators:
        return sites
    known = pd.Index(pd.concat([annotator.variant_ids(sites) for annotator in annotators]).dropna().unique())
    unsure = sites[sites["reversible"] & (known.get_indexer(sites["variant_id"]) < 0)]
    reverse = make_keys(unsure["chrom"], unsure["pos"], unsure["alt"], unsure["ref"]).set_axis(unsure.index)
    reverse = reverse[known.get_indexer(reverse["variant_id"]) >= 0]
    # The reverse of an insertion is a real deletion, so only substitutions prove that a file has alleles reversed.
    if not (reverse["ref"].str.len() == reverse["alt"].str.len()).any():
        return sites
    sites = sites.copy()
    sites.loc[reverse.index, KEY_COLUMNS] = reverse
    sites.loc[reverse.index, "allele"] = 0
    notes.append(f"REF and ALT were exchanged to match the annotations for {len(reverse):,} of the variants.")
    return sites


def _members(sites: pd.DataFrame, annotations: Sequence[Annotations]) -> pd.DataFrame:
    """Return one row per site and gene, gene by gene. A site's genes come from the first table that gives it any."""
    placed = np.zeros(len(sites), dtype=bool)
    parts = [pd.DataFrame({"site": np.empty(0, dtype=int), "gene": pd.Series(dtype="str")})]
    for rows in annotations:
        genes = rows.genes()
        part = pd.DataFrame({"site": rows.site[genes.index], "gene": genes.array})
        parts.append(part[~placed[part["site"]]])
        placed[part["site"]] = True
    pairs = pd.concat(parts, ignore_index=True).drop_duplicates()
    pairs = pairs.assign(first=pairs.groupby("gene")["site"].transform("min"))
    pairs = pairs.sort_values(["first", "gene", "site"], ignore_index=True)
    return pairs.assign(variant_id=sites["variant_id"].array.take(pairs["site"]))[["site", "variant_id", "gene"]]


def _known_scores(variants: pd.DataFrame, annotations: Sequence[Annotations], notes: list[str]) -> dict[str, pd.Series]:
    found: dict[str, pd.Series] = {}
    for rows in annotations:
        if not (names := [name for name in (CONSEQUENCE, *KNOWN_SCORES) if rows.columns_for(name)]):
            continue
        lookup = Lookup(variants, rows)
        for name in names:
            if name == CONSEQUENCE:
                values = lookup.pick(rows.severity(notes), "min", gene_specific=True)
            else:
                score = KNOWN_SCORES[name]
                by_row = rows.known_score(name, rows.columns_for(name)[0], notes)
                values = lookup.pick(by_row, "max" if score.direction > 0 else "min", gene_specific=score.missense_only)
            found[name] = found[name].fillna(values) if name in found else values
    if CONSEQUENCE in found:
        found[CONSEQUENCE] = found[CONSEQUENCE].map(dict(enumerate(CLASSES))).astype("str")
    present = {name: found[name] for name in (CONSEQUENCE, *KNOWN_SCORES) if name in found and found[name].count()}
    counts = ", ".join(f"{name} ({values.count():,})" for name, values in present.items()) or "none"
    notes.append(f"Known scores for the {len(variants):,} variants in genes: {counts}.")
    return present


class Lookup:
    """Reduces a table's rows, such as one per transcript, to one value for each variant and gene."""

    def __init__(self, variants: pd.DataFrame, rows: Annotations) -> None:
        genes = rows.genes()
        gene_of_variant, names = pd.factorize(variants["gene"])
        gene_of_row = names.get_indexer(genes)
        shared = gene_of_row >= 0
        self._site_of_row, self._site = rows.site, variants["site"].to_numpy()
        self._rows_with_gene = genes.index[shared]
        self._pair_of_row = rows.site[self._rows_with_gene] * len(names) + gene_of_row[shared]
        self._pair = self._site * len(names) + gene_of_variant
        self._knows_gene = np.isin(gene_of_variant, gene_of_row)
        self._rows_without_gene = np.flatnonzero(np.bincount(genes.index, minlength=len(rows.site)) == 0)

    def pick(self, values: pd.Series, how: str, *, gene_specific: bool) -> pd.Series:
        """Aggregate the gene's own rows, else the site's. A gene-specific value is never borrowed from a neighbour."""

        def aggregate(part: pd.Series, keys: np.ndarray, wanted: np.ndarray) -> pd.Series:
            return part.groupby(keys).agg(how).reindex(wanted).reset_index(drop=True)

        own = aggregate(values.iloc[self._rows_with_gene], self._pair_of_row, self._pair)
        anywhere = aggregate(values, self._site_of_row, self._site)
        if gene_specific:
            unnamed = self._rows_without_gene
            anywhere = anywhere.mask(
                self._knows_gene, aggregate(values.iloc[unnamed], self._site_of_row[unnamed], self._site)
            )
        return own.fillna(anywhere)
