"""Join a source's alleles with their genes and scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.arrays import Bools
from hiervar.consequences import CLASSES
from hiervar.errors import InputError
from hiervar.inputs.annotations import Annotations
from hiervar.inputs.exclusions import excluded, tally
from hiervar.inputs.proteins import place_proteins
from hiervar.inputs.protocols import Annotator, Listing
from hiervar.inputs.sites import Sites, named_genes
from hiervar.scores import CONSEQUENCE, KNOWN_SCORES, SET_LABEL


@dataclass(frozen=True)
class Joined:
    """Usable sites, and their genes with the known scores. Catalogues are cut from this.

    `unusable` is as in `Sites`. `excluded` also lists the sites in no gene and the genes without a site, if the whole
    source was joined.
    """

    sites: pd.DataFrame
    variants: pd.DataFrame
    annotations: Sequence[Annotations]
    unread: Sequence[str]
    unusable: pd.DataFrame
    excluded: pd.DataFrame
    notes: Sequence[str]


def join(
    name: str,
    listing: Listing,
    sorted_out: Sites,
    annotators: Sequence[Annotator],
    genes: Annotator | None,
    candidates: Bools | None = None,
) -> Joined:
    """Match everything to a source's sites, or only to `candidates`. The first input with a value wins."""
    sites, unusable, notes = sorted_out.usable, sorted_out.unusable, list[str]()
    left_out = unusable_rows(unusable)
    if sites.empty:
        found = tally(left_out, "Variants") or ["It has a header but no variants."]
        raise InputError(" ".join([f"{name} has no usable variants.", *found]))
    partial = candidates is not None
    chosen = np.arange(len(sites)) if candidates is None else np.flatnonzero(candidates)
    if n_exchanged := sorted_out.exchanged[chosen].sum():
        notes.append(f"REF and ALT were exchanged to match the annotations for {n_exchanged:,} of the variants.")

    def match(annotator: Annotator) -> Annotations:
        return annotator.match(sites.iloc[chosen].reset_index(drop=True), notes, partial).renumber(chosen)

    members = [match(genes)] if genes else None
    if members and partial:
        chosen = np.unique(members[0].site)
    outside = [match(annotator) for annotator in annotators if len(chosen)]
    kept = np.where(sites.index.isin(chosen), sites.index, -1)
    own = [rows.renumber(kept) for rows in sorted_out.own]
    annotations = own + outside if listing.curated else outside + own
    variants = _members(sites, members or annotations)
    if variants.empty and not partial:
        raise InputError(
            f"No variant of {name} is in a gene. Give genes as a BED file or a list of gene and variant "
            "(--genes), or give annotations that have a 'gene' column."
        )
    annotations = place_proteins([*annotations, *(members or ())], variants, notes)  # a set file may have labels
    variants = variants.assign(**_known_scores(variants, annotations, notes), **_set_labels(variants, annotations))

    if genes:  # what the source says of genes is then ignored
        unusable = unusable.assign(gene=pd.Series(dtype="str"))
    if not partial:
        homeless = np.bincount(variants["site"], minlength=len(sites)) == 0
        reasons = pd.Series("in no gene", index=sites.index)
        for rows in () if genes else annotations:
            reasons.iloc[rows.sites_outside_genes()] = "upstream, downstream or between genes"
        left_out = pd.concat([left_out, excluded("variant", sites.loc[homeless, "variant_id"], reasons[homeless])])
    if genes and not partial:
        empty = pd.Index(genes.gene_names().unique()).difference(variants["gene"].unique())
        left_out = pd.concat([left_out, excluded("gene", empty, "no variants")])
    return Joined(sites, variants, annotations, listing.unread, unusable, left_out, notes)


def unusable_rows(unusable: pd.DataFrame) -> pd.DataFrame:
    """Return a row of `excluded` for each of these alleles, however many genes it is in."""
    alleles = unusable[~unusable.index.duplicated()]
    return excluded("variant", alleles["variant_id"], alleles["reason"])


def _members(sites: pd.DataFrame, annotations: Sequence[Annotations]) -> pd.DataFrame:
    """Return one row per site and gene, gene by gene."""
    pairs = named_genes(annotations).drop_duplicates()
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
    for rows in annotations:
        if (rough := rows.rough_severity()) is not None and rough.count():
            values = Lookup(variants, rows).pick(rough, "min", gene_specific=True)
            found[CONSEQUENCE] = found.get(CONSEQUENCE, values).fillna(values)
    if CONSEQUENCE in found:
        found[CONSEQUENCE] = found[CONSEQUENCE].map(dict(enumerate(CLASSES))).astype("str")
    present = {name: found[name] for name in (CONSEQUENCE, *KNOWN_SCORES) if name in found}
    counts = ", ".join(f"{name} ({values.count():,})" for name, values in present.items() if values.count())
    notes.append(f"Known scores for the {len(variants):,} variants in genes: {counts or 'none'}.")
    return present


def _set_labels(variants: pd.DataFrame, annotations: Sequence[Annotations]) -> dict[str, pd.Series]:
    found: dict[str, pd.Series] = {}
    for rows in annotations:
        if SET_LABEL in rows.table.columns:
            labels = Lookup(variants, rows).pick(rows.table.labels(SET_LABEL), "min", gene_specific=True)
            found[SET_LABEL] = found.get(SET_LABEL, labels).fillna(labels)
    return found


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
        claimed = self._rows_with_gene[np.isin(self._pair_of_row, self._pair)]
        self._unclaimed_rows = np.flatnonzero(np.bincount(claimed, minlength=len(rows.site)) == 0)
        self._rows_without_gene = np.flatnonzero(np.bincount(genes.index, minlength=len(rows.site)) == 0)

    def pick(self, values: pd.Series, how: str, *, gene_specific: bool) -> pd.Series:
        """Aggregate the gene's own rows, else the site's. A gene-specific value is never borrowed from a neighbour."""

        def aggregate(part: pd.Series, keys: np.ndarray, wanted: np.ndarray) -> pd.Series:
            return part.groupby(keys).agg(how).reindex(wanted).reset_index(drop=True)

        own = aggregate(values.iloc[self._rows_with_gene], self._pair_of_row, self._pair)
        if not gene_specific:
            return own.fillna(aggregate(values, self._site_of_row, self._site))
        # A table that never names a gene may know it by another name, but not by that of the variant's other genes.
        unclaimed, unnamed = (
            aggregate(values.iloc[rows], self._site_of_row[rows], self._site)
            for rows in (self._unclaimed_rows, self._rows_without_gene)
        )
        return own.fillna(unclaimed.mask(self._knows_gene, unnamed))
