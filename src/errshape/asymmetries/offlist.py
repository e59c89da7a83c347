"""The commonest off-list response as a sink. It has no row, so whatever it draws is excess."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from errshape.data import UNKNOWN, Floats, Integers
from errshape.uncertainty import Estimate, Sample, from_influence


@dataclass(frozen=True)
class OffList:
    """``excess`` sums, over the classes shown, the share of their answers that it draws."""

    response: str
    excess: Estimate
    share: float
    """Of all answers."""
    p: float
    """That it draws no more of the errors than each wrong class does on average."""

    def squared(self) -> Floats:
        """The unbiased square of the excess, and the ends of its 95% interval."""
        ends = np.square(np.maximum(self.excess.interval, 0))
        unbiased = max(self.excess.value**2 - self.excess.variance, 0)
        return np.array([unbiased, min(ends[0], unbiased), ends[1]])


def off_lists_of(sample: Sample, classes: Integers) -> dict[int, OffList]:
    """The `commonest_off_list` of each block that has one."""
    if np.array_equal(classes, sample.sizes):
        return {}
    outside = sample.column >= (sample.starts[:-1] + classes)[sample.block]
    blocks = np.unique(sample.block[outside]).tolist()
    found = {block: commonest_off_list(sample[block], classes[block]) for block in blocks}
    return {block: each for block, each in found.items() if each is not None}


def commonest_off_list(sample: Sample, classes: int) -> OffList | None:
    """Measure the commonest response beyond the first ``classes`` labels, if there is one."""
    outside = sample.column >= classes
    if not outside.any():
        return None
    code = int(np.bincount(sample.column[outside], sample.count[outside]).argmax())
    answered = sample.subset(sample.column != UNKNOWN)
    count, drawn = answered.count, answered.column == code
    excess = (count / answered.totals[answered.row])[drawn].sum()

    wrong = (answered.column != answered.row) & (answered.column < classes)
    hits, others = count[drawn].sum(), count[wrong].sum()
    # Repeats of one error on one image count about once.
    repeats = np.average(answered.alike(answered.column)[drawn], weights=count[drawn])
    chance = 1 / max(int(np.count_nonzero(answered.totals)), 2)
    return OffList(
        response=sample.labels[code],
        excess=from_influence(answered, excess, answered.influence(drawn * 1.0)),
        share=float(hits / count.sum()),
        p=float(betainc(hits / repeats, others / repeats + 1, chance)),
    )
