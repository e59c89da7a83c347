"""The options of reading, and the whole command that a refusal offers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from errshape.errors import Advice, InputError, command_text, flags

MOST_STEPS = 4
SWITCHES = {"votes", "no_header"}
CUMULATIVE = {"where", "recode", "extract"}

Text = Annotated[str | None, Parameter(allow_leading_hyphen=True, show_default=False)]
Repeated = Annotated[
    tuple[str, ...], Parameter(show_default=False, json_list=False, allow_leading_hyphen=True)
]
File = Annotated[Path | None, Parameter(show_default=False)]


@Parameter(name="*", group=Group("Reading", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read the input.

    Parameters
    ----------
    truth
        Column of the true class.
    response
        Column of the response. Repeatable, or a pattern such as 'pred_*': each column is then a
        system, or with NAME=PATTERN a subject of that one.
    system
        Column that names the system. Without one, each file is a system.
    subject
        Column of the subject, or of a model's seed.
    experiment
        Column of the experiment.
    condition
        Column of the condition. An empty name gives any role up: --condition '' pools them.
    image
        Column that names the stimulus.
    item
        The same, for stimuli of any kind, such as questions.
    distractor
        Column of the other choice, in two-choice trials.
    count
        Column of the number of trials that a row stands for.
    keep
        A column of your own to keep with the trials, or '*' for all. Repeatable.
    options
        Multiple choice: the number of options, or a column of numbers or of lists of options.
    answers
        What a response is, where the input does not show it. marks are right and wrong alone.
    ordered
        The classes are steps of a scale, in the order of --labels or of their numbers.
    recode
        CODE=CLASS,...: what keys or codes stand for, such as f=ash,g=elm. 0= makes 0 no answer.
    extract
        ROLE=COLUMN:PATTERN: take a role from inside a cell, such as 'truth=file:_([a-z]+)_'. The
        COLUMN path is the input's path. Repeatable.
    correct
        Column that says whether a response was right. Without --truth, and with two classes, it
        gives the truth. --correct '' ignores such columns.
    true_class
        The true class of every row, as where the first option is always the right one.
    votes
        A row is a stimulus, with a column of counts for each class.
    key
        A second table with the truth or other roles, joined on the image or row by row.
    where
        COL=VALUE or COL!=VALUE: keep only such rows. Repeatable; VALUE may be empty.
    name
        NAME=GLOB: these files are one system, each a subject. Repeatable.
    group
        NAME=GLOB: these systems form a group. Repeatable.
    labels
        A,B,C: the classes, in order.
    rows
        What the rows of a matrix are, whatever its own labels say.
    trials_per_class
        Trials behind each row of a matrix of proportions.
    no_header
        The tables have no header. Name their columns by number, from 1: --truth 2.
    sheet
        Read only this sheet of a workbook, or variable of a MATLAB or JSON file.
    encoding
        Encoding of text files, where it is not found by itself.
    """

    truth: Text = None
    response: Repeated = ()
    system: Text = None
    subject: Text = None
    experiment: Text = None
    condition: Text = None
    image: Text = None
    item: Text = None
    distractor: Text = None
    count: Text = None
    keep: Repeated = ()
    options: Text = None
    answers: Annotated[
        Literal["classes", "options", "text", "marks"] | None, Parameter(show_default=False)
    ] = None
    ordered: Annotated[bool | None, Parameter(show_default=False)] = None
    recode: Repeated = ()
    extract: Repeated = ()
    correct: Text = None
    true_class: Text = None
    votes: Annotated[bool, Parameter(show_default=False)] = False
    key: File = None
    where: Repeated = ()
    name: Repeated = ()
    group: Repeated = ()
    labels: Text = None
    rows: Annotated[Literal["truth", "response"] | None, Parameter(show_default=False)] = None
    trials_per_class: Annotated[int | None, Parameter(show_default=False)] = None
    no_header: Annotated[bool, Parameter(show_default=False)] = False
    sheet: Text = None
    encoding: Text = None


def given_options(*groups: object) -> dict[str, Any]:
    """The fields of groups of options, as the library's keywords."""
    fields = (field for group in groups if group is not None for field in vars(group).items())
    return {
        name: value[0] if name == "response" and len(value) == 1 else value
        for name, value in fields
        if value not in (None, ()) and not (value is False and name in SWITCHES)
    }


class RefusalError(InputError):
    """Wrong input, with options under which it is read."""

    def __init__(self, message: str, options: Advice) -> None:
        super().__init__(message)
        self.options = options

    def command(self, arguments: Sequence[str]) -> str:
        """The command that was typed, with these options added or put in place of its own."""
        replaced = {flags(name, True)[0] for name in self.options.keys() - CUMULATIVE}
        words, typed = ["errshape"], iter(arguments)
        for word in typed:
            if word in replaced:
                next(typed, None)
            elif word.partition("=")[0] not in replaced:
                words.append(word)
        added = [word for name, value in self.options.items() for word in flags(name, value)]
        end = words.index("--") if "--" in words else len(words)
        return command_text([*words[:end], *added, *words[end:]])


@contextmanager
def suggesting(inputs: Sequence[Path], reading: Reading | None) -> Iterator[None]:
    """Follow a refusal's advice, and any that it leads to, to offer only what can be read."""
    try:
        yield
    except InputError as error:
        from errshape.reading import read_trials

        message, step = error.message, error.advice
        options = given_options(reading)
        added: dict[str, Any] = {}
        for _ in range(MOST_STEPS):
            if not step:
                break
            for name, value in step.items():
                values = value if isinstance(value, list) else [value]
                more = name in CUMULATIVE
                options[name] = (*options.get(name, ()), *values) if more else value
                added[name] = [*added.get(name, ()), *values] if more else value
            try:
                read_trials(inputs, **options)
            except InputError as further:
                reason, step = further.message, further.advice
            else:
                raise RefusalError(message, added) from error
        if not added:
            raise
        if reason == message:  # The advice did not help at all.
            raise InputError(message) from error
        tried = command_text(word for name, value in added.items() for word in flags(name, value))
        raise InputError(f"{message}\nWith {tried}, this would remain: {reason}") from error
