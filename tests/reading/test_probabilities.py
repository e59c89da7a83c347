import sys

import numpy as np
import pandas as pd
import pytest
import xarray

from errshape.errors import MissingExtraError
from errshape.reading import read_trials
from tests.reading.checks import cells, read, refusal, total

VALUES = np.array([[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.1, 0.6, 0.3]])
KEYS = pd.DataFrame({"image": ["1.png", "2.png", "3.png"], "truth": ["ant", "bee", "bee"]})
TABLE = KEYS.join(pd.DataFrame(VALUES, columns=["ant", "bee", "cow"]))
DECISIONS = {("ant", "ant"): 1, ("bee", "ant"): 1, ("bee", "bee"): 1}


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(),
        TABLE.iloc[:, ::-1].to_csv(index=False),
        TABLE.to_csv(sep=";", decimal=",", index=False),
        TABLE.assign(rt=[0.4, 0.9, 0.2], trial=[1, 2, 3], cow=0.0, bee=1 - TABLE["ant"])
        .assign(**TABLE)
        .assign(rt=[410, 900, 230])
        .to_csv(),
        TABLE.rename(columns={name: f"p_{name}" for name in ("ant", "bee", "cow")}).to_csv(),
        TABLE.assign(**100 * TABLE[["ant", "bee", "cow"]])
        .to_csv()
        .replace(",ant,bee,cow", ",p_ant,p_bee,p_cow"),
        "Model A\n" + TABLE.rename(columns={"ant": "Ant"}).to_csv(index=False) + ",,,,\n",
    ],
)
def test_a_probability_table(write, text):
    trials = read(write(text))
    (entry,) = trials.probabilities
    assert entry.labels == ("ant", "bee", "cow")
    np.testing.assert_allclose(entry.values, VALUES)
    assert entry.rows[["image", "truth"]].equals(KEYS)
    assert cells(trials) == DECISIONS
    assert trials.sources[0].layout == "probabilities"


def test_a_stated_response_is_the_decision():
    trials = read(TABLE.assign(response="bee"))
    assert cells(trials) == {("ant", "bee"): 1, ("bee", "bee"): 2}
    np.testing.assert_array_equal(trials.probabilities[0].values, VALUES)


def test_classes_may_be_called_as_columns_usually_are():
    names = {"ant": "model", "bee": "target", "cow": "n"}
    trials = read(TABLE.rename(columns=names).replace(names))
    assert set(trials.probabilities[0].labels) == set(names.values())
    assert trials.systems == ("system",)


def test_rows_go_to_their_system_whatever_file_holds_them(write):
    first = pd.concat([TABLE.assign(system=name, subject="seed1") for name in "xy"])
    second = TABLE.assign(system="x", subject="seed2").iloc[:, ::-1]
    x, y = read([first, second], where="image!=3.png").probabilities
    assert (x.system, y.system) == ("x", "y")
    assert list(x.rows["subject"]) == ["seed1", "seed1", "seed2", "seed2"]
    np.testing.assert_array_equal(x.values, VALUES[[0, 1, 0, 1]])


def test_scores_are_no_probabilities():
    logits = TABLE.assign(**np.log(TABLE[["ant", "bee", "cow"]]))
    assert "softmax" in refusal(logits)
    assert "sum to 1.2, not to 1" in refusal(TABLE.assign(ant=0.9))
    assert "Row 2" in refusal(TABLE.assign(ant=[0.7, np.nan, 0.1]))
    beside = read(logits.assign(response="ant"))
    assert not beside.probabilities
    assert "not used" in beside.sources[0].understood


@pytest.fixture
def model_file(tmp_path):
    along = {
        "stimulus_id": ("presentation", [*KEYS["image"], "unseen.png"]),
        "choice_": ("choice", ["cow", "bee", "ant"]),
    }
    values = np.vstack([VALUES, VALUES[0]])[:, ::-1]
    array = xarray.DataArray(values, along, ("presentation", "choice"))
    array.to_netcdf(tmp_path / "net.nc", engine="h5netcdf")
    return tmp_path / "net.nc"


def test_netcdf_probabilities_take_their_truth_from_trials(model_file):
    people = KEYS.assign(response="bee", system="humans", experiment="insects")
    trials = read([model_file, people])
    (entry,) = trials.probabilities
    assert (entry.experiment, entry.system) == ("insects", "net")
    assert list(entry.rows["truth"]) == list(KEYS["truth"])
    np.testing.assert_array_equal(entry.values, VALUES)
    assert total(trials, "not_a_trial") == 1
    assert "together with trials" in refusal(model_file)
    assert "more than one true class" in refusal([model_file, people, people.assign(truth="ant")])


def test_a_missing_netcdf_extra_is_named(model_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(MissingExtraError, match="'netcdf' extra"):
        read_trials(model_file)


def test_whole_percentages_may_lose_the_small_probabilities():
    classes = [f"c{n}" for n in range(16)]
    rounded = pd.DataFrame(np.eye(16) * 0.936 + 0.004, columns=classes).round(2)
    (table,) = read(rounded.assign(image=range(16), truth=classes)).probabilities
    assert table.values.sum(axis=1) == pytest.approx(0.94)


def test_whole_numbers_that_sum_to_100_may_be_votes(write):
    text = "image,truth,{0}a,{0}b\ni,a,70,30\nj,b,45,55\nk,b,60,40\n"
    assert "--votes" in refusal(write(text.format("")))
    assert read(write(text.format("")), votes=True).table["count"].sum() == 300
    assert read(write(text.format("p_"))).probabilities[0].values[0].tolist() == [0.7, 0.3]
