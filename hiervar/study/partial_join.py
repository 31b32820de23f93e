"""Decide how much of the inputs a question needs, and read no more than that.

For chosen genes, only their regions are listed and only their variants get scores, if a file of intervals or a table
with positions says where they lie. If the source names genes itself, all its sites are listed in one pass. If genes are
lists of the source's own ids, scores are matched for all sites too. A .bim or .pvar has no index, so its text is always
read whole; its alleles are checked against the annotations in the flanks too.

Three more cases need the whole study:

- a gene has no usable variant;
- a table matches almost none of a gene's variants, which may mean another genome build;
- a PLINK indel in the region is known only in reverse, and no substitution there is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.base.errors import InputError
from hiervar.base.series import examples, is_among
from hiervar.core.regions import overlaps, spans, widen
from hiervar.core.variant_keys import NO_CHROMOSOME, all_placements, file_ids, keys_from_ids
from hiervar.io.annotations.domains import Domains
from hiervar.io.annotations.rows import Annotator
from hiervar.io.genotypes.source import Listing, RegionalSource, Source
from hiervar.study.catalogue import check_genes
from hiervar.study.domains import with_domains
from hiervar.study.join import Joined, Sites, join, named_genes, sort_out
from hiervar.study.labels import with_labels
from hiervar.study.variant_choice import VariantChoice

type Names = tuple[str, ...]


@dataclass(eq=False)
class Joiner:
    """Joins a source with its genes and scores: all of it, or just the part that holds some genes."""

    source: Source
    annotators: Sequence[Annotator]
    genes: Annotator | None
    domains: Domains | None = None
    transcripts: str = "canonical"
    choice: VariantChoice = field(default_factory=VariantChoice)
    carry: Names = ()
    _listings: dict[Names, Listing] = field(default_factory=dict, init=False)
    _joins: dict[tuple[Names, Names | None, int], Joined] = field(default_factory=dict, init=False)

    @property
    def whole(self) -> Joined | None:
        """The join of everything, if it has been made."""
        return self._joins.get(((), None, 0))

    def join(self, fields: Names = (), genes: Names | None = None, flank: int = 0) -> Joined:
        """Return a join with these further INFO fields, which covers at least these genes and their flanks."""
        if not genes or (fields, None, 0) in self._joins:
            genes, flank = None, 0
        key = (fields, genes, flank)
        if key not in self._joins:
            if genes is None:
                listing = self._listing(fields)
                self._joins[key] = self._join(listing, self._sort_out(listing))
                del self._listings[fields]  # the join now answers every question
            else:
                self._joins[key] = self._join_genes(fields, genes, flank) or self.join(fields)
        return self._joins[key]

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        """Return where the inputs beside the genotypes put these genes, or None if one of them cannot tell."""
        found = [annotator.regions(genes) for annotator in ([self.genes] if self.genes else self.annotators)]
        known = [regions for regions in found if regions is not None]
        if len(known) < len(found):
            return None
        nowhere = pd.DataFrame(columns=["chrom", "start", "end"])
        return pd.concat([nowhere, *known], ignore_index=True).astype({"chrom": "str", "start": int, "end": int})

    def find_sites(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the sites with these ids, looking first at the positions that the ids spell out."""
        keys = keys_from_ids(pd.Series(names))
        if self.whole is None and isinstance(self.source, RegionalSource) and (keys["chrom"] != NO_CHROMOSOME).all():
            sites = self._sort_out(self.source.listing_in(widen(spans(keys, "variant_id"), self.choice.reach))).usable
            if is_among(keys["variant_id"], sites["variant_id"]).all():
                return sites[sites["variant_id"].isin(keys["variant_id"])]
        if self.whole:
            sites, unusable = self.whole.sites, self.whole.unusable
        else:
            sorted_out = self._sort_out(self._listing())
            sites, unusable = sorted_out.usable, sorted_out.unusable
        placements, own_ids, found = all_placements(sites)["variant_id"], file_ids(sites), []
        for name, key in zip(names, keys["variant_id"], strict=True):
            matches = sites.index[sites["variant_id"] == key]
            matches = matches if len(matches) else placements.index[placements == key]
            matches = matches if len(matches) else own_ids.index[own_ids == name]
            if len(matches) > 1:
                raise InputError(f"{name!r} stands for {examples(sites['variant_id'][matches])}. Name one of these.")
            if not len(matches):
                reasons = unusable.loc[(unusable["variant_id"] == key) | (unusable["file_id"] == name), "reason"]
                if len(reasons):
                    raise InputError(f"The variant {name!r} is left out ({reasons.iloc[0]}). Name another.")
                raise InputError(f"{self.source.name} has no variant {name!r}. It has {examples(sites['variant_id'])}.")
            found.append(matches[0])
        return sites.loc[sorted(set(found))]

    def _join(self, listing: Listing, sites: Sites, candidates: Bools | None = None) -> Joined:
        joined = join(self.source.name, listing, sites, self.annotators, self.genes, candidates, self.transcripts)
        joined = with_labels(joined, self.carry, for_domains=self.domains is not None)
        return with_domains(joined, self.domains, partial=candidates is not None) if self.domains else joined

    def _join_genes(self, fields: Names, genes: Names, flank: int) -> Joined | None:
        """Join only the sites that may be in these genes. None means that it takes the whole to tell."""
        named = set(self.genes.gene_names()) if self.genes else set()
        if named:  # a large file lists none
            check_genes(genes, named)
        regions = self.regions(genes)
        if regions is None:
            return None
        listing = self._listing_around(regions, flank, fields)
        try:
            sites = self._sort_out(listing)
        except InputError:
            return None  # a few indels cannot show that the reference is of another build
        usable = sites.usable
        candidates = overlaps(
            regions, usable[["chrom"]].assign(start=usable["pos"], end=usable["pos"] + usable["slide"])
        )
        if not self.genes:
            own = named_genes(sites.own)
            candidates[own.loc[own["gene"].isin(genes), "site"]] = True
        if not candidates.any():
            return None
        try:
            joined = self._join(listing, sites, candidates)
        except InputError:
            # A table that misses a large gene looks like one in another genome build, until it meets the others.
            return None
        return joined if set(genes) <= set(joined.variants["gene"]) else None

    def _listing_around(self, regions: pd.DataFrame, flank: int, fields: Names) -> Listing:
        if fields not in self._listings and len(regions) and isinstance(self.source, RegionalSource):
            listing = self.source.listing_in(widen(regions, flank + self.choice.reach), (*fields, *self.carry))
            # A source that names genes itself may put more of their variants anywhere.
            if self.genes or named_genes(listing.annotations).empty:
                return listing
        return self._listing(fields)

    def _listing(self, fields: Names = ()) -> Listing:
        if fields not in self._listings:
            self._listings[fields] = self.source.listing((*fields, *self.carry))
        return self._listings[fields]

    def _sort_out(self, listing: Listing) -> Sites:
        def everything() -> Listing:
            return next(iter(self._listings.values()), None) or self._listing()

        return sort_out(listing, [*self.annotators, *([self.genes] if self.genes else [])], everything, self.choice)
