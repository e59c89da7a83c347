"""In multiple choice, does a system prefer some positions when it errs?"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from errshape.data import Floats
from errshape.likeness.coded import Coded
from errshape.likeness.pairs import ratio
from errshape.uncertainty import benjamini_hochberg

ROUNDS = 50


def position_preferences(coded: Coded, positions: int) -> pd.DataFrame:
    """A row for each system and position.

    ``share`` is the part of the errors that a position would get with all of them on offer (Luce's
    choice rule, fitted to the wrong options of each item). ``p`` is the score test against even
    guessing among those options. Where their number is unknown, a late position may be rare only
    because it was seldom offered. An even guesser then answers each position as often as it is the
    key, so a preference must also pass McNemar's test of that.
    """
    errors = _errors(coded, positions)
    place = np.arange(positions)
    offers = np.where(np.arange(positions + 1) == 0, positions, np.arange(positions + 1))
    offered = (place < offers[:, None, None]) & (place != place[:, None])
    cases, gained = errors.sum(axis=3), errors.sum(axis=(1, 2))

    even = ratio(offered, offered.sum(axis=2, keepdims=True))
    expected, variance = (np.einsum("sok,okp->sp", cases, v) for v in (even, even * (1 - even)))
    z = ratio(gained - expected, np.sqrt(variance))
    lost = cases.sum(axis=1)
    by_keys = ratio(gained - lost, np.sqrt(gained + lost))
    unknown = cases[:, :1].sum(axis=2) > 0
    z = np.where(unknown, np.sign(z) * np.clip(by_keys * np.sign(z), 0, np.abs(z)), z)

    share = np.ones(gained.shape)
    for _ in range(ROUNDS):
        chances = ratio(cases, np.einsum("okp,sp->sok", offered, share))
        share = ratio(gained, np.einsum("sok,okp->sp", chances, offered))
    p = np.where(variance > 0, 2 * ndtr(-np.abs(z)), np.nan).ravel()
    table = {
        "system": np.repeat(coded.systems, positions),
        "position": np.tile(coded.labels[:positions], len(coded.systems)),
        "share": ratio(share, share.sum(axis=1, keepdims=True)).ravel(),
        "errors": gained.ravel(),
        "expected": expected.ravel(),
        "p": p,
        "q": benjamini_hochberg(p),
    }
    return pd.DataFrame(table).dropna(subset="p").astype({"system": "str", "position": "str"})


def _errors(coded: Coded, positions: int) -> Floats:
    """By system, number of options (0 if unknown), key and answer. An item weighs at most 1."""
    shape = len(coded.systems), positions + 1, positions, positions
    errors = np.zeros(np.prod(shape))
    for answers in coded.experiments:
        items, weight = answers.items, answers.count.copy()
        for system in range(shape[0]):
            item = answers.item[own := answers.entries(system)]
            weight[own] /= np.where(item < items.shared, np.bincount(item, weight[own])[item], 1)
        kept = answers.wrong & (answers.response < positions)
        owner = np.repeat(np.arange(shape[0]), np.diff(answers.start))[kept]
        options = np.minimum(items.options, positions)[answers.item[kept]]
        cell = owner, options, items.truth[answers.item[kept]], answers.response[kept]
        errors += np.bincount(np.ravel_multi_index(cell, shape), weight[kept], len(errors))
    return errors.reshape(shape)
