"""Against the outputs of the author's program and of Brain-Score."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from errshape.signatures import consistency, signature

METRICS = ["O1", "O2", "I1", "I2", "I1c", "I2c"]
INPUTS = {"trials": "trials", "edge": "edge_trials", "model": "model_probabilities"}


@pytest.fixture(scope="module")
def read(data):
    tables = {}

    def cached(name):
        if name not in tables:
            tables[name] = pd.read_csv(data / "two-choice" / f"{name}.csv")
        return tables[name]

    return cached


def their_name(metric, convention):
    if convention == "brainscore":
        return metric.replace("c", "n")
    return metric[:2] + ("_dprime_C" if metric.endswith("c") else "_dprime")


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("source", INPUTS)
@pytest.mark.parametrize("convention", ["author", "brainscore"])
def test_every_cell_of_every_signature(read, convention, source, metric):
    theirs = read(f"{convention}_{source}")
    theirs = theirs[theirs["metric"] == their_name(metric, convention)].fillna({"col": ""})
    ours = signature(read(INPUTS[source]), metric=metric, convention=convention).to_frame()
    if (convention, metric) == ("author", "O2"):
        ours = ours[ours["row"] < ours["column"]]
    assert len(ours) == len(theirs)
    cells = ours.set_index(["row", "column"])["value"]
    found = cells.loc[list(zip(theirs["row"], theirs["col"], strict=True))]
    assert_allclose(found, theirs["value"], rtol=0, atol=1e-11, equal_nan=True)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
@pytest.mark.parametrize("comparison", ["all_vs_model", "s012_vs_s345"])
def test_the_authors_consistency_on_the_same_splits(read, comparison, correlation, metric):
    trials, halves = read("trials"), read("halves").to_numpy()
    if comparison == "all_vs_model":
        sides, given = (trials, read("model_probabilities")), (halves, None)
    else:
        first = trials["subject"].isin(["s0", "s1", "s2"]).to_numpy()
        sides, given = (trials[first], trials[~first]), (halves[first], halves[~first])
    ours = consistency(*sides, metric=metric, correlation=correlation, halves=given, interval=False)
    theirs = read("author_consistency").set_index(["comparison", "corr", "metric"]).sort_index()
    theirs = theirs.loc[comparison, correlation, their_name(metric, "author")]
    expected = theirs[["consistency", "cross", "reliability_a", "reliability_b"]]
    assert_allclose(ours.splits_frame(), expected, rtol=0, atol=1e-11)
    assert ours.value == pytest.approx(theirs["consistency"].mean(), abs=1e-11)


@pytest.mark.parametrize("metric", METRICS)
def test_brainscores_numbers_come_from_its_convention_alone(read, metric):
    ours = consistency(
        read("model_probabilities"), read("trials"), metric=metric, convention="brainscore"
    )
    theirs = read("brainscore_scores").set_index("metric").loc[their_name(metric, "brainscore")]
    found = ours.splits_frame()[["value", "raw", "reference_reliability"]]
    assert_allclose(found, theirs[["ceiled", "raw", "ceiling"]], rtol=0, atol=1e-11)
    assert ours.value == pytest.approx(theirs["ceiled"].mean(), abs=1e-11)
    assert ours.low < ours.value < ours.high


def test_two_groups_of_people_find_the_same_faces_hard(read):
    trials = read("kar2021_trials").rename(columns={"group": "system"})
    found = consistency(trials, "ASD_Ctrl", metric="I1", splits=200)
    assert found.value == pytest.approx(0.98, abs=0.03)
    reliabilities = np.sort([found.reliability, found.reference_reliability])
    assert_allclose(reliabilities, [0.71, 0.82], atol=0.03)
    assert found.shared_images == 24
