"""Notice a table that is in another genome build than the study."""

import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.keys import NO_CHROMOSOME
from hiervar.inputs.table import examples

_BEYOND_CHANCE = 20  # matches
_TELLING = 3  # positions that disagree on the reference base


def check_build(name: str, sites: pd.DataFrame, rows: pd.DataFrame, matched: int, *, partial: bool) -> None:
    """Raise an error if the keys of a table's `rows` match too few `sites`, which if `partial` are a region's only."""
    if 2 * matched >= len(sites):
        return
    shared, differing = _compare_references(sites, rows)
    # A table of every possible substitution matches a quarter of another build's variants by chance.
    contradicted = differing > 0 and differing >= max(min(_TELLING, shared), shared / 3)
    confirmed = shared >= 2 * _TELLING and not differing
    possible = min(len(sites), rows["variant_id"].nunique())
    too_few = matched == 0 or (matched < min(_BEYOND_CHANCE, possible / 10) and not confirmed)
    # A table may well say nothing of a small gene's few variants.
    if contradicted or (too_few and not (partial and (confirmed or len(sites) < _BEYOND_CHANCE))):
        theirs = examples(rows["variant_id"]) or "no row with a whole key"
        raise InputError(
            f"{name} matches only {matched:,} of the {len(sites):,} variants ({matched / len(sites):.1%}). It has "
            f"{theirs}; the study has {examples(sites['variant_id'])}. Check that both use the "
            "same genome build and the same ids, or leave the file out if it does not cover these variants."
        )


def _compare_references(sites: pd.DataFrame, rows: pd.DataFrame) -> tuple[int, int]:
    """Count the positions that both sides have, and those at which they share no reference base."""
    bases = [side[["chrom", "pos"]].assign(base=side["ref"].str[:1]) for side in (sites, rows)]
    ours, theirs = (b[b["base"].isin(list("ACGT")) & (b["chrom"] != NO_CHROMOSOME)].drop_duplicates() for b in bases)
    both = ours.merge(theirs, on=["chrom", "pos"])
    agrees = (both["base_x"] == both["base_y"]).groupby([both["chrom"], both["pos"]]).any()
    return len(agrees), int((~agrees).sum())
