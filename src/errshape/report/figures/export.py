"""A drawing as a journal wants it: in errshape's style, with no bitmap."""

import atexit
import io
import re
import shutil
import tempfile
from functools import cache
from typing import NamedTuple

import numpy as np
from fontTools import subset
from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import findfont
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from errshape.report.figures.panels import Drawing
from errshape.report.figures.ticks import fix_ticks
from errshape.report.highlight import Highlight
from errshape.report.lettering import add_fonts, all_truetype, spell_out_missing
from errshape.report.style import FONT, WIDTH, styled

COMMON = {*map(chr, range(0x180)), *"κλ₀₁…→∞“”\N{MINUS SIGN}\N{EN DASH}\N{PRIME}"}
POINTS = 72
GRID = 2**13
"""The layout's last digits differ from run to run, so panels are rounded to so many steps."""
_SHAPES = re.compile(rb'<path d="[^"]*|<use [^>]*')
_NEEDLESS = re.compile(rb"(?<=\.\d\d)\d+| (?=\n)")


class Files(NamedTuple):
    svg: bytes
    pdf: bytes
    even: bytes
    """The SVG with no system standing out, since the page lets its reader choose one."""
    row_names: tuple[float, float]
    """The shares of the width left of all panels, and of the height down to the lowest's foot."""


@styled()
def svg_and_pdf(
    drawing: Drawing, width: float = WIDTH, highlight: Highlight | None = None
) -> Files:
    figure, complete = laid_out(drawing, width)
    # The viewer of an SVG supplies the characters that our fonts lack; that of a PDF cannot.
    printable = figure if complete else laid_out(drawing, width, spelled=True)[0]
    svg = even = _svg(figure)
    if highlight is not None and highlight.chosen:
        for each in {figure, printable}:
            highlight.apply(each)
        svg = _svg(figure)
    with rc_context({} if all_truetype(printable) else {"pdf.fonttype": 3}):
        pdf = _saved(printable, "pdf", CreationDate=None)
    panels = Bbox.union([ax.bbox for ax in figure.axes if ax.get_label() != "<colorbar>"])
    row_names = panels.x0 / figure.bbox.width, 1 - panels.y0 / figure.bbox.height
    return Files(svg, pdf, even, row_names)


def _saved(figure: Figure, kind: str, **metadata: None) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, metadata=metadata)
    return file.getvalue()


def _svg(figure: Figure) -> bytes:
    # A hundredth of a point is as exact as shapes need be, and saves a third of the file.
    return _SHAPES.sub(lambda shape: _NEEDLESS.sub(b"", shape[0]), _saved(figure, "svg", Date=None))


def laid_out(
    drawing: Drawing, width: float = WIDTH, *, spelled: bool = False
) -> tuple[Figure, bool]:
    """The figure with its layout fixed, and whether the fonts have all its characters."""
    # The sides keep some room, since a browser may draw text a little wider.
    engine = ConstrainedLayoutEngine(rect=(0.008, 0, 0.988, 1))
    figure = Figure((width, width), POINTS, layout=engine)
    FigureCanvasSVG(figure)
    figure.set_figheight(drawing(figure))
    fix_ticks(figure.axes)
    missing = add_fonts(figure)
    if spelled:
        spell_out_missing(figure, missing)
    for text in figure.findobj(Text):
        if COMMON.issuperset(text.get_text()):
            text.get_fontproperties().set_file(_common_font())
    # The layout can cut off the labels of a square panel, so it becomes square afterwards.
    squares = [ax for ax in figure.axes if ax.get_aspect() == 1]
    for ax in squares:
        ax.set_aspect("auto")
    engine.execute(figure)
    figure.set_layout_engine(None)
    for ax in squares:
        ax.set_aspect(1)
    for ax in figure.axes:
        ax.set_position(Bbox(np.round(ax.get_position(original=True).get_points() * GRID) / GRID))
        ax.patch.set_visible(False)
        for image in list(ax.images):
            ax.add_collection(_as_shapes(image), autolim=False)
            image.remove()
    for part in figure.findobj(SubFigure):
        part.bbox_relative.set_points(np.round(part.bbox_relative.get_points() * GRID) / GRID)
    return figure, not missing


@cache
def _common_font() -> str:
    """A file of our font with only the common characters: the whole takes 0.1 s to embed."""
    options = subset.Options(glyph_names=True, name_IDs=["*"], notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    cutter, folder = subset.Subsetter(options), tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    cutter.populate(text="".join(COMMON))
    with subset.load_font(findfont(FONT), options) as font:
        cutter.subset(font)
        font.save(path := f"{folder}/common.ttf")
    return path


def _as_shapes(image: AxesImage) -> PathCollection:
    """A heat map's cells, with one path for each colour, which keeps a file small."""
    pixels = image.to_rgba(np.ma.asarray(image.get_array()), bytes=True)
    colours, shades = np.unique(pixels.reshape(-1, 4).view(np.uint32), return_inverse=True)
    cells = np.indices(pixels.shape[:2]).reshape(2, -1).T[:, None, ::-1] - 0.5
    squares = cells + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    fills = colours.view(np.uint8).reshape(-1, 4) / 255
    shown = np.flatnonzero(fills.min(axis=1) < 1)
    paths = [Path.make_compound_path_from_polys(squares[shades.ravel() == each]) for each in shown]
    # A hairline of the same colour closes the seams that viewers leave between shapes.
    return PathCollection(paths, color=fills[shown], linewidths=0.15, clip_on=False)
