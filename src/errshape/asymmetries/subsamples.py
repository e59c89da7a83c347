"""Stacks of confusion matrices with set row totals, drawn from a sample, and their measures."""

import numpy as np

from errshape.asymmetries.corrected import ROUNDING
from errshape.asymmetries.measures import index_of_squares
from errshape.asymmetries.null import CHUNK
from errshape.data import UNKNOWN, Floats, Integers
from errshape.data.arrays import row_sums
from errshape.data.codes import run_starts
from errshape.uncertainty.sample import Sample

STACK_MEASURES = ["asymmetry", "breadth", "strength", "asymmetry_corrected", "sink_strength"]
# NumPy's hypergeometric sampler takes fewer than a billion of each kind.
MOST_TRIALS = 9e8


class Urn:
    """A square sample, ready to be drawn from. It offers one trial of each image.

    Two trials of one image agree more often than two of different images. With one of each, a
    draw is distributed alike however many subjects saw each image.
    """

    def __init__(self, sample: Sample) -> None:
        self.classes = size = len(sample.labels)
        cell = sample.cell
        counts = np.bincount(cell, sample.count, minlength=size**2).reshape(size, size)
        self.proportions, self.trials = (
            counts / np.maximum(sample.totals, 1e-300)[:, None],
            float(counts.sum()),
        )
        repeated = sample.size > 1
        weight = np.where(sample.image == UNKNOWN, sample.count, 1)[~repeated]
        single = np.bincount(cell[~repeated], weight, minlength=size**2)
        self._single = np.round(single / max(single.sum() / MOST_TRIALS, 1)).astype(np.int64)

        order = np.flatnonzero(repeated)[np.argsort(sample.image[repeated], kind="stable")]
        first = order[run_starts(sample.unit[order])]
        self._cells, self._sizes, count = cell[order], sample.size[first], sample.count[order]
        self._starts = np.cumsum(self._sizes) - self._sizes
        # A list of every trial spares the search for the entry that a drawn trial is in.
        self._ends = None if _are_few(count) else np.cumsum(count)
        if self._ends is None:
            self._cells = self._cells.repeat(count.astype(np.intp))
        self.available = self._single.reshape(size, size).sum(axis=1)
        self.available += np.bincount(sample.row[first], minlength=size)
        """The most trials that a draw can have in each row."""

    def subsample(self, totals: Integers, draws: int, rng: np.random.Generator) -> Integers:
        """Draws without replacement, of shape (draws, K, K)."""
        size = self.classes
        counts = np.tile(self._single, draws)
        if len(self._sizes):
            spots = self._starts + self._sizes * rng.random((draws, len(self._sizes)))
            at = (
                spots.astype(int) if self._ends is None else self._ends.searchsorted(spots, "right")
            )
            chosen = self._cells.take(at, mode="clip")
            chosen += np.arange(draws)[:, None] * size**2
            counts += np.bincount(chosen.ravel(), minlength=len(counts))
        counts = counts.reshape(draws, size, size)
        return counts if (totals == self.available).all() else draw_from_rows(counts, totals, rng)

    def resample(self, totals: Integers, draws: int, rng: np.random.Generator) -> Integers:
        """Draws with replacement, of shape (draws, K, K)."""
        return rng.multinomial(totals, self.proportions, (draws, self.classes))


def _are_few(count: Floats) -> bool:
    """Whether the counts are whole, and so small that their trials can be listed."""
    return bool(count.sum() <= 2 * len(count) and (count == count.round()).all())


def error_counts(stack: Floats) -> Floats:
    return stack.sum(axis=(-2, -1)) - np.trace(stack, axis1=-2, axis2=-1)


def subsampled(counts: Floats, totals: Floats, rng: np.random.Generator) -> Floats:
    """Counts drawn without replacement along the last axis, down to these totals."""
    own = row_sums(counts)
    if not (larger := own >= totals + 1).any():
        return counts
    scale = np.maximum(own[larger] / MOST_TRIALS, 1)[:, None]
    whole = np.round(counts[larger] / scale).astype(np.int64)
    wanted = np.broadcast_to(totals, own.shape)[larger] / scale[:, 0]
    fewer = counts.astype(float)
    wanted = np.minimum(wanted.astype(int), row_sums(whole))
    fewer[larger] = scale * draw_from_rows(whole, wanted, rng)
    return fewer


def thinned(stack: Floats, most: Floats, rng: np.random.Generator) -> Floats:
    """Each matrix with errors made right at random, until it has at most ``most``."""
    size = stack.shape[-1]
    errors = stack * (1 - np.eye(size))
    flat = errors.reshape(*stack.shape[:-2], -1)
    met = np.flatnonzero(flat.reshape(-1, size**2).any(axis=0))
    flat[..., met] = subsampled(flat[..., met], most, rng)
    errors = flat.reshape(stack.shape)
    errors[..., range(size), range(size)] = row_sums(stack) - row_sums(errors)
    return errors


def guessed(stack: Floats, least: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The answers that stay, and even guesses in place of the rest, for about ``least`` errors."""
    size, errors = stack.shape[-1], error_counts(stack)
    room = stack.sum(axis=(-2, -1)) * (1 - 1 / size) - errors
    share = np.clip((least - errors) / np.where(room > 0, room, np.inf), 0, 1)
    changed = (stack >= 1) & (share > 0)[..., None, None]
    taken, guesses = np.zeros(stack.shape, np.int64), np.zeros(stack.shape)
    chance = np.broadcast_to(share[..., None, None], stack.shape)[changed]
    taken[changed] = rng.binomial(stack[changed].astype(np.int64), chance)
    rows = (lost := row_sums(taken)) > 0
    guesses[rows] = rng.multinomial(lost[rows], np.full(size, 1 / size))
    return stack - taken, guesses


def stack_measures(stack: Integers, off_list: Floats | float = 0.0) -> Floats:
    """The `STACK_MEASURES` of matrices of independent trials, of shape (draws, measures).

    ``off_list`` is the squared excess of an off-list response, for the sink strength. A matrix that
    lacks a class has zeros in its row and its column.
    """
    if len(stack) > 1 and stack.size > CHUNK:
        each = zip(stack[:, None], np.broadcast_to(off_list, len(stack)), strict=True)
        return np.vstack([stack_measures(matrix, square) for matrix, square in each])
    totals = np.einsum("dij->di", stack)
    size = np.maximum(np.count_nonzero(totals, axis=1), 2)
    errors = stack / np.maximum(totals, 1)[:, :, None]
    errors.reshape(len(stack), -1)[:, :: stack.shape[1] + 1] = 0
    gaps = np.abs(errors - errors.swapaxes(1, 2)).reshape(len(stack), -1)
    differing = (gaps > 1e-12).sum(axis=1)
    lost, squares = np.einsum("dij->di", errors), np.einsum("dij,dij->di", errors, errors)
    # The sampling variance in each row. The errors of a row of one trial count as noise.
    free, lone = np.maximum(totals - 1, 1), totals == 1
    off_diagonal = np.where(lone, squares, (lost - squares) / free).sum(axis=1)
    diagonal = np.where(lone, lost**2, lost * (1 - lost) / free).sum(axis=1)
    raw, opposite = squares.sum(axis=1), np.einsum("dij,dji->d", errors, errors)
    same, excess = raw - off_diagonal, np.einsum("dij->dj", errors) - lost
    sink = np.einsum("dj,dj->d", excess, excess) - off_diagonal - diagonal + off_list
    measures = [
        index_of_squares(raw, opposite),
        differing / (size * (size - 1)),
        gaps.sum(axis=1) / np.where(differing, differing, np.nan),
        index_of_squares(same * (same > ROUNDING * raw), opposite),
        np.sqrt(np.maximum(sink, 0) / size),
    ]
    return np.array(measures).T


def draw_from_rows(counts: Integers, size: Integers, rng: np.random.Generator) -> Integers:
    """Draw ``size`` without replacement along the last axis, by halving it again and again."""
    length = counts.shape[-1]
    padded = np.zeros((*counts.shape[:-1], 1 << (length - 1).bit_length()), np.int64)
    padded[..., :length] = counts
    levels = [padded]
    while levels[-1].shape[-1] > 2:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    taken = np.broadcast_to(size, counts.shape[:-1])[..., None]
    for level in reversed(levels if length > 1 else []):
        left = rng.hypergeometric(level[..., ::2], level[..., 1::2], taken)
        taken, rest = np.empty_like(level), taken - left
        taken[..., ::2], taken[..., 1::2] = left, rest
    return taken[..., :length]
