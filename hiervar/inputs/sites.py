"""From the alleles that a source lists to those that can be analysed, each the right way round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from hiervar.inputs.annotations import Annotations
from hiervar.inputs.keys import KEY_COLUMNS, genome_order, make_keys
from hiervar.inputs.protocols import Annotator, Listing


@dataclass(frozen=True)
class Sites:
    """A listing, sorted out.

    Attributes
    ----------
    usable : one row per allele, in genome order
    own : the source's genes and scores for `usable`
    unusable : the key, `reason` and `gene` (if the source names one) of the other alleles, indexed by allele
    exchanged : true for the rows of `usable` whose REF and ALT were exchanged
    """

    usable: pd.DataFrame
    own: Sequence[Annotations]
    unusable: pd.DataFrame
    exchanged: pd.Series


def sort_out(listing: Listing, annotators: Sequence[Annotator], everything: Callable[[], Listing]) -> Sites:
    """Orient and order a listing. `everything` lists the whole source, and is called only if a part cannot decide."""
    listed, reverse = listing.sites, _known_only_in_reverse(listing.sites, annotators)
    # The reverse of an insertion is a real deletion, so only substitutions prove that a file has alleles reversed.
    if len(reverse) and not _is_substitution(reverse).any():
        whole = everything()
        if whole is listing or _known_only_in_reverse(whole.sites[_is_substitution(whole.sites)], annotators).empty:
            reverse = reverse.iloc[:0]
    if len(reverse):
        listed = listed.copy()
        listed.loc[reverse.index, KEY_COLUMNS] = reverse
        listed.loc[reverse.index, "allele"] = 0

    repeated = listed["variant_id"].where(listed["reason"] == "").duplicated() & (listed["reason"] == "")
    reasons = listed["reason"].mask(repeated, "repeats an earlier record")
    usable = listed[reasons == ""].drop(columns=["reason", "reversible"], errors="ignore")
    usable = usable.iloc[genome_order(usable)]
    own = [rows.renumber(usable.index.get_indexer(listed.index)) for rows in listing.annotations]
    unusable = listed[KEY_COLUMNS].assign(reason=reasons)[reasons != ""]
    named = named_genes([rows.renumber(unusable.index.get_indexer(listed.index)) for rows in listing.annotations])
    unusable = unusable.reset_index(drop=True).join(named.drop_duplicates().set_index("site"))
    return Sites(usable.reset_index(drop=True), own, unusable, pd.Series(usable.index.isin(reverse.index)))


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
    known = pd.Index(pd.concat([annotator.variant_ids(sites) for annotator in annotators]).dropna().unique())
    unsure = sites[sites["reversible"] & (known.get_indexer(sites["variant_id"]) < 0)]
    reverse = make_keys(unsure["chrom"], unsure["pos"], unsure["alt"], unsure["ref"]).set_axis(unsure.index)
    return reverse[known.get_indexer(reverse["variant_id"]) >= 0]
