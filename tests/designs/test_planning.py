from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from benchmarks import calibration_planning as calibration
from errshape import (
    InputError,
    Trials,
    compare_groups,
    diff,
    error_consistency,
    load,
    plan,
    read_trials,
)
from errshape.designs.components import Components, Size
from errshape.designs.simulated import SimulatedObservers


def pilot_of(subjects=8, images=30, **options):
    return SimulatedObservers(4, 2.0, **options).trials(subjects, images, np.random.default_rng(0))


@pytest.fixture(scope="module")
def pilot():
    return Trials(pilot_of())


def test_power_is_that_of_welchs_test():
    size = Size(subjects=5, items=10, all_items=10)
    parts = Components(by_item=1, by_subject=0.1**2, by_trial=0, item_dof=19, pilot=size)
    for subjects in (5, 12, 40):
        power = parts.power("shared", np.array(subjects), np.array(10), 0.08)
        first, second = np.random.default_rng(0).normal(0, 0.1, (2, subjects, 10_000))
        shown = ttest_ind(first + 0.08, second, equal_var=False).pvalue < 0.05
        assert power == pytest.approx(shown.mean(), abs=0.02)


@pytest.mark.parametrize(
    "study", [("shared", 20, 10, 0.08), ("separate", 20, 10, 0.08), ("gate", 3, 300, 0.05)]
)
def test_predicted_power_is_that_of_the_simulated_test(study):
    predicted, simulated = calibration.real_difference(*study, runs=80, pilots=3, pilot=(40, 100))
    assert predicted.mean() == pytest.approx(simulated, abs=0.1)


def test_predicted_power_of_the_likenesses_is_that_of_their_intervals():
    world = calibration.LIKENESS_WORLDS["alike"]
    truths = calibration.simulated(world, [(5, 120)], runs=80)
    found = calibration.predicted(world, truths, pilot=(10, 120), pilots=3).groupby("measure")
    usual = found[["power", "true"]].median()
    # So few runs have a standard error of 0.05.
    assert usual["power"].to_numpy() == pytest.approx(usual["true"].to_numpy(), abs=0.15)
    # The true value, about 0.5, is no more than 12 classes can fit by chance.
    assert usual.loc["class_likeness", "true"] < 0.4


def test_the_true_power_is_seldom_below_the_pilots_interval():
    size = Size(subjects=6, items=10, all_items=10)
    true = Components(by_item=0, by_subject=0.1**2, by_trial=0, item_dof=19, pilot=size)
    study, spreads = ("shared", np.array(20), np.array(10), 0.08), []
    for scores in np.random.default_rng(0).normal(0, 0.1, (400, 6)):
        pilot = replace(true, by_subject=scores.var(ddof=1), pilot_dof=(np.inf, 5))
        spreads.append(pilot.power_interval(*study))
    low, high = np.transpose(spreads) - true.power(*study)
    assert [np.mean(low > 0), np.mean(high < 0)] == pytest.approx([0.1, 0.1], abs=0.04)


def test_a_smaller_pilot_needs_more_to_be_safe():
    margins = []
    for subjects in (5, 60):
        found = plan(pilot_of(subjects), measure="accuracy", subjects=[2], images_per_class=[30])
        row = found.smallest.iloc[0]
        assert row["power_low"] < row["power"] < row["power_high"]
        assert f"To be safe, take {row['safe_subjects']} subjects a group" in found.sentence
        margins.append(row["safe_subjects"] * row["safe_images_per_class"] / row["trials"])
    assert margins[0] > 1.5 * margins[1]


def test_a_pilot_says_what_it_cannot_speak_for(pilot):
    found = plan(pilot, images_per_class=[1, 30])
    assert "class_likeness" in set(found.unplanned["measure"]) - set(found.smallest["measure"])
    with pytest.raises(InputError, match="cannot support a plan of class_likeness for 'network'"):
        plan(pilot, measure="class_likeness")
    powers = found.table.query("measure == 'item_likeness' and subjects == 10")
    assert powers["power"].isna().equals(powers["images_per_class"] == 1)


@pytest.mark.parametrize(
    ("test", "shared"), [("phases", True), ("phases", False), ("changes", True)]
)
def test_phases_are_planned_with_the_interval_of_their_own_test(test, shared):
    world, rng = calibration.Subjects(2, test, shared), np.random.default_rng(0)
    sizes = {"subjects": [40], "images_per_class": [40], "measure": "accuracy", "system": "a"}
    pilot = world.study(rng, 40, 40)
    found = plan(
        pilot, phases="before,after", test="groups" if test == "changes" else None, **sizes
    )
    *_, low, high = next(world.tested(pilot))
    row = found.table.iloc[0]
    assert (row["test"], row["trials"]) == (test, len(pilot.table))
    assert row["width"] == pytest.approx(high - low, rel=0.25)
    assert ("on new images" in found.sentence) != shared


def test_two_named_groups_are_planned_with_the_variances_of_both(data):
    kar = read_trials(data / "two-choice" / "kar2021_trials.csv", system="group")
    row = plan(kar, system=kar.systems, subjects=[16], images_per_class=[12]).table.iloc[0]
    tested = compare_groups(kar, *kar.systems).table.iloc[0]
    assert row["width"] == pytest.approx(tested["high"] - tested["low"], rel=0.05)


@pytest.mark.parametrize("options", [{}, {"items": "separate"}, {"test": "profile"}])
def test_power_never_falls_as_subjects_or_items_are_added(pilot, options):
    sizes = {"subjects": [1, 2, 3, 5, 10], "images_per_class": [1, 2, 10, 100, 1000]}
    table = plan(pilot, difference=0.2, **sizes, **options).table
    for _, rows in table.groupby(["measure", "system"]):
        power = rows.pivot(index="subjects", columns="images_per_class", values="power")
        assert min(np.diff(power.fillna(0), axis=axis).min() for axis in (0, 1)) >= 0
        assert power.loc[1].max() == 0


def test_groups_that_share_their_images_gain_from_subjects():
    for items, helps in {"shared": "subjects", "separate": "images"}.items():
        found = plan(
            pilot_of(40, 10, subject_spread=0.3, image_spread=2), items=items, measure="accuracy"
        )
        assert found.advice.set_index("system")["helps_more"]["humans"] == helps


def test_the_answer_is_the_smallest_size_and_may_lie_beyond_those_given(pilot):
    sizes = {"subjects": [10, 20, 40], "images_per_class": [10, 20, 40]}
    found = plan(pilot, measure="accuracy", difference=0.08, **sizes)
    enough = found.table.query("test == 'groups' and power >= 0.8")
    row = found.smallest.iloc[0]
    assert row["trials"] == enough["trials"].min() == 8 * row["subjects"] * row["images_per_class"]
    assert f"{row['subjects']} subjects a group" in found.sentence
    beyond = plan(pilot, measure="accuracy", difference=0.03, **sizes)
    assert "None of the sizes given" in beyond.sentence
    assert beyond.smallest["power"][0] == pytest.approx(0.81, abs=0.01)
    assert plan(pilot, measure="accuracy", difference=1e-4).sentence.startswith("No study")


def test_the_sketches_are_planned_for_the_least_favourable_network(zoo_folder):
    sketches = read_trials(zoo_folder / "sketch")
    found = plan(sketches, measure="error_consistency", difference=0.1)
    size = found.smallest[["subjects", "images_per_class"]].iloc[0]
    options = {name: [value] for name, value in size.items()} | {"difference": 0.1}
    powers = plan(sketches, measure="error_consistency", **options).table.query("system != other")
    assert powers["power"].min() >= 0.8
    assert powers.set_index("system")["power"].idxmin() in found.sentence
    named = plan(sketches, measure="error_consistency", difference=0.1, system="bagnet9")
    assert named.smallest["trials"][0] < found.smallest["trials"][0]


def test_a_quarter_of_the_cue_conflict_images_predicts_all(zoo_folder):
    trials = read_trials(zoo_folder / "cue-conflict")
    quarter = Trials(trials.table[trials.table["image"].cat.codes % 4 == 0])
    options = {"subjects": [10], "images_per_class": [80], "system": "resnet50"}
    width = plan(quarter, measure="error_consistency", **options).table["width"].item()
    kappa = error_consistency(trials, "humans", system="resnet50")
    assert width == pytest.approx(kappa.high - kappa.low, rel=0.35)


def test_a_crowd_predicts_a_study_in_which_all_see_the_same_images():
    everyone = pilot_of(300, 100).query("system == 'humans'")
    crowd = everyone.sample(frac=1 / 10, random_state=0)
    sizes = {"subjects": [20], "images_per_class": [40], "items": "separate"}
    found, expected = (plan(each, measure="accuracy", **sizes).table for each in (crowd, everyone))
    assert found["width"].item() == pytest.approx(expected["width"].item(), rel=0.25)


def test_items_that_the_pilot_repeats_count_in_the_trials(pilot):
    twice = Trials(pd.concat([pilot.table] * 2))
    once, again = (plan(each, measure="accuracy") for each in (pilot, twice))
    assert again.table["trials"].tolist() == (2 * once.table["trials"]).tolist()
    assert "each shown 2 times" in again.sentence


def test_a_gate_of_the_planned_size_passes_four_times_in_five():
    rng = np.random.default_rng(0)

    def versions(items):
        luck, truth = rng.random(items), np.arange(items) % 2
        return {
            "old": (truth, truth ^ (luck < 0.2)),
            "new": (truth, truth ^ (abs(luck - 0.15) < 0.1)),
        }

    items = plan(versions(5000), max_drop=0.03, reference="old").smallest["trials"][0] // 2
    passed = [diff(*versions(items).values(), max_drop=0.03).passed for _ in range(100)]
    assert np.mean(passed) == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize(("seeds", "images"), [(1, 600), (5, 120)])
def test_a_gate_on_which_few_items_change_is_planned_with_its_exact_limits(seeds, images):
    rng = np.random.default_rng(0)

    def study(seeds, images):
        version, seed, image = np.indices((2, seeds, 2 * images)).reshape(3, -1)
        errs = (rng.random(2 * images) < 0.03)[image] & (rng.random(len(image)) < 0.5)
        keys = {"system": version, "subject": seed, "image": image, "truth": image % 2}
        return Trials(pd.DataFrame(keys | {"response": (image + errs) % 2}))

    sizes = {"subjects": [seeds], "images_per_class": [images]}
    table = plan(study(2 * seeds - 1, 5000), max_drop=0.012, **sizes).table
    passed = [diff("0", "1", table=study(seeds, images), max_drop=0.012).passed for _ in range(80)]
    predicted = np.interp(images, table["images_per_class"], table["power"])
    assert predicted == pytest.approx(np.mean(passed), abs=0.12)


def test_a_gate_finds_the_seeds_as_diff_does(data, errshape_cli):
    path = data / "changes" / "digits-seeds.csv.gz"
    assert "seeds a version" in plan(path, max_drop=0.01, system=["fp32", "int4"]).sentence
    said = errshape_cli("plan", path, "--max-drop", "0.01", "--reference", "fp32")[1]
    assert "seeds a version" in " ".join(said.split())


def test_what_cannot_be_planned_is_refused():
    wrong = {"subjects": [0], "images_per_class": [2.5], "difference": 0, "items": "separate"}
    for name, value in (wrong | {"measure": "auc"}).items():
        with pytest.raises(InputError, match=name):
            plan([[9, 1], [1, 9]], **{name: value})
    with pytest.raises(InputError, match="no sampling noise"):
        plan([[9, 0], [0, 9]])


def test_the_command_answers_and_writes_a_page(tmp_path, errshape_cli):
    pilot_of(4, 10).to_csv(tmp_path / "pilot.csv", index=False)
    out = tmp_path / "out"
    status, said = errshape_cli("plan", tmp_path / "pilot.csv", "--out", out, "--subjects", "4,8")
    assert (status, "subjects a group" in " ".join(said.split())) == (0, True)
    assert set(pd.read_csv(out / "plan.csv")["subjects"]) == {4, 8}
    assert load(out).tables["smallest"]["sentence"][0] in (out / "report.html").read_text()
    assert errshape_cli("report", out)[0] == 0
    assert (out / "figures" / "plan.svg").exists()
    assert errshape_cli("plan", "--subjects", "few")[0] == 2


def test_a_pilot_of_two_copies_does_not_make_a_difference_look_easy_to_show():
    truth = np.arange(180) % 6
    answers = truth, (truth + (np.arange(180) % 7 == 0)) % 6
    found = plan({"old": answers, "new": answers}, reference="old", measure="accuracy")
    # Five points need six disagreements one way at the least, and so more than 120 items.
    assert found.smallest["images_per_class"][0] * 6 > 120


def test_the_lower_limit_of_the_power_does_not_collapse_at_large_sizes():
    """The pilot shows no variance by subject, so with endless items its own power is endless."""
    size = Size(subjects=6, items=20, all_items=20)
    parts = Components(
        by_item=0.02, by_subject=0, by_trial=0.1, item_dof=31, pilot=size, pilot_dof=(8, 5)
    )
    low, _ = parts.power_interval("one", np.array(10), np.array([100, 1000, 10**6]), 0.1)
    assert 0.5 < low[0] <= low[1] <= low[2]


def test_a_difference_in_percentage_points_is_refused(pilot):
    with pytest.raises(InputError, match="between 0 and 1"):
        plan(pilot, difference=5)


def test_a_gate_counts_its_images_by_condition_and_tells_what_the_pilot_showed():
    old = pd.DataFrame({"image": np.arange(300), "truth": np.arange(300) % 5})
    old = old.assign(response=old["truth"] % 4, condition=np.arange(300) // 100)
    found = plan(pd.concat([old.assign(system="a"), old.assign(system="b")]), max_drop=0.01)
    row = found.smallest.iloc[0]
    assert row["images_per_class"] == -(-row["trials"] // (2 * 5 * 3))
    assert "In the pilot, 0.0% of the images" in found.sentence
