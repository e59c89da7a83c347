"""The verdicts say what was planted, in codes, and rest on no English."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from errshape import analyze
from tests.report.studies import answers, as_two_choice, simulated_trials, with_tables

COUNTS = np.array([[40, 9, 1], [2, 45, 3], [0, 24, 26]])


@pytest.fixture(scope="module")
def planted():
    return analyze(simulated_trials(images=30), draws=199, group={"odd": ["sinking", "stranger"]})


def by_system(results, topic):
    return results.verdicts.query("topic == @topic").set_index("system")


def test_every_topic_has_one_row_for_each_system(planted):
    table = planted.verdicts
    assert " ".join(table.columns[:9]) == "topic system code measure value low high q reason"
    assert (pd.crosstab(table["topic"], table["system"]) == 1).all(axis=None)
    assert set(table["system"]) == set(planted.blocks["system"])
    assert table["code"].str.fullmatch("[a-z_]+").all()
    assert table["reason"].str.fullmatch("[a-z_0-9]*").all()


def test_what_was_planted_is_found(planted):
    closest = by_system(planted, "closest_by_image")
    assert closest["code"][["humans", "stranger"]].tolist() == ["reference", "behind"]
    assert closest.loc["twin", "rank"] == 1
    items = planted.profile.query("measure == 'item_likeness'").set_index("system")
    assert items["versus_subject"]["stranger"] == "below"
    for topic in ("sink", "one_way_pair"):
        row = by_system(planted, topic).loc["sinking"]
        assert (row["code"], row["response"], row["tested"]) == ("shown", "cat", 2)


def test_a_system_gets_its_groups_matched_difference(planted):
    rows = by_system(planted, "matched_accuracy")
    compared = planted.comparisons.query("measure == 'accuracy'").set_index("group")
    for system, group in {"twin": "twin", "sinking": "odd", "stranger": "odd"}.items():
        expected = compared.loc[group, ["difference", "low", "high", "q"]].tolist()
        assert rows.loc[system, ["value", "low", "high", "q"]].tolist() == expected


def test_blocks_share_one_false_discovery_rate(planted):
    p = [0.001, 0.02, 0.5, 0.5, 0.03, 0.9, 0.011, 0.7]
    blocks = planted.blocks.assign(asymmetry_p=p)
    rows = by_system(with_tables(planted, blocks=blocks), "one_way")
    q = pd.Series(false_discovery_control(p)).groupby(blocks["system"])
    assert rows["q"].to_dict() == pytest.approx(q.min().to_dict())
    assert rows["found"].to_dict() == q.agg(lambda each: (each < 0.05).sum()).to_dict()


@pytest.mark.parametrize(
    ("order", "q", "code"),
    [(1, 0.5, "follows_accuracy"), (1, 0.01, "differs"), (-1, 0.5, "not_shown")],
)
def test_whether_the_area_only_follows_accuracy(planted, order, q, code):
    blocks = pd.concat([planted.blocks] * 2, ignore_index=True)
    blocks = blocks.assign(accuracy=blocks.index / 20, auc=order * blocks.index)
    rows = planted.comparisons.replace({"measure": {"breadth": "auc"}}).assign(q=q)
    results = with_tables(
        replace(planted, arrays=2 * planted.arrays), blocks=blocks, comparisons=rows
    )
    assert by_system(results, "auc")["code"]["twin"] == code
    assert ("Frontier area" in answers(results)) == (code != "not_shown")


def test_each_untested_system_has_the_code_of_its_reason():
    trials = simulated_trials(subjects=1, images=5, conditions=["one"], classes=("0", "1", "2"))
    systems = {
        "two_choice": as_two_choice(trials.query("system == 'twin'").drop(columns="system")),
        "proportions": COUNTS / 50,
        "no_errors": np.eye(3) * 9,
        "one_class": pd.DataFrame({"truth": ["0"], "response": ["0"]}),
    }
    results = analyze(systems, draws=19)
    rows = by_system(results, "one_way")
    assert set(rows["code"]) == {"untested"}
    assert rows["reason"].to_dict() == {name: name for name in systems}
    assert set(by_system(results, "object_level")["reason"]) == {"no_reference"}


def test_rewording_every_note_changes_no_verdict_and_no_answer(planted):
    tables = {
        name: t.assign(note="other words") for name, t in planted.tables.items() if "note" in t
    }
    reworded = with_tables(replace(planted, run=planted.run | {"omitted": []}), **tables)
    pd.testing.assert_frame_equal(reworded.verdicts, planted.verdicts)
    assert answers(reworded) == answers(planted)


def test_the_page_follows_the_verdicts_and_not_the_tests_behind_them(planted):
    blocks = planted.blocks.assign(asymmetry_p=0.9)
    others = {"comparisons": planted.comparisons.assign(q=0.9), "blocks": blocks}
    assert answers(replace(planted, tables=planted.tables | others)) == answers(planted)
    assert answers(with_tables(planted, **others)) != answers(planted)
