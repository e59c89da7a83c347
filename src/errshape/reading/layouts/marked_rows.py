"""What a table's own marks of right and wrong say about its rows."""

from collections.abc import Sequence

import numpy as np

from errshape.data import Mask
from errshape.data.spelling import NO_ANSWER
from errshape.errors import InputError
from errshape.reading.answers import follow_marks, kind_of, may_be_text
from errshape.reading.coded import Coded
from errshape.reading.filters import unwanted_by_role
from errshape.reading.formats.sheets import Sheet
from errshape.reading.layouts.columns import Header
from errshape.reading.marks import (
    RIGHT,
    UNMARKED,
    WRONG,
    Marks,
    among,
    check_marks,
    mark_columns,
    mostly_marks,
    own_marks,
    with_no_key,
)
from errshape.reading.multiple_choice import as_letter
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput
from errshape.reading.refusals import ONE_BY_ONE


def find_marks(
    parsed: ParsedInput,
    header: Header,
    chosen: dict[str, int],
    cells: dict[int, Coded],
    rows: Mask,
    options: Options,
) -> list[Marks]:
    """The columns that mark the chosen response, in the ``rows`` that may be trials."""
    is_named = options.correct in header.found
    called = mark_columns(header.names, _response_name(header, chosen))
    found = []
    for at in (at for at in header.marks if is_named or at in called):
        name, column = header.names[at], cells[at]
        # Where the classes are 1 and 0, or yes and no, `correct` may be a copy of the truth.
        is_truth = not is_named and not column.differs(parsed.columns["truth"])[rows].any()
        if mostly_marks(column.take(rows)) and not is_truth:
            _, right, wrong = Marks.of(name, column)
            found.append(Marks(name, right & rows, wrong & rows))
        elif is_named and rows.any():
            raise InputError(
                f"The column '{name}' of `correct=` does not hold 1 and 0, true and false, or yes "
                "and no. Leave out rows that are no trials with `where=`."
            )
        elif len(parsed.origins) > 1 and among(column, frozenset(["0", "false"])).any():
            raise InputError(ONE_BY_ONE)
    return found


def never_asked(
    parsed: ParsedInput, header: Header, chosen: dict[str, int], cells: dict[int, Coded]
) -> Mask:
    """Rows of another part of the experiment, such as practice, which logs under another name.

    PsychoPy and E-Prime mark a trial that timed out as wrong. So a row with neither this response
    nor its mark is one in which it was not asked for.
    """
    own = [
        at for at in own_marks(header.names, _response_name(header, chosen)) if at in header.marks
    ]
    if not own or not among(cells[own[0]], WRONG | RIGHT).any():
        return np.zeros(len(parsed), bool)
    return among(cells[own[0]], UNMARKED) & among(parsed.columns["response"], NO_ANSWER)


def allow_no_key(parsed: ParsedInput, marks: Sequence[Marks], options: Options) -> None:
    """Make a class of giving no key, where the marks say that it can be the right answer."""
    if not marks or "response" not in parsed.columns:
        return
    columns = parsed.columns
    truth, response, name = with_no_key(
        columns["truth"], columns["response"], marks[0], options.labels
    )
    if name and len(parsed.origins) > 1:
        raise InputError(ONE_BY_ONE)
    if name:
        columns["truth"], columns["response"] = truth, response
        parsed.notes.append(
            f"The column '{marks[0].name}' marks some rows without a response as right, as in a "
            f"go/no-go task. So giving no response is read as the class '{name}'. If those rows "
            "are no trials, leave them out with `where=`."
        )


def hold_to_marks(
    parsed: ParsedInput,
    sheet: Sheet,
    header: Header,
    marks: Sequence[Marks],
    trials: Mask,
    options: Options,
) -> None:
    kind = kind_of(parsed, options) if marks and may_be_text(parsed, options) else "classes"
    if kind == "text":
        follow_marks(parsed, marks[0], kind)
    elif marks:
        for role in ("truth", "response") if kind == "options" else ():
            parsed.columns[role] = parsed.columns[role].renamed(as_letter)
        kept = trials & ~unwanted_by_role(parsed, options)
        start = header.row + 1
        check_marks(parsed, marks, kept, lambda row: sheet.row_name(start + row), options.labels)


def _response_name(header: Header, chosen: dict[str, int]) -> str:
    return header.names[chosen["response"]] if "response" in chosen else ""
