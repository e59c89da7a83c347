"""Breadth against strength, frontiers, and the frontiers' signatures against asymmetry."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from errshape.data import Floats
from errshape.report.figures.panels import AnyFigure, legend, members, panels
from errshape.report.labels import plain
from errshape.report.style import INK, Look
from errshape.study.paper_tests import with_frontiers

SIGNATURES = {
    "auc": "Area under the frontier",
    "slope": "Slope (bits per unit cost)",
    "log_curvature": "Curvature, log₁₀(1 + κ)",
}
FRONTIER_AXES = {"xlabel": "Distortion (mean cost)", "ylabel": "Rate (bits)"}
BREADTH = "Breadth (share of class pairs that are asymmetric)"
FEWEST_FOR_A_TREND = 5

Curve = tuple[Look, Floats, Floats]
"""A frontier: its look, its distortions and its rates."""


def breadth_against_strength(
    blocks: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure
) -> float:
    """Each block's ``breadth`` and ``strength``, and beside them the means of each ``group``."""
    blocks = blocks.dropna(subset=["breadth", "strength"])
    (each, *rest), _ = panels(figure, 1 if blocks["group"].is_unique else 2)
    drawn = draw_blocks(blocks, looks, each)
    for means in rest:
        each.set_title("Each block")
        means.set(title="Mean and standard error over blocks", xlabel=BREADTH)
        for look, rows in reversed(list(members(blocks, looks, "group"))):
            (x, y), (wide, high) = rows[["breadth", "strength"]].agg(["mean", "sem"]).to_numpy()
            cross = ([x - wide, x + wide, np.nan, x, x], [y, y, np.nan, y - high, y + high])
            means.plot(*cross, color=look.colour, linewidth=0.7)
            means.plot(x, y, **look.points(), zorder=3)
    return 3.1 + legend(figure, drawn)


def draw_blocks(blocks: pd.DataFrame, looks: Mapping[str, Look], ax: Axes) -> list[Look]:
    """A point for each block's breadth and strength. Returns the looks of the groups drawn."""
    groups = list(members(blocks, looks, "group"))
    for index, (look, rows) in enumerate(groups):
        style, layer = cloud(look, len(blocks)), 2 + (index == 0)
        ax.plot(rows["breadth"], rows["strength"], **style, label=plain(look.label), zorder=layer)
    if (span := blocks["strength"].max() / blocks["strength"].min()) > 8:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1,) if span > 300 else (1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    ax.set(xlim=(-0.03, 1.03), xlabel=BREADTH, ylabel="Strength (mean gap within those pairs)")
    return [look for look, _ in groups]


def signatures_against_asymmetry(
    blocks: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure
) -> float:
    """``auc``, ``slope`` and ``curvature`` against ``asymmetry``, with each group's linear trend.

    Blocks that are ``collapsed`` are left out, as in the paper.
    """
    blocks = with_frontiers(blocks).dropna(subset="auc")
    groups = list(members(blocks, looks, "group"))
    for ax, (measure, label) in zip(panels(figure, 3)[0], SIGNATURES.items(), strict=True):
        for look, rows in groups[::-1]:
            x, y = rows["asymmetry"].to_numpy(float), rows[measure].to_numpy(float)
            x, y = x[~np.isnan(y)], y[~np.isnan(y)]
            ax.plot(x, y, **cloud(look, len(blocks)))
            if len(x) >= FEWEST_FOR_A_TREND and np.ptp(x) > 1e-6:
                ends = np.quantile(x, [0.05, 0.95])  # so that no line hangs on one block
                trend = np.polyval(np.polyfit(x - x.mean(), y, 1), ends - x.mean())
                ax.plot(ends, trend, look.dashes, c=look.colour, lw=_weight(look, groups), zorder=3)
        ax.set(xlabel="Asymmetry", ylabel=label)
    return 2.4 + legend(figure, (look for look, _ in groups))


def frontiers(curves: Sequence[Curve], figure: AnyFigure) -> float:
    draw_frontiers(curves, figure.add_subplot())
    return 3.3 + legend(figure, (look for look, _, _ in curves))


def draw_frontiers(curves: Sequence[Curve], ax: Axes) -> None:
    for index, (look, distortion, rate) in reversed(list(enumerate(curves))):
        # Staggering keeps the markers from piling up.
        spacing = (0.2 * index / len(curves), 0.2) if np.ptp(rate) else None
        ax.plot(distortion, rate, **look.curve(0.8, _weight(look, curves)), markevery=spacing)
    ax.set(**FRONTIER_AXES)
    ax.set_ylim(bottom=0)


def cloud(look: Look, points: int) -> dict[str, Any]:
    """Keywords for markers that get smaller and fainter as they get more."""
    if points <= 30:
        return look.points()
    scale, alpha = (0.9, 0.75) if points <= 300 else (0.6, 0.55)
    return look.points(scale) | {"alpha": alpha, "markeredgewidth": 0}


def _weight(look: Look, lines: Sized) -> float:
    """Thinner as lines get more, except the reference's."""
    return 1.7 if look.colour == INK else 1.2 if len(lines) <= 10 else 0.8
