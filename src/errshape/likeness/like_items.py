"""Two lists of answers to the same items, as a few rows that each stand for many like items.

Error consistency asks of an item only which of the two got it right, and its interval asks which
fold it is in. So a million items are 4 x `FOLDS` rows, and give the same value and interval.
"""

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Integers, Mask
from errshape.likeness.answers import FOLDS, Answers, Items
from errshape.likeness.coded import Coded, dealing_order


def by_outcome(systems: tuple[str, str], right: Mask, truth: Integers) -> Coded:
    """For the `agreement_measures` alone. ``right`` has a row for each system."""
    wrong = (~right).view(np.uint8)
    outcomes = (2 * wrong[0] + wrong[1]).take(dealing_order(truth))
    # The items are dealt in turn, so a fold has every FOLDS-th of them.
    counts = np.array([np.bincount(outcomes[at::FOLDS], minlength=4) for at in range(FOLDS)])
    fold, outcome = np.nonzero(counts)
    size = len(fold)
    same = np.zeros(size, np.int32)
    items = Items(
        shared=size,
        fold=fold,
        copies=counts[fold, outcome].astype(float),
        image=same + UNKNOWN,
        **dict.fromkeys(["condition", "truth", "options", "group", "mix", "stratum"], same),
    )
    answers = Answers(
        name="",
        conditions=("",),
        two_choice=np.zeros(1, bool),
        items=items,
        start=np.arange(3) * size,
        observer=np.tile(same, 2),
        item=np.tile(np.arange(size), 2),
        response=np.concatenate(np.divmod(outcome, 2)),
        count=np.ones(2 * size),
    )
    return Coded(
        systems=systems,
        labels=("right", "wrong"),
        answers="marks",
        images=pd.Index([]),
        experiments=(answers,),
        subjects=(np.array([UNKNOWN]),) * 2,
        votes=np.zeros(2, bool),
        counted=np.ones(2, bool),
        recurring=False,
    )
