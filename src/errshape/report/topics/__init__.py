"""The report, a module for each topic: its answers, its part of a section and its methods.

Nothing here draws a conclusion. An answer puts the verdicts of the tables into words.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from errshape.report.document import Item
from errshape.report.view import View

ACCURACY, HARD_CLASSES, COLLECTING = "Accuracy", "Hard classes", "Where errors go"
CONFUSED, HARD_ITEMS, SAME_WRONG = "Confused pairs", "Hard items", "Same wrong answer"
ALL_PAIRS, PAPERS = "All pairs", "The papers' measures"

Answers = Iterable[tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class Topic:
    """What one topic adds to the page. Each part may be empty.

    Attributes
    ----------
    section
        The title of its section, which it may share.
    answers
        Pairs of a question or measure and what was found, which open the topic's part. They are
        not asked for where the results are of an earlier format.
    items
        Its figures and tables. A topic's figures after the first are folded away.
    methods
        Sentences on what this run did.
    """

    section: str = ""
    answers: Callable[[View], Answers] = lambda _: ()
    items: Callable[[View], Iterable[Item]] = lambda _: ()
    methods: Callable[[View], Iterable[str]] = lambda _: ()
