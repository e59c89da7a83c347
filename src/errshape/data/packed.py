"""Smaller pickles of trials, which are copied to a worker process for each task."""

from typing import Any, ClassVar

import numpy as np


class Packed:
    """A dataclass that pickles an array of small whole numbers in one byte each."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getstate__(self) -> dict[str, tuple[Any, np.dtype | None]]:
        return {name: _in_bytes(getattr(self, name)) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, tuple[Any, np.dtype | None]]) -> None:
        for name, (value, kind) in state.items():
            object.__setattr__(self, name, value if kind is None else value.astype(kind))


def _in_bytes(value: Any) -> tuple[Any, np.dtype | None]:
    """The value, and the type to give back to it if that was changed."""
    if isinstance(value, np.ndarray) and value.itemsize > 1:
        with np.errstate(invalid="ignore"):
            if ((small := value.astype(np.int8)) == value).all():
                return small, value.dtype
    return value, None
