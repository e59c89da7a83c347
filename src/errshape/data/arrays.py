"""Array types shared by the whole package."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray

from errshape.errors import InputError

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

LUMINANCE = np.array([0.2125, 0.7154, 0.0721])
"""The weights of red, green and blue in grey, for stimuli and for their attributes."""

_ONES_IN_BYTE = np.array([byte.bit_count() for byte in range(256)], np.uint8)


def as_array(values: Any, name: str) -> NDArray[Any]:
    """A caller's list, array, sparse matrix, table or tensor. Ragged lists give objects."""
    if hasattr(values, "detach"):  # NumPy has neither gradients nor bfloat16.
        values = values.detach().cpu()
        values = values.float() if str(values.dtype).endswith("bfloat16") else values
    try:
        return np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    except ValueError:
        return np.fromiter(values, object)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array ({error}).") from error


def as_frame(value: Any) -> Any:
    """A polars or Arrow table as a pandas frame, and anything else as it is."""
    return value.to_pandas() if hasattr(value, "schema") and hasattr(value, "to_pandas") else value


def end_to_end(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables of trials one under another, with labels in the order in which the tables have them.

    `pandas.concat` would turn categories that differ into objects. A column of labels is empty in
    the tables that lack it.
    """

    def column(name: str) -> Any:
        empty = pd.Index([], dtype=str)
        parts = [
            own[name].array if name in own else pd.Categorical.from_codes([-1] * len(own), empty)
            for own in tables
        ]
        if not isinstance(parts[0], pd.Categorical):
            return np.hstack(parts)
        texts = [part.rename_categories(part.categories.astype(str)) for part in parts]
        return pd.api.types.union_categoricals(texts)

    names = dict.fromkeys(name for table in tables for name in table)
    return pd.DataFrame({name: column(name) for name in names}, copy=False)


def is_text(values: pd.Index | NDArray[Any]) -> bool:
    """Before pandas 3, text has no type of its own."""
    return pd.api.types.infer_dtype(values, skipna=False) in ("string", "empty")


def count_ones(words: NDArray[np.unsignedinteger[Any]]) -> NDArray[np.uint8]:
    """The bits that are set in each number. NumPy has its own function only from version 2.

    Examples
    --------
    >>> count_ones(np.array([0, 5, 2**64 - 1], np.uint64)).tolist()
    [0, 2, 64]
    """
    if hasattr(np, "bitwise_count"):
        return np.bitwise_count(words)
    ones = _ONES_IN_BYTE[np.ascontiguousarray(words).view(np.uint8)]
    return sum(ones[..., at :: words.itemsize] for at in range(words.itemsize))  # type: ignore[return-value]


def sums_by(codes: Integers, values: ArrayLike | None, size: int = 0) -> Floats:
    """The sum of the values for each code, for at least ``size`` codes. Without values, counts."""
    return np.bincount(codes, values, size).astype(float, copy=False)


def row_sums(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers summed along the last axis. On a short one, ``sum`` takes a few times as long."""
    return np.einsum("...i->...", values)


def read_only(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A private copy that cannot be written to."""
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array
