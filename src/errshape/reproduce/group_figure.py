"""The paper's Figures 2 and 5: each group's blocks, tested against the people's."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from errshape.report.figures.sheet import ABOVE, BELOW, EDGE, Sheet
from errshape.report.lettering import widest
from errshape.report.style import INK, Look, styled
from errshape.reproduce.claims import row_of
from errshape.reproduce.people_and_networks import MEASURES

ROW = 0.3
MARK = 0.36
STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
READING = (
    "A point is a block, and a box holds the median and quartiles. Rank-sum tests against the "
    "people, corrected for false discoveries: * q < 0.05, ** q < 0.01, *** q < 0.001."
)


@styled()
def groups_against_people(
    blocks: pd.DataFrame, tests: pd.DataFrame, looks: Mapping[str, Look], measures: Sequence[str]
) -> Figure:
    """A panel per measure, and in it a row per ``group`` of the blocks, in the looks' order."""
    members = dict(iter(blocks.groupby("group")))
    names = [name for name in looks if name in members]
    sheet, height = Sheet(), ROW * len(names)
    left = widest(looks[name].label for name in names) + 3 * EDGE
    step = (sheet.width - left) / len(measures)
    for row, name in enumerate(names):
        sheet.text(left - 2 * EDGE, ABOVE + (row + 0.5) * ROW, looks[name].label, ha="right")
    for column, measure in enumerate(measures):
        ax = sheet.axes(left + column * step, ABOVE, step - MARK - 2 * EDGE, height)
        for row, name in enumerate(names):
            values = members[name][measure].dropna().to_numpy()
            if not len(values):
                continue
            # Steps of the golden ratio spread the points evenly, with no random draw.
            heights = row + 0.7 * (np.arange(len(values)) * 0.618034 % 1 - 0.5)
            colour = (looks[name].colour, 0.5 if len(values) < 300 else 0.25)
            ax.plot(values, heights, "o", color=colour, markersize=2.2, markeredgewidth=0)
            low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
            box = row + 0.27 * np.array([-1, -1, 1, 1, -1])
            ax.plot([low, high, high, low, low], box, color=INK, linewidth=0.6)
            ax.plot([median, median], box[1:3], color=INK, linewidth=1.4)
            mark = _mark(row_of(tests, measure=measure, group=name)["q"])
            sheet.text(left + (column + 1) * step - MARK - EDGE, ABOVE + (row + 0.5) * ROW, mark)
        ax.set(xlabel=MEASURES[measure], ylim=(len(names) - 0.5, -0.5), yticks=[])
    sheet.cursor = ABOVE + height + BELOW
    return sheet.finish()


def _mark(q: float) -> str:
    if np.isnan(q):
        return ""
    return next((stars for level, stars in STARS.items() if q < level), "n.s.")
