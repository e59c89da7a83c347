import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from errshape import InputError, analyze, grains, load, profile, read_trials
from errshape.ratedistortion.information import information
from tests.laboratory import Laboratory

CONSONANTS = pd.DataFrame(
    {
        "consonant": [
            "p",
            "t",
            "k",
            "f",
            "th",
            "s",
            "sh",
            "b",
            "d",
            "g",
            "v",
            "dh",
            "z",
            "zh",
            "m",
            "n",
        ],
        "voicing": [0] * 7 + [1] * 9,
        "nasality": [0] * 14 + [1] * 2,
        "place": [0, 1, 2, 0, 1, 1, 2] * 2 + [0, 1],
    }
)


def test_information_by_feature_is_that_of_the_merged_matrices(data):
    files = {level: data / "series" / f"Miller-{level}db.csv" for level in ("-12", "00", "12")}
    roles = ["system=path:(Miller)", "condition=path:Miller-(.*)db"]
    trials = read_trials([*files.values()], extract=roles, labels=CONSONANTS["consonant"].tolist())
    table = grains(trials, CONSONANTS).query("not overall")
    found = table.astype({"condition": int}).set_index(["grain", "condition", "measure"])["value"]
    for level, file in files.items():
        for feature in CONSONANTS.columns[1:]:
            groups = pd.get_dummies(CONSONANTS[feature]).to_numpy(float)
            merged = groups.T @ np.loadtxt(file, delimiter=",") @ groups
            own = found.sort_index().xs((feature, int(level)))
            assert own["accuracy"] == pytest.approx(np.trace(merged) / merged.sum())
            assert own["information"] == pytest.approx(information(merged))
            plain = mutual_info_score(None, None, contingency=merged) / np.log(2)
            assert own["information"] == pytest.approx(plain, abs=0.002)
            shares = merged.sum(axis=1) / merged.sum()
            entropy = -shares @ np.log2(shares)
            assert own["relative_information"] == pytest.approx(own["information"] / entropy)


@pytest.fixture(scope="module")
def frame():
    table = Laboratory((12,) * 8, 3).frame(np.random.default_rng(0))
    return table[table["system"].isin(["humans", "a"])]


MAPS = {"pairs": {n: n // 2 for n in range(8)}, "halves": {n: n // 4 for n in range(8)}}


def test_a_grain_has_the_profile_of_the_merged_trials(frame):
    rows = grains(frame, MAPS).query("grain == 'pairs' and other == 'humans'")
    merged = frame.assign(truth=frame["truth"] // 2, response=frame["response"] // 2)
    columns = ["value", "low", "high"]
    np.testing.assert_allclose(rows[columns], profile(merged).table[columns])


def test_the_command_writes_the_table_and_the_figure(frame, tmp_path, errshape_cli):
    frame.to_csv(tmp_path / "trials.csv", index=False)
    pd.DataFrame(MAPS).to_csv(maps := tmp_path / "maps.csv")
    command = "analyze", tmp_path / "trials.csv", "--out", tmp_path / "out", "--jobs", "1"
    status, said = errshape_cli(*command, "--class-map", maps)
    assert (status, "--grains" in said) == (2, True)
    assert errshape_cli(*command, "--grains", maps, "--draws", "19")[0] == 0
    assert (tmp_path / "out" / "figures" / "grains.svg").exists()
    pd.testing.assert_frame_equal(load(tmp_path / "out").tables["grains"], grains(frame, MAPS))


def test_the_mean_over_conditions_is_steadier_than_each(frame):
    halves = frame.assign(condition=frame["image"] % 2)
    rows = grains(halves, MAPS).query("grain == 'pairs' and measure == 'information'")
    *each, mean = rows.query("system == 'a'").itertuples()
    assert mean.value == pytest.approx(np.mean([row.value for row in each]))
    assert 0 < mean.high - mean.low < min(row.high - row.low for row in each)


def test_a_grain_that_lacks_a_class_is_named(frame):
    with pytest.raises(InputError, match=r"The grain 'few'.*'7'"):
        grains(frame, {"few": {n: n % 2 for n in range(7)}})
    with pytest.raises(InputError, match="grains="):
        analyze(frame, grains=MAPS["pairs"])
