"""Draw one result on a matplotlib axis of the user's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize, PowerNorm

from errshape.data import Confusion, Floats
from errshape.errors import InputError
from errshape.ratedistortion import CostFit, Frontier
from errshape.report.figures.confusions import BINS, MOST_WHOLE, whole_maps
from errshape.report.figures.geometry import FRONTIER_AXES, draw_blocks
from errshape.report.figures.heat import DIVERGING, SEQUENTIAL, reach, signature_scale
from errshape.report.figures.ladder import draw_ladder
from errshape.report.sections.ladder import one_panel
from errshape.report.style import COLOURS, FAINT, INK, PALE, plain, shortened
from errshape.report.terms import title
from errshape.report.view import View
from errshape.results import Results
from errshape.signatures import Consistency, Signature
from errshape.signatures.method import OBJECT_LEVEL

Drawable = Confusion | CostFit | Frontier | Signature | Consistency | Results


def plot(result: Drawable, ax: Axes | None = None, *, asymmetry: bool = False) -> Axes:
    """Draw a result, and return the axis.

    A `Confusion` or a `CostFit` is a heat map, a `Frontier` a curve, a `Signature` bars or a heat
    map, and a `Consistency` its value beside its terms. `Results` give the ladder where they have
    one, otherwise breadth against strength, or the matrix of a lone block.

    Parameters
    ----------
    result
        What to draw.
    ax
        Where to draw it; on a new pyplot figure by default.
    asymmetry
        For a `Confusion` or a `CostFit`, draw the matrix minus its transpose.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = plot(Confusion([[8, 2], [1, 9]], ["cat", "dog"]), Figure().subplots())
    >>> ax.get_ylabel()
    'True class'
    """
    if not isinstance(result, Drawable):
        raise InputError(
            "plot draws a Confusion, CostFit, Frontier, Signature, Consistency or Results, not a "
            f"{type(result).__name__}. For a matrix of counts, pass Confusion(counts)."
        )
    if asymmetry and not isinstance(result, Confusion | CostFit):
        raise InputError("asymmetry=True applies to a Confusion or a CostFit.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    match result:
        case Confusion() | CostFit():
            _square(ax, result, asymmetry)
        case Frontier():
            ax.plot(result.distortion, result.rate, marker=".")
            ax.set(**FRONTIER_AXES)
        case Signature():
            _signature(ax, result)
        case Consistency():
            _consistency(ax, result)
        case Results():
            _results(ax, View(result))
    return ax


def _square(ax: Axes, result: Confusion | CostFit, asymmetry: bool) -> None:
    norm: Normalize
    names: Sequence[str] = result.labels
    if isinstance(result, Confusion):
        values, label = result.proportions, "Share of the true class's trials"
        if len(names) > BINS:
            # Single cells would be smaller than a pixel, and the map would look blank.
            merged = whole_maps({"": values}, names, None)
            values, names, label = merged.matrices[0][1], merged.rows, "Errors, with classes binned"
        colours, norm = SEQUENTIAL, PowerNorm(0.5, 0, reach([values]))
    else:
        values, label = result.cost, "Cost (nats)"
        colours, norm = SEQUENTIAL.reversed(), Normalize(0, reach([values]))
    if asymmetry:
        values, label = values - values.T, f"{label}, less the reverse"
        # Red is the easier direction in both.
        colours = DIVERGING if isinstance(result, Confusion) else DIVERGING.reversed()
        norm = Normalize(-reach([values]), reach([values]))
    _heat_map(ax, values, (names, names), label, colours, norm)
    ax.set(xlabel="Response", ylabel="True class")


def _signature(ax: Axes, signature: Signature) -> None:
    values, scale = signature.values, signature_scale(signature.metric, signature.values)
    rows = "Object" if signature.metric in OBJECT_LEVEL else "Image"
    if values.ndim == 2:
        norm = Normalize(scale.low, scale.high)
        _heat_map(ax, values, (signature.rows, signature.columns), scale.label, scale.colours, norm)
        ax.set(xlabel="Distractor", ylabel=rows)
    else:
        ax.bar(range(len(values)), values, 0.8 if len(values) <= MOST_WHOLE else 1)
        _name(ax, "x", signature.rows)
        ax.set(xlabel=rows, ylabel=scale.label)
    ax.set_title(title(signature.metric))


def _consistency(ax: Axes, found: Consistency) -> None:
    terms = {
        "Consistency": found.value,
        "Raw correlation": found.raw,
        "Reliability": found.reliability,
        "Reference's reliability": found.reference_reliability,
    }
    ax.barh(range(4), list(terms.values()), 0.6, color=[COLOURS[0], PALE, PALE, PALE])
    ax.plot([found.low, found.high], [0, 0], color=INK, marker="|")
    for row in np.flatnonzero(np.isnan(list(terms.values()))).tolist():
        ax.text(0, row, " undefined", va="center")
    ax.set_yticks(range(4), list(terms))
    ax.set(ylim=(3.6, -0.6), title=title(found.metric), xlabel="Correlation")


def _results(ax: Axes, view: View) -> None:
    blocks = view.table("blocks", "breadth", "strength")
    if view.rungs is not None:
        lines = draw_ladder(ax, *one_panel(view, view.rungs), view.looks)
        ax.set_ylabel(plain(f"Consistency with {view.looks[str(view.reference)].label}"))
    elif blocks is not None and len(view.blocks) > 1:
        lines = draw_blocks(ax, blocks, view.looks, "group")
    elif len(view.blocks) == 1 and (confusion := view.results.arrays[0].confusion) is not None:
        _square(ax, confusion, asymmetry=False)
        return
    else:
        raise InputError(
            "These results have no consistency and no asymmetry to draw. "
            "Plot one block's matrix: plot(results.block(system).confusion)."
        )
    # A legend drops a label that starts with an underscore, unless it is set afterwards.
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    legend = ax.legend(lines, ["."] * len(lines), fontsize="small", **place)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set_text(str(line.get_label()))


def _heat_map(
    ax: Axes,
    values: Floats,
    names: tuple[Sequence[str], Sequence[str]],
    label: str,
    colours: Colormap,
    norm: Normalize,
) -> None:
    square = values.shape[0] == values.shape[1]
    shades = colours.with_extremes(bad=FAINT)
    image = ax.imshow(
        values, shades, norm, aspect="equal" if square else "auto", interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.8)
    _name(ax, "y", names[0])
    _name(ax, "x", names[1])


def _name(ax: Axes, axis: str, names: Sequence[str]) -> None:
    """Label every row or column, or an even sample where they are many."""
    step, short = 1 if len(names) <= MOST_WHOLE else -(-len(names) // 20), shortened(names, 20)
    labels = [plain(short[name]) for name in names[::step]]
    turn = 90 if axis == "x" and max(map(len, labels)) > 2 else 0
    size = "x-small" if len(labels) > 16 else "small"
    ticks = ax.set_xticks if axis == "x" else ax.set_yticks
    ticks(range(0, len(names), step), labels, rotation=turn, size=size, usetex=False)
