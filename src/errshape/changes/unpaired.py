"""The changes between two versions whose items cannot be matched, as in confusion matrices."""

import numpy as np
import pandas as pd

from errshape.changes.paired import FEWEST_DISCORDANT
from errshape.changes.rates import UnpairedChange
from errshape.changes.versions import BLANK, Unmatched, answer_codes
from errshape.data import Floats, Integers, Mask, Trials, sums_by
from errshape.errors import InputError
from errshape.uncertainty import Source


class Unpaired:
    """A version's seeds are taken to have answered one list of items, so counts are their means."""

    def __init__(self, trials: Trials, is_new: Mask) -> None:
        table = trials.table
        if table["unweighted"].any():
            raise InputError("These are proportions. Read them with `trials_per_class=`.")
        self.labels, self.truth, self.response = answer_codes(trials)
        self.sides = np.flatnonzero(~is_new), np.flatnonzero(is_new)
        self.count = table["count"].to_numpy()
        self.seed = [pd.factorize(table["subject"].array.codes[rows])[0] for rows in self.sides]
        self.seeds = [int(seed.max()) + 1 for seed in self.seed]

    def unmatched(self) -> Unmatched:
        """The least numbers that the classes' sizes imply."""
        old, new = (own.mean(axis=0) for own in self._totals(self.truth, len(self.labels)))
        only_old, only_new = (round(gap.clip(0).sum()) for gap in (old - new, new - old))
        return Unmatched(only_old=only_old, only_new=only_new)

    def shared(self, part: Integers, parts: int) -> Mask:
        """Which parts both versions have."""
        old, new = self._totals(part, parts)
        return (old.sum(axis=0) > 0) & (new.sum(axis=0) > 0)

    def accuracy(self, part: Integers | None = None, parts: int = 1) -> UnpairedChange:
        """The change in each part of the trials. The part -1 is left out."""
        part = np.zeros(len(self.truth), int) if part is None else part
        right = np.where(self.truth == self.response, part, -1)
        return self._change(self._totals(right, parts), self._totals(part, parts))

    def confusions(self) -> tuple[Integers, Integers, UnpairedChange]:
        """The truth and the wrong answer of each confusion that can be tested, and its change."""
        labels = len(self.labels)
        cell, keys = pd.factorize(
            self.truth.astype(np.int64) * (labels + 1) + self.response - BLANK
        )
        truth, response = np.divmod(keys, labels + 1)
        counts = self._totals(cell, len(keys))
        tested = sum(own.mean(axis=0) for own in counts) >= FEWEST_DISCORDANT
        tested &= (truth != response + BLANK) & self.shared(self.truth, labels)[truth]
        sizes = [own[:, truth[tested]] for own in self._totals(self.truth, labels)]
        change = self._change([own[:, tested] for own in counts], sizes)
        return truth[tested], response[tested] + BLANK, change

    def _totals(self, part: Integers, parts: int) -> list[Floats]:
        """For each side, the trials of each seed in each part."""
        totals = []
        for rows, seed, seeds in zip(self.sides, self.seed, self.seeds, strict=True):
            places = seed * (parts + 1) + part[rows] + 1
            counts = sums_by(places, self.count[rows], seeds * (parts + 1))
            totals.append(counts.reshape(seeds, -1)[:, 1:])
        return totals

    def _change(self, counts: list[Floats], sizes: list[Floats]) -> UnpairedChange:
        noise: dict[Source, tuple[Floats, float]] = {}
        for name, count, size in zip(("old", "new"), counts, sizes, strict=True):
            if (seeds := len(count)) > 1:
                moves = (count - size * count.sum(axis=0) / size.sum(axis=0)) / size.sum(axis=0)
                scale = seeds / (seeds - 1) * (1 + (1 in self.seeds) * seeds)
                noise["subjects", name] = scale * np.sum(moves**2, axis=0), seeds - 1
        old, new, items, new_items = (each.mean(axis=0) for each in (*counts, *sizes))
        return UnpairedChange(
            items=items, units=items, new_items=new_items, old=old, new=new, seeds=noise
        )
