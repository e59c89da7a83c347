"""The report of an analysis."""

from pathlib import Path

from errshape.parallel import Workers
from errshape.report.document import Document, write_document
from errshape.report.sections.asymmetry import asymmetry
from errshape.report.sections.behaviour import behaviour
from errshape.report.sections.browser import browser
from errshape.report.sections.geometry import geometry
from errshape.report.sections.inputs import inputs
from errshape.report.sections.likeness import likeness
from errshape.report.sections.methods import methods
from errshape.report.sections.summary import summary
from errshape.report.view import View
from errshape.report.wording import counted
from errshape.results import Results

SECTIONS = (summary, likeness, asymmetry, behaviour, geometry, browser, inputs, methods)


def write_report(results: Results, folder: str | Path, workers: Workers | None = None) -> Path:
    """Write ``report.html`` and ``figures/`` into a folder, and return the page's path."""
    view = View(results)
    sections = [section(view) for section in SECTIONS]
    return write_document(Document(_title(view), sections, _extent(view)), folder, workers)


def _title(view: View) -> str:
    if len(view.systems) == 1:
        return f"How {view.looks[view.systems[0]].label} errs"
    if view.reference is None:
        return f"How {len(view.systems):,} systems err"
    others = len(view.others)
    who = f"{view.looks[view.others[0]].label} errs" if others == 1 else f"{others:,} systems err"
    return f"How {who}, against {view.looks[view.reference].label}"


def _extent(view: View) -> str:
    blocks = view.blocks
    fewest, most = blocks["classes"].agg(["min", "max"])
    sizes = {
        "experiment": len(view.experiments),
        "block": len(blocks),
        "trial": blocks["trials"].sum(),
    }
    parts = [counted(size, noun) for noun, size in sizes.items() if size > 1]
    classes = ("up to " if fewest < most else "") + counted(most, "class", "classes")
    return " · ".join([*parts, classes])
