"""The changes between two versions that answered the same items."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from errshape.changes.rates import PairedChange, SeedNoise, Share
from errshape.changes.versions import ABSENT, BLANK, Version, Versions
from errshape.data import Floats, Integers, Mask, sums_by
from errshape.uncertainty import Source
from errshape.uncertainty.estimate import OVERLAP

FEWEST_DISCORDANT = 6
"""With fewer, McNemar's test cannot reach 5%. Such confusions are not counted as tests."""


class Paired:
    """With several answers an item, a count is the mean over all pairs of an old and a new one."""

    def __init__(self, versions: Versions, cluster: Integers | None) -> None:
        self.versions, self.cluster = versions, cluster
        self.sides, self.truth = (versions.old, versions.new), versions.truth
        self.size = len(self.truth)
        self.has_seeds = any(side.seeds > 1 for side in self.sides)
        right = [side.answers == self.truth for side in self.sides]
        wrong = [
            ~own & (side.answers != ABSENT) for own, side in zip(right, self.sides, strict=True)
        ]
        # Most items are right throughout, and the work is done on the others alone.
        self.erring = np.flatnonzero(wrong[0].any(axis=0) | wrong[1].any(axis=0))
        self.answers = [side.answers[:, self.erring] for side in self.sides]
        self.right = [own[:, self.erring] for own in right]
        self.old_right, self.new_right = map(_shares, self.right, self.answers)

    def accuracy(self, part: Integers | None = None, parts: int = 1) -> PairedChange:
        """The change in each part of the items, such as each class. Every part has some."""
        items, units = self._sizes(part, parts)
        own = np.zeros(len(self.erring), int) if part is None else part[self.erring]
        always = items - sums_by(own, None, parts)
        return self._change(self.erring, own, self.right, self.answers, items, units, always)

    def broken_and_fixed(self, part: Integers | None = None, parts: int = 1) -> list[Floats]:
        own = np.zeros(len(self.erring), int) if part is None else part[self.erring]
        old, new = self.old_right, self.new_right
        return [sums_by(own, each, parts) for each in (old * (1 - new), new * (1 - old))]

    def differing(self) -> Share:
        """The share of answers that differ."""
        items, units = self._sizes(None, 1)
        _, _, entries, (old, new) = self._given
        seeds: SeedNoise = {}
        if self.has_seeds:
            unlike = [1 - new[entries[0]], 1 - old[entries[1]]]
            seeds = self._seed_noise(unlike, self.answers, np.zeros(len(self.erring), int), items)
        count = np.array([len(self.erring) - old @ new]).clip(0)
        return Share(items=items, units=units, count=count, seeds=seeds)

    def differing_between_seeds(self, side: int) -> float:
        """The share of answers in which two seeds of one version differ."""
        version, answers = self.sides[side], self.answers[side]
        if version.seeds < 2:
            return np.nan
        item, _, entries, _ = self._given

        def ordered_pairs(runs: Mask) -> Floats:
            """For each item, those of these runs' answers that are alike, and all of them."""
            given = answers[runs] != ABSENT
            times = sums_by(entries[side][runs][given], None, len(item))
            return np.array([sums_by(item, times**2, len(self.erring)), given.sum(axis=0) ** 2])

        within = sum(ordered_pairs(version.seed == seed) for seed in range(version.seeds))
        alike, pairs = ordered_pairs(version.seed >= 0) - within
        unlike = np.sum((pairs - alike) / np.maximum(pairs, 1))
        seen = [
            (version.answers[version.seed == s] != ABSENT).any(axis=0) for s in range(version.seeds)
        ]
        twice = np.sum(np.sum(seen, axis=0) > 1)
        return float(unlike / twice) if twice else np.nan

    def confusions(self) -> tuple[Integers, Integers, PairedChange]:
        """The truth and the wrong answer of each confusion that can be tested, and its change."""
        item, answer, _, (old, new) = self._given
        truth, labels = self.truth[self.erring][item].astype(np.int64), len(self.versions.labels)
        errors = np.flatnonzero(answer != truth)
        cell, keys = pd.factorize(truth[errors] * (labels + 1) + answer[errors] - BLANK)
        tested = sums_by(cell, old[errors] != new[errors], len(keys)) >= FEWEST_DISCORDANT
        errors, cell = errors[tested[cell]], (np.cumsum(tested) - 1)[cell[tested[cell]]]
        true_class, response = np.divmod(keys[tested], labels + 1)
        items, units = (each[true_class] for each in self._sizes(self.truth, labels))
        answers = [own[:, item[errors]] for own in self.answers]
        gave = [own == answer[errors] for own in answers]
        change = self._change(self.erring[item[errors]], cell, gave, answers, items, units, 0)
        return true_class, response + BLANK, change

    def changed_items(self) -> tuple[Integers, Integers, Integers, Floats, Floats]:
        """The items whose usual answer differs: both answers, and both shares right."""
        if all(len(own) == 1 for own in self.answers):
            old, new = (own[0] for own in self.answers)
        else:
            old, new = (self._usual(side) for side in (0, 1))
        at = np.flatnonzero(old != new)
        return self.erring[at], old[at], new[at], self.old_right[at], self.new_right[at]

    def _usual(self, side: int) -> Integers:
        """The mode. Both sides break ties alike, so that equal shares give no change."""
        item, answer, _, shares = self._given
        order = np.lexsort((answer, -shares[side], item))
        return answer[order[np.searchsorted(item[order], np.arange(len(self.erring)))]]

    @cached_property
    def _given(self) -> tuple[Integers, Integers, list[Integers], list[Floats]]:
        """An entry for each answer that an erring item got: its item and its answer, each side's
        entries in the shape of its answers, and the share of each side's answers that it is.
        """
        answers, span = np.vstack(self.answers), len(self.versions.labels) - BLANK
        given = answers != ABSENT
        entry = np.zeros(answers.shape, np.intp)
        entry[given], keys = pd.factorize(
            (np.arange(answers.shape[1]) * span + answers - BLANK)[given]
        )
        item, answer = np.divmod(keys, span)
        entries: list[Integers] = list(np.split(entry, [len(self.answers[0])]))
        shares = []
        for own, seen in zip(entries, np.split(given, [len(self.answers[0])]), strict=True):
            shares.append(sums_by(own[seen], None, len(keys)) / seen.sum(axis=0)[item])
        return item, answer + BLANK, entries, shares

    def _sizes(self, part: Integers | None, parts: int) -> tuple[Floats, Floats]:
        """The items of each part, and Kish's effective number of its clusters."""
        items = np.array([self.size], float) if part is None else sums_by(part, None, parts)
        if self.cluster is None:
            return items, items
        part = np.zeros(self.size, int) if part is None else part
        squares = _cluster_squares(np.ones(self.size), part, self.cluster, parts)
        return items, items**2 / np.maximum(squares, 1)

    def _change(
        self,
        item: Integers,
        part: Integers,
        outcomes: Sequence[Mask],
        answers: Sequence[Integers],
        items: Floats,
        units: Floats,
        always: Floats | int,
    ) -> PairedChange:
        """``outcomes`` and ``answers`` have a column for each of ``item``, on each side.

        The other items have the outcome never, but for ``always`` of them in each part.
        """
        parts = len(items)
        old, new = map(_shares, outcomes, answers)
        change = new - old
        squares = sums_by(part, change**2, parts)
        if self.cluster is not None:
            squares = np.maximum(squares, _cluster_squares(change, part, self.cluster[item], parts))
        return PairedChange(
            items=items,
            units=units,
            old=sums_by(part, old, parts) + always,
            new=sums_by(part, new, parts) + always,
            discordant=sums_by(part, np.abs(change), parts),
            squares=squares,
            seeds=self._seed_noise(outcomes, answers, part, items) if self.has_seeds else {},
        )

    def _seed_noise(
        self,
        outcomes: Sequence[Mask | Floats],
        answers: Sequence[Integers],
        part: Integers,
        items: Floats,
    ) -> SeedNoise:
        """Welch's variance over seeds, and the part of it that the items' variance holds already.

        A lone run is taken to vary as the other side's seeds do.
        """
        noise: dict[Source, tuple[Floats, float]] = {}
        overlap = np.zeros(len(items))
        lone = any(side.seeds == 1 for side in self.sides)
        for name, side, outcome, own in zip(
            ("old", "new"), self.sides, outcomes, answers, strict=True
        ):
            if side.seeds > 1:
                between, within = _seed_squares(side, outcome, own, part, len(items))
                scale = side.seeds / (side.seeds - 1) * (1 + lone * side.seeds) / items**2
                noise["subjects", name] = scale * between, side.seeds - 1
                overlap += scale * within
        # The overlap is itself estimated, so `combined` must not trust few seeds more for it.
        return noise | {(OVERLAP, "subjects"): (overlap, self.size)}


def _shares(outcome: Mask | Floats, answers: Integers) -> Floats:
    """Each item's mean outcome, over the runs that were given it."""
    if len(outcome) == 1:
        return outcome[0].astype(float)
    given = answers != ABSENT
    return np.sum(outcome * given, axis=0) / given.sum(axis=0)


def _seed_squares(
    side: Version, outcome: Mask | Floats, answers: Integers, part: Integers, parts: int
) -> tuple[Floats, Floats]:
    """For each part, the summed squares of the seeds' total residuals, and of single ones."""
    given = answers != ABSENT
    residual = given * (outcome - _shares(outcome, answers)) / given.sum(axis=0)
    by_seed = [residual[side.seed == seed].sum(axis=0) for seed in range(side.seeds)]
    between = np.sum([sums_by(part, own, parts) ** 2 for own in by_seed], axis=0)
    return between, sums_by(part, np.square(by_seed).sum(axis=0), parts)


def _cluster_squares(values: Floats, part: Integers, cluster: Integers, parts: int) -> Floats:
    """For each part, the sum of its clusters' squared totals."""
    cell, keys = pd.factorize(cluster.astype(np.int64) * parts + part)
    return sums_by(keys % parts, sums_by(cell, values, len(keys)) ** 2, parts)
