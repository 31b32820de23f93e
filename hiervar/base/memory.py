"""Give freed memory back to the system."""

import ctypes

import pyarrow


def give_back_memory() -> None:
    """Arrow and the C library both keep what small arrays have freed, which for an exome is a third of the memory."""
    pyarrow.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # macOS has none, and needs none
        trim(0)
