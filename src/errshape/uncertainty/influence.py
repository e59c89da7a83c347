"""Sampling noise from each trial's influence, when images and subjects are both drawn at random.

A trial's *influence* is how far it moves a statistic. Summed by image or by subject, influences
give what leaving out one at a time would (the infinitesimal jackknife). The variance is the one by
image, plus whatever the one by subject has beyond that of independent trials.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from errshape.data import Floats, sums_by
from errshape.uncertainty.estimate import (
    IMAGES,
    LEVEL,
    NAMES,
    OVERLAP,
    Deviations,
    Estimate,
    Source,
    combined,
)
from errshape.uncertainty.sample import Sample, split_at, sums_between

POOLS = "pools"


@dataclass(frozen=True, eq=False)
class BlockValues:
    """A statistic of each block of a sample, with the influence of one trial of each entry.

    The influences sum to zero over the trials of each row, or without ``by_row`` of each block.
    They subtract and scale block by block, and `estimates` gives each block's `Estimate`.
    """

    sample: Sample
    value: Floats
    influence: Floats
    by_row: bool = True
    least: Floats | None = None
    """A floor on each block's ``variance``."""

    def __sub__(self, other: "BlockValues") -> "BlockValues":
        influence = self.influence - other.influence
        return replace(self, value=self.value - other.value, influence=influence)

    def __mul__(self, factor: Floats) -> "BlockValues":
        influence = self.influence * factor[self.sample.block]
        return replace(self, value=self.value * factor, influence=influence)

    @property
    def variance(self) -> Floats:
        return self._noise[0]

    @property
    def dof(self) -> Floats:
        """The degrees of freedom of the variance."""
        return self._noise[1]

    @property
    def critical(self) -> Floats:
        """The t value of a 95% interval."""
        return stdtrit(self.dof, 1 - LEVEL / 2)

    @cached_property
    def image_variance(self) -> Floats:
        """The variance from images alone."""
        return self.image_covariance(self)

    def image_covariance(self, other: "BlockValues") -> Floats:
        return sums_between(self._by_image * other._by_image, self.sample.unit_starts)

    def estimates(self, *, trimmed: bool = True) -> list[Estimate]:
        """Each block's `Estimate`.

        ``trimmed`` leaves out the noise of single trials where no interval needs it.
        """
        sample, found = self.sample, []
        codes, by_image = sample.units_by_block, split_at(self._by_image, sample.unit_starts)
        pools, dofs, starts = (
            each.tolist() for each in (sample.pool_sizes, self._image_dof, sample.entry_starts)
        )
        for block, value in enumerate(self.value.tolist()):
            moves = {IMAGES: Deviations(codes[block], by_image[block], dofs[block])}
            if pooled := pools[block] > 1:
                own = slice(*sample.subject_starts[block : block + 2])
                people = Deviations(sample.subjects[own], self._by_subject[own], pools[block] - 1)
                moves[POOLS, sample.pool(block)] = moves[NAMES, POOLS] = people
            if pooled or not trimmed:
                own = slice(starts[block], starts[block + 1])
                trials = Deviations(
                    sample.entries_by_block[block], self._by_trial[own], dofs[block]
                )
                moves[OVERLAP, POOLS if pooled else "trials"] = trials
            found.append(Estimate(value, moves))
        return found

    @cached_property
    def _units(self) -> Floats:
        return self.sample.units if self.by_row else self.sample.over_labels(self.sample.units)

    @cached_property
    def _image_dof(self) -> Floats:
        free = np.maximum(self._units - 1, 0)
        return np.maximum(self.sample.over_labels(free) if self.by_row else free, 1)

    @cached_property
    def _corrected(self) -> Floats:
        """With Bessel's correction, since each influence is measured from a mean of few units."""
        factor = np.sqrt(self._units / np.maximum(self._units - 1, 1))
        return self.influence * factor[self.sample.row if self.by_row else self.sample.block]

    @cached_property
    def _by_image(self) -> Floats:
        _, which, weight = self.sample.by_unit
        return self._corrected if self.sample.is_plain else sums_by(which, self._corrected * weight)

    @cached_property
    def _by_subject(self) -> Floats:
        sample, number = self.sample, self.sample.pool_sizes
        factor = np.sqrt(number / np.maximum(number - 1, 1)) * (number > 1)
        summed = sums_by(sample.subject_position, self.influence * sample.count)
        return summed * factor[sample.subject_block]

    @cached_property
    def _by_trial(self) -> Floats:
        return self._corrected * np.sqrt(self.sample.count)

    @cached_property
    def _noise(self) -> tuple[Floats, Floats]:
        if self.least is None:
            return combined(self._sources)
        lacking = np.fmax(self.least - combined(self._sources)[0], 0)
        return combined({**self._sources, ("floor", ""): (lacking, np.inf)})

    @cached_property
    def _sources(self) -> dict[Source, tuple[Floats, Floats]]:
        sample, pooled = self.sample, self.sample.pool_sizes > 1
        parts: dict[Source, tuple[Floats, Floats]] = {
            IMAGES: (self.image_variance, self._image_dof)
        }
        if pooled.any():
            between = sums_between(self._by_subject**2, sample.subject_starts)
            parts[POOLS, ""] = between, np.maximum(sample.pool_sizes - 1, 1)
            parts[OVERLAP, POOLS] = sample.by_block(self._by_trial**2) * pooled, self._image_dof
        return parts


def from_influence(
    sample: Sample, value: float, influence: Floats, *, by_row: bool = True
) -> Estimate:
    """A value of one block with its noise, from the influence of one trial of each entry."""
    values = BlockValues(sample, np.array([value], float), influence, by_row)
    return values.estimates(trimmed=False)[0]
