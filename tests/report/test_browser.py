"""The report in real browsers, as one file with nothing beside it."""

import json
import re
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errshape.analysis import analyze
from errshape.report import page as report_page
from errshape.report import write_report
from errshape.report.topics import block_browser
from tests.report import browsers, paper
from tests.report.studies import AWKWARD_CLASSES, AWKWARD_SYSTEMS

pytestmark = pytest.mark.slow
PHONE, DESKTOP = 390, 1280
TWIN = AWKWARD_SYSTEMS["twin"]


class Reader:
    """What a person does with a page."""

    def __init__(self, page):
        self.page = page

    def open(self, address, width=DESKTOP):
        self.page.goto("about:blank")
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(address)
        self.until("document.querySelector('.block-name').textContent")

    def until(self, condition):
        assert self.page.evaluate(
            "new Promise(done => { let tries = 600; const look = () => "
            f"({condition}) ? done(true) : tries-- ? setTimeout(look, 50) : done(false); look() }})"
        )

    def each(self, selector, expression="it.textContent"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.page.evaluate(f"{found}.map(it => {expression})")

    def text(self, selector):
        return self.each(selector)[0]

    def click(self, selector):
        assert self.each(
            selector, "it.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true}))"
        )

    def choose(self, **labels):
        for menu, label in labels.items():
            option = f"[...it.options].find(each => each.text === {json.dumps(label)})"
            self.each(
                f"[name={menu}]",
                f"({option}.selected = true, it.dispatchEvent(new Event('change')))",
            )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def block(self):
        """The block that the menus name, which must be the one that is drawn."""
        experiment, condition, system, _ = self.each(
            "#browser select", "it.selectedOptions[0].text"
        )
        assert (
            self.text(".block-name") == f"{system}, experiment {experiment}, condition {condition}"
        )
        return experiment, condition, system

    def counts(self, side):
        cells = self.each(f"[data-view={side}] rect:not(.ground) + text[text-anchor=middle]")
        return [int(each) for each in cells if each.isdigit()]


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def reader(browser):
    page, faults = browser
    faults.clear()
    yield Reader(page)
    assert faults == []


@pytest.fixture(scope="module")
def report(study_page, tmp_path_factory):
    return Path(shutil.copy(study_page, tmp_path_factory.mktemp("alone"))).as_uri()


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Three experiments whose conditions came in no order. One lacks a system."""
    cells = [
        (experiment, condition, system, truth, response)
        for experiment in ("blur", "noise", "rotation")
        for condition in ("10", "0.5", "2")
        for system in ("humans", "net", "other")
        for truth in "abc"
        for response in "abc"
        if (experiment, system) != ("noise", "other")
    ]
    table = pd.DataFrame(cells, columns=["experiment", "condition", "system", "truth", "response"])
    table["count"] = np.random.default_rng(0).integers(5, 60, len(table))
    results = analyze(table, draws=19, splits=2)
    with pytest.MonkeyPatch.context() as patch:  # Figures would take most of the time.
        patch.setattr(report_page, "TOPICS", [block_browser.TOPIC])
        return results, write_report(results, tmp_path_factory.mktemp("series")).as_uri()


def drawn(results, experiment, condition, system):
    block = results.block(system, experiment=experiment, condition=condition)
    return block.confusion.counts.astype(int).ravel().tolist()


def test_the_reference_stands_beside_the_chosen_block(reader, series):
    results, address = series
    reader.open(address)
    reader.choose(experiment="rotation", condition="2", system="other")
    assert reader.counts("own") == drawn(results, "rotation", "2", "other")
    assert reader.counts("peer") == drawn(results, "rotation", "2", "humans")
    trials = [f"{sum(drawn(results, 'rotation', '2', name))}" for name in ("other", "humans")]
    assert ["Trials", *trials] in reader.each(
        ".numbers tr", "[...it.cells].map(cell => cell.textContent)"
    )
    menus, own, peer = reader.each(
        ".choices, [data-view=own], [data-view=peer]", "it.getBoundingClientRect().top"
    )
    assert menus < own == peer < menus + 150


def test_conditions_come_in_order_and_the_system_stays(reader, series):
    reader.open(series[1])
    reader.choose(system="other")
    visited = []
    for _ in range(4):
        visited.append(reader.block()[1])
        reader.click("[name=next]")
    assert visited == ["0.5", "2", "10", "10"]
    reader.choose(experiment="noise")
    assert "other has no trials in this experiment" in reader.text(".absent")
    reader.choose(experiment="rotation")
    assert reader.block() == ("rotation", "10", "other")


def test_back_reload_and_a_shared_address_restore_the_view(reader, series):
    results, address = series
    reader.open(address)
    reader.choose(experiment="rotation", system="other", condition="2")
    reader.choose(highlight="net")
    assert reader.block() == ("rotation", "2", "net")
    reader.page.go_back()
    reader.until("!document.querySelector('[name=highlight]').value")
    shared = reader.page.evaluate("location.href")

    def elsewhere_and_back():
        reader.page.goto("about:blank")
        reader.page.go_back()

    for arrive in (
        lambda: None,
        reader.page.reload,
        lambda: reader.open(shared),
        elsewhere_and_back,
    ):
        arrive()
        reader.until("document.querySelector('.block-name')?.textContent")
        assert reader.block() == ("rotation", "2", "other")
        assert reader.counts("own") == drawn(results, "rotation", "2", "other")


def test_a_nonsense_address_gives_the_first_view(reader, series):
    reader.open(series[1] + "#nowhere?system=%3Cb%3E&matrix=constructor&highlight=x&condition=7")
    assert reader.block()[:2] == ("blur", "0.5")


def test_the_keyboard_does_it_all(reader, series):
    results, address = series
    reader.open(address)
    reader.choose(system="net")
    reader.each("[name=condition]", "it.focus()")
    reader.press("ArrowDown", "Tab", "Tab", "Enter")
    assert reader.block() == ("blur", "10", "net")
    reader.press(
        "Tab", "Tab", "ArrowDown", "ArrowDown", "Tab", "ArrowDown", "ArrowDown", "ArrowRight"
    )
    cost = results.block("net", experiment="blur", condition="10").fit.cost[2, 1]
    assert reader.text(".readout") == f"“c” called “b” costs {cost:.2f} nats."


def test_a_chosen_system_stands_out_and_no_mark_changes_its_meaning(reader, report):
    reader.open(report)
    marks = "#figure-at-a-glance [data-s]:not(text, .curve)"
    shape = "[getComputedStyle(it).fill, getComputedStyle(it).strokeWidth]"
    before = reader.each(marks, shape)
    assert any(fill == "rgb(255, 255, 255)" for fill, _ in before)
    for name in reader.each("[name=highlight] option")[2:]:
        reader.choose(highlight=name)
        assert reader.each(marks, shape) == before
    reader.choose(highlight=TWIN)
    place = reader.each("[name=highlight] option").index(TWIN) - 1
    for figure in ("at-a-glance", "curves", "ladder"):
        opacities = reader.each(
            f"#figure-{figure} [data-s]:not(text)",
            f"[it.dataset.s == {place}, +getComputedStyle(it).strokeOpacity]",
        )
        assert {opacity for own, opacity in opacities if not own} == {0.6}
        assert max(opacity for own, opacity in opacities if own) == 1
    rows = reader.each("#accuracy tbody tr", "[it.textContent, it.className]")
    assert all((TWIN in text) == (style == "chosen") for text, style in rows)
    # A figure holds every system, or the reference alone.
    shown = "[...new Set([...it.querySelectorAll('text[data-s]')].map(each => +each.dataset.s))]"
    assert all(place in each or each == [0] for each in reader.each("figure", shown))
    reader.click("#hard-classes tr.chosen .system")
    assert reader.each(".chosen, .holds") == []


def test_swiping_keeps_the_row_names(reader, report):
    reader.open(report, PHONE)
    table, picture = "#hard-classes .table", "#figure-hard-classes .picture"
    assert min(reader.each(f"{table}, {picture}", "(it.scrollLeft = 999, it.scrollLeft)")) > 20
    reader.until("document.querySelector('.row-names')")
    left = "it.getBoundingClientRect().left"
    assert min(reader.each(f"{table} td:first-child", left)) >= 0
    edge = reader.each(".row-names", "it.getBoundingClientRect().right")[0]
    assert all(0 <= each < edge for each in reader.each(".row-names text[data-s]", left))
    reader.each(picture, "it.scrollLeft = 0")
    reader.until("!document.querySelector('.row-names')")


def test_the_browser_has_its_own_ground_its_readout_in_view_and_a_note_for_each_side(
    reader, report
):
    reader.open(report + "#block-browser")
    reader.until("scrollY > 0")
    grounds = reader.each("[data-view=own] svg > :first-child", "getComputedStyle(it).fill")
    assert grounds == ["rgb(255, 255, 255)"]
    assert reader.each("[data-view=own] .drawing", "getComputedStyle(it).forcedColorAdjust") == [
        "none"
    ]
    reader.each("[data-view=own] svg", "it.focus()")
    reader.press("ArrowDown", "ArrowRight")
    top, bottom = (
        reader.each("[data-view=own] .readout", f"it.getBoundingClientRect().{side}")[0]
        for side in ("top", "bottom")
    )
    assert 0 < top < bottom < 800
    assert (
        reader.each(".block-note", "!!it.closest('.view').querySelector('.system')") == [True] * 2
    )


def test_focus_stays_clear_of_the_top_bar(reader, report):
    reader.open(report)
    reader.each("#hard-classes dfn", "scrollBy(0, it.getBoundingClientRect().top - 10)")
    reader.page.evaluate("[...document.querySelectorAll('#hard-classes dfn')].pop().focus()")
    bar = reader.each(".bar", "it.getBoundingClientRect().bottom")[0]
    assert reader.page.evaluate("document.activeElement.getBoundingClientRect().top") >= bar


def test_a_reload_and_back_keep_the_readers_place(reader, report):
    reader.open(report + "#block-browser")
    reader.until("scrollY > 0")
    reader.each("#methods", "it.open = true")
    place = reader.each("#methods", "(it.scrollIntoView(), scrollBy(0, 77), Math.round(scrollY))")[
        0
    ]
    there = f"Math.abs(scrollY - {place}) < 2 && document.querySelector('#methods').open"
    reader.until(f"Math.abs(history.state?.top - {place}) < 2")
    reader.page.reload()
    reader.until(there)
    reader.click("nav a:first-child")
    reader.until(f"!({there})")
    reader.page.go_back()
    reader.until(there)


def test_the_lone_file_saves_each_figure_and_its_data(reader, report, study_page):
    reader.open(report)
    reader.page.evaluate(
        "(window.saved = {}, URL.createObjectURL = blob => (window.blob = blob, '#'), "
        "HTMLAnchorElement.prototype.click = function () { saved[this.download] = blob }, 0)"
    )
    reader.click("[data-save]")
    files = [
        path.name for kind in ("svg", "csv") for path in study_page.parent.glob(f"figures/*.{kind}")
    ]
    reader.until(f"Object.keys(saved).length === {len(files)}")
    for name in files:
        saved = reader.page.evaluate(f"saved['{name}'].text()")
        stored = (study_page.parent / "figures" / name).read_text(encoding="utf-8")
        if name.endswith("svg"):
            saved, stored = (
                [
                    node.text
                    for node in ElementTree.fromstring(each).iterfind(".//{*}text")
                    if len(node) == 0
                ]
                for each in (saved, stored)
            )
        assert saved == stored


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_nothing_overflows_and_no_text_is_under_nine_pixels(reader, report, width):
    reader.open(report, width)
    reader.each("details", "it.open = true")
    assert reader.page.evaluate("document.documentElement.scrollWidth") <= width
    size = "parseFloat(getComputedStyle(it).fontSize)"
    scaled = f"{size} * it.ownerSVGElement.getScreenCTM().a"
    assert min(reader.each("svg text", scaled) + reader.each("main :not(svg *)", size)) >= 8.99
    assert reader.each("#answers .picture", "it.scrollWidth - it.clientWidth") == [0]


def test_the_first_screen_holds_the_answers_a_figure_and_their_terms(reader, report):
    reader.open(report)
    bottoms = reader.each(
        "#answers .statements, #answers .picture", "it.getBoundingClientRect().bottom"
    )
    assert len(bottoms) == 2
    assert max(bottoms) <= 800
    reader.each("header [data-term=reference]", "it.focus()")
    assert reader.each("#meaning:not([hidden])") == [
        "The system that the others are compared with."
    ]
    reader.press("Escape")
    assert reader.each("#meaning:not([hidden])") == []


def test_printing_loses_nothing(reader, report):
    reader.open(report)
    pages, smallest = paper.read_pdf(reader.page.pdf())
    assert smallest >= 7
    last_columns = "main section:not(#block-browser) tr > :last-child"
    wanted = reader.each(f"{last_columns}, figcaption b, #methods p")
    wanted = [re.sub(r"\s", "", text) for text in wanted if text.isascii()]
    assert [text for text in wanted if text not in "".join(pages)] == []
    headings = tuple(re.sub(r"\s", "", text) for text in reader.each("h2, summary"))
    assert [page[-60:] for page in pages if page.endswith(headings)] == []
    assert reader.each("details[open]") == []


@pytest.fixture(scope="module")
def zoo_page(zoo_results, tmp_path_factory):
    return write_report(zoo_results, tmp_path_factory.mktemp("zoo"))


def test_the_zoos_page_is_short_on_screen_and_on_paper(reader, zoo_page):
    reader.open(zoo_page.as_uri())
    assert len(reader.each("figure")) <= 8
    pages, smallest = paper.read_pdf(reader.page.pdf(format="A4"))
    assert (len(pages) <= 15, smallest >= 7) == (True, True), (len(pages), smallest)
    reader.each("details", "it.open = true")
    assert len(reader.page.evaluate("document.body.innerText").split()) <= 7000


def test_the_zoos_latex_compiles(zoo_page):
    assert "efficientnet" in paper.typeset(zoo_page.parent / "latex")


def test_labels_make_no_elements(reader, report):
    reader.open(report)
    assert reader.each("img, u, .system i") == []
    assert AWKWARD_CLASSES[0] in reader.text("[data-view=own] svg")
