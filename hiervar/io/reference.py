"""Left-align indels against a reference genome, as `bcftools norm -f` does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pysam

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.core.variant_keys import is_placed, normalise_chrom, position_and_alleles

LONGEST_REPEAT = 1000  # bases over which an indel's other placements are sought
_ENOUGH_CONFLICTS = 3  # indels whose REF is not the genome's

type Fetch = Callable[[int, int], str]  # the bases from a start to an end, counted from 0


def open_fasta(path: Path) -> pysam.FastaFile:
    """Open a plain or bgzipped FASTA file. htslib makes its index if there is none."""
    try:
        return pysam.FastaFile(str(path))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read as a reference genome. Give a FASTA file, plain or bgzipped, and index it "
            "with `samtools faidx`."
        ) from error


def left_align(sites: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Move each usable indel of a listing to the start of its repeat, or give the reason why it cannot be placed.

    The genome is refused if a third or more of the indels disagree with it on REF (at least three, or all of them).
    """
    indels = sites[(sites["reason"] == "") & (sites["ref"].str.len() != sites["alt"].str.len())]
    indels = indels[is_placed(indels)]
    aligned, conflicts, checked = {}, [], 0
    with open_fasta(path) as fasta:
        names = pd.Series(fasta.references, dtype="str")
        contigs = dict(zip(normalise_chrom(names), names, strict=True))
        for site, chrom, pos, ref, alt in indels[["chrom", "pos", "ref", "alt"]].itertuples():
            if chrom not in contigs:
                continue
            checked += 1
            fetch = partial(_bases, fasta, contigs[chrom])
            if fetch(pos - 1, pos - 1 + len(ref)) == ref:
                aligned[site] = _aligned(fetch, pos, ref, alt)
            elif not (
                "reversible" in sites and sites.loc[site, "reversible"] and fetch(pos - 1, pos - 1 + len(alt)) == alt
            ):
                conflicts.append(site)
    if len(indels) and not checked:
        raise InputError(
            f"{path.name} has the sequences {examples(names)}, but the indels are on {examples(indels['chrom'])}. "
            "Give a reference with these chromosomes."
        )
    if conflicts and len(conflicts) >= max(min(_ENOUGH_CONFLICTS, checked), checked / 3):
        raise InputError(
            f"REF differs from {path.name} for {len(conflicts):,} of {checked:,} indels, such as "
            f"{examples(sites.loc[conflicts, 'variant_id'])}. Check that both use the same genome build."
        )
    sites = sites.reindex(columns=sites.columns.union(["written"], sort=False)).astype({"written": "str"})
    sites.loc[conflicts, "reason"] = f"REF differs from {path.name}"
    if aligned:
        new = pd.DataFrame(list(aligned.values()), list(aligned), ["pos", "ref", "alt", "slide"])
        old = sites.loc[new.index]
        new["variant_id"] = old["chrom"] + ":" + position_and_alleles(new)
        new["written"] = old["written"].fillna(position_and_alleles(old).where(new["variant_id"] != old["variant_id"]))
        sites.loc[new.index, new.columns] = new
    return sites


def _bases(fasta: pysam.FastaFile, contig: str, start: int, end: int) -> str:
    return fasta.fetch(contig, max(start, 0), max(end, 0)).upper()


def _aligned(fetch: Fetch, pos: int, ref: str, alt: str) -> tuple[int, str, str, int]:
    """Return the leftmost position and alleles, and the number of places to the right that mean the same."""
    while ref[-1] == alt[-1] and pos > 1:
        before = fetch(pos - 2, pos - 1)
        pos, ref, alt = pos - 1, before + ref[:-1], before + alt[:-1]
    if ref[0] != alt[0]:  # a change of bases as well as of length has one place
        return pos, ref, alt, 0
    gained_or_lost, end, slide = ref[1:] + alt[1:], pos - 1 + len(ref), 0
    while slide < LONGEST_REPEAT and fetch(end + slide, end + slide + 1) == gained_or_lost[slide % len(gained_or_lost)]:
        slide += 1
    return pos, ref, alt, slide
