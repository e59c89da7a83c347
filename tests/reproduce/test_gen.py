import json
import shutil

import pandas as pd
import pytest

from errshape import read_trials
from errshape.reproduce import reproduce_gen

GROUPS = [
    "humans",
    "googlenet",
    "resnet152",
    "vgg19",
    "distortion-trained",
    "specialised",
    "all-noise",
]


@pytest.fixture(scope="module")
def found(gen_folder):
    return reproduce_gen(gen_folder)


def test_table_1_comes_out_to_every_digit(found):
    tests = found.tables["pooled_tests"].query("with_pooled and group == 'all networks'")
    asymmetry, pairs, _, strength, _ = tests.itertuples()
    assert (asymmetry.n, asymmetry.reference_n) == (1569, 81)
    assert f"{asymmetry.mean:.3f} {pairs.mean:.2f} {strength.mean:.4f}" == "1.220 64.16 0.1409"
    assert f"{pairs.p:.2e} {strength.p:.2e}" == "2.24e-11 6.55e-05"
    claims = found.claims[found.claims["source"].isin(["Table 1", "Section 4.1"])]
    assert list(claims["verdict"]) == ["reproduced"] * 28


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        pytest.param("auc", [0.29, -0.40, -0.39, -0.43, -0.73, 0.37, 0.32], id="the paper's auc"),
        ("auc", [0.28, -0.40, -0.39, -0.44, -0.74, 0.38, 0.32]),
        ("slope", [0.21, -0.47, -0.43, -0.46, -0.76, 0.28, 0.31]),
        ("log_curvature", [-0.22, 0.44, 0.34, 0.43, 0.72, -0.36, -0.36]),
    ],
)
def test_table_2a(found, outcome, expected):
    rows = found.tables["correlations"].query("with_pooled and outcome == @outcome")
    assert list(rows["group"]) == GROUPS
    assert list(rows["n"]) == [81, 81, 80, 80, 1182, 53, 53]
    assert list(rows["rho"]) == pytest.approx(expected, abs=0.02)


def test_pooled_blocks_hold_all_trials_of_their_network(found):
    blocks = found.tables["blocks"].query("group == 'distortion-trained'")
    totals = blocks.groupby([blocks["condition"] == "pooled", "experiment", "system"])[
        "trials"
    ].sum()
    assert len(totals[True]) == 160
    pd.testing.assert_series_equal(totals[True], totals[False])
    assert found.tables["groups"].groupby("with_pooled")["blocks"].sum().tolist() == [1490, 1650]


def test_what_does_not_reproduce_says_so_with_its_cause(found):
    claims = found.claims.set_index("claim")
    assert claims.loc["Blocks with a positive slope", "verdict"] == "not reproduced"
    assert claims.loc["Asymmetry, all networks", "verdict_without_pooled"] == "not reproduced"
    assert ((claims["cause"] == "") == (claims["verdict"] == "reproduced")).all()


def test_the_conclusions_say_which_one_rests_on_the_pooled_blocks(found):
    conclusions = found.conclusions()
    assert list(conclusions["outcome"][:4]) == ["Holds"] * 4
    (resting,) = conclusions["conclusion"][conclusions["evidence"].str.contains("does not hold")]
    assert "distortion-trained" in resting


def test_the_claims_are_judged_under_both_response_columns(found):
    claims = found.claims.set_index("claim")
    verdicts = claims[["verdict", "verdict_summed"]]
    assert list(verdicts.loc["Asymmetry, humans"]) == ["reproduced"] * 2
    assert verdicts.loc["Asymmetric pairs, baseline networks"].nunique() == 2
    assert any("'object_response_sums'" in note for note in found.notes)


@pytest.mark.parametrize("column", [None, "object_response_sums"])
def test_either_response_column_can_be_read(gen_folder, column):
    path = gen_folder / "TF/noise-experiment/noise-experiment_vgg19_session_1.csv"
    trials, name = read_trials(path, response=column), column or "object_response"
    assert list(trials.table["response"]) == list(pd.read_csv(path)[name])
    assert f"response in '{name}'" in trials.sources[0].understood
    assert any("two response columns" in note for note in trials.notes) == (column is None)


def test_part_of_the_data_gives_a_whole_folder(gen_folder, tmp_path, errshape_cli):
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    for name in ["subject-01", "vgg19"]:
        shutil.copy(gen_folder / f"TF/noise-experiment/noise-experiment_{name}_session_1.csv", data)
    status, printed = errshape_cli("reproduce", "gen", "--data", data, "--out", out)
    assert status == 0
    assert "Absent from the folder: GoogLeNet, ResNet-152, Distortion-trained" in printed
    assert "not its whole data" in printed
    claims = pd.read_csv(out / "claims.csv", index_col="claim")
    assert list(claims.columns[:3]) == ["published", "computed", "verdict"]
    assert claims.loc["Asymmetry, humans", "verdict"] == "not reproduced"
    assert claims.loc["Asymmetry, GoogLeNet against humans", "verdict"] == "not tested"
    written = json.loads((out / "run.json").read_text())["files"]
    for suffix in ["", "-without-pooled"]:
        assert {f"latex/table-{name}{suffix}.tex" for name in ["1", "2a", "2b"]} < set(written)
        assert {f"figures/figure-{name}{suffix}.pdf" for name in ["2-top", "2-bottom", "3"]} < set(
            written
        )


def test_other_data_are_refused(zoo_folder, tmp_path, errshape_cli):
    status, printed = errshape_cli(
        "reproduce", "gen", "--data", zoo_folder / "edge", "--out", tmp_path / "out"
    )
    assert status == 2
    assert "does not hold the GEN data" in printed
    assert not (tmp_path / "out").exists()
