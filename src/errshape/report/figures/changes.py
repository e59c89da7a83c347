"""The change in accuracy between two versions: overall, and in each class and slice."""

import pandas as pd

from errshape.report.figures.estimates import draw_estimates
from errshape.report.figures.panels import AnyFigure, legend, row_panels
from errshape.report.style import COLOURS, GREY, INK, Look
from errshape.uncertainty import LEVEL


def changes(table: pd.DataFrame, figure: AnyFigure) -> float:
    """Rows of a diff's ``changes``, each with a ``label``."""
    shown = (table["q"] < LEVEL).to_numpy()
    colours = [COLOURS[0] if clear else GREY for clear in shown]
    rows = {
        str(at): Look(*look)
        for at, look in enumerate(zip(colours, "o" * len(table), table["label"], strict=True))
    }
    (ax,), height = row_panels(figure, rows.values(), 1)
    points = 100 * table[["change", "low", "high"]].set_axis(list(rows))
    ax.axvline(0, color=INK, linewidth=0.6)
    draw_estimates(points.rename(columns={"change": "value"}), rows, ax, filled=shown)
    ax.set_xlabel("New less old, in points")
    entries = [
        Look(COLOURS[0], "o", "Shown to change"),
        Look(GREY, "o", "No change shown", filled=False),
    ]
    return height + legend(figure, entries)
