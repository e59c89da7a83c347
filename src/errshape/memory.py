"""Memory in processes of our own, and handing freed memory back to the system."""

import ctypes
import gc
import os
import platform

GLIBC = platform.libc_ver()[0] == "glibc"
# Options of glibc's mallopt.
TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8


def tune_memory() -> None:
    """For the command and its workers. A user's own process keeps its settings."""
    # Imports and figures make many objects that live to the end. Sweeping them again and again
    # would take a quarter of a short run.
    gc.set_threshold(1_000_000)
    # Arrays then take the memory that any thread has freed, and not fresh pages from the system.
    options = {ARENA_MAX: 1, MMAP_THRESHOLD: 2**25, TRIM_THRESHOLD: 2**27}
    for option, value in options.items() if GLIBC else ():
        ctypes.CDLL(None).mallopt(option, value)
    # Arrow's own allocator would keep a second store of freed memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def release_memory() -> None:
    """Allocators keep what one stage has freed, even where the next cannot use it."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    if GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
