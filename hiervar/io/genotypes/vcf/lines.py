"""A VCF's lines, which run to megabytes, with the offsets at which a bgzipped file can be read again."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from zlib_ng import zlib_ng

from hiervar.io.files import is_bgzip, open_bytes

NO_OFFSET = -1
_BLOCK = 1 << 18  # small enough to stay in the processor's cache
_BGZIP_HEADER = 18  # its last two bytes hold the size of the block, less one
_WITHIN_BLOCK = 1 << 16
_GZIP = 31  # zlib's code for a stream with gzip's header and checksum


def long_lines(path: Path, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield each line's offset, and the line with its ending. Only bgzip has offsets, from which reading can start.

    They are BGZF's virtual offsets: 65,536 times the block's address, plus the position in its text.
    """
    with open_bytes(path) as file, path.open("rb") as raw:
        if is_bgzip(raw.peek(_BGZIP_HEADER)):
            yield from _split(_bgzip_blocks(raw, offset))
        else:
            blocks = ((0, block) for block in iter(lambda: file.read(_BLOCK), b""))
            yield from ((NO_OFFSET, line) for _, line in _split(blocks))


def lines_at(path: Path, offsets: Iterable[int]) -> Iterator[bytes]:
    """Yield the line at each offset, and seek only where it is not the next one."""
    lines: Iterator[tuple[int, bytes]] = iter(())
    for offset in offsets:
        found, line = next(lines, (NO_OFFSET, b""))
        if found != offset:
            lines = long_lines(path, offset)
            _, line = next(lines, (NO_OFFSET, b""))
        yield line


def bytes_at(path: Path, offset: int, size: int) -> bytes:
    """Return up to `size` bytes of a bgzipped file's text. An offset that is not in the file raises EOFError."""
    if offset // _WITHIN_BLOCK > path.stat().st_size:
        raise EOFError("the offset is past the end of the file")
    text = b""
    with path.open("rb") as raw:
        blocks = _bgzip_blocks(raw, offset)
        while len(text) < size and (block := next(blocks, None)):
            text += block[1]
    return text[:size]


def _bgzip_blocks(raw: BinaryIO, offset: int) -> Iterator[tuple[int, bytes]]:
    # Reading a VCF this way takes about half the time that it takes through pysam.BGZFile.
    address, skipped = divmod(offset, _WITHIN_BLOCK)
    raw.seek(address)
    while header := raw.read(_BGZIP_HEADER):
        size = int.from_bytes(header[-2:], "little") + 1
        if not is_bgzip(header) or size < _BGZIP_HEADER:
            raise EOFError(f"no bgzip block starts at byte {address:,}")
        text = zlib_ng.decompress(header + raw.read(size - _BGZIP_HEADER), _GZIP, _WITHIN_BLOCK)
        if skipped > len(text):
            raise EOFError(f"the bgzip block at byte {address:,} is too short")
        yield address * _WITHIN_BLOCK + skipped, text[skipped:]
        address, skipped = address + size, 0


def _split(blocks: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    parts: list[memoryview] = []
    for block_offset, block in blocks:
        view, start = memoryview(block), 0
        while start < len(block):
            if not parts:
                offset = block_offset + start
            end = block.find(b"\n", start) + 1
            parts.append(view[start : end or None])
            if not end:
                break
            yield offset, b"".join(parts)
            parts, start = [], end
    if parts:
        yield offset, b"".join(parts)
