"""Limits on what may change, and whether the data show a version to be within them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import IntEnum
from numbers import Real

import numpy as np
import pandas as pd

from errshape.changes.rates import Rate
from errshape.changes.sample_size import growth_needed
from errshape.errors import InputError
from errshape.uncertainty import LEVEL


class Status(IntEnum):
    """Also the command's exit status, where 2 is for bad input."""

    WITHIN = 0
    BEYOND = 1
    CANNOT_TELL = 3


KINDS = {
    "max_drop": "accuracy",
    "max_class_drop": "class",
    "max_slice_drop": "slice",
    "max_changed": "answers",
}
"""The kind of change that each limit is on."""
COLUMNS = ["gate", "limit", "status", "parts", "undecided", "beyond", "row", "items_needed"]


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Shares, so that 0.01 is one point."""

    max_drop: float | None = None
    max_class_drop: float | None = None
    max_slice_drop: float | None = None
    max_changed: float | None = None

    def __post_init__(self) -> None:
        for name, limit in self.given().items():
            if not isinstance(limit, Real) or isinstance(limit, bool) or not 0 <= limit < 1:
                raise InputError(
                    f"`{name}=` is a share from 0 to below 1, such as 0.01 for one point, "
                    f"not {limit!r}."
                )

    def given(self) -> dict[str, float]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}


def judge(limits: Limits, rates: Mapping[str, Rate], changes: pd.DataFrame) -> pd.DataFrame:
    """A row for each limit. ``row`` is the row of ``changes`` that stands most against it.

    To be within a limit, every class's 95% interval must be. That needs no correction, since one
    class at the limit passes only 2.5% of the time. Any one class can put a version beyond it, so
    those limits get Bonferroni's correction, for the classes and for the number of gates.
    """
    given, rows = limits.given(), []
    for name, limit in given.items():
        rate, own = rates[KINDS[name]], changes[changes["kind"] == KINDS[name]]
        tail = LEVEL / max(len(given), 2) / len(own)
        low, high = rate.limits(tail)
        if name == "max_changed":
            edge, excess = limit, rate.value - limit
            within, beyond = own["high"].to_numpy() <= limit, low > limit
        else:
            edge, excess = -limit, -limit - rate.value
            within, beyond = own["low"].to_numpy() >= -limit, high < -limit

        status, needed, row = Status.CANNOT_TELL, math.nan, np.argmax(excess)
        if beyond.any():
            status, row = Status.BEYOND, np.argmax(np.where(beyond, excess, -np.inf))
        elif within.all():
            status = Status.WITHIN
        elif (excess > 0).any():  # One part that is shown to be beyond would settle it.
            growth = np.where(excess > 0, growth_needed(rate, edge, tail=tail), np.inf)
            row = np.argmin(growth) if np.isfinite(growth).any() else row
            needed = growth[row]
        else:
            growth = np.where(within, 0, growth_needed(rate, edge))
            row = np.argmax(growth)
            needed = growth[row]
        counts = len(own), int(np.sum(~within & ~beyond)), int(beyond.sum())
        items = np.ceil(needed * rates["accuracy"].items[0])
        rows.append((name, float(limit), int(status), *counts, int(own.index[row]), items))
    return pd.DataFrame(rows, columns=COLUMNS)


def overall(gates: pd.DataFrame, unmatched: bool) -> Status:
    """Items that could not be compared keep a version from passing."""
    if (gates["status"] == Status.BEYOND).any():
        return Status.BEYOND
    unsure = (gates["status"] == Status.CANNOT_TELL).any() or (unmatched and len(gates))
    return Status.CANNOT_TELL if unsure else Status.WITHIN
