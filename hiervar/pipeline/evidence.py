"""What one chunk of genes yields: its tests and its likelihood curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from hiervar.base.arrays import Bools, Floats
from hiervar.base.long_arrays import long_table
from hiervar.core.exclusions import exclusion_table
from hiervar.core.genotypes import Frequencies, is_rare_and_called
from hiervar.core.result_columns import TABLES
from hiervar.core.results import Tables
from hiervar.model.curves import NODES, Curves

_TABLES = (*TABLES, "cohorts")


def in_model(variants: pd.DataFrame, max_maf: float) -> Bools:
    """Say which rows of the screen's table are rare and well enough called for the hierarchical model."""
    return is_rare_and_called(variants["maf"].to_numpy(), variants["missing"].to_numpy(), max_maf)


@dataclass(eq=False)
class Evidence(Tables):
    """What some genes yield. Workers return it, checkpoints store it and the model takes it. Nothing is per person.

    Beside the screen's tables it holds the `curves` of the variants that are `in_model`, or None for a screen.
    """

    curves: Curves | None

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put different genes' evidence end to end."""
        tables = {}
        for name in _TABLES:
            pieces = [getattr(part, name) for part in parts]
            tables[name] = long_table(*([piece for piece in pieces if len(piece)] or pieces)).reset_index(drop=True)
        curves = [part.curves for part in parts if part.curves is not None]
        return cls(**tables, curves=Curves.join(curves) if curves else None)

    def write(self, file: BinaryIO) -> None:
        """Write the tables and then any curves, as Arrow streams. Reading them runs no code."""
        tables = [pa.Table.from_pandas(getattr(self, name), preserve_index=False, nthreads=1) for name in _TABLES]
        if (curves := self.curves) is not None:
            log_ratio = pa.FixedSizeListArray.from_arrays(curves.log_ratio.ravel(), NODES)
            tables.append(pa.table({"centre": curves.centre, "width": curves.width, "log_ratio": log_ratio}))
        for table in tables:
            with pa.ipc.new_stream(file, table.schema) as stream:
                stream.write_table(table)

    @classmethod
    def read(cls, data: bytes) -> Self:
        file = pa.BufferReader(data)
        read = {name: pa.ipc.open_stream(file).read_all() for name in _TABLES}
        # Taking the rows copies their text, which would otherwise keep all of `data` in memory.
        tables = {name: own.take(np.arange(len(own))).to_pandas(use_threads=False) for name, own in read.items()}
        if file.tell() == len(data):
            return cls(**tables, curves=None)
        centre, width, log_ratio = (column.combine_chunks() for column in pa.ipc.open_stream(file).read_all().columns)
        curves = Curves(centre.to_numpy(), width.to_numpy(), log_ratio.flatten().to_numpy().reshape(-1, NODES))
        return cls(**tables, curves=curves)


def describe(variants: pd.DataFrame, sites: pd.DataFrame, genotypes: Frequencies, p_missing: Floats) -> pd.DataFrame:
    """Return each variant's position, frequency, missingness and scores."""
    table = variants[["site", "variant_id", "gene"]].join(sites[["chrom", "pos", "ref", "alt"]], on="site")
    table["effect_allele"] = table["alt"].mask(genotypes.flipped, table["ref"])
    table["maf"], table["mac"] = genotypes.maf, genotypes.mac
    table["missing"], table["p_missing"] = genotypes.missing_share, p_missing
    # Scores describe ALT. Where REF is the minor allele they say nothing of the allele that is tested.
    scores = variants.drop(columns=["site", "variant_id", "gene"])
    return table.join(scores[~genotypes.flipped]).reset_index(drop=True)


def exclusions(variants: pd.DataFrame, kept: Bools, reason: str | NDArray[np.str_], gene_reason: str) -> pd.DataFrame:
    """List the variants that are not kept, and the genes that this leaves with none."""
    dropped = zip(
        variants["variant_id"][~kept].tolist(), np.broadcast_to(reason, len(kept))[~kept].tolist(), strict=True
    )
    number, genes = pd.factorize(variants["gene"])
    rows = [("variant", name, why) for name, why in dict.fromkeys(dropped)]
    rows += [("gene", name, gene_reason) for name in genes[np.bincount(number, kept) == 0]]
    return exclusion_table(rows)
