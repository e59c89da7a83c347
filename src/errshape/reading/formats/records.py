"""JSON: a list of records, one record a line, lists by column, or a matrix as nested lists."""

import json
import re
from typing import Any

import pandas as pd

from errshape.errors import InputError
from errshape.reading.coded import cell_text
from errshape.reading.formats.sheets import FrameSheet, ListSheet, Sheet
from errshape.reading.refusals import NoTrialsError

_VALUE = re.compile(r"\S")


def open_json(data: bytes) -> Sheet:
    """``data`` is UTF-8."""
    values = _values(data.decode(errors="replace"))
    content = values[0] if len(values) == 1 else values
    if isinstance(content, dict):
        lists = {name: value for name, value in content.items() if isinstance(value, list)}
        nested = [value for value in lists.values() if value and isinstance(value[0], dict)]
        if len(nested) == 1:  # As in {"trials": [...]}.
            content = nested[0]
        elif len(lists) > 1 and len({len(value) for value in lists.values()}) == 1:
            return FrameSheet(pd.DataFrame(lists, dtype=object), "JSON columns", "Entry")
    if isinstance(content, list) and content:
        if all(isinstance(record, dict) for record in content):
            return FrameSheet(pd.DataFrame(content, dtype=object), "JSON records", "Record")
        if all(isinstance(row, list) for row in content):
            return ListSheet([[cell_text(cell) for cell in row] for row in content], "JSON rows")
    raise NoTrialsError(
        "It holds no list of records. Save a JSON object for each trial (in pandas, "
        "orient='records'), or a matrix as CSV."
    )


def _values(text: str) -> list[Any]:
    decoder, values, position = json.JSONDecoder(), [], 0
    try:
        while start := _VALUE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}).") from error
    return values
