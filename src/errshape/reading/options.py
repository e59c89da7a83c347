"""The options of reading, checked and parsed once."""

import codecs
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np

from errshape.data import MAX_CLASSES, listed
from errshape.data.numbers import is_number
from errshape.data.spelling import label_key, tidy
from errshape.data.trials import Answers
from errshape.errors import InputError, option
from errshape.reading.coded import cell_text
from errshape.reading.parsed_input import Key

if TYPE_CHECKING:
    import regex

Globs = str | Iterable[str] | Mapping[str, str | Iterable[str]]
Codes = str | Iterable[str] | Mapping[Any, object]

MATCH_SECONDS = 1
"""How long a pattern of ``extract`` may take over one cell."""
PATH = "path"
"""In ``extract``, the input's own path."""
EXTRACTABLE = (
    "truth",
    "response",
    "system",
    "group",
    "subject",
    "experiment",
    "condition",
    "image",
    "distractor",
)


@dataclass(frozen=True)
class Filter:
    """All that ``where`` says about one column: any of ``wanted``, and none of ``unwanted``."""

    column: str
    wanted: list[str] = field(default_factory=list)
    unwanted: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        tests = [f"{self.column}={value}" for value in self.wanted]
        tests += [f"{self.column}!={value}" for value in self.unwanted]
        return " ".join(option("where", test) for test in tests)


class Code(NamedTuple):
    """One pair of ``recode``. Its ``side`` is the truth, the response, or empty text for both."""

    side: str
    code: str
    name: str


@dataclass(frozen=True)
class Extraction:
    role: str
    column: str
    pattern: "regex.Pattern[str]"

    def __str__(self) -> str:
        return option("extract", f"{self.role}={self.column}:{self.pattern.pattern}")

    def find(self, text: str) -> str | None:
        """What the pattern's group, or else the whole pattern, matches first in a text."""
        try:
            found = self.pattern.search(text, timeout=MATCH_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"{self} takes over {MATCH_SECONDS} s on the text {listed([text])}. Where a "
                "repeated part can match one text in many ways, all are tried. Match only what "
                "stands next to the part that you want."
            ) from error
        return tidy(found[self.pattern.groups] or "") if found else None


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `read_trials`. ``columns`` maps a role to its column; empty text means none."""

    columns: Mapping[str, str] = field(default_factory=dict)
    responses: tuple[str, ...] = ()
    """All that ``response`` names. The first is also in ``columns``."""
    codes: tuple[Code, ...] = ()
    extractions: tuple[Extraction, ...] = ()
    correct: str | None = None
    true_class: str | None = None
    votes: bool = False
    no_header: bool = False
    key: Key | None = None
    filters: tuple[Filter, ...] = ()
    names: tuple[tuple[str, str], ...] = ()
    groups: tuple[tuple[str, str], ...] = ()
    labels: tuple[str, ...] = ()
    rows: str | None = None
    trials_per_class: float | None = None
    sheet: str | None = None
    encoding: str | None = None
    noun: str = "image"
    """The keyword that named the column of stimuli."""
    keep: tuple[str, ...] = ()
    offered: int | str | None = None
    """The value of ``options``: their number, or a column."""
    answers: Answers | None = None
    ordered: bool | None = None

    def __post_init__(self) -> None:
        for role in ("truth", "response"):
            if self.columns.get(role) == "":
                raise InputError(f"`{role}=` needs the name of a column.")
        if "truth" in self.columns and self.columns["truth"] == self.columns.get("response"):
            raise InputError("`truth=` and `response=` name the same column.")
        if self.correct and self.votes:
            raise InputError("`correct=` marks single responses, and does not go with votes.")
        if self.correct and self.key is not None and "truth" in self.key.columns:
            raise InputError("`correct=` and `key=` both give the truth. Leave one of them out.")
        if self.true_class == "":
            raise InputError("`true_class=` needs the name of a class.")
        if self.true_class and (self._truth_by_path_or_key or "truth" in self.columns):
            raise InputError("`true_class=` and another option both give the truth. Keep one.")
        if self.votes and self.responses:
            raise InputError("With votes, each class has its own column. Leave out `response=`.")
        if not isinstance(self.votes, bool):
            raise InputError(f"`votes=` is True or False, not {self.votes!r}.")
        if self.answers not in (None, *get_args(Answers)):
            raise InputError(f"`answers=` is {listed(get_args(Answers))}, not '{self.answers}'.")
        if self.offered is not None and self.answers not in (None, "options"):
            raise InputError(f"`options=` does not go with {option('answers', self.answers)}.")
        if self.ordered not in (None, True, False):
            raise InputError("`ordered=` is True or False. Give the order itself with `labels=`.")
        if self.rows not in (None, "truth", "response"):
            raise InputError(f"`rows=` is truth or response, not '{self.rows}'.")
        weight = self.trials_per_class
        if weight is not None and not (isinstance(weight, Real) and 1 <= weight < np.inf):
            raise InputError(f"`trials_per_class=` must be a number of at least 1, not {weight}.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)
            except (LookupError, ValueError) as error:
                raise InputError(
                    f"{option('encoding', self.encoding)} is unknown. Try utf-8 or cp1250."
                ) from error

    @property
    def gives_truth(self) -> bool:
        """Whether a table may do without any column for its truth."""
        return bool(self.true_class) or self._truth_by_path_or_key

    @property
    def _truth_by_path_or_key(self) -> bool:
        by_path = any((rule.role, rule.column) == ("truth", PATH) for rule in self.extractions)
        return by_path or (self.key is not None and "truth" in self.key.columns)

    def code_of(self, text: str, side: str) -> Code | None:
        """The pair of ``recode`` with this code: as it is typed, or else as labels match."""
        exact, alike = self._codes
        for scope in (side, ""):
            if code := exact.get((scope, text)) or alike.get((scope, label_key(text))):
                return code
        return None

    def recoded(self, text: str, side: str) -> str:
        return code.name if self.codes and (code := self.code_of(text, side)) else text

    @cached_property
    def _codes(self) -> tuple[dict[tuple[str, str], Code], dict[tuple[str, str], Code]]:
        return (
            {(code.side, code.code): code for code in self.codes},
            {(code.side, label_key(code.code)): code for code in self.codes},
        )


def parse_codes(given: Codes | None) -> tuple[Code, ...]:
    triples = []
    if isinstance(given, Mapping):
        triples = [("", cell_text(code), cell_text(name)) for code, name in given.items()]
    for text in () if isinstance(given, Mapping) else several(given):
        side = next((side for side in ("truth", "response") if text.startswith(f"{side}:")), "")
        # A comma may also be a key, or part of a class's name.
        for pair in re.split(r",(?=[^,=]+=|,=)", text.removeprefix(f"{side}:" if side else "")):
            code, equals, name = pair.partition("=")
            if not equals or "=" in name:
                raise InputError(f"`recode=` takes CODE=CLASS,CODE=CLASS, not '{text}'.")
            triples.append((side, code, name.removesuffix(",")))
    codes: dict[tuple[str, str], Code] = {}
    for side, code, name in triples:
        new = Code(side, tidy(code), tidy(name))
        if not new.code and not (side == "response" and new.name):
            raise InputError(
                f"`recode=` has no code for '{name}'. If giving no response is that class, give "
                f"{option('recode', f'response:={name}')}."
            )
        if (old := codes.setdefault(new[:2], new)) != new:
            raise InputError(f"`recode=` makes '{new.code}' both '{old.name}' and '{new.name}'.")
    return tuple(codes.values())


def parse_extractions(given: str | Iterable[str] | None) -> tuple[Extraction, ...]:
    rules: dict[str, Extraction] = {}
    for text in several(given):
        # A colon before a space belongs to the column's name, as in Gorilla's "Spreadsheet: file".
        parts = re.fullmatch(r"\s*(\w+)\s*=(.+?):(?! )(.+)", text, re.DOTALL)
        if not parts or (role := parts[1].lower().replace("item", "image")) not in EXTRACTABLE:
            raise InputError(
                f"`extract=` takes ROLE=COLUMN:PATTERN, not '{text}'. The roles are "
                f"{', '.join(EXTRACTABLE)}."
            )
        import regex

        try:
            pattern = regex.compile(parts[3])
        except (regex.error, OverflowError, RecursionError) as error:
            raise InputError(
                f"The pattern '{parts[3]}' of `extract=` is no regular expression: {error}. "
                "Write .* for any text, and put the part to keep in parentheses."
            ) from error
        if pattern.groups > 1:
            raise InputError(
                f"The pattern '{parts[3]}' of `extract=` has {pattern.groups} groups. Keep the "
                "parentheses round the part to take, and write (?:...) for the others."
            )
        if role in rules:
            raise InputError(f"`extract=` is given twice for the {role}.")
        rules[role] = Extraction(role, parts[2].strip(), pattern)
    return tuple(rules.values())


def parse_filters(where: str | Iterable[str]) -> tuple[Filter, ...]:
    filters: dict[str, Filter] = {}
    for text in several(where):
        left, equals, value = text.partition("=")
        column = left.removesuffix("!").strip()
        if not equals or not column:
            raise InputError(f"`where=` takes COL=VALUE or COL!=VALUE, not '{text}'.")
        tests = filters.setdefault(column, Filter(column))
        (tests.unwanted if left.endswith("!") else tests.wanted).append(tidy(value))
    return tuple(filters.values())


def parse_globs(keyword: str, given: Globs) -> tuple[tuple[str, str], ...]:
    """Pairs of a name and a pattern."""
    if isinstance(given, Mapping):
        pairs = [(str(name), glob) for name, globs in given.items() for glob in several(globs)]
    else:
        pairs = [text.partition("=")[::2] for text in several(given)]
    for name, glob in pairs:
        if not name.strip() or not glob:
            raise InputError(f"`{keyword}=` takes NAME=GLOB, not '{name}' with '{glob}'.")
    return tuple((tidy(name), glob) for name, glob in pairs)


def parse_labels(labels: str | Iterable[object] | None) -> tuple[str, ...]:
    if labels is None:
        return ()
    given = labels.split(",") if isinstance(labels, str) else labels
    names = tuple(tidy(cell_text(label)) for label in given)
    if len(names) < 2 or "" in names or len(set(names)) < len(names):
        raise InputError(
            f"`labels=` takes two or more different classes, as A,B,C; not {listed(names)}."
        )
    return names


def parse_offered(given: int | str | None) -> int | str | None:
    if given is None:
        return None
    text = cell_text(given)
    if text.isdecimal() and 2 <= int(text) <= MAX_CLASSES:
        return int(text)
    if not isinstance(given, str) or not text or is_number(text):
        raise InputError(f"`options=` takes their number, from 2 up, or a column; not {given!r}.")
    return text


def several(given: str | Iterable[str] | None) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [] if given is None else [str(given)]
    return [str(text) for text in given]
