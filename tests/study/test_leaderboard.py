"""The leaderboard within an analysis: its exclusions, its common ground and its intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from errshape import Trials, analyze, read_trials, shape_bias
from errshape.study.leaderboard import leaderboard, shape_bias_by_class, with_exclusions


def simulated(system, experiment, conditions, accuracy=0.7, subjects=1, images=120, seed=0):
    rng = np.random.default_rng([seed, *f"{system}{experiment}".encode()])
    index = pd.MultiIndex.from_product([conditions, range(subjects), range(images)])
    table = index.to_frame(index=False, name=["condition", "subject", "image"])
    table["truth"] = table["image"] % 3
    wrong = (rng.random(len(table)) > accuracy) * rng.integers(1, 3, len(table))
    return table.assign(response=(table["truth"] + wrong) % 3, system=system, experiment=experiment)


@pytest.fixture(scope="module")
def trials():
    return read_trials(
        [
            simulated("humans", "uniform-noise", ["0.00", "0.10", "0.60"], subjects=3),
            simulated("net", "uniform-noise", ["0.00", "0.10", "0.60"]),
            simulated("other", "uniform-noise", ["0.00", "0.10", "0.60"]),
            simulated("humans", "edge", ["0"], subjects=3),
            simulated("other", "edge", ["0"], accuracy=0.1),
        ]
    )


def test_an_analysis_says_that_it_has_not_applied_the_exclusions(trials):
    kept = with_exclusions(trials, False)
    assert len(kept.table) == len(trials.table)
    assert "2 undistorted or very hard conditions" in kept.notes[-1]
    assert "`leaderboard=True`" in kept.notes[-1]
    elsewhere = Trials(pd.concat([trials.table, simulated("net", "faces", ["0"])]).iloc[:, :9])
    assert with_exclusions(elsewhere, False).notes == ()


def test_the_table_is_on_the_conditions_that_count_and_that_all_saw(trials):
    results = analyze(trials, leaderboard=True, highlight="NET", draws=19, jobs=1)
    assert results.blocks["condition"][results.blocks["system"] == "net"].astype(
        float
    ).tolist() == [0.1]
    assert results.run["options"]["highlight"] == ["net"]
    board = results.tables["leaderboard"].set_index("system")
    assert set(board["experiments"]) == {1}
    counted = results.blocks.query("experiment == 'uniform-noise'").set_index("system")
    assert board["accuracy"].to_dict() == pytest.approx(counted["accuracy"].to_dict())
    assert board["mean_rank"].sum() == 3 and np.isnan(board["mean_rank"]["humans"])


def test_the_interval_of_accuracy_is_the_binomial_one_and_unrelated_systems_span_zero():
    parts = [simulated(name, "edge", ["0"], images=1200) for name in ("humans", "net")]
    row = leaderboard(read_trials(parts), "humans").set_index("system").loc["net"]
    exact = binomtest(round(row["accuracy"] * 1200), 1200).proportion_ci()
    assert (row["accuracy_low"], row["accuracy_high"]) == pytest.approx(exact, abs=0.003)
    assert row["error_consistency_low"] < 0 < row["error_consistency_high"]


def test_shape_bias_by_class_counts_what_the_files_hold(zoo_folder):
    path = zoo_folder / "cue-conflict" / "cue-conflict_resnet50_session-1.csv"
    found = shape_bias_by_class(read_trials(path)).set_index("shape")["value"]
    raw = pd.read_csv(path)
    texture = raw["imagename"].str.extract(r"-([a-z]+)")[0]
    either = (raw["object_response"] == raw["category"]) != (raw["object_response"] == texture)
    follows = (raw["object_response"] == raw["category"])[either].groupby(raw["category"]).mean()
    assert found.to_dict() == pytest.approx(follows.to_dict())


def test_shape_bias_keeps_an_interval_where_every_response_follows_the_texture():
    names = [f"{a}{n}-{b}1.png" for a, b in ("ab", "ba") for n in range(5)]
    table = pd.DataFrame({"image": names, "truth": list("a" * 5 + "b" * 5)})
    found = shape_bias(table.assign(response=list("b" * 5 + "a" * 5)))
    assert (found.low, found.high) == pytest.approx(binomtest(0, 10).proportion_ci())


def test_there_is_no_leaderboard_without_a_condition_that_every_system_saw():
    seen = [("humans", "a"), ("humans", "b"), ("one", "a"), ("other", "b")]
    parts = [simulated(system, experiment, ["0"]) for system, experiment in seen]
    results = analyze(pd.concat(parts), leaderboard=True, jobs=1)
    assert "leaderboard" not in results.tables
    assert "a condition that every system saw" in str(results.run["omitted"])
