"""Read the table of ``key``: which of its columns is which."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.data.arrays import as_frame
from errshape.data.codes import distinct_rows
from errshape.data.roles import SPELLINGS, name_key
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.formats.sheets import Sheet
from errshape.reading.items import noun_of
from errshape.reading.layouts.columns import candidates_of, columns_called, likeliest_header
from errshape.reading.listing import blaming
from errshape.reading.multiple_choice import options_column
from errshape.reading.options import Options
from errshape.reading.own_columns import own_columns
from errshape.reading.parsed_input import Key, Origin
from errshape.reading.refusals import NoSuchSheetError
from errshape.reading.side_tables import first_sheet


def read_key(given: str | os.PathLike[str] | pd.DataFrame, options: Options) -> Key:
    """Its columns are found as those of a table of trials are."""
    if isinstance(given, str | os.PathLike):
        origin = Origin(path=str(given), file=Path(given))
    elif isinstance(frame := as_frame(given), pd.DataFrame):
        origin = Origin(path="<key>", value=frame)
    else:
        raise InputError(f"`key=` is a file or a data frame, not this {type(given).__name__}.")
    origin.layout = "key"
    with blaming(origin):
        try:
            sheet = first_sheet(origin, Options(encoding=options.encoding, sheet=options.sheet))
        except NoSuchSheetError:  # The sheet is that of the inputs.
            sheet = first_sheet(origin, Options(encoding=options.encoding))
        return _key(sheet.as_one_column(), origin, options)


def _key(sheet: Sheet, origin: Origin, options: Options) -> Key:
    row = next(
        (at for at, names in enumerate(sheet.top) if _is_key_header(names, options)),
        likeliest_header(sheet) if sheet.top else 0,
    )
    names = sheet.header(row) if sheet.top else []
    found = candidates_of(names, replace(options, extractions=()), SPELLINGS)
    answers, _ = found.pop("response"), found.pop("count")
    keys = list(map(name_key, names))
    if not columns_called(names, options.columns.get("truth", "")):
        # Beside the answers to questions, their category is the subject matter.
        others = [at for at in found["truth"] if keys[at] != "category"]
        others = others or [at for at, key in enumerate(keys) if key in ("answer", "key")]
        found["truth"] = others or found["truth"]
    further = own_columns(names, [at for columns in found.values() for at in columns], options)
    if (offered := options_column(names, options)) is not None:
        further["options"] = offered
    free = [
        at for at, name in enumerate(names) if name and not any(at in c for c in found.values())
    ]
    # A key is often laid out as the responses are, or has nothing but the truth.
    free = [at for at in free if at not in further.values()]
    alone = len(free) == 1 and not any(c for role, c in found.items() if role != "image")
    found["truth"] = found["truth"] or answers or (free if alone else [])
    for role, columns in found.items():
        if len(columns) > 1:
            raise InputError(
                f"The key's {role} could be any of {listed(names[at] for at in columns)}. "
                f"Name one with `{role}=`."
            )
    chosen = {role: columns[0] for role, columns in found.items() if columns} | further
    if not chosen.keys() - {"image"}:
        raise InputError(
            f"The key has no column for `truth=`, only {listed(filter(None, names), 40)}."
        )
    cells = dict(zip(chosen, sheet.columns(list(chosen.values()), row + 1), strict=True))
    if list(chosen) == ["truth"] and cells["truth"].holds(first := names[chosen["truth"]]).any():
        cells["truth"] = Coded.joined([Coded.constant(first, 1), cells["truth"]])  # No header.
    blank = np.all([column.holds("") for column in cells.values()], axis=0)
    blank = cells["image"].holds("") if "image" in cells else blank
    cells = {role: column.take(~blank) for role, column in cells.items()}
    if "image" in cells:
        _check_one_row_each(cells)
    roles = (
        ", ".join(f"{role} in '{names[at]}'" for role, at in chosen.items() if role not in further)
        or "columns to keep"
    )
    origin.understood = f"{sheet.format}; the key, with {roles}"
    below = [each for each in sheet.top[row + 1 :] if len(each) == len(names)]
    return Key(
        origin=origin,
        columns=cells,
        noun=noun_of(names[chosen["image"]], options) if "image" in chosen else "",
        others={
            name_key(name): [each[at] for each in below if each[at]]
            for at, name in enumerate(names)
            if name_key(name) and at not in chosen.values()
        },
        found={
            name
            for role, name in options.columns.items()
            if role in chosen and columns_called(names, name)
        },
    )


def _is_key_header(names: list[str], options: Options) -> bool:
    return any(candidates_of(names, options, ["truth", "response", "image"]).values())


def _check_one_row_each(cells: dict[str, Coded]) -> None:
    image = Coded.joined([cells["image"]])
    for role, column in cells.items():
        _, example = distinct_rows(image.codes, column.renamed(label_key).codes)
        twice = np.bincount(image.codes[example], minlength=len(image.names)) > 1
        if twice.any():
            raise InputError(
                f"The key gives {listed(image.names.filter(twice).to_pylist(), 3)} more than one "
                f"{role}. Keep one row for each image."
            )
