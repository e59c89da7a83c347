"""The options that a table without known column names needs. They are shown, and never applied.

Only two things count as evidence: the names that a program documents, and the table's own marks of
right and wrong. How well two columns agree is none, since a design's columns agree too.
"""

from itertools import islice

import numpy as np

from errshape.data.roles import name_key
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.errors import Advice
from errshape.reading.coded import Coded
from errshape.reading.deriving.lists import without_lists
from errshape.reading.formats.sheets import Sheet
from errshape.reading.layouts.columns import candidates_of, likeliest_header
from errshape.reading.marks import (
    Marks,
    component,
    holds_marks,
    is_right,
    mark_columns,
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
        matching = [name for name in names if _is_confirmed(table, truths[0], name)]
        return {"response": matching[0]} if len(matching) == 1 else {}
    if len(answers) != 1:
        return {}
    (response,) = answers
    advice: Advice = {} if responses else {"response": response}
    expected = [name for name in names if component(name) == (component(response)[0], TRUTH_PART)]
    if expected and not (truths and "truth" in options.columns):
        return advice | {"truth": expected[0]}
    if truths:
        return advice
    if matching := [name for name in names if _is_confirmed(table, name, response)]:
        # Copies of one column give one result. Columns that differ on the errors do not.
        same = not any(table[matching[0]].differs(table[name]).any() for name in matching)
        return advice | {"truth": matching[0]} if same else {}
    choices = set(map(label_key, table[response].distinct())) - NO_ANSWER
    marks = _marks(table, response)
    if len(choices) == 2 and len(marks) == 1 and "truth" not in options.columns:
        is_choice = not repeats_marks(table[response], marks[0], marks[0].given)
        return advice | {"correct": marks[0].name} if is_choice else {}
    return {}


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
    return [Marks.of(name, table[name]) for name in called if holds_marks(table[name].distinct())]


def _is_confirmed(table: Table, truth: str, response: str) -> bool:
    """Whether these columns are equal in the rows that are marked right, and in no others."""
    for marks in _marks(table, response) if truth != response else ():
        shown, given, _ = with_no_key(table[truth], table[response], marks)
        rows = marks.given & ~shown.holds("")
        if (
            marks.name not in (truth, response)
            and rows.sum() >= FEWEST_MARKS
            and len(shown.take(marks.right).distinct()) > 1
            and set(map(label_key, shown.distinct())) <= set(map(label_key, given.distinct()))
            # Without an answered error, a copy of the one column would pass for the other.
            and (rows & marks.wrong & ~given.holds("")).any()
            and (is_right(shown, given) == marks.right)[marks.given].all()
            and not (marks.wrong & shown.holds("") & _names_a_class(given, shown)).any()
        ):
            return True
    return False


def _names_a_class(response: Coded, truth: Coded) -> np.ndarray:
    classes = set(map(label_key, truth.distinct()))
    return response.where(lambda text: label_key(text) in classes)
