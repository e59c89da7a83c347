"""A system's trials dealt into folds, by image, by subject and by trial.

The dealing is part of the method: it depends on the trials alone, and not on the seed.
"""

import hashlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from errshape.asymmetries.stack import Stack
from errshape.data import UNKNOWN, Floats, Integers, read_only, sums_by
from errshape.data.codes import dense_codes
from errshape.parallel import stream

# Work grows with the folds times the square of the classes, so many classes get few folds.
FOLDS, FEW_FOLDS, MANY_CLASSES = 32, 8, 100
SUBJECT_FOLDS = 12
_IMAGE_FOLDS = np.random.default_rng(0).integers(FOLDS, size=2**16)


@dataclass(frozen=True, eq=False)
class Folds:
    """So many ``trials`` of each ``entry`` of a stack are in that ``fold``."""

    size: int
    entry: Integers
    fold: Integers
    trials: Floats

    def among(self, chosen: NDArray[np.bool_]) -> "Folds":
        """The trials of some of the stack's entries."""
        if len(kept := np.flatnonzero(chosen[self.entry])) == len(self.entry):
            return self
        return Folds(self.size, self.entry[kept], self.fold[kept], self.trials[kept])

    def sums(self, keys: Integers, span: int, weight: Floats | None = None) -> Floats:
        """The trials, each with its entry's weight, by fold and by their entry's key."""
        trials = self.trials if weight is None else self.trials * weight[self.entry]
        sums = sums_by(self.fold * span + keys[self.entry], trials, self.size * span)
        return sums.reshape(self.size, span)


@cache
def balanced_splits(folds: int) -> Floats:
    """A row of signs for each split into halves. Every two folds are together in as many."""
    return read_only(hadamard(folds)[1:])


def image_folds(stack: Stack) -> Folds:
    """An image is in the same fold for every system. Trials without one are dealt singly."""
    size = FOLDS if len(stack.layout.labels) <= MANY_CLASSES else FEW_FOLDS
    known = np.flatnonzero(stack.image != UNKNOWN)
    loose = _dealt(stack, np.flatnonzero(stack.image == UNKNOWN), size)
    return Folds(
        size,
        np.concatenate([known, loose.entry]),
        np.concatenate([_IMAGE_FOLDS[stack.image[known] % 2**16] % size, loose.fold]),
        np.concatenate([stack.count[known], loose.trials]),
    )


def subject_and_trial_folds(stack: Stack) -> tuple[Folds, Folds] | None:
    """Folds of subjects, and folds of single trials, which show the noise that images hold too.

    None where one subject gave nearly all the trials.
    """
    if (position := subject_positions(stack)) is None:
        return None
    size, entries = min(int(position.max()) + 1, SUBJECT_FOLDS), np.arange(len(position))
    return Folds(size, entries, position % size, stack.count), _dealt(stack, entries, SUBJECT_FOLDS)


def subject_positions(stack: Stack) -> Integers | None:
    """Each entry's subject, counted from 0. None where one gave nearly all the trials."""
    position = dense_codes(stack.subject + 1)[0]
    trials = sums_by(position, stack.count)
    return position if trials.sum() ** 2 > 1.5 * (trials @ trials) else None


def _dealt(stack: Stack, entries: Integers, size: int) -> Folds:
    count = stack.count[entries]
    # Two systems must not be dealt alike by chance, so the trials name their own stream.
    content = hashlib.sha256(count.tobytes() + stack.column[entries].astype(np.int64).tobytes())
    rng, one = stream(0, content.hexdigest(), size), count <= 1
    whole = np.ceil(count[~one]).astype(np.int64)
    shares = rng.multinomial(whole, np.full(size, 1 / size)) * (count[~one] / whole)[:, None]
    several, fold = np.nonzero(shares)
    return Folds(
        size,
        np.concatenate([entries[one], entries[~one][several]]),
        np.concatenate([rng.integers(size, size=np.count_nonzero(one)), fold]),
        np.concatenate([count[one], shares[several, fold]]),
    )
