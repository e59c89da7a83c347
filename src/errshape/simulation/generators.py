"""Random cost matrices with a symmetric part and a one-way part of known structure."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

import numpy as np

from errshape.data import Floats, listed
from errshape.errors import InputError

Structure = Literal["broad_weak", "sink"]
Repair = Literal["shift", "clip", "none"]
STRUCTURES: tuple[Structure, ...] = get_args(Structure)
REPAIRS: tuple[Repair, ...] = get_args(Repair)


@dataclass(frozen=True, kw_only=True)
class CostGenerator:
    """Draws costs ``scale * (symmetric + antisymmetry * skew)``.

    The paper does not give its generator; this one follows its description.

    Parameters
    ----------
    classes
        The matrix's size, K.
    sinks
        How many classes attract the errors of the ``sink`` structure.
    dimensions
        The symmetric part is the distance between standard normal points in this many
        dimensions, scaled to a mean of 1.
    scale
        The mean cost of an error before any repair.
    repair
        What is done where antisymmetry makes a cost negative. ``shift`` raises all errors' costs
        until the least is 0, ``clip`` sets the negative ones to 0, and ``none`` leaves them.

    Examples
    --------
    >>> cost = CostGenerator(classes=4, sinks=1).draw("sink", 1.0, rng=0)
    >>> cost.shape, float(cost.min())
    ((4, 4), 0.0)
    """

    classes: int = 16
    sinks: int = 2
    dimensions: int = 4
    scale: float = 3.0
    repair: Repair = "shift"

    def __post_init__(self) -> None:
        for name, least in [("classes", 3), ("sinks", 1), ("dimensions", 1)]:
            check_whole(name, getattr(self, name), least)
        if self.sinks >= self.classes:
            raise InputError(f"sinks must be fewer than the {self.classes} classes.")
        if not 0 < self.scale < math.inf:
            raise InputError(f"scale must be positive, not {self.scale}.")
        if self.repair not in REPAIRS:
            raise InputError(f"There is no repair '{self.repair}'. Choose from {listed(REPAIRS)}.")

    def draw(
        self, structure: Structure, antisymmetry: float, *, rng: np.random.Generator | int
    ) -> Floats:
        """A cost matrix with a zero diagonal, stimuli in rows.

        The skew part has a root mean square of 1 off the diagonal. For ``broad_weak`` its entries
        are independent normals. For ``sink`` it is ``v[i] - v[j]``, where v marks the first
        ``sinks`` classes, so that errors towards them are cheap and errors from them dear.
        """
        rng = np.random.default_rng(rng)
        errors = ~np.eye(self.classes, dtype=bool)
        points = rng.standard_normal((self.classes, self.dimensions))
        distance = np.linalg.norm(points[:, None] - points, axis=-1)
        skew = self._skew(structure, rng)
        cost = self.scale * (
            distance / distance[errors].mean()
            + antisymmetry * skew / math.sqrt(np.square(skew[errors]).mean())
        )
        if self.repair == "shift":
            return cost - errors * cost.min()
        return np.maximum(cost, 0) if self.repair == "clip" else cost

    def _skew(self, structure: Structure, rng: np.random.Generator) -> Floats:
        if structure == "broad_weak":
            upper = np.triu(rng.standard_normal((self.classes, self.classes)), 1)
            return upper - upper.T
        if structure == "sink":
            marks = (np.arange(self.classes) < self.sinks).astype(np.float64)
            return marks[:, None] - marks
        raise InputError(f"There is no structure '{structure}'. Choose from {listed(STRUCTURES)}.")


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value}.")
