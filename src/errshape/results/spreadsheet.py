"""Tables as CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import numpy as np
import pandas as pd

from errshape.data.cells import guarded


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write ``table`` with its text guarded against being run as a formula, and NaN as empty."""
    cells = {guarded(str(name)): _cells(column) for name, column in table.items()}
    # Ending rows in CR LF makes the writer quote a cell that holds either character.
    pd.DataFrame(cells).to_csv(path, index=False, lineterminator="\r\n")


def _cells(column: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(column):
        known = column.dropna().to_numpy(float)
        whole = np.all((known == np.round(known)) & (np.abs(known) < 2**53))
        return column.astype("Int64") if whole else column
    if pd.api.types.is_numeric_dtype(column):
        return column
    texts = {text: guarded(text) for text in column.unique() if isinstance(text, str)}
    if all(text == safe for text, safe in texts.items()):
        return column
    return column.astype(object).map(lambda value: texts.get(value, value))
