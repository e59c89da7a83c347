"""Rates and their changes, with limits that hold for a few items too. Arrays go by element.

A gate decides on the limits of rare classes and of a handful of changed answers, where a t interval
is far too narrow. So the noise of items gets Clopper-Pearson limits. With several seeds, the t
interval over items and seeds must hold as well, and the wider limit is taken.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np
from scipy.special import betainc, stdtr, stdtrit

from errshape.data import Floats
from errshape.uncertainty import IMAGES, LEVEL, Source
from errshape.uncertainty.binomial import clopper_pearson
from errshape.uncertainty.estimate import TINY, combined

Limits = tuple[Floats, Floats]
SeedNoise = Mapping[Source, tuple[Floats, float]]
"""The variance that each side's seeds add, and its degrees of freedom, as `combined` takes them."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Rate(ABC):
    """A value for each part of the items, such as each class. Every array is a count."""

    items: Floats
    units: Floats
    """The number of independent items: Kish's effective number of clusters, if there are any."""
    seeds: SeedNoise = field(default_factory=dict)

    @property
    @abstractmethod
    def value(self) -> Floats: ...

    @property
    @abstractmethod
    def item_variance(self) -> Floats: ...

    @abstractmethod
    def item_limits(self, tail: float) -> Limits: ...

    @property
    def noise(self) -> tuple[Floats, Floats]:
        """The standard error over items and seeds, and its degrees of freedom."""
        items = self.item_variance, np.maximum(self.units - 1, 1)
        variance, dof = combined({IMAGES: items, **self.seeds})
        return np.sqrt(variance + TINY), dof

    def limits(self, tail: float = LEVEL / 2) -> Limits:
        """The true value lies beyond each with the chance ``tail``, at most."""
        low, high = self.item_limits(tail)
        if self.seeds:
            error, dof = self.noise
            reach = stdtrit(dof, 1 - tail) * error
            low, high = np.minimum(low, self.value - reach), np.maximum(high, self.value + reach)
        return np.maximum(low, -1), np.minimum(high, 1)

    def scaled(self, factor: Floats) -> Self:
        """With so many times the items, the same rates and the same seeds."""
        counts = (each.name for each in fields(self) if each.name != "seeds")
        return replace(self, **{name: getattr(self, name) * factor for name in counts})


@dataclass(frozen=True, eq=False, kw_only=True)
class Share(Rate):
    """The share of the items that have some property."""

    count: Floats

    @property
    def value(self) -> Floats:
        return self.count / self.items

    @property
    def item_variance(self) -> Floats:
        return self.value * (1 - self.value) / self.units

    def item_limits(self, tail: float) -> Limits:
        return clopper_pearson(self.value, self.units, tail)


@dataclass(frozen=True, eq=False, kw_only=True)
class Change(Rate):
    """A new rate less an old one."""

    old: Floats
    new: Floats
    """The number of items that have the property, such as being right."""

    @abstractmethod
    def item_p(self) -> Floats: ...

    @property
    def rates(self) -> tuple[Floats, Floats]:
        return self.old / self.items, self.new / self.items

    @property
    def value(self) -> Floats:
        old, new = self.rates
        return new - old

    @property
    def p(self) -> Floats:
        """Two-sided, against no change."""
        p = self.item_p()
        if self.seeds:
            error, dof = self.noise
            p = np.maximum(p, 2 * stdtr(dof, -np.abs(self.value) / error))
        return np.minimum(p, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class PairedChange(Change):
    """Both versions answered the same items, so only the discordant ones tell them apart.

    With one answer an item, an item's change is -1, 0 or 1. Otherwise it is a difference of shares.
    """

    discordant: Floats
    """The sum of the items' absolute changes."""
    squares: Floats
    """The sum of the squared changes of the items, or of the clusters if that is larger."""

    @property
    def item_variance(self) -> Floats:
        spread = np.maximum(self.squares / self.items**2 - self.value**2 / self.units, 0)
        return spread * self.units / np.maximum(self.units - 1, 1)

    def item_p(self) -> Floats:
        """McNemar's exact test: are gains and losses a fair coin's?"""
        gains, trials = self._coin()
        fewer = np.minimum(gains, 1 - gains) * trials
        return np.where(trials > 0, 2 * betainc(trials - fewer + TINY, fewer + 1, 0.5), 1)

    def item_limits(self, tail: float) -> Limits:
        """The change is (discordant share) x (gains less losses among those).

        Each factor gets Clopper-Pearson limits, and the two margins add in squares (MOVER, the
        method of variance estimates recovery). So it excludes 0 just where McNemar's test rejects.
        """
        share = self.discordant / self.items
        least, most = clopper_pearson(share, self.units, tail)
        gains, trials = self._coin()
        margins = []
        for side, limit in zip((-1, 1), clopper_pearson(gains, trials, tail), strict=True):
            balance = 2 * limit - 1
            worst_share = np.where(side * balance > 0, most, least)
            margins.append(np.hypot(2 * share * (limit - gains), balance * (worst_share - share)))
        return self.value - margins[0], self.value + margins[1]

    def _coin(self) -> tuple[Floats, Floats]:
        """The share of gains among the discordant items, and their effective number.

        That number is divided by the design effect, squares / discordant.
        """
        discordant = np.maximum(self.discordant, TINY)
        gains = np.clip((1 + (self.new - self.old) / discordant) / 2, 0, 1)
        return gains, self.discordant**2 / np.maximum(self.squares, TINY)


@dataclass(frozen=True, eq=False, kw_only=True)
class UnpairedChange(Change):
    """Only totals are known, as in two confusion matrices. ``items`` are the old version's."""

    new_items: Floats

    @property
    def rates(self) -> tuple[Floats, Floats]:
        return self.old / self.items, self.new / self.new_items

    @property
    def item_variance(self) -> Floats:
        old, new = self.rates
        return old * (1 - old) / self.items + new * (1 - new) / self.new_items

    def item_p(self) -> Floats:
        """Fisher's exact test, as twice the smaller tail."""
        from scipy.stats import hypergeom

        old, new, first, second = np.rint([self.old, self.new, self.items, self.new_items])
        null = hypergeom(first + second, old + new, second)
        return 2 * np.minimum(null.cdf(new), null.sf(new - 1))

    def item_limits(self, tail: float) -> Limits:
        """Newcombe's interval, from each rate's Clopper-Pearson limits."""
        old, new = self.rates
        old_low, old_high = clopper_pearson(old, self.items, tail)
        new_low, new_high = clopper_pearson(new, self.new_items, tail)
        return (
            self.value - np.hypot(new - new_low, old_high - old),
            self.value + np.hypot(new_high - new, old - old_low),
        )
