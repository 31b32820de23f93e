"""Find a study's genotype files, and read one file per chromosome as if they were one."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, hstack

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.base.text import counted
from hiervar.core.genotypes import Genotypes
from hiervar.core.limits import check_size
from hiervar.io.files import FilePath, existing_file
from hiervar.io.genotypes.plink import PlinkFile, find_fileset
from hiervar.io.genotypes.source import Listing, RegionalSource
from hiervar.io.genotypes.vcf.source import VcfFile

type GenotypePaths = FilePath | Sequence[FilePath]

_COMPANIONS = (".tbi", ".csi", ".log", ".md5", ".nosex")  # a pattern such as chr* catches these too


class GenotypeFiles:
    """The headers of one or several genotype files."""

    def __init__(self, genotypes: GenotypePaths) -> None:
        found = dict.fromkeys(find_fileset(path) or existing_file(path) for path in _expand(genotypes))
        self._files = [
            VcfFile.open(file, len(found)) if isinstance(file, Path) else PlinkFile.open(file) for file in found
        ]
        if len({type(file) for file in self._files}) > 1:
            names = examples(file.name for file in self._files)
            raise InputError(f"The genotypes mix VCF and PLINK files ({names}). Give files of one kind.")
        ids = pd.Index([], dtype="str")
        for file in self._files:
            check_size(file.name, len(file.ids), "people")
            own = pd.Index(file.ids, dtype="str")
            if own.has_duplicates:
                repeated = examples(own[own.duplicated()])
                raise InputError(f"The genotypes in {file.name} repeat the ids {repeated}. Give each person their own.")
            ids = ids.append(own.difference(ids, sort=False))
        self.ids: list[str] = ids.tolist()  # everyone in any file, in the order of the first
        self.sample_files = [file.samples for file in found if not isinstance(file, Path)]  # each .fam or .psam
        self.indexed = all(file.indexed for file in self._files)  # a region can be read without the rest

    def source(self, people: Ints) -> RegionalSource:
        """Return a reader of these people, who are given as ascending places among `ids`."""
        ids = pd.Index(self.ids, dtype="str")[people]
        parts, rows = [], []
        for file in self._files:
            places = pd.Index(file.ids, dtype="str").get_indexer(ids)
            absent = ids[places < 0]
            if len(absent):
                raise InputError(
                    f"{file.name} lacks {len(absent):,} of the people analysed ({examples(absent)}), whom another "
                    "genotype file has. Leave out that file or those people, or join the files with `bcftools merge`."
                )
            parts.append(file.source(np.sort(places)))
            rows.append(np.argsort(places).astype(np.int32))
        return parts[0] if len(parts) == 1 else SeveralSources(parts, rows)


def _expand(genotypes: GenotypePaths) -> list[FilePath]:
    given = list(genotypes) if isinstance(genotypes, list | tuple) else [genotypes]
    paths: list[FilePath] = []
    for path in given or [None]:
        if not isinstance(path, str | os.PathLike):
            raise InputError("genotypes must be a path, a pattern or a list. For a matrix, use Study.from_arrays.")
        pattern = os.path.expanduser(path)
        if glob.escape(pattern) == pattern or os.path.exists(pattern) or find_fileset(pattern):
            paths.append(path)
        elif matches := sorted(match for match in glob.glob(pattern) if not match.endswith(_COMPANIONS)):
            paths += matches
        else:
            raise InputError(f"No genotype file matches {path}. Check the folder, and end the pattern in a suffix.")
    return paths


@dataclass(frozen=True)
class SeveralSources:
    """Files with the same people. `rows` holds, for each file, its people's rows in the study."""

    parts: Sequence[RegionalSource]
    rows: Sequence[Ints]

    @property
    def name(self) -> str:
        return f"{self.parts[0].name} (with {counted(len(self.parts) - 1, 'more file')})"

    def stamp(self) -> Sequence[object]:
        return [value for part in self.parts for value in part.stamp()]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return _chain([part.listing(fields) for part in self.parts])

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return _chain([part.listing_in(regions, fields) for part in self.parts])

    def read(self, sites: pd.DataFrame) -> Genotypes:
        part_of = sites["part"].to_numpy()
        read = {k: self.parts[k].read(sites[part_of == k]) for k in np.unique(part_of).tolist() or [0]}
        dosage, missing = (
            hstack([_move_rows(getattr(block, name), self.rows[k]) for k, block in read.items()], format="csc")
            for name in ("dosage", "missing")
        )
        per_variant = (
            np.concatenate([getattr(block, name) for block in read.values()]) for name in ("mac", "called", "flipped")
        )
        return Genotypes(dosage, missing, *per_variant).take(np.argsort(np.argsort(part_of, kind="stable")))


def _move_rows(matrix: csc_array, new_row: Ints) -> csc_array:
    return csc_array((matrix.data, new_row[matrix.indices], matrix.indptr), shape=matrix.shape).sorted_indices()


def _chain(listings: Sequence[Listing]) -> Listing:
    sites = [listing.sites.assign(part=k) for k, listing in enumerate(listings)]
    firsts = np.cumsum([0, *map(len, sites)])
    return Listing(
        pd.concat([part for part in sites if len(part)] or sites, ignore_index=True),
        [replace(rows, site=rows.site + firsts[k]) for k, part in enumerate(listings) for rows in part.annotations],
        list(dict.fromkeys(field for listing in listings for field in listing.unread)),
    )
