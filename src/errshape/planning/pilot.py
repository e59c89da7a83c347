"""What is asked of a pilot, and how large it is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from errshape.data import UNKNOWN, Block, Trials
from errshape.data.codes import distinct_rows
from errshape.designs.components import Components, Size


@dataclass(frozen=True)
class Question:
    """What a row of a plan is about."""

    test: str
    """``groups`` for two groups like ``system``, ``phases`` for its subjects' change, ``changes``
    for two groups' changes, ``profile`` for what `analyze` reports, ``difference`` for two
    systems' likenesses to the reference, and ``gate`` for that of `diff`."""
    measure: str
    system: str
    other: str
    """What the system is compared with; empty for a value of its own."""
    experiment: str


Found = Iterator[tuple[Question, Components | str]]
"""Each question's components, or why the pilot cannot give them."""


def size_of(blocks: list[Block], trials: Trials) -> Size:
    """Of one system in one experiment. Where answers are no classes, all items are of one."""
    subjects, items, classes, answers = set(), [], [], 0.0
    for block in blocks:
        own, known = np.unique(block.subject), block.image != UNKNOWN
        seen = len(distinct_rows(block.image[known], block.subject[known])[1])
        shown = np.array([seen / len(own), len(np.unique(block.image[known]))])
        answers += block.trials / len(own)
        subjects.update(own.tolist())
        items.append(shown + block.count[~known].sum() / len(own))
        classes.append(len(np.unique(block.truth)) if trials.answers == "classes" else 1)
    each, every = np.sum(items, axis=0) / sum(classes)
    return Size(
        subjects=len(subjects),
        items=float(each),
        all_items=float(every),
        classes=float(np.mean(classes)),
        conditions=len(blocks),
        repeats=float(answers / each / sum(classes)),
    )
