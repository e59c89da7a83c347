"""``correct``: the truth of a two-class task, from the choice and whether it was right."""

from collections.abc import Callable

import numpy as np

from errshape.data import Mask, label_order, listed
from errshape.data.spelling import NO_ANSWER, is_missing, label_key
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.marks import Marks, repeats_marks
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput


def derive_truth(
    parsed: ParsedInput, marks: Coded, rows: Mask, place: Callable[[int], str], options: Options
) -> None:
    """A trial without a choice or without a mark has no true class."""
    response = parsed.columns["response"]
    stated = {label_key(name): name for name in options.labels}
    chose = rows & response.where(lambda text: label_key(text) not in NO_ANSWER.difference(stated))
    _, right, wrong = own = Marks.of("", marks)
    if (odd := chose & ~(right | wrong | marks.where(is_missing))).any():
        row = int(odd.argmax())
        raise InputError(
            f"{place(row)} holds {listed([marks[row]])}, which says neither right nor wrong. "
            "`correct=` takes 1 and 0, true and false, or yes and no. Leave out other rows with "
            "`where=`."
        )
    marked = chose & (right | wrong)
    if repeats_marks(response, own, marked):
        raise InputError(
            f"Its responses only repeat the marks of '{options.correct}', so they do not say what "
            "was chosen. Name the column of the choices with `response=`."
        )
    classes = {label_key(name): name for name in response.take(marked).distinct()} | stated
    if len(classes) != 2:
        remedy = (
            "Name both with `labels=`."
            if len(classes) < 2
            else "With more, a wrong choice does not tell the truth. If one means no answer, "
            "give `recode='CODE='`."
        )
        raise InputError(
            "`correct=` needs exactly two classes, and the choices are "
            f"{listed(sorted(classes.values(), key=label_order)) or 'empty'}. {remedy}"
        )
    second = response.where(lambda text: label_key(text) == list(classes)[1])
    codes = np.where(marked, second == right, 2).astype(np.int8)
    parsed.columns["truth"] = Coded.of(codes, [*classes.values(), ""])
    parsed.describe(f"truth from the response and '{options.correct}'")
    if unanswered := int((rows & ~chose & wrong).sum()):
        parsed.notes.append(
            f"{parsed.place}: {unanswered:,} trials have no choice, so their true class is "
            "unknown. They are left out, also of the accuracy."
        )
