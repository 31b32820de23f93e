"""The first nine columns of a VCF's or BCF's records, as text: all of them, or those in some regions.

htslib would round a CADD score that the header calls an Integer, and would accept a file that is cut short.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.regions import on_contigs
from hiervar.io.files import open_bytes

type Record = tuple[int | str, list[str]]  # what messages call its row, and its columns

_FIXED = 9  # columns before the first person
_WHOLE_CALL = re.compile(rb"[0-9.]+[/|][0-9.]+|[0-9./|]+:.*")


def find_index(path: Path) -> Path | None:
    """Return the file's index, preferring the kind that htslib does."""
    return next((index for suffix in (".csi", ".tbi") if (index := Path(f"{path}{suffix}")).exists()), None)


def text_records(path: Path, n_people: int, regions: pd.DataFrame | None) -> Iterator[Record]:
    """Yield a VCF's records, each checked to be complete. `regions` needs an index."""
    if regions is not None:
        with (
            _htslib(path) as pysam,
            pysam.TabixFile(str(path), index=str(find_index(path)), encoding="latin-1") as file,
        ):
            for row, text in _fetch(file, file.contigs, regions):
                yield row, _columns(text.encode("latin-1"), n_people, path, row)
        return
    with open_bytes(path) as lines:
        for number, line in enumerate(lines, 1):
            if line.startswith(b"#") or line.isspace():
                continue
            columns = _columns(line, n_people, path, number)
            if not line.endswith(b"\n") and not _WHOLE_CALL.fullmatch(line.rpartition(b"\t")[2]):
                raise InputError(
                    f"{path.name}, row {number}: the file seems cut short inside its last genotype. Copy it again, or "
                    "end the line if it is complete."
                )
            yield number, columns


def bcf_records(path: Path, regions: pd.DataFrame | None) -> Iterator[Record]:
    """Yield a BCF's records. `regions` needs an index."""
    with _htslib(path) as pysam, pysam.VariantFile(str(path)) as file:
        file.subset_samples([file.header.samples[0]])  # FORMAT is not printed for nobody
        rows = enumerate(map(str, file), 1) if regions is None else _fetch(file, file.index, regions)
        yield from ((row, text.split("\t")[:_FIXED]) for row, text in rows)


def _columns(line: bytes, n_people: int, path: Path, row: int | str) -> list[str]:
    width = np.count_nonzero(np.frombuffer(line, dtype=np.uint8) == ord("\t")) + 1
    if width != _FIXED + n_people:
        raise InputError(
            f"{path.name}, row {row}: found {width:,} tab-separated columns where the header has "
            f"{_FIXED + n_people:,}. The file is cut short or damaged; copy or make it again."
        )
    return [column.decode(errors="replace") for column in line.split(b"\t", _FIXED)[:_FIXED]]


def _fetch(file: Any, contigs: Iterable[str], regions: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Yield each record once, though a deletion may reach from one region into the next."""
    covered: dict[str, int] = {}
    for contig, start, end in on_contigs(regions, contigs):
        for text in map(str, file.fetch(contig, start - 1, end)):
            if (position := int(text.split("\t", 2)[1])) > covered.get(contig, -1):
                yield f"at {contig}:{position}", text
        covered[contig] = end


@contextmanager
def _htslib(path: Path) -> Iterator[Any]:
    """Give pysam, which unlike cyvcf2 raises an error when a region holds a damaged block."""
    import pysam

    verbosity = pysam.set_verbosity(0)
    try:
        yield pysam
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(
            f"{path.name} is damaged, or its index is out of date ({error}). Check the file with `bcftools view` and "
            "index it again."
        ) from error
    finally:
        pysam.set_verbosity(verbosity)
