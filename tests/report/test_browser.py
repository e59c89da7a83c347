"""The report in a real browser, with nothing but the one file to load."""

import shutil
from contextlib import contextmanager

import pytest

from tests.report.studies import AWKWARD_CLASSES, AWKWARD_SYSTEMS

PHONE, DESKTOP = 360, 1280


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        yield browser
        browser.close()


@contextmanager
def opened(chromium, path, width=DESKTOP):
    """The page, which must log nothing, raise nothing and ask for nothing but itself."""
    context = chromium.new_context(viewport={"width": width, "height": 800}, offline=True)
    faults = []

    def only_the_page(route):
        if route.request.url == path.as_uri():
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    context.route("**/*", only_the_page)
    page = context.new_page()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.goto(path.as_uri())
    yield page
    context.close()
    assert faults == []


def readout(page, view):
    return page.text_content(f"[data-view={view}] .readout")


def number(page, name):
    return page.locator(".numbers div", has=page.get_by_text(name, exact=True)).locator("dd")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("report", ["study_page", "lone_page"])
def test_nothing_overflows_and_every_figure_loads(chromium, request, report, width):
    with opened(chromium, request.getfixturevalue(report), width) as page:
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("img").count() == page.locator("figure").count() > 0


def test_a_figure_enlarges_within_its_frame_on_a_phone(chromium, lone_page):
    with opened(chromium, lone_page, PHONE) as page:
        page.get_by_label("Enlarge").check()
        assert page.locator("img").bounding_box()["width"] > 2 * PHONE
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_the_answers_fit_the_first_screen(chromium, study_page):
    with opened(chromium, study_page) as page:
        box = page.locator(".statements").bounding_box()
        assert box["y"] + box["height"] <= 800


def test_the_mouse_picks_a_block_and_reads_its_cells(chromium, study, study_page):
    system = AWKWARD_SYSTEMS["twin"]
    counts = study.block(system, condition="hard").confusion
    with opened(chromium, study_page) as page:
        assert page.text_content(".block-name").startswith("humans")
        page.select_option("[name=system]", label=system)
        page.select_option("[name=condition]", label="hard")
        assert page.text_content(".block-name").startswith(
            f"{system}, experiment <u>$e, condition hard"
        )
        assert number(page, "Trials").text_content() == f"{counts.totals.sum():,.0f}"

        row, column = (counts.labels.index(AWKWARD_CLASSES[index]) for index in (0, 1))
        page.locator("[data-view=confusions] rect").nth(row * counts.classes + column).hover()
        assert readout(page, "confusions").startswith(
            f"“{AWKWARD_CLASSES[0]}” called “{AWKWARD_CLASSES[1]}”: "
            f"{counts.counts[row, column]:.0f} of {counts.totals[row]:.0f}"
        )
        page.locator("[data-view=frontier] svg").hover()
        assert "bits reach a distortion of" in readout(page, "frontier")


def test_next_visits_every_block_once(chromium, study, study_page):
    with opened(chromium, study_page) as page:
        shown = set()
        for _ in range(len(study.blocks)):
            page.click("[name=next]")
            shown.add(
                number(page, "Log posterior").text_content() + page.text_content(".block-name")
            )
        assert len(shown) == len(study.blocks)
        assert page.text_content(".block-name").startswith("humans")


def test_the_keyboard_does_as_much(chromium, study, study_page):
    with opened(chromium, study_page) as page:
        page.focus("[name=condition]")
        page.keyboard.press("ArrowDown")
        assert page.text_content(".block-name").startswith(
            "humans, experiment <u>$e, condition hard"
        )
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        assert not page.text_content(".block-name").startswith("humans")
        for key in ("Tab", "Enter", "Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowRight"):
            page.keyboard.press(key)
        cost = study.block("humans", condition="hard").fit.cost[2, 1]
        assert readout(page, "costs").endswith(f"costs {cost:.2f} nats.")
        page.keyboard.press("Tab")
        first = readout(page, "frontier")
        page.keyboard.press("ArrowRight")
        assert readout(page, "frontier") != first


def test_labels_make_no_elements(chromium, study_page):
    with opened(chromium, study_page) as page:
        assert page.locator("img[src=x], u, .system i").count() == 0
        assert AWKWARD_CLASSES[0] in page.text_content("[data-view=confusions] svg")
