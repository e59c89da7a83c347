import csv
import json
import shutil
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from errshape import Confusion, InputError, analyze, load

LABELS = ["=1+1", "-6", "None", "007", "<b>$x$</b>", 'a,"b"\\', "'tis", "@Bär"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    counts = np.random.default_rng(0).poisson(3, (8, 8)) + 20 * np.eye(8)
    systems = {
        "humans": Confusion(counts, LABELS),
        "+SUM(A1)": Confusion(counts.T, LABELS),
        "NA": Confusion(Confusion(counts).proportions, LABELS).to_frame(),
    }
    out = tmp_path_factory.mktemp("stored") / "results"
    return analyze(systems, out=out), out


def test_load_gives_everything_back_exactly(stored):
    results, out = stored
    loaded = load(out)
    assert loaded.run == results.run
    assert list(loaded.tables) == list(results.tables)
    for name, table in results.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_exact=True)
    assert loaded.block("humans").confusion.labels == tuple(LABELS)
    assert loaded.block("NA").fit is None
    for part in ("confusion", "fit", "frontier"):
        before, after = (getattr(each.block("+SUM(A1)"), part) for each in (results, loaded))
        for field in fields(before):
            np.testing.assert_equal(getattr(after, field.name), getattr(before, field.name))


@pytest.mark.parametrize("entry", ["options", "tables", "inputs", "command", "files"])
def test_a_record_that_lacks_an_entry_is_named(stored, entry, tmp_path, errshape_cli):
    out = shutil.copytree(stored[1], tmp_path / "results")
    run = json.loads((out / "run.json").read_text())
    for damaged in (run | {entry: None}, {name: run[name] for name in run if name != entry}):
        (out / "run.json").write_text(json.dumps(damaged))
        status, printed = errshape_cli("report", out)
        assert status == 2 and "run.json" in printed


def test_no_cell_is_a_formula_and_numbers_stay_numbers(stored):
    cells = set()
    for path in stored[1].glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert {"'=1+1", "'+SUM(A1)", "'@Bär", "-6", "007"} <= cells
    risky = [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert pd.to_numeric(pd.Series(risky), errors="coerce").notna().all()


def test_a_block_is_found_by_name(stored):
    with pytest.raises(InputError, match="Name the system too"):
        stored[0].block()
    with pytest.raises(InputError, match="No system is called 'x'"):
        stored[0].block("x")


def test_a_condition_is_found_by_its_number():
    trials = pd.DataFrame({"truth": list("aabb"), "response": list("abbb")})
    results = analyze(pd.concat([trials.assign(condition=level) for level in (0.5, 1)]))
    for given, place in ((0.5, 0), ("0.50", 0), (1, 1), (1.0, 1)):
        assert results.block(condition=given) is results.arrays[place]


def test_damaged_or_absent_results_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no errshape results"):
        load(tmp_path)
    analyze(np.array([[8, 2], [1, 9]]), out=tmp_path / "results")
    (tmp_path / "results" / "data" / "blocks.parquet").write_bytes(b"")
    with pytest.raises(InputError, match=r"blocks\.parquet"):
        load(tmp_path / "results")
