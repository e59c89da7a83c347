"""Heat maps: any number of matrices with common labels and one colour scale, all as vectors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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

SEQUENTIAL = LinearSegmentedColormap.from_list(
    "sequential", ["#ffffff", *colormaps["YlGnBu"](np.linspace(0.15, 1, 8))]
)
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#053061", "#2166ac", "#67a9cf", "#ffffff", "#ef8a62", "#b2182b", "#67001f"]
)
# Cells of one shade are one path, which keeps a file small. Odd, so that zero has its own.
SHADES = 49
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

    @classmethod
    def of(cls, label: str, matrices: Sequence[Floats], *, root: bool = False) -> "Scale":
        """From zero up, or centred on zero where some value is negative."""
        values = np.concatenate([matrix[np.isfinite(matrix)] for matrix in matrices])
        reach = float(np.abs(values).max(initial=0)) or 1.0
        if (values < 0).any():
            return cls(label, -reach, reach, DIVERGING, root)
        return cls(label, 0, reach, SEQUENTIAL, root)

    def position(self, values: Floats) -> Floats:
        """Where values lie on the colour bar, from 0 to 1."""
        shares = values / self.high
        if self.root:
            shares = np.sign(shares) * np.sqrt(np.abs(shares))
        return (shares + 1) / 2 if self.low < 0 else shares

    def ticks(self) -> Floats:
        if not self.root:
            ticks = np.array(MaxNLocator(4, steps=[1, 2, 5]).tick_values(self.low, self.high))
            return ticks[(ticks >= self.low) & (ticks <= self.high)]
        decade = 10.0 ** math.floor(math.log10(self.high))
        top = decade * max(step for step in (1, 2, 5) if step * decade <= self.high * 1.001)
        return np.array([-top, -top / 5, 0, top / 5, top] if self.low else [0, top / 5, top])


@dataclass(frozen=True, kw_only=True)
class Maps:
    """Matrices of one shape, each under the name of its look. NaN cells are grey."""

    title: str
    matrices: Sequence[tuple[Look | None, Floats]]
    rows: Sequence[str]
    columns: Sequence[str]
    row_title: str
    column_title: str
    scale: Scale


def draw_maps(sheet: Sheet, maps: Maps, left: float, width: float) -> float:
    """Draw below the sheet's cursor, within a column of it. Returns the bottom."""
    count, (height_cells, width_cells) = len(maps.matrices), maps.matrices[0][1].shape
    rows = list(shortened(maps.rows, 20).values())
    columns = list(shortened(maps.columns, 20).values())
    across = _across(count, width_cells)

    margin = widest(rows) + 0.26
    wide = min((width - margin - EDGE + GAP) / across - GAP, 0.4 * width_cells + 0.6, 4.6)
    high = min(max(wide * height_cells / width_cells, 0.12), 3.6 if rows != columns else wide)
    size = _label_size(high / height_cells, wide / width_cells)
    named = any(look for look, _ in maps.matrices)
    titles = fitted([look.label for look, _ in maps.matrices if look], wide - 0.14)

    sheet.text(left + EDGE, sheet.cursor + 0.12, maps.title, size=TITLE_SIZE)
    first = top = sheet.cursor + 0.26
    cells = []
    for members in in_rows(maps.matrices, across):
        top += 0.18 * named
        for row, label in _spaced(rows, high, size):
            sheet.text(left + margin - 0.04, top + row, label, ha="right", size=size)
        for index, (look, matrix) in enumerate(members):
            x = left + margin + index * (wide + GAP)
            if look:
                sheet.mark(x + 0.04, top - 0.09, look)
                sheet.text(x + 0.13, top - 0.09, titles[look.label])
            cells.append(_cells(maps.scale.position(matrix), x, top, wide, high))
            _frame(sheet, x, top, wide, high)
        top += high + 0.05
    sheet.text(
        left + 0.12, (first + top) / 2, maps.row_title, rotation=90, ha="center", va="center"
    )

    upright = widest(columns, size) < 0.9 * wide / width_cells
    turn = {"ha": "center"} if upright else {"rotation": 90, "ha": "right"}
    for index in range(across):
        # A last row that is not full leaves some columns of maps ending higher.
        short = index >= (count - 1) % across + 1
        y = top - short * (high + 0.05 + 0.18 * named) + 0.05 * upright
        for column, label in _spaced(columns, wide, size):
            x = left + margin + index * (wide + GAP) + column
            sheet.text(x, y, label, size=size, rotation_mode="anchor", **turn)
    top += (0.12 if upright else widest(columns, size)) + 0.1
    span = across * (wide + GAP) - GAP
    sheet.text(left + margin + span / 2, top, maps.column_title, ha="center")
    cells.append(_colour_bar(sheet, maps.scale, left + margin + span / 2, top + 0.16))
    _paint(sheet, np.concatenate(cells), maps.scale.colours)
    return top + 0.56


def stack_maps(sheet: Sheet, bands: Sequence[Maps]) -> None:
    """Draw sets of maps one under another, or side by side where each is a single small map."""
    small = all(len(maps.matrices) == 1 and len(maps.columns) <= 30 for maps in bands)
    for row in in_rows(bands, 2 if small else 1):
        width = sheet.width / (2 if small else 1)
        sheet.cursor = max(
            draw_maps(sheet, maps, index * width, width) for index, maps in enumerate(row)
        )


def named(matrices: Mapping[str, Floats], looks: Mapping[str, Look]) -> list[tuple[Look, Floats]]:
    return [(look, matrices[name]) for name, look in looks.items() if name in matrices]


def _across(count: int, columns: int) -> int:
    """Maps in a row: as many as leave each class its label, in rows of even length."""
    most = min(6, max(2, 80 // columns))
    return math.ceil(count / math.ceil(count / most))


def _label_size(*cell_inches: float) -> float:
    return max(SMALLEST_TEXT, min(SMALL_SIZE, 0.95 * 72 * min(cell_inches)))


def _spaced(labels: Sequence[str], inches: float, size: float) -> list[tuple[float, str]]:
    """Labels with their offsets; every second, third, ... where they would touch."""
    cell = inches / len(labels)
    step = math.ceil(0.95 * size / 72 / cell)
    if step > 2:
        step *= 2
    return [((index + 0.5) * cell, labels[index]) for index in range(0, len(labels), step)]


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
    width, height = max(1.7, min(2.4, text_width(scale.label))), 0.07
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
