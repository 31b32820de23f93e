"""Keep a large study's memory small: put its long arrays in temporary files, and give back what has been freed."""

import ctypes
import math
import mmap
import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import DTypeLike, NDArray

LARGE_BYTES = 30_000_000
PAGING_INTERVAL = 0.1  # seconds

_mapped: WeakSet[mmap.mmap] = WeakSet()
_listing = threading.Lock()


def give_back_memory() -> None:
    """Arrow and the C library both keep what small arrays have freed, which for an exome is a third of the memory."""
    pyarrow.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # macOS has none, and needs none
        trim(0)


def long_array(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """As `np.empty`, but a large array lies in a file without a name, which goes when the array does."""
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) < LARGE_BYTES:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        try:
            if hasattr(os, "posix_fallocate"):  # or a full disk would kill the process at some later write
                os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            where = f"{error.strerror} for temporary files in {tempfile.gettempdir()}"
            raise OSError(f"{where}. Set TMPDIR to a folder with more room") from error
        mapped = mmap.mmap(file.fileno(), size)
    with _listing:
        _mapped.add(mapped)
    return np.frombuffer(mapped, dtype).reshape(shape)


def stacked_arrays(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Put arrays end to end in a `long_array`."""
    return np.concatenate(parts, out=long_array((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype))


def stacked_tables(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """As `pd.concat`, with the plain numbers in one `long_array`."""
    if (rows := sum(map(len, parts))) * parts[0].shape[1] * 8 < LARGE_BYTES:
        return pd.concat(parts)
    types = pd.concat([part.dtypes for part in parts], axis=1)
    plain = [name for name, own in types.iterrows() if set(map(str, own)) in ({"float64"}, {"int64"})]
    others = pd.concat([part.drop(columns=plain) for part in parts])
    columns: dict[Any, Any] = {name: column.array for name, column in others.items()}
    for name, room in zip(plain, long_array((len(plain), rows)), strict=True):
        pieces = [part[name].to_numpy() for part in parts]
        columns[name] = np.concatenate(pieces, out=room.view(pieces[0].dtype))
    return pd.DataFrame({name: columns[name] for name in types.index}, others.index, copy=False)


@contextmanager
def paging_out() -> Iterator[None]:
    """Keep handing the pages of long arrays to the system's file cache, which holds them only while it has room.

    Left alone they would count as the process's own, and Dask and many batch systems end a job by that count.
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
