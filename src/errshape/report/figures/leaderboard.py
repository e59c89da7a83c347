"""The leaderboard, and shape bias by class."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes

from errshape.report.figures.estimates import draw_estimates
from errshape.report.figures.panels import AnyFigure, legend, name_rows, row_panels
from errshape.report.style import INK, PALE, Look
from errshape.report.terms import title


def leaderboard_scores(
    table: pd.DataFrame,
    looks: Mapping[str, Look],
    measures: Sequence[str],
    reference: str,
    highlight: Collection[str],
    figure: AnyFigure,
) -> float:
    """A panel for each measure, with a line at the reference's own value."""
    table = table.set_index("system")
    rows = {name: looks[name] for name in table.index}
    axes, height = row_panels(figure, rows.values(), len(measures))
    for ax, measure in zip(axes, measures, strict=True):
        part = table[[measure, f"{measure}_low", f"{measure}_high"]]
        ax.set_title(title(measure), size="medium")
        for row in table.index.get_indexer(list(highlight)):
            ax.axhspan(row - 0.5, row + 0.5, color=looks[table.index[row]].colour, alpha=0.15, lw=0)
        ax.axvline(table[measure][reference], color=INK, linewidth=0.6, linestyle=":")
        draw_estimates(part.set_axis(["value", "low", "high"], axis=1), rows, ax)
        ax.update_datalim([(0, 0)])
    return height


def shape_bias_of_classes(
    table: pd.DataFrame, looks: Mapping[str, Look], shown: Sequence[str], figure: AnyFigure
) -> float:
    """A row for each shape. The ``shown`` systems have intervals, and the others are pale."""
    rest = table[~table["system"].isin(shown)]
    order = table.groupby("shape")["value"].mean().sort_values(ascending=False).index
    ax: Axes = figure.add_subplot()
    name_rows(ax, list(order))
    others = Look(PALE, "o", "Other systems")
    ax.plot(rest["value"], order.get_indexer(rest["shape"]), **others.points(0.6))
    for place, system in enumerate(shown):
        own, rows = table[table["system"] == system], dict.fromkeys(order, looks[system])
        shift = 0.6 * (place + 0.5) / len(shown) - 0.3
        draw_estimates(own.set_index("shape"), rows, ax, shift=shift)
    ax.set(xlim=(-0.02, 1.02), xlabel="Shape bias: 0 always follows the texture, and 1 the shape")
    entries = [looks[system] for system in shown] + [others] * bool(len(rest))
    return 0.6 + len(order) * (0.14 + 0.03 * len(shown)) + legend(figure, entries)
