"""The data types. Rows are stimuli and columns are responses, everywhere."""

from errshape.data.arrays import Floats, Integers, Mask, read_only, sums_by
from errshape.data.block import Block, split_blocks
from errshape.data.codes import UNKNOWN
from errshape.data.confusion import MAX_CLASSES, Confusion
from errshape.data.labels import label_order, label_text, listed
from errshape.data.record import Record
from errshape.data.trials import (
    BLOCK_KEYS,
    CONDITION_KEYS,
    MatrixLike,
    Probabilities,
    Source,
    Trials,
    TrialsLike,
)

__all__ = [
    "BLOCK_KEYS",
    "CONDITION_KEYS",
    "MAX_CLASSES",
    "UNKNOWN",
    "Block",
    "Confusion",
    "Floats",
    "Integers",
    "Mask",
    "MatrixLike",
    "Probabilities",
    "Record",
    "Source",
    "Trials",
    "TrialsLike",
    "label_order",
    "label_text",
    "listed",
    "read_only",
    "split_blocks",
    "sums_by",
]
