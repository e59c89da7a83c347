"""Luce's choice model, fitted to the two directions of each confusion.

Under the model, an error between classes i and j is "i called j" with log odds t_j - t_i. That is
Bradley and Terry's model, with one *log strength* t for each class.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, xlogy

from errshape.data import Floats, Integers, sums_by
from errshape.errors import ConvergenceError

TOLERANCE, MOST_STEPS = 1e-5, 200
# Newton's method overshoots where the odds are long, so no log odds move further in one step.
LONGEST_STEP = 2.0


@dataclass(frozen=True, eq=False)
class BradleyTerry:
    """The errors between pairs of classes: ``first`` is called ``second`` ``forward`` times.

    The classes of several blocks are numbered in turn, ``sizes`` of each, and are fitted together.
    Classes are in one ``group`` if errors lead from each to the other, by any route. Between groups
    all errors go one way, which an infinite strength explains exactly, so those pairs are left out.
    """

    sizes: Integers
    group: Integers
    kept: Integers
    """The places of these pairs among those that were given."""
    first: Integers
    second: Integers
    forward: Floats
    errors: Floats
    """In both directions."""

    @classmethod
    def of(
        cls, sizes: Integers, first: Integers, second: Integers, forward: Floats, backward: Floats
    ) -> "BradleyTerry":
        classes, made = int(sizes.sum()), np.concatenate([forward, backward]) > 0
        source, target = (np.concatenate(e)[made] for e in ([first, second], [second, first]))
        order = np.argsort(source, kind="stable")
        starts = np.searchsorted(source[order], np.arange(classes + 1)).astype(np.int32)
        routes = np.ones(len(order)), target[order].astype(np.int32), starts
        _, group = connected_components(csr_array(routes, (classes, classes)), connection="strong")
        kept = np.flatnonzero(group[first] == group[second])
        errors = forward[kept] + backward[kept]
        return cls(sizes, group, kept, first[kept], second[kept], forward[kept], errors)

    @cached_property
    def log_strength(self) -> Floats:
        """The maximum-likelihood t, by Newton's method, up to a constant in each group."""
        ends, (block, place) = np.concatenate([self.first, self.second]), self._positions
        errors = sums_by(ends, np.tile(self.errors, 2), len(self.group))
        strength = 2 * self.net(2 * self.forward - self.errors) / (errors + 1e-100)
        moving = np.ones(len(self.sizes), bool)
        for _ in range(MOST_STEPS):
            chance = expit(strength[self.second] - strength[self.first])
            slope, steps = np.zeros((2, len(self.sizes), self.sizes.max(), 1))
            slope[block, place, 0] = self.net(self.forward - self.errors * chance)
            steps[moving] = np.linalg.solve(self._information(chance)[moving], slope[moving])
            step, longest = steps[block, place, 0], np.zeros(len(self.sizes))
            np.maximum.at(longest, self.block, np.abs(step[self.second] - step[self.first]))
            strength += step / np.maximum(longest / LONGEST_STEP, 1)[block]
            if not (moving := longest >= TOLERANCE).any():
                return strength
        raise ConvergenceError(f"The choice model did not settle in {MOST_STEPS} steps.")

    @cached_property
    def block(self) -> Integers:
        """For each pair, its block."""
        return self._positions[0][self.first]

    @cached_property
    def chance(self) -> Floats:
        """For each pair, the fitted share of its errors that go forward."""
        odds = self.log_strength[self.second] - self.log_strength[self.first]
        return np.clip(expit(odds), 1e-15, 1 - 1e-15)

    @property
    def deviance(self) -> Floats:
        """For each block."""
        seen = np.array([self.forward, np.maximum(self.errors - self.forward, 0)])
        fitted = self.errors * np.array([self.chance, 1 - self.chance])
        return np.maximum(2 * self.by_block(xlogy(seen, seen / fitted).sum(axis=0)), 0)

    @property
    def dof(self) -> Integers:
        """For each block, its pairs less its free strengths."""
        groups = np.bincount(self._positions[0][self._anchors], minlength=len(self.sizes))
        return np.bincount(self.block, minlength=len(self.sizes)) - self.sizes + groups

    @cached_property
    def covariance(self) -> Floats:
        """Of each block's t, for independent trials. Only differences within a group are real."""
        return np.linalg.inv(self._information(self.chance))

    @property
    def leverage(self) -> Floats:
        """For each pair, the share of its noise that the fit follows."""
        spread, (_, place), b = self.covariance, self._positions, self.block
        i, j = place[self.first], place[self.second]
        variance = self.errors * self.chance * (1 - self.chance)
        return np.clip(variance * (spread[b, i, i] + spread[b, j, j] - 2 * spread[b, i, j]), 0, 1)

    def net(self, values: Floats) -> Floats:
        """For each class, the values of the pairs that lead to it, less those that lead from it."""
        size = len(self.group)
        return sums_by(self.second, values, size) - sums_by(self.first, values, size)

    def by_block(self, values: Floats) -> Floats:
        """The pairs' values added up in each block."""
        return sums_by(self.block, values, len(self.sizes))

    @cached_property
    def _positions(self) -> tuple[Integers, Integers]:
        """Each class's block, and its place in it."""
        block = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return block, np.arange(len(block)) - (np.cumsum(self.sizes) - self.sizes)[block]

    @cached_property
    def _anchors(self) -> Integers:
        """The first class of each group."""
        return np.unique(self.group, return_index=True)[1]

    @cached_property
    def _ridge(self) -> Floats:
        """Added to the diagonal, to fix each group's free constant and to fill the padding."""
        (block, place), most = self._positions, np.full(len(self.sizes), 1e-100)
        np.maximum.at(most, self.block, self.errors)
        ridge = (np.arange(self.sizes.max()) >= self.sizes[:, None]) * 1.0
        ridge[block[self._anchors], place[self._anchors]] = most[block[self._anchors]]
        return ridge

    def _information(self, chance: Floats) -> Floats:
        """Each block's Fisher information, padded to the size of the largest."""
        size, (_, place) = self.sizes.max(), self._positions
        i, j, matrix = (
            place[self.first],
            place[self.second],
            np.zeros((len(self.sizes), size, size)),
        )
        weights = self.errors * np.maximum(chance * (1 - chance), 1e-12)
        matrix[self.block, i, j] = matrix[self.block, j, i] = -weights
        matrix.reshape(len(matrix), -1)[:, :: size + 1] = self._ridge - matrix.sum(axis=2)
        return matrix
