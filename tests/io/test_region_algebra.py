"""Overlap, flank and merge, against a search of every pair."""

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from hiervar.core.regions import around, merge, on_contigs, overlaps, pairs_within, within

CHROM, POSITION = st.sampled_from(["1", "2", "X"]), st.integers(1, 40)
REGIONS = st.lists(st.builds(lambda c, start, size: (c, start, start + size), CHROM, POSITION, st.integers(0, 9)))
SITES = st.lists(st.tuples(CHROM, POSITION)).map(sorted)
SETTINGS = settings(max_examples=60, derandomize=True, deadline=None)


def table(rows, columns=("start", "end")):
    return pd.DataFrame(rows, columns=["chrom", *columns]).astype({"chrom": "str"} | dict.fromkeys(columns, int))


def bases(regions):
    return {(chrom, pos) for chrom, start, end in regions for pos in range(start, end + 1)}


@SETTINGS
@given(REGIONS, REGIONS)
def test_overlaps__marks_those_that_share_a_base(regions, others):
    assert overlaps(table(regions), table(others)).tolist() == [bool(bases([o]) & bases(regions)) for o in others]


@SETTINGS
@given(REGIONS, SITES)
def test_pairs_within__finds_every_pair(regions, sites):
    expected = [(r, s) for r, region in enumerate(regions) for s, site in enumerate(sites) if site in bases([region])]
    assert list(zip(*pairs_within(table(regions), table(sites, ["pos"])), strict=True)) == expected


@SETTINGS
@given(SITES, SITES, st.integers(0, 50))
def test_around__holds_the_sites_within_the_flank(centres, sites, flank):
    expected = [any(c == chrom and abs(p - pos) <= flank for c, p in centres) for chrom, pos in sites]
    assert within(around(table(centres, ["pos"]), flank), table(sites, ["pos"])).tolist() == expected


@SETTINGS
@given(REGIONS, st.integers(0, 5))
def test_merge__equals_one_sweep(regions, gap):
    expected = []
    for chrom, start, end in sorted(regions):
        if expected and expected[-1][0] == chrom and start <= expected[-1][2] + gap:
            expected[-1][2] = max(expected[-1][2], end)
        else:
            expected.append([chrom, start, end])
    assert merge(table(regions), gap).values.tolist() == expected


def test_on_contigs__follows_the_names_and_order_of_the_file():
    regions = table([("1", 30, 40), ("X", 5, 9), ("1", -3, 10), ("2", 1, 2), ("1", 8, 12)])
    found = list(on_contigs(regions, ["chr23", "chr7", "chr1", "chrX"]))
    assert found == [("chr23", 5, 9), ("chr1", 1, 12), ("chr1", 30, 40), ("chrX", 5, 9)]
    assert list(on_contigs(regions[:0], ["chr1"])) == list(on_contigs(regions, [])) == []
