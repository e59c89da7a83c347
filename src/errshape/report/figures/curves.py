"""Measures against the level of the condition, and against accuracy."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from errshape.data import Floats
from errshape.registry import MEASURES
from errshape.report.figures.panels import AnyFigure, legend, panels, width_of
from errshape.report.figures.ticks import set_ticks
from errshape.report.labels import plain
from errshape.report.lettering import fitted_text, font_size, widest
from errshape.report.style import INK, Look, key_of
from errshape.report.terms import title

# With more systems than this, the bars of their intervals would hide the curves.
MOST_WITH_BARS = 6
SHARES = {0: "0", 0.5: "0.5", 1: "1"}


def accuracy_curves(table: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """Accuracy rows of ``curves``: a panel for each ``name``."""
    parts = list(table.groupby("name", sort=False))
    axes, lines = panels(figure, len(parts), 3 if len(parts) <= 9 else 4, "Accuracy")
    across = -(-len(parts) // lines)
    room = (width_of(figure) - 0.5) / across - 0.15
    names = fitted_text(table["name"], room, font_size("axes.titlesize"))
    for ax, (name, rows) in zip(axes, parts, strict=True):
        _against_level(rows, looks, ax, room)
        ax.set(title=plain(names[str(name)]), ylim=(0, 1.03))
        set_ticks(ax.yaxis, SHARES)
    return 1.65 * lines + 0.2 + legend(figure, key_of(set(table["system"]), looks))


def level_curves(table: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """One series' rows of ``curves``: a panel for each measure."""
    parts = list(table.groupby("measure", sort=False))
    axes, lines = panels(figure, len(parts))
    conditions = table.drop_duplicates("condition")
    for ax, (measure, rows) in zip(axes, parts, strict=True):
        _against_level(
            rows, looks, ax, width_of(figure) / -(-len(parts) // lines) - 0.5, conditions
        )
        ax.set_xlabel("Level" if table["level"].notna().all() else "Condition")
        _scale(ax, str(measure))
    return 2.1 * lines + legend(figure, key_of(set(table["system"]), looks))


def accuracy_matched(table: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """One series' rows of ``curves``, each with its block's ``accuracy``: a panel a measure."""
    parts = list(table.groupby("measure", sort=False))
    axes, lines = panels(figure, len(parts))
    for ax, (measure, rows) in zip(axes, parts, strict=True):
        _draw(rows.assign(x=rows["accuracy"]), looks, ax, joined=rows["level"].notna().all())
        ax.set(xlabel="Accuracy", xlim=(-0.02, 1.02))
        set_ticks(ax.xaxis, SHARES)
        _scale(ax, str(measure))
    return 2.1 * lines + legend(figure, key_of(set(table["system"]), looks))


def _scale(ax: Axes, measure: str) -> None:
    unit = MEASURES[measure].unit
    ax.set_title(title(measure) + f" ({unit})" * bool(unit))
    ax.update_datalim([(0, 0), (0, measure == "accuracy")], updatex=False)
    ax.locator_params(axis="y", nbins=5)
    ax.autoscale_view(scalex=False)


def _against_level(
    rows: pd.DataFrame,
    looks: Mapping[str, Look],
    ax: Axes,
    inches: float,
    conditions: pd.DataFrame | None = None,
) -> None:
    """Conditions without an order get points, side by side, and no lines."""
    conditions = (rows if conditions is None else conditions).drop_duplicates("condition")
    size = font_size("xtick.labelsize")
    if ordered := conditions["level"].notna().all():
        conditions = conditions.sort_values("level")
        places = _places(conditions["level"].to_numpy())
        names = [
            f"{level:g}".replace("inf", "∞").replace("-", "\N{MINUS SIGN}")
            for level in conditions["level"]
        ]
        x = rows["condition"].map(dict(zip(conditions["condition"], places, strict=True)))
    else:
        places = (np.arange(len(conditions)) + 0.5) / len(conditions)
        names = list(
            fitted_text(conditions["condition"], max(inches / len(places), 0.7), size).values()
        )
        order = pd.Index([name for name in looks if name in set(rows["system"])])
        shift = (order.get_indexer(rows["system"]) + 0.5) / len(order) - 0.5
        x = places[pd.Index(conditions["condition"]).get_indexer(rows["condition"])]
        x = x + 0.6 * shift / len(places)
    _draw(rows.assign(x=x), looks, ax, joined=ordered)
    turned = not ordered and widest(names, size) > inches / len(places)
    widths = [0.1 if turned else widest([name], size) + 0.05 for name in names]
    kept = [0]
    for at in range(1, len(places)):
        if (places[at] - places[kept[-1]]) * inches >= (widths[at] + widths[kept[-1]]) / 2:
            kept.append(at)
    set_ticks(ax.xaxis, {places[at]: plain(names[at]) for at in kept})
    ax.xaxis.set_tick_params(labelrotation=90 * turned)
    ax.set_xlim(-0.04, 1.04)


def _places(levels: Floats) -> Floats:
    """From 0 to 1, on the linear or the logarithmic scale, whichever spaces the levels more evenly.

    An infinite level has no place on either, so the levels then stand in equal steps.
    """
    if len(levels) < 2 or not np.isfinite(levels).all():
        return np.linspace(0, 1, len(levels))
    scales = [levels, np.log(levels)] if levels[0] > 0 else [levels]
    return min(((each - each[0]) / np.ptp(each) for each in scales), key=lambda x: np.diff(x).std())


def _draw(rows: pd.DataFrame, looks: Mapping[str, Look], ax: Axes, *, joined: bool) -> None:
    whose = rows["system"].to_numpy()
    systems = [name for name in looks if name in set(whose)]
    x, value, low, high = (rows[name].to_numpy(float) for name in ("x", "value", "low", "high"))
    if few := len(systems) <= MOST_WITH_BARS:
        ax.vlines(x, low, high, colors=[looks[n].colour for n in whose], linewidth=0.6, alpha=0.6)
    # The reference comes first among the looks, and is drawn last.
    for name in reversed(systems):
        look, scale = looks[name], 0.7 if few else 0.5
        width = 1.5 if look.colour == INK else 0.8
        style = look.curve(scale, width) if joined else look.points(scale + 0.15)
        ax.plot(x[whose == name], value[whose == name], **style)
