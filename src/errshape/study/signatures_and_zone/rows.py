"""The tables that the comparison of signatures gives, and their columns."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import pandas as pd

Row = dict[str, Any]
Columns: TypeAlias = Mapping[str, Any] | pd.DataFrame

_TEST = (
    "verdict value low high zone_low shortfall shortfall_low shortfall_high margin p q p_match "
    "q_match reaches matched reason note"
)
_LAYOUTS = {
    "consistency": (
        "experiment system reference metric value low high raw reliability "
        "reference_reliability ceiling shared_images evidence note"
    ),
    "overlap": "experiment system reference images reference_images shared_images",
    "zones": "experiment metric low high lower_pool upper_pool single_answers note",
    "pool_curves": "experiment metric pool subjects value fitted limit",
    "zone_tests": f"experiment metric name kind {_TEST}",
    "ladder": f"metric name kind experiments common {_TEST}",
    "signatures": "experiment system metric condition truth row column value",
    "attribute_bins": "experiment system metric attribute bin low_edge high_edge images value note",
    "attribute_shares": "experiment system metric attribute alone unique note",
}
_KINDS: dict[Any, str] = {
    "str": (
        "experiment system reference metric note lower_pool upper_pool pool name kind condition "
        "truth row column attribute evidence verdict matched reason"
    ),
    int: "shared_images images reference_images subjects bin experiments",
    bool: "reaches common single_answers",
}
_TYPES = {column: kind for kind, columns in _KINDS.items() for column in columns.split()}

NAMES = tuple(_LAYOUTS)


class Rows:
    """Rows on their way to the tables, kept by column."""

    def __init__(self) -> None:
        self._tables: dict[str, dict[str, list[Any]]] = {
            name: {column: [] for column in layout.split()} for name, layout in _LAYOUTS.items()
        }

    def add(self, table: str, /, **row: Any) -> None:
        """Add a row. Numbers that it lacks are NaN, and what has no column is dropped."""
        for name, column in self._tables[table].items():
            column.append(row.get(name, math.nan))

    def extend(self, table: str, columns: Columns, /, **more: Any) -> None:
        """Add many rows. Text in ``more`` is the same for all of them."""
        size = len(columns[next(iter(columns))])
        for name, column in self._tables[table].items():
            values = more[name] if name in more else columns[name]
            column.extend([values] * size if isinstance(values, str) else values.tolist())

    @staticmethod
    def to_table(parts: Sequence["Rows"], table: str) -> pd.DataFrame:
        return pd.DataFrame(
            {
                name: pd.Series(
                    list(chain.from_iterable(part._tables[table][name] for part in parts)),
                    dtype=_TYPES.get(name, float),
                )
                for name in _LAYOUTS[table].split()
            }
        )
