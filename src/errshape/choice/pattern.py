"""A vector of one system that knows its noise, and its correlation with another system's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from errshape.choice.folds import Folds, balanced_splits
from errshape.data import Floats
from errshape.uncertainty import IMAGES, LEVEL, Source
from errshape.uncertainty.estimates import SUBJECTS, TRIALS, Estimates


@dataclass(frozen=True, eq=False)
class Pattern:
    """Everything that a correlation needs of one system, so that a pair costs next to nothing.

    Attributes
    ----------
    means
        A row for each split of the images: the mean of the two halves' vectors.
    by_images
        The noise from images, a row for each split. The rows are in step between systems.
    by_subjects
        The noise from subjects, and the part of it that ``by_images`` holds already: a row for
        each fold. Empty without subjects.
    weight
        How much of each true value the vector shows; 0 where the system has none.
    """

    means: Floats
    by_images: Floats
    by_subjects: Sequence[Floats]
    weight: Floats

    @classmethod
    def of_halves(
        cls, first: Floats, second: Floats, by_subjects: Sequence[Floats], weight: Floats
    ) -> "Pattern":
        """From the vector on each half of the images, with a row for each split."""
        by_images = (first - second) / (2 * math.sqrt(len(first)))
        return cls((first + second) / 2, by_images, by_subjects, weight)

    @classmethod
    def fitted(
        cls,
        fit: Callable[[Folds, Floats], Floats],
        images: Folds,
        subjects: tuple[Folds, Folds] | None,
        weight: Floats,
    ) -> "Pattern":
        """From a function that gives a vector for each row of weights on some folds.

        The vector is not linear in the counts, so its noise is taken out by fitting halves of the
        images apart (balanced repeated replication). Subjects get a jackknife.
        """
        signs = balanced_splits(images.size)
        first, second = np.split(fit(images, np.concatenate([signs > 0, signs < 0])), 2)

        def jackknife(folds: Folds) -> Floats:
            size = folds.size
            # The rest is scaled to the size of a half, so that it is smoothed as much.
            without = fit(folds, (1 - np.eye(size)) * size / (2 * size - 2))
            return (without.mean(axis=0) - without) * math.sqrt(1 - 1 / size)

        return cls.of_halves(first, second, [jackknife(each) for each in subjects or ()], weight)

    @cached_property
    def value(self) -> Floats:
        return self.means.mean(axis=0, dtype=float)

    @cached_property
    def square(self) -> Floats:
        """Each value's square, freed of sampling noise."""
        return np.square(self.means).mean(axis=0) - np.square(self.by_images).sum(axis=0)

    @property
    def reliability(self) -> float:
        """The share of the vector's variance that is not sampling noise."""
        noise = float(np.square(self.by_images).sum())
        signal = max(float(self.square.sum()), 0)
        return signal / (signal + noise) if signal + noise > 1e-12 else math.nan

    def stands_out(self, weights: Floats) -> NDArray[np.bool_]:
        """Whether the square is above zero, one-sided at 5%, for each column of weights."""
        moves = (2 * self.by_images * self.value) @ weights
        return self.square @ weights > ndtri(1 - LEVEL) * np.linalg.norm(moves, axis=0) + 1e-9


def correlations(first: Sequence[Pattern], second: Sequence[Pattern]) -> Estimates:
    """The correlation that endless images would give, for each of one list with each of the other.

    Each value counts with the product of the two sides' weights. A side shows w times the true
    value, so this puts w^2 w'^2 into the product and into both squares alike. Noise can take the
    result a little beyond 1. It is NaN where a pattern is lost in its noise.
    """
    sides = first, second
    weight = [np.array([each.weight for each in side], np.float32) for side in sides]
    value = [np.array([each.value for each in side], np.float32) for side in sides]

    def product(vectors: Callable[[Pattern], Floats]) -> Floats:
        one, other = (
            np.array([(vectors(each) * each.weight).ravel() for each in side], np.float32)
            for side in sides
        )
        return (one @ other.T).astype(float)

    # Products across halves of the images are free of the noise that the two sides share.
    cross = product(lambda each: each.means) / len(first[0].means)
    cross -= product(lambda each: each.by_images)
    crossing, squares, clear = Estimates(cross), [], []
    for at, side in enumerate(sides):
        theirs = weight[1 - at].T ** 2
        square = np.array([each.square for each in side]) @ theirs
        moves = _deviations(side, weight[at], (weight[1 - at] * value[1 - at]).T, at)
        crossing += Estimates(0 * cross, moves)
        squares.append(
            Estimates(square.T if at else square, _deviations(side, 2 * value[at], theirs, at))
        )
        stands = np.array([each.stands_out(theirs) for each in side])
        clear.append(stands.T if at else stands)
    return (crossing / (squares[0] * squares[1]).sqrt()).where(clear[0] & clear[1])


def mantel_variance(
    first: tuple[Floats, Floats], second: tuple[Floats, Floats], classes: Floats
) -> Floats:
    """The variance of a correlation over conditions and classes if the classes were shuffled.

    This is Mantel's permutation variance. It is 1 / (K - 1) for K classes whose pattern is the same
    in every condition, and less as far as the pattern changes. Each side has its values by system,
    condition and class, and their noise variance by system and condition. ``classes`` counts those
    that a pair shares in each condition.
    """
    grams = []
    for values, noise in (first, second):
        gram, at = values @ values.swapaxes(1, 2), np.arange(values.shape[1])
        gram[:, at, at] -= noise
        grams.append(gram.astype(float))
    met = classes > 1.001
    conditions = np.maximum(met.sum(axis=0), 1)
    traces = np.einsum("acc,cab->ab", grams[0], met) * np.einsum("bcc,cab->ab", grams[1], met)
    overlap = np.tensordot(grams[0], grams[1], ([1, 2], [1, 2])) / np.maximum(traces, 1e-24)
    usual = (classes * met).sum(axis=0) / conditions
    return np.clip(overlap, 1 / conditions, 1) / np.maximum(usual - 1, 1)


def _deviations(
    side: Sequence[Pattern], own: Floats, theirs: Floats, at: int
) -> dict[Source, Floats]:
    """How each unit moves the sum of a side's vector times ``own`` times a column of ``theirs``."""
    sources = IMAGES, SUBJECTS[at], TRIALS[at]
    noises = [dict(zip(sources, (p.by_images, *p.by_subjects), strict=False)) for p in side]
    found: dict[Source, Floats] = {}
    for place, noise in enumerate(noises):
        for source, moves in noise.items():
            if source not in found:
                units = max(len(each.get(source, ())) for each in noises)
                found[source] = np.zeros((units, len(side), theirs.shape[1]), np.float32)
            found[source][: len(moves), place] = (moves * own[place]) @ theirs
    return {source: moves.swapaxes(1, 2) if at else moves for source, moves in found.items()}
