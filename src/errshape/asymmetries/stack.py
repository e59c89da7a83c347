"""All the blocks of one system, as one list of entries on common classes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from errshape.data import UNKNOWN, Block, Floats, Integers, sums_by
from errshape.uncertainty.sample import Sample

Condition = tuple[str, str]
"""An experiment, and one of its conditions."""


def has_matrix(block: Block) -> bool:
    """Whether the block holds counts of free choices among two classes or more."""
    return block.classes >= 2 and not (block.two_choice or block.unweighted)


@dataclass(frozen=True)
class Layout:
    """The conditions and the classes that several systems' stacks have in one order."""

    conditions: tuple[Condition, ...]
    labels: tuple[str, ...]

    @classmethod
    def of(cls, blocks: Iterable[Block]) -> "Layout":
        """All that any of these blocks has, in the order in which it is met."""
        blocks = list(blocks)
        labels = (label for block in blocks for label in block.labels[: block.classes])
        return cls(tuple(dict.fromkeys(b.key[:2] for b in blocks)), tuple(dict.fromkeys(labels)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.conditions), len(self.labels)


@dataclass(frozen=True, eq=False)
class Stack:
    """The entries of square samples. ``block``, ``row`` and ``column`` index the layout."""

    system: str
    layout: Layout
    block: Integers
    row: Integers
    column: Integers
    count: Floats
    image: Integers
    subject: Integers

    @classmethod
    def of(cls, blocks: Sequence[Block], sample: Sample | None = None) -> "Stack":
        """From one system's blocks. ``sample`` saves coding their matrices' trials again."""
        layout = Layout.of(blocks)
        if sample is None:
            sample = Sample.of(*blocks).matrices([block.classes for block in blocks])
        code = _places(sample.labels, layout.labels)
        entries = sample.block, code[sample.row], code[sample.column], sample.count
        return cls(blocks[0].system, layout, *entries, sample.image, sample.subject)

    def subset(self, chosen: NDArray[np.bool_]) -> "Stack":
        if chosen.all():
            return self
        arrays = ("block", "row", "column", "count", "image", "subject")
        kept = np.flatnonzero(chosen)
        return replace(self, **{name: getattr(self, name)[kept] for name in arrays})

    def on(self, layout: Layout) -> "Stack":
        """The entries whose condition and classes are in another layout, coded by it."""
        if layout == self.layout:
            return self
        place, code = (
            _places(getattr(self.layout, name), getattr(layout, name))
            for name in ("conditions", "labels")
        )
        own = self.subset((place != UNKNOWN)[self.block])
        coded = replace(
            own, layout=layout, block=place[own.block], row=code[own.row], column=code[own.column]
        )
        return coded.subset((coded.row != UNKNOWN) & (coded.column != UNKNOWN))

    def table(self, classes: Integers, values: Floats) -> Floats:
        """The entries' values added up by block and by one of their classes."""
        blocks, size = self.layout.shape
        return sums_by(self.block * size + classes, values, blocks * size).reshape(blocks, size)

    @cached_property
    def errors(self) -> "Stack":
        return self.subset(self.row != self.column)

    @cached_property
    def totals(self) -> Floats:
        """Trials by block and true class."""
        return self.table(self.row, self.count)

    @cached_property
    def weight(self) -> Floats:
        """What one trial of each entry adds to its block's row proportions."""
        return 1 / self.totals[self.block, self.row]

    @cached_property
    def excess(self) -> Floats:
        """By block, the errors that each response receives less those it gives, as proportions."""
        rates = self.count * self.weight * (self.row != self.column)
        return self.table(self.column, rates) - self.table(self.row, rates)


def _places(names: Sequence[object], among: Sequence[object]) -> Integers:
    place = {name: number for number, name in enumerate(among)}
    return np.array([place.get(name, UNKNOWN) for name in names])
