"""Tables with a row for each stimulus, and for each class the number of people who chose it."""

from contextlib import suppress

import numpy as np

from errshape.data import Floats, Mask, listed
from errshape.data.spelling import label_key
from errshape.errors import InputError, option
from errshape.reading.coded import Coded
from errshape.reading.formats.sheets import Sheet
from errshape.reading.layouts.columns import Header
from errshape.reading.layouts.prefixes import class_prefix
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput


def count_votes(
    parsed: ParsedInput,
    sheet: Sheet,
    header: Header,
    trials: Mask,
    filtered: Mask,
    options: Options,
) -> tuple[list[str], Floats]:
    """The classes, and the votes in the rows of ``trials``. Each row gets its sum as its count."""
    shown = parsed.columns["truth"].take(trials).distinct()
    known = {label_key(name) for name in (*shown, *options.labels)}
    names = {at: options.recoded(name, "response") for at, name in header.votes.items()}
    prefix = class_prefix(names.values(), known)
    names = {at: name.removeprefix(prefix) for at, name in names.items() if name.startswith(prefix)}
    named = set(map(label_key, names.values()))
    if missing := [name for name in shown if label_key(name) not in named]:
        raise InputError(
            f"The true classes {listed(missing)} have no column of votes. Add one, or leave "
            "their rows out with `where=`."
        )
    chosen = [at for at, name in names.items() if label_key(name) in known or not name]
    if others := [at for at in names if at not in chosen and not options.labels]:
        chosen = sorted(chosen + _other_classes(sheet, header, trials, chosen, others, shown))
    votes = sheet.amounts(chosen, header.row + 1, trials)
    if (fractions := votes % 1 != 0).any():
        row, at = np.argwhere(fractions)[0]
        raise InputError(
            f"{sheet.row_name(header.row + 1 + np.flatnonzero(trials).item(row))}, column "
            f"'{header.names[chosen[at]]}' holds {votes[row, at]:g}, but votes are whole numbers."
        )
    parsed.count = np.ones(len(parsed))
    parsed.count[trials] = votes.sum(axis=1)
    if filtered.any():
        with suppress(InputError):  # A row that is left out need not hold numbers.
            parsed.count[filtered] = sheet.amounts(chosen, header.row + 1, filtered).sum(axis=1)
    parsed.applied |= {options.code_of(header.names[at], "response") for at in chosen} | {"votes"}
    parsed.describe(f"votes in {listed(header.names[at] for at in chosen)}")
    return [names[at] for at in chosen], votes


def spread_votes(parsed: ParsedInput, classes: list[str], votes: Floats) -> None:
    """A row for each stimulus and class that has votes."""
    if len(parsed) and not votes.any():
        raise InputError("It holds no votes: every count is zero.")
    parsed.name_images_by_row()
    rows, columns = np.nonzero(votes)
    parsed.keep(rows)
    parsed.columns["response"], parsed.count = Coded.of(columns, classes), votes[rows, columns]


def _other_classes(
    sheet: Sheet,
    header: Header,
    trials: Mask,
    chosen: list[int],
    others: list[int],
    shown: list[str],
) -> list[int]:
    """Which of the other columns of whole numbers are votes too, such as those for 'unsure'.

    Totals and row numbers are not. The rest are where they give every row the same sum.
    """
    total = sheet.amounts(chosen, header.row + 1, trials).sum(axis=1)
    columns = {}
    for at in others:
        with suppress(InputError):
            columns[at] = sheet.amounts([at], header.row + 1, trials)[:, 0]
    everything = total + sum(columns.values())
    doubtful = {
        at: values
        for at, values in columns.items()
        if values.any()
        and not np.array_equal(values, total)
        and not np.array_equal(2 * values, everything)
        and not (len(values) > 3 and (np.diff(np.sort(values)) == 1).all())
    }
    if not doubtful or (len(total) > 3 and not np.ptp(total)):
        return []
    if len(total) > 3 and not np.ptp(total + sum(doubtful.values())):
        return list(doubtful)
    raise InputError(
        f"The columns {listed(header.names[at] for at in doubtful)} hold whole numbers, but are "
        f"named as no true class. If they are no votes, give {option('labels', ','.join(shown))}. "
        "If they are, add them to that list."
    )
