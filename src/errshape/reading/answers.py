"""What kind of answer the inputs hold: classes, options, free text, or only right and wrong."""

from collections.abc import Sequence

import numpy as np

from errshape.data import MAX_CLASSES, Integers, listed
from errshape.data.codes import distinct_rows
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.data.trials import Answers
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.marks import Marks
from errshape.reading.multiple_choice import as_letter, implies_options, read_positions
from errshape.reading.options import Options
from errshape.reading.own_columns import CATEGORY
from errshape.reading.parsed_input import ParsedInput

FEWEST_TEXTS = 10
"""Fewer true answers than this do not show whether they are classes."""
MARKS = ("right", "wrong")
MARKED_WRONG = " (marked wrong)"


def stated_answers(options: Options) -> Answers | None:
    return options.answers or ("options" if options.offered else None)


def may_be_text(parsed: ParsedInput, options: Options) -> bool:
    """Whether an input may have any number of true answers."""
    stated = stated_answers(options)
    return stated != "classes" if stated else parsed.noun == "question"


def settle_answers(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    """Give all inputs one kind of answer, and write their answers as that kind has them."""
    parts = [parsed for parsed in parts if len(parsed)]
    if isinstance(options.offered, str) and not any("options" in p.columns for p in parts):
        raise InputError(
            f"No input has the column '{options.offered}' of `options=`. {parts[0].place} has "
            f"the columns {listed(parts[0].header, 40) or 'of a matrix'}."
        )
    stated = stated_answers(options)
    kinds = {kind_of(parsed, options) for parsed in parts}
    # A table that shows no sign of its kind takes that of the others.
    kind: Answers = stated or next(
        (kind for kind in ("marks", "text", "options") if kind in kinds), "classes"
    )
    if kind == "classes" and not stated:
        kind = _for_one_truth(parts) or kind
    elif kinds == {"text"} and not stated and _is_one_classification(parts):
        kind = "classes"
    if "marks" in kinds and kind != "marks":
        place = next(parsed.place for parsed in parts if parsed.answers == "marks")
        raise InputError(f"{place} only marks right and wrong, so it has no {kind} to read.")
    if kind == "options":
        read_positions(parts, options)
    elif kind != "classes":
        choices = [parsed for parsed in parts if parsed.answers == "options"]
        if choices and kind == "text":
            read_positions(choices, options)
            _keep_apart(parts)
        _one_spelling(parts)
    marked = [parsed.place for parsed in parts if parsed.answers == "marks"]
    for parsed in parts:
        if kind == "marks" and parsed.answers != "marks":
            _reduce_to_marks(parsed)
        elif kind == "text" and parsed.answers != "options":
            parsed.describe("free text")
        if kind in ("classes", "marks") or (kind == "text" and parsed.answers is None):
            parsed.columns.pop("options", None)
        parsed.answers = kind
    if stated or len(marked) in (0, len(parts)):
        return []
    return [
        f"{listed(marked, 3)} does not say which wrong answer was given, so of all inputs only "
        "right and wrong are used. Leave it out to compare the wrong answers too."
    ]


def kind_of(parsed: ParsedInput, options: Options) -> Answers:
    """What one input holds, whatever the others do."""
    return parsed.answers or stated_answers(options) or _implied(parsed)


def as_marks(marks: Marks) -> dict[str, Coded]:
    """The truth and response of trials of which only the marks are known."""
    codes = np.where(marks.given, marks.wrong, len(MARKS)).astype(np.int8)
    return {
        "truth": Coded.constant(MARKS[0], len(codes)),
        "response": Coded.of(codes, [*MARKS, ""]),
    }


def follow_marks(parsed: ParsedInput, marks: Marks, kind: Answers) -> None:
    """A scorer decides which written answers are right: it may accept 'Paris, France' for 'Paris'.

    So an answer that it accepts becomes the true one, and one that it rejects is kept apart.
    """
    truth, response = parsed.columns["truth"], parsed.columns["response"]
    if kind == "text":  # As where a program is judged by its tests.
        truth = parsed.columns["truth"] = truth.filled(truth.holds("") & marks.given, MARKS[0])
    spell = as_letter if kind == "options" else str
    shown, given = (side.renamed(lambda text: label_key(spell(text))) for side in (truth, response))
    differs = shown.differs(given)
    accepted, rejected = differs & marks.right, ~differs & marks.wrong & ~response.holds("")
    choices = Coded.joined([response, truth, response.renamed(lambda text: text + MARKED_WRONG)])
    rows = np.arange(len(truth))
    parsed.columns["response"] = choices.take(rows + len(rows) * (accepted + 2 * rejected))
    if accepted.any() or rejected.any():
        parsed.describe("its marks decide where the wording does not")


def _implied(parsed: ParsedInput) -> Answers:
    if "truth" not in parsed.columns or parsed.probabilities is not None:
        return "classes"
    if implies_options(parsed):
        return "options"
    if parsed.noun != "question" or "image" not in parsed.columns:
        return "classes"
    # A class has many questions, while a free answer is mostly that of one question.
    questions = _questions_by_truth(parsed)
    is_free = len(questions) >= FEWEST_TEXTS and np.mean(questions == 1) > 0.5
    return "text" if is_free or len(questions) > MAX_CLASSES else "classes"


def _for_one_truth(parts: Sequence[ParsedInput]) -> Answers | None:
    """Items that all have one true answer, such as "the first sentence", have no classes."""
    if any(parsed.noun in ("", "image") or parsed.probabilities is not None for parsed in parts):
        return None
    truths, responses = (
        {label_key(name) for parsed in parts for name in parsed.columns[role].distinct()}
        for role in ("truth", "response")
    )
    if len(truths) > 1:
        return None
    return "text" if len(responses - truths - NO_ANSWER) > 1 else "marks"


def _is_one_classification(parts: Sequence[ParsedInput]) -> bool:
    """Whether logs of written answers hold one task, whose true answers all recur as classes do."""
    if any(parsed.answers != "text" or not parsed.origins[0].scored for parsed in parts):
        return False
    tasks = {
        name for p in parts if CATEGORY in p.columns for name in p.columns[CATEGORY].distinct()
    }
    questions = _questions_by_truth(parts[0])
    return len(tasks) < 2 and len(questions) > 1 and bool(questions.min() > 1)


def _questions_by_truth(parsed: ParsedInput) -> Integers:
    truth = parsed.columns["truth"]
    _, example = distinct_rows(parsed.columns.get("image", truth).codes, truth.codes)
    return np.unique(truth.codes[example], return_counts=True)[1]


def _keep_apart(parts: Sequence[ParsedInput]) -> None:
    """Two letters agree by chance far more often than two texts, so they are not pooled."""
    if len({parsed.answers == "options" for parsed in parts}) > 1:
        for parsed in parts:
            name = "multiple choice" if parsed.answers == "options" else "free text"
            parsed.columns.setdefault("experiment", Coded.constant(name, len(parsed)))


def _one_spelling(parts: Sequence[ParsedInput]) -> None:
    """Texts that differ only in case, spacing or a last full stop are one answer."""
    spelling: dict[str, str] = {}
    for role in ("truth", "response"):
        for parsed in parts:
            parsed.columns[role] = parsed.columns[role].renamed(
                lambda text: spelling.setdefault(label_key(text), text)
            )


def _reduce_to_marks(parsed: ParsedInput) -> None:
    truth, response = parsed.columns["truth"], parsed.columns["response"]
    wrong = truth.differs(response)
    unanswered = wrong & response.where(lambda text: label_key(text) in NO_ANSWER)
    parsed.columns["response"] = Coded.of(wrong.astype(np.int8) + unanswered, [*MARKS, ""])
    parsed.columns["truth"] = Coded.constant(MARKS[0], len(parsed))
    parsed.describe("only right and wrong are used")
