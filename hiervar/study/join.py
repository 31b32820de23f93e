"""Put a source's alleles the right way round, and join them with their genes and scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.base.errors import InputError
from hiervar.base.long_arrays import long_table
from hiervar.base.series import is_among
from hiervar.core.exclusions import excluded, tally
from hiervar.core.variant_keys import KEY_COLUMNS, genome_order, reversed_keys
from hiervar.io.annotations.domains import Domains
from hiervar.io.annotations.matching import KeyedTable
from hiervar.io.annotations.proteins import place_proteins
from hiervar.io.annotations.rows import Annotations, Annotator, known_ids
from hiervar.io.genotypes.repeats import fold_repeats
from hiervar.io.genotypes.source import Listing
from hiervar.study.scores import known_scores, rank_transcripts, set_labels
from hiervar.study.variant_choice import VariantChoice


@dataclass(frozen=True)
class Sites:
    """A listing's alleles, oriented and divided into usable and unusable ones."""

    usable: pd.DataFrame  # one row per allele, in genome order
    own: Sequence[Annotations]  # the source's genes and scores for `usable`
    unusable: pd.DataFrame  # the key, `reason` and `gene` (if the source names one) of the others, indexed by allele
    exchanged: pd.Series  # true for the rows of `usable` whose REF and ALT were exchanged
    notes: Sequence[str] = ()  # on the user's lists of variants; true only of a whole source
    extracted: bool = False  # the user chose a few, which a table may well not know


def sort_out(
    listing: Listing,
    annotators: Sequence[Annotator],
    everything: Callable[[], Listing],
    choice: VariantChoice | None = None,
) -> Sites:
    """Orient and order a listing. `everything` lists the whole source, and is called only if a part cannot decide."""
    listed = listing.sites
    reverse = _known_only_in_reverse(listed, annotators)
    # The reverse of an insertion is a real deletion, so only substitutions prove that a file has alleles reversed.
    if len(reverse) and not _is_substitution(reverse).any():
        whole = everything()
        if whole is listing or _known_only_in_reverse(whole.sites[_is_substitution(whole.sites)], annotators).empty:
            reverse = reverse.iloc[:0]
    if len(reverse):
        listed = listed.copy()
        listed.loc[reverse.index, KEY_COLUMNS] = reverse[KEY_COLUMNS]
        already_exchanged = listed.reindex(index=reverse.index, columns=["allele"])["allele"] == 0
        listed.loc[reverse.index, "allele"] = already_exchanged.to_numpy(np.int8)
        if "written" in listed:
            listed.loc[reverse.index, "written"] = np.nan
    choice, notes = choice or VariantChoice(), list[str]()
    listed = choice.apply(listed, notes)

    listed = fold_repeats(listed)
    reasons = listed["reason"]
    usable = listed[reasons == ""].drop(columns=["reason", "reversible"], errors="ignore")
    usable = long_table(usable.iloc[genome_order(usable)])
    own = [rows.renumber(usable.index.get_indexer(listed.index)) for rows in listing.annotations]
    unusable = listed.filter([*KEY_COLUMNS, "slide", "file_id"]).assign(reason=reasons)[reasons != ""]
    named = named_genes([rows.renumber(unusable.index.get_indexer(listed.index)) for rows in listing.annotations])
    unusable = unusable.reset_index(drop=True).join(named.drop_duplicates().set_index("site"))
    exchanged = pd.Series(usable.index.isin(reverse.index))
    return Sites(usable.reset_index(drop=True), own, unusable, exchanged, notes, choice.extract is not None)


def named_genes(annotations: Sequence[Annotations]) -> pd.DataFrame:
    """Return the `site` and `gene` of each row that names a gene. A site's come from the first table that has any."""
    pairs = pd.DataFrame({"site": pd.Series(dtype=int), "gene": pd.Series(dtype="str")})
    for rows in annotations:
        genes = rows.genes()
        part = pd.DataFrame({"site": rows.site[genes.index], "gene": genes.array})
        pairs = pd.concat([pairs, part[~part["site"].isin(pairs["site"])]], ignore_index=True)
    return pairs


def _is_substitution(sites: pd.DataFrame) -> pd.Series:
    return sites["ref"].str.len() == sites["alt"].str.len()


def _known_only_in_reverse(sites: pd.DataFrame, annotators: Sequence[Annotator]) -> pd.DataFrame:
    """Return the reversed keys of the sites whose REF the source is unsure of and the annotators contradict."""
    if "reversible" not in sites or not annotators or sites.empty:
        return sites.iloc[:0]
    known = known_ids(annotators, sites)
    unsure = sites[sites["reversible"] & ~is_among(sites["variant_id"], known)]
    reverse = reversed_keys(unsure).set_axis(unsure.index)
    return reverse[is_among(reverse["variant_id"], known)] if len(reverse) else reverse


@dataclass(frozen=True)
class Joined:
    """Usable sites, and their genes with the known scores. Catalogues are cut from this.

    `unusable` is as in `Sites`, with the variants that the genes list and the source lacks. `excluded` also lists the
    sites in no gene and the genes without a site, if the whole source was joined. `domains` are those in use, under the
    study's names for the genes.
    """

    sites: pd.DataFrame
    variants: pd.DataFrame
    annotations: Sequence[Annotations]
    unread: Sequence[str]
    unusable: pd.DataFrame
    excluded: pd.DataFrame
    notes: Sequence[str]
    domains: Domains | None = None
    carried: Sequence[str] = ()
    graded: Sequence[str] = ()


def join(
    name: str,
    listing: Listing,
    oriented: Sites,
    annotators: Sequence[Annotator],
    genes: Annotator | None,
    candidates: Bools | None = None,
    transcripts: str = "canonical",
) -> Joined:
    """Match everything to a source's sites, or only to `candidates`. The first input with a value wins."""
    sites, unusable, notes = oriented.usable, oriented.unusable, list(listing.notes)
    left_out = unusable_rows(unusable)
    if sites.empty:
        found = tally(left_out, "Variants") or ["It has a header but no variants."]
        raise InputError(" ".join([f"{name} has no usable variants.", *found]))
    partial = candidates is not None
    chosen = np.arange(len(sites)) if candidates is None else np.flatnonzero(candidates)
    if n_exchanged := oriented.exchanged[chosen].sum():
        notes.append(f"REF and ALT were exchanged to match the annotations for {n_exchanged:,} of the variants.")
    if not partial:
        notes += oriented.notes
    few = partial or oriented.extracted

    def match(annotator: Annotator) -> Annotations:
        return annotator.match(sites.iloc[chosen].reset_index(drop=True), notes, few).renumber(chosen)

    members, absent = None, unusable.iloc[:0]
    if isinstance(genes, KeyedTable):
        others = unusable[~unusable.index.duplicated()]
        listed, absent = genes.match_list(sites.iloc[chosen].reset_index(drop=True), others, notes, few)
        members = [listed.renumber(chosen)]
        absent = absent.assign(reason=f"listed in {genes.table.name}, but not in {name}")
        absent.index = pd.Index(-1 - pd.factorize(absent["variant_id"])[0])  # apart from the source's own alleles
    elif genes:
        members = [match(genes)]
    if members and partial:
        chosen = np.unique(members[0].site)
    outside = [match(annotator) for annotator in annotators if len(chosen)]
    kept = np.where(sites.index.isin(chosen), sites.index, -1)
    own = [rows.renumber(kept) for rows in oriented.own]
    annotations = own + outside if listing.curated else outside + own
    variants = _members(sites, members or annotations)
    if variants.empty and not partial:
        raise InputError(
            f"No variant of {name} is in a gene. Give genes as a BED file or a list of gene and variant "
            "(--genes), or give annotations that have a 'gene' column."
        )
    annotations = place_proteins([*annotations, *(members or ())], variants, notes)  # a set file may have labels
    annotations = rank_transcripts(annotations, transcripts)
    scores, graded = known_scores(variants, annotations, notes)
    variants = long_table(variants.assign(**scores, **set_labels(variants, annotations)))

    if genes:  # what the source says of genes is then ignored
        unusable = pd.concat([unusable.assign(gene=pd.Series(dtype="str")), absent])
        left_out = pd.concat([left_out, unusable_rows(absent)])
    if not partial:
        in_no_gene = np.bincount(variants["site"], minlength=len(sites)) == 0
        reasons = pd.Series("in no gene", index=sites.index)
        for rows in () if genes else annotations:
            reasons.iloc[rows.sites_outside_genes()] = "upstream, downstream or between genes"
        left_out = pd.concat([left_out, excluded("variant", sites.loc[in_no_gene, "variant_id"], reasons[in_no_gene])])
    if genes and not partial:
        empty = pd.Index(genes.gene_names().unique()).difference(variants["gene"].unique())
        left_out = pd.concat([left_out, excluded("gene", empty, "no variants")])
    return Joined(sites, variants, annotations, listing.unread, unusable, left_out, notes, graded=graded)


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
