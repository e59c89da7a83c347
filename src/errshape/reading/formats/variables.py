"""The named values of JSON and MATLAB files: records, columns, or a matrix and its labels."""

from collections import Counter
from typing import Any

import pandas as pd

from errshape.data import listed
from errshape.data.roles import SPELLINGS, name_key
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.coded import cell_text
from errshape.reading.formats.nested import records_frame
from errshape.reading.formats.sheets import FrameSheet, ListSheet, Sheet, numbered_columns
from errshape.reading.guessing.axes import names_axis


def as_sheet(content: Any, format: str, wanted: str | None) -> Sheet | None:
    """``content`` is made of dicts and lists. ``wanted`` names one of several tables in it."""
    if isinstance(content, dict):
        return _variables(content, format, wanted)
    if isinstance(content, list) and content:
        if _is_records(content):
            return FrameSheet(records_frame(content), f"{format} records", "Record")
        if all(isinstance(row, list) for row in content):
            return ListSheet(_texts(content), f"{format} rows")
        if not any(isinstance(value, list | dict) for value in content):
            return label_vector(content, f"{format} list of labels")
    return None


def label_vector(labels: Any, format: str) -> Sheet:
    """Bare labels are responses. As a key, they are the truth."""
    return FrameSheet(pd.DataFrame({"response": pd.Series(labels, dtype=object)}), format, "Entry")


def _variables(content: dict[str, Any], format: str, wanted: str | None) -> Sheet | None:
    lists = {name: value for name, value in content.items() if isinstance(value, list) and value}
    if not lists:
        inner = [value for value in content.values() if isinstance(value, dict)]
        return _variables(inner[0], format, wanted) if len(inner) == 1 else None
    if lists.keys() >= {"columns", "data"} and _is_rows(lists["data"]):  # pandas' orient="split".
        index = lists.get("index") or [""] * len(lists["data"])
        rows = [[name, *row] for name, row in zip(index, lists["data"], strict=False)]
        return ListSheet(_texts([["", *lists["columns"]], *rows]), f"{format} rows")

    tables = {name: v for name, v in lists.items() if _is_records(v) or _is_numbers(v)}
    columns = {name: value for name, value in lists.items() if name not in tables}
    lengths = Counter(map(len, columns.values()))
    size = max(lengths, key=lambda length: (lengths[length], length), default=0)
    columns = {name: value for name, value in columns.items() if len(value) == size}
    records = [name for name, value in tables.items() if _is_records(value)]
    squares = [name for name, v in tables.items() if name not in records and len(v) == len(v[0])]
    has_trials = any(name_key(name) in SPELLINGS["response"] for name in columns)
    chosen = [name for name in tables if label_key(name) == label_key(wanted or "")]
    if not chosen and len(records) != 1 and len(columns) > 1 and (has_trials or not squares):
        beside = {name: value for name, value in lists.items() if len(value) == size}
        return FrameSheet(pd.DataFrame(beside, dtype=object), f"{format} columns", "Entry")
    if not (chosen := chosen or records or squares or list(tables)):
        return None
    if len(chosen) > 1:
        raise InputError(f"It holds {listed(chosen)}. Choose one with `sheet=`.")
    name, value = chosen[0], tables[chosen[0]]
    if name in records:
        return FrameSheet(records_frame(value), f"{format} records '{name}'", "Record")
    if name not in squares:  # Trials in rows, as Psychtoolbox scripts save them.
        header = numbered_columns(len(value[0]))
        return ListSheet([header, *_texts(value)], f"{format} rows in '{name}'")
    labels = _labels({key: each for key, each in lists.items() if key not in tables}, len(value))
    rows = [["", *labels], *([label, *row] for label, row in zip(labels, value, strict=False))]
    stated = (f"{key} = {text}" for key, text in content.items() if isinstance(text, str))
    titles = [[title] for title in stated if names_axis(title)]
    return ListSheet(
        _texts([*titles, *(rows if labels else value)]), f"{format} matrix '{name}'", name
    )


def _labels(lists: dict[str, list[Any]], size: int) -> list[str]:
    """The classes of a matrix: the list of so many words, or of numbers under a telling name."""
    found = {
        name: tuple(map(cell_text, value))
        for name, value in lists.items()
        if len(value) == size and len(set(map(cell_text, value))) == size
    }
    words = {name: found[name] for name in found if all(isinstance(v, str) for v in lists[name])}
    called = ("labels", "classes", "classnames", "classlabels", "order", "categories")
    choices = words or {name: labels for name, labels in found.items() if name_key(name) in called}
    if len(set(choices.values())) > 1:
        raise InputError(
            f"The classes of its matrix could be any of {listed(choices)}. Keep one of these "
            "lists, or save the matrix as CSV with its labels."
        )
    return list(next(iter(choices.values()), ()))


def _is_records(value: list[Any]) -> bool:
    return all(isinstance(record, dict) for record in value)


def _is_rows(value: list[Any]) -> bool:
    return all(isinstance(row, list) for row in value)


def _is_numbers(value: list[Any]) -> bool:
    return _is_rows(value) and all(
        len(row) == len(value[0]) > 1 and all(isinstance(cell, int | float | None) for cell in row)
        for row in value
    )


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in rows]
