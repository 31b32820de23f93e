"""When memory is freed, and given back to the system."""

import ctypes
import gc


def collect_seldom() -> None:
    """For hiervar's own processes. Each search for cycles visits all that the libraries hold, and finds little."""
    gc.set_threshold(200_000, 20, 100)


def give_back_memory() -> None:
    """Arrow and the C library both keep what small arrays have freed, which for an exome is a third of the memory."""
    import pyarrow  # the command line starts without it

    pyarrow.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # macOS has none, and needs none
        trim(0)
