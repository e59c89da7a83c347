"""The occupied cells of confusion matrices, with their sampling variances."""

from functools import cached_property

import numpy as np

from errshape.data import Floats, Integers, Mask, sums_by
from errshape.data.codes import pair_codes
from errshape.uncertainty.sample import Sample


class Cells:
    """Both directions of each class pair with an error, then the diagonal.

    Work on these grows with the errors made, not with the square of the number of classes.
    The sample must be square, with a trial in every row. It may hold many blocks, and ``classes``
    then counts the classes of them all.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.classes = size = len(sample.labels)
        wrong = np.flatnonzero(sample.row != sample.column)
        truth, response = sample.row[wrong], sample.column[wrong]
        pair, first, second = pair_codes(np.minimum(truth, response), np.maximum(truth, response))
        self.pairs = pairs = len(first)
        self.forward, self.backward = slice(0, pairs), slice(pairs, 2 * pairs)
        self.errors, self.diagonal = slice(0, 2 * pairs), slice(2 * pairs, None)
        self.row = np.concatenate([first, second, np.arange(size)])
        self.column = np.concatenate([second, first, np.arange(size)])
        cell = np.arange(len(self.row))
        self.reverse = np.concatenate(
            [cell[self.backward], cell[self.forward], cell[self.diagonal]]
        )
        self.of_entry = 2 * pairs + sample.row
        self.of_entry[wrong] = pair + pairs * (truth > response)

        self.counts = self.summed(sample.count)
        self.totals = sample.totals[self.row]
        self.proportions = self.counts / self.totals

    def summed(self, values: Floats) -> Floats:
        """The entries' values added up in each cell."""
        return sums_by(self.of_entry, values, len(self.row))

    def by_block(self, values: Floats | Mask) -> Floats:
        """Values of all the cells, or of the errors or the pairs alone, added up in each block."""
        return sums_by(self.block[: len(values)], values, self.sample.blocks)

    @cached_property
    def block(self) -> Integers:
        """For each cell, its block."""
        return self.sample.label_block[self.row]

    @cached_property
    def pair_starts(self) -> Integers:
        """Where each block's pairs begin, and then where the last block's end."""
        return np.searchsorted(self.row[self.forward], self.sample.starts)

    @cached_property
    def has_variance(self) -> Mask:
        """For each block, whether some class has the two units that a variance needs."""
        return self.sample.over_labels(self.sample.units >= 2) > 0

    @cached_property
    def alike(self) -> Floats:
        """For each entry, the trials of its unit that fell in the same cell."""
        return self.sample.alike(self.sample.label_place[self.sample.column])

    @cached_property
    def symmetric(self) -> Floats:
        """The proportions with both directions of each pair pooled."""
        return (self.counts + self.counts[self.reverse]) / (self.totals + self.totals[self.reverse])

    def scatter(self, centre: Floats) -> Floats:
        """For each cell, the sum over its row's units of (count - trials x centre) squared."""
        sample = self.sample
        if sample.is_plain:
            return np.maximum(self.counts * (1 - 2 * centre) + centre**2 * self.totals, 0)
        sized = sample.count * sample.size
        return np.maximum(
            self.summed(sample.count * self.alike)
            - 2 * centre * self.summed(sized)
            + centre**2 * sample.by_row(sized)[self.row],
            0,
        )

    @cached_property
    def variance(self) -> Floats:
        """Sampling variance of each proportion. The errors of a row of one unit count as noise."""
        units = self.sample.units[self.row]
        several = units >= 2
        spread = self.scatter(self.proportions) / self.totals**2
        lone = np.square(self.proportions - (self.row == self.column))
        return np.where(several, spread * units / np.where(several, units - 1, 1), lone)

    @cached_property
    def excess(self) -> Floats:
        """The errors that each response receives less those that it gives, as row proportions."""
        rates = self.proportions[self.errors]
        gained = sums_by(self.column[self.errors], rates, self.classes)
        return gained - sums_by(self.row[self.errors], rates, self.classes)
