"""A large table as one gzip file of many members, and an index by which a gene's rows are read alone."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from zlib_ng import gzip_ng

from hiervar.io.output.compression import gzip_member
from hiervar.io.table.write import read_saved_table, reading_saved, text_blocks, write_table

BLOCK = 10_000  # rows in a member. The header has the first member to itself.
INDEX = ".index"  # the end of the index's name
# For each gene and each member that has it: the rows of the table and the bytes of the file that the member takes.
_INDEX_TYPES = {"gene": "str", "row": "int64", "rows": "int64", "start": "int64", "stop": "int64"}


def write_indexed(table: pd.DataFrame, path: Path) -> None:
    """Write what `write_table` would, gzipped, and the index beside it. The rows may be in any order."""
    with path.open("wb") as file:
        ends = np.cumsum([file.write(gzip_member(text)) for text in text_blocks(table, BLOCK)])
    members = pd.DataFrame({"gene": table["gene"].array, "member": np.arange(len(table)) // BLOCK}).drop_duplicates()
    number = members.pop("member").to_numpy()
    row = number * BLOCK
    index = members.assign(row=row, rows=np.minimum(len(table) - row, BLOCK), start=ends[number], stop=ends[number + 1])
    write_table(index, _index_of(path))


def read_indexed(path: Path, dtypes: Mapping[str, str], genes: Collection[str] | None = None) -> pd.DataFrame:
    """Return all rows, or those of these genes, numbered as in the whole table."""
    index = _read_index(path)
    if genes is None:
        return read_saved_table(path, dtypes)
    members = index[index["gene"].isin(genes)].drop_duplicates("row")
    with reading_saved(path), path.open("rb") as file:
        packed = [file.read(index["start"].iloc[0])]
        for start, stop in zip(members["start"], members["stop"], strict=True):
            file.seek(start)
            packed.append(file.read(stop - start))
        text = gzip_ng.decompress(b"".join(packed))
    table = read_saved_table(path, dtypes, text)
    spans = [np.arange(row, row + rows) for row, rows in zip(members["row"], members["rows"], strict=True)]
    table.index = pd.Index(np.concatenate([np.arange(0), *spans]))
    return table[table["gene"].isin(genes)]


def _read_index(path: Path) -> pd.DataFrame:
    """Return the index, if it is this file's. One that was cut between two members is still valid gzip."""
    index = read_saved_table(_index_of(path), _INDEX_TYPES)
    with reading_saved(path):
        if path.stat().st_size != index["stop"].max():
            raise ValueError("its size is not the one in its index.")
    return index


def _index_of(path: Path) -> Path:
    return path.with_name(path.name + INDEX)
