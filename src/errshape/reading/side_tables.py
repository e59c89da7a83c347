"""Tables that describe the trials' classes or images, in any of the formats that trials come in."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.data.numbers import plain_number
from errshape.data.roles import SPELLINGS, name_key
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.errors import InputError
from errshape.reading.formats.sheets import FrameSheet, Sheet
from errshape.reading.listing import blaming
from errshape.reading.opening import open_file
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin


def read_class_map(path: str | os.PathLike[str]) -> dict[str, str]:
    """Each class's coarser class, from a table of those two columns. A header is optional."""
    rows = _rows(Path(path))
    if not rows or len(rows[0]) != 2:
        raise InputError(
            f"{path}: A class map has two columns, a class and its coarser class. For several "
            "maps side by side, give `grains=`."
        )
    return _class_map(path, rows)


def read_grains(path: str | os.PathLike[str]) -> dict[str, dict[str, str]]:
    """Several class maps by name: the classes in the first column, and a header over each map."""
    header, *rows = _rows(Path(path)) or [[]]
    if len(header) < 2 or len({*header[1:]} - {""}) < len(header) - 1:
        raise InputError(
            f"{path}: Grains need the classes in the first column, and then a column for each "
            "grouping of them, with a name of its own in the first row."
        )
    return {
        name: _class_map(path, [[row[0], row[at]] for row in rows])
        for at, name in enumerate(header[1:], 1)
    }


def _class_map(path: str | os.PathLike[str], rows: list[list[str]]) -> dict[str, str]:
    coarser: dict[str, str] = {}
    spelled: dict[str, str] = {}
    for fine, coarse in filter(all, rows):
        coarse = spelled.setdefault(label_key(coarse), coarse)
        if coarser.setdefault(fine, coarse) != coarse:
            raise InputError(f"{path}: '{fine}' is under both {listed([coarser[fine], coarse])}.")
    return coarser


def read_attributes(path: str | os.PathLike[str]) -> pd.DataFrame:
    """An ``image`` column and the table's numeric columns. Columns of words are left out."""
    rows = _rows(Path(path))
    for start, header in enumerate(rows):
        if named := [at for at, name in enumerate(header) if name_key(name) in SPELLINGS["image"]]:
            body = rows[start + 1 :]
            break
    else:
        raise InputError(f"{path}: An attribute table needs a column called 'image'.")
    table: dict[str, object] = {"image": [row[named[0]] for row in body]}
    for at, name in enumerate(header):
        cells = [row[at] for row in body]
        numbers = ["nan" if label_key(cell) in NO_ANSWER else plain_number(cell) for cell in cells]
        if at in named or not name or set(numbers) <= {None, "nan"}:
            continue
        if None in numbers:
            raise InputError(
                f"{path}: Column '{name}' holds numbers, but also '{cells[numbers.index(None)]}'. "
                "Write a plain number there, or leave the cell empty."
            )
        table[name] = np.array([str(number).removesuffix("%") for number in numbers], float)
    return pd.DataFrame(table)


def first_sheet(origin: Origin, options: Options) -> Sheet:
    if origin.file is None:
        return FrameSheet(origin.value, "data frame")
    if not isinstance(sheet := open_file(origin, origin.file, options)[0], Sheet):
        raise InputError("It is no table.")
    return sheet


def _rows(file: Path) -> list[list[str]]:
    """The first sheet as rows of one length, without its empty rows and columns."""
    origin = Origin(path=str(file), file=file)
    with blaming(origin):
        grid = first_sheet(origin, Options()).grid()
    cells = np.array(grid.texts(), object)[grid.codes]
    filled = cells != ""
    return cells[filled.any(axis=1)][:, filled.any(axis=0)].tolist()
