import io
import math
import xml.etree.ElementTree as ElementTree
from functools import partial
from itertools import combinations

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from errshape.report.document import (
    Document,
    Paragraph,
    Plot,
    Section,
    Table,
)
from errshape.report.figures.geometry import frontiers
from errshape.report.labels import plain, shortened, visible
from errshape.report.lettering import widest
from errshape.report.style import COLOURS, INK, Look, palette, styled
from errshape.report.wording import chance, fixed, number, percent, say
from errshape.report.writing import write_document


@given(st.text(st.sampled_from("$\\{}_^<&a猫\x00\n\u202e\ud800"), min_size=1))
def test_any_label_reaches_an_svg_as_itself(label):
    with styled():
        figure, svg = Figure(), io.BytesIO()
        figure.text(0, 0, plain(label))
        figure.savefig(svg, format="svg")
    assert visible(label) in ElementTree.fromstring(svg.getvalue()).itertext()


@given(st.sets(st.text("ab", min_size=1, max_size=14)))
def test_different_names_stay_different(names):
    labels = shortened(names, 6)
    assert len(set(labels.values())) == len(names)
    assert all(labels[name] == name for name in names if len(name) <= 6)


@pytest.mark.parametrize(
    "template",
    ["{}-wide-net-trained-on-noise", "wide-net-trained-{}-on-noise-long", "wide_net_trained_on_{}"],
)
def test_a_cut_name_keeps_the_word_that_differs(template):
    words = ["petechia", "coronata", "magnolia"]
    labels = shortened([*map(template.format, words), "another-long-name-altogether"], 16).values()
    assert all(
        word in label and len(label) <= 16 for word, label in zip(words, labels, strict=False)
    )


def test_names_of_a_grid_keep_every_setting():
    settings = [(rate, seed) for rate in ("fast", "slow") for seed in ("11", "22")]
    names = [f"resnet-rate-{rate}-trained-with-noise-seed-{seed}-final" for rate, seed in settings]
    for (rate, seed), label in zip(settings, shortened(names).values(), strict=True):
        assert rate in label
        assert seed in label


def test_a_shared_last_word_goes_before_one_that_tells():
    names = ["net03--uniform-noise-multiple", "net09--rotation-multiple--uniform-noise-multiple--x"]
    assert shortened(names, 16)[names[0]] == "net03--uniform…"


def test_a_name_alone_keeps_both_ends():
    (label,) = shortened(["Animalia_Chordata_Aves_Parulidae_Setophaga_petechia"], 20).values()
    assert label == "Animalia…petechia"


def test_the_reference_is_first_and_black_and_a_group_shares_a_colour():
    looks = palette(["a1", "a2", "b", "people"], "people", groups={"a1": "a", "a2": "a"})
    assert list(looks) == ["people", "a", "a1", "a2", "b"]
    assert looks["people"].colour == INK
    assert seen(looks["a"]) == seen(looks["a1"]) == seen(looks["a2"]) != seen(looks["b"])


def seen(look):
    """A look as far as the eye can tell."""
    nearest = min(COLOURS, key=lambda each: math.dist(to_rgb(each), to_rgb(look.colour)))
    assert math.dist(to_rgb(nearest), to_rgb(look.colour)) < 0.05
    return nearest, look.marker


def test_ten_systems_differ_plainly_in_colour_and_in_marker():
    looks = palette(f"resnet-{index}" for index in range(10)).values()
    assert len({look.marker for look in looks}) == 10
    colours = [INK, *(look.colour for look in looks)]
    assert min(math.dist(to_rgb(a), to_rgb(b)) for a, b in combinations(colours, 2)) > 0.25


def test_names_that_stay_alike_are_numbered_whatever_their_order():
    names = ["a" * 40 + end for end in "xyz"]
    assert shortened(names, 6) == shortened(names[::-1], 6)


def test_a_hundred_systems_have_a_hundred_looks():
    looks = palette(f"net-{index}" for index in range(100)).values()
    assert len(set(map(seen, looks))) == len({look.colour for look in looks}) == 100


def test_measured_widths_are_matplotlibs():
    with styled():
        figure = Figure()
        figure.set_dpi(600)
        text = figure.text(0, 0, "Wide and illicit 0123", size=7)
        drawn = text.get_window_extent(FigureCanvasAgg(figure).get_renderer()).width / 600
    assert widest([text.get_text()], 7) == pytest.approx(drawn, rel=0.03)


def test_numbers_never_round_into_a_stronger_claim():
    assert [percent(share) for share in (0.9996, 0.0004, 1, 0)] == [
        *["over 99.9%", "under 0.1%", "100%", "0%"]
    ]
    assert chance(0.0004) == "p\xa0<\xa00.001"
    assert fixed(-0.001) == "0.00"
    assert [number(value) for value in (1234.5, 0.012345, 3e-7)] == [
        "1,234",
        "0.0123",
        "3.00e\N{MINUS SIGN}07",
    ]


def test_a_document_keeps_text_as_text_and_names_as_safe_files(tmp_path):
    empty = partial(frontiers, [(Look(INK, "o", "x"), [0, 1], [1, 0])])
    plots = [Plot(name, empty, "t") for name in ("../a b", "..\\A:C")]
    table = Table(pd.DataFrame({"<h>": ["<c>"]}))
    items = [Paragraph("<p1>"), Paragraph(say("<i>{}</i>", "<p2>")), table, *plots]
    document = Document("<t>", [Section("<s>", items), Section("Empty", [])])
    page = write_document(document, tmp_path / "out").read_text(encoding="utf-8")
    for name in ("t", "s", "p1", "p2", "h", "c"):
        assert f"<{name}>" not in page
        assert f"&lt;{name}&gt;" in page
    assert "<i>" in page
    assert "Empty" not in page
    assert sorted(path.name for path in tmp_path.rglob("*.svg")) == ["a-b.svg", "a-c.svg"]
