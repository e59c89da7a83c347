"""Sinks and one-way pairs of a system, tested over all its blocks together.

Each block counts equally, whether or not it shows the effect by itself. Rates are taken within
blocks, so classes that are commoner in hard conditions make no asymmetry.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from errshape.asymmetries.sinks import collecting_design_effect, even_guessing, scaled_binomial_p
from errshape.asymmetries.stack import Stack
from errshape.data import UNKNOWN, Floats, Integers, sums_by
from errshape.data.codes import dense_codes, pair_codes


@dataclass(frozen=True, eq=False)
class AcrossBlocks:
    """The tests of a stack. Arrays of K x K have true classes in rows, and sum over the blocks."""

    stack: Stack

    def sink_p(self) -> Floats:
        """For each response, the p of its being a sink; NaN where it has no errors."""
        return np.maximum(self._excess_p(), self._collecting_p())

    def _collecting_p(self) -> Floats:
        errors, shown = self.stack.errors, self.stack.totals > 0
        gained, lost = (errors.table(end, errors.count) for end in (errors.column, errors.row))
        classes, others = shown.sum(axis=1), (lost.sum(axis=1, keepdims=True) - lost) * shown
        terms = even_guessing(gained, others, classes[:, None]).sum(axis=1)
        chance, group = 1 / (classes[errors.block] - 1), np.zeros(shown.shape[1], np.intp)
        entries = errors.row, errors.column, errors.count, errors.image
        effect = collecting_design_effect(*entries, chance, group)
        return scaled_binomial_p(terms[0], terms[1:], terms[1] * effect)

    def _excess_p(self) -> Floats:
        rates, terms = self._rates, self._null_terms.sum(axis=1)
        excess = rates.sum(axis=0) - rates.sum(axis=1)
        return scaled_binomial_p(excess, terms, self._by_image.sum(axis=0))

    def pairs(self) -> dict[str, NDArray]:
        """The columns of a row for each pair with errors, the direction with the higher rate first.

        The rates are means over all the ``blocks`` that have both classes.
        """
        rates, shown = self._rates, (self.stack.totals > 0) * 1.0
        first, second = np.nonzero(np.triu(rates + rates.T, 1))
        lead = rates[first, second] >= rates[second, first]
        i, j = np.where(lead, first, second), np.where(lead, second, first)
        by_image = self._by_image[i, j] + self._by_image[j, i]
        p = scaled_binomial_p(rates[i, j] - rates[j, i], self._null_terms[:, i, j], by_image)
        p, blocks = np.minimum(2 * p, 1), (shown.T @ shown)[i, j]
        labels = np.array(self.stack.layout.labels, object)
        return {
            "truth": labels[i],
            "response": labels[j],
            "forward_rate": rates[i, j] / blocks,
            "backward_rate": rates[j, i] / blocks,
            "blocks": blocks,
            "p": p,
        }

    def _summed(self, row: Integers, column: Integers, values: Floats) -> Floats:
        size = len(self.stack.layout.labels)
        return sums_by(row * size + column, values, size**2).reshape(size, size)

    @cached_property
    def _rates(self) -> Floats:
        stack = self.stack
        return self._summed(stack.row, stack.column, stack.count * stack.weight)

    @cached_property
    def _null_terms(self) -> Floats:
        """The three sums of `scaled_binomial_p`, for the gap in favour of each cell."""
        stack = self.stack.errors
        own, other = (self.stack.totals[stack.block, end] for end in (stack.row, stack.column))
        spread, step = stack.count / (own * other), 1 / own + 1 / other
        sums = [
            self._summed(stack.row, stack.column, spread * part) for part in (1, step, 1 / other)
        ]
        variance, stepped = sums[0] + sums[0].T, sums[1] + sums[1].T
        return np.array([variance, stepped, sums[2] + (sums[1] - sums[2]).T])

    @cached_property
    def _by_image(self) -> Floats:
        """Each cell's variance when images' residuals about the symmetric fit change sign.

        An image's trials in all blocks go together. Trials without an image add nothing.
        """
        stack, size = self.stack, len(self.stack.layout.labels)
        known = stack.image != UNKNOWN
        named, share = stack.subset(known), (stack.count * stack.weight)[known]
        image, codes = dense_codes(named.image)
        if len(codes) == named.count.sum():
            return np.zeros((size, size))
        truth = np.zeros(len(codes), np.intp)
        truth[image] = named.row
        which, owner, column = pair_codes(image, named.column)
        drawn, mass = sums_by(which, share), sums_by(image, share)
        cell = truth[owner], column

        blocks = np.maximum(self._rates.sum(axis=1), 1)[:, None]
        fit = (self._rates + self._rates.T) / (2 * blocks) * (1 - np.eye(size))
        fit += np.diag(1 - fit.sum(axis=1))
        masses = sums_by(truth, mass**2, size)[:, None]
        scatter = self._summed(*cell, drawn * (drawn - 2 * fit[cell] * mass[owner]))
        # No mean of shares varies more than one of fair coins does.
        scatter = np.clip(scatter + fit**2 * masses, 0, masses / 4)
        loose = stack.count * stack.weight**2 * ~known * (stack.row != stack.column)
        return scatter + self._summed(stack.row, stack.column, loose)
