import numpy as np
import pandas as pd
import pytest

from errshape import InputError, Settings, Workers, analyze, choice_likeness, read_trials
from errshape.data import split_blocks
from errshape.study.bias import explain_asymmetry
from errshape.study.bias_verdicts import bias_or_similarity
from errshape.study.debiasing import with_debiased
from errshape.study.sampling_noise import sampling_noise
from errshape.study.step import Study
from tests.choice_worlds import (
    biases,
    counts_block,
    leaning_network,
    luce,
    similarities,
    with_cycle,
)
from tests.report.studies import answers
from tests.worlds import Design, symmetric, with_sink


def explained(matrices):
    blocks = [counts_block(np.array(each), "net", n) for n, each in enumerate(matrices)]
    return Study(blocks, workers=Workers(jobs=1)).run(sampling_noise, explain_asymmetry).tables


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


def test_the_verdicts_and_their_words(trials):
    results = analyze(trials, draws=199, jobs=1)
    codes = results.verdicts.set_index(["topic", "system"])["code"]
    assert (
        codes["closest_by_class", "same pairs"]
        == codes["closest_by_bias", "same bias"]
        == "closest"
    )
    assert codes["bias_or_similarity", "cycle"] == "mostly_pairs"
    assert codes["beyond_bias"].loc[lambda own: own == "shown"].index.tolist() == ["cycle"]
    assert (results.blocks.query("system == 'cycle'")["beyond_bias_pairs"] != "").all()
    assert "asymmetry of cycle goes with particular pairs" in answers(results)["Bias share"]


@pytest.mark.parametrize("classes", [2, 10])
def test_a_bias_along_ordered_classes_is_called_bias(classes):
    steps = np.arange(classes)
    channel = luce(0.1 ** np.abs(steps - steps[:, None]) - np.eye(classes), 0.5**steps)
    tables = explained([np.random.default_rng(0).multinomial(500, channel)])
    assert (tables["bias_shares"]["bias_share"][0] < 0.5) == (classes == 10)
    shown = pd.DataFrame({"code": ["shown"]}, ["net"])
    assert (
        bias_or_similarity(tables["bias_shares"], shown, shown)["code"]["net"] == "mostly_classes"
    )


def test_the_ranking_is_what_the_library_gives_and_ignores_the_seed(trials):
    blocks = split_blocks(read_trials(trials))
    first, second = (
        explain_asymmetry(
            Study(blocks, Settings(reference="humans", seed=seed), Workers(jobs=1))
        ).tables
        for seed in (0, 1)
    )
    pd.testing.assert_frame_equal(first["ranking"], second["ranking"])
    by_experiment = first["ranking_by_experiment"].query("experiment == 'y'")
    for table, rows in [
        (first["ranking"], trials),
        (by_experiment, trials.query("experiment == 'y'")),
    ]:
        alone = choice_likeness(rows, rows.query("system == 'humans'"), system="same bias")
        for row in table.query("system == 'same bias'").itertuples():
            expected = [getattr(alone, row.measure + end) for end in ("", "_low", "_ceiling")]
            assert [row.value, row.low, row.ceiling] == pytest.approx(expected)


def test_a_system_without_the_references_classes_or_conditions_keeps_its_row(trials):
    rng = np.random.default_rng(1)
    own = Design(50).trials(with_sink(symmetric(5)), rng)[["truth", "response"]]
    extra = [(own + 100).assign(system="apart", experiment=name) for name in "xy"]
    blocks = split_blocks(
        read_trials(pd.concat([trials, *extra, own.assign(system="z", experiment="z")]))
    )
    ranking = explain_asymmetry(Study(blocks, Settings(reference="humans"))).tables["ranking"]
    lacking = ranking[ranking["value"].isna() & (ranking["measure"] == "similarity_likeness")]
    assert set(lacking["system"]) == {"apart", "z"} and (lacking["note"] != "").all()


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


def test_the_report_says_what_debiasing_does():
    rng = np.random.default_rng(2)
    people = leaning_network(rng, 60, lean=0)[["image", "truth", "response"]]
    results = analyze({"humans": people, "net": leaning_network(rng, 60)}, debias=True, jobs=1)
    answer = answers(results)["With the bias taken out"]
    assert "Accuracy rises" in answer and "Sink strength falls" in answer
    assert "Error consistency with humans is not shown to change" in answer
    # Both keep their probabilities, so both are scored on the same kind of evidence.
    evidence = results.consistency.query("metric == 'I2'").set_index("system")["evidence"]
    assert evidence["net"] == evidence["net+debiased"] == "probabilities"


def test_debiasing_needs_probabilities():
    with pytest.raises(InputError, match="needs class probabilities"):
        analyze([[8, 2], [1, 9]], debias=True)
