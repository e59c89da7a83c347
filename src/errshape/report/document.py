"""A page of sections, before it is written.

Every ``str`` given here is shown as text. `errshape.report.wording.say` makes text with markup.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from errshape.report.figures.panels import Drawing
from errshape.report.highlight import Highlight
from errshape.report.style import WIDTH


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    entries: Sequence[str]


@dataclass(frozen=True)
class Statements:
    """Short answers, each under its question."""

    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure, drawn with the page and saved as ``figures/<name>.svg``, ``.pdf`` and ``.csv``.

    Its data are the first table or heat maps that ``draw`` holds, unless ``data`` gives them. One
    that is ``on_request`` is left off the page, and drawn only by `errshape.plot`.
    """

    name: str
    draw: Drawing
    title: str
    caption: str = ""
    data: pd.DataFrame | None = None
    width: float = WIDTH
    on_request: bool = False

    @classmethod
    def for_request(cls, name: str, draw: Drawing) -> "Plot":
        return cls(name, draw, "", on_request=True)


@dataclass(frozen=True, eq=False)
class Table:
    """A frame without its index, or columns by heading, whose cells may then hold markup.

    Numbers get three significant digits; text stays as it is.
    """

    frame: pd.DataFrame | Mapping[str, Iterable[object]]
    caption: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.frame, pd.DataFrame):  # It is read for the page, and for LaTeX.
            object.__setattr__(self, "frame", {key: list(each) for key, each in self.frame.items()})


@dataclass(frozen=True)
class Details:
    """Items that are folded away under a line."""

    summary: str
    items: Sequence["Item"]
    anchor: str = ""
    """The name by which a link opens it."""


@dataclass(frozen=True)
class Gallery:
    """Small pictures side by side: each one's JPEG, its name, and the words under it."""

    pictures: Sequence[tuple[bytes, str, str]]


@dataclass(frozen=True, eq=False)
class Widget:
    """The markup ``assets/<name>.html``, run by ``assets/<name>.js`` on data given as JSON."""

    name: str
    data: Callable[[], Any]


Item = Heading | Paragraph | Bullets | Statements | Plot | Table | Details | Gallery | Widget


@dataclass(frozen=True)
class Section:
    """A section without items is left out."""

    title: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]
    subtitle: str = ""
    highlight: Highlight = field(default_factory=lambda: Highlight({}))
    terms: Mapping[str, str] = field(default_factory=dict)
    """Meanings, which the page shows wherever it uses a term."""


def unfolded(items: Iterable[Item]) -> Iterator[Item]:
    """Every item, with those that are folded away."""
    for item in items:
        yield item
        if isinstance(item, Details):
            yield from unfolded(item.items)
