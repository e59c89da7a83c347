"""Tables as CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from errshape.data.formula_guard import guard_formula, remove_guard
from errshape.errors import as_flags

ALWAYS_TEXT = [
    "experiment",
    "condition",
    "system",
    "group",
    "note",
    "cause",
    "published",
    "computed",
]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write ``table`` with its text guarded against being run as a formula, and NaN as empty."""
    names = [guard_formula(str(name)) for name in table.columns]
    columns = [_cells(column) for _, column in table.items()]
    texts = [column.dictionary for column in columns if pa.types.is_dictionary(column.type)]
    # Arrow quotes all text or none.
    header = [pa.array([name]) for name in names]
    with path.open("wb") as file:
        for cells, words in ((header, header), (columns, texts)):
            options = csv.WriteOptions(include_header=False, quoting_style=_quoting(words))
            csv.write_csv(pa.table(cells, names), file, options)


def read_csv(path: Path) -> pd.DataFrame:
    """A table that `write_csv` wrote, with a column of nothing but numbers read as numbers."""
    texts = dict.fromkeys(ALWAYS_TEXT, pa.string())
    cells = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(newlines_in_values=True),
        convert_options=csv.ConvertOptions(column_types=texts, null_values=[""]),
    )
    # Arrow gives no type to a column that is all empty.
    types = {f.name: pa.float64() if pa.types.is_null(f.type) else f.type for f in cells.schema}
    table = cells.cast(pa.schema(types)).to_pandas()
    for name, column in table.items():
        if pa.types.is_string(types[name]):
            table[name] = column.map(remove_guard)
    return table


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column)
    codes, distinct = pd.factorize(column)
    if column.name == "note":  # As in the report.
        distinct = distinct.map(as_flags)
    texts = [
        guard_formula(value) if isinstance(value, str) else str(value)
        for value in distinct.tolist()
    ]
    return pa.DictionaryArray.from_arrays(codes, pa.array(texts, pa.string()), mask=codes < 0)


def _quoting(texts: list[pa.Array]) -> str:
    # Semicolons and tabs too, since some spreadsheets would start a new cell there.
    special = (pc.any(pc.match_substring_regex(text, r'[",;\t\r\n]')).as_py() for text in texts)
    return "needed" if any(special) else "none"
