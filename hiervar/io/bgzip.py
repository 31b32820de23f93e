"""Read a bgzipped file from a virtual offset: 65,536 times a block's address, plus a position in its text."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from zlib_ng import zlib_ng

from hiervar.io.files import is_bgzip

BGZIP_HEADER = 18  # its last two bytes hold the size of the block, less one
_WITHIN_BLOCK = 1 << 16
_GZIP = 31  # zlib's code for a stream with gzip's header and checksum


def bytes_at(path: Path, offset: int, size: int) -> bytes:
    """Return up to `size` bytes of a bgzipped file's text. An offset that is not in the file raises EOFError."""
    if offset // _WITHIN_BLOCK > path.stat().st_size:
        raise EOFError("the offset is past the end of the file")
    text = b""
    with path.open("rb") as raw:
        blocks = bgzip_blocks(raw, offset)
        while len(text) < size and (block := next(blocks, None)):
            text += block[1]
    return text[:size]


def bgzip_blocks(raw: BinaryIO, offset: int) -> Iterator[tuple[int, bytes]]:
    # Reading a VCF this way takes about half the time that it takes through pysam.BGZFile.
    address, skipped = divmod(offset, _WITHIN_BLOCK)
    raw.seek(address)
    while header := raw.read(BGZIP_HEADER):
        size = int.from_bytes(header[-2:], "little") + 1
        if not is_bgzip(header) or size < BGZIP_HEADER:
            raise EOFError(f"no bgzip block starts at byte {address:,}")
        text = zlib_ng.decompress(header + raw.read(size - BGZIP_HEADER), _GZIP, _WITHIN_BLOCK)
        if skipped > len(text):
            raise EOFError(f"the bgzip block at byte {address:,} is too short")
        yield address * _WITHIN_BLOCK + skipped, text[skipped:]
        address, skipped = address + size, 0
