"""Confusion matrices of single subjects, in stacks, and the noise of what is measured on them."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from errshape.data import UNKNOWN, Floats, Integers, sums_by
from errshape.data.arrays import row_sums
from errshape.data.codes import dense_codes, distinct_rows, run_starts
from errshape.study.differences.matching import CodedBlock, Shared
from errshape.study.differences.noise import IMAGE_FOLDS, SUBJECT_FOLDS, Sums


class Observers:
    """Systems of one design, on what they share with another, a subject at a time.

    A pool averages out each subject's favourite answers, and a lone system has no such help. So a
    pool's value is the mean of its subjects' own values. ``counts`` has the shape (systems,
    subjects, K, K + 2). A system without subjects is one subject.
    """

    def __init__(self, systems: Sequence[CodedBlock], shared: Shared, most_subjects: int) -> None:
        systems = [each.on(shared) for each in systems]
        self.names, self.items = [each.system for each in systems], len(shared.images)
        size = len(shared.classes)
        places = [_subject_places(each, size, most_subjects) for each in systems]
        self.subjects = np.array([codes for codes, _ in places])
        self.pooled = self.subjects.shape[1] == 1 and np.ptp(systems[0].subject) > 0
        self._shape = shape = (*self.subjects.shape, size, size + 2)

        subject = np.concatenate([place for _, place in places])
        system = np.arange(len(systems)).repeat([len(each.row) for each in systems])
        kept = slice(None) if subject.min() >= 0 else np.flatnonzero(subject >= 0)
        row, column, count, image = (
            np.concatenate([getattr(each, name) for each in systems])[kept]
            for name in ("row", "column", "count", "image")
        )
        system, subject = system[kept], subject[kept]
        self._row = (system * shape[1] + subject) * size + row
        self._column = np.where(column < 0, column + shape[3], column)
        self._cell = self._row * shape[3] + self._column
        self._system, self._count, self._image = system, count, image
        self._folds: dict[int, coo_array] = {}
        self.counts = self._summed(slice(None))

        # A subject's trials of one image, where there are several.
        sitting: Integers = np.arange(len(count))
        if self.pooled or any(each.repeats for each in systems):
            sitting = distinct_rows(system, subject, image)[0]
        repeated = (np.bincount(sitting, count)[sitting] > 1) & (image != UNKNOWN)
        self._once = self._summed(~repeated) if repeated.any() else self.counts
        order = np.flatnonzero(repeated)[np.lexsort((self._cell[repeated], sitting[repeated]))]
        self._repeats, self._starts = order, np.flatnonzero(run_starts(sitting[order]))
        rows = np.bincount(self._row[order[self._starts]], None, math.prod(shape[:3]))
        self.totals = self._once[0].sum(axis=-1) + rows.reshape(shape[:3])[0]
        """Each subject's trials in each class, with one trial of each image."""

    @property
    def repeats(self) -> bool:
        return bool(len(self._repeats))

    def drawn(self, draws: int, rng: np.random.Generator) -> Floats:
        """Matrices of shape (systems, draws, K, K + 2), from the subjects in turn.

        Each has one trial of each image, since repeats of an image are not independent.
        """
        subjects = self.subjects.shape[1]
        rounds = -(-draws // subjects)
        counts = np.repeat(self._once[None], rounds, axis=0)
        if self.repeats:
            ends = np.cumsum(self._count[self._repeats])
            sizes = np.add.reduceat(self._count[self._repeats], self._starts)
            for matrices in counts:
                spots = np.cumsum(sizes) - sizes * rng.random(len(sizes))
                chosen = self._repeats.take(np.searchsorted(ends, spots), mode="clip")
                matrices.flat += np.bincount(self._cell[chosen], minlength=matrices.size)
        return counts.swapaxes(0, 1).reshape(len(self.names), -1, *counts.shape[-2:])[:, :draws]

    def summarised(self, values: Floats, effects: Floats, experiment: int) -> Sums:
        """The mean over the draws of some sums, with its noise by the infinitesimal jackknife.

        ``values`` has the shape (sums, versions, systems, draws). ``effects`` has a matrix for
        each value: what leaving out one trial of a cell takes from it, times the cell's trials.
        The result has a row for each version of each system.
        """
        size, versions, systems, draws = values.shape
        subjects, columns = self.subjects.shape[1], effects.shape[-1]
        turn = np.arange(draws) % subjects == np.arange(subjects)[:, None]
        mean = turn / turn.sum(axis=1, keepdims=True)
        by_subject = values @ mean.T
        value = by_subject.mean(axis=-1)

        counts = self.counts[..., :columns]
        if draws > subjects:
            effects = mean @ effects.reshape(*values.shape, -1)
        effects = effects.reshape(*by_subject.shape, -1, columns)
        # Bessel's correction, since each row's influences are centred on their own mean.
        scale = np.sqrt(self.totals / np.maximum(self.totals - 1, 1)) / subjects
        influence = effects * (scale[..., None] / np.where(counts > 0, counts, 1))
        influence -= (row_sums(effects) * (scale / np.maximum(row_sums(counts), 1)))[..., None]

        def covariance(weights: Floats) -> Floats:
            flat = np.moveaxis(influence.reshape(size, versions, systems, -1), 0, 2)
            return (flat * weights[..., :columns].reshape(systems, 1, -1)) @ flat.swapaxes(2, 3)

        independent = covariance(self.counts)
        own = covariance(self._unnamed) if self._unnamed.any() else np.zeros_like(independent)
        if draws >= 2 * subjects:
            residual = (values - by_subject @ turn) / math.sqrt(draws * (draws - subjects))
            own = own + np.einsum("avsd,bvsd->vsab", residual, residual)

        if columns not in self._folds:
            self._folds[columns] = self._by_fold(columns)
        by_fold = self._folds[columns] @ influence.reshape(size * versions, -1).T
        images = by_fold.reshape(systems, IMAGE_FOLDS, size, versions).transpose(3, 0, 2, 1)
        spread = (by_subject - value[..., None]) / math.sqrt(max(subjects**2 - subjects, 1))
        # One name in two experiments may be one person or two, so both dealings are kept.
        folds = (self.subjects[..., None] + [0, 11 * experiment]) % SUBJECT_FOLDS
        dealt = np.eye(SUBJECT_FOLDS)[folds].reshape(systems, subjects, -1)
        people = np.moveaxis(spread, 0, 2) @ dealt

        rows = versions * systems
        dof = max(self.totals.sum() - np.count_nonzero(self.totals), 1)
        return Sums(
            value=value.reshape(size, rows).T,
            images=images.reshape(rows, size, -1).astype(np.float32),
            subjects=people.reshape(rows, size, 2, -1).astype(np.float32),
            own=own.reshape(rows, size, size),
            independent=independent.reshape(rows, size, size),
            dof=np.full(rows, dof if self._unnamed.any() else min(dof, IMAGE_FOLDS - 1)),
            trials=np.full(rows, self.totals.sum()),
            classes=np.full(rows, self.totals.shape[1]),
            items=np.full(rows, self.items),
            per_class=np.full(rows, self.totals.mean()),
            singly=np.full(rows, subjects > 1),
            pooled=np.full(rows, self.pooled),
        )

    @cached_property
    def _unnamed(self) -> Floats:
        return self._summed(self._image == UNKNOWN)

    def _summed(self, chosen: NDArray[np.bool_] | slice) -> Floats:
        sums = sums_by(self._cell[chosen], self._count[chosen], math.prod(self._shape))
        return sums.reshape(self._shape)

    def _by_fold(self, columns: int) -> coo_array:
        """Sums the trials of each cell by system and fold of images, in the first ``columns``."""
        count = self._count * ((self._image != UNKNOWN) & (self._column < columns))
        fold = self._system * IMAGE_FOLDS + self._image % IMAGE_FOLDS
        cell = self._row * columns + np.minimum(self._column, columns - 1)
        shape = (len(self.names) * IMAGE_FOLDS, self.counts[..., :columns].size)
        return coo_array((count, (fold, cell)), shape)


def _subject_places(answers: CodedBlock, classes: int, most: int) -> tuple[Integers, Integers]:
    """The subjects who are measured, and each entry's place among them; -1 if it is left out."""
    if not np.ptp(answers.subject):
        return answers.subject[:1], np.zeros(len(answers.subject), int)
    which, codes = dense_codes(answers.subject + 1)
    codes, trials = codes - 1, np.bincount(which, answers.count)
    ordered = np.sort(trials)
    typical = ordered[np.searchsorted(np.cumsum(ordered), trials.sum() / 2)]
    if typical < classes:
        # With under a trial a class, a subject has no matrix to speak of.
        return codes[:1], np.zeros_like(which)
    # Someone who left after a few trials would bring nothing but noise.
    regular = np.flatnonzero(trials >= typical / 4)
    chosen = regular[np.linspace(0, len(regular) - 1, min(len(regular), most)).round().astype(int)]
    place = np.full(len(codes), -1)
    place[chosen] = np.arange(len(chosen))
    return codes[chosen], place[which]
