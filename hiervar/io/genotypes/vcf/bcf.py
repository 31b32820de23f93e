"""A BCF's records, with their calls where those are plain.

htslib would take a second pass for the calls, and widen each to 32 bits. So they are taken from the bytes here, and
htslib prints the fixed columns from a copy of the records that has one made-up person.
"""

import struct
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiervar.core.calls import Calls
from hiervar.io.genotypes.rules import CallRules
from hiervar.io.genotypes.vcf.calls import PHASE_KEYS
from hiervar.io.genotypes.vcf.codes import decoded_calls
from hiervar.io.genotypes.vcf.dosages import DS
from hiervar.io.genotypes.vcf.fields import UnreadableError
from hiervar.io.genotypes.vcf.lines import NO_OFFSET, blocks_from
from hiervar.io.genotypes.vcf.records import FIXED, Record, checked_record, fetch, htslib

_MAGIC = 5  # bytes, before the length of the header
_LENGTHS = struct.Struct("<II")  # of a record's shared part, and of its people's
_START = struct.Struct("<18sHI")  # of the shared part: its place and more, its alleles, and fields x 2^24 + people
_WIDTHS = {0: 0, 1: 1, 2: 2, 3: 4, 5: 4, 7: 1}  # of a value, by its type
_INT8, _LONG_LIST = 1, 15
_CALLS_AT_ONCE = 20_000_000
_NO_CELLS = np.empty(0, np.uint8)


class _Raw(NamedTuple):
    offset: int
    for_one: bytes  # the record with one person, whose values are zero
    calls: Calls | None  # if its first field is GT


def bcf_records(path: Path, n_people: int, rules: CallRules, offsets: Iterable[int] | None = None) -> Iterator[Record]:
    """Yield all the records, or those at these offsets."""
    with htslib(path) as pysam:
        reader, row = _Reader(path), 0
        header = _header_for_one(reader)
        raws = _every(reader, n_people) if offsets is None else (_next(reader.at(o), n_people) for o in offsets)
        for batch in batched(raws, _CALLS_AT_ONCE // max(n_people, 10_000)):
            with NamedTemporaryFile(suffix=".bcf") as copy:
                copy.writelines([header, *(raw.for_one for raw in batch)])
                copy.flush()
                with pysam.VariantFile(copy.name) as file:
                    lines = list(map(str, file))
            for raw, line in zip(batch, lines, strict=True):
                record = checked_record(line.split("\t")[:FIXED], None, path, row := row + 1)
                if raw.calls is not None and _are_plain(record.keys, rules):
                    record = record._replace(calls=raw.calls, virtual_offset=raw.offset, cells=_NO_CELLS)
                yield record


def bcf_records_in(path: Path, regions: pd.DataFrame) -> Iterator[Record]:
    """Yield the records in some regions through the index, without their calls."""
    with htslib(path) as pysam, pysam.VariantFile(str(path)) as file:
        file.subset_samples([file.header.samples[0]])  # FORMAT is not printed for nobody
        for row, text in fetch(file, file.index, regions):
            yield checked_record(text.split("\t")[:FIXED], None, path, row)


def _are_plain(keys: list[str], rules: CallRules) -> bool:
    return keys[0] == "GT" and rules.keys.isdisjoint(keys) and {DS, *PHASE_KEYS}.isdisjoint(keys)


class _Reader:
    """A file's bytes, decompressed. `offset` is that of the next one, if the file has offsets."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self._path, self._blocks, self._left, self.offset = path, blocks_from(path, offset), memoryview(b""), offset

    def at(self, offset: int) -> "_Reader":
        """Go to an offset, and seek only where it is not the next."""
        if not self.has_more() or self.offset != offset:
            self._blocks, self._left = blocks_from(self._path, offset), memoryview(b"")
        return self

    def has_more(self) -> bool:
        while not self._left and (block := next(self._blocks, None)):
            self.offset, self._left = block[0], memoryview(block[1])
        return bool(self._left)

    def read(self, size: int) -> bytes:
        parts = []
        while size:
            if not self.has_more():
                raise ValueError("it ends inside a record")
            parts.append(part := self._left[:size])
            self._left, size = self._left[size:], size - len(part)
            self.offset += len(part) * (self.offset != NO_OFFSET)
        return b"".join(parts)


def _header_for_one(reader: _Reader) -> bytes:
    magic, text = reader.read(_MAGIC), reader.read(int.from_bytes(reader.read(4), "little"))
    above, _, names = text.rpartition(b"\n#CHROM")
    text = above + b"\n#CHROM" + b"\t".join(names.split(b"\t", FIXED)[:FIXED]) + b"\tnobody\n\0"
    return magic + len(text).to_bytes(4, "little") + text


def _every(reader: _Reader, n_people: int) -> Iterator[_Raw]:
    while reader.has_more():
        yield _next(reader, n_people)


def _next(reader: _Reader, n_people: int) -> _Raw:
    offset = reader.offset if reader.has_more() else NO_OFFSET
    shared, fields = map(reader.read, _LENGTHS.unpack(reader.read(_LENGTHS.size)))
    try:
        place, n_alleles, both = _START.unpack_from(shared)
        n_fields, listed = divmod(both, 1 << 24)
        own, calls, end = _for_one(fields, n_fields, n_people, n_alleles - 1)
    except (struct.error, LookupError) as error:
        raise ValueError("a record is malformed") from error
    if end != len(fields) or (n_fields and listed != n_people):
        raise ValueError("a record does not hold the people that the header names")
    shared = _START.pack(place, n_alleles, both - listed + 1) + shared[_START.size :]
    return _Raw(offset, _LENGTHS.pack(len(shared), len(own)) + shared + own, calls)


def _for_one(fields: bytes, n_fields: int, n_people: int, n_alts: int) -> tuple[bytes, Calls | None, int]:
    """Return the fields with zeros for one person, the calls that the first would hold as GT, and where they end."""
    own, calls, place = b"", None, 0
    for number in range(n_fields):
        start, place = place, _integer(fields, place)[1]
        (count, kind), place = divmod(fields[place], 16), place + 1
        if count == _LONG_LIST:
            count, place = _integer(fields, place)
        own += fields[start:place] + bytes(count * _WIDTHS[kind])
        if not number and kind == _INT8 and count in (1, 2):
            calls = _calls(np.frombuffer(fields, np.int8, n_people * count, place).reshape(-1, count), n_alts)
        place += n_people * count * _WIDTHS[kind]
    return own, calls, place


def _calls(codes: np.ndarray, n_alts: int) -> Calls | None:
    try:
        return decoded_calls(codes, n_alts)
    except UnreadableError:
        return None  # cyvcf2 meets the same, and its error says where


def _integer(data: bytes, place: int) -> tuple[int, int]:
    """Return the typed integer that starts here, and where it ends."""
    end = place + 1 + _WIDTHS[data[place] % 16]
    return int.from_bytes(data[place + 1 : end], "little"), end
