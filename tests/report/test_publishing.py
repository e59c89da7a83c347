"""What a paper takes from a report: figures by name, highlighted systems, LaTeX and BibTeX."""

import re
import shutil
from pathlib import Path

import matplotlib as mpl
import pytest
from markupsafe import Markup
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

from errshape import analyze, load, plot
from errshape.errors import InputError
from errshape.registry import CAGLAR, GEIRHOS
from errshape.report.citations import WORKS, bibtex
from errshape.report.definitions import Definitions
from errshape.report.document import Table
from errshape.report.latex import latex_table
from errshape.report.page import plots
from errshape.report.view import View
from errshape.report.wording import say
from tests.report.paper import typeset
from tests.report.studies import simulated_trials


@pytest.fixture(scope="module")
def results():
    trials = simulated_trials(subjects=3, images=12).rename(columns={"condition": "experiment"})
    return analyze(trials, draws=19, splits=2)


def drawn(results, **options):
    ax = plot(results, figure := Figure(), **options)
    assert ax in figure.findobj()
    return figure


def names(figure):
    return {text.get_text() for text in figure.findobj(Text)}


@pytest.mark.slow
def test_every_figure_of_the_report_can_be_drawn_for_one_system(results):
    kinds = [each.name for each in plots(View(results, systems="twin"))]
    lost = {each.name for each in plots(View(results))} - set(kinds)
    assert all(name.startswith(("likenesses", "all-pairs")) for name in lost)
    assert {"ranking", "confusions", "asymmetry", "biases", "frontiers"} <= set(kinds)
    for kind in kinds:
        assert not names(drawn(results, kind=kind, systems="twin")) & {"sinking", "stranger"}


def test_a_figure_takes_the_users_style_and_keeps_the_systems_colours(results):
    with mpl.rc_context({"font.family": "serif"}):
        figure = drawn(results, kind="frontiers", systems=["stranger"])
    ax, looks = figure.axes[0], View(results).looks
    assert ax.xaxis.label.get_fontfamily() == ["serif"]
    assert [line.get_color() for line in ax.lines] == [
        looks[n].colour for n in ("stranger", "humans")
    ]


def test_a_figure_takes_the_place_of_one_subplot(results):
    figure = Figure((12, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    ax = plot(results, right, kind="ranking")
    figure.draw_without_rendering()
    assert left.bbox.x1 < ax.bbox.x0


def test_one_experiment_is_drawn_from_its_own_numbers_or_refused(results):
    ax = drawn(results, kind="ladder", systems="twin", experiment="hard").axes[0]
    own = results.tables["zone_tests"].query("name == 'twin' and experiment == 'hard'")
    (line,) = (each for each in ax.lines if each.get_label() == "twin")
    assert sorted(line.get_ydata()) == sorted(own["value"].dropna())
    with pytest.raises(InputError, match=r"One experiment .* no figure 'comparisons'.*'ladder'"):
        drawn(results, kind="comparisons", experiment="hard")
    with pytest.raises(InputError, match="No system is called 'twins'"):
        drawn(results, kind="ladder", systems="twins")


def test_highlighting_fades_the_others_but_not_the_reference(results):
    ax, looks = drawn(results, kind="frontiers", highlight="twin").axes[0], View(results).looks
    faded = {to_hex(line.get_color()) for line in ax.lines if line.get_alpha()}
    assert faded == {looks["sinking"].colour, looks["stranger"].colour}


@pytest.mark.slow
def test_the_option_reaches_the_saved_figures_and_a_redrawing_can_change_it(errshape_cli, tmp_path):
    for name, wrong in {"a": 9, "b": 15}.items():
        (tmp_path / f"{name}.csv").write_text(f"truth,x,y\nx,40,{wrong}\ny,2,45\n")
    out, files = tmp_path / "out", [tmp_path / "a.csv", tmp_path / "b.csv"]

    def faded():
        svg = (out / "figures/at-a-glance.svg").read_text(encoding="utf-8")
        looks = View(load(out)).looks
        return [name for name in "ab" if f"{looks[name].colour}; fill-opacity: 0.6" in svg]

    status, printed = errshape_cli("analyze", *files, "--out", out, "--highlight", "c")
    assert (status, "No system is called 'c'" in printed) == (2, True)
    errshape_cli("analyze", *files, "--out", out, "--highlight", "a", "--jobs", 1)
    assert faded() == ["b"]
    errshape_cli("report", out, "--highlight", "b")
    assert faded() == ["a"]


def test_a_users_name_is_never_taken_for_a_term():
    text = say('<span class="system" title="{0}">{0}</span> on sink-1 and sinks.csv', "sink")
    assert Definitions({"sink": "."}).marked(text) == text


def test_every_work_that_the_methods_name_is_in_the_bibliography(study_page):
    methods, entries = (
        (study_page.parent / "latex" / name).read_text(encoding="utf-8")
        for name in ("methods.tex", "references.bib")
    )
    cited = set(re.findall(r"\\cite\w+\{(\w+)\}", methods))
    assert cited == set(re.findall(r"@\w+\{(\w+),", entries))
    assert {"benjamini1995", "cohen1960", "fisher1935", "geirhos2020", "sims2018"} <= cited
    assert not re.search(r"[a-z.], (19|20)\d\d", methods)


def test_entries_come_apart_into_their_fields():
    assert len({bibtex(work).splitlines()[0] for work in WORKS}) == len(WORKS)
    assert "Thieringer, T. and Bethge, M. and Wichmann, F. A. and Brendel, W.}" in bibtex(GEIRHOS)
    assert "volume = {34},\n  pages = {23885--23899}" in bibtex(GEIRHOS)
    assert "eprint = {2604.21909}" in bibtex(CAGLAR)


def test_tables_come_as_latex_with_their_bold_and_without_html(study_page):
    table = (study_page.parent / "latex/accuracy.tex").read_text(encoding="utf-8")
    assert r"\_twin \texttt{\char34}\textgreater{}\textless{}i\textgreater{}\$x\$ &" in table
    assert "span" not in table
    long = latex_table(Table({"n": [Markup("<b>1</b>")] * 200}))
    assert "longtable" in long
    assert r"\textbf{1}" in long


def test_odd_names_and_any_size_of_table_compile_and_fit_the_paper(study_page, tmp_path):
    folder = Path(shutil.copytree(study_page.parent / "latex", tmp_path / "latex"))
    odd = ["∞", "\N{GREEK SMALL LETTER SIGMA} = 2", "猫と犬", "Möwe ðą ǅ", "[x] *", "😀", "w" * 90]
    tables = {
        "odd": {"Name": odd, "Again": odd},
        "long": {"Name": odd * 20, "Words": ["so many words " * 8] * 140},
        "wide": {"Name": odd, **{f"Measure {n}": ["0.12 [0.10, 0.14]"] * 7 for n in range(14)}},
    }
    for name, columns in tables.items():
        (folder / f"{name}.tex").write_text(latex_table(Table(columns, "∞ & 猫")), "utf-8")
    printed = typeset(folder)
    assert {"∞", "[U+732B]", "Measure13"} <= set(re.findall(r"∞|\[U\+732B]|Measure13", printed))
