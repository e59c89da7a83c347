"""Ways to halve trials. Each gives, for every entry and split, its trials in the first half."""

from dataclasses import replace

import numpy as np

from errshape.data import UNKNOWN, Floats, Integers, sums_by
from errshape.data.arrays import count_ones
from errshape.data.codes import dense_codes, places_in_groups
from errshape.parallel import stream
from errshape.signatures.choices import Choices

OBJECT_FOLDS = 100
"""Object-level signatures are computed afresh without each fold, so they merge the folds."""
_WORD = 63


def shuffled(count: Integers, splits: int, rng: np.random.Generator) -> Integers:
    """A uniformly random ``floor(T / 2)`` of all T trials.

    Every trial tosses a coin, and then randomly chosen trials leave the half that has too many.
    That is far quicker than a shuffle, and by symmetry gives every subset the same chance.
    """
    large = np.flatnonzero(count > _WORD)
    coins = (np.uint64(1) << np.minimum(count, _WORD).astype(np.uint64)) - np.uint64(1)
    halves = np.empty((splits, len(count)), np.int64)
    for first in halves:
        first[:] = count_ones(rng.bit_generator.random_raw(len(count)) & coins)
        first[large] = rng.binomial(count[large], 0.5)
        surplus = int(first.sum() - count.sum() // 2)
        ends = np.cumsum(first if surplus > 0 else count - first)
        moved = np.sort(rng.choice(ends[-1], abs(surplus), replace=False, shuffle=False))
        np.subtract.at(first, np.searchsorted(ends, moved, side="right"), np.sign(surplus))
    return halves.T


def within_items(choices: Choices, splits: int, rng: np.random.Generator) -> Integers:
    """A random half of each item's trials."""
    trials = choices.trials.astype(np.int64)
    wanted = (trials[:, None] + rng.integers(2, size=(len(trials), splits))) // 2
    return _drawn(choices.item, choices.count, wanted, rng)


def by_subject(choices: Choices, splits: int, rng: np.random.Generator) -> Integers:
    """Half of each subject's trials of each item. Its odd trials all go the same way.

    Halves drawn afresh for each item would err in opposite directions wherever subjects differ or
    the halves are of unequal size. That lowers a reliability, and lifts a consistency over 1.
    """
    sitting, item, subject, trials = _sittings(choices)
    odd = np.flatnonzero(trials % 2)
    wanted = np.repeat(trials[:, None] // 2, splits, axis=1)
    lone = sums_by(item, trials) == 1
    spare = np.bincount(item[odd], minlength=len(lone))
    for first in wanted.T:
        # Items with a single trial must not all fall in one half.
        taken = np.where(lone, rng.integers(2, size=len(spare)), spare // 2)
        first[odd] += _turns(item[odd], subject[odd], rng) < taken[item[odd]]
    return _drawn(sitting, choices.count, wanted, rng)


def one_answer(choices: Choices, draws: int, rng: np.random.Generator) -> Integers:
    """One trial of each item, from one subject as far as that subject goes. They take turns."""
    sitting, item, subject, _ = _sittings(choices)
    order, people = rng.permutation(np.sort(choices.regulars)) + 1, len(choices.regulars)
    wanted = np.empty((len(item), draws), np.int64)
    for draw in range(draws):
        turn = np.full(subject.max() + 1, people)
        turn[np.roll(order, draw)] = np.arange(people)
        wanted[:, draw] = places_in_groups(item, np.lexsort((turn[subject], item))) == 0
    return _drawn(sitting, choices.count, wanted, rng)


def _sittings(choices: Choices) -> tuple[Integers, Integers, Integers, Integers]:
    """Each entry's pair of item and subject, and each pair's item, subject and trials.

    A row of probabilities has an entry for every rival, so there an item means it with one rival.
    """
    item = choices.item
    if choices.design == "probabilities":
        item = item * len(choices.items.classes) + choices.rival
    people = int(choices.subject.max(initial=0)) + 2
    sitting, keys = dense_codes(item * people + choices.subject + 1)
    item, subject = np.divmod(keys, people)
    return sitting, item, subject, sums_by(sitting, choices.count).astype(np.int64)


def _turns(item: Integers, subject: Integers, rng: np.random.Generator) -> Integers:
    """Each subject's place among those of its item, in one random order of all subjects."""
    people = int(subject.max(initial=0)) + 1
    return places_in_groups(item, np.argsort(item * people + rng.permutation(people)[subject]))


def _drawn(
    group: Integers, count: Integers, wanted: Integers, rng: np.random.Generator
) -> Integers:
    """Draw ``wanted`` (groups, splits) of each group's trials without replacement."""
    left, wanted = sums_by(group, count).astype(np.int64), wanted.copy()
    place = places_in_groups(group, np.argsort(group, kind="stable"))
    order = np.argsort(place, kind="stable")
    first = np.empty((len(group), wanted.shape[1]), np.int64)
    for entries in np.split(order, np.flatnonzero(np.diff(place[order])) + 1):
        own = group[entries]
        left[own] -= count[entries]
        # A group's last entry has no choice, which saves most of the draws.
        first[entries] = wanted[own]
        entries, own = entries[left[own] > 0], own[left[own] > 0]
        first[entries] = rng.hypergeometric(count[entries, None], left[own, None], wanted[own])
        wanted[own] -= first[entries]
    return first


def as_brainscore(choices: Choices, splits: int) -> tuple[Choices, Integers]:
    """Brain-Score's own halves, which depend on the order of the trials and on no seed.

    Like trials are merged, so the halves come with the choices that they belong to.
    """
    entry: Integers = np.arange(len(choices))
    if choices.design != "probabilities":
        entry, _ = dense_codes(choices.kinds)
    example = np.empty(entry.max() + 1, np.int64)
    example[entry] = np.arange(len(choices))
    trials = entry if choices.count.max() == 1 else entry.repeat(choices.count)
    state = np.random.RandomState(0)
    halves = (state.permutation(trials)[: len(trials) // 2] for _ in range(splits))
    first = np.column_stack([np.bincount(half, minlength=len(example)) for half in halves])
    return replace(choices.take(example), count=np.bincount(trials)), first


def fold_halves(splits: int, rng: np.random.Generator) -> Floats:
    """Shape (splits, 2, OBJECT_FOLDS): the image folds that each half takes."""
    first = rng.permuted(np.tile(np.arange(OBJECT_FOLDS) % 2.0, (splits, 1)), axis=1)
    return np.stack([first, 1 - first], axis=1)


def folded(choices: Choices) -> tuple[Choices, Integers]:
    """The choices with one of `OBJECT_FOLDS` for each entry: its image's, or one for each trial."""
    fold = choices.items.fold[choices.item]
    loose, known = np.flatnonzero(fold == UNKNOWN), np.flatnonzero(fold != UNKNOWN)
    if not len(loose):
        return choices, fold % OBJECT_FOLDS
    pieces = [(known, choices.count[known], fold[known] % OBJECT_FOLDS)]
    left, rng = choices.count[loose], stream(0, "folds", choices.experiment, choices.system)
    for number in range(OBJECT_FOLDS):
        dealt = rng.binomial(left, 1 / (OBJECT_FOLDS - number))
        some = np.flatnonzero(dealt)
        pieces.append((loose[some], dealt[some], np.full(len(some), number)))
        left -= dealt
    entries, count, fold = map(np.concatenate, zip(*pieces, strict=True))
    return replace(choices.take(entries), count=count), fold
