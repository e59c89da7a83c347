"""Do the same answers collect their errors, and are the same pairs confused?

``bias_likeness`` correlates two systems' log c over conditions and answers, where the errors of a
condition are fitted as a_i c_j. ``similarity_likeness`` correlates their log s over pairs of
classes, where the errors of all conditions are fitted as a_ti c_tj s_ij with s symmetric. Both are
freed of sampling noise, and need only confusion matrices.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from operator import attrgetter

import numpy as np

from errshape.asymmetries.stack import Layout, Stack
from errshape.choice.collecting import SMOOTHING, collected
from errshape.choice.folds import (
    FEW_FOLDS,
    MANY_CLASSES,
    Folds,
    balanced_splits,
    subject_and_trial_folds,
)
from errshape.choice.pattern import Pattern, correlations, mantel_variance
from errshape.choice.similarity import centring, pair_mantel_variance, similarity_pattern
from errshape.data import UNKNOWN, Floats, Integers, Mask
from errshape.likeness.answers import FOLDS
from errshape.likeness.coded import Coded
from errshape.likeness.measure import Batch, Compared, Yardsticks
from errshape.likeness.pairs import once
from errshape.uncertainty import Deviations, Estimate
from errshape.uncertainty.estimates import Estimates

MOST_CLASSES = 2000
MOST_CONDITIONS = 0.8
"""Similarity is fitted again on a pair's shared conditions where those are less of a system's."""
SUBJECTS_TRIED = 10
COARSE_GROUPS = 3
PATTERNS = {"bias_likeness": attrgetter("bias"), "similarity_likeness": attrgetter("similarity")}


@dataclass(frozen=True, eq=False)
class Errors:
    """One system's errors among the classes. The stack's ``image`` holds each entry's fold."""

    stack: Stack
    offered: Mask
    """By condition and class: whether the system met that class in the condition's experiment."""
    seen: Mask
    """The conditions in which it chose among all classes."""
    pooled: bool
    refits: dict[bytes, Pattern] = field(default_factory=dict)

    def among(self, kept: Mask, *, pooled: bool = False) -> "Errors":
        return replace(self, stack=self.stack.subset(kept), pooled=pooled, refits={})

    @cached_property
    def folds(self) -> tuple[Folds, tuple[Folds, Folds] | None]:
        stack = self.stack
        size = FOLDS if len(stack.layout.labels) <= MANY_CLASSES else FEW_FOLDS
        items = Folds(size, np.arange(len(stack.count)), stack.image % size, stack.count)
        return items, subject_and_trial_folds(stack) if self.pooled else None

    @cached_property
    def similarity(self) -> Pattern:
        return similarity_pattern(self.stack, *self.folds)

    def similarity_in(self, conditions: Mask) -> Pattern:
        if conditions.sum() >= MOST_CONDITIONS * self.seen.sum():
            return self.similarity
        if (key := conditions.tobytes()) not in self.refits:
            own = self.among(conditions[self.stack.block], pooled=self.pooled)
            self.refits[key] = own.similarity
        return self.refits[key]

    @cached_property
    def bias(self) -> Pattern:
        """Log c by condition and answer, less each condition's mean."""
        stack = self.stack
        conditions, size = stack.layout.shape
        offered = self.offered & self.seen[:, None] & (self.offered.sum(axis=1) >= 3)[:, None]

        met = np.flatnonzero(offered.any(axis=1))

        def logs(folds: Folds, weights: Floats) -> tuple[Floats, Floats]:
            lost, gained = (
                folds.sums(stack.block * size + classes, conditions * size)
                .reshape(folds.size, conditions, size)[:, met]
                .astype(np.float32)
                for classes in (stack.row, stack.column)
            )
            lost, gained = (np.tensordot(weights.astype("f4"), each, 1) for each in (lost, gained))
            found = np.zeros((2, len(weights), conditions, size), np.float32)
            found[:, :, met] = collected(lost, gained, offered[met])
            return found[0], found[1]

        items = self.folds[0]
        expected = logs(items, np.full((1, items.size), 0.5))[1][0]
        # Smoothing draws an answer towards 0 as far as it has few errors to expect.
        shown = expected / (expected + SMOOTHING)
        # The correlation holds this to the fourth power, which makes experiments count equally.
        names = np.unique([name for name, _ in stack.layout.conditions], return_inverse=True)[1]
        scale = np.bincount(names)[names][:, None] ** -0.25

        def fit(folds: Folds, weights: Floats) -> Floats:
            values = logs(folds, weights)[0]
            mean = (values * shown).sum(axis=2) / np.maximum((shown**2).sum(axis=1), 1e-12)
            rest = (values - shown * mean[..., None]) * scale * (shown > 0)
            return rest.reshape(len(weights), -1).astype(np.float32)

        return Pattern.fitted(fit, *self.folds, (shown * scale).ravel())


def bias_likeness(batch: Batch) -> Compared:
    if reason := why_no_patterns(batch.coded, 3):
        return Compared.undefined(batch, reason)
    sides = _sides(batch)
    first, second = ([each.bias for each in side] for side in sides)
    shape = sides[0][0].stack.layout.shape
    one, other = (
        np.array([(p.weight > 0).reshape(shape) for p in side], np.float32).swapaxes(0, 1)
        for side in (first, second)
    )
    classes = one @ other.swapaxes(1, 2)
    enough = classes.max(axis=0) >= 3
    mantel = mantel_variance(_by_condition(first, shape), _by_condition(second, shape), classes)
    return _compared(correlations(first, second).where(enough), mantel, sides, enough)


def similarity_likeness(batch: Batch) -> Compared:
    if reason := why_no_patterns(batch.coded, 4):
        return Compared.undefined(batch, reason)
    sides = _sides(batch)
    found = correlations(*([each.similarity for each in side] for side in sides))
    mantel = pair_mantel_variance(*([each.similarity for each in side] for side in sides))
    for rows, columns in product(*map(_by_conditions, sides)):
        one, other = sides[0][rows[0]].seen, sides[1][columns[0]].seen
        if 0 < (shared := one & other).sum() < MOST_CONDITIONS * max(one.sum(), other.sum()):
            first, second = (
                [side[at].similarity_in(shared) for at in places]
                for side, places in zip(sides, (rows, columns), strict=True)
            )
            where, again = np.ix_(rows, columns), correlations(first, second)
            mantel[where], found.value[where] = pair_mantel_variance(first, second), again.value
            for source, moves in found.deviations.items():
                moves[:, where[0], where[1]] = 0
                if (new := again.deviations.get(source)) is not None:
                    moves[: len(new), where[0], where[1]] = new[: len(moves)]
    enough = np.isfinite(mantel)
    return _compared(found.where(enough), mantel, sides, enough)


def bias_yardsticks(coded: Coded, system: int, _: Estimate) -> Yardsticks:
    return _with_one_subject("bias_likeness", coded, system)


def similarity_yardsticks(coded: Coded, system: int, _: Estimate) -> Yardsticks:
    found = _with_one_subject("similarity_likeness", coded, system)
    return replace(found, coarse_groups=_coarse_groups(errors_of(coded)[system].similarity))


@once
def errors_of(coded: Coded) -> list[Errors]:
    """Every system's errors, on the conditions and classes of the whole study."""
    classes = coded.classes
    place = np.full(len(coded.labels) + 1, UNKNOWN)
    place[classes] = np.arange(len(classes))
    conditions = [(each.name, name) for each in coded.experiments for name in each.conditions]
    layout = Layout(tuple(conditions), tuple(coded.labels[code] for code in classes))
    found = []
    for system, name in enumerate(coded.systems):
        parts, offered, seen, start = [], [], [], 0
        for each in coded.experiments:
            own = each.entries(system)
            item, size = each.item[own], len(each.conditions)
            condition, row = each.items.condition[item], place[each.items.truth[item]]
            column, free = place[each.response[own]], ~each.two_choice[condition]
            met = np.bincount(row[free], minlength=len(classes)) > 0
            kept = np.flatnonzero(free & (row != column) & np.append(met, False)[column])
            count, observer = each.count[own][kept], each.observer[own][kept]
            cell = start + condition[kept], row[kept], column[kept]
            parts.append([*cell, count, each.items.fold[item[kept]], observer])
            offered.append(np.tile(met, (size, 1)))
            seen.append(np.bincount(condition[free], minlength=size) > 0)
            start += size
        entries = list(map(np.concatenate, zip(*parts, strict=True)))
        if pooled := bool(coded.observers[system] > 1):
            # A pool's trials are dealt in their order, which must not be that of the file's rows.
            order = np.lexsort(entries)
            entries = [values[order] for values in entries]
        stack = Stack(name, layout, *entries)
        found.append(Errors(stack, np.concatenate(offered), np.concatenate(seen), pooled))
    return found


def why_no_patterns(coded: Coded, fewest: int) -> str:
    if all(each.two_choice.all() for each in coded.experiments):
        return "two_choice"
    classes = len(coded.classes)
    return "few_classes" if classes < fewest else "many_classes" * (classes > MOST_CLASSES)


def _sides(batch: Batch) -> list[list[Errors]]:
    errors = errors_of(batch.coded)
    return [[errors[system] for system in side] for side in (batch.first, batch.second)]


def _by_conditions(side: Sequence[Errors]) -> list[list[int]]:
    """The places of the systems that saw the same conditions."""
    alike = defaultdict(list)
    for place, each in enumerate(side):
        alike[each.seen.tobytes()].append(place)
    return list(alike.values())


def _by_condition(side: Sequence[Pattern], shape: tuple[int, int]) -> tuple[Floats, Floats]:
    values = np.array([(each.value * each.weight).reshape(shape) for each in side])
    noise = [np.square(each.by_images * each.weight).sum(axis=0) for each in side]
    return values, np.reshape(noise, values.shape).sum(axis=2)


def _compared(
    found: Estimates, mantel: Floats, sides: list[list[Errors]], enough: Mask
) -> Compared:
    one, other = (np.array([each.seen for each in side]) for side in sides)
    names = np.array([name for name, _ in sides[0][0].stack.layout.conditions], object)
    experiments = sum(one[:, names == n] @ other[:, names == n].T for n in dict.fromkeys(names))
    few, their_few = (np.array([each.stack.count.sum() < 10 for each in side]) for side in sides)
    reasons = {
        "two_choice": ~one.any(axis=1, keepdims=True) | ~other.any(axis=1),
        "no_shared_conditions": np.equal(experiments, 0),
        "few_errors": few[:, None] | their_few,
        "few_classes": ~enough,
        "no_pattern": True,
    }
    # A system's pattern with itself says nothing of its subjects.
    itself = np.array([[own is theirs for theirs in sides[1]] for own in sides[0]])
    defined = np.greater(experiments, 0) & ~itself
    return Compared(
        found.where(defined), reasons, {"experiments": np.asarray(experiments)}, mantel=mantel
    )


def pool_yardsticks(measure: str, coded: Coded, system: int) -> Yardsticks:
    """The reliability of a system's pattern, and its ceiling.

    With r between halves of the subjects, their pool's reliability is 2 r / (1 + r) (Spearman and
    Brown), and the ceiling is the root of that. Sampling noise is taken out, so one observer has 1.
    """
    errors, subjects = errors_of(coded)[system], len(coded.subjects[system])
    ceiling = 1.0
    if subjects > 1:
        signs = balanced_splits(2 if subjects == 2 else 4)
        halves = _against_the_rest(
            measure, errors, signs[:, errors.stack.subject % len(signs.T)] > 0
        )
        r = np.clip(halves.mean(), 0, 1) if len(halves) else np.nan
        ceiling = float(np.sqrt(2 * r / (1 + r)))
    return Yardsticks(ceiling=ceiling, reliability=PATTERNS[measure](errors).reliability)


def _with_one_subject(measure: str, coded: Coded, system: int) -> Yardsticks:
    """Each subject is set against the pool of the others. A crowd's panels are no subjects."""
    pool, errors = pool_yardsticks(measure, coded, system), errors_of(coded)[system]
    if not 1 < len(coded.subjects[system]) == coded.observers[system]:
        return pool
    tried = np.arange(min(coded.observers[system], SUBJECTS_TRIED))
    each = _against_the_rest(measure, errors, errors.stack.subject == tried[:, None])
    # Subjects with too few errors have no value, and the rest must not speak for them.
    if len(each) <= max(len(tried) / 2, 1):
        return pool
    noise = Deviations.of_mean(each)
    mean = Estimate(float(np.clip(each.mean(), -1, 1)), {("single subjects", ""): noise})
    spread = Deviations.of_variance(float(each.var(ddof=1)), len(each) - 1)
    return replace(pool, one_subject=mean, spread=spread)


def _against_the_rest(measure: str, errors: Errors, parts: Mask) -> Floats:
    """The likeness of each part of a system's entries with the rest, where it is defined."""
    found = []
    for chosen in parts:
        own = errors.among(chosen)
        met = np.bincount(own.stack.block, minlength=len(errors.seen)) > 0
        sides = own, errors.among(~chosen & met[errors.stack.block])
        found.append(correlations(*([PATTERNS[measure](side)] for side in sides)).value[0, 0])
    return np.array([value for value in found if np.isfinite(value)])


def _coarse_groups(pattern: Pattern) -> float:
    """The likeness of a system that only tells the coarsest clusters of classes apart.

    The clusters are found on one half of the items, by Ward's method, and scored on the other.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    used = squareform(pattern.weight)
    classes: Integers = np.flatnonzero(used.any(axis=0))
    if len(classes) < 2 * COARSE_GROUPS or not pattern.stands_out(pattern.weight**2):
        return np.nan
    centred, scores = centring(used), []
    noise = pattern.by_images * np.sqrt(len(pattern.means))
    for mean, away in zip(pattern.means, noise, strict=True):
        near = squareform(mean + away)[np.ix_(classes, classes)]
        tree = linkage(squareform(near.max() - near, checks=False), "ward")
        cluster = np.zeros(len(used), int)
        cluster[classes] = fcluster(tree, COARSE_GROUPS, "maxclust")
        coarse = centred(((cluster[:, None] == cluster) * used)[None])[0] * pattern.weight
        scores.append(coarse @ ((mean - away) * pattern.weight) / (np.linalg.norm(coarse) + 1e-12))
    return float(np.clip(np.mean(scores) / np.sqrt(pattern.square @ pattern.weight**2), -1, 1))
