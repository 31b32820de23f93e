"""Check that a .tbi or .csi index describes the file beside it. htslib trusts it, and would skip records in silence."""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from zlib_ng import gzip_ng, zlib_ng

from hiervar.base.errors import InputError
from hiervar.io.bgzip import bytes_at

_PROBES = 64  # records that are looked up; each costs one block
_RECORD_START = 8192  # bytes, which hold the chromosome and position
_TABIX_SHIFT, _TABIX_DEPTH = 14, 5
_TABIX_NAMES = 28  # bytes of settings before the names of the contigs
_FROM_ZERO = 0x10000  # the flag of a format that counts as BED does
_DAMAGE: tuple[Any, ...] = (EOFError, ValueError, IndexError, struct.error, zlib_ng.error, gzip_ng.BadGzipFile)


class _Bin(NamedTuple):
    contig: int
    number: int
    first: int  # the virtual offset of its first record
    end: int  # and the one after its last


class _Layout(NamedTuple):
    """Tabix's settings. Columns count from 1."""

    flags: int = 0
    chrom: int = 1
    start: int = 2
    end: int = 0
    comment: int = ord("#")


class _Index(NamedTuple):
    layout: _Layout
    shift: int  # the smallest bins are 2 ** shift bases wide
    depth: int
    names: list[bytes]  # none for a BCF, whose records number their contigs
    bins: list[_Bin]


def check_index(
    path: Path, index_path: Path, program: str, *, is_empty: Callable[[], bool], is_bcf: bool = False
) -> None:
    """The file must end where the index does, and records across it must be where the index says.

    The files' ages are not compared, since copying changes them.
    """
    remedy = f"Make it again with {program}, or delete it."
    try:
        index = _read_index(gzip_ng.decompress(index_path.read_bytes()))
    except _DAMAGE as error:
        raise InputError(f"The index {index_path.name} is damaged. {remedy}") from error
    try:
        matches = _matches(path, index, is_bcf) if index.bins else is_empty()
    except _DAMAGE:
        matches = False
    if not matches:
        raise InputError(
            f"The index {index_path.name} does not match {path.name}, which was changed or damaged after it was "
            f"indexed. {remedy}"
        )


def _read_index(data: bytes) -> _Index:
    """Read either format, as the specifications of tabix and CSI lay them out."""
    if is_tabix := data.startswith(b"TBI\1"):
        shift, depth = _TABIX_SHIFT, _TABIX_DEPTH
        n_contigs, names_size = struct.unpack_from("<I24xI", data, 4)
        at = 8 + _TABIX_NAMES + names_size
        settings = data[8:at]
    elif data.startswith(b"CSI\1"):
        shift, depth, extra = struct.unpack_from("<III", data, 4)
        settings = data[16 : 16 + extra]
        (n_contigs,), at = struct.unpack_from("<I", data, 16 + extra), 20 + extra
    else:
        raise ValueError("not an index")
    if shift + 3 * depth > 63:
        raise ValueError("bins wider than any position")
    bin_head, bins = struct.Struct("<II" if is_tabix else "<I8xI"), []
    real_bins = _bins_above(depth + 1)  # a number past them holds statistics
    for contig in range(n_contigs):
        (n_bins,), at = struct.unpack_from("<I", data, at), at + 4
        for _ in range(n_bins):
            number, n_chunks = bin_head.unpack_from(data, at)
            offsets = struct.unpack_from(f"<{2 * n_chunks}Q", data, at + bin_head.size)
            at += bin_head.size + 16 * n_chunks
            if offsets and number < real_bins:
                bins.append(_Bin(contig, number, offsets[0], max(offsets)))
        if is_tabix:  # skip the linear index
            at += 4 + 8 * struct.unpack_from("<I", data, at)[0]
    if at > len(data):
        raise EOFError
    layout = _Layout(*struct.unpack_from("<5i", settings)) if len(settings) >= _TABIX_NAMES else _Layout()
    return _Index(layout, shift, depth, settings[_TABIX_NAMES:].split(b"\0")[:-1], bins)


def _matches(path: Path, index: _Index, is_bcf: bool) -> bool:
    if bytes_at(path, max(found.end for found in index.bins), _RECORD_START).strip():
        return False
    bins = sorted(index.bins, key=lambda found: found.first)
    probes = [*bins[:: len(bins) // _PROBES + 1], bins[-1]]
    return all(_starts_bin(bytes_at(path, found.first, _RECORD_START), found, index, is_bcf) for found in probes)


def _starts_bin(record: bytes, found: _Bin, index: _Index, is_bcf: bool) -> bool:
    """Say whether these bytes start a record on the bin's contig and within its bases."""
    if is_bcf:
        contig, start = struct.unpack_from("<8xii", record)
        same_contig = contig == found.contig
    elif record[0] == index.layout.comment:  # some programs count the header into the first bin
        return found.first == 0
    else:
        layout = index.layout
        cells = record.partition(b"\n")[0].split(b"\t", max(layout.chrom, layout.start))
        same_contig = cells[layout.chrom - 1].rstrip(b"\r") == index.names[found.contig]
        start = int(cells[layout.start - 1]) - (0 if layout.flags & _FROM_ZERO else 1)
    holders = (
        _bins_above(level) + (max(start, 0) >> (index.shift + 3 * (index.depth - level)))
        for level in range(index.depth + 1)
    )
    return same_contig and found.number in holders


def _bins_above(level: int) -> int:
    """Each bin is divided into eight on the level below, and they are numbered from the top."""
    return (8**level - 1) // 7
