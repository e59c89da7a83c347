"""Ways to halve trials. Each gives, for every entry and split, its trials in the first half."""

from dataclasses import replace

import numpy as np

from errshape.data import UNKNOWN, Floats, Integers
from errshape.signatures.choices import FOLDS, Choices, dense_codes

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
        first[:] = np.bitwise_count(rng.bit_generator.random_raw(len(count)) & coins)
        first[large] = rng.binomial(count[large], 0.5)
        surplus = int(first.sum() - count.sum() // 2)
        ends = np.cumsum(first if surplus > 0 else count - first)
        moved = np.sort(rng.choice(ends[-1], abs(surplus), replace=False, shuffle=False))
        np.subtract.at(first, np.searchsorted(ends, moved, side="right"), np.sign(surplus))
    return halves.T


def within_items(choices: Choices, splits: int, rng: np.random.Generator) -> Integers:
    """A random half of each item's trials. The entries must be in order."""
    left = choices.trials.astype(np.int64)
    wanted = (left[:, None] + rng.integers(2, size=(len(left), splits))) // 2
    place = np.arange(len(choices)) - np.searchsorted(choices.item, choices.item)
    order = np.argsort(place, kind="stable")
    first = np.empty((len(choices), splits), np.int64)
    for entries in np.split(order, np.flatnonzero(np.diff(place[order])) + 1):
        item, count = choices.item[entries], choices.count[entries]
        left[item] -= count
        first[entries] = rng.hypergeometric(count[:, None], left[item, None], wanted[item])
        wanted[item] -= first[entries]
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
    """Shape (splits, 2, FOLDS): the image folds that each half takes."""
    first = rng.permuted(np.tile(np.arange(FOLDS) % 2.0, (splits, 1)), axis=1)
    return np.stack([first, 1 - first], axis=1)


def folded(choices: Choices, rng: np.random.Generator) -> tuple[Choices, Integers]:
    """The choices with a fold for each entry: its image's, or a random one for each trial."""
    fold = choices.items.fold[choices.item]
    loose = np.flatnonzero(fold == UNKNOWN)
    if not len(loose):
        return choices, fold
    known = np.flatnonzero(fold != UNKNOWN)
    pieces = [(known, choices.count[known], fold[known])]
    left = choices.count[loose]
    for number in range(FOLDS):
        dealt = rng.binomial(left, 1 / (FOLDS - number))
        some = np.flatnonzero(dealt)
        pieces.append((loose[some], dealt[some], np.full(len(some), number)))
        left -= dealt
    entries, count, fold = map(np.concatenate, zip(*pieces, strict=True))
    return replace(choices.take(entries), count=count), fold
