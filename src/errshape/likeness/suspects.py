"""The items on which most answers are one and the same wrong answer.

Some of those have a wrong label or key, and some are truly deceptive. Either way every system seems
to err on them alike, so a likeness is checked without them too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errshape.data import UNKNOWN, Floats, Integers, Mask
from errshape.data.codes import pair_codes
from errshape.likeness.answers import Answers
from errshape.likeness.coded import Coded
from errshape.likeness.pairs import once, ratio

FEWEST_ANSWERS = 4
NEARLY_ALL = 0.8


@dataclass(frozen=True, eq=False)
class Tally:
    """For each shared item of an experiment: its answers, and the commonest wrong one."""

    answers: Floats
    errors: Floats
    commonest: Integers
    share: Floats
    """Of all the item's answers."""
    several_ways: Mask
    """Whether the item could be wrong in several ways. If not, a hard item is all that it takes."""

    @property
    def misleading(self) -> Mask:
        """The items to which most give one wrong answer."""
        return (self.answers >= FEWEST_ANSWERS) & (self.share > 0.5) & self.several_ways

    @property
    def suspect(self) -> Mask:
        """The items to which nearly all do, and whose label is worth a look."""
        return (self.answers >= FEWEST_ANSWERS) & (self.share >= NEARLY_ALL)


@once
def tally(answers: Answers) -> Tally:
    size, wrong = len(answers.items), answers.wrong
    cell, item, response = pair_codes(answers.item[wrong], answers.response[wrong])
    counts = np.bincount(cell, answers.count[wrong], len(item))
    # Of several assignments to one place the last stays, and that is the largest count.
    order = np.argsort(counts, kind="stable")
    commonest, most = np.full(size, UNKNOWN), np.zeros(size)
    commonest[item[order]], most[item[order]] = response[order], counts[order]
    given = np.bincount(answers.item, answers.count * ~answers.blank, size)
    labels = len(np.union1d(answers.items.truth, response))
    ways = np.where(answers.items.options > 0, answers.items.options, labels) > 2
    errors = np.bincount(item, counts, size)
    columns: tuple[np.ndarray, ...] = given, errors, commonest, ratio(most, given), ways
    return Tally(*(each[: answers.items.shared] for each in columns))


def count_misleading(coded: Coded) -> int:
    """Each stimulus counts once."""
    found = [
        np.array([each.items.image, each.items.truth])[:, np.flatnonzero(tally(each).misleading)]
        for each in coded.experiments
    ]
    return np.unique(np.hstack(found), axis=1).shape[1]


def without_misleading(coded: Coded, among: Sequence[str] | None = None) -> Coded:
    """The answers to the other items, of some systems or of all."""
    chosen = np.array([among is None or name in among for name in coded.systems])

    def kept(answers: Answers) -> Mask:
        dropped = np.zeros(len(answers.items), bool)
        dropped[: answers.items.shared] = tally(answers).misleading
        return ~dropped[answers.item] & np.repeat(chosen, np.diff(answers.start))

    return coded.keeping(kept)
