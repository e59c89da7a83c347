import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import calibration
from errshape import Workers, analyze, asymmetry, asymmetry_test, fit_cost, frontier, read_trials
from errshape.data import Trials, split_blocks
from errshape.ratedistortion.information import information
from errshape.study.auc_refits import auc_intervals
from errshape.study.block_measures import measure_blocks
from errshape.study.differences import compare_systems, conditions
from errshape.study.differences.shape_sums import corrected_sums
from errshape.study.settings import Settings
from errshape.study.single_subjects import measure_subjects
from errshape.study.step import Study
from tests.worlds import Design, as_block, race, symmetric, with_diagonal, with_sink

SERIAL = Workers(jobs=1)
PLAIN, SUNK = symmetric(6), with_sink(symmetric(6), 0.25)
TWINS = ["ref", *map(str, range(25))]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tables(blocks, **options):
    return compare_systems(Study(blocks, Settings(reference="ref", **options), SERIAL)).tables


def compared(blocks, **options):
    table = tables(blocks, **options)["comparisons"]
    return table.set_index(["measure", "adjusted"]).sort_index()


def block(channel, trials, rng, system, condition="", **options):
    return as_block(Design(trials).trials(channel, rng), system, condition, **options)


def test_equal_matrices_are_compared_as_they_stand(rng):
    own, reference = block(SUNK, 80, rng, "net"), block(PLAIN, 80, rng, "ref", images=1)
    table = compared([own, reference], refits=4).xs(False, level="adjusted")
    for side, column in ((own.confusion, "value"), (reference.confusion, "reference_value")):
        expected = asymmetry(side).to_dict() | asymmetry_test(side, draws=19).to_dict()
        expected |= {"auc": frontier(fit_cost(side)).auc, "information": information(side.counts)}
        for name in table.index:
            assert table.loc[name, column] == pytest.approx(expected[name]), name
    assert table.loc["sink_strength", "low"] > 0 and table.loc["sink_strength", "q"] < 0.001
    assert table.loc["auc", "low"] < table.loc["auc", "high"]
    assert "auc" not in compared([own, reference]).index


def test_the_two_tables_hold_one_value_interval_and_p(rng):
    people = as_block(Design(30, subjects=4, leanings=True).trials(PLAIN, rng), "ref")
    found = tables([people, block(SUNK, 30, rng, "a"), block(PLAIN, 50, rng, "b")])
    plain = found["comparisons"].query("not adjusted").drop(columns="value")
    names = {"group": "system", "reference": "other", "difference": "value"}
    both = found["differences"].merge(
        plain.rename(columns=names), on=["measure", "system", "other"]
    )
    assert set(both["measure"]) >= {"information", "asymmetry_corrected", "sink_strength"}
    for column in ("value", "low", "high", "p", "items"):
        np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"], rtol=1e-9)
    assert set(both["matched_x"]) == {"items, trials, single subjects"}


def test_accuracy_is_the_profiles_and_a_groups_is_the_mean_of_its_members(rng):
    skills = {"ref": 0.65, "lone": 0.7, "n0": 0.55, "n1": 0.6, "n2": 0.8, "n3": 0.85}
    trials = pd.concat(
        Design(500).trials(symmetric(6, skill), rng).assign(system=name)
        for name, skill in skills.items()
    )
    results = analyze(trials, reference="ref", group={"nets": "n?"}, draws=19, splits=2)
    rows = results.comparisons.query("measure == 'accuracy'").set_index("group")
    gaps = results.profile.query("measure == 'accuracy'").set_index("system")
    assert list(rows.loc["lone", ["difference", "low", "high", "p"]]) == pytest.approx(
        list(gaps.loc["lone", ["value", "low", "high", "p"]])
    )
    members = gaps["value"].drop("lone")
    assert rows.loc["nets", "difference"] == pytest.approx(members.mean())
    assert rows.loc["nets", "p"] == pytest.approx(stats.ttest_1samp(members, 0).pvalue, abs=0.03)


def test_a_copy_for_the_easier_items_does_not_differ(rng):
    trials = Design(200, favourites=True).trials(SUNK, rng)
    ease = (trials["truth"] == trials["response"]) + 2 * rng.random(len(trials))
    easier = trials[ease > ease.quantile(0.4)]
    found = tables([as_block(trials, "ref"), as_block(easier, "copy")])
    for table, value in ((found["comparisons"], "difference"), (found["differences"], "value")):
        assert table[value].abs().max() < 1e-12 and table["p"].min() > 0.999
        assert set(table["items"]) == {720}


@pytest.mark.parametrize("cause", calibration.ONLY_ACCURACY)
def test_erring_more_is_no_difference_in_shape(cause):
    alarms = pd.Series(calibration.false_differences(cause, 8))
    assert not alarms[["sink_strength adjusted", "asymmetry_corrected adjusted", "any q"]].any()


def test_among_25_twins_none_is_said_to_differ(rng):
    alarms = []
    for _ in range(4):
        blocks = [block(SUNK, 50, rng, name, images=n) for n, name in enumerate(TWINS)]
        alarms.append((compared(blocks)[["p", "q"]] < 0.05).sum())
    uncorrected, corrected = np.transpose(alarms)
    assert uncorrected.mean() > 5 and np.median(corrected) == 0


def test_the_verdict_on_a_shape_is_the_one_at_equal_accuracy(rng):
    channels = {"humans": race(3, 0.4), "dull": race(1.8, 0.4), "biased": race(1.8, 1.2)}
    results = analyze({name: rng.multinomial(2000, each) for name, each in channels.items()})
    plain = results.comparisons.query("measure == 'sink_strength' and not adjusted")
    assert (plain["low"] > 0).all()
    verdicts = results.verdicts.query("topic == 'matched_sink_strength'").set_index("system")
    assert list(verdicts["code"][["dull", "biased"]]) == ["not_shown", "higher"]


def test_the_same_matrices_named_6_db_apart_have_one_shape(data):
    files = sorted((data / "series").glob("*db*"), key=lambda path: decibels(path.stem))
    series = [np.loadtxt(path, delimiter=",") for path in files]
    blocks = [
        replace(split_blocks(read_trials(series[level + shift]))[0], system=name, group=name)
        for level in range(5)
        for name, shift in (("ref", 1), ("worse", 0))
    ]
    table = compared([replace(each, condition=str(n // 2)) for n, each in enumerate(blocks)])
    assert table.loc[("information", False), "high"] < 0
    assert (table.xs(True, level="adjusted")["q"] > 0.05).all()


def decibels(name):
    return int(re.search(r"-(-?\d+)db", name)[1])


def test_a_lone_system_is_set_against_one_subject_at_a_time(rng):
    """Each subject has a sink of their own, which cancel in their pool."""
    sinks = [0.8 * PLAIN + 0.2 * np.eye(6)[n] for n in range(6)]
    people = pd.concat(Design(100).trials(s, rng).assign(subject=n) for n, s in enumerate(sinks))
    blocks = [block(sinks[0], 100, rng, "net"), as_block(people, "ref", subjects=1)]
    table = compared(blocks)
    assert table["q"].min() > 0.05
    assert table.loc[("sink_strength", False), "reference_value"] == pytest.approx(0.45, abs=0.05)
    unnamed = compared([blocks[0], as_block(people.assign(subject=0), "ref")])
    assert unnamed.loc[("sink_strength", False), "q"] < 0.001


def test_squares_are_unbiased_for_subjects_who_miss_whole_classes(rng):
    counts = rng.multinomial(rng.poisson(3, (20_000, 6)), SUNK)
    values, _ = corrected_sums(np.pad(counts * 1.0, [(0, 0), (0, 0), (0, 2)]))
    errors = SUNK * (1 - np.eye(6))
    expected = [errors, errors**2, errors * errors.T, (SUNK.sum(axis=0) - 1) ** 2]
    np.testing.assert_allclose(values.mean(axis=1), [e.sum() / 6 for e in expected], rtol=0.03)


def test_the_larger_sample_is_cut_to_the_smaller(rng):
    own, reference = block(PLAIN, 20, rng, "net"), block(PLAIN, 2000, rng, "ref", images=1)
    row = compared([own, reference]).loc["asymmetry", False]
    assert (row["trials_per_class"], row["items"], row["matched"]) == (20, 0, "trials")
    assert asymmetry(reference.confusion).asymmetry < 0.2 < 0.6 < row["reference_value"]


def test_adjusting_removes_a_difference_in_accuracy_alone(rng):
    channel = with_sink(symmetric(6, 0.85), 0.1)
    own = block(with_diagonal(2.5 * channel), 400, rng, "net")
    table = compared([own, block(channel, 400, rng, "ref", images=1)], refits=8)
    for measure in ("sink_strength", "auc"):
        assert table.loc[(measure, False), "p"] < 0.01 < 0.05 < table.loc[(measure, True), "p"]


def test_only_conditions_that_both_saw_count(rng):
    both = [block(PLAIN, 30, rng, system, "easy") for system in ("net", "ref")]
    others = [block(SUNK, 30, rng, "net", "hard"), block(SUNK, 30, rng, "ref", "dark")]
    pd.testing.assert_frame_equal(compared(both + others), compared(both))


def test_experiments_count_equally_whatever_their_conditions(rng):
    sizes = {"one": 1, "many": 6}
    blocks = [
        replace(block(channel, 40, rng, system, n), experiment=name)
        for name, size in sizes.items()
        for n in range(size)
        for system, channel in (("net", SUNK), ("ref", PLAIN))
    ]
    gaps = [
        compared(own).loc[("information", False), "difference"]
        for own in (blocks, blocks[:2], blocks[2:])
    ]
    assert gaps[0] == pytest.approx(np.mean(gaps[1:]))


@pytest.mark.parametrize("again", ["conditions", "trials"])
def test_repeating_the_same_trials_adds_no_evidence(rng, again):
    trials = {"net": Design(60).trials(SUNK, rng), "ref": Design(60).trials(PLAIN, rng)}

    def widths(times):
        copies, places = (times, 1) if again == "trials" else (1, times)
        table = compared(
            [
                as_block(pd.concat([table] * copies), system, condition, images=number)
                for number, (system, table) in enumerate(trials.items())
                for condition in range(places)
            ]
        ).xs(False, level="adjusted")
        return table["high"] - table["low"]

    assert (widths(8) / widths(1)).min() > 0.9


@pytest.mark.parametrize("cases", ["systems", "subjects"])
def test_a_side_is_as_sure_as_its_members_agree(rng, cases):
    members = [Design(2000).trials(symmetric(6, a), rng) for a in (0.55, 0.6, 0.8, 0.85)]
    blocks = [as_block(t, f"net{n}", images=n, group="nets") for n, t in enumerate(members)]
    bits = [information(each.confusion.counts) for each in blocks]
    if cases == "subjects":
        blocks = [as_block(pd.concat(t.assign(subject=n) for n, t in enumerate(members)), "nets")]
    reference = block(symmetric(6, 0.65), 2000, rng, "ref", images=9)
    row = compared([*blocks, reference]).loc["information", False]
    test = stats.ttest_1samp(bits - information(reference.confusion.counts), 0)
    assert (row["low"], row["high"]) == pytest.approx(test.confidence_interval(), abs=0.02)
    assert cases in row["method"]


def test_collapsing_to_an_off_list_response_shows_in_sink_strength(rng):
    own = Design(60).trials(PLAIN, rng).assign(system="net")
    own.loc[own.index % 2 == 0, "response"] = 99
    trials = pd.concat([own, Design(60).trials(PLAIN, rng).assign(system="ref")])
    table = compared(split_blocks(Trials(trials)))
    assert table.loc[("sink_strength", False), "low"] > 0.5
    assert table.loc[("information", False), "high"] < 0
    assert "off-list" in table.loc[("asymmetry", False), "note"]


def test_lacking_a_class_is_no_difference(rng):
    reference = Design(3000).trials(PLAIN, rng).assign(system="ref")
    own = reference.query("truth != 2").assign(system="net")
    table = compared(split_blocks(Trials(pd.concat([own, reference]).drop(columns="image"))))
    assert (table["difference"].abs() < 1e-9).all()
    assert "classes that both sides have" in table.loc[("sink_strength", False), "note"]


def test_perfect_and_constant_systems_get_intervals():
    sides = {"ref": np.eye(4) * 50, "twin": np.eye(4) * 50, "stuck": np.tile([50, 0, 0, 0], (4, 1))}
    table = compared(split_blocks(read_trials(sides))).xs(False, level="adjusted")
    twin, stuck = (table[table["group"] == name] for name in ("twin", "stuck"))
    assert twin.loc["information", "p"] == 1 and twin.loc["asymmetry", "note"] == "too few errors"
    assert stuck.loc["information", "low"] < -2 < stuck.loc["information", "high"] < -1.9
    assert stuck.loc["sink_strength", "value"] == pytest.approx(np.sqrt(3))


def test_many_designs_are_each_matched_with_the_reference_alone(rng, monkeypatch):
    monkeypatch.setattr(conditions, "MOST_DESIGNS", 2)
    blocks = [block(PLAIN, 20 + n, rng, name) for n, name in enumerate(["ref", *"abc"])]
    found = compare_systems(Study(blocks, Settings(reference="ref"), SERIAL))
    assert set(found.tables["differences"]["other"]) == {"ref"}
    assert "against the reference alone" in found.omitted[0].reason


@pytest.mark.parametrize(
    ("keys", "reference", "two_choice", "reason"),
    [
        ([("ref", "")], "ref", False, "only one system"),
        ([("a", ""), ("b", "")], None, False, "`reference=`"),
        ([("net", "x"), ("ref", "y")], "ref", False, "'net': no condition"),
        ([("net", ""), ("ref", "")], "ref", True, "'net': two-choice"),
    ],
)
def test_what_cannot_be_compared_is_named(rng, keys, reference, two_choice, reason):
    blocks = [replace(block(PLAIN, 10, rng, *key), two_choice=two_choice) for key in keys]
    found = compare_systems(Study(blocks, Settings(reference=reference), SERIAL))
    assert found.tables["comparisons"].empty and reason in found.omitted[0].reason


def test_by_subject_without_subjects_says_so():
    trials = read_trials(np.array([[8, 2], [1, 9]]))
    found = measure_subjects(Study(split_blocks(trials), Settings(by_subject=True), SERIAL, trials))
    assert "`subject=`" in found.omitted[0].reason


def test_workers_change_no_answer(rng):
    blocks = [block(PLAIN, n, rng, s, c) for c in range(3) for s, n in (("net", 20), ("ref", 50))]
    settings = Settings(reference="ref", refits=12)
    one, two = (
        Study(blocks, settings, workers).run(measure_blocks, auc_intervals, compare_systems).tables
        for workers in (SERIAL, Workers(jobs=2))
    )
    for name in one:
        pd.testing.assert_frame_equal(one[name], two[name])
    assert one["blocks"]["auc"].between(one["blocks"]["auc_low"], one["blocks"]["auc_high"]).all()


def test_a_block_without_errors_has_no_auc_interval():
    blocks = split_blocks(read_trials(np.eye(3) * 20))
    found = Study(blocks, Settings(refits=5), SERIAL).run(measure_blocks, auc_intervals)
    row = found.tables["blocks"].iloc[0]
    assert np.isnan(row["auc_low"]) and "no interval" in row["note"]
