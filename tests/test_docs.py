"""The manual's examples run, and print and draw what it shows. `make docs` checks its links."""

import inspect
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import pytest
from matplotlib import pyplot

import errshape
from errshape.cli import app
from errshape.cli.reading import given_options
from errshape.datasets import DATASETS
from tests.every_table import columns_by_table
from tests.reference_data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OWN_DATA = ROOT / "docs" / "own-data.md"
OTHER_KEYWORDS = {"apart", "by_condition", "c", "retina"}
"""Those of internal functions, and of the networks', which need an extra to import."""
FOLDERS = {"GEN": "gen_folder", "ZOO": "zoo_folder", "STIMULI": "stimuli_folder"}
OUTPUT = '```text title="Output"\n'
EXAMPLE = re.compile(
    rf"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n{OUTPUT}(?P<output>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
WITH_EXAMPLES = [page for page in PAGES if EXAMPLE.search(page.read_text())]
WITH_OUTPUT = [page for page in WITH_EXAMPLES if OUTPUT in page.read_text()]


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def run_examples(tmp_path, monkeypatch, request):
    """Run a page's examples in an empty folder. Returns the page with what they printed."""

    def run(page):
        text = page.read_text()
        if text.startswith("<!-- needs: networks -->"):
            pytest.importorskip("timm")
        code = "".join(example["code"] for example in EXAMPLE.finditer(text))
        monkeypatch.setenv("ERRSHAPE_CACHE", str(tmp_path / "cache"))
        for variable, fixture in FOLDERS.items():
            if re.search(rf"[$\"']{variable}\b", code):
                monkeypatch.setenv(variable, str(request.getfixturevalue(fixture)))
        if re.search(r"fetch\W+modelzoo", code):
            # `fetch` finds the reference data in its cache, and checks them as it would its own.
            cached = tmp_path / "cache" / f"modelzoo-{DATASETS['modelzoo'].version}"
            cached.parent.mkdir()
            cached.symlink_to(request.getfixturevalue("zoo_folder"))
            monkeypatch.setenv("ERRSHAPE_CACHE", str(cached.parent))
        namespace = {"__name__": "__main__"}
        return EXAMPLE.sub(lambda example: with_output(example, page, namespace), text)

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield run
    pyplot.close("all")


def with_output(example, page, namespace):
    if example["language"] == "python":
        with redirect_stdout(io.StringIO()) as stream:
            exec(compile(example["code"], page.name, "exec"), namespace)
        printed = stream.getvalue()
    else:
        done = subprocess.run(["bash", "-ec", example["code"]], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        printed = done.stdout
    if example["output"] is None:
        return example[0]
    lines = "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
    return f"{example[0].partition(OUTPUT)[0]}{OUTPUT}{lines}```"


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in WITH_EXAMPLES if p not in WITH_OUTPUT], ids=name)
def test_examples_run(page, run_examples):
    run_examples(page)


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_OUTPUT, ids=name)
def test_a_page_shows_what_its_examples_print_and_draw(page, run_examples, request, monkeypatch):
    text = run_examples(page)
    pictures = [page.parent / path for path in re.findall(r"!\[.*?\]\((.*?)\)", text)]
    assert [picture.name for picture in pictures if not Path(picture.name).exists()] == []
    if request.config.getoption("--refresh-docs"):
        page.write_text(text)
        for picture in pictures:
            shutil.copy(picture.name, picture)
    assert page.read_text() == text, "Run make docs-refresh, and read the text round what changed."


@pytest.mark.slow
def test_the_reference_shows_every_table_with_its_columns(request):
    page, found = ROOT / "docs" / "reference" / "tables.md", columns_by_table()

    def row(old):
        columns = found.pop(old["table"])
        ends = {f"{name}_{end}" for name in columns for end in ("low", "high")} & set(columns)
        shown = [f"`{n}`" + "†" * (f"{n}_low" in ends) for n in columns if n not in ends]
        return f"{old[1]} {', '.join(shown)} |"

    text = re.sub(r"(?m)^(\| `(?P<table>\w+)` \|[^|\n]*\|)[^|\n]*\|$", row, page.read_text())
    assert list(found) == [], "Add a row for each of these tables."
    if request.config.getoption("--refresh-docs"):
        page.write_text(text)
    assert page.read_text() == text, "Run make docs-refresh, and define any new column."


def test_the_links_of_the_readme_lead_to_files():
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", (ROOT / "README.md").read_text())
    assert [target for target in targets if not (ROOT / target).exists()] == []


def spans(page):
    """The code within a page's sentences and tables, and each command line of its blocks."""
    parts = re.split(r"(?m)^```.*\n", page.read_text().replace("\\\n", ""))
    inline = [span for text in parts[::2] for span in re.findall(r"`([^`]+)`", text)]
    return inline + [line for text in parts[1::2] for line in re.findall(r"errshape \w.*", text)]


@cache
def options_by_command():
    return {
        name: {flag for each in app[name].assemble_argument_collection() for flag in each.names}
        for name in app
        if not name.startswith("-")
    }


@cache
def keywords_by_function():
    public = [getattr(errshape, name) for name in errshape.__all__]
    known = {
        f.__name__: set(inspect.signature(f).parameters) for f in public if inspect.isfunction(f)
    }
    known["analyze"] |= known["read_trials"] | set(inspect.signature(errshape.Settings).parameters)
    return known


def unknown_options(span):
    """Those that the command lacks or, where none is named, that all commands do."""
    known = options_by_command()
    command = span.removeprefix("errshape ").partition(" ")[0]
    if not (command in known or command.startswith("--")):
        return set()
    given = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", span)) - {"--help"}
    return given - known.get(command, set().union(*known.values()))


def unknown_keywords(span):
    """Of a call such as ``plan(test=...)``, or of a lone ``test=``, which any function may have."""
    known = keywords_by_function()
    if call := re.match(r"(?:\w+ = )?(?:errshape\.)?(\w+)\((.*)\)$", span):
        given = set(re.findall(r"(?:^|, )(\w+)=", call[2]))
        return given - known.get(call[1], given)
    return set(re.findall(r"^([a-z_]+)=", span)) - set().union(*known.values(), OTHER_KEYWORDS)


def test_the_options_and_keywords_that_the_manual_names_exist():
    assert unknown_options("errshape diff a b --max-drop 1 --refits 2") == {"--refits"}
    assert unknown_keywords("plan(pilot, difference=1, by=2)") == {"by"}
    faults = {
        (name(page), span): unknown
        for page in PAGES
        for span in spans(page)
        if (unknown := unknown_options(span) | unknown_keywords(span))
    }
    assert faults == {}


OWLS = [("owl", "owl"), ("owl", "hawk"), ("hawk", "hawk")]
RECIPES = {
    "--recode f=owl,j=hawk,0=": (
        "truth,response owl,f owl,j hawk,j hawk,0",
        [*OWLS, ("hawk", None)],
    ),
    "--recode response:1=0,2=1": ("truth,response 0,1 0,2 1,2", [*map(tuple, ["00", "01", "11"])]),
    "--extract 'truth=file:_([a-z]+)'": (
        "file,response v1_owl.wav,owl v2_owl.wav,hawk v1_hawk.wav,hawk",
        OWLS,
    ),
    "--extract 'subject=path:(p[0-9]+)'": ("truth,response owl,owl owl,hawk hawk,hawk", OWLS),
    "--correct COLUMN": ("choice,COLUMN owl,1 hawk,0 hawk,1", OWLS),
    "--key key.csv": ("item,response 1,owl 2,hawk 3,hawk", OWLS),
    "--true-class A": ("response A A B", [*map(tuple, ["AA", "AA", "AB"])]),
    "--response 'humans=rater_*' --response net": (
        "truth,rater_1,rater_2,net owl,owl,hawk,owl hawk,hawk,hawk,hawk",
        [*OWLS, OWLS[0], OWLS[2], OWLS[2]],
    ),
    "--votes": ("truth,owl,hawk owl,1,1 hawk,0,1 hawk,0,1", [*OWLS, OWLS[2]]),
    "--name 'humans=people/*'": ("truth,response owl,owl owl,hawk hawk,hawk", OWLS),
}
"""For each recipe, a file's lines and the trials that it holds."""


@pytest.mark.parametrize("recipe", re.findall(r"(?m)^\|.*?`(--.*?)`", OWN_DATA.read_text()))
def test_a_recipe_reads_the_table_that_it_is_for(recipe, tmp_path, monkeypatch):
    lines, expected = RECIPES[recipe]
    monkeypatch.chdir(tmp_path)
    Path("people").mkdir()
    Path("people/p7.csv").write_text(lines.replace(" ", "\n") + "\n")
    Path("key.csv").write_text("item,truth\n3,hawk\n1,owl\n2,owl\n")
    _, call, _ = app.parse_args(["inspect", "people/p7.csv", *shlex.split(recipe)])
    table = errshape.read_trials("people/p7.csv", **given_options(call.kwargs["reading"])).table
    table = table.loc[table.index.repeat(table["count"].astype(int))]
    found = table[["truth", "response"]].astype(object).where(lambda cells: cells.notna(), None)
    assert Counter(map(tuple, found.to_numpy())) == Counter(expected)
    assert ("humans" in set(table["system"])) == ("humans=" in recipe)
    assert ("p7" in set(table["subject"])) or "subject=" not in recipe
