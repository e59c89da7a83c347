"""Handing freed memory back to the system."""

import ctypes
import platform

import pyarrow as pa


def release_memory() -> None:
    """Allocators keep what a thread has freed for that thread, so the peaks of stages would add."""
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
