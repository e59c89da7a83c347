"""The step that compares every system's behaviour with the reference's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from errshape import departures
from errshape.data import Trials
from errshape.errors import InputError
from errshape.parallel import Workers
from errshape.reading import read_trials
from errshape.study.settings import Settings
from errshape.study.signatures_and_zone import compare_signatures
from errshape.study.step import Study
from tests.signatures import observers as sim
from tests.signatures.observers import Observer


def compared(trials, jobs=1, **settings):
    trials = trials if isinstance(trials, Trials) else Trials(trials)
    return compare_signatures(Study([], Settings(**settings), Workers(jobs=jobs), trials))


def reasons(findings):
    return " | ".join(f"{each.analysis}: {each.reason}" for each in findings.omitted)


@pytest.fixture(scope="module")
def paper_sized():
    """2,400 images of 24 objects and a million trials, densest on the 240 that the model saw."""
    rng = np.random.default_rng(0)
    people = Observer.random(rng, 24, 100)
    pools = {"humans": (people, 10), "monkeys": (people.alike(rng, 0.85, 0.8), 5)}
    primary = [f"i{n}" for n in range(0, 2400, 10)]
    frames = {}
    for name, (pool, size) in pools.items():
        subjects = pool.subjects(rng, size, 0.25)
        dense, sparse = (sim.two_choice(rng, subjects, trials) for trials in (62, 3.5))
        frames[name] = pd.concat(
            [dense[dense["image"].isin(primary)], sparse[~sparse["image"].isin(primary)]]
        )
    model = sim.exact_two_choice([people.alike(rng, 1, 0)])
    trials = sim.study(**frames, model=model[model["image"].isin(primary)])
    assert trials.query("system != 'model'")["count"].sum() > 1_000_000
    return compared(trials, reference="humans", zone="monkeys", splits=4).tables


def test_a_model_with_only_object_structure_leaves_the_zone_at_image_level(paper_sized):
    tests = paper_sized["zone_tests"].set_index("metric")
    assert (tests.loc[["O1", "O2"], "verdict"] != "falls_short").all()
    assert (tests.loc[["I1c", "I2c"], "verdict"] == "falls_short").all()
    assert (tests.loc[["I1c", "I2c"], "q"] < 1e-3).all()
    assert (tests.loc[["I1c", "I2c"], "value"].abs() < 0.15).all()
    zones = paper_sized["zones"].set_index("metric")
    assert zones.loc["I1c", "low"] == pytest.approx(0.8, abs=0.06)
    assert (zones["high"] > 0.9).all()
    assert set(paper_sized["pool_curves"]["pool"]) == {"humans", "monkeys"}


def test_heat_maps_are_of_bounded_size(paper_sized):
    sizes = paper_sized["signatures"].groupby(["system", "metric"]).size()
    assert set(sizes["model"].index) == {"O1", "O2", "I1c", "I2c"}
    assert sizes.max() <= 6000


@pytest.fixture(scope="module")
def small():
    """Two experiments, with one system like the people and two copies of one that is not."""
    rng, frames = np.random.default_rng(1), []
    for name in ("first", "second"):
        people = Observer.random(rng, 6, 20)
        far = sim.many_class(rng, [people.alike(rng, 0.5, 0)], 20)
        humans = sim.many_class(rng, people.subjects(rng, 6, 0.1), 15)
        near = sim.many_class(rng, [people], 20)
        frames.append(
            sim.study(humans=humans, near=near, far=far, copy=far).assign(experiment=name)
        )
    trials = pd.concat(frames)
    return trials.assign(group=trials["system"].replace({"copy": "far"}))


def test_the_ranking_separates_what_differs(small):
    tables = compared(small, reference="humans").tables
    ranking = tables["ranking"].set_index(["measure", "system"])
    tied = ranking.loc["O2"]["tied_with_best"].to_dict()
    assert tied == {"near": True, "far": False, "copy": False}
    values = tables["consistency"].query("metric == 'O2' and system == 'near'")["value"]
    assert ranking.loc[("O2", "near"), "value"] == pytest.approx(values.mean())
    family = tables["zone_tests"].query("kind == 'group' and metric == 'O2'")
    assert family["name"].tolist() == ["far", "far"]
    assert (family["verdict"] == "falls_short").all()


def test_systems_are_ranked_on_experiments_that_they_share(small):
    trials = small.query("not (system == 'near' and experiment == 'second')")
    ranking = compared(trials, reference="humans", splits=4).tables["ranking"]
    assert (ranking["note"] == "over 1 of 2 experiments").all()


def test_workers_do_not_change_an_answer(small):
    one, two = (compared(small, jobs, reference="humans", splits=4).tables for jobs in (1, 2))
    for name, table in one.items():
        pd.testing.assert_frame_equal(table, two[name])


def test_the_image_on_which_a_system_fails_comes_first(small):
    trials = small.query("experiment == 'first' and system in ('humans', 'near')").copy()
    on_image = trials["image"] == "i3"
    trials.loc[on_image, "response"] = np.where(trials["system"][on_image] == "near", "c4", "c0")
    first = departures(trials, "humans", system="near").iloc[0]
    assert first[["image", "truth", "departure", "top_response"]].tolist() == ["i3", "c0", -1, "c4"]


def test_attributes_come_from_a_table_and_from_files(small, tmp_path):
    rng = np.random.default_rng(2)
    for number in range(1, 119):
        pixels = rng.integers(0, 2 * number + 2, (8, 8), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"i{number}.png")
    (tmp_path / "i0.png").write_text("not an image")
    attributes = pd.DataFrame({"image": [f"i{n}" for n in range(120)], "size": rng.random(120)})
    trials = small.query("experiment == 'first' and system in ('humans', 'far')")
    found = compared(trials, reference="humans", attributes=attributes, images=tmp_path, splits=4)
    shares = found.tables["attribute_shares"].query("metric == 'I1c'")
    assert shares["attribute"].tolist() == [
        *("size", "luminance", "contrast", "spatial_frequency", "all attributes")
    ]
    assert shares["alone"].abs().max() < 0.2
    bins = found.tables["attribute_bins"].query("metric == 'I1c' and attribute == 'luminance'")
    assert bins["images"].sum() == 118
    assert "'i119'" in reasons(found)
    assert "'i0.png'" in reasons(found)


def test_gen_gives_its_overlap_and_no_trial_level_number(gen_folder):
    files = [
        *(gen_folder / "humans" / "colour-experiment").glob("*.csv"),
        *(gen_folder / "TF" / "colour-experiment").glob("*resnet152*.csv"),
        *(gen_folder / "TF" / "rotation-experiment").glob("*vgg19*.csv"),
        *(gen_folder / "TF" / "rotation-experiment").glob("*googlenet*.csv"),
    ]
    found = compared(read_trials(files), reference="humans")
    overlap = found.tables["overlap"].iloc[0]
    assert 30 < overlap["shared_images"] < 0.13 * overlap["reference_images"]
    table = found.tables["consistency"].query("system == 'resnet152'").set_index("metric")
    assert table["value"].drop(["O1", "O2"]).isna().all()
    assert table["note"].drop(["O1", "O2"]).str.contains("too few shared images").all()
    assert table.loc["O2", "reliability"] < 1
    assert "I2c: too few shared images" in reasons(found)


def test_brainscores_convention_gives_its_score(data):
    folder = data / "two-choice"
    trials = read_trials(
        {"people": folder / "trials.csv", "net": folder / "model_probabilities.csv"}
    )
    found = compared(trials, reference="people", convention="brainscore", splits=2)
    row = found.tables["consistency"].query("metric == 'I2c'").iloc[0]
    theirs = pd.read_csv(folder / "brainscore_scores.csv").query("metric == 'I2n'")
    expected = theirs[["ceiled", "raw", "ceiling"]].mean().tolist()
    assert row[["value", "raw", "ceiling"]].tolist() == pytest.approx(expected, abs=1e-11)


def test_lone_matrices_give_object_level_or_a_reason():
    counts = np.array([[80, 15, 4, 1], [12, 70, 16, 2], [3, 20, 70, 7], [1, 1, 5, 93]])
    alone = compared(read_trials(counts))
    assert all(table.empty and len(table.columns) for table in alone.tables.values())
    assert "only one system" in reasons(alone)
    both = read_trials({"a": counts * 10, "b": counts * 30, "c": counts / 100})
    assert "`reference=`" in reasons(compared(both))
    table = compared(both, reference="a").tables["consistency"].set_index(["system", "metric"])
    assert table.loc[("b", "O2"), "value"] == pytest.approx(1, abs=0.1)
    assert "name no images" in table.loc[("b", "I1c"), "note"]
    assert "proportions" in table.loc[("c", "O2"), "note"]


def test_a_thousand_classes_skip_the_pairwise_signatures_and_say_so():
    rng = np.random.default_rng(3)
    truth = np.arange(1000).repeat(10)
    ease = rng.uniform(0.4, 1, 1000)[truth]
    frames = {
        name: pd.DataFrame(
            {
                "image": np.arange(len(truth)),
                "truth": truth,
                "response": np.where(rng.random(len(truth)) < ease, truth, rng.permutation(truth)),
            }
        )
        for name in ("a", "b")
    }
    table = compared(sim.study(**frames), reference="a").tables["consistency"].set_index("metric")
    assert table.loc["O1", "low"] > 0.2
    assert "the limit is" in table.loc["O2", "note"]


def test_an_unknown_zone_pool_is_refused(small):
    with pytest.raises(InputError, match="No system is called 'apes'"):
        compared(small, reference="humans", zone="apes")


@given(seed=st.integers(0, 10**6), convention=st.sampled_from(["author", "brainscore"]))
def test_any_trials_give_values_or_reasons(seed, convention):
    rng = np.random.default_rng(seed)
    size, classes = rng.choice([3, 30, 600]), rng.integers(2, 6)

    def column(levels, missing=0.0):
        return np.where(rng.random(size) < missing, np.nan, rng.integers(levels, size=size))

    image = column(rng.choice([2, 12, 60]), rng.choice([0, 0, 0.3, 1]))
    truth = np.where(np.isnan(image), column(classes), image % classes)
    rival = (truth + 1 + column(classes - 1, rng.choice([0, 0.1, 1, 1]))) % classes
    wrong = np.where(np.isnan(rival), column(classes + 1, 0.1), rival)
    trials = pd.DataFrame(
        {
            "system": column(3),
            "group": 0,
            "subject": column(rng.choice([1, 2, 7]), rng.choice([0, 0.2])),
            "experiment": column(rng.integers(1, 3)),
            "condition": column(rng.integers(1, 3)),
            "image": image,
            "truth": truth,
            "distractor": rival,
            "response": np.where(rng.random(size) < rng.choice([0, 0.6, 1]), truth, wrong),
            "count": rng.integers(0, 3, size) * rng.choice([1, 40]),
        }
    )
    systems = Trials(trials).systems
    settings = Settings(reference=systems[0], convention=convention, splits=2)
    settings = replace(settings, zone=systems[-1] if seed % 2 else None)
    tables = compare_signatures(Study([], settings, Workers(jobs=1), Trials(trials))).tables
    for name, value in (("consistency", "value"), ("zones", "low"), ("zone_tests", "p")):
        table = tables[name]
        assert (np.isfinite(table[value]) | (table["note"] != "")).all()


@pytest.fixture(scope="module")
def answering_once():
    """People with ten answers an image; one like them with 1 and with 20; one who is unlike."""
    rng = np.random.default_rng(4)
    people = Observer.random(rng, 14, 40)
    subject = people.subjects(rng, 1, 0.1)
    trials = sim.study(
        humans=sim.many_class(rng, people.subjects(rng, 6, 0.1), 10),
        once=sim.many_class(rng, subject),
        often=sim.many_class(rng, subject, 20),
        unlike=sim.many_class(rng, [people.alike(rng, 0, 0)]),
    )
    return trials, compared(trials, reference="humans", splits=6).tables


def test_one_answer_an_image_is_ranked_against_what_one_answer_would_score(answering_once):
    ranking = answering_once[1]["ranking"].query("measure == 'O2'").set_index("system")
    assert ranking.loc["once", "value"] < ranking.loc["often", "low"]
    assert ranking["tied_with_best"].to_dict() == {"often": True, "once": True, "unlike": False}
    assert ranking["note"].str.contains("noiseless").tolist() == [False, True, False]


def test_systems_with_one_answer_an_image_are_ranked_against_each_other(answering_once):
    trials = answering_once[0].query("system != 'often'")
    ranking = compared(trials, reference="humans", splits=6).tables["ranking"]
    ranking = ranking.query("measure == 'O2'").set_index("system")
    assert ranking["tied_with_best"].to_dict() == {"once": True, "unlike": False}


def test_the_noise_of_one_answer_does_not_put_a_system_outside_the_zone(answering_once):
    tests = answering_once[1]["zone_tests"].query("metric == 'O2'").set_index("name")
    assert tests.loc["often", "reaches"]
    assert tests.loc["once", "value"] < tests.loc["once", "zone_low"] - 0.15
    assert np.isnan(tests.loc["once", "p"])
    assert "no verdict" in tests.loc["once", "note"]
    assert tests.loc["unlike", "p"] < 0.01


def test_a_system_with_one_answer_an_image_can_be_reliably_first(answering_once):
    trials, rng = answering_once[0], np.random.default_rng(5)
    other = sim.many_class(rng, [Observer.random(rng, 14, 40)], 20).assign(system="other")
    trials = pd.concat([trials.query("system in ('humans', 'once')"), other])
    ranking = compared(trials, reference="humans", splits=6).tables["ranking"]
    ranking = ranking.query("measure == 'O2'").set_index("system")
    assert ranking["tied_with_best"].to_dict() == {"once": True, "other": False}
