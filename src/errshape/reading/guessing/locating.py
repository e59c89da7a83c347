"""Find a matrix among a sheet's cells: its labels, its body, and the words round it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from errshape.data import Integers, listed
from errshape.data.margins import TOTALS, is_total
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.amounts import BLANKS, values_of
from errshape.reading.coded import Coded
from errshape.reading.formats.sheets import TOP_ROWS
from errshape.reading.guessing.axes import Clue, clues, role_of, without_prefix
from errshape.reading.refusals import NoTrialsError

# Row labels are looked for in this many columns.
LABEL_COLUMNS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Located:
    """A matrix as it stands, with any totals and notes still in it."""

    body: Coded
    """Codes of shape (rows, columns)."""
    rows: list[str] | None
    columns: list[str] | None
    clues: list[Clue] = field(default_factory=list)


class Grid:
    """A sheet's cells, each known to be blank, a number or a word."""

    def __init__(self, cells: Coded) -> None:
        self.cells = cells
        self.number = np.isfinite(values_of(cells.names))[cells.codes]
        self.filled = ~cells.holds("")
        blank = pc.is_in(cells.names, pa.array(BLANKS)).to_numpy(zero_copy_only=False)
        self.word = ~(self.number | blank[cells.codes])

    def texts(self, where: Any) -> list[str]:
        return self.cells.names.take(np.ravel(self.cells.codes[where])).to_pylist()

    def body(self, rows: Integers | slice, columns: Integers | slice) -> Coded:
        return Coded(self.cells.codes[rows][:, columns], self.cells.names)


def locate(cells: Coded) -> Located:
    """Raises `NoTrialsError` where there is no matrix."""
    grid = Grid(cells)
    if not grid.number.any():
        raise NoTrialsError("none of its cells is a number.")
    if (matrix := _find_labelled(grid)) is not None:
        return matrix
    # Sorting or reversing the columns moves the row labels too.
    columns = np.flatnonzero(grid.filled.any(axis=0))
    for column in dict.fromkeys((grid.word.sum(axis=0).argmax(), columns[-1])):
        moved = grid.body(np.s_[:], np.array([column, *columns[columns != column]]))
        if column > columns[0] and (matrix := _find_labelled(Grid(moved), 1)) is not None:
            return matrix
    return _find_unlabelled(grid)


def _find_labelled(grid: Grid, first_columns: int = LABEL_COLUMNS) -> Located | None:
    """The row and the column that share the most labels are the matrix's edges."""
    rows = np.flatnonzero(grid.filled.any(axis=1))[:TOP_ROWS]
    columns = np.flatnonzero(grid.filled.any(axis=0))[:first_columns]
    best, most = None, 0
    for column in columns.tolist():
        down = grid.texts(np.s_[:, column])
        for row in rows.tolist():
            # R and printed frames put no cell above the row labels.
            for shift in (0, 1) if _is_short(grid, row, column) else (0,):
                across = grid.texts(np.s_[row, column + 1 - shift : grid.filled.shape[1] - shift])
                corner = "" if shift else down[row]
                shared = _count_shared(
                    across, down[row + 1 :], corner, grid.number[row, column] > shift
                )
                if (
                    shared > most
                    and _is_body(grid, row + 1, column + 1)
                    and not _is_prose(grid, row + 1, column + 1, across, down[row + 1 :])
                ):
                    best, most = (row, column, across, down[row + 1 :], corner), shared
            if best and row > best[0] + 2:
                break
    if best is None:
        return None
    row, column, across, down, corner = best
    across[0] = across[0].removeprefix("# ")
    (across, across_word), (down, down_word) = without_prefix(across), without_prefix(down)
    found = clues([across_word], "columns") + clues([down_word], "rows")
    # A printed crosstab names its columns in the corner, and its rows on a line of their own.
    own_line = not grid.filled[row + 1, column + 1 :].any() and down[0] not in across
    if own_line and role_of(down[0]):
        found += clues([corner], "columns") + clues(down[:1], "rows")
    else:
        found += clues([corner], "corner")
    found += _titles(grid, row, column, column + 1, settled=bool(found))
    body = grid.body(np.s_[row + 1 :], np.s_[column + 1 :])
    return Located(body=body, rows=down, columns=across, clues=found)


def _titles(grid: Grid, top: int, left: int, first: int, *, settled: bool) -> list[Clue]:
    """What is said round a matrix whose labels start at ``top`` and ``left``.

    ``first`` is its first column of numbers, and ``settled`` whether its labels name an axis.
    """
    over = clues(grid.texts(np.s_[:top, first:]), "columns")
    beside = clues(grid.texts(np.s_[top:, :left]), "rows")
    lines = np.flatnonzero(~grid.number.any(axis=1) | (np.arange(len(grid.number)) < top))
    found = over + beside + clues(grid.texts(lines), None)
    above_labels = list(filter(role_of, grid.texts(np.s_[max(top - 1, 0) : top, :first])))
    if over:
        return found + clues(above_labels, "rows")
    if not found and not settled:  # Alone there, it could be either axis's title.
        return clues(above_labels, "rows") + clues(above_labels, "columns")
    return found


def _is_body(grid: Grid, row: int, column: int) -> bool:
    """Whether the cells from here on are numbers, as opposed to the rest of some other table."""
    numbers, words = grid.number[row:, column:], grid.word[row:, column:]
    rows, columns = numbers.any(axis=1), numbers.any(axis=0)
    # Left of the labels there may be a frame's index, but no counts.
    for left in np.flatnonzero(grid.number[row:, : column - 1][rows].any(axis=0)):
        if not counts_up(grid.texts((row + np.flatnonzero(rows), left))):
            return False
    wordy = words[rows].mean(axis=0) > 0.5 if rows.any() else columns
    return bool(rows.any()) and wordy.sum() < columns.sum() / 2


def _is_prose(grid: Grid, row: int, column: int, across: list[str], down: list[str]) -> bool:
    """Whether lines only happen to start with a word of an earlier one, and go on in words."""
    keys = set(map(label_key, without_prefix(across)[0])) - {""}
    lines = row + np.flatnonzero([label_key(text) in keys for text in without_prefix(down)[0]])
    numbers, words = (cells[lines, column:].sum() for cells in (grid.number, grid.word))
    return bool(numbers <= words)


def _is_short(grid: Grid, row: int, column: int) -> bool:
    below = np.flatnonzero(grid.filled[row + 1 : row + 1 + TOP_ROWS].any(axis=0))
    here = np.flatnonzero(grid.filled[row])
    return bool(len(below)) and here[0] == column and here[-1] == below[-1] - 1


def _count_shared(across: list[str], down: list[str], corner: str, numeric_corner: bool) -> int:
    """How many labels two edges share, or 0 if they are no labels."""
    first, second = (
        [label_key(text) for text in without_prefix(edge)[0] if text not in BLANKS]
        for edge in (across, down)
    )
    shared = set(first) & set(second)
    counting = counts_up(first[: len(shared)])
    # With one row more than labels, a first 0 is a label too: pandas' header without its index.
    blank_as_zero = corner == "0" and counting and len(shared) > 2 and len(second) != len(first) + 1
    if numeric_corner and not blank_as_zero:
        return 0
    if np.isnan(values_of(pa.array(shared - TOTALS, pa.string()))).any():
        return len(shared) if 2 * len(shared) >= min(len(first), len(second)) else 0
    # Numbers are labels only where they are all different, and the edges nearly agree.
    numbers = [
        np.array(edge)[np.isfinite(values_of(pa.array(edge, pa.string())))].tolist()
        for edge in (first, second)
    ]
    distinct = all(len(set(edge)) == len(edge) for edge in numbers)
    shared -= TOTALS
    fewest = min(map(len, numbers))
    enough = len(shared) >= max(fewest - (fewest > 2), 1 if corner and not numeric_corner else 2)
    return len(shared) if distinct and enough else 0


def _find_unlabelled(grid: Grid) -> Located:
    """A block of numbers, with labels along one edge at most."""
    rows, columns = _extent(grid)
    top = int(rows[0])
    rows, columns, numbers = _without_numbering(grid, rows, columns)
    across: list[str] = []
    down: list[str] = []
    heading = np.flatnonzero(grid.word[top - 1, columns[0] :]) + columns[0] if top else rows[:0]
    if len(heading) > 1 and heading[0] == columns[0] and heading[-1] >= columns[-1]:
        columns = np.arange(heading[0], heading[-1] + 1)
        across = grid.texts((top - 1, columns))
        across[0] = across[0].removeprefix("# ")
        top -= 1
    present = rows[grid.filled[rows].any(axis=1)]
    if columns[0] and grid.word[present, columns[0] - 1].all():
        down = grid.texts((present, columns[0] - 1))
    if across and counts_up([label.removeprefix("V") for label in across]):  # R's default.
        across, numbers = [], numbers or [label.removeprefix("V") for label in across]
    if across and down:
        raise NoTrialsError(
            f"its rows ({listed(down)}) and its columns "
            f"({listed(across)}) share too few labels, and labels are matched by name. "
            "Give each class the same label on both axes."
        )

    labels = across or down
    rows = present if labels or len(present) == len(columns) else rows
    size = sum(not is_total(label) for label in labels) or len(rows)
    if size < 2 or not {len(rows), len(columns)} <= {size, size + bool(labels)}:
        raise NoTrialsError(
            f"its numbers fill {len(rows):,} rows and {len(columns):,} columns, with no labels "
            "that rows and columns share."
        )
    if grid.word[np.ix_(rows, columns)].mean() > 0.2 or grid.word[rows, columns[-1] + 1 :].any():
        raise NoTrialsError("it holds words among its numbers.")
    if not labels and np.flatnonzero(~grid.filled[np.ix_(rows, columns)]).tolist() == [0]:
        raise InputError(
            "The matrix's first cell is blank, but its first row and first column share too few "
            "labels. Label both alike, or write 0 there if they are counts."
        )
    labels, word = without_prefix(labels)
    found = clues([word], "columns" if across else "rows")
    left = int(columns[0]) - bool(down)
    found += _titles(grid, top, left, int(columns[0]), settled=bool(found))
    if not columns[0] and top:  # Over the first column, a title could be either axis's.
        found += clues(filter(role_of, grid.texts((top - 1, 0))), "rows")
    return Located(
        body=grid.body(rows, columns),
        rows=labels if down else None,
        columns=labels if across else None if down else numbers,
        clues=found,
    )


def _extent(grid: Grid) -> tuple[Integers, Integers]:
    """The rows and columns that the numbers span, less titles such as ``Subjects, 12``."""
    numbers = grid.number.sum(axis=1)
    rows = np.flatnonzero(numbers)
    plain = np.flatnonzero((numbers > 0) & ~grid.word.any(axis=1))
    if len(plain) > 1:
        rows = rows[((rows >= plain[0]) & (rows <= plain[-1])) | (numbers[rows] > 1)]
    columns = np.flatnonzero(grid.number[rows].any(axis=0))
    return np.arange(rows[0], rows[-1] + 1), np.arange(columns[0], columns[-1] + 1)


def _without_numbering(
    grid: Grid, rows: Integers, columns: Integers
) -> tuple[Integers, Integers, list[str] | None]:
    """Split off a header or an index that only counts the classes, as pandas and R write."""
    present = rows[grid.filled[rows].any(axis=1)]
    across, down = grid.texts((rows[0], columns)), grid.texts((present, columns[0]))
    if len(present) == len(columns) + 1 and counts_up(across):
        return present[1:], columns, across
    if len(columns) == len(present) + 1 and counts_up(down):
        return present, columns[1:], down
    # With blanks for zero, a class that was never a response leaves an outer column empty.
    has_blanks = not grid.filled[np.ix_(rows, columns)].all()
    if has_blanks and len(columns) < len(rows) == grid.filled.shape[1]:
        columns = np.arange(len(rows))
    return rows, columns, None


def counts_up(labels: Sequence[str]) -> bool:
    """Whether labels only number their classes, from 0 or from 1."""
    return any(list(labels) == [str(n + low) for n in range(len(labels))] for low in (0, 1))
