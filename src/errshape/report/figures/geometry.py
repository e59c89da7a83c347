"""Breadth against strength, frontiers, and the frontiers' signatures against asymmetry."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from errshape.data import Floats
from errshape.report.figures.sheet import Sheet, marks, members, use_logarithm
from errshape.report.style import INK, Look, plain, styled
from errshape.study.associations import with_frontiers

SIGNATURES = {
    "auc": "Area under the frontier",
    "slope": "Slope (bits per unit cost)",
    "log_curvature": "Curvature, log₁₀(1 + κ)",
}
FRONTIER_AXES = {"xlabel": "Distortion (mean cost)", "ylabel": "Rate (bits)"}
BREADTH = "Breadth (share of class pairs that are asymmetric)"
FEWEST_FOR_A_TREND = 5


@styled()
def breadth_against_strength(
    blocks: pd.DataFrame, looks: Mapping[str, Look], *, by: str = "group"
) -> Figure:
    """Each block's breadth and strength, and beside them each group's means.

    ``blocks`` needs the columns ``breadth``, ``strength`` and ``by``, whose values are keys of
    ``looks``.
    """
    blocks = blocks.dropna(subset=["breadth", "strength"])
    groups = list(members(blocks, looks, by))
    sheet, key = Sheet(), [look for look, _ in groups]
    if len(blocks) == len(groups):
        each = sheet.panel_with_key(key, 2.6)
    else:
        each, means = sheet.panels(2, 2.5)
        sheet.key(key)
        each.set_title("Each block")
        means.set(title="Mean and standard error over blocks", xlabel=BREADTH)
        for look, rows in groups[::-1]:
            (x, wide), (y, high) = (
                (rows[n].mean(), rows[n].sem()) for n in ("breadth", "strength")
            )
            cross = ([x - wide, x + wide, np.nan, x, x], [y, y, np.nan, y - high, y + high])
            means.plot(*cross, color=look.colour, linewidth=0.7)
            means.plot(x, y, **marks(look), zorder=3)
    draw_blocks(each, blocks, looks, by)
    return sheet.finish()


def draw_blocks(ax: Axes, blocks: pd.DataFrame, looks: Mapping[str, Look], by: str) -> list[Line2D]:
    """A point for each block's breadth and strength. Returns each group's markers."""
    markers = []
    for index, (look, rows) in enumerate(members(blocks, looks, by)):
        style = _cloud(look, len(blocks))
        markers += ax.plot(rows["breadth"], rows["strength"], label=plain(look.label), **style)
        markers[-1].set_zorder(2 + (index == 0))
    use_logarithm(ax, blocks["strength"])
    ax.set(xlabel=BREADTH, ylabel="Strength (mean gap within those pairs)")
    return markers


@styled()
def signatures_against_asymmetry(
    blocks: pd.DataFrame, looks: Mapping[str, Look], *, by: str = "group"
) -> Figure:
    """``auc``, ``slope`` and ``curvature`` against ``asymmetry``, with each group's linear trend.

    Blocks that are ``collapsed`` are left out, as in the paper.
    """
    blocks = with_frontiers(blocks).dropna(subset="auc")
    groups = list(members(blocks, looks, by))
    sheet = Sheet()
    for ax, (measure, label) in zip(sheet.panels(3, 1.9), SIGNATURES.items(), strict=True):
        for look, rows in groups[::-1]:
            x, y = rows["asymmetry"].to_numpy(float), rows[measure].to_numpy(float)
            x, y = x[~np.isnan(y)], y[~np.isnan(y)]
            ax.plot(x, y, **_cloud(look, len(blocks)))
            if len(x) >= FEWEST_FOR_A_TREND and np.ptp(x) > 1e-6:
                ends = np.quantile(x, [0.05, 0.95])  # so that no line hangs on one block
                trend = np.polyval(np.polyfit(x - x.mean(), y, 1), ends - x.mean())
                ax.plot(ends, trend, color=look.colour, linewidth=_weight(look, groups), zorder=3)
        ax.set(xlabel="Asymmetry", ylabel=label)
    sheet.key(look for look, _ in groups)
    return sheet.finish()


@styled()
def frontiers(curves: Sequence[tuple[Look, Floats, Floats]]) -> Figure:
    """Frontiers, each given as its look, its distortions and its rates."""
    sheet = Sheet(width=6.0 if len(curves) <= 20 else 7.2)
    ax = sheet.panel_with_key([look for look, _, _ in curves], 2.7)
    draw_frontiers(ax, curves)
    return sheet.finish()


def draw_frontiers(ax: Axes, curves: Sequence[tuple[Look, Floats, Floats]]) -> None:
    for index, (look, distortion, rate) in reversed(list(enumerate(curves))):
        # Markers tell apart lines of one colour; staggering keeps them from piling up.
        spacing = (0.25 * index / len(curves), 0.25) if np.ptp(rate) else None
        style = marks(look, scale=0.8)
        style.update(linestyle="-", linewidth=_weight(look, curves), markevery=spacing)
        ax.plot(distortion, rate, **style)
    ax.set(**FRONTIER_AXES)
    ax.set_ylim(bottom=0)


def _cloud(look: Look, points: int) -> dict[str, Any]:
    """Markers that get smaller and fainter as they get more."""
    if points <= 30:
        return marks(look)
    scale, alpha = (0.9, 0.75) if points <= 300 else (0.6, 0.55)
    return marks(look, scale=scale) | {"alpha": alpha, "markeredgewidth": 0}


def _weight(look: Look, lines: Sized) -> float:
    """Thinner as lines get more, except the reference's."""
    return 1.7 if look.colour == INK else 1.2 if len(lines) <= 10 else 0.7
