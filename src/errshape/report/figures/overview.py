"""One figure for a lone confusion matrix."""

from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from errshape.report.figures.confusions import confusion_maps
from errshape.report.figures.estimates import draw_noise
from errshape.report.figures.geometry import draw_frontiers
from errshape.report.figures.heat import stack_maps
from errshape.report.figures.sheet import Sheet
from errshape.report.style import Look, styled
from errshape.results import BlockResult


@styled()
def overview(block: pd.Series, arrays: BlockResult, look: Look) -> Figure:
    """Errors and asymmetry, then the test against noise and the frontier where they exist."""
    assert arrays.confusion is not None
    sheet, letters = Sheet(), iter("abcd")
    maps = confusion_maps({"": arrays.confusion.proportions}, arrays.confusion.labels, None)
    stack_maps(sheet, [replace(each, title=f"({next(letters)}) {each.title}") for each in maps])
    sheet.cursor += 0.05
    tested, curve = pd.notna(block.get("asymmetry_null")), arrays.frontier
    count = tested + (curve is not None)
    axes = sheet.panels(count, 1.7, right=sheet.width / 2 * (count == 1)) if count else []
    if tested:
        draw_noise(axes[0], block, look)
        axes[0].set_title(f"({next(letters)}) Asymmetry against sampling noise")
    if curve is not None:
        draw_frontiers(axes[-1], [(replace(look, marker=""), curve.distortion, curve.rate)])
        axes[-1].set_title(f"({next(letters)}) Rate\N{EN DASH}distortion frontier")
    return sheet.finish()
