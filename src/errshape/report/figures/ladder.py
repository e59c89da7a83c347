"""The ladder: each system's consistency with the reference, from objects down to images.

``table`` has ``experiment``, ``system``, ``metric``, ``value``, ``low`` and ``high``, and ``zones``
has ``experiment``, ``metric``, ``low`` and ``high``. ``reference`` is the name for the axis.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from errshape.registry import RUNGS
from errshape.report.figures.estimates import draw_estimates
from errshape.report.figures.panels import (
    AnyFigure,
    draw_markers,
    legend,
    panels,
    row_panels,
    width_of,
)
from errshape.report.labels import plain, shortened
from errshape.report.lettering import fitted_text, font_size
from errshape.report.style import GREY, PALE, Look, key_of
from errshape.report.terms import title
from errshape.signatures.method import OBJECT_LEVEL

ZONE = Look("#dcdcdc", "s", "Reference zone")
SPREAD = 0.66
"""How much of a rung's width the systems are spread over."""
MOST_JOINED = 12
"""Lines between rungs help the eye with a few systems, and tangle with many."""


def ladder(
    table: pd.DataFrame,
    zones: pd.DataFrame,
    looks: Mapping[str, Look],
    reference: str,
    figure: AnyFigure,
) -> float:
    """A panel for each of one or two experiments."""
    experiments = list(table["experiment"].unique())
    axes, _ = panels(figure, len(experiments), shared=f"Consistency with {reference}")
    room = (width_of(figure) - 1.2) / len(experiments)
    titles = fitted_text(experiments, room, font_size("axes.titlesize"))
    for ax, experiment in zip(axes, experiments, strict=True):
        drawn = draw_ladder(table, zones, looks, ax, experiment)
        ax.set_title(plain(titles[experiment]))
    return 3.0 + legend(figure, drawn)


def ladder_by_experiment(
    table: pd.DataFrame,
    zones: pd.DataFrame,
    looks: Mapping[str, Look],
    reference: str,
    figure: AnyFigure,
) -> float:
    """A panel for each rung, and in it a row for each experiment."""
    names, rungs = shortened(table["experiment"].unique()), _rungs(table)
    rows, systems = pd.Index(names), pd.Index([n for n in looks if n in set(table["system"])])
    axes, height = row_panels(figure, [Look("", "", n) for n in names.values()], len(rungs), 1.5)
    for ax, rung in zip(axes, rungs, strict=True):
        own = table[table["metric"] == rung]
        zone = zones[(zones["metric"] == rung) & zones["experiment"].isin(rows)]
        places = rows.get_indexer(zone["experiment"])
        ax.hlines(places, zone["low"], zone["high"], color=ZONE.colour, linewidth=11, zorder=1)
        ax.axvline(0, color=GREY, linewidth=0.4)
        shift = 0.6 * ((systems.get_indexer(own["system"]) + 0.5) / len(systems) - 0.5)
        places = rows.get_indexer(own["experiment"]) + shift
        draw_markers(own["value"], places, [looks[name] for name in own["system"]], ax, 0.7)
        ax.set(title=_heading(rung), xlim=_limits(table, with_intervals=False))
    entries = [ZONE] * bool(len(zones)) + key_of(set(systems), looks)
    return height + legend(figure, entries, f"Consistency with {reference}")


def ladder_in_rows(
    table: pd.DataFrame,
    zones: pd.DataFrame,
    looks: Mapping[str, Look],
    reference: str,
    figure: AnyFigure,
) -> float:
    """The ladder of one experiment, for more systems than a legend can tell apart: a row each."""
    above = table["value"] - table.groupby("metric")["value"].transform("mean")
    order = above.groupby(table["system"]).mean().sort_values(ascending=False, kind="stable")
    rungs, rows = _rungs(table), {name: looks[name] for name in order.index}
    axes, height = row_panels(figure, rows.values(), len(rungs))
    for ax, rung in zip(axes, rungs, strict=True):
        for low, high in zones[zones["metric"] == rung][["low", "high"]].to_numpy(float):
            ax.axvspan(low, high, fc=ZONE.colour, ec=PALE, lw=0.5, zorder=0)
        ax.axvline(0, color=GREY, linewidth=0.4)
        draw_estimates(table[table["metric"] == rung].set_index("system"), rows, ax)
        ax.set(title=_heading(rung), xlim=_limits(table, with_intervals=True))
    return height + legend(figure, [ZONE] * bool(len(zones)), f"Consistency with {reference}")


def draw_ladder(
    table: pd.DataFrame,
    zones: pd.DataFrame,
    looks: Mapping[str, Look],
    ax: Axes,
    experiment: str = "",
) -> list[Look]:
    """Draw one experiment, on axes that fit them all. Returns the looks for a legend."""
    rungs, present, any_zone = _rungs(table), set(table["system"]), len(zones) > 0
    zones = zones[(zones["experiment"] == experiment) & zones["metric"].isin(rungs)]
    for metric, low, high in zones[["metric", "low", "high"]].itertuples(index=False):
        x = rungs.index(metric) + np.array([-0.45, 0.45, 0.45, -0.45])
        ax.fill(x, [low, low, high, high], fc=ZONE.colour, ec=PALE, lw=0.5, zorder=0)
    ax.axhline(0, color=GREY, linewidth=0.4)

    systems = [name for name in looks if name in present]
    rows = table[table["experiment"] == experiment]
    rows = rows.assign(x=rows["metric"].map(rungs.index)).sort_values("x")
    numbers, names = rows[["x", "value", "low", "high"]].to_numpy(float), rows["system"].to_numpy()
    reach = min(SPREAD, 0.1 * (len(systems) - 1)) / 2
    for name, offset in zip(systems, np.linspace(-reach, reach, len(systems)), strict=True):
        look, (x, value, low, high) = looks[name], numbers[names == name].T
        ax.vlines(x + offset, low, high, color=look.colour, linewidth=0.9)
        style = look.curve(1.0, 0.4 * (len(systems) <= MOST_JOINED))
        ax.plot(x + offset, value, **style, zorder=3, label=plain(look.label))
    ax.set(xlim=(-0.55, len(rungs) - 0.45), ylim=_limits(table, with_intervals=True))
    _name_rungs(ax, rungs)
    return [ZONE] * any_zone + key_of(present, looks)


def _rungs(table: pd.DataFrame) -> list[str]:
    present = set(table["metric"])
    return [metric for metric in RUNGS if metric in present]


def _heading(rung: str) -> str:
    level = f"{'Object' if rung in OBJECT_LEVEL else 'Image'} level: "
    return level * (title(rung) == rung) + title(rung)


def _limits(table: pd.DataFrame, with_intervals: bool) -> tuple[float, float]:
    """From 0 to 1 at least. A ratio's interval can be vast, and is not followed all the way."""
    ends = [0.0, 1.0, *table["value"]]
    if with_intervals:
        ends += [*table["low"].dropna().clip(lower=-1), *table["high"].dropna().clip(upper=1.5)]
    return min(ends) - 0.04, max(ends) + 0.04


def _name_rungs(ax: Axes, rungs: Sequence[str]) -> None:
    ax.set_xticks(range(len(rungs)), rungs)
    objects = sum(rung in OBJECT_LEVEL for rung in rungs)
    if 0 < objects < len(rungs):
        ax.axvline(objects - 0.5, color=GREY, linewidth=0.4, linestyle=":")
    below = partial(ax.annotate, xytext=(0, -3.9), textcoords="offset fontsize", ha="center")
    for level, span in {"Object": range(objects), "Image": range(objects, len(rungs))}.items():
        if span:
            below(f"{level} level", (sum(span) / len(span), 0), xycoords=("data", "axes fraction"))
