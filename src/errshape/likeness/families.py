"""Which systems agree with one another: groups that were given, and clusters that are found."""

from collections.abc import Callable

import numpy as np

from errshape.data import Floats, Mask
from errshape.likeness.path import Comparison
from errshape.uncertainty import Deviations, Estimate

UNGROUPED = "(ungrouped)"
"""The group of the single observers that the user put in none, such as networks."""


def within_and_between(found: Comparison, own: Mask, other: Mask) -> tuple[float, Estimate]:
    """Agreement within a group, and that less its agreement with another group.

    A group of one system agrees within as its subjects do. Where a group has several systems,
    those count as a sample too, and a jackknife over them adds to the noise.
    """
    inside = np.triu(np.outer(own, own), int(own.sum() > 1))
    across, known = np.outer(own, other), np.isfinite(found.value)
    if not ((inside & known).any() and (across & known).any()):
        return np.nan, Estimate()
    within = found.mean_over(inside)
    gap = within - found.mean_over(across)
    without = _without_each(found.value, inside) - _without_each(found.value, across)
    for name, members in (("own", own), ("other", other)):
        replicates = np.where(members & (known & (across | across.T)).any(axis=0), without, np.nan)
        if np.isfinite(replicates).sum() > 1:
            spread = {("systems", name): Deviations.of_replicates(replicates)}
            gap = Estimate(gap.value, {**gap.deviations, **spread})
    return within.value, gap


def linked(values: Floats) -> Floats:
    """The tree of complete linkage, as SciPy gives it. An undefined pair is as unlike as any."""
    from scipy.cluster.hierarchy import linkage

    distances = 1 - np.nan_to_num(values[np.triu_indices(len(values), 1)], nan=-1)
    return np.asarray(linkage(np.maximum(distances, 0), "complete"))


def clusters(values: Floats, low: Floats, with_reference: Floats) -> list[list[int]]:
    """Sets of systems that agree with each other more than any of them does with the reference."""
    return _branches(values, low, lambda members: with_reference[members].max())


def families(values: Floats, low: Floats) -> list[list[int]]:
    """Sets of at most half the systems, which agree more than any does with one outside the set."""

    def nearest_outside(members: list[int]) -> float:
        if len(members) > max(len(values) / 2, 2) or len(members) == len(values):
            return np.inf
        return float(np.nan_to_num(np.delete(values[members], members, axis=1)).max(initial=0))

    return _branches(values, low, nearest_outside)


def _branches(values: Floats, low: Floats, mark: Callable[[list[int]], float]) -> list[list[int]]:
    """The branches of the tree in which the ``low`` end of every pair's interval is above a mark.

    Each is as large as it can be, and the largest comes first.
    """
    branches = [[place] for place in range(len(values))]
    least = [np.inf] * len(values)
    found: list[list[int]] = []
    for first, second in linked(values)[:, :2].astype(int) if len(values) > 1 else ():
        across = low[np.ix_(branches[first], branches[second])].min()
        branches.append(members := sorted(branches[first] + branches[second]))
        least.append(min(across, least[first], least[second]))
        if least[-1] > mark(members):
            found = [each for each in found if each[0] not in members] + [members]
    return sorted(found, key=lambda each: (-len(each), each))


def _without_each(values: Floats, chosen: Mask) -> Floats:
    """The mean of the chosen pairs without each system in turn; NaN where none is left."""
    used = (chosen | chosen.T) & np.isfinite(values)
    sums, counts = (
        each.sum() - 2 * each.sum(axis=0) + np.diag(each)
        for each in (np.where(used, values, 0), used * 1)
    )
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
