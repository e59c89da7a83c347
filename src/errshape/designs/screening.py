"""Subjects who are at chance, or unlike the rest of their system. Nobody is left out."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv, stdtr

from errshape.data import UNKNOWN, Block, Floats, label_order, sums_by
from errshape.uncertainty import LEVEL

COLUMNS = {
    **dict.fromkeys(["experiment", "system", "subject"], "str"),
    **dict.fromkeys(["trials", "accuracy", "chance", "others_accuracy", "p_unlike"], float),
    "flag": "str",
}
FEWEST_OTHERS = 3


def screen_subjects(blocks: Iterable[Block], names: pd.Index) -> pd.DataFrame:
    """A row for each subject of each system that has several, in each experiment.

    ``names`` are those of the subjects' codes. ``flag`` is ``at_chance``, ``unlike_rest`` or empty.
    """
    pools = defaultdict(list)
    for block in blocks:
        if block.trials and not block.unweighted:
            pools[block.experiment, block.system].append(block)
    rows = []
    for key, own in sorted(pools.items(), key=lambda pool: [*map(label_order, pool[0])]):
        if max(b.subject.max() for b in own) == min(b.subject.min() for b in own):
            continue
        codes = np.unique(np.concatenate([block.subject[block.count > 0] for block in own]))
        if len(codes := codes[codes != UNKNOWN]) > 1:
            counts = np.array([_counts(block, codes) for block in own]).swapaxes(0, 1)
            rows += [(*key, *row) for row in zip(names[codes], *_screened(*counts), strict=True)]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _counts(block: Block, codes: np.ndarray) -> list[Floats]:
    """For each subject: the trials, the right ones, and those that guessing would get right."""
    known, size = np.isin(block.subject, codes), len(block.labels) + 1
    who, count = np.searchsorted(codes, block.subject[known]), block.count[known]
    truth, response = block.truth[known], block.response[known]
    trials, right = (sums_by(who, count * each, len(codes)) for each in (1, truth == response))
    # Guesses that favour a common class are right more often than one in K.
    shares = sums_by(truth + 1, count, size) / max(count.sum(), 1)
    guessed = 0.5 if block.two_choice else shares[response + 1]
    if not block.two_choice and np.count_nonzero(shares) == 1:
        # With one true answer, a habit cannot be told from skill. Marks have no chance level.
        guessed = 1 / max(block.classes + len(block.absent), 2) if block.has_classes else 0
    lucky = sums_by(who, count * guessed, len(codes))
    return [trials, right, lucky]


def _screened(trials: Floats, right: Floats, lucky: Floats) -> list[np.ndarray]:
    """From counts by condition and subject."""
    total, hits = trials.sum(axis=0), right.sum(axis=0)
    accuracy, chance = hits / total, np.minimum(lucky.sum(axis=0) / total, 1)
    most = betaincinv(hits + 1, np.maximum(total - hits, 1e-9), 1 - LEVEL / 2)
    # Too few trials show nothing, so a subject must also be shown to be far from perfect.
    at_chance = (_p_at_least(hits, total, chance) >= LEVEL) & (most < (1 + chance) / 2)
    # In a hard task, many who are as good as the rest are not shown to be above chance either.
    if _p_at_least(hits.sum(), total.sum(), total @ chance / total.sum()) < LEVEL:
        p_below = _p_at_least(total - hits, total, 1 - hits.sum() / total.sum())
        at_chance &= p_below * len(total) < LEVEL

    # Subjects may have seen different conditions, so each is set against the others in those.
    rest = [
        (each * ~at_chance).sum(axis=1, keepdims=True) - each * ~at_chance
        for each in (trials, right)
    ]
    usual = np.where(
        rest[0] > 0, rest[1] / np.maximum(rest[0], 1e-9), right / np.maximum(trials, 1e-9)
    )
    others = np.clip((trials * usual).sum(axis=0) / total, 0, 1)
    # On this scale the sampling variance is 1 / trials at any accuracy.
    gap = 2 * (np.arcsin(np.sqrt(accuracy)) - np.arcsin(np.sqrt(others)))
    p = _p_unlike(gap, 1 / total, ~at_chance)
    flag = np.select([at_chance, p < LEVEL], ["at_chance", "unlike_rest"], "")
    return [total, accuracy, chance, others, p, flag]


def _p_at_least(count: Floats, trials: Floats, rate: Floats) -> Floats:
    """The binomial chance of so many or more. Counts may be fractional."""
    return np.where(count > 0, betainc(np.maximum(count, 1e-9), trials - count + 1, rate), 1)


def _p_unlike(gap: Floats, noise: Floats, counted: np.ndarray) -> Floats:
    """Crawford and Howell's (1998) test of one case against the others, times their number."""
    number = counted.sum() - counted
    if number.min() < FEWEST_OTHERS:
        return np.full(len(gap), np.nan)
    mean, square, usual = (
        (each @ counted - each * counted) / number for each in (gap, gap**2, noise)
    )
    spread = np.maximum((square - mean**2) * number / (number - 1), usual)
    error = np.sqrt(spread * (1 + 1 / number) + np.maximum(noise - usual, 0))
    return np.asarray(np.minimum(2 * stdtr(number - 1, -np.abs(gap - mean) / error) * len(gap), 1))
