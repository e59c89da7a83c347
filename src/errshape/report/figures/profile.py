"""The first screen's figure: the rows of ``profile``, each measure beside its yardsticks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from errshape.report.figures.estimates import draw_estimates
from errshape.report.figures.panels import AnyFigure, draw_markers, name_rows, width_of
from errshape.report.figures.ticks import set_ticks
from errshape.report.lettering import fitted_text, font_size
from errshape.report.style import GREY, INK, PALE, Look
from errshape.report.terms import ALIKE_IN
from errshape.report.wording import MINUS

MOST_ROWS = 10
"""So that the figure fits a screen. Further systems share a row."""
ROW = 0.125
"""Inches."""
YARDSTICKS: dict[str, tuple[str, dict[str, Any]]] = {
    "chance": ("Chance", {"color": PALE, "linestyle": "-"}),
    "one_subject": ("One subject", {"color": INK, "linestyle": "--"}),
    "ceiling": ("Ceiling", {"color": INK, "linestyle": "-"}),
    "coarse_groups": ("Coarse groups alone", {"color": GREY, "linestyle": ":"}),
}
_BEHIND = "Behind the best", {"marker": "o", "color": INK, "mfc": "white", "ms": 4, "ls": ""}


def profile_by_system(
    table: pd.DataFrame,
    looks: Mapping[str, Look],
    order: Sequence[str],
    named: Collection[str],
    noun: str,
    figure: AnyFigure,
) -> float:
    """A panel for each measure. The first systems in ``order``, and the ``named``, get a row."""
    systems = [name for name in order if name in set(table["system"])]
    first = systems if len(systems) <= MOST_ROWS else systems[: MOST_ROWS - 1]
    rows = {name: looks[name] for name in systems if name in first or name in named}
    size, rest = font_size("ytick.labelsize"), len(systems) - len(rows)
    short = fitted_text((look.label for look in rows.values()), 0.36 * width_of(figure), size)
    names = [*short.values(), *[f"{rest:,} more"] * bool(rest)]
    parts = [(name, own) for name in ALIKE_IN if len(own := table[table["measure"] == name])]
    lines = -(-len(parts) // 2)
    grid, drawn = figure.add_gridspec(lines, min(2, len(parts))), set()
    for place, (measure, part) in enumerate(parts):
        ax, part = figure.add_subplot(grid[place]), part.set_index("system")
        name_rows(ax, names, labelled=place % 2 == 0)
        part = _in_points(part) if measure == "accuracy" else part
        own, others = part[part.index.isin(rows)], part[~part.index.isin(rows)]
        draw_estimates(own, rows, ax, filled=own["standing"] != "behind")
        crowd = [looks[name] for name in others.index]
        draw_markers(others["value"], [len(rows)] * len(crowd), crowd, ax, 0.5)
        for column, (_, style) in YARDSTICKS.items():
            if part[column].notna().any():
                # Systems that saw other items have other yardsticks, so each row has its own.
                ends = np.add.outer(pd.Index(rows).get_indexer(own.index), [-0.5, 0.5])
                down = np.argsort(ends[:, 0])
                across = np.repeat(own[column].to_numpy(float)[down], 2)
                ax.plot(across, ends[down].ravel(), linewidth=0.7, **style)
                drawn.add(column)
        ax.set_title(ALIKE_IN[measure].format(noun=noun), size=size)
        if measure == "accuracy":
            ax.locator_params("x", nbins=3, steps=[1, 2, 5, 10])
        else:
            _likeness_scale(ax, part["value"])
    entries = [entry for column, entry in YARDSTICKS.items() if column in drawn]
    behind = [_BEHIND] * bool((table["standing"] == "behind").any())
    return lines * (0.45 + ROW * len(names)) + _yardstick_key(figure, [*entries, *behind])


def _in_points(rows: pd.DataFrame) -> pd.DataFrame:
    """A difference of accuracies in percentage points. Its one yardstick is no difference."""
    ends = 100 * rows[["value", "low", "high"]]
    return rows.assign(**ends, **(dict.fromkeys(YARDSTICKS, np.nan) | {"chance": 0.0}))


def profile_of_pairs(
    table: pd.DataFrame,
    accuracy: pd.Series,
    looks: Mapping[str, Look],
    named: Collection[str],
    noun: str,
    figure: AnyFigure,
) -> float:
    """Each system's accuracy, and under it a row for each likeness: of one pair, or over many."""
    parts = [(name, own) for name in ALIKE_IN if len(own := table[table["measure"] == name])]
    parts = [part for part in parts if part[0] != "accuracy"]
    grid = figure.add_gridspec(bool(len(accuracy)) + bool(parts) or 1, 1)
    counts, entries = [], {}
    if len(accuracy):
        counts.append(_draw_accuracies(accuracy, looks, named, figure.add_subplot(grid[0])))
    if parts:
        ax = figure.add_subplot(grid[len(counts)])
        name_rows(ax, [ALIKE_IN[measure].format(noun=noun) for measure, _ in parts])
        for row, (_, part) in enumerate(parts):
            least, lower, middle, upper, most = part["value"].quantile(np.linspace(0, 1, 5))
            if len(part) == 1:
                least, most = part[["low", "high"]].iloc[0]
            ax.hlines([row] * 2, [least, lower], [most, upper], [INK, PALE], lw=[0.9, 6])
            ax.plot(middle, row, "o", color=INK, markersize=4, zorder=3)
            for column, (label, style) in YARDSTICKS.items():
                if (known := part[column].dropna()).nunique() == 1:
                    ax.plot([known.iloc[0]] * 2, [row - 0.5, row + 0.5], linewidth=0.7, **style)
                    entries[column] = label, style
        _likeness_scale(ax, pd.concat(part["value"] for _, part in parts))
        ax.set_title("Likeness", size="medium")
        counts.append(1.6 * len(parts))
    grid.set_height_ratios([count + 0.4 for count in counts] or [1])
    return 1.1 * ROW * sum(counts) + 0.5 * len(counts) + _yardstick_key(figure, entries.values())


def _draw_accuracies(
    accuracy: pd.Series, looks: Mapping[str, Look], named: Collection[str], ax: Axes
) -> float:
    values = 100 * accuracy.sort_values(ascending=False, kind="stable")
    first = np.arange(len(values)) < (MOST_ROWS - (len(values) > MOST_ROWS))
    shown = first | values.index.isin(named)
    labels = [looks[name].label for name in values.index[shown]]
    short = fitted_text(labels, 0.42 * width_of(ax.figure), font_size("ytick.labelsize"))
    names = [*short.values(), *[f"{(~shown).sum():,} more"] * (not shown.all())]
    name_rows(ax, names)
    rows = np.where(shown, np.cumsum(shown) - 1, shown.sum())
    draw_markers(values, rows, [looks[name] for name in values.index], ax, 0.8)
    ax.set_xlim(-2, 102)
    ax.set_title("Accuracy (%)", size="medium")
    return len(names)


def _likeness_scale(ax: Axes, values: pd.Series) -> None:
    """From 0 to 1 at least. A ratio's interval can be vast, and is not followed all the way."""
    left = max(min(ax.get_xlim()[0], -0.08), min(-1.05, values.min() - 0.1))
    ax.set_xlim(left, max(1.06, values.max() + 0.06))
    set_ticks(ax.xaxis, {-1: f"{MINUS}1", 0: "0", 1: "1"} | ({0.5: "0.5"} if left > -0.5 else {}))


def _yardstick_key(figure: AnyFigure, entries: Iterable[tuple[str, dict[str, Any]]]) -> float:
    handles = [Line2D([], [], linewidth=0.7, label=label, **style) for label, style in entries]
    if handles:
        figure.legend(handles=handles, loc="outside lower center", ncols=2, handlelength=1.8)
    return 0.15 * -(-len(handles) // 2) + 0.1
