"""The options that a table without known column names needs. They are shown, and never applied.

Only two things count as evidence: the names that a program documents, and the table's own marks of
right and wrong. How well two columns agree is none, since a design's columns agree too.
"""

from itertools import islice

import numpy as np

from errshape.data.codes import distinct_rows
from errshape.data.roles import name_key
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.errors import Advice
from errshape.reading.coded import Coded
from errshape.reading.deriving.lists import without_lists
from errshape.reading.formats.sheets import Sheet
from errshape.reading.layouts.columns import candidates_of, likeliest_header
from errshape.reading.marks import (
    Marks,
    among,
    component,
    is_right,
    mark_columns,
    mostly_marks,
    own_marks,
    repeats_marks,
    with_no_key,
)
from errshape.reading.options import Options

ROWS, COLUMNS = 1000, 500
"""How much of a table is looked at."""
FEWEST_MARKS = 10
"""Fewer rows could agree with a column by chance."""
# PsychoPy's key_resp.keys and E-Prime's Probe.RESP; E-Prime's Probe.CRESP.
RESPONSE_PARTS, TRUTH_PART = ("keys", "resp"), "cresp"

Table = dict[str, Coded]


def advise_columns(sheet: Sheet, options: Options) -> Advice:
    """For a sheet in which the truth or the response was not found."""
    if options.gives_truth or options.extractions or options.votes or options.correct is not None:
        return {}
    table = _first_rows(sheet, options)
    names = list(table)
    found = candidates_of(names, options, ["truth", "response"])
    truths, responses = ([names[at] for at in columns] for columns in found.values())
    answers = responses or _program_responses(table)
    if not answers and len(truths) == 1:
        pair = _confirmed(table, [(truths[0], name) for name in names])
        return {"response": pair[1]} if pair and not _has_rival(table, pair[1], *pair) else {}
    if len(answers) != 1:
        return {}
    (response,) = answers
    advice: Advice = {} if responses else {"response": response}
    expected = [name for name in names if component(name) == (component(response)[0], TRUTH_PART)]
    if expected and not (truths and "truth" in options.columns):
        return advice | {"truth": expected[0]}
    if truths:
        return advice
    if pair := _confirmed(table, [(name, response) for name in names]):
        return {} if _has_rival(table, pair[0], *pair) else advice | {"truth": pair[0]}
    choices = set(map(label_key, table[response].distinct())) - NO_ANSWER
    marks = _marks(table, response)
    if len(choices) == 2 and len(marks) == 1 and "truth" not in options.columns:
        is_choice = not repeats_marks(table[response], marks[0], marks[0].given)
        if is_choice and not _has_third_class(table, table[response], marks[0]):
            return advice | {"correct": marks[0].name}
    return {}


def _has_third_class(table: Table, response: Coded, marks: Marks) -> bool:
    """Whether a column that goes with the two right choices has other values on the errors."""
    for column in table.values():
        pairs = distinct_rows(column.codes[marks.right], response.codes[marks.right])[1]
        classes = column.take(marks.right).distinct()
        if len(pairs) == len(classes) <= 2 < len(column.take(marks.given).distinct()):
            return True
    return False


def _first_rows(sheet: Sheet, options: Options) -> Table:
    row = likeliest_header(sheet)
    body = list(islice(sheet.rows(), row + 1, row + 1 + ROWS))
    table = {}
    for at, name in enumerate(sheet.header(row)[:COLUMNS]):
        if name_key(name):
            texts = np.array([cells[at] if at < len(cells) else "" for cells in body], object)
            column = without_lists(Coded.from_values(texts).renamed(sheet.clean))
            table[name] = column.renamed(lambda text: options.recoded(text, "response"))
    return table


def _program_responses(table: Table) -> list[str]:
    """Of the responses that PsychoPy or E-Prime logged, those that it scored.

    E-Prime writes a mark for every screen, and 0 where the screen has no right answer.
    """
    names = list(table)
    scored = [
        name
        for name in names
        if component(name)[0] and component(name)[1] in RESPONSE_PARTS and own_marks(names, name)
    ]
    return [name for name in scored if any(marks.right.any() for marks in _marks(table, name))]


def _marks(table: Table, response: str) -> list[Marks]:
    names = list(table)
    called = (names[at] for at in mark_columns(names, response) if names[at] != response)
    return [Marks.of(name, table[name]) for name in called if mostly_marks(table[name])]


def _has_rival(table: Table, found: str, truth: str, response: str) -> bool:
    """Whether another column fits the marks as ``found`` does, perhaps under other codes.

    A copy of ``found`` is no rival. One that differs on the errors gives another result.
    """
    marks, own = _marks(table, response)[0], table[found]
    other = table[response if found == truth else truth]
    for column in table.values():
        rows = np.flatnonzero(marks.right)
        examples = rows[distinct_rows(column.codes[rows], own.codes[rows])[1]].tolist()
        codes = {column[row]: own[row] for row in examples}
        if len(examples) == len(codes) == len(set(codes.values())):
            rival = column.renamed(lambda text, codes=codes: codes.get(text, text))  # type: ignore[misc]
            fits = not (marks.wrong & is_right(other, rival)).any()
            if fits and rival.differs(own)[marks.given].any():
                return True
    return False


def _confirmed(table: Table, pairs: list[tuple[str, str]]) -> tuple[str, str] | None:
    """The first pair of a truth and a response that is equal in just the rows marked right."""
    return next((pair for pair in pairs if _fits_marks(table, *pair)), None)


def _fits_marks(table: Table, truth: str, response: str) -> bool:
    if truth == response or not (found := _marks(table, response)) or found[0].name == truth:
        return False
    marks = found[0]
    shown, given, _ = with_no_key(table[truth], table[response], marks)
    classes, answers = (frozenset(map(label_key, each.distinct())) for each in (shown, given))
    errors = marks.wrong & among(given, classes)
    return bool(
        (is_right(shown, given) == marks.right)[marks.given].all()
        and marks.given.sum() >= FEWEST_MARKS
        and len(shown.take(marks.right).distinct()) > 1
        and classes <= answers
        # Without errors that name two classes, a copy of one column would pass for the other.
        and errors.any()
        and not (errors & shown.holds("")).any()
    )
