"""``errshape diff``: real data, exit statuses, and what it prints and stores."""

import json

import pandas as pd
import pytest

import errshape

LABEL = "=1+1 <b>@all</b> [x](y)"


@pytest.fixture
def files(tmp_path):
    """The new version loses half of one class."""
    old = pd.DataFrame({"item": range(400), "truth": ["cat", "dog", "owl", LABEL] * 100})
    old = old.assign(response=old["truth"], topic=["a"] * 200 + ["b"] * 200)
    new = old.assign(response=old["truth"].mask(old["item"] % 8 == 3, "cat"))
    for name, table in {"old": old, "new": new}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return tmp_path / "old.csv", tmp_path / "new.csv"


@pytest.mark.parametrize(("limit", "status"), [(0.2, 0), (0.01, 1), (5, 2), (0.13, 3)])
def test_the_exit_status_is_the_gates(errshape_cli, files, limit, status):
    found, printed = errshape_cli("diff", *files, "--max-drop", limit)
    assert found == status
    assert ("would settle it" in printed) == (status == 3)


def test_json_is_all_that_a_program_gets(errshape_cli, files, tmp_path):
    status, printed = errshape_cli("diff", *files, "--json", "--by", "topic")
    found = json.loads(printed)
    assert (status, found["broken"], found["differing_old"]) == (0, 50, None)
    assert [row["name"] for row in found["changes"] if row["kind"] == "slice"] == ["a", "b"]


def test_labels_stay_text_in_markdown(errshape_cli, files):
    printed = errshape_cli("diff", *files, "--markdown")[1]
    assert "=1+1 \\<b\\>@\N{WORD JOINER}all\\</b\\> \\[x\\](y)" in printed


def test_the_folder_holds_the_items_and_a_page_that_can_be_redrawn(errshape_cli, files, tmp_path):
    out = tmp_path / "out"
    assert errshape_cli("diff", *files, "--max-class-drop", 0.1, "--out", out)[0] == 1
    items, page = pd.read_csv(out / "items.csv"), (out / "report.html").read_text()
    assert list(items) == ["item", "change", "truth", "old", "new", "topic"]
    assert items["item"].tolist() == list(range(3, 400, 8))
    assert set(items["truth"]) == {f"'{LABEL}"}
    assert (page.count("<figure"), "<b>@all" in page) == (1, False)
    assert errshape_cli("report", out)[0] == 0
    assert (out / "report.html").read_text() == page


def summary(found):
    right = (round(each * found.size) for each in (found.old_accuracy, found.new_accuracy))
    return *right, found.broken, found.fixed, found.changed, float(f"{found.p:.3g}")


def test_a_network_with_8_bit_weights(data):
    found = errshape.diff(*(data / f"changes/resnet18-{kind}.csv" for kind in ("fp32", "int8")))
    assert summary(found) == (74, 56, 20, 2, 22, 0.000121)


@pytest.mark.parametrize(
    ("model", "new", "expected"),
    [
        ("Qwen2.5-1.5B-Instruct", "int4", (595, 552, 86, 43, 57, 0.000192)),
        ("Qwen2.5-1.5B-Instruct", "int8", (595, 597, 20, 22, 15, 0.878)),
        ("gemma-2-2b-it", "int4", (556, 556, 46, 46, 42, 1)),
    ],
)
def test_quantised_language_models(data, model, new, expected):
    table, where = data / "language/quantised.csv.gz", [f"model={model}", "benchmark=mmlu"]
    found = errshape.diff("fp16", new, table=table, system="precision", where=where)
    assert summary(found) == expected


@pytest.mark.parametrize(("new", "lost"), [("few8", ["8"]), ("reseed", [])])
def test_a_lost_class_is_told_from_the_luck_of_seeds(data, new, lost):
    found = errshape.diff("fp32", new, table=data / "changes/digits-seeds.csv.gz")
    assert found.changes.query("kind == 'class' and q < 0.05")["name"].tolist() == lost
    assert (found.seeds, found.p > 0.05, round(found.differing_old, 3)) == ((10, 10), True, 0.024)
