"""Every subject's score on the two sides of a comparison."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from errshape.report.figures.panels import AnyFigure, panels, width_of
from errshape.report.labels import plain
from errshape.report.lettering import fitted_text, font_size
from errshape.report.style import INK, PALE, Look
from errshape.report.terms import title


def subject_scores(table: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """One comparison's rows of ``subject_scores``. Lines join the two phases of a subject."""
    parts, first = list(table.groupby("measure", sort=False)), table.iloc[0]
    sides, paired = [first["second"], first["first"]], first["design"] == "paired"
    axes, lines = panels(figure, len(parts), 4)
    names = fitted_text(sides, width_of(figure) / len(parts) / 2.8, font_size("xtick.labelsize"))
    for ax, (measure, rows) in zip(axes, parts, strict=True):
        wide = rows.pivot(index="subject", columns="side", values="value")[sides].to_numpy()
        if paired:
            ax.plot([0, 1], wide.T, color=PALE, linewidth=0.5)
        for at, (side, column) in enumerate(zip(sides, wide.T, strict=True)):
            values = column[np.isfinite(column)]
            look = looks.get(first["system"] or side, Look(INK, "o", ""))
            spread = 0 if paired else 0.3 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
            ax.plot(np.full(len(values), at) + spread, values, **look.points(0.6), alpha=0.8)
            ax.hlines(values.mean(), at - 0.25, at + 0.25, color=INK, linewidth=1.2)
        ax.set_xticks([0, 1], [plain(names[side]) for side in sides])
        ax.set(title=title(str(measure)), xlim=(-0.5, 1.5))
    return 2.2 * lines
