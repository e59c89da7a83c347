"""Which runs a simulation makes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from errshape.data import listed
from errshape.errors import InputError
from errshape.simulation.generators import STRUCTURES, Structure, check_whole


class Run(NamedTuple):
    """One simulated system. Its fields and the seed alone decide its random draws."""

    structure: Structure
    inverse_temperature: float
    trials_per_class: int
    antisymmetry: float
    replicate: int


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Every combination of these is run ``replicates`` times. The default has the paper's 1,800.

    Parameters
    ----------
    structures
        ``broad_weak``, ``sink`` or both.
    inverse_temperatures
        The paper's lambda_gen: how sharply the simulated system follows its costs.
    trials_per_class
        Trials sampled for each row of the confusion matrix.
    antisymmetries
        The paper's a: the size of the costs' one-way part against their symmetric part.
    """

    structures: Sequence[Structure] = STRUCTURES
    inverse_temperatures: Sequence[float] = (0.2, 0.5, 1.0, 2.0, 5.0)
    trials_per_class: Sequence[int] = (50, 200, 1000)
    antisymmetries: Sequence[float] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
    replicates: int = 10

    def __post_init__(self) -> None:
        check_whole("replicates", self.replicates, 1)
        chosen = np.atleast_1d(np.array(self.structures)).tolist()
        if not chosen or set(chosen) - set(STRUCTURES):
            raise InputError(f"structures must be among {listed(STRUCTURES)}, not {chosen}.")
        object.__setattr__(self, "structures", tuple(each for each in STRUCTURES if each in chosen))
        for name, rule, allowed, kind in [
            ("inverse_temperatures", "positive", lambda value: value > 0, float),
            ("antisymmetries", "0 or more", lambda value: value >= 0, float),
            ("trials_per_class", "whole and 2 or more", lambda n: n >= 2 and n % 1 == 0, int),
        ]:
            given = getattr(self, name)
            try:
                values = np.unique(np.asarray(given, np.float64)).tolist()
            except (TypeError, ValueError):
                values = []
            if not values or not all(math.isfinite(each) and allowed(each) for each in values):
                raise InputError(f"{name} must be one or more numbers, each {rule}, not {given}.")
            object.__setattr__(self, name, tuple(map(kind, values)))

    def runs(self) -> list[Run]:
        axes = (self.inverse_temperatures, self.trials_per_class, self.antisymmetries)
        return [Run(*values) for values in product(self.structures, *axes, range(self.replicates))]
