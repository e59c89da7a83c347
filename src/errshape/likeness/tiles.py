"""Sums of products for every two observers and every key, as one batch of matrix products."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from errshape.data import Floats, Integers

# From so many cells to a key, a loop over the keys costs less than a padded copy of the tables.
LARGE = 10_000


@dataclass(frozen=True, eq=False)
class Tiles:
    """The rows of a table, sorted by a key and cut into runs of one length.

    Examples
    --------
    >>> tiles, table = Tiles.of(np.array([0, 1, 0]), 2), np.array([[1.0], [2.0], [3.0]])
    >>> tiles.sums(table).ravel().tolist(), tiles.products(table, table).ravel().tolist()
    ([4.0, 2.0], [10.0, 4.0])
    """

    key: Integers
    size: int
    copies: Floats | None = None
    """How many times each row counts."""

    @classmethod
    def of(cls, key: Integers, size: int | np.integer, copies: Floats | None = None) -> "Tiles":
        return cls(key, int(size), copies)

    def weighed(self, table: Floats) -> Floats:
        return table if self.copies is None else table * self.copies[:, None]

    def sums(self, table: Floats) -> Floats:
        """Of shape (keys, columns)."""
        return np.asarray(self._members @ self.weighed(table[: len(self.key)]))

    def products(self, left: Floats, right: Floats) -> Floats:
        """Of shape (keys, columns of ``left``, columns of ``right``)."""
        left = self.weighed(left)
        if len(self.key) * (left.shape[1] + right.shape[1]) > LARGE * self.size:
            return self._key_by_key(left, right)
        rows, padding, owner = self._runs
        padded = left.take(rows, axis=0)
        padded[padding] = 0
        found = padded.swapaxes(1, 2) @ right.take(rows, axis=0)
        if owner is None:
            return found
        return (owner @ found.reshape(len(found), -1)).reshape(self.size, *found.shape[1:])

    def _key_by_key(self, left: Floats, right: Floats) -> Floats:
        found = np.empty((self.size, left.shape[1], right.shape[1]), np.result_type(left, right))
        for key, rows in enumerate(self._rows):
            own = left.take(rows, axis=0)
            # NumPy does half the work for a table times itself.
            np.matmul(own.T, own if right is left else right.take(rows, axis=0), out=found[key])
        return found

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(self.key.astype(np.min_scalar_type(self.size)), kind="stable")

    @cached_property
    def _rows(self) -> list[Integers]:
        return np.split(self._order, np.cumsum(self.counts)[:-1])

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.key, minlength=self.size)

    @cached_property
    def _members(self) -> csr_array:
        return _indicator(self._order, self.counts)

    @cached_property
    def _runs(self) -> tuple[Integers, tuple[Integers, ...], csr_array | None]:
        """Each run's rows, the places that only fill a run up, and the runs of each key."""
        counts = self.counts
        # A key with far more rows than most gets several runs, lest all be padded to its length.
        length = max(min(counts.max(), 2 * len(self.key) // max(self.size, 1) + 1), 1)
        runs = np.maximum(-(-counts // length), 1)
        order = self._order
        shift = (np.cumsum(runs) - runs) * length - (np.cumsum(counts) - counts)
        rows = np.full(runs.sum() * length, -1)
        rows[np.arange(len(order)) + shift[self.key[order]]] = order
        rows = rows.reshape(-1, length)
        owner = _indicator(np.arange(len(rows)), runs)
        return rows, np.nonzero(rows < 0), owner if len(rows) > self.size else None


def _indicator(order: Integers, counts: Integers) -> csr_array:
    """A row for each key, with ones in the next so many columns of ``order``."""
    places = order.astype(np.int32), np.append(0, np.cumsum(counts)).astype(np.int32)
    return csr_array((np.ones(len(order), np.float32), *places), (len(counts), len(order)))
