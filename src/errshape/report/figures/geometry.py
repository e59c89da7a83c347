"""Breadth against strength, frontiers, and the frontiers' signatures against asymmetry."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from errshape.data import Floats
from errshape.report.figures.sheet import Sheet, marks, use_logarithm
from errshape.report.style import Look, styled

SIGNATURES = {
    "auc": "Area under the frontier",
    "slope": "Slope (bits a unit of cost)",
    "curvature": "Curvature, log₁₀(1 + κ)",
}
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
        axes = [sheet.panel_with_key(key, 2.6)]
    else:
        axes = sheet.panels(2, 2.5)
        sheet.key(key)
        axes[0].set_title("Each block")
        axes[1].set_title("Mean and standard error over blocks")
        for look, rows in groups[::-1]:
            (x, y), (wide, high) = rows[["breadth", "strength"]].agg(["mean", "sem"]).to_numpy()
            cross = ([x - wide, x + wide, np.nan, x, x], [y, y, np.nan, y - high, y + high])
            axes[1].plot(*cross, color=look.colour, linewidth=0.7)
            axes[1].plot(x, y, **marks(look), zorder=3)
    for look, rows in groups[::-1]:
        axes[0].plot(rows["breadth"], rows["strength"], **_cloud(look, len(blocks)))
    use_logarithm(axes[0].yaxis, blocks["strength"])
    for ax in axes:
        ax.set_xlabel("Breadth (share of class pairs that are asymmetric)")
    axes[0].set_ylabel("Strength (mean gap within those pairs)")
    return sheet.finish()


@styled()
def signatures_against_asymmetry(
    blocks: pd.DataFrame, looks: Mapping[str, Look], *, by: str = "group"
) -> Figure:
    """``auc``, ``slope`` and ``curvature`` against ``asymmetry``, with each group's linear trend.

    Blocks that are ``collapsed`` are left out, as in the paper.
    """
    blocks = with_signatures(blocks)
    blocks = blocks.assign(curvature=np.log10(1 + blocks["curvature"]))
    groups = list(members(blocks, looks, by))
    sheet = Sheet()
    for ax, (measure, label) in zip(sheet.panels(3, 1.9), SIGNATURES.items(), strict=True):
        for look, rows in groups[::-1]:
            x, y = rows[["asymmetry", measure]].dropna().to_numpy(float).T
            ax.plot(x, y, **_cloud(look, len(blocks)))
            if len(x) >= FEWEST_FOR_A_TREND and np.ptp(x) > 1e-6:
                ends = np.array([x.min(), x.max()])
                trend = np.polyval(np.polyfit(x - x.mean(), y, 1), ends - x.mean())
                ax.plot(ends, trend, color=look.colour, linewidth=_weight(len(groups)), zorder=3)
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
        spacing = {"markevery": (0.25 * index / len(curves), 0.25)} if np.ptp(rate) else {}
        line = {"linestyle": "-", "linewidth": _weight(len(curves)), "markersize": 3.2}
        ax.plot(distortion, rate, **marks(look) | line | spacing)
    ax.set(xlabel="Distortion (mean cost)", ylabel="Rate (bits)")
    ax.set_ylim(bottom=0)


def with_signatures(blocks: pd.DataFrame) -> pd.DataFrame:
    """The blocks that enter statistics on frontiers."""
    defined = blocks.dropna(subset=["asymmetry", "auc"])
    return defined[~defined["collapsed"].astype(bool)]


def members(
    table: pd.DataFrame, looks: Mapping[str, Look], by: str
) -> Iterator[tuple[Look, pd.DataFrame]]:
    """The rows of each system or group, in the order of the looks."""
    rows = table.groupby(by, observed=True).indices
    return ((look, table.iloc[rows[name]]) for name, look in looks.items() if name in rows)


def _cloud(look: Look, points: int) -> dict[str, Any]:
    """Markers that get smaller and fainter as they get more."""
    if points <= 30:
        return marks(look)
    size, alpha = (3.6, 0.7) if points <= 300 else (2.6, 0.5)
    return marks(look) | {"markersize": size, "alpha": alpha, "markeredgewidth": 0}


def _weight(lines: int) -> float:
    return 1.3 if lines <= 10 else 0.8
