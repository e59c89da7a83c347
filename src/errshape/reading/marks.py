"""A table's own column of right and wrong, which whatever is read from it must agree with."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from errshape.data import Mask, label_order, listed
from errshape.data.codes import distinct_rows
from errshape.data.roles import name_key
from errshape.data.spelling import NO_ANSWER, by_name, is_missing, label_key
from errshape.errors import InputError
from errshape.reading.amounts import BLANKS
from errshape.reading.coded import Coded
from errshape.reading.parsed_input import ParsedInput
from errshape.reading.refusals import ONE_BY_ONE

RIGHT = frozenset({"1", "true", "t", "yes", "y", "correct", "right", "hit"})
WRONG = frozenset({"0", "false", "f", "no", "n", "incorrect", "wrong", "error", "miss"})
UNMARKED = NO_ANSWER | BLANKS | {"undefined"}
FEWEST_MARKED = 0.9
MARK_NAMES = frozenset({"correct", "corr", "acc", "accuracy", "iscorrect", "exactmatch"})
NO_KEY = "none"
"""The class of trials on which it is right not to respond, where the file has no word for it."""
MOST_CODES = 40
"""An offered recoding spells out no more than this."""


class Marks(NamedTuple):
    """A column of right and wrong. A row may be neither."""

    name: str
    right: Mask
    wrong: Mask

    @classmethod
    def of(cls, name: str, cells: Coded) -> "Marks":
        return cls(name, among(cells, RIGHT), among(cells, WRONG))

    @property
    def given(self) -> Mask:
        return self.right | self.wrong


def among(cells: Coded, words: frozenset[str]) -> Mask:
    """Which cells hold one of these `label_key`s."""
    return cells.where(lambda text: label_key(text) in words)


def holds_marks(texts: Iterable[str]) -> bool:
    """Whether cells say nothing but right and wrong."""
    keys = set(map(label_key, texts)) - UNMARKED
    return bool(keys) and keys <= RIGHT | WRONG


def mostly_marks(cells: Coded) -> bool:
    """Whether a column says right and wrong, but for a few cells such as ``late`` or a total.

    A column called ``correct`` may instead hold the right answers, and ``acc`` a running mean.
    """
    marks, filled = among(cells, RIGHT | WRONG).sum(), (~among(cells, UNMARKED)).sum()
    return bool(marks) and marks >= FEWEST_MARKED * filled


def component(name: str) -> tuple[str, str]:
    """A column's name before its last part, and that part: PsychoPy's ``key_resp`` and ``corr``."""
    parts = re.fullmatch(r"(.+)[._]([^._]+)", name)
    return (name_key(parts[1]), name_key(parts[2])) if parts else ("", name_key(name))


def own_marks(names: Sequence[str], response: str) -> list[int]:
    """The columns that mark this response alone, as ``Probe.ACC`` does ``Probe.RESP``."""
    stems = {component(response)[0], name_key(response)} - {""}
    parts = enumerate(map(component, names))
    return [at for at, (stem, last) in parts if stem in stems and last in MARK_NAMES]


def mark_columns(names: Sequence[str], response: str) -> list[int]:
    """The columns that, by their names, say whether this response was right."""
    general = [at for at, name in enumerate(names) if name_key(name) in MARK_NAMES]
    return own_marks(names, response) or general


def is_right(truth: Coded, response: Coded, labels: Sequence[str] = ()) -> Mask:
    """Which responses are their true class, as labels match."""
    to_class = by_name(labels or truth.distinct())
    same = ~truth.renamed(to_class).differs(response.renamed(to_class))
    return same & ~truth.holds("")


def with_no_key(
    truth: Coded, response: Coded, marks: Marks, labels: Sequence[str] = ()
) -> tuple[Coded, Coded, str]:
    """The truth and response of a go/no-go task, and the class that stands for giving no key.

    That is the one truth, perhaps an empty one, of all rows that have no response and are marked
    right. Where there is no such class, the columns are unchanged and the name is empty.
    """
    silent = among(response, NO_ANSWER.difference(map(label_key, labels)))
    withheld = silent & marks.right
    if not withheld.any() or is_right(truth.take(withheld), response.take(withheld)).all():
        return truth, response, ""
    words = [name for name in truth.take(withheld).distinct() if not is_missing(name, labels)]
    name = words[0] if words else NO_KEY
    # A class that is also given as a response is not the absence of one.
    if len(words) > 1 or (among(response, frozenset([label_key(name)])) & ~silent).any():
        return truth, response, ""
    blank = truth.where(lambda text: is_missing(text, labels))
    if (blank & withheld).any():
        truth = truth.filled(blank & marks.given, name)
    return truth, response.filled(silent & marks.given, name), name


def check_marks(
    parsed: ParsedInput,
    columns: Sequence[Marks],
    trials: Mask,
    place: Callable[[int], str],
    labels: Sequence[str],
) -> None:
    """Refuse a reading that agrees with none of the table's ``columns`` of marks."""
    truth, response = parsed.columns["truth"], parsed.columns["response"]
    right = is_right(truth, response, labels)
    # No key cannot be right for a class that has one. Such a mark says nothing of the columns.
    keyed = frozenset(map(label_key, truth.take(right).distinct()))
    stale = trials & among(response, NO_ANSWER) & among(truth, keyed) & ~right
    differing = [trials & ~stale & np.where(right, each.wrong, each.right) for each in columns]
    marks, differs = min(zip(columns, differing, strict=True), key=lambda pair: pair[1].sum())
    if not differs.any():
        parsed.describe(f"checked against its column '{marks.name}'")
        if (stale := stale & marks.right).any():
            if len(parsed.origins) > 1:
                raise InputError(ONE_BY_ONE)
            parsed.notes.append(
                f"{parsed.place}: {stale.sum():,} rows have no response, and '{marks.name}' marks "
                f"them as right ({place(int(stale.argmax()))} is one). They count as unanswered."
            )
        return
    marked = trials & marks.given
    examples = "; ".join(
        f"{place(row)} has the truth {listed([truth[row]])} and the response "
        f"{listed([response[row]])}, and is marked {'right' if marks.right[row] else 'wrong'}"
        for row in np.flatnonzero(differs)[:2].tolist()
    )
    remedy = (
        "Check `truth=` and `response=`. Give `recode=` for responses that are keys or codes, "
        "`extract=` for a class inside a name, or `where=` for rows that are no trials."
    )
    is_copy = repeats_marks(response, marks, marked)
    if is_copy:
        remedy = "Its responses only repeat those marks. Name the answers with `response=`."
    codes = (
        "" if is_copy else _codes(truth.take(marked), response.take(marked), marks.right[marked])
    )
    raise InputError(
        f"Its column '{marks.name}' marks {(marked & marks.right).sum():,} of {marked.sum():,} "
        f"rows as right, but as it is read, {(marked & right).sum():,} are. {differs.sum():,} "
        f"differ: {examples}. {remedy} If that column marks something else, such as answers in "
        "time, give `correct=''`.",
        {"recode": codes} if codes else None,
    )


def repeats_marks(response: Coded, marks: Marks, rows: Mask) -> bool:
    """Whether the responses are themselves right and wrong, as in accuracy-coded data."""
    own = Marks.of("", response)
    same = (own.right == marks.right) & (own.wrong == marks.wrong)
    return bool(same[rows].all() and own.right[rows].any() and own.wrong[rows].any())


def _codes(truth: Coded, response: Coded, right: Mask) -> str:
    """The recoding that the rows marked right spell out, where each class has one code."""
    classes = truth.distinct()
    truth, response = truth.take(right), response.take(right)
    _, examples = distinct_rows(truth.codes, response.codes)
    pairs = {(response[row], truth[row]) for row in examples[: 2 * MOST_CODES].tolist()}
    codes = dict(pairs)
    if not len(pairs) == len(codes) == len(set(codes.values())) == len(classes) <= MOST_CODES:
        return ""
    changed = sorted((code for code in codes if code != codes[code]), key=label_order)
    if not changed or any(not code or "=" in code + codes[code] for code in changed):
        return ""
    side = "response:" * (not set(changed).isdisjoint(classes))
    return side + ",".join(f"{code}={codes[code]}" for code in changed)
