import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from functools import partial

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from errshape.report.figures.confusions import confusion_maps
from errshape.report.figures.estimates import ranking
from errshape.report.figures.export import laid_out, svg_and_pdf
from errshape.report.figures.heat import heat_maps
from errshape.report.lettering import add_fonts
from errshape.report.style import WIDTH, palette, styled
from tests.reference_data import ROOT
from tests.report.studies import outside

SHARES = np.array([[0.8, 0.2, 0.0], [0.05, 0.9, 0.05], [0.0, 0.48, 0.52]])
IN_NO_FONT = "\U0010fffc\U0010fffd"


def maps(labels, systems=("",), shares=SHARES):
    return partial(heat_maps, confusion_maps(dict.fromkeys(systems, shares), labels))


def words(ax):
    return [text.get_text() for text in ax.texts]


def ranked(count):
    names = [f"net-{index:02}" for index in range(count)]
    values = np.linspace(0.9, 0.1, count)
    table = pd.DataFrame({"system": names, "value": values, "low": values - 0.1, "high": 1.0})
    table = table.assign(measure="O1", rank=range(count), tied_with_best=values > 0.8, ceiling=0.95)
    return partial(ranking, table[::-1], palette(names), ["O1"])


def test_a_small_matrix_prints_each_value_in_its_cell():
    maps("abc")(figure := Figure(layout="constrained"))
    printed = {text.get_position(): text.get_text() for text in figure.axes[0].texts[6:]}
    assert len(printed) == 6
    assert (printed[1, 0], printed[1, 2], printed[0, 2]) == ("0.20", "0.48", "0.00")


def test_each_of_many_maps_has_its_own_labels():
    labels, systems = [f"class {index}" for index in range(16)], list("abcdefg")
    errors, _ = confusion_maps(dict.fromkeys(systems, np.full((16, 16), 1 / 16)), labels)
    heat_maps([errors], figure := Figure((WIDTH, 5), layout="constrained"))
    assert [words(ax) for ax in figure.axes if ax.images] == [labels * 2] * len(systems)


def test_saved_cells_have_the_places_and_colours_of_the_image():
    with styled():
        maps("abc")(drawn := Figure(layout="constrained"))
        (shapes,) = laid_out(maps("abc"))[0].axes[0].collections
    image = drawn.axes[0].images[0]
    for (row, column), _ in np.ndenumerate(SHARES):
        under = [path.contains_point((column, row)) for path in shapes.get_paths()]
        (colour,) = shapes.get_facecolor()[under] if any(under) else [(1, 1, 1, 1)]
        assert colour == pytest.approx(image.to_rgba(image.get_array())[row, column], abs=0.005)


def test_a_ranking_gives_each_system_its_row_and_own_look_between_zero_and_the_ceiling():
    ranked(26)(figure := Figure(layout="constrained"))
    (ax,) = figure.axes
    assert words(ax) == [f"net-{index:02}" for index in range(26)]
    assert [line.get_xdata()[0] for line in ax.lines] == [0, 0.95]
    marks = ax.collections[-1]
    np.testing.assert_allclose(marks.get_offsets(), np.c_[np.linspace(0.9, 0.1, 26), range(26)])
    assert len(np.unique(marks.get_edgecolor(), axis=0)) == 26
    assert (marks.get_facecolor() == 1).all(axis=1).tolist() == [False] * 4 + [True] * 22


def test_figures_draw_on_a_users_subfigures_in_the_users_style():
    with mpl.rc_context({"font.family": "serif", "ytick.labelsize": 13}):
        figure = Figure((12, 4), layout="constrained")
        left, right = figure.subfigures(1, 2)
        ranked(3)(left)
        maps("abc")(right)
        figure.draw_without_rendering()
    name = left.axes[0].texts[0]
    assert (name.get_fontfamily(), name.get_size()) == (["serif"], 13)
    assert left.legends[0].get_window_extent().x1 < left.bbox.x1 < right.subfigs[0].axes[0].bbox.x0


@pytest.mark.parametrize("stem", ["Animalia_Chordata_Aves_Setophaga_", "猫" * 30, IN_NO_FONT * 9])
def test_long_class_names_stay_distinct_and_on_the_page(stem):
    drawing = maps([stem + end for end in ("petechia", "coronata", "magnolia")])
    assert outside(drawing) == []
    svg, pdf, *_ = svg_and_pdf(drawing)
    assert sum("petechia" in text for text in ElementTree.fromstring(svg).itertext()) == 4
    assert b"/MediaBox [ 0 0 518.4 " in pdf


def test_a_character_comes_from_any_font_that_has_it_or_is_spelled_out():
    # Of the fonts that come with matplotlib, only STIX has this script letter.
    label = (figure := Figure()).text(0, 0, "\N{MATHEMATICAL SCRIPT CAPITAL A}")
    assert add_fonts(figure) == set()
    assert len(label.get_fontfamily()) == 2
    figure.draw_without_rendering()
    with styled():
        spelled, complete = laid_out(maps([*IN_NO_FONT, "c"]), spelled=True)
    assert not complete
    assert words(spelled.axes[0])[:3] == ["[U+10FFFC]", "[U+10FFFD]", "c"]


def test_another_process_draws_the_same_bytes():
    drawn = "svg_and_pdf(maps('abc', 'xyz'))"
    program = f"from tests.report.test_figures import *; print({drawn})"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=ROOT)
    assert printed.strip() == str(svg_and_pdf(maps("abc", "xyz")))
