"""Pick lines out of a file that is too large to hold: through its tabix index, or else in one pass."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
import pandas as pd
import pysam

from hiervar.errors import InputError
from hiervar.inputs.keys import normalise_chrom
from hiervar.inputs.table import MISSING
from hiervar.io.files import open_bytes

# A tabix index cannot seek more finely than 16 kb, so closer positions share one fetch.
_MERGED_WITHIN = 16_384
_PADDING = 50  # a record with padded alleles starts before its variant


def all_lines(path: Path) -> Iterator[str]:
    with open_bytes(path) as file, TextIOWrapper(cast(BinaryIO, file), "utf-8-sig", "replace") as text:
        for line in text:
            yield line.rstrip("\n")


def lines_near(path: Path, index: Path, sites: pd.DataFrame) -> Iterator[str]:
    """Yield the lines at these sites and some around them, however the file writes its chromosomes."""
    try:
        with pysam.TabixFile(str(path), index=str(index), encoding="utf-8") as file:
            contigs = pd.Series(file.contigs, dtype="str")
            positions = sites.groupby("chrom")["pos"].unique()
            for contig, chrom in zip(contigs, normalise_chrom(contigs), strict=True):
                if chrom in positions:
                    pos = np.sort(positions[chrom])
                    for run in np.split(pos, np.flatnonzero(np.diff(pos) > _MERGED_WITHIN) + 1):
                        yield from file.fetch(contig, max(0, int(run[0]) - _PADDING), int(run[-1]) + 1)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read through {index.name} ({error}). Index it again with tabix."
        ) from error


class Wanted:
    """Tells cheaply whether a line could describe one of the sites."""

    def __init__(self, sites: pd.DataFrame) -> None:
        self._alleles: dict[str, dict[int, str]] = defaultdict(dict)
        self._by_contig: dict[str, Mapping[int, str]] = {}
        for chrom, pos, ref, alt in sites[["chrom", "pos", "ref", "alt"]].itertuples(index=False):
            self._alleles[chrom][pos] = self._alleles[chrom].get(pos, "") + ref[:1] + alt[:1]

    def __call__(self, contig: str, position: str, ref: str, alt: str) -> bool:
        if not position.isdecimal():
            return position.lower() not in MISSING  # such as 1e+05, which the table will read or refuse
        if contig not in self._by_contig:
            self._by_contig[contig] = self._alleles[normalise_chrom(pd.Series([contig], dtype="str"))[0]]
        alleles, pos = self._by_contig[contig], int(position)
        if len(ref) == len(alt) == 1 and alt != "-" != ref:
            # A change to the site's REF is kept too: it shows that the alleles are reversed, or the build is another.
            return pos in alleles and alt.upper() in alleles[pos]
        return any(covered in alleles for covered in range(pos - 1, pos + len(ref)))
