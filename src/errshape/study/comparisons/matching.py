"""One pair of blocks, measured at equal trial counts and then at equal accuracy too."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from errshape.asymmetries.accuracy import accuracy_influence
from errshape.asymmetries.cells import Cells
from errshape.asymmetries.corrected import measures_influence
from errshape.asymmetries.influence import LEVEL, Influence, critical
from errshape.asymmetries.offlist import commonest_off_list
from errshape.asymmetries.sample import Sample, common_square
from errshape.asymmetries.subsamples import (
    STACK_MEASURES,
    Urn,
    error_counts,
    stack_measures,
    thinned,
)
from errshape.data import Block, Floats, Integers
from errshape.parallel import stream
from errshape.ratedistortion import Prior
from errshape.study.comparisons.design import Pair
from errshape.study.refits import fitted_auc

SHAPES = [*STACK_MEASURES, "auc"]
MEASURES = [("accuracy", False), *((name, flag) for flag in (False, True) for name in SHAPES)]
"""Each compared measure, and whether it is adjusted for accuracy."""


@dataclass(frozen=True, eq=False)
class Matched:
    """Arrays of shape (2, measures), the group's block first and the reference's second."""

    value: Floats
    variance: Floats
    """Of each value over samples of independent trials; NaN where it was not resampled."""
    drawing: Floats
    """The further variance from using only so many subsamples."""
    dof: Floats
    trials: float
    """The mean of the equal row totals."""
    accuracy: tuple[Influence, Influence]
    shape: tuple[Influence | None, Influence | None]
    """Influences on the asymmetry and the sink strength."""


class Side:
    """What is worked out once for a block, however many pairs it is in."""

    def __init__(self, block: Block) -> None:
        self.block, self.sample = block, Sample.of(block)
        self.accuracy, self.accuracy_influence = accuracy_influence(self.sample)
        self.off_list = commonest_off_list(self.sample, block.classes)
        self.has_matrix = block.classes >= 2 and not block.two_choice

    @cached_property
    def square(self) -> Sample:
        return self.sample.square(self.block.labels[: self.block.classes])

    @cached_property
    def urn(self) -> Urn:
        return Urn(self.square)

    @cached_property
    def shape_influence(self) -> Influence | None:
        return measures_influence(Cells(self.square)) if self.has_matrix else None

    def off_list_squares(self, share: float, draws: int, rng: np.random.Generator) -> Floats:
        """The off-list response's squared excess, as it varies at a share of the trials."""
        if self.off_list is None:
            return np.zeros(draws)
        spread = math.sqrt(self.off_list.variance / share)
        return np.square(rng.normal(self.off_list.excess, spread, draws))


def match_pairs(pairs: list[Pair], *, seed: int, prior: Prior) -> list[Matched]:
    """Measure pairs that have the same reference block, and so share some of their cost fits."""
    reference, fitter = Side(pairs[0].reference.block), Fitter(prior)
    return [_matched(pair, (Side(pair.own.block), reference), fitter, seed) for pair in pairs]


class Fitter:
    """The auc of matrices, each fitted once."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        self.known: dict[bytes, float] = {}

    def __call__(self, stack: Integers, fits: int) -> Floats:
        """NaN beyond the first ``fits`` matrices."""
        values = np.full(len(stack), np.nan)
        for position, counts in enumerate(stack[:fits]):
            key = hashlib.sha256(counts.tobytes()).digest()
            if key not in self.known:
                self.known[key] = fitted_auc(counts, self.prior)
            values[position] = self.known[key]
        return values


def _matched(pair: Pair, sides: tuple[Side, Side], fitter: Fitter, seed: int) -> Matched:
    value, variance, drawing, dof = np.full((4, 2, len(MEASURES)), np.nan)
    trials = np.array([side.block.trials for side in sides])
    value[:, 0] = [side.accuracy for side in sides]
    smoothed = (value[:, 0] * trials + 1) / (trials + 2)
    variance[:, 0] = _trusting_the_larger(smoothed * (1 - smoothed), trials) / trials
    drawing[:, 0], dof[:, 0] = 0, np.inf

    row_total = math.nan
    if pair.draws and (urns := _urns(sides)):
        totals = np.minimum(urns[0].available, urns[1].available)
        row_total = float(totals.mean())
        share = np.minimum(totals.sum() / np.array([urn.trials for urn in urns]), 1)
        subsampled, resampled = _measured_draws(pair, sides, urns, totals, share, fitter, seed)
        # A draw counts only where both sides have a value, so that both are chosen alike.
        both = ~np.isnan(subsampled).any(axis=0)
        used = np.where(both.any(axis=0), both.sum(axis=0), np.nan)
        value[:, 1:] = np.where(both, subsampled, 0).sum(axis=1) / used
        spread, dof[:, 1:] = _spread(resampled)
        spread = _trusting_the_larger(spread, trials)
        # The mean over all subsamples has at most their share of the variance of one.
        variance[:, 1:] = spread * share[:, None]
        drawing[:, 1:] = spread * (1 - share[:, None]) / used
    first, second = sides
    accuracy = (first.accuracy_influence, second.accuracy_influence)
    shape = (first.shape_influence, second.shape_influence)
    return Matched(value, variance, drawing, dof, row_total, accuracy, shape)


def _urns(sides: tuple[Side, Side]) -> list[Urn]:
    """The two blocks on their common classes; none where they have no matrix in common."""
    if not all(side.has_matrix for side in sides):
        return []
    squares = common_square(sides[0].square, sides[1].square) or ()
    urns = [
        side.urn if square.labels == side.square.labels else Urn(square)
        for side, square in zip(sides, squares, strict=False)
    ]
    return urns if all(urn.available.all() for urn in urns) else []


def _measured_draws(
    pair: Pair,
    sides: tuple[Side, Side],
    urns: list[Urn],
    totals: Integers,
    share: Floats,
    fitter: Fitter,
    seed: int,
) -> tuple[Floats, Floats]:
    """The shape measures of subsamples and of resamples, each of shape (2, draws, measures)."""
    members = (pair.own, pair.reference)
    rngs = [stream(seed, "compare", *member.block.key, member.name) for member in members]
    subsamples = [
        urn.subsample(totals, pair.draws, rng) for urn, rng in zip(urns, rngs, strict=True)
    ]
    fewer = np.minimum(*map(error_counts, subsamples))

    def measured(stack: Integers, fits: int, off_list: Floats | float) -> Floats:
        return np.column_stack([stack_measures(stack, off_list), fitter(stack, fits)])

    subsampled, resampled = [], []
    for side, urn, rng, stack, part in zip(sides, urns, rngs, subsamples, share, strict=True):
        again = urn.resample(totals, pair.draws, rng)
        steady = side.off_list.squared()[0] if side.off_list else 0.0
        varied = side.off_list_squares(part, pair.draws, rng)
        stacks = (stack, thinned(stack, fewer, rng))
        subsampled.append(np.hstack([measured(each, pair.fits, steady) for each in stacks]))
        stacks = (again, thinned(again, math.ceil(fewer.mean()), rng))
        resampled.append(np.hstack([measured(each, pair.refits, varied) for each in stacks]))
    return np.array(subsampled), np.array(resampled)


def _spread(resampled: Floats) -> tuple[Floats, Floats]:
    """Each measure's variance over the resamples that define it, and its degrees of freedom."""
    defined = ~np.isnan(resampled)
    number = defined.sum(axis=1)
    mean = np.nansum(resampled, axis=1) / np.maximum(number, 1)
    squares = np.square(np.where(defined, resampled - mean[:, None], 0))
    dof = np.where(number > 1, number - 1, np.nan)
    variance = squares.sum(axis=1) / dof
    if resampled.shape[1] >= 2 / LEVEL:
        # Many draws go to few pairs, whose mean is no more normal than they are. A measure that
        # is cut off at zero has tails that its variance does not show.
        rank = np.clip(squares.shape[1] - np.ceil(number * LEVEL / 2), 0, squares.shape[1] - 1)
        tail = np.take_along_axis(np.sort(squares, axis=1), rank.astype(int)[:, None], axis=1)
        variance = np.maximum(variance, tail[:, 0] / critical(math.inf) ** 2)
    return variance, dof


def _trusting_the_larger(spread: Floats, trials: Floats) -> Floats:
    """Raise a side's spread to the other's where that has as many trials.

    A small sample misses its own rare outcomes. If the two are one system, the other has them.
    """
    return np.array(
        [
            np.fmax(spread[a], spread[1 - a]) if trials[a] <= trials[1 - a] else spread[a]
            for a in (0, 1)
        ]
    )
