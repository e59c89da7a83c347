"""Heat maps: one on given axes, or any number with common labels and one colour scale."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, FuncNorm, LinearSegmentedColormap, Normalize
from matplotlib.ticker import FixedLocator, MaxNLocator

from errshape.data import Floats
from errshape.report.figures.panels import AnyFigure, panels, stack, width_of
from errshape.report.figures.ticks import write_names
from errshape.report.labels import plain, shortened
from errshape.report.lettering import fitted_text, font_size, widest
from errshape.report.style import FAINT, INK
from errshape.report.wording import fixed

# Few enough to save as shapes rather than a bitmap. Odd, so that zero has its own.
SHADES = 49
SEQUENTIAL = LinearSegmentedColormap.from_list(
    "sequential", ["#ffffff", *colormaps["YlGnBu"](np.linspace(0.15, 1, 8))], SHADES
)
_BLUE_TO_RED = ["#053061", "#2166ac", "#67a9cf", "#ffffff", "#ef8a62", "#b2182b", "#67001f"]
DIVERGING = LinearSegmentedColormap.from_list("diverging", _BLUE_TO_RED, SHADES)
SMALLEST_TEXT = 7.0
"""Points."""
MOST_PRINTED = 64
"""Up to this many cells, a map prints its values where they fit."""


@dataclass(frozen=True)
class Scale:
    """How values become colours. With ``root``, small values stay visible beside large ones."""

    label: str
    low: float
    high: float
    colours: Colormap
    root: bool = False
    decimals: int = 2

    def norm(self) -> Normalize:
        root = (lambda x: np.sign(x) * np.sqrt(np.abs(x)), lambda x: x * np.abs(x))
        return FuncNorm(root, self.low, self.high) if self.root else Normalize(self.low, self.high)

    def ticks(self) -> list[float]:
        ticks = [*MaxNLocator(5, steps=[1, 2, 5]).tick_values(self.low, self.high)]
        if self.root:
            top = max(tick for tick in ticks if tick <= self.high)
            ticks = [-top, -(half_way := float(f"{top / 4:.1g}")), 0, half_way, top]
        return [tick for tick in ticks if self.low <= tick <= self.high]


@dataclass(frozen=True)
class Maps:
    """Matrices of one shape, each under its name, which may be empty. NaN cells are grey."""

    title: str
    matrices: Mapping[str, Floats]
    rows: Sequence[str]
    columns: Sequence[str]
    scale: Scale
    row_title: str = "True class"
    column_title: str = "Response"
    longest: int = 20
    """The characters that a label keeps, unless it is in ``short``."""
    short: Mapping[str, str] = field(default_factory=dict)


def reach(matrices: Iterable[Floats]) -> float:
    """The largest size of any value; 1 where all are zero or undefined."""
    return float(max(np.abs(np.nan_to_num(each)).max() for each in matrices)) or 1.0


def heat_map(
    maps: Maps,
    name: str,
    ax: Axes,
    inches: tuple[float, float],
    label: Callable[[Axis, Mapping[float, str], float, int], None] = write_names,
) -> None:
    """Draw the matrix called ``name``, with text sized for a map of about so many inches."""
    values, (wide, high) = maps.matrices[name], inches
    colours, square = maps.scale.colours.with_extremes(bad=FAINT), maps.rows == maps.columns
    norm = maps.scale.norm()
    ax.imshow(values, colours, norm, aspect="equal" if square else "auto", interpolation="nearest")
    size, rows, columns = spaced_labels(
        maps.rows, maps.columns, high, wide, maps.longest, maps.short
    )
    upright = widest(columns.values(), size) < 0.8 * wide / len(columns)
    label(ax.yaxis, rows, size, 0)
    label(ax.xaxis, columns, size, 0 if upright else 90)
    ax.spines[:].set(visible=True, linewidth=0.4, in_layout=False)
    ax.grid(visible=False)
    if values.size > MOST_PRINTED:
        return
    texts = {
        cell: fixed(float(each), maps.scale.decimals)
        for cell, each in np.ndenumerate(values)
        if np.isfinite(each)
    }
    size = min(size, 0.8 * wide / len(maps.columns) / (widest(texts.values(), 1) or 1))
    for (row, column), text in texts.items() if size >= SMALLEST_TEXT else ():
        dark = np.dot(colours(norm(values[row, column]))[:3], (0.3, 0.59, 0.11)) < 0.55
        ink = "white" if dark else INK
        ax.text(column, row, text, c=ink, size=size, ha="center", va="center", in_layout=False)


def colour_bar(scale: Scale, axes: Sequence[Axes], **place: Any) -> None:
    # Given a list of one, matplotlib would take the bar out of the reach of ``tight_layout``.
    beside, image = axes if len(axes) > 1 else axes[0], axes[0].images[-1]
    ticks = FixedLocator(scale.ticks())
    bar = axes[0].figure.colorbar(image, ax=beside, ticks=ticks, format="{x:g}", **place)
    bar.set_label(scale.label)
    bar.ax.collections[-1].set(edgecolor="face", rasterized=False)


def heat_maps(sets: Sequence[Maps], figure: AnyFigure) -> float:
    """Sets of maps one under another, or side by side if each is one square and they fit."""
    single = all(len(maps.matrices) == 1 and maps.rows == maps.columns for maps in sets)
    least = max(1.9, _least_width(sets[0]))
    if single and least + _margin(sets[0], least) + 0.2 < width_of(figure) / 2:
        return max(map(_map_grid, sets, figure.subfigures(1, len(sets), squeeze=False).flat))
    return stack([partial(_map_grid, maps) for maps in sets], figure)


def _map_grid(maps: Maps, figure: AnyFigure) -> float:
    """As many maps across as leave room for each one's own labels."""
    margin, least = partial(_margin, maps), _least_width(maps)
    width, count = width_of(figure) - 0.2, len(maps.matrices)
    axes, lines = panels(figure, count, int(width / (least + margin(least))))
    across = math.ceil(count / lines)
    wide = width / across - margin(width / across - margin(least))
    high = min(0.15 * len(maps.rows), 2.4 if count > 1 else 5.2)
    if maps.rows == maps.columns:
        wide = high = min(wide, 4.2, max(least, 1.3 + 0.12 * len(maps.rows)))
    titles = fitted_text(maps.matrices, wide - 0.05, size := font_size("legend.fontsize"))
    for index, (ax, name) in enumerate(zip(axes, maps.matrices, strict=True)):
        heat_map(maps, name, ax, (wide, high))
        ax.set_title(plain(titles[name]), size=size, usetex=False)
        ax.set_ylabel(maps.row_title * (index % across == 0))
        ax.set_xlabel(maps.column_title * (index >= (lines - 1) * across))
    if maps.title:
        figure.suptitle(maps.title, x=0.05 / width, ha="left")
    shrink, pad = min(1, 2.2 / (width - margin(wide))), 0.05 / (high * lines)
    colour_bar(maps.scale, axes, location="bottom", shrink=shrink, aspect=28, pad=pad)
    return (
        lines * (high + axes[0].xaxis.labelpad / 72 + 0.06 + 0.15 * any(titles))
        + 0.72
        + 0.2 * bool(maps.title)
    )


def _least_width(maps: Maps) -> float:
    """Inches that a map needs for all its column labels, and for its values if it prints them."""
    printed = len(maps.rows) * len(maps.columns) <= MOST_PRINTED
    return max(0.85, len(set(maps.columns)) * (0.32 if printed else 0.098))


def _margin(maps: Maps, wide: float) -> float:
    """Inches that the row labels take beside a map of some width."""
    size, rows, _ = spaced_labels(maps.rows, maps.columns, 9, wide, maps.longest, maps.short)
    return widest(rows.values(), size) + 0.17


def spaced_labels(
    rows: Sequence[str],
    columns: Sequence[str],
    high: float,
    wide: float,
    longest: int = 20,
    given: Mapping[str, str] | None = None,
) -> tuple[float, dict[float, str], dict[float, str]]:
    """The labels' size for a map of so many inches, and its rows' and columns' by their places."""
    cell = min(high / len(set(rows)), wide / len(set(columns)))
    size = max(SMALLEST_TEXT, min(font_size("xtick.labelsize"), 0.95 * 72 * cell))
    left, below = _spaced(rows, high * 72 / size), _spaced(columns, wide * 72 / size)
    # Rows that are no columns are systems or images, whose names get more room.
    names = [name for name in (*left.values(), *below.values()) if name not in (given or ())]
    short = shortened(names, longest if {*rows} & {*columns} else 40) | dict(given or {})
    left, below = ({at: short[name] for at, name in each.items()} for each in (left, below))
    return size, left, below


def _spaced(labels: Sequence[str], room: float) -> dict[float, str]:
    """Each run of one label by its middle; only some, where there is ``room`` for fewer lines."""
    runs = [(label, len(list(run))) for label, run in groupby(labels)]
    lengths = np.array([length for _, length in runs])
    middles = np.cumsum(lengths) - (lengths + 1) / 2
    step = math.ceil(0.94 * len(runs) / room)
    step = max(step, math.ceil(len(runs) / 20)) if step > 1 else 1
    return {middles[index]: runs[index][0] for index in range(0, len(runs), step)}
