"""Blocks in batches, each of which is coded as one `Sample` and computed on at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from errshape.data import BLOCK_KEYS, Block, Integers

Columns = Mapping[str, NDArray]

# Entries and matrix cells in a batch: enough to hide the cost of a call, few enough for the cache.
BATCH_SIZE = 60_000


def batches_of_blocks(
    blocks: Iterable[Block], kind: Callable[[Block], Hashable] = lambda _: None
) -> list[list[Block]]:
    """Blocks of one ``kind`` together. No result depends on which blocks share a batch."""
    by_kind: dict[Hashable, list[list[Block]]] = defaultdict(lambda: [[]])
    filled: dict[Hashable, int] = defaultdict(int)
    for block in blocks:
        # Subjects bring work that a single observer's blocks are spared. Dense matrices are padded
        # to the largest of their batch, so only those of like size go together.
        key = kind(block), block.subject.min() < block.subject.max(), block.classes.bit_length()
        if filled[key] >= BATCH_SIZE:
            by_kind[key].append([])
            filled[key] = 0
        by_kind[key][-1].append(block)
        filled[key] += len(block.count) + block.classes**2
    return [batch for own in by_kind.values() for batch in own]


def block_columns(
    blocks: Sequence[Block],
    parts: Sequence[Sequence[Block]],
    found: Sequence[Columns],
    types: Mapping[str, object],
) -> pd.DataFrame:
    """A row for each block, from each batch's columns. What a block lacks is NaN or empty text."""
    columns = {
        name: np.full(len(blocks), "", object) if kind == "str" else np.full(len(blocks), np.nan)
        for name, kind in types.items()
    }
    for places, own in zip(_places(blocks, parts), found, strict=True):
        for name in types.keys() & own.keys():
            columns[name][places] = own[name]
    return pd.DataFrame(columns, pd.Index(blocks, object)).astype(types)


def keyed_rows(
    blocks: Sequence[Block],
    parts: Sequence[Sequence[Block]],
    found: Sequence[Columns],
    types: Mapping[str, object],
) -> pd.DataFrame:
    """Each batch's rows in the order of ``blocks``, with the keys of their ``block`` in front."""
    filled = [pair for pair in zip(_places(blocks, parts), found, strict=True) if pair[1]]
    block = np.concatenate([np.empty(0, int), *(places[own["block"]] for places, own in filled)])
    order = np.argsort(block, kind="stable")
    keys = pd.DataFrame([each.key for each in blocks], columns=BLOCK_KEYS, dtype="str")
    table = keys.take(block[order]).reset_index(drop=True)
    for name, kind in types.items():
        values = np.concatenate([own[name] for _, own in filled] or [np.empty(0)])
        table[name] = pd.Series(values[order]).astype(kind)
    return table


def _places(blocks: Sequence[Block], parts: Sequence[Sequence[Block]]) -> list[Integers]:
    place = {block: number for number, block in enumerate(blocks)}
    return [np.array([place[block] for block in batch]) for batch in parts]
