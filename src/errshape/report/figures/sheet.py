"""A figure laid out in inches from its top left corner.

matplotlib's layout engines draw a figure several times over, and a tick costs three times what a
text does. Placing things by measured widths keeps a large report to seconds.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D

from errshape.report.lettering import text_width, widest
from errshape.report.style import SMALL_SIZE, TEXT_SIZE, WIDTH, Look, plain, shortened

LINE = 0.145
"""Inches between lines of small text."""
ABOVE = 0.26
"""Room for a panel's title."""
BELOW = 0.45
"""Room for a panel's tick labels and axis label."""
BESIDE = 0.58
"""The same, to the left of a panel."""
EDGE = 0.06
MARKER_SIZES = {"D": 4.2, "s": 4.4, "*": 7.0, "X": 5.6, "P": 5.6}
"""Those that would look larger or smaller than the rest at one size."""


class Sheet:
    """Place things from the top down, moving ``cursor`` below them; then `finish`."""

    def __init__(self, width: float = WIDTH) -> None:
        self.width = width
        self.cursor = 0.0
        self.figure = Figure(figsize=(width, 1))
        self._flip = Affine2D()
        self.inches = self._flip + self.figure.dpi_scale_trans
        self._boxes: list[tuple[Axes, float, float, float, float]] = []

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        ax = self.figure.add_axes((0, 0, 1, 1))
        ax.xaxis.set_major_locator(_few_ticks(width / 0.45))
        ax.yaxis.set_major_locator(_few_ticks(height / 0.35))
        self._boxes.append((ax, left, top, width, height))
        return ax

    def panels(
        self,
        count: int,
        height: float,
        *,
        across: int = 3,
        shared: bool = False,
        right: float = 0.0,
        below: float = 0.0,
    ) -> list[Axes]:
        """A grid of panels below the cursor, with further inches free ``right`` and ``below``.

        If ``shared``, only the first panel of a row has numbers on its vertical axis.
        """
        gap = 0.16 if shared else BESIDE
        step = (self.width - right - 2 * EDGE - BESIDE + gap) / min(count, across)
        axes = []
        for row in in_rows(range(count), across):
            top = self.cursor + ABOVE
            for column in range(len(row)):
                axes.append(self.axes(BESIDE + column * step, top, step - gap, height))
                if shared and column:
                    axes[-1].tick_params(labelleft=False)
            self.cursor = top + height + BELOW + below
        return axes

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        style = {"size": SMALL_SIZE, "va": "center_baseline", **style}
        self.figure.text(x, y, plain(text), transform=self.inches, **style)

    def line(self, x: Sequence[float], y: Sequence[float], **style: Any) -> None:
        self.figure.add_artist(Line2D(x, y, transform=self.inches, **style))

    def mark(self, x: float, y: float, look: Look) -> None:
        self.line([x], [y], **marks(look))

    def key(self, looks: Iterable[Look]) -> None:
        """Name each look below the cursor, in as many columns as fit."""
        looks = list(looks)
        step = key_width(looks) + 0.1
        rows = math.ceil(len(looks) / max(1, int((self.width - BESIDE + 0.2) // step)))
        for column, members in enumerate(in_rows(looks, rows)):
            self.key_at(BESIDE + column * step, self.cursor + 0.04, members)
        self.cursor += rows * LINE + 0.04

    def key_at(self, left: float, top: float, looks: Sequence[Look]) -> None:
        """Name each look in one column."""
        for row, look in enumerate(looks):
            self.mark(left + 0.04, top + (row + 0.5) * LINE, look)
            self.text(left + 0.14, top + (row + 0.5) * LINE, look.label)

    def label_rows(self, text: str) -> None:
        """One label for the horizontal axes of all the panels above."""
        left = min(box[1] for box in self._boxes)
        self.text((left + self.width) / 2, self.cursor - 0.12, text, ha="center", size=TEXT_SIZE)

    def legend(self, entries: Sequence[tuple[str, str, bool]]) -> None:
        """What markers mean, in one centred line. Each entry is (label, colour, filled)."""
        widths = [text_width(label) + 0.35 for label, _, _ in entries]
        x, y = max(0.1, (self.width - sum(widths)) / 2 + 0.2), self.cursor + 0.1
        for (label, colour, filled), width in zip(entries, widths, strict=True):
            self.line([x], [y], **marks(Look(colour, "o", label), filled=filled))
            self.text(x + 0.1, y, label)
            x += width
        self.cursor += 0.18

    def panel_with_key(self, looks: Sequence[Look], height: float, below: float = 0.0) -> Axes:
        """One panel, with the looks named to its right, or below it where they are many."""
        if len(looks) * LINE > height + BELOW:
            (ax,) = self.panels(1, height, below=below)
            self.key(looks)
            return ax
        room = key_width(looks) + 0.2
        self.key_at(self.width - room + 0.1, self.cursor + ABOVE, looks)
        return self.panels(1, height, right=room, below=below)[0]

    def finish(self) -> Figure:
        height = self.cursor + EDGE
        self.figure.set_size_inches(self.width, height)
        self._flip.clear().scale(1, -1).translate(0, height)
        for ax, left, top, wide, high in self._boxes:
            bottom = height - top - high
            ax.set_position((left / self.width, bottom / height, wide / self.width, high / height))
        return self.figure


def marks(look: Look, *, filled: bool = True, scale: float = 1.0) -> dict[str, Any]:
    """Keywords that make ``Axes.plot`` draw a look's markers."""
    return {
        "linestyle": "",
        "marker": look.marker,
        "color": look.colour,
        "markersize": MARKER_SIZES.get(look.marker, 4.8) * scale,
        "markerfacecolor": look.colour if filled else "white",
        "markeredgewidth": 0.4 * scale if filled else 0.8,
    }


def members(
    table: pd.DataFrame, looks: Mapping[str, Look], by: str
) -> Iterator[tuple[Look, pd.DataFrame]]:
    """The rows of each system or group, in the order of the looks."""
    rows = table.groupby(by, observed=True).indices
    return ((look, table.iloc[rows[name]]) for name, look in looks.items() if name in rows)


def key_of(systems: Collection[str], looks: Mapping[str, Look]) -> list[Look]:
    """A key to some systems. Those that look alike go by the name of their group."""
    alike: dict[tuple[str, str], list[str]] = {}
    for name, look in looks.items():
        alike.setdefault((look.colour, look.marker), []).append(name)
    drawn = [(names[0], [name for name in names if name in systems]) for names in alike.values()]
    return [looks[names[0] if len(names) == 1 else group] for group, names in drawn if names]


def key_width(looks: Iterable[Look]) -> float:
    return widest(look.label for look in looks) + 0.16


def fitted(names: Iterable[str], inches: float, size: float = SMALL_SIZE) -> dict[str, str]:
    """Each name, cut where need be to fit a width."""
    labels = shortened(names, 80)
    for most in range(max(map(len, labels.values()), default=0), 3, -1):
        if widest(labels.values(), size) <= inches:
            break
        labels = shortened(labels, most - 1)
    return labels


def use_logarithm(ax: Axes, values: pd.Series) -> None:
    """Make the vertical axis logarithmic, with plain numbers, if positive values span enough."""
    if (span := values.max() / values.min()) > 8:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1,) if span > 300 else (1, 2, 5)))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.yaxis.set_minor_locator(NullLocator())


def in_rows(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _few_ticks(room: float) -> MaxNLocator:
    return MaxNLocator(max(2, min(6, int(room))), steps=[1, 2, 5, 10])
