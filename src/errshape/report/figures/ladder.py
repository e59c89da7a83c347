"""The ladder: each system's consistency with the reference, from objects down to images."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from errshape.report.figures.estimates import draw_estimates, named_rows
from errshape.report.figures.sheet import Sheet, fitted, key_of, marks, members
from errshape.report.style import GREY, PALE, TITLE_SIZE, Look, plain, styled
from errshape.report.terms import MEASURES, RUNGS, title
from errshape.signatures.method import OBJECT_LEVEL

ZONE = Look("#dcdcdc", "s", "Reference zone")
BAND: dict[str, Any] = {"facecolor": ZONE.colour, "edgecolor": PALE, "linewidth": 0.5, "zorder": 0}
SPREAD = 0.66
"""How much of a rung's width the systems are spread over."""
MOST_JOINED = 12
"""Lines between rungs help the eye with a few systems, and tangle with many."""


@styled()
def ladder(
    table: pd.DataFrame, zones: pd.DataFrame, looks: Mapping[str, Look], reference: str
) -> Figure:
    """A panel for each ``experiment``, with intervals where there are at most two.

    ``table`` has ``system``, ``metric``, ``value``, ``low`` and ``high``; ``zones`` has
    ``metric``, ``low`` and ``high``. ``reference`` is the name for the axis.
    """
    key = [ZONE] * bool(len(zones)) + key_of(set(table["system"]), looks)
    experiments = list(table["experiment"].unique())
    sheet, large = Sheet(), len(experiments) <= 2
    height, across = (2.7, 2) if large else (1.05, 4)
    if len(experiments) == 1:
        axes = [sheet.panel_with_key(key, height, below=0.15)]
    else:
        below = 0.15 if large else -0.25
        axes = sheet.panels(len(experiments), height, across=across, shared=True, below=below)
        sheet.cursor += 0.1 * (not large)
        sheet.key(key)
    titles = fitted(experiments, 6.0 / across, TITLE_SIZE)
    for ax, experiment in zip(axes, experiments, strict=True):
        draw_ladder(ax, table, zones, looks, experiment, large=large)
        ax.set_title(plain(titles[experiment]))
    for ax in axes[::across]:
        ax.set_ylabel(plain(f"Consistency with {reference}" if large else "Consistency"))
    return sheet.finish()


@styled()
def ladder_in_rows(
    table: pd.DataFrame, zones: pd.DataFrame, looks: Mapping[str, Look], reference: str
) -> Figure:
    """The ladder of one experiment, for more systems than a key can tell apart: a row each."""
    rungs = [metric for metric in RUNGS if (table["metric"] == metric).any()]
    above = table["value"] - table.groupby("metric")["value"].transform("mean")
    names = list(
        above.groupby(table["system"]).mean().sort_values(ascending=False, kind="stable").index
    )
    sheet, limits = Sheet(), _limits(table, with_intervals=True)
    axes = named_rows(sheet, [looks[name] for name in names], len(rungs))
    for ax, rung in zip(axes, rungs, strict=True):
        for low, high in zones[zones["metric"] == rung][["low", "high"]].to_numpy(float):
            ax.axvspan(low, high, **BAND)
        ax.axvline(0, color=GREY, linewidth=0.4)
        rows = table[table["metric"] == rung]
        drawn = [looks[name] for name in rows["system"]]
        draw_estimates(ax, rows["system"].map(names.index), rows, drawn, np.ones(len(rows), bool))
        level = "Object" if rung in OBJECT_LEVEL else "Image"
        ax.set(title=title(rung) if rung in MEASURES else f"{level} level: {rung}", xlim=limits)
    sheet.label_rows(f"Consistency with {reference}")
    return sheet.finish()


def draw_ladder(
    ax: Axes,
    table: pd.DataFrame,
    zones: pd.DataFrame,
    looks: Mapping[str, Look],
    experiment: str = "",
    *,
    large: bool = True,
) -> list[Line2D]:
    """Draw one experiment, on axes that fit them all. Returns each system's markers."""
    rungs = [metric for metric in RUNGS if (table["metric"] == metric).any()]
    zones = zones[(zones["experiment"] == experiment) & zones["metric"].isin(rungs)]
    for metric, low, high in zones[["metric", "low", "high"]].itertuples(index=False):
        x = rungs.index(metric) + np.array([-0.45, 0.45, 0.45, -0.45])
        ax.fill(x, [low, low, high, high], **BAND)
    ax.axhline(0, color=GREY, linewidth=0.4)

    systems, markers = list(members(table, looks, "system")), []
    reach = min(SPREAD, 0.1 * (len(systems) - 1)) / 2
    for (look, rows), offset in zip(systems, np.linspace(-reach, reach, len(systems)), strict=True):
        rows = rows[rows["experiment"] == experiment]
        x = np.array([rungs.index(metric) for metric in rows["metric"]]) + offset
        value, low, high = (rows[name].to_numpy(float) for name in ("value", "low", "high"))
        if len(systems) <= MOST_JOINED:
            ax.plot(np.sort(x), value[np.argsort(x)], color=look.colour, linewidth=0.7, alpha=0.45)
        if large:
            bars = np.column_stack([low, high, low * np.nan]).ravel()
            ax.plot(x.repeat(3), bars, color=look.colour, linewidth=0.9)
        style = marks(look, scale=1.0 if large else 0.55)
        markers += ax.plot(x, value, **style, zorder=3, label=plain(look.label))
    ax.set_ylim(*_limits(table, large))
    _name_rungs(ax, rungs, large)
    return markers


def _limits(table: pd.DataFrame, with_intervals: bool) -> tuple[float, float]:
    """From 0 to 1 at least. A ratio's interval can be vast, and is not followed all the way."""
    ends = [0.0, 1.0, *table["value"]]
    if with_intervals:
        ends += [*table["low"].dropna().clip(lower=-1), *table["high"].dropna().clip(upper=1.5)]
    return min(ends) - 0.04, max(ends) + 0.04


def _name_rungs(ax: Axes, rungs: Sequence[str], large: bool) -> None:
    accuracy = "Image\naccuracy" if large else "Acc."
    names = [accuracy if rung == "image_accuracy" else rung for rung in rungs]
    ax.set_xticks(range(len(rungs)), names)
    if not large:
        ax.tick_params("x", labelsize=6)
    ax.set_xlim(-0.55, len(rungs) - 0.45)
    objects = sum(rung in OBJECT_LEVEL for rung in rungs)
    if 0 < objects < len(rungs):
        ax.axvline(objects - 0.5, color=GREY, linewidth=0.4, linestyle=":")
    spans = {"Object level": range(objects), "Image level": range(objects, len(rungs))}
    for level, span in spans.items():
        if large and span:
            middle = ((span[0] + span[-1]) / 2, 0)
            ax.annotate(
                level,
                middle,
                (0, -3.9),
                xycoords=ax.get_xaxis_transform(),
                textcoords="offset fontsize",
                ha="center",
            )
