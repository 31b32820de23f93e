"""Find, decompress and decode input files, and notice those that were cut short. Also hiervar's own JSON."""

import glob
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, cast

from charset_normalizer import CharsetMatch, from_bytes
from zlib_ng import gzip_ng, zlib_ng

from hiervar.base.errors import InputError, suggestion

FilePath = str | os.PathLike[str]

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_ZSTD_START = bytes.fromhex("28b52ffd")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES = 1 << 18
# A pattern such as chr* catches these too.
_COMPANIONS = (".tbi", ".csi", ".index", ".log", ".md5", ".nosex", ".ids", "-meta.yaml", ".bgi", ".sample")
_COPY_AGAIN = "Copy or make the file again."


def existing_file(source: FilePath) -> Path:
    """Return the absolute path, so that a worker in another directory finds the same file."""
    path = Path(source).expanduser().absolute()
    if path.is_dir():
        raise InputError(f"{source} is a folder. Give a file.")
    if not path.exists():
        nearby = suggestion(path.name, sorted(os.listdir(path.parent))) if path.parent.is_dir() else "Check the folder."
        raise InputError(f"There is no file {source}. {nearby}")
    return path


def expand_pattern[T](source: T, what: str) -> list[T | str]:
    """Return the files that a pattern matches, without their indexes and logs. Anything else stands for itself."""
    pattern = os.path.expanduser(os.fsdecode(source)) if isinstance(source, str | os.PathLike) else ""
    if glob.escape(pattern) == pattern or os.path.exists(pattern):
        return [source]
    if not (matches := sorted(match for match in glob.glob(pattern) if not match.endswith(_COMPANIONS))):
        raise InputError(f"No {what} matches {source}. Check the folder and the pattern.")
    return [*matches]


def find_index(path: Path) -> Path | None:
    """Return the file's index, preferring the kind that htslib does."""
    return next(filter(Path.exists, [Path(f"{path}.csi"), Path(f"{path}.tbi")]), None)


def file_stamp(path: Path) -> tuple[str, int, int]:
    """Return a file's name, size and time of change, which stand in for content too large to read again."""
    return path.name, path.stat().st_size, path.stat().st_mtime_ns


def is_bgzip(start: bytes) -> bool:
    return start[:4] == _BGZF_END[:4] and start[12:14] == b"BC"


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """Open a plain, gzip, bgzip or Zstandard file. A failure while reading it becomes an InputError."""
    try:
        with path.open("rb") as raw:
            start = raw.peek(16)
            # A bgzip file cut between two blocks is still valid gzip. Only its end marker tells.
            if is_bgzip(start):
                raw.seek(max(0, path.stat().st_size - len(_BGZF_END)))
                if raw.read() != _BGZF_END:
                    raise InputError(f"{path.name} is cut short: it lacks bgzip's end marker. {_COPY_AGAIN}")
                raw.seek(0)
            if start.startswith(_ZSTD_START):
                import pyarrow

                yield BufferedReader(pyarrow.CompressedInputStream(raw, "zstd"))
            else:
                yield gzip_ng.GzipNGFile(fileobj=raw) if start[:2] == b"\x1f\x8b" else raw
    except (EOFError, zlib_ng.error, gzip_ng.BadGzipFile) as error:  # type: ignore[misc]  # zlib-ng's stubs
        raise InputError(f"{path.name} is cut short or damaged ({error}). {_COPY_AGAIN}") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error


def read_head(path: Path) -> bytes:
    """Return enough of a file's first lines to show its encoding and its format."""
    with open_bytes(path) as file:
        return file.read(_HEAD_BYTES) + file.readline(_HEAD_BYTES * 16)


def find_encoding(data: bytes, name: str) -> str:
    """Return the codec for a file, given all of it or its first lines."""
    return _decoded(data, name).encoding


def decode_text(data: bytes, name: str) -> str:
    """Return a file's text, with newlines for its line endings.

    It may be UTF-8, UTF-16 with a byte-order mark, or Windows-1252. Valid UTF-8 is always read as UTF-8.
    """
    return str(_decoded(data, name)).replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes, name: str) -> CharsetMatch:
    # With no sample to judge by, the library guesses nothing: a byte-order mark decides, then valid UTF-8.
    match = from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not text that hiervar can read. Save it as UTF-8 text or as an .xlsx workbook.")
    return match


def all_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file too large to hold, without their endings."""
    encoding = find_encoding(read_head(path), path.name).replace("utf_8", "utf_8_sig")  # drops any byte-order mark
    with open_bytes(path) as file, TextIOWrapper(cast(BinaryIO, file), encoding, "replace") as text:
        for line in text:
            yield line.rstrip("\n")


def write_json(content: Mapping[str, Any], path: Path) -> None:
    """Write a dictionary that may hold paths and NumPy values."""

    def plain(value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()

    path.write_text(json.dumps(content, indent=2, default=plain) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not the JSON that hiervar writes: {error}") from error
