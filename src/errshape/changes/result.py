"""`Diff`, and its forms for people, for programs and for storage."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd

from errshape.changes.gate import Status
from errshape.changes.summary import as_markdown, as_text

TABLES = ("changes", "gates", "items")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diff:
    """What changed between an old and a new version of a model. It prints as a short summary.

    Attributes
    ----------
    size
        The number of items that were compared.
    old_accuracy, new_accuracy, change, low, high
        The two accuracies, and new less old with its 95% interval.
    p
        Of no change in accuracy. With one answer an item it is McNemar's exact test.
    broken, fixed, changed
        The items that went from right to wrong, from wrong to right, and from one wrong answer to
        another. With several answers an item, they are means over pairs of an old and a new one.
        None where the input cannot tell.
    differing
        The share of answers that differ.
    differing_old, differing_new
        That share between two seeds of one version.
    seeds
        Their number on each side. ``incomplete_seeds`` of them lack some of the items.
    repeats
        The most answers that one seed gave to one item.
    pairing
        How items were matched: by ``name``, by ``row``, or ``none`` where they could not be.
    only_old, only_new, other_truth
        The items that were left out, since one side lacks them or their truths differ.
    status
        0 if every limit is shown to be kept, or none was given; 1 if one is shown to be passed;
        3 if the data cannot tell.
    changes
        A row for accuracy, the differing answers, each class, each slice and each confusion that
        grew. ``q`` corrects ``p`` for the number of rows of that ``kind``.
    gates
        A row for each limit, with its own ``status`` and the ``items_needed`` to settle it.
    items
        A row for each item whose answer changed, with the user's own columns.
    """

    old_name: str
    new_name: str
    noun: str
    size: int
    old_accuracy: float
    new_accuracy: float
    change: float
    low: float
    high: float
    p: float
    broken: float | None = None
    fixed: float | None = None
    changed: float | None = None
    differing: float = math.nan
    differing_old: float = math.nan
    differing_new: float = math.nan
    seeds: tuple[int, ...]
    incomplete_seeds: int = 0
    repeats: int = 1
    clusters: int = 0
    pairing: Literal["name", "row", "none"]
    only_old: int
    only_new: int
    other_truth: int
    shared_only: bool
    status: int
    notes: tuple[str, ...]
    changes: pd.DataFrame
    gates: pd.DataFrame
    items: pd.DataFrame

    @property
    def passed(self) -> bool:
        """Whether limits were given, and the new version is shown to be within all of them."""
        return len(self.gates) > 0 and self.status == Status.WITHIN

    def to_frame(self) -> pd.DataFrame:
        return self.changes.copy()

    def to_dict(self) -> dict[str, Any]:
        """Every field but the tables, with None for what is undefined."""
        names = (field.name for field in fields(self) if field.name not in TABLES)
        return {name: _plain(getattr(self, name)) for name in names}

    def to_json(self) -> str:
        """`to_dict`, with the rows of ``changes`` and ``gates``."""
        tables = {
            name: [
                {column: _plain(value) for column, value in row.items()}
                for row in getattr(self, name).to_dict("records")
            ]
            for name in ("gates", "changes")
        }
        return json.dumps(self.to_dict() | tables, indent=1, allow_nan=False)

    def to_markdown(self) -> str:
        """The summary, for a comment on a pull request."""
        return as_markdown(self)

    def __repr__(self) -> str:
        return as_text(self)

    @classmethod
    def from_stored(cls, tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> "Diff":
        """From what `errshape.load` reads in the folder ``out``."""
        values = {field.name: run.get(field.name) for field in fields(cls)}
        known: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
        known |= {name: tuple(known[name]) for name in ("seeds", "notes")}
        return cls(**known, **{name: tables.get(name, pd.DataFrame()) for name in TABLES})


def _plain(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value
