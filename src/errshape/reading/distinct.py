"""The distinct names in a column of text, in little memory even where they are millions."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from errshape.data import Integers

MOST_HASHED = 1_000_000
"""Arrow's hash table takes about 180 bytes a name. Sorting is slower, and needs only a copy."""
SAMPLE = 1000


def encode(names: pa.Array) -> tuple[Integers, pa.Array]:
    """The distinct names, and before them each entry's place among those."""
    if len(names) > MOST_HASHED:
        if is_sorted(names):
            return np.arange(len(names), dtype=np.int32), names
        if _estimate_distinct(names) > MOST_HASHED:
            return encode_sorted(names)
    encoded = names.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def encode_sorted(names: pa.Array) -> tuple[Integers, pa.Array]:
    """The same, with the distinct names in the order of their bytes."""
    places = np.arange(len(names), dtype=np.int32)
    if is_sorted(names):
        return places, names
    order = pc.sort_indices(names).to_numpy()
    names = names.take(order)
    is_new = np.append(True, pc.not_equal(names[1:], names[:-1]))
    places[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return places, names if is_new.all() else names.filter(is_new)


def is_sorted(names: pa.Array) -> bool:
    """Whether the names rise strictly, and so are distinct."""
    return not pc.greater_equal(names[:-1], names[1:]).true_count


def _estimate_distinct(names: pa.Array) -> float:
    """A name that occurs k times adds 1/k at each, so the sum of 1/k over a sample scales up."""
    sample = names.take(np.linspace(0, len(names) - 1, SAMPLE).astype(int))
    found = pc.index_in(names, sample).drop_null().to_numpy()
    times = np.bincount(found)[pc.index_in(sample, sample).to_numpy()]
    return len(names) * float(np.mean(1 / times))
