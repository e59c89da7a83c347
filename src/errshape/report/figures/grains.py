"""Accuracy, information and the profile at each grouping of the classes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from errshape.report.figures.curves import level_curves
from errshape.report.figures.panels import AnyFigure, draw_markers, legend, members, row_panels
from errshape.report.style import GREY, Look, key_of, palette
from errshape.report.terms import title
from errshape.study.class_map import FINEST


def grains_by_condition(table: pd.DataFrame, figure: AnyFigure) -> float:
    """One system's rows of ``grains``, each with its ``level``: a curve for each grain."""
    looks = palette(table["grain"].unique(), FINEST)
    return level_curves(table.assign(system=table["grain"]), looks, figure)


def grains_by_system(table: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """Overall rows of ``grains``: a panel for each measure, and in it a row for each grain."""
    grains = table.drop_duplicates("grain")
    names = grains["grain"].map(lambda name: palette([name])[name].label)
    rows = [Look(GREY, "", f"{n} ({k})") for n, k in zip(names, grains["classes"], strict=True)]
    parts, systems = list(table.groupby("measure", sort=False)), table["system"].nunique()
    axes, height = row_panels(figure, rows, len(parts), max(1.2, 0.3 * systems))
    shifts = (np.arange(systems) - (systems - 1) / 2) * 0.7 / max(systems, 2)
    order = [look for look, _ in members(table, looks, "system")]
    for ax, (measure, part) in zip(axes, parts, strict=True):
        ax.set_title(title(str(measure)), size="medium")
        for look, own in members(part, looks, "system"):
            places = pd.Index(grains["grain"]).get_indexer(own["grain"]) + shifts[order.index(look)]
            ax.hlines(places, own["low"], own["high"], colors=look.colour, linewidth=0.8)
            draw_markers(own["value"], places, [look] * len(own), ax, 0.7)
        if (part["other"] != "").any():
            ax.axvline(0, color=GREY, linewidth=0.7)
    return height + legend(figure, key_of(set(table["system"]), looks))
