"""From sums in each condition to a difference of two systems, with its interval and test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from errshape.data import Floats, Integers
from errshape.uncertainty.estimate import IMAGES, OVERLAP, TINY, combined

# A prime, so that images which are numbered class by class in turn are still dealt evenly.
IMAGE_FOLDS = 61
SUBJECT_FOLDS = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class Sums:
    """Rows of m sums with their noise. The squares of a sum's deviations add up to a variance."""

    value: Floats
    images: Floats
    """(rows, m, folds): deviations by fold of images. An image is always in the same fold."""
    subjects: Floats
    """(rows, m, 2, folds): by fold of subjects, if one name is one person, and if it is not."""
    own: Floats
    """(rows, m, m): the covariance from trials without an image and from the random draws."""
    independent: Floats
    """(rows, m, m): the covariance that the trials would give if all were independent."""
    dof: Floats
    trials: Floats
    classes: Floats
    items: Floats
    """Shared ones; 0 where each side is measured on its own."""
    per_class: Floats
    singly: NDArray[Any]
    """Whether it is the mean of several subjects' own values."""
    pooled: NDArray[Any]
    """Whether subjects had too few trials for that."""

    @classmethod
    def stacked(cls, parts: Sequence["Sums"]) -> "Sums":
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: Any) -> "Sums":
        return Sums(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def mapped(self, matrix: Floats, offset: Floats | float = 0) -> "Sums":
        """After a linear map of each row's sums."""
        return replace(
            self,
            value=np.einsum("rab,rb->ra", matrix, self.value) + offset,
            images=matrix.astype(np.float32) @ self.images,
            subjects=np.einsum("rab,rbkf->rakf", matrix, self.subjects),
            own=matrix @ self.own @ matrix.swapaxes(1, 2),
            independent=matrix @ self.independent @ matrix.swapaxes(1, 2),
        )

    def averaged(self, weights: csr_array) -> "Sums":
        """Weighted means of the rows. Trials and items are added up."""
        squared, ones = weights.power(2), weights.power(1) > 0
        special = {"own": squared, "independent": squared, "trials": ones, "items": ones}
        means = {}
        for field in fields(self):
            rows = getattr(self, field.name)
            mean = special.get(field.name, weights) @ rows.reshape(len(rows), -1)
            means[field.name] = mean.reshape(-1, *rows.shape[1:])
        return Sums(**means)

    @property
    def covariance(self) -> Floats:
        return self.images @ self.images.swapaxes(1, 2) + self.own


@dataclass(frozen=True, eq=False)
class Contrasts:
    """One measure on the two sides of some pairs: each side is `Sums` with one sum a row."""

    first: Sums
    second: Sums
    members: Floats | float = 0.0
    """The variance that the spread between a group's systems adds."""
    group_size: Integers | int = 1

    @classmethod
    def of(
        cls, sides: Sequence[Sums], formula: Callable[..., tuple[Floats, Floats]]
    ) -> "Contrasts":
        """A formula of the sums, with their noise carried along by the delta method."""
        measured = []
        for side, other in (sides, sides[::-1]):
            # A small sample misses its own rare outcomes. If the two are one system, the larger
            # has them, so the smaller borrows its covariance, as a score test does.
            ratio = (np.maximum(other.trials, 1) / np.maximum(side.trials, 1))[:, None, None]
            lacking = np.maximum((ratio - 1) / (ratio + 1), 0) * (
                ratio * other.independent - side.independent
            )
            value, gradient = formula(side.value, side.covariance + lacking)
            slope = np.nan_to_num(gradient)[:, None]
            linear = side.mapped(slope)
            own = linear.own + np.maximum(slope @ lacking @ slope.swapaxes(1, 2), 0)
            measured.append(replace(linear, value=value[:, None], own=own))
        return cls(measured[0], measured[1])

    @property
    def value(self) -> Floats:
        return (self.first.value - self.second.value)[:, 0]

    def by_group(self, group: Integers, groups: int) -> "Contrasts":
        """The mean of each group's differences from one system. Its members count as a sample."""
        known = np.flatnonzero(~np.isnan(self.value))
        group = group[known]
        size = np.bincount(group, minlength=groups)
        mean = csr_array((1 / size[group], (group, known)), (groups, len(self.value)))
        first, second = self.first.averaged(mean), self.second.averaged(mean)
        divisor = np.maximum(size, 1)
        # The second side is the same in every member's difference, so its noise does not shrink.
        second = replace(
            second,
            own=second.own * divisor[:, None, None],
            independent=second.independent * divisor[:, None, None],
            trials=second.trials / divisor,
        )
        value = np.where(size[:, None] > 0, first.value, np.nan)
        first = replace(first, value=value, items=first.items / divisor)

        def spread(moves: Floats) -> Floats:
            squares = np.square(moves[known] - (mean @ moves)[group]).sum(axis=1)
            return np.bincount(group, squares, groups) / np.maximum(size * (size - 1), 1)

        # Members would differ by their sampling noise alone, which is counted already.
        sampling = spread((self.first.images - self.second.images)[:, 0]) + first.own[:, 0, 0]
        members = np.maximum(spread(self.value[:, None]) - sampling, 0)
        return Contrasts(first, second, members, size)

    def noise(self) -> tuple[Floats, Floats]:
        """The variance of each difference, and its degrees of freedom."""
        sides = (self.first, self.second)
        own, independent = (
            np.array([getattr(side, name)[:, 0, 0] for side in sides])
            for name in ("own", "independent")
        )
        trials = np.maximum([side.trials for side in sides], 1)
        variance = np.square(self.first.images - self.second.images).sum(axis=(1, 2)) + own.sum(0)
        # Trials that all agree show no spread, though a few of them could have been otherwise.
        variance = np.maximum(variance, 4 * self.first.classes / trials.min(axis=0) ** 2)

        overlap = (independent * [side.singly > 0 for side in sides]).sum(axis=0)
        variance, dof = combined(
            {
                IMAGES: (variance, np.maximum(np.minimum(self.first.dof, self.second.dof), 1)),
                ("subjects", ""): self._between_subjects(),
                (OVERLAP, "subjects"): (overlap, np.inf),
                ("members", ""): (self.members, np.maximum(self.group_size - 1, 1)),
            }
        )
        return variance, dof

    def design_effect(self) -> Floats:
        """The variance over what independent trials would give, and at least 1."""
        independent = (self.first.independent + self.second.independent)[:, 0, 0]
        return np.fmax((self.noise()[0] - self.members) / (independent + TINY), 1)

    def _between_subjects(self) -> tuple[Floats, Floats]:
        """The greater variance of the two dealings, with Cochran and Cox's degrees of freedom."""
        moves = np.array([side.subjects[:, 0] for side in (self.first, self.second)], float)
        by_name, apart = np.square(moves[0] - moves[1]).sum(axis=-1).T
        squares = np.square(moves).sum(axis=-1)
        dof = np.maximum(np.count_nonzero(moves, axis=-1) - 1, 1)
        same, separate = (squares / (squares.sum(axis=0) + TINY) / dof).sum(axis=0).T
        variance = np.maximum(by_name, apart)
        # Pools add their degrees of freedom only as far as they are different people.
        unsure = same + (apart / (variance + TINY)) ** 2 * (separate - same)
        return variance, 1 / np.maximum(unsure, TINY)
