import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from errshape.analysis import analyze, load
from errshape.report import write_report
from errshape.report.document import Widget
from errshape.report.page import methods, plots
from errshape.report.topics import block_browser, data_read
from errshape.report.view import View
from errshape.results import Results
from tests.report.studies import (
    AWKWARD_CLASSES,
    as_two_choice,
    outside,
    simulated_trials,
    texts,
    words,
)

ON_THE_PAGE = {
    *["at-a-glance", "curves", "hard-classes", "collected-errors", "similarities", "all-pairs"],
    *["ladder", "attribute-bins", "prior-sensitivity"],
}
COUNTS = np.array([[40, 9, 1], [2, 45, 3], [0, 12, 38]])


def files(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_figure_comes_as_svg_and_pdf_with_its_data(study_page):
    figures = {f"{name}.{kind}" for name in ON_THE_PAGE for kind in ("svg", "pdf", "csv")}
    assert set(files(study_page.parent / "figures")) == figures


def test_a_figures_data_are_the_numbers_that_it_shows(lone, lone_page):
    cells = pd.read_csv(lone_page.parent / "figures/at-a-glance.csv").set_index(["row", "column"])
    assert len(cells) == 6
    assert cells["value"]["fox", "dog"] == 24 / 50


def test_figures_are_vectors_whose_labels_are_text(study_page):
    for path in study_page.parent.glob("figures/*.svg"):
        tags = {node.tag.split("}")[1] for node in ElementTree.parse(path).iter()}
        assert "text" in tags
        assert not tags & {"image", "script", "img"}
    for path in study_page.parent.glob("figures/*.pdf"):
        pdf = path.read_bytes()
        assert b"/Subtype /Image" not in pdf
        # Only a font for other scripts may lack TrueType outlines.
        fonts = re.findall(rb"/BaseFont /(?:\w+\+)?(\S+)", pdf)
        assert b"/Subtype /Type3" not in pdf or not all(
            each.startswith(b"DejaVu") for each in fonts
        )
    shown = set(
        ElementTree.parse(study_page.parent / "figures/hard-classes.svg").getroot().itertext()
    )
    assert {name.replace("\x07", r"\x07") for name in AWKWARD_CLASSES} <= shown


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext on the PATH")
def test_a_pdf_has_a_character_or_its_code_point(study_page):
    command = ["pdftotext", study_page.parent / "figures/hard-classes.pdf", "-"]
    assert re.search(r"猫|\[U\+732B\]", subprocess.check_output(command, encoding="utf-8"))


def test_the_page_links_only_to_its_own_parts(study_page):
    page = study_page.read_text(encoding="utf-8")
    ids = re.findall(r' id="([^"]*)"', page)
    targets = {*re.findall(r'(?:href|src)="([^"]*)"', page), *re.findall(r"url\((.*?)\)", page)}
    assert len(ids) == len(set(ids))
    assert targets <= {"data:,", *(f"#{each}" for each in ids)}


def test_stored_results_give_the_same_bytes_whatever_the_users_settings(tmp_path):
    analyze({"net": COUNTS}, out=tmp_path / "first")
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        write_report(load(tmp_path / "first"), tmp_path / "second")
        assert mpl.rcParams["font.size"] == 30
    again = files(tmp_path / "second")
    assert {"report.html", "at-a-glance.pdf", "at-a-glance.csv", "methods.tex"} <= set(again)
    assert again.items() <= files(tmp_path / "first").items()


def test_methods_name_what_was_done_and_no_more(study_page, lone_page):
    full, short = (words(page.read_text(encoding="utf-8")) for page in (study_page, lone_page))
    for phrase in (
        "against 99 draws",
        "Rajalingham",
        "equal trial counts",
        "multiplied by 0.1 and 10",
    ):
        assert phrase in full
        assert phrase not in short
    assert "flips the sign of each image's residuals" in full
    assert "redraws each pair's errors" in short
    assert "Sims, C. R. (2018)" in short


def test_two_choice_trials_are_told_why_they_have_no_cost_fit():
    view = View(analyze(as_two_choice(simulated_trials(subjects=2, conditions=["one"])), splits=2))
    assert "no K-way channel" in texts(data_read.TOPIC.items(view))
    assert "Sims" not in texts(methods(view).items)
    assert not [each for each in plots(view) if each.name == "confusions"]


def test_many_files_share_a_line_and_failed_blocks_are_counted(lone):
    first = lone.run["inputs"][0]
    sources = [
        first | {"path": f"data/{index}.csv", "understood": f"truth in '{column}'; line {index}"}
        for index, column in enumerate(["label"] * 1498 + ["answer"] * 2)
    ]
    unfitted = replace(lone.arrays[0], fit=None, frontier=None)
    tables = {**lone.tables, "blocks": lone.blocks.assign(note="it did not converge")}
    results = Results(tables, (unfitted,), {**lone.run, "inputs": sources})
    section = data_read.TOPIC.items(View(results))
    assert "1,498 files like 0.csv" in texts(section)
    assert "2 files like 1498.csv (matrix, 300 trials). Truth in 'answer'" in texts(section)
    assert "No cost fit or no frontier came out for 1 of 1 block." in texts(section)


def test_a_large_matrix_is_shown_by_its_largest_errors():
    counts = np.eye(300) * 0.9 + np.roll(np.eye(300), 1, axis=1) * 0.1
    counts[250, [250, 17]] = 0.4, 0.5
    view = View(analyze({"net": counts}))
    data = next(item for item in block_browser.TOPIC.items(view) if isinstance(item, Widget)).data()
    assert data["labels"][0]["full"][:2] == ["250", "17"]
    assert len(data["blocks"][0]["cells"]["counts"]) == 24**2
    drawn = {plot.name: plot for plot in plots(view)}
    assert "24 classes of the largest errors" in drawn["at-a-glance"].caption
    assert not any(outside(drawn[n].draw, drawn[n].width) for n in ("at-a-glance", "all-classes"))


def test_many_systems_with_long_names_stay_within_their_figures():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(5, 0.7), 5) * 0.5 + np.diag(np.linspace(0.2, 2, 5))
    shares /= shares.sum(axis=1, keepdims=True)
    names = ["humans", *(f"{'Wide-Model-' * 10}{index}" for index in range(13))]
    results = analyze({name: rng.multinomial(300, shares) for name in names}, draws=19, splits=2)
    view = View(results)
    assert len({(look.colour, look.marker) for look in view.looks.values()}) == 14
    assert len({look.label for look in view.looks.values()}) == 14
    drawn = [plot for plot in plots(view) if not plot.on_request]
    assert {"at-a-glance", "ladder", "hard-classes"} <= {plot.name for plot in drawn}
    assert {plot.name: found for plot in drawn if (found := outside(plot.draw, plot.width))} == {}


@pytest.mark.parametrize(
    "trials",
    [
        {"net": np.eye(3) * 10},
        {"humans": COUNTS / COUNTS.sum(axis=1, keepdims=True), "net": np.array([[10, 0, 0]] * 3)},
        pd.DataFrame({"truth": ["a", "b"], "response": ["a", ""]}),
        simulated_trials(subjects=1).sample(25, random_state=0),
    ],
    ids=["no errors", "proportions and a collapse", "no matrix", "a few trials"],
)
def test_thin_data_give_a_report_without_undefined_numbers_in_it(trials, tmp_path):
    path = write_report(analyze(trials, draws=19, splits=2), tmp_path)
    assert not re.search(r"\b(nan|inf|None(?! of))\b|<NA>", words(path.read_text(encoding="utf-8")))
