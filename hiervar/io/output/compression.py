"""Deflate through zlib-ng, which is several times as quick as the zlib in Arrow, HDF5 and htslib."""

import struct
from collections.abc import Buffer, Iterable, Iterator

from zlib_ng import zlib_ng

_LEVEL = 2  # 1 gives files half as large again, and higher levels gain a few percent
_GZIP, _BARE = 31, -15  # zlib's codes for what surrounds the data
_BGZF_TEXT = 0xFF00  # bytes in a block, which then fits in 64 KiB however badly it compresses
_BGZF_START = bytes.fromhex("1f8b08040000000000ff060042430200")


def deflated(data: Buffer) -> bytes:
    """Return a zlib stream, as HDF5 stores a chunk."""
    return zlib_ng.compress(memoryview(data), _LEVEL)


def gzip_member(text: Buffer) -> bytes:
    """Return gzip that can be read alone. Members in a row are one gzip file."""
    return zlib_ng.compress(memoryview(text), _LEVEL, _GZIP)


def bgzipped(texts: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the blocks of a bgzip file, which do not depend on how its text is divided."""
    left = memoryview(b"")
    for text in texts:
        left = memoryview(bytes(left) + text)
        while len(left) > _BGZF_TEXT:
            yield _bgzf_block(left[:_BGZF_TEXT])
            left = left[_BGZF_TEXT:]
    yield _bgzf_block(left)
    yield _bgzf_block(memoryview(b""))  # the mark of a complete file


def _bgzf_block(text: memoryview) -> bytes:
    body = zlib_ng.compress(text, _LEVEL + 1, _BARE)
    end = struct.pack("<II", zlib_ng.crc32(text), len(text))
    size = len(_BGZF_START) + 2 + len(body) + len(end)
    return _BGZF_START + struct.pack("<H", size - 1) + body + end
