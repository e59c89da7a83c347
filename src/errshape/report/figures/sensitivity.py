"""How far the frontier's area moves with the prior."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from errshape.report.figures.estimates import draw_estimates, named_rows
from errshape.report.figures.sheet import Sheet
from errshape.report.style import INK, Look, styled


@styled()
def prior_sensitivity(table: pd.DataFrame, looks: Mapping[str, Look], *, by: str) -> Figure:
    """The median and the middle half of each group's ``auc_change``, by ``rate`` and ``factor``."""
    names = [name for name in looks if (table[by] == name).any()]
    rates = list(table.groupby("rate", sort=False))
    sheet = Sheet()
    pitch = 0.23 if len(names) <= 12 else 0.16
    axes = named_rows(sheet, [looks[name] for name in names], len(rates), pitch)
    for ax, (rate, part) in zip(axes, rates, strict=True):
        ax.axvline(0, color=INK, linewidth=0.6)
        ax.set(title=f"{str(rate).capitalize()} rate", xlabel="Change in area (%)")
        changes = part.groupby([by, "factor"])["auc_change"].quantile([0.25, 0.5, 0.75]).unstack()
        changes = (100 * changes).set_axis(["low", "value", "high"], axis=1).reset_index()
        stronger = changes["factor"] > 1
        rows = changes[by].map(names.index) + np.where(stronger, 0.2, -0.2)
        draw_estimates(ax, rows, changes, [looks[name] for name in changes[by]], stronger)
    weakest, strongest = table["factor"].agg(["min", "max"])
    sheet.legend(
        [(f"Rate times {weakest:g}", INK, False), (f"Rate times {strongest:g}", INK, True)]
    )
    return sheet.finish()
