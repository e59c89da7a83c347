"""A sheet: rows of cells, with no idea yet of where its table is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from errshape.data import Floats
from errshape.data.pairs import is_scale
from errshape.data.spelling import tidy
from errshape.errors import InputError
from errshape.reading.amounts import read_amounts
from errshape.reading.coded import Coded, cell_text

TOP_ROWS = 50
"""How far down a table's header may be."""


class Sheet(ABC):
    """Rows and columns are numbered from 0; ``start`` is the row below the header."""

    format: str
    """In words."""
    name = ""
    """Its name in a workbook."""
    shows_blanks = True
    """False where a blank cell leaves no trace, as between spaces."""
    sizes: Sequence[int] = ()
    """Where several files were joined under one header, the rows of each."""
    notes: Sequence[str] = ()
    """What opening it had to leave out or merge."""
    added_rows = 0
    """1 where its header is ours, and not in the file."""

    @abstractmethod
    def rows(self) -> Iterator[Sequence[str]]:
        """Every row as it stands."""

    @abstractmethod
    def columns(self, indices: Sequence[int], start: int) -> list[Coded]:
        """Some columns of the table under a header."""

    @abstractmethod
    def last(self) -> list[str]:
        """The last row that is not blank."""

    def clean(self, text: str) -> str:
        return tidy(text)

    @cached_property
    def top(self) -> list[list[str]]:
        clean = cache(self.clean)
        return [list(map(clean, row)) for row in islice(self.rows(), TOP_ROWS)]

    def header(self, row: int) -> list[str]:
        return self.top[row]

    def scale(self, at: int) -> tuple[str, ...]:
        """The steps of a column that is an ordered categorical; else nothing."""
        return ()

    def as_one_column(self) -> "Sheet":
        """The same, where a file may have a single column, whose spaces then separate nothing."""
        return self

    def with_numbered_columns(self) -> "Sheet":
        """The same under a header ``column1``, ``column2``, ... Frames have their own."""
        return self

    def row_name(self, row: int) -> str:
        """A row as the user would find it."""
        return f"Row {row + 1 - self.added_rows:,}"

    def has_values(self, column: int) -> bool:
        """False where a column holds formulas that were never worked out."""
        return True

    def is_longer(self, rows: int) -> bool:
        return next(islice(self.rows(), rows, None), None) is not None

    def amounts(self, indices: Sequence[int], start: int, wanted: NDArray[np.bool_]) -> Floats:
        """The wanted rows of some columns, as numbers that are finite and not negative."""
        values = self._plain_numbers(indices, start, wanted)
        if values is not None and np.isfinite(values).all() and (values >= 0).all():
            return values
        header, rows = self.header(start - 1), start + np.flatnonzero(wanted)
        columns = [column.take(wanted) for column in self.columns(indices, start)]
        cells = Coded.joined(columns)
        return read_amounts(
            Coded(cells.codes.reshape(len(columns), -1).T, cells.names),
            lambda row, at: f"{self.row_name(rows.item(row))}, column '{header[indices[at]]}'",
        )

    def _plain_numbers(
        self, indices: Sequence[int], start: int, wanted: NDArray[np.bool_]
    ) -> Floats | None:
        """The same, where a format has a quick way to numbers that need no interpreting."""
        return None

    def grid(self) -> Coded:
        """All cells, with codes of shape (rows, columns). The last name fills up short rows."""
        return _grid(self.rows(), self.clean)


class ListSheet(Sheet):
    """Rows that are already in memory as text."""

    def __init__(
        self, rows: list[list[str]], format: str, name: str = "", formulas: Sequence[str] = ()
    ) -> None:
        """``formulas`` names the cells, such as ``C2``, that hold a formula without its value."""
        self._rows, self.format, self.name, self._formulas = rows, format, name, formulas

    def rows(self) -> Iterator[Sequence[str]]:
        return iter(self._rows)

    def with_numbered_columns(self) -> Sheet:
        header = numbered_columns(max(map(len, self.top), default=0))
        if self.top[:1] == [header]:
            return self
        sheet = ListSheet([header, *self._rows], self.format, self.name, self._formulas)
        sheet.added_rows = 1
        return sheet

    def last(self) -> list[str]:
        return next((row for row in reversed(self._rows) if any(row)), [])

    def columns(self, indices: Sequence[int], start: int) -> list[Coded]:
        self._check_formulas(indices)
        body = self._rows[start:]
        texts = ([row[at] if at < len(row) else "" for row in body] for at in indices)
        return [Coded.from_arrow(pa.chunked_array([text], pa.string())) for text in texts]

    def grid(self) -> Coded:
        self._check_formulas(None)
        return super().grid()

    def has_values(self, column: int) -> bool:
        return column not in map(_column_of, self._formulas)

    def _check_formulas(self, columns: Sequence[int] | None) -> None:
        for cell in self._formulas:
            if columns is None or _column_of(cell) in columns:
                raise InputError(
                    f"Cell {cell} holds a formula whose value was never stored. Open the workbook "
                    "in a spreadsheet program, recalculate it and save it."
                )


class FrameSheet(Sheet):
    """A data frame, laid out as pandas would save it: a header, then the index and the columns."""

    def __init__(self, frame: pd.DataFrame, format: str, first: str = "Row") -> None:
        self.format, self._first = format, first
        self._axis = cell_text(frame.columns.name)
        index = frame.index
        self._indexed = index.names != [None] or not index.equals(pd.RangeIndex(len(index)))
        levels = range(index.nlevels) if self._indexed else range(0)
        self._header = [cell_text(index.names[level]) for level in levels]
        self._header += [
            " ".join(map(cell_text, name)) if isinstance(name, tuple) else cell_text(name)
            for name in frame.columns
        ]
        self._frame, self._levels = frame, len(levels)

    def rows(self) -> Iterator[Sequence[str]]:
        yield self._header
        for start in range(0, len(self._frame), TOP_ROWS):
            yield from self._text(self._frame.iloc[start : start + TOP_ROWS])

    def last(self) -> list[str]:
        return next(iter(self._text(self._frame.iloc[-1:])), [])

    def row_name(self, row: int) -> str:
        return f"{self._first} {row:,}"

    def columns(self, indices: Sequence[int], start: int) -> list[Coded]:
        return [Coded.from_values(self._column(at)).take(slice(start - 1, None)) for at in indices]

    def scale(self, at: int) -> tuple[str, ...]:
        column = self._column(at)
        steps = column.dtype.categories if is_scale(column) else ()
        return tuple(tidy(cell_text(step)) for step in steps)

    def is_longer(self, rows: int) -> bool:
        return len(self._frame) >= rows

    def _plain_numbers(
        self, indices: Sequence[int], start: int, wanted: NDArray[np.bool_]
    ) -> Floats | None:
        columns = [self._column(at) for at in indices]
        if any(column.dtype.kind not in "iuf" for column in columns):
            return None
        values = [column.to_numpy(float, na_value=np.nan)[start - 1 :] for column in columns]
        return np.column_stack(values)[wanted]

    def grid(self) -> Coded:
        # In memory, a missing count is more often a fault than a blank for zero.
        above = [[""] * max(self._levels, 1) + [self._axis]] if self._axis else []
        rows = self._text(self._frame, missing="NaN")
        if not self._indexed and all(isinstance(name, int) for name in self._frame.columns):
            rows = ([str(number), *row] for number, row in enumerate(rows))
            return _grid([*above, ["", *self._header], *rows], tidy)
        return _grid([*above, self._header, *rows], tidy)

    def _column(self, at: int) -> pd.Series | pd.Index:
        if at < self._levels:
            return self._frame.index.get_level_values(at)
        return self._frame.iloc[:, at - self._levels]

    def _text(self, part: pd.DataFrame, missing: str = "") -> Iterator[list[str]]:
        levels = [part.index.get_level_values(at).to_numpy(object) for at in range(self._levels)]
        cells = np.column_stack([*levels, part.to_numpy(object)])
        # Or True and 1, which are equal, would get one spelling.
        flags = np.frompyfunc(lambda cell: isinstance(cell, bool | np.bool_), 1, 1)(cells) == 1
        cells[flags] = cells[flags].astype(str)
        text = Coded.from_values(cells.ravel(), missing)
        names = np.array(text.texts(), object)
        return (names[codes].tolist() for codes in text.codes.reshape(cells.shape))


class Array(NamedTuple):
    """Numbers without a header. Only a `Confusion` has labels."""

    format: str
    values: np.ndarray
    labels: Sequence[str] = ()


class Scores(NamedTuple):
    """A table of scores by class, and beside it a table that describes its rows."""

    format: str
    values: pd.DataFrame
    rows: pd.DataFrame


Contents = Sheet | Array | Scores


def numbered_columns(width: int) -> list[str]:
    return [f"column{number}" for number in range(1, width + 1)]


def _column_of(cell: str) -> int:
    """2 for ``C7``."""
    letters = enumerate(reversed(cell.rstrip("0123456789")))
    return sum(26**place * (ord(letter) - 64) for place, letter in letters) - 1


def _grid(rows: Iterable[Sequence[str]], clean: Callable[[str], str]) -> Coded:
    parts = [pa.array(row, pa.string()) for row in rows]
    cells = Coded.from_arrow(pa.chunked_array([*parts, [""]], pa.string()), clean)
    names = pa.concat_arrays([cells.names, pa.array([""])])
    widths = np.array([len(part) for part in parts], int)
    codes = np.full((len(parts), widths.max(initial=0)), len(names) - 1, cells.codes.dtype)
    codes[np.arange(codes.shape[1]) < widths[:, None]] = cells.codes[:-1]
    return Coded(codes, names)
