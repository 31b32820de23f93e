"""Lines of up to many megabytes, on which a file's own iterator and tabix are slow."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from zlib_ng import zlib_ng

from hiervar.io.files import is_bgzip, open_bytes

NO_PLACE = -1
_BLOCK = 1 << 18  # small enough to stay in the processor's cache
_BGZIP_HEADER = 18  # its last two bytes hold the size of the block, less one
_WITHIN_BLOCK = 1 << 16
_GZIP = 31  # zlib's code for a stream with gzip's header and checksum


def long_lines(path: Path, place: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield each line's place, and the line with its ending. Only bgzip has places, from which reading can start.

    A place is BGZF's virtual offset: 65,536 times the block's address, plus the position in its text.
    """
    with open_bytes(path) as file, path.open("rb") as raw:
        if is_bgzip(raw.peek(_BGZIP_HEADER)):
            yield from _split(_bgzip_blocks(raw, place))
        else:
            blocks = ((0, block) for block in iter(lambda: file.read(_BLOCK), b""))
            yield from ((NO_PLACE, line) for _, line in _split(blocks))


def lines_at(path: Path, places: Iterable[int]) -> Iterator[bytes]:
    """Yield the line at each place, and seek only where it is not the next one."""
    lines: Iterator[tuple[int, bytes]] = iter(())
    for place in places:
        found, line = next(lines, (NO_PLACE, b""))
        if found != place:
            lines = long_lines(path, place)
            _, line = next(lines, (NO_PLACE, b""))
        yield line


def _bgzip_blocks(raw: BinaryIO, place: int) -> Iterator[tuple[int, bytes]]:
    address, skipped = divmod(place, _WITHIN_BLOCK)
    raw.seek(address)
    while header := raw.read(_BGZIP_HEADER):
        size = int.from_bytes(header[-2:], "little") + 1
        if not is_bgzip(header) or size < _BGZIP_HEADER:
            raise EOFError(f"no bgzip block starts at byte {address:,}")
        text = zlib_ng.decompress(header + raw.read(size - _BGZIP_HEADER), _GZIP, _WITHIN_BLOCK)
        yield address * _WITHIN_BLOCK + skipped, text[skipped:]
        address, skipped = address + size, 0


def _split(blocks: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    parts: list[memoryview] = []
    for block_place, block in blocks:
        view, start = memoryview(block), 0
        while start < len(block):
            if not parts:
                place = block_place + start
            end = block.find(b"\n", start) + 1
            parts.append(view[start : end or None])
            if not end:
                break
            yield place, b"".join(parts)
            parts, start = [], end
    if parts:
        yield place, b"".join(parts)
