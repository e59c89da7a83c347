"""The width of an interval and the power, against the size of a study."""

import textwrap

import pandas as pd

from errshape.report.figures.panels import AnyFigure, legend, panels
from errshape.report.labels import plain
from errshape.report.style import GREY, palette

USUAL_POWER = 0.8


def precision(table: pd.DataFrame, difference: float, figure: AnyFigure) -> float:
    """Rows of ``plan``: a column of panels for each ``label``, and a line for each ``subjects``."""
    parts, sizes = list(table.groupby("label", sort=False)), table["images_per_class"].unique()
    looks = palette(map(str, table["subjects"].unique()))
    axes, _ = panels(figure, 2 * len(parts), len(parts))
    for (label, rows), above, below in zip(parts, axes, axes[len(parts) :], strict=False):
        for subjects, line in rows.groupby("subjects"):
            for ax, name in ((above, "width"), (below, "power")):
                ax.plot(line["images_per_class"], line[name], **looks[str(subjects)].curve(0.8))
        above.set_title(plain(textwrap.fill(str(label), 34, max_lines=3)).replace("\\n", "\n"))
        above.set_ylim(0, 1.08 * rows["width"].max())
        below.axhline(USUAL_POWER, color=GREY, linewidth=0.6, linestyle=":")
        below.set(xlabel="Images a class", ylim=(0, 1.04))
        for ax in (above, below) if len(sizes) <= 6 else ():
            ax.set_xticks(sizes)
    axes[0].set_ylabel("Width of the 95% interval")
    axes[len(parts)].set_ylabel(f"Power for a difference of {difference:g}")
    return 4.3 + legend(figure, looks.values(), "Subjects")
