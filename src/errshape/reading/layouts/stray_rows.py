"""Rows of a table that are no trials: repeated headers, units, a last line, and totals."""

import numpy as np

from errshape.data import Mask, listed
from errshape.data.margins import is_total
from errshape.data.numbers import is_number
from errshape.data.roles import name_key
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.formats.sheets import Sheet
from errshape.reading.layouts.columns import Header
from errshape.reading.parsed_input import ParsedInput


def repeated_headers(header: Header, cells: dict[int, Coded]) -> Mask:
    """Rows that hold the names of the truth and the response, or of what stands in for them."""
    roles = ("truth", "response", "image")
    first = [header.candidates[role][0] for role in roles if header.candidates[role]][:2]
    columns = first or list(cells)
    repeats = np.all([cells[at].holds(header.names[at]) for at in columns], axis=0)
    names = [header.names[at] for at in columns]
    if all(map(is_number, names)):  # pandas' default header, which a trial may equal.
        return np.zeros_like(repeats)
    recur = [(cells[at].holds(header.names[at]) & ~repeats).any() for at in columns]
    if len(columns) > 1 and (all(recur) or (any(recur) and repeats.any())):
        raise InputError(
            f"The names of its columns ({listed(names)}) are also values in them, so its first "
            "row may be a trial. If it is, give `no_header=True` and the columns' numbers. If not, "
            "rename the columns."
        )
    return repeats


def stray_rows(
    sheet: Sheet, header: Header, at: int, columns: dict[str, Coded], known: Mask
) -> Mask:
    """The rows that are no trials, beside those ``known``. The truth comes from column ``at``."""
    truth, stray = columns["truth"], known.copy()
    other = columns.get("response", columns.get("image", truth))
    if stray.all():
        return stray
    last = len(stray) - 1 - int(np.argmin(stray[::-1]))

    def is_foreign(row: int) -> bool:
        """Whether its truth is in no other row, in a table whose classes all recur."""
        given = columns.get("response", truth).holds(truth[row])
        if truth.holds(truth[row]).sum() > 1 or given.sum() > given[row]:
            return False
        trials = np.bincount(truth.codes[~stray], minlength=len(truth.names))
        trials[truth.codes[[0, min(1, last), last]]] *= 2
        return bool(trials.max() > 2 and not (trials == 1).any())

    classes = header.values(at)[2:]
    for row, cells in enumerate(header.sample[:2]):
        units = _holds_units(cells, header.sample[2:], at)
        if units and other[row] not in classes and is_foreign(row):
            stray[row] = True
        elif not stray[row]:
            break
    first, *others = [text for text in map(sheet.clean, sheet.last()) if text] or [""]
    if is_total(first) and all(map(is_number, others)):
        stray[last] |= truth[last] in others or (truth[last] == first and is_foreign(last))
    elif first == truth[last] and not others and (" " in first or not name_key(first)):
        stray[last] |= is_foreign(last)
    return stray


def margin_rows(parsed: ParsedInput, count: np.ndarray, trials: Mask) -> Mask:
    """Rows of a long table that add up the others, as R's addmargins leaves."""
    margins = np.zeros(len(parsed), bool)
    for role in {"truth", "response"} & set(parsed.columns):
        total = parsed.columns[role].where(is_total) & trials
        margins |= total & np.isclose(count[total].sum(), count[trials & ~total].sum())
    return margins


def _holds_units(cells: list[str], below: list[list[str]], truth: int) -> bool:
    """Whether a row has its truth in brackets, or words wherever the rows below have numbers."""
    numeric = [
        cell
        for at, cell in enumerate(cells)
        if (values := [row[at] for row in below if row[at]]) and all(map(is_number, values))
    ]
    return cells[truth][:1] + cells[truth][-1:] in ("()", "[]", "{}") or (
        not any(map(is_number, numeric))
        and any(label_key(cell) not in NO_ANSWER for cell in numeric)
    )
