"""A heat map of every pair, with those that agree side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from errshape.data import Floats
from errshape.likeness.families import linked
from errshape.report.figures.heat import (
    DIVERGING,
    SEQUENTIAL,
    Maps,
    Scale,
    colour_bar,
    heat_map,
    reach,
)
from errshape.report.figures.panels import AnyFigure, width_of
from errshape.report.lettering import widest
from errshape.report.style import INK, TICK_SIZE, WIDTH


def map_width(matrix: pd.DataFrame) -> float:
    """Inches for the names, the map and the tree."""
    return min(WIDTH, widest(matrix.index, TICK_SIZE) + _side(len(matrix)) + 0.9)


def _side(count: int) -> float:
    return 1.0 + 0.11 * count


def pair_map(matrix: pd.DataFrame, block: int, label: str, figure: AnyFigure) -> float:
    """A symmetric matrix with names on both axes. Its first ``block`` rows stay first, framed."""
    values, count = matrix.to_numpy(float), len(matrix)
    parts = [np.arange(block), np.arange(block, count)]
    branches = [_branches(values[np.ix_(part, part)]) for part in parts]
    order = np.concatenate(
        [part[leaves] for part, (leaves, _) in zip(parts, branches, strict=True)]
    )
    values, names = values[np.ix_(order, order)], list(matrix.index[order])
    margin = widest(names, TICK_SIZE)
    side = min(width_of(figure) - margin - 0.9, _side(count))
    most = reach([values])
    # Chance alone takes a few values a little below zero, which need no colour of their own.
    signed = np.nanmin(values) < -most / 4
    scale = Scale(label, -most * signed, most, DIVERGING if signed else SEQUENTIAL)
    grid = figure.add_gridspec(
        1, 3, width_ratios=[side, 0.5, width_of(figure) - side - margin - 0.7], wspace=0
    )
    ax, tree = figure.add_subplot(grid[0]), figure.add_subplot(grid[1])
    heat_map(Maps("", {"": values}, names, names, scale, longest=40), "", ax, (side, side))
    ax.set_aspect("auto")
    if block > 1:
        ax.add_patch(
            Rectangle((-0.5, -0.5), block, block, fill=False, color=INK, linewidth=1, zorder=3)
        )
    _draw_tree(branches[1][1], block, tree)
    tree.set_ylim(ax.get_ylim())
    colour_bar(scale, [ax], location="bottom", shrink=0.6, aspect=28)
    return side + margin + 0.65


def _branches(values: Floats) -> tuple[list[int], list[tuple[list[float], list[float]]]]:
    """The order of the leaves, and each fork's line: its distances and its places among them."""
    from scipy.cluster.hierarchy import dendrogram

    if len(values) < 2:
        return list(range(len(values))), []
    tree = dendrogram(linked(values), no_plot=True)
    places = (np.array(tree["icoord"]) - 5) / 10
    return tree["leaves"], list(zip(tree["dcoord"], places.tolist(), strict=True))


def _draw_tree(forks: list[tuple[list[float], list[float]]], first: int, ax: Axes) -> None:
    lines = [np.append(np.transpose([x, np.add(y, first)]), [[np.nan] * 2], 0) for x, y in forks]
    if lines:
        ax.plot(*np.concatenate(lines).T, color=INK, linewidth=0.6)
    ax.set_xlim(left=0)
    ax.set_axis_off()
