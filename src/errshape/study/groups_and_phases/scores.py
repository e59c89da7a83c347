"""Each subject's score on each measure, with the two sides of a comparison matched.

Means over trials are taken at one mix of classes. Measures of a matrix move with its number of
trials, so each subject's is drawn down to the trials of a partner on the other side.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from errshape.asymmetries.subsamples import STACK_MEASURES, draw_from_rows, stack_measures
from errshape.data import UNKNOWN, Floats, Integers, Trials, sums_by
from errshape.data.codes import run_starts
from errshape.parallel import stream
from errshape.registry import STATISTICS
from errshape.study.groups_and_phases.sides import Answers, Condition, Side

OF_TRIALS = ["accuracy", "signed_error", "absolute_error"]
DETECTION = ["dprime", "criterion"]
SHAPES = ["asymmetry_corrected", "sink_strength"]
OF_MATRICES = [*STATISTICS, *SHAPES]
MEASURES = [*OF_TRIALS, *DETECTION, *OF_MATRICES]
FOLDS = 20
# An image belongs to one side if the other saw it less than this share as often.
RARELY = 0.25
# Matrix cells to draw for a side in a condition, and to hold in memory at once.
DRAWN_CELLS, HELD_CELLS = 50_000, 2_000_000
MOST_DRAWS = 50


@dataclass(frozen=True, eq=False)
class Scores:
    """One side's subjects.

    Attributes
    ----------
    values
        Of shape (subjects, measures); NaN where a measure is undefined.
    least
        Of the same shape: the least variance that each value has if the two sides are alike.
    by_fold
        Of shape (folds, subjects, measures): the jackknife deviations, from leaving out each fold
        of the images that only one side saw. They are zero where both saw the same.
    """

    subjects: pd.Index
    values: Floats
    least: Floats
    by_fold: Floats

    def of(self, subjects: pd.Index) -> "Scores":
        at = self.subjects.get_indexer(subjects)
        return Scores(subjects, self.values[at], self.least[at], self.by_fold[:, at])

    def __sub__(self, other: "Scores") -> "Scores":
        values, by_fold = self.values - other.values, self.by_fold - other.by_fold
        return Scores(self.subjects, values, self.least + other.least, by_fold)


def score_sides(sides: Sequence[Side], trials: Trials, *, paired: bool) -> list[Scores]:
    """Means over the conditions that both sides saw. Paired sides keep the subjects of both."""
    return _over_conditions(sides, trials, paired, FOLDS, _Condition.compared)


def score_pilot(
    sides: Sequence[Side], trials: Trials, fold: Integers, *, matrices: bool
) -> list[Scores]:
    """One side or two phases, with the deviations of folds that are given for each trial."""
    folds = int(fold.max()) + 1

    def scored(condition: _Condition) -> list[Floats]:
        return condition.jackknifed([fold[each.rows] for each in condition.sides], folds, matrices)

    return _over_conditions(sides, trials, len(sides) > 1, folds, scored)


def _over_conditions(
    sides: Sequence[Side],
    trials: Trials,
    paired: bool,
    folds: int,
    scored: Callable[["_Condition"], list[Floats]],
) -> list[Scores]:
    names = [side.subjects for side in sides]
    if paired:
        names = [names[0].intersection(names[1], sort=False)] * 2
    places = [own.get_indexer(side.subjects) for own, side in zip(names, sides, strict=True)]
    # The sums of what `_Condition.jackknifed` gives, and the number of conditions in them.
    sums = [np.zeros((2 + folds, len(own), len(MEASURES))) for own in names]
    numbers = [np.zeros((len(own), len(MEASURES))) for own in names]
    seen, centres = [np.zeros(len(own), bool) for own in names], []
    for key in sorted(sides[0].conditions.keys() & sides[-1].conditions.keys()):
        both = [side.conditions[key] for side in sides]
        both = [replace(a, subject=at[a.subject]) for a, at in zip(both, places, strict=True)]
        present = [np.unique(each.subject[each.subject != UNKNOWN]) for each in both]
        if paired:
            present = [np.intersect1d(present[0], present[1])] * 2
        if not len(present[0]):
            continue
        found = scored(_Condition(both, present, key, trials, paired))
        # A subject who missed a condition is neither helped nor harmed by how hard it was.
        centres.append(centre := np.mean([_mean(each[0]) for each in found], axis=0))
        for side, (at, each) in enumerate(zip(present, found, strict=True)):
            each[0] -= centre
            defined = np.isfinite(each[0]) & np.isfinite(found[1 - side][0] if paired else 0)
            sums[side][: len(each), at] += np.nan_to_num(each) * defined
            numbers[side][at] += defined
            seen[side][at] = True
    usual = _mean(np.reshape(centres, (-1, len(MEASURES))))
    means = (total / np.where(n, n, np.nan) for total, n in zip(sums, numbers, strict=True))
    return [
        Scores(own[kept], mean[0, kept] + usual, _ratio(mean[1], n)[kept], mean[2:, kept])
        for own, kept, mean, n in zip(names, seen, means, numbers, strict=True)
    ]


class _Condition:
    """Both sides' answers in one condition, with the subjects and classes that it has."""

    def __init__(
        self,
        both: list[Answers],
        present: list[Integers],
        key: Condition,
        trials: Trials,
        paired: bool,
    ) -> None:
        self.key, self.paired, self.sizes = key, paired, [len(each) for each in present]
        both = [a.where(np.isin(a.subject, at)) for a, at in zip(both, present, strict=True)]
        self.trial_values = [_trial_values(each, trials.ordered) for each in both]
        classes = np.unique(np.concatenate([each.truth for each in both]))
        recode = np.full(len(trials.table["truth"].cat.categories) + 1, UNKNOWN)
        has_classes = trials.answers == "classes"
        recode[classes] = np.arange(len(classes)) * has_classes
        self.classes = len(classes) if has_classes else 1
        self.sides = [
            replace(
                each,
                subject=np.searchsorted(at, each.subject),
                truth=recode[each.truth],
                response=recode[each.response],
            )
            for each, at in zip(both, present, strict=True)
        ]

        self.mixes = self._mixes(self.sides)

    def compared(self) -> list[Floats]:
        """The scores, with the deviations of the images that only one side saw."""
        return self.jackknifed(self._folds(), FOLDS)

    def jackknifed(self, fold: list[Integers], folds: int, matrices: bool = True) -> list[Floats]:
        """For each side, on a first axis: the values, `Scores.least` and any folds' deviations."""
        values = self._measured(self.sides, matched=True, matrices=matrices)
        if max(each.max() for each in fold) == UNKNOWN:
            return values
        replicates = []
        for left_out in range(folds):
            rest = [
                replace(each, count=each.count * (own != left_out))
                for each, own in zip(self.sides, fold, strict=True)
            ]
            # These are not drawn down, or the draws' noise would pass for the images'.
            replicates.append(
                [each[0] for each in self._measured(rest, matched=False, matrices=matrices)]
            )
        moves = (_mean(np.array(own)) - own for own in zip(*replicates, strict=True))
        return [
            np.concatenate([value, move * np.sqrt(1 - 1 / folds)])
            for value, move in zip(values, moves, strict=True)
        ]

    def _folds(self) -> list[Integers]:
        """Each entry's fold, if its image belongs to one side and several trials share it."""
        size = max(each.image.max() for each in self.sides) + 2
        times = np.array([sums_by(each.image + 1, each.count, size) for each in self.sides])
        shares = times / times.sum(axis=1, keepdims=True)
        one_sided = (shares.min(axis=0) < RARELY * shares.max(axis=0)) & (times.max(axis=0) > 1)
        one_sided[UNKNOWN + 1] = False
        # By code alone, so that an image has one fold in every condition and group. The golden
        # ratio fills the folds evenly, and follows no period in the images' names.
        fold = (np.arange(size) * 0.6180339887 % 1 * FOLDS).astype(int)
        return [np.where(one_sided, fold, UNKNOWN)[each.image + 1] for each in self.sides]

    def _measured(self, sides: list[Answers], *, matched: bool, matrices: bool) -> list[Floats]:
        """The `MEASURES` of each side's subjects, and under them their least variances."""
        found = [np.full((size, len(MEASURES)), np.nan) for size in self.sizes]
        between_draws = [np.zeros_like(own) for own in found]
        for own, means in zip(found, self._trial_means(sides), strict=True):
            own[:, : means.shape[1]] = means
        if self.classes == 2:
            for own, each in zip(found, sides, strict=True):
                own[:, len(OF_TRIALS) :][:, : len(DETECTION)] = _detection(each, len(own))
        if matrices and self.classes > 1 and not self.key[2]:
            urns = [
                _Matrices(each, size, self.classes, one_trial_an_image=matched)
                for each, size in zip(sides, self.sizes, strict=True)
            ]
            totals: list[Integers] = [urn.available for urn in urns]
            totals = _matched_totals(totals, self.paired) if matched else totals
            columns = slice(-len(OF_MATRICES), None)
            for side, urn in enumerate(urns):
                found[side][:, columns], between_draws[side][:, columns] = urn.measures(
                    totals[side], stream(0, "subjects", *self.key[:2], side)
                )
        # The side with more trials averages away the luck of its draws. The other has one draw,
        # with all that luck, even where its few subjects happen to agree.
        return [
            np.array([values, np.fmax(_mean(theirs) - own, 0)])
            for values, own, theirs in zip(found, between_draws, between_draws[::-1], strict=True)
        ]

    def _mixes(self, sides: list[Answers]) -> Floats:
        """Each class's share of the trials, by side, and in pairs by subject too."""
        mixes = []
        for each, size in zip(sides, self.sizes, strict=True):
            cell, rows = (each.subject, size) if self.paired else (0, 1)
            trials = sums_by(cell * self.classes + each.truth, each.count, rows * self.classes)
            mixes.append(trials.reshape(rows, -1))
        return np.nan_to_num(_ratio(np.array(mixes), np.sum(mixes, axis=-1, keepdims=True)))

    def _trial_means(self, sides: list[Answers]) -> Iterator[Floats]:
        """With trials weighted to one mix of classes, which is the same in every replicate."""
        mixes = self._mixes(sides)
        weights = np.nan_to_num(_ratio(self.mixes.min(axis=0) * mixes.all(axis=0), mixes))
        for side, (each, size) in enumerate(zip(sides, self.sizes, strict=True)):
            weight = weights[side, each.subject * self.paired, each.truth] * each.count
            yield np.column_stack(
                [
                    _ratio(
                        sums_by(each.subject, weight * np.nan_to_num(values), size),
                        sums_by(each.subject, weight * np.isfinite(values), size),
                    )
                    for values in self.trial_values[side]
                ]
            )


def _trial_values(answers: Answers, ordered: bool) -> list[Floats]:
    """Each entry's value on the first, or for ordered classes on all, of `OF_TRIALS`."""
    values = [(answers.truth == answers.response).astype(float)]
    if ordered:
        steps = np.where(answers.response == UNKNOWN, np.nan, answers.response - answers.truth)
        values += [steps, np.abs(steps)]
    return values


def _detection(answers: Answers, subjects: int) -> Floats:
    """d' and criterion as `signal_detection` has them, with the second class as the signal."""
    cell = 2 * answers.subject + answers.truth
    trials, yes = (
        sums_by(cell, answers.count * chosen, 2 * subjects).reshape(-1, 2)
        for chosen in (answers.response != UNKNOWN, answers.response == 1)
    )
    false_alarms, hits = ndtri(np.where(trials > 0, (yes + 0.5) / (trials + 1), np.nan)).T
    return np.column_stack([hits - false_alarms, -(hits + false_alarms) / 2])


class _Matrices:
    """Every subject's confusion matrix, ready to be drawn from.

    A last column holds the answers that are blank or no class, since a refusal is an answer too.

    The measures take trials as independent, and two trials of one image are not. So a draw can have
    ``one_trial_an_image``, unless a class has only one image.
    """

    def __init__(
        self, answers: Answers, subjects: int, classes: int, *, one_trial_an_image: bool
    ) -> None:
        width = classes + 1
        self.shape = subjects, classes, width
        answers = answers.where(answers.count > 0)
        cell = (answers.subject * classes + answers.truth) * width + answers.response % width
        repeated, unit = np.zeros(len(cell), bool), np.zeros(len(cell), int)
        if one_trial_an_image and (known := answers.image != UNKNOWN).any():
            images = np.unique(answers.image[known] * np.int64(classes) + answers.truth[known])
            known &= np.bincount(images % classes, minlength=classes)[answers.truth] > 1
            keys = answers.image * np.int64(subjects) + answers.subject
            unit = np.unique(keys, return_inverse=True)[1]
            repeated = known & (sums_by(unit, answers.count)[unit] > 1)
        self.cells, self.counts = cell[~repeated], np.round(answers.count[~repeated])
        order = np.flatnonzero(repeated)[np.lexsort((cell[repeated], unit[repeated]))]
        first = np.flatnonzero(run_starts(unit[order]))
        self.repeats, self.ends = cell[order], np.cumsum(answers.count[order])
        self.edges = np.append(0, self.ends)[np.append(first, len(order))]
        rows = sums_by(self.cells // width, self.counts, subjects * classes)
        rows += np.bincount(self.repeats[first] // width, minlength=len(rows))
        self.available = rows.astype(np.int64).reshape(subjects, classes)
        """The most trials that a draw can have, by subject and class."""

    def measures(self, totals: Integers, rng: np.random.Generator) -> Floats:
        """Each subject's `OF_MATRICES` over draws with these row totals: means, then variances."""
        whole = bool((totals == self.available).all())
        draws = int(np.clip(DRAWN_CELLS // np.prod(self.shape), 1, MOST_DRAWS))
        draws = 1 if whole and not len(self.repeats) else draws
        found = []
        for start, stack in self._stacks(draws, rng):
            own = totals[start : start + stack.shape[1]]
            drawn = stack if whole else draw_from_rows(stack, own, rng)
            flat = drawn.reshape(-1, *self.shape[1:])
            values = np.full((len(flat), len(OF_MATRICES)), np.nan)
            for at, statistic in enumerate(STATISTICS.values()):
                values[:, at] = statistic(flat.astype(float))
            if self.shape[1] > 2:  # Of two classes, the criterion says all that these would.
                wanted = [STACK_MEASURES.index(name) for name in SHAPES]
                # A class that a subject was not shown is outside that subject's matrix.
                square = flat[..., :-1] * (flat.sum(axis=2) > 0)[:, None, :]
                values[:, -len(SHAPES) :] = stack_measures(square)[:, wanted]
            enough = (np.count_nonzero(own, axis=1) > 1) & (own.max(axis=1) > 1)
            means = _mean(by_draw := values.reshape(draws, len(own), -1))
            moments = [means, _mean((by_draw - means) ** 2)]
            found.append(np.where(np.reshape(enough, (-1, 1)), moments, np.nan))
        return np.concatenate(found, axis=1)

    def _stacks(self, draws: int, rng: np.random.Generator) -> Iterator[tuple[int, Integers]]:
        """A few subjects at a time: the first one's place, and counts (draws, n, K, K + 1)."""
        subjects, classes, width = self.shape
        spots = self.edges[:-1] + np.diff(self.edges) * rng.random((draws, len(self.edges) - 1))
        picked = self.repeats[np.searchsorted(self.ends[:-1], spots, "right")]
        step = max(HELD_CELLS // classes**2, 1)
        for start in range(0, subjects, step):
            low, size = start * classes * width, min(step, subjects - start) * classes * width
            inside = (self.cells >= low) & (self.cells < low + size)
            stack = np.tile(
                sums_by(self.cells[inside] - low, self.counts[inside], size), (draws, 1)
            )
            for counts, cells in zip(stack, picked - low, strict=True):
                counts += np.bincount(cells[(cells >= 0) & (cells < size)], minlength=size)
            yield start, stack.astype(np.int64).reshape(draws, -1, classes, width)


def _matched_totals(available: list[Integers], paired: bool) -> list[Integers]:
    """The trials of each class that both a subject and their partner have.

    The partner is the subject's own other phase, or whoever has their rank by trials in the other
    group. So both sides have one spread of trial counts, and one short session harms no others.
    """
    if paired or len(available) == 1:
        return [np.min(available, axis=0)] * len(available)
    orders = [np.argsort(each.sum(axis=1), kind="stable") for each in available]
    totals = []
    for own, theirs in ((0, 1), (1, 0)):
        quantile = (np.argsort(orders[own]) + 0.5) / len(orders[own])
        partner = orders[theirs][(quantile * len(orders[theirs])).astype(int)]
        totals.append(np.minimum(available[own], available[theirs][partner]))
    return totals


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


def _mean(rows: Floats) -> Floats:
    """Over the first axis, of the values that are defined."""
    return _ratio(np.nansum(rows, axis=0), np.isfinite(rows).sum(axis=0))
