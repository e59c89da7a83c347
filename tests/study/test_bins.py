"""Conditions that are too fine for blocks."""

import numpy as np
import pandas as pd
import pytest

from errshape import analyze, error_consistency, read_trials
from errshape.data import split_blocks
from errshape.data.bins import binned
from errshape.errors import InputError
from errshape.signatures import signature
from tests.crowds import Design
from tests.signatures import observers as sim


def study(images=600, people=4, trials=600):
    """Each image has a contrast of its own."""
    table = Design(images, people, trials).sample(np.random.default_rng(0), 0.9)
    return table.assign(condition=np.random.default_rng(1).random(images)[table["image"]])


def conditions(table):
    return list(dict.fromkeys(block.condition for block in split_blocks(read_trials(table))))


def test_500_contrasts(data):
    results = analyze(data / "awkward/500-contrasts.csv.gz", jobs=1)
    assert results.run["accounting"]["off_list"] == results.blocks["off_list"].sum() == 0
    assert results.blocks["counted"].sum() == 9000
    assert "434 conditions are too fine" in results.run["notes"][-1]
    assert (results.blocks.groupby("system")["asymmetry_p"].min() < 0.01).all()
    kappa = results.tables["consistency"].query("metric == 'error_consistency'")
    assert kappa.set_index("system")["value"]["net000"] == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(
    ("scale", "shift", "names"),
    [
        (1, 0, ["0.00~0.33", "0.33~0.67", "0.67~1.00"]),
        (30, -18, ["-18 to -8", "-8 to 2", "2 to 12"]),
        (1500, 0, ["0~500", "500~1001", "1001~1500"]),
    ],
)
def test_bins_are_readable_and_in_order(scale, shift, names):
    table = study(1500, 1, 1500)
    table["condition"] = shift + scale * (table["image"] * 7 % 1500) / 1499
    assert conditions(table) == [name.replace("~", "\N{EN DASH}") for name in names]


def test_each_trial_lies_in_its_bin_and_names_among_numbers_stay():
    table = study()
    table["condition"] = table["condition"].astype(object).mask(table["image"] % 9 == 0, "catch")
    bins = binned(read_trials(table)).table["condition"].astype(str)
    assert ((bins == "catch") == (table["condition"] == "catch")).all()
    ends = bins[bins != "catch"].str.split("\N{EN DASH}", expand=True).astype(float)
    assert table["condition"][ends.index].between(ends[0], ends[1], inclusive="left").all()


def test_the_library_bins_both_sides_alike():
    table = study(trials=300)
    network, people = (side.drop(columns="system") for _, side in table.groupby("system"))
    by_hand = binned(read_trials(table)).to_frame()
    assert error_consistency(network, people).value == error_consistency(by_hand, "people").value
    assert error_consistency(network, people).value == pytest.approx(0.26, abs=0.06)


def test_a_shared_contrast_does_not_make_unrelated_systems_alike():
    table, rng = study(1000, 4, 1000), np.random.default_rng(2)
    right = rng.random(len(table)) < table["condition"]
    table["response"] = table["truth"].where(right, (table["truth"] + 1) % 16)
    assert error_consistency(table.drop(columns="condition"), "people").value > 0.3
    assert error_consistency(table, "people").value == pytest.approx(0, abs=0.04)


def test_probabilities_follow_their_trials_into_the_bins():
    table = sim.probabilities(sim.Observer.random(np.random.default_rng(0), 4, 30))
    fine = signature(table.assign(condition=np.arange(120) * 7 % 120), metric="I1")
    assert np.isfinite(fine.values).sum() == 120


def test_many_subjects_on_few_images_are_thin_too():
    table = study(300, 30, 300).query("system == 'people'")
    trials = read_trials(table)
    assert trials.sources[0].off_list == 0
    assert len(conditions(table)) == 1


def test_names_are_refused_with_a_remedy_that_works():
    table = study().assign(condition=lambda rows: "level " + rows["condition"].astype(str))
    for run in (analyze, lambda trials: error_consistency(trials, "people")):
        with pytest.raises(InputError, match=r"600 conditions are too fine.*condition=''"):
            run(table)
    assert error_consistency(read_trials(table, condition=""), "people").value > 0.2


def test_only_the_experiment_that_needs_bins_gets_them():
    thick = study(1200, 1, 1200).assign(condition=lambda rows: rows["image"] % 12, experiment="a")
    table = binned(read_trials(pd.concat([thick, study().assign(experiment="b")]))).table
    assert table.groupby("experiment", observed=True)["condition"].nunique().tolist() == [12, 7]


def test_a_class_that_is_lacking_by_chance_makes_no_answer_off_list():
    table = study(120, 1, 120).assign(condition=lambda rows: pd.cut(rows["condition"], 5).cat.codes)
    trials = read_trials(table)
    blocks = split_blocks(trials)
    assert len(blocks) == 10
    assert sum(block.is_missed.sum() for block in blocks) > 5
    assert trials.sources[0].off_list == 0
    assert not any(block.off_list for block in blocks)


def test_conditions_with_classes_of_their_own_keep_their_off_list_answers():
    # Twelve lists of two words. One answer in each is a word of the next list.
    rows = [
        (words, truth, response % 24, count)
        for words in range(12)
        for truth, other in [(2 * words, 2 * words + 1), (2 * words + 1, 2 * words)]
        for response, count in [(truth, 60), (other, 9), (truth + 2, truth % 2)]
    ]
    trials = read_trials(pd.DataFrame(rows, columns=["condition", "truth", "response", "count"]))
    assert binned(trials) is trials
    assert trials.sources[0].off_list == 12
    assert [sum(block.off_list.values()) for block in split_blocks(trials)] == [1] * 12
