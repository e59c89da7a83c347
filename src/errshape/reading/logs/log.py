"""What the logs of all programs have in common."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from errshape.data import listed
from errshape.data.trials import Answers
from errshape.errors import InputError
from errshape.reading.coded import cell_text
from errshape.reading.multiple_choice import are_letters
from errshape.reading.options import Options
from errshape.reading.refusals import NoTrialsError


@dataclass(kw_only=True)
class Answer:
    """A model's answer to one question. Positions in multiple choice are letters."""

    question: str
    truth: str
    """Empty where the log has none."""
    response: str
    """Empty where the model gave none."""
    right: bool | None = None
    """By the log's own score, if it has one."""
    options: int = 0
    condition: str = ""
    repeat: str = ""
    """Which of several runs through the questions this is. Each becomes a subject."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else ``where``, ``keep`` and the roles may name."""


@dataclass(kw_only=True)
class Log:
    """One model's answers in one task."""

    program: str
    answers: list[Answer]
    kind: Answers
    model: str = ""
    task: str = ""
    run: str = ""
    """What tells it from a second run of that model and task in the same folder."""
    score: str = ""
    """The name of the score that marks its answers."""
    unscored: int = 0
    """Questions that it lists, but for which the program failed to get or score an answer."""


def choose_score(
    scores: Mapping[str, Collection[float]], usual: Sequence[str], options: Options
) -> str:
    """The score that ``correct`` names, or else the most usual one that is only ever 0 or 1."""
    binary = [name for name, values in scores.items() if values and set(values) <= {0, 1}]
    if options.correct in binary:
        return options.correct
    if options.correct in scores:
        raise NoTrialsError(f"Its score '{options.correct}' is not always right or wrong.")
    if scores and not binary:
        raise NoTrialsError(f"None of its scores ({listed(scores)}) is only right or wrong.")
    return next((name for name in usual if name in binary), binary[0] if binary else "")


def kind_of_generated(answers: Sequence[Answer]) -> Answers:
    """Written answers are multiple choice if the true ones are letters."""
    most = max((answer.options for answer in answers), default=0)
    return "options" if are_letters({answer.truth for answer in answers}, most) else "text"


def prefixed(prefix: str, values: object) -> dict[str, Any]:
    """The entries of a nested record, each under its dotted path."""
    entries = values.items() if isinstance(values, dict) else ()
    return {f"{prefix}.{name}": value for name, value in entries}


def first_text(values: Iterable[object]) -> str:
    return next((text for value in values if (text := cell_text(value))), "")


def parse_json(data: bytes, what: str = "It") -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not valid JSON ({error}).") from error
