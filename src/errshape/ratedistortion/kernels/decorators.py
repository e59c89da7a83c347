"""How the kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def entry_point(kernel: Kernel) -> Kernel:
    """A kernel that Python calls. Its cache holds the kernels that it calls in turn.

    numba watches only this kernel's file: touch it after editing a kernel in another.
    """
    try:
        return _compiled(kernel, cache=True)
    except RuntimeError:  # No folder is writable, so every run compiles.
        return _compiled(kernel)


def inner(kernel: Kernel) -> Kernel:
    """A kernel that only other kernels call; without a Python wrapper it compiles faster.

    It is inlined, or the run that compiles would call a copy that rounds unlike the cached one.
    """
    return _compiled(kernel, no_cpython_wrapper=True, forceinline=True)


def _compiled(kernel: Callable[..., Any], **options: Any) -> Any:
    options |= {
        "nogil": True,
        "error_model": "numpy",
        # Sums may be reordered for SIMD, but NaN and infinity keep their meaning.
        "fastmath": {"contract", "reassoc", "nsz", "arcp"},
        "no_cfunc_wrapper": True,
    }
    return numba.njit(**options)(kernel)
