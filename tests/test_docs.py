"""The manual's examples run, and print and draw what it shows. `make docs` checks its links."""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from matplotlib import pyplot

from errshape.datasets import DATASETS
from tests.reference_data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FOLDERS = {"GEN": "gen_folder", "ZOO": "zoo_folder", "STIMULI": "stimuli_folder"}
OUTPUT = '```text title="Output"\n'
EXAMPLE = re.compile(
    rf"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n{OUTPUT}(?P<output>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
WITH_EXAMPLES = [page for page in PAGES if EXAMPLE.search(page.read_text())]
WITH_OUTPUT = [page for page in WITH_EXAMPLES if OUTPUT in page.read_text()]

pytestmark = pytest.mark.slow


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


@pytest.mark.parametrize("page", [p for p in WITH_EXAMPLES if p not in WITH_OUTPUT], ids=name)
def test_examples_run(page, run_examples):
    run_examples(page)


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


def test_the_links_of_the_readme_lead_to_files():
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", (ROOT / "README.md").read_text())
    assert [target for target in targets if not (ROOT / target).exists()] == []
