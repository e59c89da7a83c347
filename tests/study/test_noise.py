"""The sampling-noise step: the published data, off-list responses and awkward blocks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from errshape import Workers, read_trials
from errshape.asymmetries import asymmetry_test
from errshape.data import Trials, split_blocks
from errshape.study.block_statistics import measure_statistics
from errshape.study.differences import compare_systems
from errshape.study.sampling_noise import sampling_noise
from errshape.study.settings import Settings
from errshape.study.step import Study
from tests.worlds import Design, symmetric

SERIAL = Workers(jobs=1)
MEASURES = ["asymmetry_null", "asymmetry_corrected", "sink_strength"]


def noise(trials, **options):
    blocks = split_blocks(trials if isinstance(trials, Trials) else Trials(trials))
    return sampling_noise(Study(blocks, Settings(**options), SERIAL)).tables


def cells(counts, **columns):
    truth, response = np.indices(np.shape(counts))
    table = {"truth": truth.ravel(), "response": response.ravel(), "count": np.ravel(counts)}
    return pd.DataFrame(table | columns)


def test_gen_means(gen_trials):
    blocks = split_blocks(Trials(gen_trials.table.drop(columns=["image", "subject"])))
    table = sampling_noise(Study(blocks, Settings(draws=99), SERIAL)).tables["blocks"]
    groups = ["distortion" if b.system.startswith("sixteen") else b.system for b in blocks]
    expected = {
        "humans": [0.79, 0.826, 0.36],
        "googlenet": [0.64, 1.316, 1.25],
        "resnet152": [0.67, 1.248, 1.19],
        "vgg19": [0.62, 1.299, 1.33],
        "distortion": [0.60, 1.085, 1.28],
        "specialised": [0.85, 0.695, 0.16],
        "all-noise": [0.72, 0.801, 0.17],
    }
    means = table[MEASURES].groupby(np.array(groups)).mean().loc[list(expected)]
    assert (np.abs(means.to_numpy() - list(expected.values())) <= [0.01, 0.0006, 0.0051]).all()


def test_shared_images_lower_the_model_zoo_humans_asymmetry(zoo_trials):
    humans = zoo_trials.table.query("system == 'humans'").drop(columns="subject")
    by_image, by_trial = (
        noise(t, draws=19)["blocks"] for t in (humans, humans.drop(columns="image"))
    )
    assert set(by_image["unit"]) == {"image"} and set(by_trial["unit"]) == {"trial"}
    assert round(by_image["asymmetry_corrected"].mean(), 2) == 0.81
    assert round(by_trial["asymmetry_corrected"].mean(), 2) == 0.95


def test_counts_and_trials_give_what_the_library_function_gives():
    trials = Design(20, 4, favourites=True).trials(symmetric(5), np.random.default_rng(0))
    trials = trials.drop(columns="subject")
    counted = trials.value_counts().reset_index()
    test = asymmetry_test(trials["truth"], trials["response"], images=trials["image"])
    for table in (trials, counted):
        found = noise(table)
        row = found["blocks"].drop(columns=["asymmetry_null", "asymmetry_p"]).iloc[0].to_dict()
        shared = {name: row[name] for name in row.keys() & test.to_dict().keys() - {"note"}}
        assert len(shared) > 8
        assert shared == pytest.approx({name: getattr(test, name) for name in shared})
        np.testing.assert_allclose(found["pairs"]["q"], test.pairs["q"])


def test_an_off_list_sink_is_named_and_counted():
    counts = np.full((4, 5), 2) + 20 * np.eye(4, 5)
    counts[:, 4] = 28
    found = noise(cells(counts))
    block = found["blocks"].iloc[0]
    assert found["sinks"][["response", "excess", "off_list"]].to_numpy().tolist() == [
        ["4", 2, True]
    ]
    assert (block["top_sink"], block["asymmetry_corrected"]) == ("4", 0)
    assert block["sink_strength"] == pytest.approx(1, abs=0.02)
    assert "off-list response '4' is a sink with 50%" in block["note"]


def test_a_rare_off_list_response_is_no_sink():
    counts = np.full((4, 5), 3) + 40 * np.eye(4, 5)
    counts[:, 4] = 1
    found = noise(cells(counts))
    assert found["sinks"].empty and found["blocks"]["sink_strength"].item() == 0


def test_a_system_that_only_answers_off_list_has_its_sink():
    block = noise(pd.DataFrame({"truth": list("abcd") * 10, "response": "other"}))["blocks"].iloc[0]
    assert (block["top_sink"], block["sink_strength"]) == ("other", 2)


def test_two_choice_trials_get_an_accuracy_interval_alone():
    table = pd.DataFrame({"truth": list("ab") * 20, "distractor": list("ba") * 20, "response": "a"})
    found = noise(table)
    block = found["blocks"].iloc[0]
    assert block["accuracy_low"] < 0.5 < block["accuracy_high"]
    assert block[MEASURES].isna().all() and "two-choice" in block["note"] and found["pairs"].empty


def test_proportions_list_their_pairs_untested():
    found = noise(cells([[0.7, 0.3], [0.1, 0.9]], unweighted=True))
    assert found["pairs"][["forward_rate", "backward_rate"]].to_numpy().tolist() == [[0.3, 0.1]]
    assert found["pairs"][["forward", "p"]].isna().all(axis=None)
    assert "`trials_per_class=`" in found["blocks"]["note"].item()


def test_fractional_counts_are_rounded_for_the_tests():
    found = noise(cells([[27.6, 12.4], [1.6, 38.4]]))
    assert found["pairs"]["p"][0] == asymmetry_test([[28, 12], [2, 38]]).pairs["p"][0]
    assert "round" in found["blocks"]["note"].item()


def test_a_thousand_classes(data):
    found = noise(read_trials(data / "matrices" / "imagenet.csv.gz"), draws=99)
    block = found["blocks"].iloc[0]
    assert block["asymmetry_p"] == 0.01
    assert 0 < block["asymmetry_corrected_high"] - block["asymmetry_corrected_low"] < 0.1


ENTRY = st.tuples(
    st.sampled_from("ab"),
    st.integers(0, 1),
    st.sampled_from([None, "s1", "s2", "s3"]),
    st.sampled_from([None, "i1", "i2", "i3"]),
    st.sampled_from("wxyz"),
    st.sampled_from([None, *"wxyz?"]),
    st.sampled_from([1, 1, 1, 0, 2, 30, 0.3, 2.5, 1e10]),
)


@given(st.lists(ENTRY, min_size=1, max_size=60), st.booleans())
def test_any_trials_give_values_or_reasons(entries, by_subject):
    columns = ["system", "condition", "subject", "image", "truth", "response", "count"]
    blocks = split_blocks(Trials(pd.DataFrame(entries, columns=columns)))
    settings = Settings(reference=entries[0][0], draws=19, by_subject=by_subject)
    tables = {}
    for step in (measure_statistics, sampling_noise, compare_systems):
        tables |= step(Study(blocks, settings, SERIAL)).tables
    estimates = {
        "blocks": [[f"{name}_low", name, f"{name}_high"] for name in MEASURES[1:]],
        "comparisons": [["low", "difference", "high"]],
    }
    for name, triples in estimates.items():
        for triple in triples:
            values = tables[name][triple].to_numpy()
            assert not np.isinf(values).any() and not (np.diff(values) < -1e-6).any()
            assert (tables[name]["note"][np.isnan(values).any(axis=1)] != "").all()
    assert tables["pairs"]["p"].between(0, 1).all()
