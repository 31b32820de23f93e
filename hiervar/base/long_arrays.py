"""Arrays and tables with a row for each variant. Large ones lie in temporary files, which go when they do.

Nothing with a row for each person belongs here, since users are told that the files hold no such data.
"""

import math
import mmap
import tempfile
import threading
from collections.abc import Buffer, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import DTypeLike, NDArray

from hiervar.base.series import in_one_piece

LARGE_BYTES = 30_000_000
PAGING_INTERVAL = 0.1  # seconds
_BLOCK = 1 << 22  # bytes

_mapped: WeakSet[mmap.mmap] = WeakSet()
_listing = threading.Lock()


def long_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) < LARGE_BYTES:
        return np.zeros(shape, dtype)
    # The zeros are really written. In a file with holes, a full disk would kill the process at some later write.
    (room,) = _in_file([[bytes(_BLOCK)] * (size // _BLOCK) + [bytes(size % _BLOCK)]])
    return np.frombuffer(room, dtype).reshape(shape)


def long_array(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Put arrays of one type end to end."""
    if sum(part.nbytes for part in parts) < LARGE_BYTES:
        return np.concatenate(parts)
    (room,) = _in_file([map(_as_bytes, parts)])
    return np.frombuffer(room, parts[0].dtype).reshape(-1, *parts[0].shape[1:])


def long_table(*parts: pd.DataFrame) -> pd.DataFrame:
    """Put tables end to end, with their text `in_one_piece`."""
    if sum(part.size for part in parts) * 8 < LARGE_BYTES or not parts[0].columns.is_unique:
        return in_one_piece(pd.concat(parts))
    types = pd.concat([part.dtypes for part in parts], axis=1)
    numbers = [name for name, own in types.iterrows() if set(map(str, own)) in ({"float64"}, {"int64"})]
    others = pd.concat([part.drop(columns=numbers) for part in parts])
    texts = others.loc[:, others.dtypes == "str"]
    if not (numbers or texts.shape[1]):
        return others
    rooms = _in_file(
        [
            *([_as_bytes(part[name].to_numpy()) for part in parts] for name in numbers),
            *(map(_as_stream, [text]) for _, text in texts.items()),
        ]
    )
    columns: dict[Any, Any] = {name: column.array for name, column in others.items()}
    for name, room in zip([*numbers, *texts.columns], rooms, strict=True):
        if name in texts:
            columns[name] = pd.array(pyarrow.ipc.open_stream(room).read_all()[0], "str")
        else:
            columns[name] = np.frombuffer(room, parts[0][name].dtype)
    return pd.DataFrame({name: columns[name] for name in types.index}, others.index, copy=False)


@contextmanager
def paging_out() -> Iterator[None]:
    """Keep handing the files' pages to the system's cache, which holds them only while it has room.

    Left alone they would count as the process's own, and many batch systems end a job by that count.
    """

    def keep_paging() -> None:
        while not done.wait(PAGING_INTERVAL):
            _page_out()

    done, thread = threading.Event(), threading.Thread(target=keep_paging, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _page_out() -> None:
    with _listing:
        for mapped in _mapped:
            mapped.madvise(mmap.MADV_DONTNEED)


def _in_file(contents: Iterable[Iterable[Buffer]]) -> list[memoryview]:
    """Write each content's pieces to one file without a name, and return a view of each."""
    spans = []
    try:
        with tempfile.TemporaryFile() as file:
            for pieces in contents:
                file.write(bytes(-file.tell() % 64))  # for alignment
                start = file.tell()
                file.writelines(pieces)
                spans.append(slice(start, file.tell()))
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0)
    except OSError as error:
        where = f"A temporary file in {tempfile.gettempdir()} could not be written ({error.strerror})"
        raise OSError(f"{where}. Set TMPDIR to a folder with more room.") from error
    with _listing:
        _mapped.add(mapped)
    return [memoryview(mapped)[span] for span in spans]


def _as_bytes(values: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8).data


def _as_stream(text: pd.Series) -> pyarrow.Buffer:
    table, sink = pyarrow.table({"": text}).combine_chunks(), pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue()
