"""Trials arranged by what was sampled independently: images where they are known, else trials."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from errshape.data import UNKNOWN, Block, Floats, Integers, Mask, sums_by
from errshape.data.codes import dense_codes, joint_code, run_starts

SUBJECT_FOLDS = 10
MARKS = ("right", "wrong")
"""The labels of a sample whose items have no classes. All its trials are in the first row."""
NO_CLASS = ""
"""The label that `Sample.with_refusals` gives to answers that are none of the classes."""
_ENTRIES = ("row", "column", "count", "image", "subject", "unit", "entry")


def subject_folds(subject: Integers) -> tuple[Integers, int]:
    """Subjects dealt into folds in the order of their codes, and the number of folds."""
    place = np.cumsum(np.bincount(subject + 1) > 0) - 1
    return place[subject + 1] % SUBJECT_FOLDS, min(int(place[-1]) + 1, SUBJECT_FOLDS)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    """Entries that each stand for ``count`` trials of class ``row`` with response ``column``.

    A *unit* is an image with all its trials. An entry without an image is a unit by itself that
    stands for ``count`` independent *copies* of one trial, so a count table is never expanded.
    Entries are in the order of their rows, and those of a unit are together.

    A sample may hold many blocks. Their labels then follow one another, so that their matrices lie
    along the diagonal of one sparse matrix, and one NumPy call serves them all.
    """

    labels: tuple[str, ...]
    row: Integers
    column: Integers
    count: Floats
    image: Integers
    subject: Integers
    unit: Integers
    entry: Integers
    """A code for each entry, which no other block's sample has."""
    starts: Integers
    """Where each block's labels begin, and then where the last block's end."""
    experiments: tuple[str, ...]
    single_images: Integers
    """For each block, the classes that were shown by one image, several times."""

    @classmethod
    def of(cls, *blocks: Block) -> "Sample":
        """All the trials of one block or of several, unanswered and off-list ones too."""
        labels, rows, columns = zip(*map(_coded, blocks), strict=True)
        starts = np.cumsum([0, *map(len, labels)])
        offset = np.repeat(starts[:-1], [len(block.count) for block in blocks])
        column = np.concatenate(columns)
        sample = cls.from_codes(
            tuple(chain.from_iterable(labels)),
            np.concatenate(rows) + offset,
            np.where(column == UNKNOWN, UNKNOWN, column + offset),
            np.concatenate([block.count for block in blocks]),
            np.concatenate([_images(block) for block in blocks]),
            np.concatenate([block.subject for block in blocks]),
            starts,
        )
        digests = (
            hashlib.sha256(repr(block.key).encode() + subjects.tobytes()).digest()
            for block, subjects in zip(blocks, sample.subjects_by_block, strict=True)
        )
        first = np.array([int.from_bytes(digest[:8]) >> 2 for digest in digests])
        entry = sample.entry + (sample.entry_starts[:-1] - first)[sample.block]
        return replace(sample, entry=entry, experiments=tuple(b.experiment for b in blocks))

    @classmethod
    def from_codes(
        cls,
        labels: tuple[str, ...],
        row: Integers,
        column: Integers,
        count: Floats,
        image: Integers,
        subject: Integers,
        starts: Integers | None = None,
    ) -> "Sample":
        """Find the units. Within a block, an image's code must belong to one row."""
        starts = np.array([0, len(labels)]) if starts is None else starts
        # One order, with like entries merged, so that no random draw depends on the order of rows.
        key = joint_code(row, image, subject, column)
        order = np.argsort(key)
        if not count.all():
            order = order[count[order] > 0]
        firsts, count = np.flatnonzero(run_starts(key[order])), count[order]
        if len(firsts) < len(order):
            order, count = order[firsts], np.add.reduceat(count, firsts)
        row, column, image, subject = (
            np.asarray(codes[order], np.intp) for codes in (row, column, image, subject)
        )
        new = run_starts(row) | run_starts(image)
        # A class with one image is that image, so its trials are what was sampled.
        alone = np.bincount(row[new & (image != UNKNOWN)], minlength=len(labels)) == 1
        repeated = alone
        if alone.any():
            image[alone[row]] = UNKNOWN
            repeated = alone & (sums_by(row, count, len(labels)) > 1)
        return cls(
            labels=labels,
            row=row,
            column=column,
            count=count,
            image=image,
            subject=subject,
            unit=np.cumsum(new | (image == UNKNOWN)) - 1,
            entry=-1 - np.arange(len(row)),
            starts=starts,
            experiments=("",) * (len(starts) - 1),
            single_images=np.diff(np.append(0, np.cumsum(repeated))[starts]),
        )

    def subset(self, chosen: Mask) -> "Sample":
        if chosen.all():
            return self
        kept = np.flatnonzero(chosen)
        return replace(self, **{name: getattr(self, name)[kept] for name in _ENTRIES})

    def matrices(self, classes: Sequence[int] | Integers) -> "Sample":
        """The trials of the confusion matrices, which have each block's first so many labels."""
        if np.array_equal(classes, self.sizes):
            return self.subset(self.column != UNKNOWN)
        kept = self.label_place < np.asarray(classes)[self.label_block]
        recode = np.append(np.where(kept, np.cumsum(kept) - 1, UNKNOWN), UNKNOWN)
        labels = tuple(np.array(self.labels, object)[kept])
        starts, row, column = np.cumsum([0, *classes]), recode[self.row], recode[self.column]
        coded = replace(self, labels=labels, starts=starts, row=row, column=column)
        return coded.subset((row != UNKNOWN) & (column != UNKNOWN))

    def with_refusals(self) -> "Sample":
        """All trials, as square matrices in which a refusal is an answer.

        Unanswered trials, and responses that are never the truth, become one last label of their
        block, `NO_CLASS`, whose row is empty. A block without any has no such label.
        """
        shown = self.totals > 0
        refused = ~np.append(shown, False)[self.column]
        if shown.all() and not refused.any():
            return self
        extra = self.by_block(refused) > 0
        ends = np.cumsum(sums_by(self.label_block, shown, self.blocks).astype(np.intp) + extra)
        code = np.cumsum(shown) - 1 + (np.cumsum(extra) - extra)[self.label_block]
        labels = np.full(ends[-1], NO_CLASS, object)
        labels[code[shown]] = np.array(self.labels, object)[shown]
        column = np.where(refused, ends[self.block] - 1, code[self.column])
        starts = np.append(0, ends)
        return replace(self, labels=tuple(labels), starts=starts, row=code[self.row], column=column)

    def __getitem__(self, block: int) -> "Sample":
        """One block's own sample."""
        if self.blocks == 1:
            return self
        (first, last), entries = self.starts[block : block + 2], self.entry_starts[block:]
        own = {name: getattr(self, name)[entries[0] : entries[1]] for name in _ENTRIES}
        own["row"], own["unit"] = own["row"] - first, own["unit"] - own["unit"][:1]
        own["column"] = np.maximum(own["column"] - first, UNKNOWN)
        return Sample(
            labels=self.labels[first:last],
            starts=np.array([0, last - first]),
            experiments=self.experiments[block : block + 1],
            single_images=self.single_images[block : block + 1],
            **own,
        )

    @property
    def blocks(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Integers:
        """The number of labels of each block."""
        return np.diff(self.starts)

    @cached_property
    def label_block(self) -> Integers:
        """For each label, its block."""
        return np.repeat(np.arange(self.blocks), self.sizes)

    @cached_property
    def label_place(self) -> Integers:
        """For each label, its place among its block's."""
        return np.arange(len(self.labels)) - self.starts[self.label_block]

    @cached_property
    def block(self) -> Integers:
        """For each entry, its block."""
        return self.label_block[self.row]

    @cached_property
    def entry_starts(self) -> Integers:
        """Where each block's entries begin, and then where the last block's end."""
        return np.searchsorted(self.block, np.arange(self.blocks + 1))

    @cached_property
    def totals(self) -> Floats:
        """Trials in each row."""
        return self.by_row(self.count)

    @cached_property
    def is_plain(self) -> bool:
        """Whether each entry is one trial and a unit by itself, as a network's answers are."""
        return bool((self.count == 1).all() and run_starts(self.unit).all())

    @cached_property
    def size(self) -> Floats:
        """For each entry, the trials in its unit."""
        if self.is_plain:
            return self.count
        return np.where(self.image == UNKNOWN, 1.0, np.bincount(self.unit, self.count)[self.unit])

    @cached_property
    def units(self) -> Floats:
        """Independent units in each row."""
        return self.totals if self.is_plain else np.round(self.by_row(self.count / self.size), 6)

    @cached_property
    def repeats(self) -> bool:
        """Whether any image has more than one trial."""
        return bool((self.size > 1).any())

    @cached_property
    def repeats_by_block(self) -> Mask:
        return self.by_block(self.size > 1) > 0 if self.repeats else np.zeros(self.blocks, bool)

    @cached_property
    def _members(self) -> tuple[Integers, Integers, Integers]:
        """Each entry's place among the blocks' subjects, and the block and code of those."""
        span = int(self.subject.max(initial=0)) + 2
        position, members = dense_codes(self.block * span + self.subject + 1)
        return position, members // span, members % span - 1

    @property
    def subjects(self) -> Integers:
        """The subjects' codes, block after block. Unknown subjects count as one."""
        return self._members[2]

    @property
    def subject_block(self) -> Integers:
        """For each of ``subjects``, its block."""
        return self._members[1]

    @property
    def subject_position(self) -> Integers:
        """For each entry, its subject's place in ``subjects``."""
        return self._members[0]

    @cached_property
    def subject_starts(self) -> Integers:
        return np.searchsorted(self.subject_block, np.arange(self.blocks + 1))

    @cached_property
    def subjects_by_block(self) -> list[Integers]:
        return split_at(self.subjects, self.subject_starts)

    @cached_property
    def pool_sizes(self) -> Floats:
        """Kish's effective number of subjects in each block: (sum of trials)^2 / sum of trials^2.

        It is 1 where one subject gave nearly all the trials, and otherwise at least 2.
        """
        if not self.subject.size or self.subject.min() == self.subject.max():
            return np.ones(self.blocks)
        trials = sums_by(self.subject_position, self.count)
        total, squares = (sums_by(self.subject_block, trials**n, self.blocks) for n in (1, 2))
        number = total**2 / np.where(squares > 0, squares, 1)
        return np.where(number > 1.5, np.maximum(number, 2), 1)

    @property
    def pool_size(self) -> float:
        """That of a sample of one block."""
        return float(self.pool_sizes.item())

    def pool(self, block: int = 0) -> str:
        """A name that blocks share where they have the same experiment and subjects."""
        subjects = self.subjects_by_block[block].tobytes()
        return f"{self.experiments[block]} {hashlib.sha256(subjects).hexdigest()}"

    @cached_property
    def cell(self) -> Integers:
        """For each entry of one square block, its place in the flattened matrix."""
        return self.row * len(self.labels) + self.column

    @cached_property
    def by_unit(self) -> tuple[Integers, Integers, Floats]:
        """The units' codes, each entry's place among them, and its weight in its unit's deviation.

        An image's trials add up, while independent copies add up in their squares.
        """
        loose, first = self.image == UNKNOWN, run_starts(self.unit)
        codes = np.where(loose, self.entry, self.image)
        if self.is_plain:
            return codes, np.arange(len(codes)), self.count
        return codes[first], np.cumsum(first) - 1, np.where(loose, np.sqrt(self.count), self.count)

    @cached_property
    def unit_starts(self) -> Integers:
        """Where each block's units begin in ``by_unit``, and then where the last block's end."""
        codes, which, _ = self.by_unit
        return np.append(which, len(codes))[self.entry_starts]

    @cached_property
    def units_by_block(self) -> list[Integers]:
        """The codes of each block's units. All the block's estimates share that one array."""
        return split_at(self.by_unit[0], self.unit_starts)

    @cached_property
    def entries_by_block(self) -> list[Integers]:
        return split_at(self.entry, self.entry_starts)

    def by_row(self, values: Floats | Integers) -> Floats:
        return sums_between(values, self._row_starts)

    @cached_property
    def _row_starts(self) -> Integers:
        return np.searchsorted(self.row, np.arange(len(self.labels) + 1))

    def by_block(self, values: Floats | Mask) -> Floats:
        """The entries' values added up in each block."""
        return sums_between(values, self.entry_starts)

    def over_labels(self, values: Floats | Mask) -> Floats:
        """The labels' values added up in each block."""
        return sums_between(values, self.starts)

    def alike(self, kind: Integers | Mask) -> Floats:
        """For each entry, the trials in its unit that are of the same kind."""
        if self.is_plain:
            return self.size
        which = dense_codes(self.unit * (int(kind.max()) + 2) + kind + 1)[0]
        return np.where(self.image == UNKNOWN, 1.0, np.bincount(which, self.count)[which])

    def influence(self, gradient: Floats) -> Floats:
        """How one trial of each entry moves a statistic of the row proportions.

        ``gradient`` is the statistic's derivative by the proportion that the entry adds to.
        """
        totals = np.where(self.totals > 0, self.totals, 1)
        mean = self.by_row(self.count * gradient) / totals
        return (gradient - mean[self.row]) / totals[self.row]


def sums_between(values: Floats | Integers | Mask, starts: Integers) -> Floats:
    """The sum of each run of values, from one of ``starts`` to the next, which may be the same."""
    filled = starts[:-1] < starts[1:]
    sums = np.zeros(len(filled))
    sums[filled] = np.add.reduceat(values, starts[:-1][filled], dtype=float)
    return sums


def split_at(values: NDArray, starts: Integers) -> list[NDArray]:
    """The runs of values from each of ``starts`` to the next."""
    return [values[first:last] for first, last in pairwise(starts.tolist())]


def _coded(block: Block) -> tuple[tuple[str, ...], Integers, Integers]:
    """A block's labels, rows and columns."""
    if not block.has_classes:
        mark = np.where(block.response == UNKNOWN, UNKNOWN, block.response != block.truth)
        return MARKS, np.zeros(len(mark), np.intp), mark
    response = (
        np.where(block.is_missed, UNKNOWN, block.response) if block.missed else block.response
    )
    return block.labels, block.truth, response


def _images(block: Block) -> Integers:
    """Lone images go unnamed, so that millions of their trials merge into one entry a cell."""
    return np.full_like(block.image, UNKNOWN) if block.lone_images else block.image
