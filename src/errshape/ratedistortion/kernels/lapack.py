"""SciPy's BLAS and LAPACK, callable from compiled code that can be cached.

A routine is linked by name. A ctypes pointer would be baked into the machine code, which numba
then refuses to cache. Matrices are in C order, so LAPACK's lower triangle is the upper one here.
"""

from typing import Any

import llvmlite.binding
import numba
from numba.extending import get_cython_function_address

LOWER = ord("L")
UNTRANSPOSED = ord("N")


def _routine(library: str, name: str, arguments: int) -> Any:
    symbol = f"errshape_{name}"
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(symbol, address)
    return numba.types.ExternalFunction(symbol, numba.void(*[numba.types.voidptr] * arguments))


dsyrk = _routine("blas", "dsyrk", 10)
dpotrf = _routine("lapack", "dpotrf", 5)
dsytrf = _routine("lapack", "dsytrf", 8)
dsytrs = _routine("lapack", "dsytrs", 9)
