"""The classes and items on which two systems of one condition are compared."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from errshape.data import UNKNOWN, Block, Floats, Integers, label_order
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
        kept = recode[self.row] >= 0
        if len(shared.images):
            kept &= shared.has(self.image)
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
        place = np.searchsorted(self.images, image)
        return (self.images.take(place, mode="clip") == image) | (image == UNKNOWN)


def shared_by(first: CodedBlock, second: CodedBlock) -> Shared | None:
    """None where the two have fewer than two classes in common."""
    classes = np.intersect1d(first.row, second.row)
    seen = [np.unique(side.image[np.isin(side.row, classes)]) for side in (first, second)]
    images = np.setdiff1d(
        np.intersect1d(seen[0], seen[1], assume_unique=True), UNKNOWN, assume_unique=True
    )
    if len(images) < MIN_SHARE * min(map(len, seen)):
        images = images[:0]
    if len(images):
        has = Shared(classes, images).has
        classes = np.intersect1d(first.row[has(first.image)], second.row[has(second.image)])
    return Shared(classes, images) if len(classes) >= 2 else None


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
        trials, which = np.unique(trial, return_inverse=True)
        counts = np.bincount(which, answers.count)
        repeats = bool((counts[which[answers.image != UNKNOWN]] > 1).any())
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
    one_image = np.bincount(row[np.unique(image, return_index=True)[1]], minlength=len(classes))
    image[one_image[row] == 1] = UNKNOWN
    column = recode[block.response[kept]]
    return CodedBlock(block.system, row, column, block.count[kept], image, block.subject[kept])
