"""Columns for the values inside nested JSON records, named by their dotted paths."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

LONGEST_LIST, DEEPEST = 50, 8
"""A longer list of objects is a trace, such as the mouse's, and gets no columns."""


def records_frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    """The records' own columns, and after them one for each value inside those.

    Examples
    --------
    >>> list(records_frame([{"id": 1, "data": {"gold": "owl"}, "raters": [{"said": "owl"}]}]))
    ['id', 'data', 'raters', 'data.gold', 'raters.0.said']
    """
    frame = pd.DataFrame(records, dtype=object)
    nested = [name for name in frame if any(map(_is_nested, frame[name].to_numpy()))]
    inner = [
        dict(
            leaf
            for name in nested
            if _is_nested(row.get(name))
            for leaf in _leaves(row[name], name)
        )
        for row in (records if nested else ())
    ]
    paths = pd.DataFrame(inner, dtype=object)
    return (
        frame.join(paths[paths.columns.difference(frame.columns, sort=False)]) if nested else frame
    )


def _is_nested(value: Any) -> bool:
    if isinstance(value, list):
        return 0 < len(value) <= LONGEST_LIST and isinstance(value[0], dict)
    return isinstance(value, dict)


def _leaves(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth == DEEPEST or not _is_nested(value):
        yield path, value
        return
    for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(inner, f"{path}.{name}", depth + 1)
