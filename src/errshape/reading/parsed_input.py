"""What has been read from an input, before its labels are matched with those of the others."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from errshape.data import Floats, Integers
from errshape.data.trials import Answers
from errshape.errors import Advice
from errshape.reading.coded import Coded


@dataclass(eq=False, kw_only=True)
class Origin:
    """A file, a sheet or an object in memory: what becomes a `Source`."""

    path: str
    file: Path | None = None
    value: Any = None
    """The frame, array or pair, where there is no file."""
    items: range | None = None
    """Numbers for the items of a pair that has the same truths as another."""
    walked: bool = False
    """Found in a folder rather than named."""
    system: str = ""
    """The system that the user gave it to; later also one that is named after it."""
    sheet: str = ""
    sheets: list["Origin"] = field(default_factory=list)
    """Those of a workbook that has several."""
    sha256: str = ""
    layout: str = ""
    """Empty until it has been read, skipped or found to be a duplicate."""
    understood: str = ""
    original: "Origin | None" = None
    dropped: dict[str, float] = field(default_factory=dict)
    advice: Advice = field(default_factory=dict)
    """Options under which a skipped input would be read."""
    scored: bool = False
    """Whether it says itself which answers are right, so that none of them need be."""

    @property
    def place(self) -> str:
        return f"{self.path}, sheet '{self.sheet}'" if self.sheet else self.path

    def skip(self, reason: str) -> "Origin":
        self.layout, self.understood = "skipped", reason
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Key:
    """The table of ``key``."""

    origin: Origin
    columns: dict[str, Coded]
    """By role."""
    others: dict[str, list[str]]
    """The first cells of its other columns, by their `name_key`."""
    found: set[str]
    """The columns named in options that it has."""
    noun: str = ""
    """What it calls an item, if it names them."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))


class Run(NamedTuple):
    """Where a log comes from: a model, and the date of its run or the like."""

    model: str
    date: str


@dataclass(eq=False, kw_only=True)
class ParsedInput:
    """The rows of one origin, or of several that were parsed together."""

    origins: list[Origin]
    columns: dict[str, Coded]
    """By role. Also ``options`` in multiple choice, and the user's own as ``own:NAME``."""
    origin: Integers
    """For each row, its place in ``origins``."""
    count: Floats | None = None
    unweighted: bool = False
    order: tuple[str, ...] = ()
    """The classes, where the input puts them in an order."""
    ordered: bool = False
    """Whether the input says that ``order`` is a scale."""
    answers: Answers | None = None
    """The kind of answer, once it is known."""
    noun: str = ""
    """What it calls an item, if it names them."""
    run: Run | None = None
    only_square: bool = False
    """Whether it was taken for a matrix on its shape alone."""
    peaks_on_diagonal: bool = False
    """Whether each row of a matrix has its largest cell there."""
    labels: tuple[str, ...] = ()
    probabilities: Floats | None = None
    """Shape (rows, labels)."""
    header: list[str] = field(default_factory=list)
    found: set[str] = field(default_factory=set)
    """The columns named in options that this input has."""
    values_met: set[tuple[str, str]] = field(default_factory=set)
    """The columns and values of ``where`` that it holds."""
    applied: set[object] = field(default_factory=set)
    """The codes, extractions and other options that did something to it."""
    unjoined: str = ""
    """Why the key does not fit it."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, origin: Origin, layout: str, columns: dict[str, Coded]) -> "ParsedInput":
        origin.layout = layout
        size = len(next(iter(columns.values())))
        return cls(origins=[origin], columns=columns, origin=np.zeros(size, np.int8))

    @property
    def place(self) -> str:
        return self.origins[0].place

    def __len__(self) -> int:
        return len(self.origin)

    def describe(self, words: str) -> None:
        for origin in self.origins:
            origin.understood += f"; {words}" if origin.understood else words

    def by_origin(self, names: list[str]) -> Coded:
        """A column that holds one name for each origin."""
        return Coded.of(self.origin, names)

    def drop(self, unwanted: NDArray[np.bool_], account: str | None) -> None:
        """Remove rows, and enter them under ``account``."""
        if not unwanted.any():
            return
        if account is not None:
            weights = None if self.count is None else self.count[unwanted]
            totals = np.bincount(self.origin[unwanted], weights, minlength=len(self.origins))
            for origin, total in zip(self.origins, totals.tolist(), strict=True):
                origin.dropped[account] = origin.dropped.get(account, 0) + total
        self.keep(~unwanted)

    def name_images_by_row(self) -> None:
        """Where a row holds several answers, they are answers to one stimulus."""
        if "image" not in self.columns:
            self.columns["image"] = Coded.numbered(np.arange(len(self)), f"{self.place}, row")

    def repeat(self, times: int) -> None:
        """All rows once for each of several columns of answers."""
        self.keep(np.tile(np.arange(len(self), dtype=np.int32), times))
        for origin in self.origins:
            origin.dropped = {account: rows * times for account, rows in origin.dropped.items()}

    def keep(self, kept: NDArray[np.bool_] | Integers) -> None:
        """Only these rows, which may be given by their places, and then several times."""
        self.origin = self.origin[kept]
        self.columns = {role: column.take(kept) for role, column in self.columns.items()}
        if self.count is not None:
            self.count = self.count[kept]
        if self.probabilities is not None:
            self.probabilities = self.probabilities[kept]
