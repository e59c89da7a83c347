"""How many items it takes to show that a change is within a limit, or beyond it."""

import math

import numpy as np
from scipy.special import ndtri

from errshape.changes.rates import PairedChange, Rate
from errshape.data import Floats
from errshape.errors import InputError
from errshape.uncertainty import LEVEL

POWER = 0.8
MOST_ITEMS = 1e9


def items_needed(
    max_drop: float, discordant: float, change: float = 0.0, *, power: float = POWER
) -> float:
    """The number of independent items with which a gate on accuracy reaches a decision.

    Parameters
    ----------
    max_drop
        The gate's limit, such as 0.01 for one point.
    discordant
        The share of items that are right in one version and wrong in the other.
    change
        The true change in accuracy, new less old.
    power
        The wanted chance of a decision.

    Returns
    -------
    float
        A whole number, or infinity for a change that lies at the limit.

    Examples
    --------
    >>> round(items_needed(0.01, discordant=0.05), -2)
    4100.0
    """
    if not (0 <= max_drop < 1 and abs(change) <= discordant <= 1 and 0.5 <= power < 1):
        raise InputError(
            "The limit and the discordant share lie between 0 and 1, the change is no larger than "
            "that share, and the power is from 0.5 to below 1."
        )
    one = np.ones(1)
    item = PairedChange(
        items=one,
        units=one,
        old=one * max(-change, 0),
        new=one * max(change, 0),
        discordant=one * discordant,
        squares=one * discordant,
    )
    return float(np.ceil(growth_needed(item, -max_drop, power=power)[0]))


def growth_needed(
    rate: Rate, limit: float, *, tail: float = LEVEL / 2, power: float = POWER
) -> Floats:
    """By what factor the items must grow for each interval to clear ``limit``, on its own side.

    The rates are taken to stay as they are. It is infinite where no number of items would do.
    """
    above = rate.value > limit

    def clears(log_factor: Floats) -> Floats:
        grown = rate.scaled(np.exp(log_factor))
        low, high = grown.limits(tail)
        return np.where(above, low - limit, limit - high) > ndtri(power) * grown.noise[0]

    too_few, enough = (
        np.zeros(len(above)),
        np.full(len(above), math.log(MOST_ITEMS / rate.items.sum())),
    )
    possible = clears(enough)
    for _ in range(13):  # Bisection, to a quarter of a percent.
        middle = (too_few + enough) / 2
        cleared = clears(middle)
        too_few, enough = np.where(cleared, too_few, middle), np.where(cleared, middle, enough)
    return np.where(possible, np.exp(enough), np.inf)
