"""How the kernels are compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def entry_point(kernel: Kernel) -> Kernel:
    """A kernel that Python calls. Its cache holds the kernels that it calls in turn."""
    compiled = _compiled(kernel)
    with suppress(RuntimeError):  # No folder is writable, so every run compiles.
        compiled._cache = _Cache(kernel)
    return compiled


class _Cache(FunctionCache):
    """A cache that starts afresh where a full disk or a kill has left its files cut short."""

    def load_overload(self, sig: object, target_context: object) -> object:
        # numba would first import all that its compiler needs, which takes longer than the loading.
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
        except (EOFError, UnpicklingError):
            self.flush()
        return None

    def _index_key(self, sig: object, codegen: object) -> tuple[object, ...]:
        """numba watches only the entry point's own file, and would miss a change in another."""
        sources = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
        return *super()._index_key(sig, codegen), zlib.crc32(sources)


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
        "_nrt": False,  # Callers make all arrays, so there are no references to count.
    }
    return numba.njit(**options)(kernel)
