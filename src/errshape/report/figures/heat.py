"""Heat maps: any number of matrices with common labels and one colour scale, all as vectors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PathCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgba
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from errshape.data import Floats
from errshape.report.figures.sheet import EDGE, Sheet, fitted, in_rows
from errshape.report.lettering import text_width, widest
from errshape.report.style import FAINT, GREY, SMALL_SIZE, TITLE_SIZE, Look, shortened
from errshape.report.wording import MINUS
from errshape.signatures.method import CENTRED

SEQUENTIAL = LinearSegmentedColormap.from_list(
    "sequential", ["#ffffff", *colormaps["YlGnBu"](np.linspace(0.15, 1, 8))]
)
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#053061", "#2166ac", "#67a9cf", "#ffffff", "#ef8a62", "#b2182b", "#67001f"]
)
# Cells of one shade are one path, which keeps a file small. Odd, so that zero has its own.
SHADES = 49
BAR = 2.0
GAP = 0.12
SMALLEST_TEXT = 5.0


@dataclass(frozen=True)
class Scale:
    """How values become colours. With ``root``, small values stay visible beside large ones."""

    label: str
    low: float
    high: float
    colours: Colormap
    root: bool = False

    def position(self, values: Floats) -> Floats:
        """Where values lie on the colour bar, from 0 to 1."""
        low, high, values = (
            np.sign(each) * np.abs(each) ** (0.5 if self.root else 1)
            for each in (self.low, self.high, values)
        )
        return (values - low) / (high - low)

    def ticks(self) -> Floats:
        if not self.root:
            ticks = np.array(MaxNLocator(4, steps=[1, 2, 5]).tick_values(self.low, self.high))
            return ticks[(ticks >= self.low) & (ticks <= self.high)]
        decade = 10.0 ** math.floor(math.log10(self.high))
        steps = next(
            pair for pair in ((1, 5), (0.5, 2), (0.2, 1)) if pair[1] * decade <= self.high * 1.001
        )
        ticks = decade * np.array(steps)
        return np.r_[-ticks[::-1], 0, ticks] if self.low else np.r_[0, ticks]


@dataclass(frozen=True)
class Maps:
    """Matrices of one shape, each under the name of its look. NaN cells are grey."""

    title: str
    matrices: Sequence[tuple[Look | None, Floats]]
    rows: Sequence[str]
    columns: Sequence[str]
    row_title: str
    column_title: str
    scale: Scale


def signature_scale(metric: str, values: Floats) -> Scale:
    """Hard cells are the dark or the red ones, as errors are in the other heat maps."""
    quantity = "Accuracy" if metric == "image_accuracy" else "d\N{PRIME}"
    if metric in CENTRED:
        label, size = f"{quantity} less its object's mean", reach([values])
        return Scale(label, -size, size, DIVERGING.reversed())
    defined = values[np.isfinite(values)]
    low, high = (defined.min(), defined.max()) if defined.size else (0, 1)
    return Scale(quantity, low, max(high, low + 1), SEQUENTIAL.reversed())


def stack_maps(sheet: Sheet, bands: Sequence[Maps]) -> float:
    """Draw sets of maps one under another, or side by side where each is a single square one.

    Returns the width that they took.
    """
    single = all(len(maps.matrices) == 1 and maps.rows == maps.columns for maps in bands)
    across, right = min(len(bands), 2) if single else 1, 0.0
    for row in in_rows(bands, across):
        left, bottom = 0.0, 0.0
        for maps in row:
            left, end = _draw(sheet, maps, left, sheet.width / across)
            right, bottom = max(right, left), max(bottom, end)
            left = max(left, sheet.width / across)
        sheet.cursor = bottom
    return right


def _draw(sheet: Sheet, maps: Maps, left: float, room: float) -> tuple[float, float]:
    """Draw below the sheet's cursor, and return the right and bottom edges."""
    short = shortened([*maps.rows, *maps.columns], 20 if maps.row_title else 40)
    rows, columns = [short[name] for name in maps.rows], [short[name] for name in maps.columns]
    count, across = len(maps.matrices), _across(len(maps.matrices), len(columns))
    start = left + widest(rows) + 0.26
    wide = min((left + room - start - EDGE + GAP) / across - GAP, 0.3 * len(columns) + 1.2)
    if rows == columns:
        wide = high = min(wide, 4.2)
    else:
        high = min(0.13 * len(rows), 2.6 if count > 1 else 5.2)
    size = _label_size(high / len(set(rows)), wide / len(set(columns)))
    titles = fitted([look.label for look, _ in maps.matrices if look], wide - 0.1)
    step = high + 0.05 + 0.18 * bool(titles)
    first = sheet.cursor + 0.26 + 0.18 * bool(titles)

    cells, depth = [], 0.0
    for index, (look, matrix) in enumerate(maps.matrices):
        x, top = start + index % across * (wide + GAP), first + index // across * step
        cells.append(_cells(maps.scale.position(matrix), x, top, wide, high))
        _frame(sheet, x, top, wide, high)
        if look:
            sheet.mark(x + 0.04, top - 0.09, look)
            sheet.text(x + 0.12, top - 0.09, titles[look.label])
        if index % across == 0:
            for offset, label in _spaced(rows, high, size):
                sheet.text(x - 0.04, top + offset, label, ha="right", size=size)
        if index + across >= count:
            depth = _name_columns(sheet, columns, x, top + high + 0.05, wide, size)

    bottom, right = top + high, start + across * (wide + GAP) - GAP
    middle, below = (start + right) / 2, bottom + depth + 0.15
    sheet.text(left + EDGE, sheet.cursor + 0.12, maps.title, size=TITLE_SIZE)
    sheet.text(
        left + 0.12, (first + bottom) / 2, maps.row_title, rotation=90, ha="center", va="center"
    )
    sheet.text(middle, below, maps.column_title, ha="center")
    cells.append(_colour_bar(sheet, maps.scale, middle, below + 0.16))
    _paint(sheet, np.concatenate(cells), maps.scale.colours)
    right = max(right, middle + BAR / 2 + 0.2, left + text_width(maps.title, TITLE_SIZE) + EDGE)
    return right + EDGE, below + 0.6


def _name_columns(
    sheet: Sheet, labels: Sequence[str], left: float, top: float, width: float, size: float
) -> float:
    """Returns the depth that the labels take."""
    upright = widest(labels, size) < 0.9 * width / len(set(labels))
    turn = {"ha": "center"} if upright else {"rotation": 90, "ha": "right"}
    for offset, label in _spaced(labels, width, size):
        x, y = left + offset, top + 0.05 * upright
        sheet.text(x, y, label, size=size, rotation_mode="anchor", **turn)
    return 0.12 if upright else widest(labels, size)


def reach(matrices: Iterable[Floats]) -> float:
    """The largest size of any value; 1 where all are zero or undefined."""
    return float(max(np.abs(np.nan_to_num(each)).max() for each in matrices)) or 1.0


def named(matrices: Mapping[str, Floats], looks: Mapping[str, Look]) -> list[tuple[Look, Floats]]:
    return [(look, matrices[name]) for name, look in looks.items() if name in matrices]


def _across(count: int, columns: int) -> int:
    """Maps in a row: as many as leave each class its label, in rows of even length."""
    most = min(6, max(2, 80 // columns))
    return math.ceil(count / math.ceil(count / most))


def _label_size(*cell_inches: float) -> float:
    return max(SMALLEST_TEXT, min(SMALL_SIZE, 0.95 * 72 * min(cell_inches)))


def _spaced(labels: Sequence[str], inches: float, size: float) -> list[tuple[float, str]]:
    """Each run of one label with its middle; every second, third, ... where they would touch."""
    runs = [(label, len(list(run))) for label, run in groupby(labels)]
    lengths = np.array([length for _, length in runs]) * inches / len(labels)
    middles = np.cumsum(lengths) - lengths / 2
    step = math.ceil(0.94 * size / 72 / lengths.mean())
    step *= 2 if step > 2 else 1
    return [(middles[index], runs[index][0]) for index in range(0, len(runs), step)]


def _cells(positions: Floats, left: float, top: float, width: float, height: float) -> Floats:
    """A row per cell: left, top, width, height, and shade (-1 where undefined)."""
    row, column = np.indices(positions.shape).reshape(2, -1)
    high, wide = height / positions.shape[0], width / positions.shape[1]
    shade = np.nan_to_num(np.round(positions.ravel() * (SHADES - 1)), nan=-1)
    return np.stack(
        np.broadcast_arrays(left + column * wide, top + row * high, wide, high, shade), 1
    )


def _frame(sheet: Sheet, left: float, top: float, width: float, height: float) -> None:
    x, y = np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]]) * [[width], [height]] + [[left], [top]]
    sheet.line(x, y, color=GREY, linewidth=0.4)


def _colour_bar(sheet: Sheet, scale: Scale, centre: float, top: float) -> Floats:
    width, height = BAR, 0.07
    left = centre - width / 2
    _frame(sheet, left, top, width, height)
    ticks = scale.ticks()
    for value, x in zip(ticks, left + width * scale.position(ticks), strict=True):
        sheet.line([x, x], [top + height, top + height + 0.03], color=GREY, linewidth=0.4)
        sheet.text(x, top + 0.17, f"{value:g}".replace("-", MINUS), ha="center")
    sheet.text(centre, top + 0.31, scale.label, ha="center")
    return _cells(np.linspace(0, 1, SHADES)[None], left, top, width, height)


def _paint(sheet: Sheet, cells: Floats, colours: Colormap) -> None:
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    codes = [Path.MOVETO, Path.LINETO, Path.LINETO, Path.LINETO, Path.CLOSEPOLY]
    paths, fills = [], []
    for shade in np.unique(cells[:, 4]):
        fill = colours(shade / (SHADES - 1)) if shade >= 0 else to_rgba(FAINT)
        if shade < 0 or min(fill) < 0.98:
            chosen = cells[cells[:, 4] == shade]
            vertices = chosen[:, None, :2] + corners * chosen[:, None, 2:4]
            paths.append(Path(vertices.reshape(-1, 2), np.tile(codes, len(chosen))))
            fills.append(fill)
    # A hairline of the same colour closes the seams that viewers leave between shapes.
    shapes = PathCollection(paths, color=fills, linewidths=0.15, transform=sheet.inches, zorder=0)
    sheet.figure.add_artist(shapes)
