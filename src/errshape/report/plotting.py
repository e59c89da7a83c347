"""Draw a result in the user's own matplotlib figure, with the report's own drawing functions."""

from collections.abc import Mapping
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure

from errshape.data import Confusion, listed
from errshape.errors import InputError
from errshape.ratedistortion import CostFit, Frontier
from errshape.report.figures import heat
from errshape.report.figures.behaviour import signature_scale
from errshape.report.figures.confusions import BINS, MOST_WHOLE, share_maps, whole_maps
from errshape.report.figures.estimates import draw_bars
from errshape.report.figures.geometry import FRONTIER_AXES, draw_blocks
from errshape.report.figures.heat import DIVERGING, SEQUENTIAL, Maps, Scale, reach
from errshape.report.figures.ladder import draw_ladder
from errshape.report.figures.panels import AnyFigure, key, width_of
from errshape.report.first_screen import AT_A_GLANCE
from errshape.report.highlight import Highlight
from errshape.report.labels import plain, slug
from errshape.report.lettering import add_fonts, font_size
from errshape.report.page import plots
from errshape.report.style import COLOURS, TICK_SIZE
from errshape.report.terms import title
from errshape.report.topics.consistency import one_panel
from errshape.report.view import Names, View
from errshape.results import Results
from errshape.signatures import Consistency, Signature
from errshape.signatures.method import OBJECT_LEVEL

Drawable = Confusion | CostFit | Frontier | Signature | Consistency | Results


def plot(
    result: Drawable,
    ax: Axes | Figure | SubFigure | None = None,
    *,
    asymmetry: bool = False,
    kind: str | None = None,
    systems: Names | None = None,
    experiment: str | None = None,
    highlight: Names | None = None,
) -> Axes:
    """Draw a result as one panel, or any figure of the report, in the current matplotlib style.

    Parameters
    ----------
    result
        A `Confusion` or a `CostFit` is drawn as a heat map, a `Frontier` as a curve, a `Signature`
        as bars or a heat map, and a `Consistency` as bars for its value and its terms. `Results`
        give consistency with the reference from objects to images; without a reference, breadth
        against strength; and for a lone block, its matrix.
    ax
        The axes, figure or subfigure to draw on. By default, a new pyplot figure. A figure of the
        report has axes of its own, which take the place of those that are given.
    asymmetry
        For a `Confusion` or a `CostFit`, draw the matrix minus its transpose.
    kind
        For `Results`, a figure of the report by the name of its file, such as ``"ranking"``.
    systems, experiment
        For `Results`, draw only these systems or groups, beside the reference, or this experiment.
        The numbers stay those of the whole analysis.
    highlight
        For `Results`, the systems that stand out. By default, those that `analyze` was given.

    Returns
    -------
    Axes
        The axes that were drawn on, or the first of several. Save the picture with
        ``ax.get_figure(root=True).savefig(path)``.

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
    if isinstance(result, Results):
        view = View(result, systems=systems, experiment=experiment, highlight=highlight)
        if kind is not None:
            return _of_the_report(view, kind, ax, one_experiment=experiment is not None)
    elif any(option is not None for option in (kind, systems, experiment, highlight)):
        raise InputError("kind, systems, experiment and highlight apply to Results.")
    if not isinstance(ax, Axes):
        ax = (ax or _new_figure()).add_subplot()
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
            _results(ax, view)
            Highlight(view.looks, view.highlight).apply(ax)
    add_fonts(ax)
    return ax


def _new_figure(width: float | None = None) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, width) if width else None, layout="constrained")


def _of_the_report(
    view: View, kind: str, place: Axes | AnyFigure | None, *, one_experiment: bool
) -> Axes:
    kinds = {each.name: each for each in plots(view)}
    if one_experiment and view.reference is not None:
        kinds.pop(AT_A_GLANCE, None)  # It would be another figure than the report's.
    wanted = kinds.get(slug(str(kind)))
    if wanted is None:
        where = "One experiment of these results gives" if one_experiment else "These results give"
        chosen = " for these `systems=`; a group is drawn only as a whole" * view.chose_systems
        raise InputError(f"{where} no figure '{kind}'{chosen}. The kinds are {listed(kinds, 60)}.")
    if place is None:
        # Larger text needs a larger figure.
        scale = max(1, font_size("ytick.labelsize") / TICK_SIZE)
        figure: AnyFigure = (new := _new_figure(scale * wanted.width))
        new.set_figheight(scale * wanted.draw(new))
    else:
        figure = _in_place_of(place) if isinstance(place, Axes) else place
        root = figure.get_figure(root=True)
        if root is not None and root.get_layout_engine() is None:
            root.set_layout_engine("constrained")
        wanted.draw(figure)
    add_fonts(figure)
    Highlight(view.looks, view.highlight).apply(figure)
    return next(iter(figure.findobj(Axes)))


def _in_place_of(ax: Axes) -> AnyFigure:
    figure, place = ax.figure, ax.get_subplotspec()
    if place is None:
        raise InputError("Give a figure of the report a subplot, a subfigure or a figure to fill.")
    ax.remove()
    return figure.add_subfigure(place) if place.get_geometry()[:2] != (1, 1) else figure


def _square(ax: Axes, result: Confusion | CostFit, asymmetry: bool) -> None:
    # Red is the easier direction in both kinds.
    names, signed = result.labels, DIVERGING
    if isinstance(result, CostFit):
        scale = Scale("Cost (nats)", 0, reach([result.cost]), SEQUENTIAL.reversed())
        maps, signed = Maps("", {"": result.cost}, names, names, scale), DIVERGING.reversed()
    elif len(names) > BINS:
        # Single cells would be smaller than a pixel, and the map would look blank.
        maps = whole_maps({"": result.proportions}, names)
        maps = replace(maps, scale=replace(maps.scale, label="Errors, with classes binned"))
    else:
        maps = share_maps("", {"": result.proportions}, names)
    if asymmetry:
        gaps, label = maps.matrices[""] - maps.matrices[""].T, maps.scale.label
        scale = Scale(f"{label},\nless the reverse", -reach([gaps]), reach([gaps]), signed)
        maps = replace(maps, matrices={"": gaps}, scale=scale)
    _with_colour_bar(ax, maps)


def _signature(ax: Axes, signature: Signature) -> None:
    values, scale = signature.values, signature_scale(signature.metric, signature.values)
    names, what = signature.rows, "Object" if signature.metric in OBJECT_LEVEL else "Image"
    if values.ndim == 2:
        maps = Maps("", {"": values}, names, signature.columns, scale, what, "Distractor")
        _with_colour_bar(ax, maps)
    else:
        ax.bar(range(len(values)), values, 0.8 if len(values) <= MOST_WHOLE else 1)
        size, _, labels = heat.spaced_labels(names[:1], names, 1, width_of(ax))
        _ticks(ax.xaxis, labels, size, 90 * (max(map(len, names)) > 2))
        ax.set(xlabel=what, ylabel=scale.label)
    ax.set_title(title(signature.metric))


def _with_colour_bar(ax: Axes, maps: Maps) -> None:
    # The colour bar takes a fifth of the width.
    wide, high = 0.8 * width_of(ax), ax.bbox.height / ax.figure.dpi
    if maps.rows == maps.columns:
        wide = high = min(wide, high)
    heat.heat_map(maps, "", ax, (wide, high), _ticks)
    heat.colour_bar(maps.scale, [ax], shrink=0.8)
    ax.set(xlabel=maps.column_title, ylabel=maps.row_title)


def _ticks(axis: Axis, names: Mapping[float, str], size: float, turn: int) -> None:
    """Names as real ticks, which the user can restyle or replace."""
    axis.set_ticks([*names], [*map(plain, names.values())], size=size, rotation=turn, usetex=False)


def _consistency(ax: Axes, found: Consistency) -> None:
    terms = {
        "Consistency": found.value,
        "Raw correlation": found.raw,
        "Reliability": found.reliability,
        "Reference's reliability": found.reference_reliability,
    }
    draw_bars(terms, "Consistency", [found.low, found.high], COLOURS[0], ax)
    ax.set(title=title(found.metric), xlabel="Correlation")


def _results(ax: Axes, view: View) -> None:
    blocks = view.table("blocks", "breadth", "strength")
    if view.rungs is not None:
        looks = draw_ladder(*one_panel(view), view.looks, ax)
        ax.set_ylabel(plain(f"Consistency with {view.looks[str(view.reference)].label}"))
    elif blocks is not None and len(view.blocks) > 1:
        looks = draw_blocks(blocks, view.looks, ax)
    elif len(view.blocks) == 1 and (confusion := view.results.arrays[0].confusion) is not None:
        _square(ax, confusion, asymmetry=False)
        return
    else:
        raise InputError(
            "These results have no consistency and no asymmetry to draw. "
            "Plot one block's matrix: plot(results.block(system).confusion)."
        )
    key(ax, looks, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
