"""The prior on costs."""

import math
from dataclasses import dataclass

from errshape.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Prior:
    """Rates of the exponential priors on a cost matrix r (Sims 2018).

    Parameters
    ----------
    symmetric
        Rate on each (r_ij + r_ji) / 2. By default 0.1 x min(1, 19 / (K - 1)): Sims' value up to
        his 20 classes. The prior moves about rate x (K - 1) / 2 trials of each row off the
        diagonal, so a fixed rate would swamp the data at large K.
    asymmetric
        Rate on each |r_ij - r_ji| / 2.
    diagonal
        Rate on each r_ii.
    """

    symmetric: float | None = None
    asymmetric: float = 10.0
    diagonal: float = 10.0

    def __post_init__(self) -> None:
        for name, rate in vars(self).items():
            if rate is not None and not 0 < rate < math.inf:
                raise InputError(f"The prior's {name} rate must be positive, not {rate}.")

    def rates(self, classes: int) -> tuple[float, float, float]:
        """The three rates for a matrix of this size."""
        scaled = 0.1 * min(1.0, 19 / (classes - 1))
        return (float(self.symmetric or scaled), float(self.asymmetric), float(self.diagonal))
