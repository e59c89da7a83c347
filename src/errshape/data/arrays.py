"""Array types shared by the whole package."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from errshape.errors import InputError

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

LUMINANCE = np.array([0.2125, 0.7154, 0.0721])
"""The weights of red, green and blue in grey, for stimuli and for their attributes."""


def as_array(values: Any, name: str) -> NDArray[Any]:
    """A caller's array, list or tensor."""
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        remedy = (
            "Give all its rows one length."
            if isinstance(error, ValueError)
            else "For a tensor, pass tensor.detach().float().cpu()."
        )
        raise InputError(f"{name} cannot be read as an array. {remedy} ({error})") from error


def read_only(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A private copy that cannot be written to."""
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array
