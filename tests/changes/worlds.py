"""Simulated versions of a model whose true change lies exactly at a gate's limit."""

from dataclasses import dataclass

import numpy as np

import errshape


@dataclass(frozen=True)
class World:
    """Each item is broken, fixed or left alone. Items of a cluster may share that fate."""

    items: int
    limit: float
    fixed: float = 0.0
    """The share of items that are fixed. The share broken is larger by the true drop."""
    gate: str = "max_drop"
    classes: int = 10
    rare: int = 0
    """The items of class 0, which alone drops. With 0, all classes are alike."""
    cluster: tuple[int, ...] = ()
    """The sizes that clusters take in turn."""
    together: float = 1.0
    """The chance that an item shares its cluster's fate."""
    declared: bool = True
    seeds: tuple[int, int] = (1, 1)
    seed_spread: float = 0.0
    """Each run also loses a share of its right answers, which is even between 0 and this."""

    def diff(self, rng, drop=None):
        drop = self.limit if drop is None else drop
        truth = np.arange(self.items) % self.classes
        if self.rare:
            truth = np.where(np.arange(self.items) < self.rare, 0, np.maximum(truth, 1))
            drop = drop * (truth == 0)
        fate, cluster = rng.random(self.items), None
        if self.cluster:
            sizes = np.resize(self.cluster, self.items)
            cluster = np.repeat(np.arange(self.items), sizes)[: self.items]
            fate = np.where(
                rng.random(self.items) < self.together, rng.random(self.items)[cluster], fate
            )
        if self.gate == "max_changed":
            drop = drop - 2 * self.fixed
        drop = drop / (1 - self.seed_spread / 2)
        right = fate >= self.fixed, (fate < self.fixed) | (fate >= 2 * self.fixed + drop)

        def run(right):
            kept = rng.random(self.items) >= rng.uniform(0, self.seed_spread)
            return truth, np.where(right & kept, truth, (truth + 1) % self.classes)

        sides = [[run(own) for _ in range(n)] for own, n in zip(right, self.seeds, strict=True)]
        old, new = (runs if len(runs) > 1 else runs[0] for runs in sides)
        options = {self.gate: self.limit, "cluster": cluster if self.declared else None}
        if self.gate == "max_slice_drop":
            options["by"] = {"topic": np.arange(self.items) // 7 % 20}
        return errshape.diff(old, new, **options)

    def statuses(self, runs, drop=None):
        """The share of runs that end with each status."""
        rng = np.random.default_rng(0)
        found = [self.diff(rng, drop).status for _ in range(runs)]
        return {status: found.count(status) / runs for status in (0, 1, 3)}
