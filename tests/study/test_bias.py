import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration_rivals import findings
from errshape import InputError, Workers, analyze, read_trials
from errshape.study.asymmetry_verdicts import bias_or_similarity
from errshape.study.debiasing import with_debiased
from errshape.study.sampling_noise import sampling_noise
from errshape.study.step import Study
from errshape.study.system_sinks import find_sinks
from tests.choice_worlds import (
    biases,
    counts_block,
    leaning_network,
    luce,
    similarities,
    with_cycle,
)
from tests.worlds import Design, symmetric, with_sink


def explained(matrices):
    blocks = [counts_block(np.array(each), "net", n) for n, each in enumerate(matrices)]
    return Study(blocks, workers=Workers(jobs=1)).run(sampling_noise, find_sinks).tables


def test_rates_are_means_over_all_blocks_and_not_over_those_that_show_them():
    even = [[90, 5, 5], [5, 90, 5], [5, 5, 90]]
    tables = explained([[[40, 55, 5], *even[1:]], *[even] * 4])
    (pair,) = tables["system_pairs"].itertuples()
    assert (pair.forward_rate, pair.backward_rate, pair.blocks) == pytest.approx((0.15, 0.05, 5))
    (sink,) = tables["system_sinks"].itertuples()
    assert sink.response == "1" and sink.low < sink.excess == pytest.approx(0.1)


def test_a_leaning_that_no_block_shows_is_found_over_all():
    faint = [[16, 3, 1], [1, 18, 1], [1, 1, 18]]
    assert explained([faint])["system_pairs"].empty
    assert explained([faint] * 20)["system_pairs"]["response"].tolist() == ["1"]


def test_a_class_that_is_commoner_in_hard_blocks_makes_no_asymmetry():
    hard, easy = (np.full((3, 3), rate) + np.eye(3) * (1 - 3 * rate) for rate in (0.25, 0.01))
    tables = explained([hard * [[2000], [100], [100]], easy * [[100], [2000], [2000]]])
    assert tables["system_pairs"].empty and tables["system_sinks"].empty


@pytest.fixture(scope="module")
def trials():
    rng = np.random.default_rng(0)
    similarity, bias = similarities(rng, 12), biases(rng, 12)
    channels = {
        "humans": luce(similarity, bias),
        "same pairs": luce(similarity, biases(rng, 12)),
        "same bias": luce(similarities(rng, 12), bias),
        "cycle": with_cycle(symmetric(12), 0.3, 12),
    }
    tables = [
        Design(150).trials(channel, rng).assign(system=name, experiment=experiment)
        for name, channel in channels.items()
        for experiment in "xy"
    ]
    return pd.concat(tables)[["system", "experiment", "truth", "response"]]


def test_the_verdicts(trials):
    results = analyze(trials, draws=199, jobs=1)
    codes = results.verdicts.set_index(["topic", "system"])["code"]
    assert codes["bias_or_similarity", "cycle"] == "mostly_pairs"
    assert codes["beyond_bias"].loc[lambda own: own == "shown"].index.tolist() == ["cycle"]
    assert (results.blocks.query("system == 'cycle'")["beyond_bias_pairs"] != "").all()


def test_an_easy_class_makes_asymmetry_and_is_no_sink():
    known = np.array([0.95, 0.5, 0.4, 0.4, 0.3])
    results = analyze(np.round(2000 * (np.diag(known) + (1 - known[:, None]) / 5)), jobs=1)
    codes, block = results.verdicts.set_index("topic")["code"], results.blocks.iloc[0]
    assert block["sink_strength_low"] > 0.1 and block["top_sink"] == ""
    assert (codes["sink"], codes["bias_or_similarity"]) == ("not_shown", "mostly_classes")
    np.testing.assert_allclose(results.tables["biases"]["collects"], 1)


def test_neither_of_two_classes_is_a_sink():
    verdict = analyze([[500, 500], [10, 990]], jobs=1).verdicts.set_index("topic").loc["sink"]
    assert (verdict["code"], verdict["reason"]) == ("untested", "two_classes")


@pytest.mark.parametrize(
    ("cause", "design", "systems", "finding"),
    [
        ("easy classes, even guesses", Design(350), 1, "any sink"),
        ("easy classes, even guesses", Design(20, subjects=8, favourites=True), 1, "any sink"),
        ("symmetric", Design(100), 20, "any sink"),
        ("symmetric", Design(100), 20, "any pair"),
        ("biased guesses", Design(350), 10, "blocks beyond both models"),
    ],
)
def test_a_rival_cause_is_seldom_taken_for_a_finding(cause, design, systems, finding):
    assert findings(cause, design, 30 if systems == 1 else 10, systems)[finding] <= 10


def test_a_sink_is_named_and_its_share_of_the_errors_is_bounded():
    channel, rng = with_sink(np.full((6, 6), 0.04) + 0.76 * np.eye(6)), np.random.default_rng(0)
    true = 5 * channel[1, 0] / (1 - channel[1, 1])
    blocks = [counts_block(rng.multinomial(100, channel), str(run)) for run in range(40)]
    tables = find_sinks(Study(blocks, workers=Workers(jobs=1))).tables
    assert (tables["system_sinks"]["response"] == "0").sum() >= 38
    own = tables["biases"].query("response == '0'")
    assert ((own["collects_low"] < true) & (true < own["collects_high"])).mean() >= 0.9


@pytest.mark.parametrize("classes", [2, 10])
def test_a_bias_along_ordered_classes_goes_with_single_classes(classes):
    steps = np.arange(classes)
    channel = luce(0.1 ** np.abs(steps - steps[:, None]) - np.eye(classes), 0.5**steps)
    tables = explained([np.random.default_rng(0).multinomial(500, channel)])
    assert (tables["bias_shares"]["bias_share"][0] < 0.5) == (classes == 10)
    shown = pd.DataFrame({"code": ["shown"]}, ["net"])
    assert (
        bias_or_similarity(tables["bias_shares"], shown, shown)["code"]["net"] == "mostly_classes"
    )


def debiased_accuracy(table):
    rows = with_debiased(read_trials({"net": table})).table.query("system == 'net+debiased'")
    return (rows["truth"].astype(str) == rows["response"].astype(str)).mean()


def test_debiasing_leaks_no_labels_and_ignores_the_order_of_rows():
    rng = np.random.default_rng(0)
    guessing = [debiased_accuracy(leaning_network(rng, 5, skill=0)) for _ in range(20)]
    assert np.mean(guessing) == pytest.approx(0.2, abs=0.05)
    table = leaning_network(rng, 20)
    assert debiased_accuracy(table) == debiased_accuracy(table.sample(frac=1, random_state=0))


def test_each_condition_gets_its_own_offsets():
    rng = np.random.default_rng(1)
    parts = [leaning_network(rng, 40, lean=lean).assign(condition=lean) for lean in (4, -4)]
    assert debiased_accuracy(pd.concat(parts)) == pytest.approx(
        np.mean([*map(debiased_accuracy, parts)])
    )


def test_the_changes_are_the_differences_of_the_two_systems():
    rng = np.random.default_rng(2)
    people = leaning_network(rng, 60, lean=0)[["image", "truth", "response"]]
    results = analyze({"humans": people, "net": leaning_network(rng, 60)}, debias=True, jobs=1)
    codes = results.verdicts.query("system == 'net'").set_index("topic")["code"]
    assert (codes["debiased_accuracy"], codes["debiased_sink_strength"]) == ("higher", "lower")
    assert codes["debiased_error_consistency"] == "not_shown"
    for row in results.tables["debiasing"].itertuples():
        same = results.difference("net+debiased", "net", measure=row.measure)
        expected = [same.value, same.value, same.low, same.high, same.p]
        found = [row.after - row.before, row.difference, row.low, row.high, row.p]
        assert found == pytest.approx(expected), row.measure
    # Both keep their probabilities, so both are scored on the same kind of evidence.
    evidence = results.consistency.query("metric == 'I2'").set_index("system")["evidence"]
    assert evidence["net"] == evidence["net+debiased"] == "probabilities"


def test_debiasing_needs_probabilities():
    with pytest.raises(InputError, match="needs class probabilities"):
        analyze([[8, 2], [1, 9]], debias=True)
