"""A VCF's lines, which run to megabytes, with the offsets at which a bgzipped file can be read again."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hiervar.io.bgzip import BGZIP_HEADER, bgzip_blocks
from hiervar.io.files import is_bgzip, open_bytes

NO_OFFSET = -1
_BLOCK = 1 << 18  # small enough to stay in the processor's cache


def blocks_from(path: Path, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield each block's offset, and its text. Only bgzip has offsets, from which reading can start.

    They are BGZF's virtual offsets: 65,536 times the block's address, plus the position in its text.
    """
    with open_bytes(path) as file, path.open("rb") as raw:
        if is_bgzip(raw.peek(BGZIP_HEADER)):
            yield from bgzip_blocks(raw, offset)
        else:
            yield from ((NO_OFFSET, block) for block in iter(lambda: file.read(_BLOCK), b""))


def long_lines(path: Path, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield each line's offset, and the line with its ending."""
    return _split(blocks_from(path, offset))


def lines_at(path: Path, offsets: Iterable[int]) -> Iterator[bytes]:
    """Yield the line at each offset, and seek only where it is not the next one."""
    lines: Iterator[tuple[int, bytes]] = iter(())
    for offset in offsets:
        found, line = next(lines, (NO_OFFSET, b""))
        if found != offset:
            lines = long_lines(path, offset)
            _, line = next(lines, (NO_OFFSET, b""))
        yield line


def _split(blocks: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    parts: list[memoryview] = []
    for block_offset, block in blocks:
        view, start = memoryview(block), 0
        while start < len(block):
            if not parts:
                offset = block_offset + start * (block_offset != NO_OFFSET)
            end = block.find(b"\n", start) + 1
            parts.append(view[start : end or None])
            if not end:
                break
            yield offset, b"".join(parts)
            parts, start = [], end
    if parts:
        yield offset, b"".join(parts)
