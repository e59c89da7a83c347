"""The information that responses carry about the true class, corrected for small samples."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import digamma, entr, expn

from errshape.data import Floats
from errshape.data.codes import dense_codes


def information(counts: Floats) -> Floats:
    """The mutual information of class and response, in bits, for counts of shape (..., K, R).

    It is the entropy of all responses less the mean entropy within a class, with classes weighted
    by their trials. The first K columns are the classes; any others are further answers, such as
    a refusal. Rows may be empty. Each entropy is corrected for small samples, so near chance the
    result can be a little below 0. It is NaN where no class has two trials.

    Examples
    --------
    >>> information(np.array([np.eye(4) * 10, [[10, 0, 0, 0]] * 4])).round(9).tolist()
    [2.0, 0.0]
    """
    cells = _Cells(np.asarray(counts, float))
    trials, given = cells.trials, cells.by_column(cells.count)
    total = np.maximum(trials.sum(axis=-1, keepdims=True), 1)
    variance = cells.by_column(_count_variance(cells.count, trials.take(cells.row)))
    responses = _response_terms(given, variance, total).sum(axis=-1)
    within = _seen_entropy(trials, cells.by_row(_digamma_term(cells.count)))
    for kind in cells.kinds():
        within += _unseen_entropy(kind.chance()[..., None], trials, kind.once)
    bits = (responses - (within / total).sum(axis=-1)) / np.log(2)
    return np.where(trials.max(axis=-1) > 1, bits, np.nan)


def information_left_out(counts: Floats) -> Floats:
    """The `information` without one trial of each cell in turn, for counts of shape (B, K, R).

    These are the jackknife's replicates, and NaN for an empty cell. Only one row and one column
    change, so the work is that of one matrix and not of K x R. They are exact for rows of equal
    size. Otherwise the unseen answers of the other rows are rescaled as those of their mean row.
    """
    cells = _Cells(counts)
    whole, trials = np.where(counts > 0.5, np.rint(counts), 0), cells.trials
    count, row, matrix = cells.count, cells.row, cells.row // trials.shape[1]
    size, total = trials.take(row), np.maximum(trials.sum(axis=-1) - 1, 1)

    # By row and column, each response's term if the row loses a trial of some other response.
    rows, given = trials[..., None], whole.sum(axis=1, keepdims=True)
    own, shorter = _count_variance(whole, rows), _count_variance(whole, rows - 1)
    rest = own.sum(axis=1, keepdims=True) - own
    terms = _response_terms(given, rest + shorter, total[:, None, None])
    variance = rest.take(cells.place) + _count_variance(count - 1, size - 1)
    responses = terms.sum(axis=-1).take(row) - terms.take(cells.place)
    responses += _response_terms(given.take(cells.column) - 1, variance, total[matrix])

    sums = cells.by_row(_digamma_term(count))
    seen = _seen_entropy(trials, sums)
    changed = sums.take(row) - _digamma_term(count) + _digamma_term(count - 1)
    within = seen.sum(axis=-1)[matrix] - seen.take(row) + _seen_entropy(size - 1, changed)
    for kind in cells.kinds():
        within += kind.unseen_left_out()

    without = np.full(counts.size, np.nan)
    without[cells.place] = (responses - within / total[matrix]) / np.log(2)
    return without.reshape(counts.shape)


class _Cells:
    """The occupied cells of some matrices, in whole trials. Most cells of a large one are empty."""

    def __init__(self, counts: Floats) -> None:
        *self.stack, self.classes, self.answers = counts.shape
        self.place = np.flatnonzero(counts > 0.5)
        self.count = np.rint(counts.take(self.place))
        self.row, response = np.divmod(self.place, self.answers)
        matrix, truth = np.divmod(self.row, self.classes)
        self.column, self.right = matrix * self.answers + response, truth == response
        self.trials = self.by_row(self.count)

    def kinds(self) -> tuple["_RareAnswers", "_RareAnswers"]:
        """Right answers and errors, which are rare to different degrees."""
        return _RareAnswers(self, self.right, 1), _RareAnswers(self, ~self.right, self.answers - 1)

    def by_row(self, values: ArrayLike) -> Floats:
        return self._sums(self.row, values, self.classes)

    def found(self, chosen: NDArray[np.bool_]) -> Floats:
        """How many of these cells each row has."""
        return self._sums(self.row.compress(chosen), None, self.classes)

    def by_column(self, values: Floats) -> Floats:
        return self._sums(self.column, values, self.answers)

    def _sums(self, places: ArrayLike, values: ArrayLike | None, size: int) -> Floats:
        sums = np.bincount(places, values, math.prod(self.stack) * size)
        return np.asarray(sums, float).reshape(*self.stack, size)


class _RareAnswers:
    """By row, the answers of one kind that were given once and twice, out of ``room`` possible."""

    def __init__(self, cells: _Cells, chosen: NDArray[np.bool_], room: int) -> None:
        self.cells, self.chosen = cells, chosen
        self.once, self.twice = (cells.found(chosen & (cells.count == times)) for times in (1, 2))
        self.room = max(room, 1) * np.maximum(np.count_nonzero(cells.trials, axis=-1), 1)
        self.single, self.double = _rare_shares(self.once, self.twice, cells.trials)

    def chance(self) -> Floats:
        """For each matrix, how probable an answer is that was given once."""
        return _rare_chance(self.single.sum(axis=-1), self.double.sum(axis=-1), self.room)

    def unseen_left_out(self) -> Floats:
        """For each cell, its matrix's sum of `_unseen_entropy` without one of its trials."""
        cells = self.cells
        # All that matters of a cell is its row, and whether it is of this kind with 1 to 3 trials.
        times = np.where(self.chosen & (cells.count <= 3), cells.count, 0).astype(np.intp)
        which, cases = dense_codes(cells.row * 4 + times)
        row, times = np.divmod(cases, 4)
        matrix, size = row // cells.classes, cells.trials.take(row) - 1
        once = self.once.take(row) - (times == 1) + (times == 2)
        twice = self.twice.take(row) - (times == 2) + (times == 3)

        def others(values: Floats) -> Floats:
            return values.sum(axis=-1)[matrix] - values.take(row)

        single, double = _rare_shares(once, twice, size)
        room = self.room[matrix]
        before = self.chance()
        after = _rare_chance(others(self.single) + single, others(self.double) + double, room)
        unseen = _unseen_entropy(before[:, None], cells.trials, self.once)
        usual = (self.once * cells.trials).sum(axis=-1) / np.maximum(self.once.sum(axis=-1), 1)
        rest = _unseen_entropy(after, usual[matrix], others(unseen))
        rest /= _unseen_entropy(before, usual, 1)[matrix]
        return (rest + _unseen_entropy(after, size, once))[which]


def _count_variance(count: Floats, trials: Floats) -> Floats:
    """The unbiased estimate of a binomial count's variance."""
    return count * (trials - count) / np.maximum(trials - 1, 1)


def _response_terms(given: Floats, variance: Floats, total: Floats) -> Floats:
    """Each response's part of the entropy, in nats, plus its second-order bias."""
    return entr(given / total) + variance / (2 * total * np.maximum(given, 1))


# The entropy of a row is that of Chao, Wang and Jost (2013): the sum over v of 1 / v times the
# chance that trial v + 1 brings a new answer. With n trials, the terms before v = n have unbiased
# estimates, the seen part. The rest are extrapolated from the answers that were given once.


def _digamma_term(count: Floats) -> Floats:
    """Of whole counts. Where they are small, each value is computed once."""
    counts, most = np.maximum(count, 1), count.max(initial=1)
    if most > count.size:
        return count * digamma(counts)
    return count * digamma(np.arange(1, most + 1)).take(counts.astype(np.intp) - 1)


def _seen_entropy(trials: Floats, digamma_terms: Floats) -> Floats:
    """The seen part of a row's entropy, in nats, times its trials."""
    return _digamma_term(trials) - digamma_terms


def _rare_shares(once: Floats, twice: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Good and Turing's estimates of the summed chance of unseen answers, and of its square."""
    trials = np.maximum(trials, 1)
    return once / trials, 2 * twice / (trials * np.maximum(trials - 1, 1))


def _rare_chance(single: Floats, double: Floats, room: Floats) -> Floats:
    """From the `_rare_shares` summed over rows, since one row has too few rare answers to tell."""
    chance = double / np.maximum(single + double, 1e-300)
    # They are no rarer than if they were spread evenly over the cells.
    return np.clip(np.maximum(chance, single / room), 1e-12, 1 - 1e-9)


def _unseen_entropy(chance: Floats, trials: Floats, once: ArrayLike) -> Floats:
    """``once`` times the sum of (1 - chance)^(v - n + 1) / v from v = n on, as an integral."""
    decay, trials, once = np.broadcast_arrays(-np.log1p(-chance), trials, once)
    # That integral is slow. Many rows have no need of it, and those of equal size share it.
    entropy, needed = np.zeros(once.shape), once != 0
    decay = decay[needed]
    start = np.minimum(decay * (np.maximum(trials[needed], 1) - 0.5), 500)
    which, starts = pd.factorize(start)
    entropy[needed] = once[needed] * np.exp(start - decay / 2) * expn(1, starts)[which]
    return entropy
