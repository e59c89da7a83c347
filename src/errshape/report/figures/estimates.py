"""Figures with a row for each system: rankings, comparisons, sampling noise and the prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from errshape.report.figures.panels import AnyFigure, draw_markers, legend, row_panels
from errshape.report.style import GREY, INK, PALE, Look
from errshape.report.terms import title
from errshape.uncertainty import LEVEL


def ranking(
    table: pd.DataFrame, looks: Mapping[str, Look], measures: Sequence[str], figure: AnyFigure
) -> float:
    """A panel for each measure, with the systems in the order of the first, and its ``ceiling``."""
    table = table.dropna(subset="value")
    parts = [table[table["measure"] == measure].sort_values("rank") for measure in measures]
    rows = {name: looks[name] for part in parts for name in part["system"]}
    axes, height = row_panels(figure, rows.values(), len(parts))
    for ax, measure, part in zip(axes, measures, parts, strict=True):
        ax.set_title(title(measure))
        draw_estimates(part.set_index("system"), rows, ax, filled=part.get("tied_with_best", True))
        ax.axvline(0, color=GREY, linewidth=0.7)
        for ceiling in part.reindex(columns=["ceiling"])["ceiling"].dropna().head(1):
            ax.axvline(ceiling, color=INK, linestyle="--", linewidth=0.7)
    entries = _fills("First, or not told apart from it", "Reliably behind") * (
        "tied_with_best" in table
    )
    return height + legend(figure, entries, "Solid line: no likeness. Dashed line: the ceiling.")


def comparisons(
    table: pd.DataFrame, looks: Mapping[str, Look], reference: str, figure: AnyFigure
) -> float:
    """Each group's difference from the reference, with the one adjusted for accuracy under it."""
    table = table.dropna(subset="difference").assign(value=lambda kept: kept["difference"])
    rows = {name: look for name, look in looks.items() if (table["group"] == name).any()}
    pale = {name: replace(look, colour=PALE) for name, look in rows.items()}
    both, parts = table["adjusted"].nunique() > 1, list(table.groupby("measure", sort=False))
    axes, height = row_panels(figure, rows.values(), len(parts), 1.25 if both else 1)
    for ax, (measure, part) in zip(axes, parts, strict=True):
        ax.set_title(title(measure), size="medium")
        ax.axvline(0, color=INK, linewidth=0.6)
        for adjusted, each in part.set_index("group").groupby("adjusted"):
            shift, differs = both * (0.2 if adjusted else -0.2), each.get("q", 0) < LEVEL
            draw_estimates(each, pale if adjusted else rows, ax, filled=differs, shift=shift)
    entries = _fills(f"Differs (q < {LEVEL})", "Not shown to differ") * ("q" in table)
    entries += [Look(PALE, "o", "At equal accuracy")] * both
    return height + legend(figure, entries, f"Difference from {reference}")


def asymmetry_against_noise(
    blocks: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure
) -> float:
    """Each group's measured, null and corrected asymmetry, and its sink strength."""
    blocks = blocks.dropna(subset="asymmetry_p")
    grouped = blocks.assign(rejected=100.0 * (blocks["asymmetry_p"] < LEVEL)).groupby("group")
    rows = {name: look for name, look in looks.items() if name in grouped.groups}
    means, alone = grouped.mean(numeric_only=True).loc[list(rows)], grouped.size() == 1
    axes, height = row_panels(figure, rows.values(), 3 if alone.all() else 4)
    chance, places = means["asymmetry_null"], np.arange(len(rows))
    axes[0].hlines(places, chance, means["asymmetry"], color=PALE, linewidth=0.8)
    axes[0].plot(chance, places, linestyle="", marker="|", color=GREY, markeredgewidth=1.2)
    measures = ["asymmetry", "asymmetry_corrected", "sink_strength", "rejected"]
    for ax, measure in zip(axes, measures, strict=False):
        # A mean of intervals is no interval, so only a lone block shows its own.
        ends = {end: means.get(f"{measure}_{end}", np.nan) for end in ("low", "high")}
        part = pd.DataFrame(ends, means.index).where(alone, axis=0)
        draw_estimates(part.assign(value=means[measure]), rows, ax)
        ax.update_datalim([(0, 0)])
    axes[0].set(title="Asymmetry", xlim=(-0.05, 1.5), xlabel="Tick: noise alone")
    axes[1].set(title="Corrected for noise", xlim=(-0.05, max(1.5, axes[1].get_xlim()[1])))
    axes[2].set(title="Sink strength")
    for ax in axes[3:]:
        ax.set(title="Beyond noise", xlabel=f"% of blocks, p < {LEVEL}", xlim=(-6, 106))
        ax.axvline(100 * LEVEL, color=GREY, linewidth=0.5, linestyle=":")
    return height + 0.15


def auc_by_prior(table: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """The median and the middle half of each group's ``auc_change``, by ``rate`` and ``factor``."""
    rows = {name: look for name, look in looks.items() if (table["group"] == name).any()}
    rates = list(table.groupby("rate", sort=False))
    axes, height = row_panels(figure, rows.values(), len(rates), 1.25)
    for ax, (rate, part) in zip(axes, rates, strict=True):
        ax.axvline(0, color=INK, linewidth=0.6)
        ax.set_title(f"{str(rate).capitalize()} rate")
        for factor, each in part.groupby("factor"):
            changes = each.groupby("group")["auc_change"].quantile([0.25, 0.5, 0.75]).unstack()
            changes = (100 * changes).set_axis(["low", "value", "high"], axis=1)
            draw_estimates(changes, rows, ax, filled=factor > 1, shift=0.2 * np.sign(factor - 1))
    factors = (f"Rate times {factor:g}" for factor in table["factor"].agg(["max", "min"]))
    return height + legend(figure, _fills(*factors), "Change in area (%)")


def draw_estimates(
    table: pd.DataFrame,
    rows: Mapping[str, Look],
    ax: Axes,
    *,
    filled: ArrayLike = True,
    shift: float = 0.0,
) -> None:
    """Mark ``value``, on a line from ``low`` to ``high``, in the rows that the index names."""
    places, looks = pd.Index(rows).get_indexer(table.index) + shift, [rows[n] for n in table.index]
    value, low, high = (table[name].to_numpy(float) for name in ("value", "low", "high"))
    if np.isfinite(low).any():
        ax.hlines(places, low, high, colors=[look.colour for look in looks], linewidth=1.0)
    solid = zip(looks, np.resize(filled, len(looks)), strict=True)
    draw_markers(value, places, [replace(look, filled=each) for look, each in solid], ax, 0.9)


def draw_bars(
    values: Mapping[str, float], main: str, interval: Sequence[float], colour: str, ax: Axes
) -> None:
    """A bar for each value. The ``main`` one has the colour and the interval."""
    colours = [colour if name == main else PALE for name in values]
    ax.barh(range(len(values)), list(values.values()), 0.6, color=colours, tick_label=list(values))
    ax.plot(
        interval, [list(values).index(main)] * 2, color=GREY if colour == INK else INK, marker="|"
    )
    for row in np.flatnonzero(np.isnan(list(values.values()))).tolist():
        ax.text(0, row, " undefined", va="center")
    ax.set_ylim(len(values) - 0.4, -0.6)


def _fills(filled: str, empty: str) -> list[Look]:
    return [Look(INK, "o", filled), Look(INK, "o", empty, filled=False)]
