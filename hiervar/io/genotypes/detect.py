"""Find a study's genotype files, and the people in them."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.base.text import as_list
from hiervar.core.limits import check_size
from hiervar.io.files import FilePath, existing_file, expand_pattern
from hiervar.io.genotypes.bgen import SAMPLE, BgenFile, is_bgen
from hiervar.io.genotypes.combined import FileSource, Part
from hiervar.io.genotypes.plink import Fileset, PlinkFile, find_fileset
from hiervar.io.genotypes.rules import FT_ONLY, CallRules
from hiervar.io.genotypes.source import RegionalSource
from hiervar.io.genotypes.vcf.source import VcfFile

type GenotypePaths = FilePath | Sequence[FilePath]


class GenotypeFiles:
    """The headers of one or several genotype files."""

    def __init__(self, genotypes: GenotypePaths, rules: CallRules = FT_ONLY) -> None:
        paths = _expand(genotypes)
        listed = [existing_file(path) for path in paths if str(path).endswith(SAMPLE)]
        paths = [path for path in paths if not str(path).endswith(SAMPLE)]
        if listed and not (paths and all(map(is_bgen, paths))):
            raise InputError(f"{listed[0].name} only names the people of a BGEN file. Give it with .bgen files alone.")
        found = dict.fromkeys(find_fileset(path) or existing_file(path) for path in paths)
        self._rules = rules
        self._files = [_open(file, len(found), listed, rules) for file in found]
        if len({type(file) for file in self._files}) > 1:
            names = examples(file.name for file in self._files)
            raise InputError(f"The genotypes mix VCF, PLINK or BGEN files ({names}). Give files of one kind.")
        self.has_dosages = not rules.hard_calls and any(file.has_dosages for file in self._files)
        if rules.min_r2 is not None and not self.has_dosages:
            raise InputError(f"min_r2 (--min-r2) needs dosages, and {self._files[0].name} has none. Leave it out.")
        ids = pd.Index([], dtype="str")
        for file in self._files:
            if isinstance(file, VcfFile):
                file.check_index()
            elif rules.asked:
                raise InputError(
                    f"{file.name} holds no quality or depth of calls, so {' and '.join(rules.asked)} cannot be "
                    "applied. Give the VCF, or give the option to `hiervar convert` when you convert it."
                )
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
        parts = []
        for file in self._files:
            places = pd.Index(file.ids, dtype="str").get_indexer(ids)
            present = np.flatnonzero(places >= 0)
            if not len(present) and not any(set(file.ids) & set(f.ids) for f in self._files if f is not file):
                raise InputError(
                    f"{file.name} has none of the people analysed or of those in the other genotype files: it has "
                    f"{examples(file.ids)}, not {examples(ids)}. Make the ids agree, or leave the file out."
                )
            rows = present[np.argsort(places[present])]
            parts.append(Part.of(file.source(places[rows]), rows, len(ids)))
        return FileSource(parts, len(ids), self._rules, self.has_dosages)


def _open(file: Path | Fileset, n_files: int, samples: list[Path], rules: CallRules) -> VcfFile | PlinkFile | BgenFile:
    """One .sample file serves every BGEN file. Of several, each serves the one with its name."""
    if isinstance(file, Fileset):
        return PlinkFile.open(file, rules)
    if not is_bgen(file):
        return VcfFile.open(file, n_files, rules)
    own = [path for path in samples if len(samples) == 1 or path.stem == file.stem]
    if samples and not own:
        raise InputError(f"Of the .sample files given, none is named like {file.name}. Give one for all, or one each.")
    return BgenFile.open(file, own[0] if own else None, rules)


def _expand(genotypes: GenotypePaths) -> list[FilePath]:
    paths: list[FilePath] = []
    given: list[object] = as_list(genotypes)
    for path in given or [None]:
        if not isinstance(path, str | os.PathLike):
            raise InputError("genotypes must be a path, a pattern or a list. For a matrix, use Study.from_arrays.")
        paths += [path] if find_fileset(path) else expand_pattern(path, "genotype file")
    return paths
