"""The classes and items on which two systems of one condition are compared."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from errshape.data import UNKNOWN, Block, Floats, Integers, label_order
from errshape.data.codes import run_starts, sorted_unique
from errshape.signatures.overlap import MIN_SHARE

OFF_LIST, OTHER = -2, -1
"""The last two columns of a matrix: the commonest off-list answer, and any other or none."""


@dataclass(frozen=True, eq=False)
class CodedBlock:
    """A block's trials, coded by the classes of its condition. Each entry is ``count`` trials."""

    system: str
    row: Integers
    column: Integers
    count: Floats
    image: Integers
    subject: Integers
    repeats: bool = True
    """Whether a subject may have several trials of one image."""

    def on(self, shared: "Shared") -> "CodedBlock":
        """The shared trials, with the shared classes numbered afresh."""
        recode = np.full(max(self.row.max(), self.column.max()) + 3, OTHER)
        recode[shared.classes], recode[OFF_LIST] = np.arange(len(shared.classes)), OFF_LIST
        chosen = recode[self.row] >= 0
        if len(shared.images):
            chosen &= shared.has(self.image)
        kept = slice(None) if chosen.all() else np.flatnonzero(chosen)
        return replace(
            self,
            row=recode[self.row[kept]],
            column=recode[self.column[kept]],
            count=self.count[kept],
            image=self.image[kept],
            subject=self.subject[kept],
        )


@dataclass(frozen=True, eq=False)
class Shared:
    """What two systems both saw. Without ``images``, each is measured on its own."""

    classes: Integers
    images: Integers

    def has(self, image: Integers) -> NDArray[np.bool_]:
        """Which of these images are shared. Trials without an image cannot be told, and stay."""
        return self._listed.take(image + 1, mode="clip")

    @cached_property
    def _listed(self) -> NDArray[np.bool_]:
        """By code from UNKNOWN on. The last stands for all codes beyond."""
        listed = np.zeros(self.images[-1] + 3, bool)
        listed[0] = listed[self.images + 1] = True
        return listed


def shared_by(first: CodedBlock, second: CodedBlock) -> Shared | None:
    """None where the two have fewer than two classes in common."""
    sides = first, second
    size = max(side.row.max() for side in sides) + 1

    def shown_to_both(*rows: Integers) -> NDArray[np.bool_]:
        return np.logical_and(*(np.bincount(own, minlength=size) for own in rows))

    in_both = shown_to_both(first.row, second.row)
    seen = [sorted_unique(s.image[in_both[s.row] & (s.image != UNKNOWN)]) for s in sides]
    images = np.intersect1d(seen[0], seen[1], assume_unique=True)
    if len(images) < MIN_SHARE * min(map(len, seen)):
        images = images[:0]
    shared = Shared(np.flatnonzero(in_both), images)
    if 0 < len(images) < max(map(len, seen)):
        in_both = shown_to_both(*(side.row[shared.has(side.image)] for side in sides))
        shared = Shared(np.flatnonzero(in_both), images)
    return shared if len(shared.classes) >= 2 else None


def by_design(blocks: list[Block]) -> list[list[CodedBlock]]:
    """The systems of one condition, gathered where their subjects were shown the same trials.

    Those of one design are matched alike to any other system, and so are measured in one stack.
    """
    shown = {
        block.labels[code] for block in blocks for code in np.bincount(block.truth).nonzero()[0]
    }
    classes = {label: code for code, label in enumerate(sorted(shown, key=label_order))}
    designs = defaultdict(list)
    for block in blocks:
        answers = _coded(block, classes)
        subject = answers.subject - answers.subject.min()
        trial = ((answers.image + 1) * len(classes) + answers.row) * (subject.max() + 1) + subject
        order = np.argsort(trial)
        first = np.flatnonzero(run_starts(trial[order]))
        trials, counts = trial[order[first]], np.add.reduceat(answers.count[order], first)
        repeats = bool(((counts > 1) & (answers.image[order[first]] != UNKNOWN)).any())
        key = subject.max(), trials.tobytes(), counts.round(6).tobytes()
        designs[key].append(replace(answers, repeats=repeats))
    return list(designs.values())


def _coded(block: Block, classes: dict[str, int]) -> CodedBlock:
    # The last code is that of an unanswered trial.
    recode = np.array([*(classes.get(label, OTHER) for label in block.labels), OTHER])
    if len(block.labels) > block.classes:
        off_list = [label for label in block.off_list if label not in classes]
        recode[[block.labels.index(label) for label in off_list[:1]]] = OFF_LIST
    kept = block.count > 0
    row, image = recode[block.truth[kept]], block.image[kept].astype(np.int64)
    # A class that is shown by one image is that image, so its trials are what was sampled.
    pictures = sorted_unique((image * len(classes) + row)[image != UNKNOWN])
    one_image = np.bincount(pictures % len(classes), minlength=len(classes)) == 1
    image[one_image[row]] = UNKNOWN
    column = recode[block.response[kept]]
    return CodedBlock(block.system, row, column, block.count[kept], image, block.subject[kept])
