"""What a command loads, and what it shows while it works."""

import io
import subprocess
import sys

import pytest
from rich.console import Console

from errshape import analyze
from errshape.cli import terminal

COMMANDS = """
import sys
from errshape import load
from errshape.cli import main

def loaded():
    print("loaded:", *sorted({"matplotlib", "numba", "sklearn", "torch"} & set(sys.modules)))

main(["--help"])
main(["inspect", "old.csv"])
main(["diff", "old.csv", "new.csv"])
main(["perturb", "contrast", "images", "--levels", "0.5", "--out", "faint"])
load("results")
loaded()
main(["report", "results"])
loaded()
"""


@pytest.mark.slow
def test_a_command_loads_the_solver_and_the_figures_only_if_it_needs_them(colours, monkeypatch):
    monkeypatch.chdir(folder := colours.parent)
    for name, answers in {"old.csv": "aabbab", "new.csv": "abbbaa"}.items():
        rows = [f"{n},{'ab'[n % 2]},{answer}\n" for n, answer in enumerate(answers)]
        (folder / name).write_text("item,truth,response\n" + "".join(rows))
    analyze([[9, 1], [2, 8]], out="results")
    lines = subprocess.check_output([sys.executable, "-c", COMMANDS], text=True).splitlines()
    assert [line for line in lines if "loaded:" in line] == ["loaded:", "loaded: matplotlib"]


def test_a_clock_runs_from_the_start_and_results_stay_on_standard_output(monkeypatch, capsys):
    screen = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "errors", Console(file=screen, force_terminal=True))
    with terminal.working() as workers:
        assert "Working" in screen.getvalue() and "0:00:00" in screen.getvalue()
        workers.report("Fitting", 1, 2000)
        print("a result")
    assert "1/2,000" in screen.getvalue()
    assert capsys.readouterr().out == "a result\n"
