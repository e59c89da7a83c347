"""The similarity of each pair of classes, over all of a system's blocks.

The errors of block t are fitted as a_ti c_tj s_ij, with s symmetric. So each block has its own hard
classes and its own bias, and what is left in log s depends on neither.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from errshape.asymmetries.stack import Stack
from errshape.choice.folds import Folds
from errshape.choice.pattern import Pattern
from errshape.data import Floats
from errshape.data.codes import dense_codes

# Added to the errors that a pair has and to those that it would have at a similarity of 1.
SMOOTHING = 0.5
ROUNDS = 15
# Matrix cells that are fitted at once.
CHUNK = 500_000
TINY = np.float32(1e-12)


def similarity_pattern(
    stack: Stack, images: Folds, subjects: tuple[Folds, Folds] | None
) -> Pattern:
    """Log similarity of the pairs above the diagonal, less what goes with single classes."""
    _, expected = next(_fitted(stack, images, np.full((1, images.size), 0.5)))
    # Smoothing draws a pair towards 0 as far as it has few errors to expect.
    shown = expected[0] / (expected[0] + SMOOTHING)
    np.fill_diagonal(shown, 0)
    centred = centring(shown)

    def fit(folds: Folds, weights: Floats) -> Floats:
        return np.concatenate([centred(logs) for logs, _ in _fitted(stack, folds, weights)])

    weight = shown[np.triu_indices(len(shown), 1)].astype(float)
    return Pattern.fitted(fit, images, subjects, weight * (weight > 1e-6))


def pair_mantel_variance(first: Sequence[Pattern], second: Sequence[Pattern]) -> Floats:
    """The variance of a correlation over pairs of classes between unrelated systems.

    It is one over the effective number of pairs, less one for each class that the centring took.
    NaN where none is left, as with three classes.
    """
    one, other = (np.array([each.weight for each in side]) for side in (first, second))
    pairs = np.sign(one) @ np.sign(other).T
    free = pairs - (1 + np.sqrt(1 + 8 * pairs)) / 2
    effective = np.maximum(one**2 @ other.T**2, 1e-100) ** 2 / np.maximum(
        one**4 @ other.T**4, 1e-200
    )
    return pairs / np.where(free >= 1, free, np.nan) / effective


def _fitted(stack: Stack, folds: Folds, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Log s and the expected errors at s = 1, for some rows of weights on the folds at a time."""
    # Blocks without errors add nothing.
    block, used = dense_codes(stack.block)
    blocks, size = max(len(used), 1), len(stack.layout.labels)
    folds = folds.among(stack.row != stack.column)
    lost, gained, cells = (
        folds.sums(start * size + classes, span * size).astype(np.float32)
        for start, classes, span in [
            (block, stack.row, blocks),
            (block, stack.column, blocks),
            (stack.row, stack.column, size),
        ]
    )
    step = max(CHUNK // (size * max(size, blocks)), 1)
    for start in range(0, len(weights), step):
        chunk = weights[start : start + step].astype(np.float32)
        seen = (chunk @ cells).reshape(-1, size, size)
        margins = ((chunk @ each).reshape(-1, blocks, size) for each in (lost, gained))
        similarity, expected = _alternate(seen + seen.swapaxes(1, 2), *margins)
        yield np.log(similarity + np.eye(size, dtype=np.float32)), expected


def _alternate(seen: Floats, lost: Floats, gained: Floats) -> tuple[Floats, Floats]:
    """Iterative scaling, to each block's errors by class and by response, and to each pair's."""
    apart = 1 - np.eye(seen.shape[-1], dtype=np.float32)
    similarity = np.tile(apart, (len(seen), 1, 1))
    seen, (fits, blocks, size) = (seen + SMOOTHING) * apart, lost.shape
    stimulus, response = np.ones((2, *lost.shape), np.float32)
    # One product, [a c 1]' [c a smoothing], gives both directions of each pair and the smoothing.
    left, smoothed = np.ones((fits, 2 * blocks + 1, size), np.float32), np.empty_like(similarity)
    right = SMOOTHING * left
    for _ in range(ROUNDS):
        for own, other, margin in (stimulus, response, lost), (response, stimulus, gained):
            np.matmul(other, similarity, out=own)
            own += TINY
            np.divide(margin, own, out=own)
        left[:, :blocks] = right[:, blocks:-1] = stimulus
        left[:, blocks:-1] = right[:, :blocks] = response
        np.matmul(left.swapaxes(1, 2), right, out=smoothed)
        np.divide(seen, smoothed, out=similarity)
    return similarity, np.maximum(smoothed - SMOOTHING, 0)


def centring(shown: Floats) -> Callable[[Floats], Floats]:
    """What takes one term for each class out of log s, as far as each pair shows it.

    It takes matrices, and gives the pairs above their diagonals.
    """
    squares, (first, second) = np.square(shown, dtype=float), np.triu_indices(len(shown), 1)
    inverse = np.linalg.inv(squares + np.diag(squares.sum(axis=1) + 1e-9))

    def centred(logs: Floats) -> Floats:
        terms = (logs * shown).sum(axis=2, dtype=float) @ inverse
        rest = logs[:, first, second] - shown[first, second] * (terms[:, first] + terms[:, second])
        return rest.astype(np.float32, order="C")

    return centred
