from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from benchmarks import calibration_designs
from benchmarks.growth import MANY
from errshape import (
    InputError,
    analyze,
    choice_likeness,
    error_consistency,
    load,
    pairwise,
    read_trials,
)
from errshape.parallel import Workers
from errshape.results import save
from errshape.results.folder import publishing
from errshape.study.likenesses import compare_pairs, compute_likenesses
from errshape.study.pipeline import prepared
from errshape.study.settings import Settings
from tests.choice_worlds import balanced, biases, luce, similarities
from tests.laboratory import Laboratory
from tests.report.studies import as_two_choice

DESIGNS = {
    "crossed": Laboratory((15,) * 8, 3),
    "thin": Laboratory((6,) * 8, 4, 0.6, (0, 0.2, 0.4)),
    "unequal": Laboratory((120, 40, 10, 5), 3, levels=(0, 0.3)),
}


@pytest.mark.parametrize("name", [*DESIGNS, "two-choice"])
def test_all_pairs_at_once_are_each_pair_alone(name):
    frame = DESIGNS.get(name, DESIGNS["thin"]).frame(np.random.default_rng(0))
    if name == "two-choice":
        frame = as_two_choice(frame.astype({"truth": str, "response": str}))
    trials = read_trials(frame)
    matrix = pairwise(trials).matrix()
    for one, other in [("a", "b"), ("a", "humans"), ("humans", None)]:
        alone = error_consistency(trials, other, system=one).value
        assert matrix.loc[one, other or one] == pytest.approx(alone, nan_ok=True)


def test_the_order_of_rows_changes_nothing():
    frame = DESIGNS["thin"].frame(np.random.default_rng(1))
    found, shuffled = pairwise(frame), pairwise(frame.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(found.table, shuffled.table, atol=1e-5)
    pd.testing.assert_frame_equal(found.groups, shuffled.groups, atol=1e-5)


def test_shared_habits_are_not_the_same_wrong_answer():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(4), [2000, 500, 100, 20])
    habit = np.array([[5, 4, 1, 0], [4, 5, 0, 1], [4, 0, 5, 1], [4, 1, 0, 5]]).cumsum(axis=1) / 10
    shown = pd.DataFrame({"image": range(len(truth)), "truth": truth})
    drawn = (rng.random((2, len(truth), 1)) > habit[truth]).sum(axis=-1)
    systems = {
        name: shown.assign(response=drawn[at]) for name, at in {"a": 0, "copy": 0, "b": 1}.items()
    }
    rows = pairwise(systems).table.set_index(["measure", "system", "other"]).sort_index()
    unrelated, twins = (rows.loc["same_wrong_answer", "a", name] for name in ("b", "copy"))
    both = (drawn != truth).all(axis=0)
    assert unrelated["observed"] == pytest.approx(np.mean(drawn[0][both] == drawn[1][both]))
    assert unrelated["observed"] > 0.6
    assert unrelated["low"] < 0 < unrelated["high"] < 0.15
    assert twins["value"] == pytest.approx(1)


def test_systems_without_a_common_image_have_no_pair():
    shown = pd.DataFrame({"image": range(60), "truth": np.arange(60) % 2})
    erring = shown.assign(response=np.arange(60) // 20 % 2)
    with pytest.raises(InputError, match="No pair can be compared"):
        pairwise({"one": erring, "other": erring.assign(image=range(60, 120))})


def test_a_crowd_in_panels_keeps_its_value():
    trials = Laboratory((40,) * 4, 300, 0.15).trials(np.random.default_rng(0))
    alone = error_consistency(trials, "humans", system="a").value
    assert pairwise(trials).matrix().loc["a", "humans"] == pytest.approx(alone, abs=0.02)


def test_a_group_that_errs_alike_is_shown_to():
    frame = Laboratory((100,) * 4, 4).frame(np.random.default_rng(0))
    tests = pairwise(frame[frame["system"].isin(["humans", "stranger"])]).groups
    row = tests.query("measure == 'error_consistency'").iloc[0]
    assert (row["group"], row["other"]) == ("humans", "stranger")
    assert row["low"] > 0
    assert abs(row["between"]) < 0.1


@pytest.mark.slow
def test_on_silhouettes_resnets_agree_with_each_other(zoo_folder):
    trials = read_trials(zoo_folder / "silhouette")
    results = analyze(trials, draws=19, splits=2, jobs=1)
    kappas = results.tables["pairwise"].query("measure == 'error_consistency'")
    kappas = kappas.set_index(["system", "other"])["value"]
    table = trials.table.query("system != 'humans'").astype({"truth": str, "system": str})
    table = table.assign(right=table["truth"] == table["response"].astype(object))
    right = table.pivot(index="image", columns="system", values="right")
    for pair in combinations(right, 2):
        assert kappas[pair] == pytest.approx(cohen_kappa_score(*right[list(pair)].T.to_numpy()))
    assert kappas["resnet50", "simclr_resnet50x1"] > kappas["resnet50", "humans"]


@pytest.mark.slow
def test_differences_are_paired_and_survive_storing(tmp_path):
    frame = Laboratory((25,) * 4, 3).frame(np.random.default_rng(0))
    frame = pd.concat([frame, frame.query("system == 'a'").assign(system="copy")])
    results = analyze(frame, draws=19, splits=2, jobs=1)
    with publishing(tmp_path / "out") as staging:
        save(results, staging)
    stored = load(tmp_path / "out")
    right = frame.assign(right=1.0 * (frame["truth"] == frame["response"]))
    right = right.query("system != 'humans'").pivot(index="image", columns="system", values="right")
    gaps, found = right["a"] - right["b"], stored.difference("A", "b", "accuracy")
    assert found.value == pytest.approx(gaps.mean())
    # One more disagreement each way is allowed for.
    error = np.hypot(gaps.sem(), 2**0.5 / len(gaps))
    assert found.high - found.value == pytest.approx(1.984 * error, rel=0.01)
    back = stored.difference("b", "a", "accuracy")
    assert (back.value, back.low, back.p) == (-found.value, -found.high, found.p)
    ranked = results.tables["ranking"].set_index(["measure", "system"])["value"]
    blocks = results.blocks.set_index("system")
    for measure, values in {
        "error_consistency": ranked["error_consistency"],
        "sink_strength": blocks["sink_strength"],
        "asymmetry_corrected": blocks["asymmetry_corrected"],
    }.items():
        assert stored.difference("a", "b", measure).value == pytest.approx(
            values["a"] - values["b"]
        )
        assert stored.difference("a", "copy", measure).p == 1
    with pytest.raises(InputError, match=r"They have one in .*'accuracy'"):
        stored.difference("a", "b", "slope")


def test_matrices_alone_show_who_shares_similarity_and_who_bias():
    rng = np.random.default_rng(0)
    near, leaning = balanced(similarities(rng)), biases(rng)
    worlds = {f"near{n}": (near, biases(rng)) for n in range(3)}
    worlds |= {f"lean{n}": (balanced(similarities(rng)), leaning) for n in range(3)}
    counts = {name: rng.multinomial(500, luce(*parts)) for name, parts in worlds.items()}
    found = pairwise(read_trials(counts, group={"near": ["near*"], "lean": ["lean*"]}))
    alone = choice_likeness(counts["near0"], counts["lean1"]).to_dict()
    tests = found.groups.set_index(["measure", "group"])
    for measure, alike, other in [("similarity", "near", "lean"), ("bias", "lean", "near")]:
        matrix = found.matrix(f"{measure}_likeness")
        assert matrix.loc["lean1", "near0"] == pytest.approx(alone[f"{measure}_likeness"], abs=0.03)
        assert matrix.loc[f"{alike}0", f"{alike}1"] > 0.7
        assert tests["low"][f"{measure}_likeness", alike] > 0
        assert tests["q"][f"{measure}_likeness", other] > 0.05
    results = analyze(
        {name: counts[name] for name in ("near0", "near1", "lean0")}, reference="near0", draws=19
    )
    ranked = results.tables["ranking"].set_index(["measure", "system"])["value"][
        "similarity_likeness"
    ]
    gap = results.difference("near1", "lean0", "similarity_likeness")
    assert 0.5 < gap.low < gap.value == pytest.approx(ranked["near1"] - ranked["lean0"])


def test_a_sink_against_none_is_covered():
    name = "5 people, 20 images a class"
    design = calibration_designs.DESIGNS[name]
    covered = calibration_designs.coverage(calibration_designs.differences, design, name, 60)
    assert min(covered.values()) >= 90


def test_no_cluster_is_found_among_many_systems_that_are_all_like_the_reference():
    study = prepared(read_trials(MANY.trials()), Settings(), Workers(jobs=1))
    found = study.run(partial(compute_likenesses, measures=["item_likeness"]), compare_pairs)
    assert found.tables["clusters"].empty
