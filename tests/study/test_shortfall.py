"""Who matches the reference and who falls short, and what rankings and verdicts may rest on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

from benchmarks.calibration_signatures import SUBJECT_VARIANCE, population
from errshape import consistency, read_trials, signature, zone_test
from errshape.errors import InputError
from errshape.signatures.method import LEVELS
from errshape.signatures.shortfall import Gap, judge_gaps
from errshape.study.verdicts import level_verdicts
from errshape.uncertainty import IMAGES, Estimate
from tests.signatures import observers as sim
from tests.signatures.observers import Observer
from tests.study.test_signatures_and_zone import compared


def verdicts(tables, topic):
    return level_verdicts(tables["ladder"], LEVELS[topic])["code"].to_dict()


def test_miller_and_nicelys_series_is_judged_by_size(data):
    trials = read_trials(sorted((data / "series").glob("Miller*")))
    tables = compared(trials, reference="Miller-12db").tables
    assert verdicts(tables, "object_level") == {
        "Miller-06db": "matches",
        **dict.fromkeys(["Miller-00db", "Miller--06db", "Miller--12db"], "falls_short"),
        "Miller--18db": "at_chance",
    }
    tests = tables["zone_tests"]
    assert tests["reaches"].tolist() == (tests["verdict"] == "matches").tolist()
    assert (tests["q"].dropna() >= tests["p"].dropna()).all()


def test_each_kind_of_system_gets_its_verdict_whatever_the_power():
    rng = np.random.default_rng(0)
    own, other = sim.confusions(rng, 1, 0.6), sim.confusions(rng, 1, 0.6)
    systems = {
        "people": rng.multinomial(10**6, own),
        "nearly": rng.multinomial(10**6, 0.9 * own + 0.1 * other),
        "unlike": rng.multinomial(10**6, other),
        "thin": rng.multinomial(25, own),
        "guessing": rng.multinomial(10**6, 0.99 / 16 + 0.01 * own),
        "constant": np.outer(np.ones(16), np.eye(16)[0]) * 50,
        "perfect": np.eye(16) * 50,
    }
    tables = compared(read_trials(systems), reference="people").tables
    assert verdicts(tables, "object_level") == {
        "nearly": "matches",
        "unlike": "falls_short",
        "thin": "cannot_tell",
        "guessing": "at_chance",
        "constant": "at_chance",
        "perfect": "no_errors",
    }
    nearly = tables["zone_tests"].query("name == 'nearly' and metric == 'O2'").iloc[0]
    assert nearly["p"] < 1e-6 and 0.001 < nearly["shortfall"] < nearly["margin"]
    pair = read_trials({name: systems[name] for name in ("people", "nearly")})
    assert zone_test(pair, "people", "nearly", margin=0.001).verdict == "falls_short"
    with pytest.raises(InputError, match="between 0 and 1"):
        zone_test(pair, "people", "nearly", margin=10)


def test_nearly_empty_cells_do_not_make_a_system_at_the_margin_match():
    rng = np.random.default_rng(1)
    own, other = (sim.confusions(rng, 0.3, 0.7) for _ in range(2))

    def exact(channel):
        return signature(np.rint(1e13 * channel), metric="O2").values[np.triu_indices(16, 1)]

    def mixed(share):
        return (1 - share) * own + share * other

    share = brentq(lambda x: np.corrcoef(exact(own), exact(mixed(x)))[0, 1] - 0.9, 0, 1, xtol=1e-4)
    channels = {"people": own, "twin": own, "edge": mixed(share)}
    trials = read_trials({name: rng.multinomial(3000, each) for name, each in channels.items()})
    twin, edge = (zone_test(trials, "people", name) for name in ("twin", "edge"))
    assert edge.low > 0.9 and edge.verdict == "cannot_tell"
    assert twin.verdict == "matches" and "O2, which compares which objects are" in twin.note


@pytest.fixture(scope="module")
def graded():
    rng = np.random.default_rng(1)
    people = Observer.random(rng, 8, 30)
    humans = sim.many_class(rng, people.subjects(rng, 8, 0.25))
    net, rival = (
        sim.probabilities(replace(people.alike(rng, 0.9, 0.7), skill=0.3)) for _ in range(2)
    )
    return humans, net, rival


def decided(table):
    return table[["image", "truth"]].assign(response=table.filter(regex=r"^c\d").idxmax(axis=1))


def test_probabilities_change_no_rank_or_verdict_where_a_rival_has_none(graded):
    humans, net, rival = graded
    with_, without = (
        compared(
            read_trials({"humans": humans, "net": own, "rival": decided(rival)}), reference="humans"
        ).tables
        for own in (net, decided(net))
    )
    for name in ("ranking", "zone_tests", "ladder"):
        pd.testing.assert_frame_equal(with_[name], without[name])
    assert set(with_["consistency"]["evidence"]) == {"decisions"}
    assert (
        "'rival' has no probabilities"
        in with_["consistency"].query("system == 'net'")["note"].iloc[0]
    )


def test_probabilities_are_not_set_against_a_subjects_single_answers(graded):
    humans, net, rival = graded
    with_, without = (
        compared(
            read_trials({"humans": humans, "net": each(net), "rival": each(rival)}),
            reference="humans",
        ).tables
        for each in (lambda table: table, decided)
    )
    scores = with_["consistency"].query("metric == 'O2'")
    assert set(scores["evidence"]) == {"probabilities"}
    assert (scores["value"] != without["consistency"].query("metric == 'O2'")["value"]).all()
    pd.testing.assert_frame_equal(
        *(each["ladder"].drop(columns="matched") for each in (with_, without))
    )
    assert set(with_["ladder"]["matched"]) == {"single answers"}


@pytest.mark.parametrize(("people", "trials"), [(30, 300), (1000, 20)])
def test_a_crowd_gives_a_zone(people, trials):
    rng = np.random.default_rng(2)
    shared = replace(Observer.random(rng, 10, 100), skill=0.3)
    study = sim.study(
        humans=sim.crowd(rng, shared, people, trials),
        twin=sim.many_class(rng, [shared]),
        unlike=sim.many_class(rng, [shared.alike(rng, 0, 0)]),
    )
    tables = compared(study, reference="humans", splits=6).tables
    found = verdicts(tables, "object_level")
    assert found["unlike"] == "falls_short" != found["twin"]
    twin = tables["ladder"].query("name == 'twin' and metric == 'O2'").iloc[0]
    assert twin["shortfall_low"] < 0 < twin["shortfall_high"]


@pytest.mark.parametrize("system", ["humans", "net"])
def test_a_subject_with_one_trial_takes_no_answer_away(system):
    rng = np.random.default_rng(3)
    people = replace(Observer.random(rng, 8, 40), skill=0.3)
    study = sim.study(
        humans=sim.many_class(rng, people.subjects(rng, 5, 0.25)),
        net=sim.many_class(rng, [people.alike(rng, 0.5, 0)]),
    ).astype({"subject": str})
    stray = study[study["system"] == system].head(1).assign(subject="stray")
    plain, more = (
        compared(each, reference="humans").tables for each in (study, pd.concat([study, stray]))
    )
    np.testing.assert_allclose(more["ladder"]["p"], plain["ladder"]["p"], atol=0.02)
    for name, column in (("consistency", "value"), ("consistency", "low"), ("zones", "low")):
        np.testing.assert_allclose(more[name][column], plain[name][column], atol=0.06)


def test_where_errors_are_few_nothing_rests_on_an_images_d_prime():
    rng = np.random.default_rng(4)
    people = replace(Observer.random(rng, 8, 40), skill=1.5)
    systems = {
        "humans": sim.many_class(rng, people.subjects(rng, 10, 0.25), 3),
        **{name: sim.probabilities(people.alike(rng, 0.8, 0.8)) for name in ("a", "b")},
    }
    found = consistency(systems["a"], systems["humans"], metric="I2")
    assert found.few_errors and 0 < found.low < found.value < found.high == 1
    tables = compared(read_trials(systems), reference="humans", splits=4).tables
    assert tables["consistency"].query("metric == 'I2'")["value"].notna().all()
    used = {*tables["ranking"]["measure"], *tables["zone_tests"]["metric"]}
    assert used.isdisjoint(["I1", "I2", "I1c", "I2c"])


def test_neither_the_seed_nor_the_order_of_rows_decides_a_close_race(data):
    table = pd.read_csv(data / "awkward" / "close-race.csv.gz")
    trials = read_trials(table)
    found = [compared(trials, reference="humans", seed=seed).tables for seed in range(3)]
    ranking = pd.concat(each["ranking"] for each in found).query("p_against_best > 0.01")
    p = ranking.groupby(["measure", "system"])["p_against_best"]
    assert len(p) >= 4 and (p.max() / p.min()).max() < 1.5
    shuffled = compared(read_trials(table.sample(frac=1, random_state=0)), reference="humans")
    for name, each in shuffled.tables.items():
        pd.testing.assert_frame_equal(each, found[0][name])


def test_one_low_p_among_many_tests_is_no_shortfall():
    def gap(value):
        estimate = Estimate.from_replicates(value, {IMAGES: np.tile([-0.01, 0.01], 50)})
        return Gap(estimate, estimate, least=Gap(estimate).short_of(1))

    alone, among = (judge_gaps([gap(0.8)] + [gap(1)] * n, ["O2"] * (n + 1), 0.1)[0] for n in (0, 7))
    assert alone[0].p == among[0].p < 0.05 < among[1]
    assert (alone[0].verdict, among[0].verdict) == ("falls_short", "cannot_tell")


def test_a_system_like_one_subject_does_not_fall_short_where_subjects_cannot_be_measured():
    rng = np.random.default_rng(0)
    people, _ = population(rng, 8, 10, objects=0.9, alike=0.8)
    humans = sim.two_choice(rng, people.subjects(rng, 10, SUBJECT_VARIANCE), 60)
    model = sim.exact_two_choice(people.subjects(rng, 1, SUBJECT_VARIANCE))
    tables = compared(sim.study(humans=humans, model=model), reference="humans").tables
    row = tables["zone_tests"].set_index("metric").loc["I2"]
    assert row["high"] < 1
    assert (row["verdict"], row["reason"]) == ("cannot_tell", "no_zone")
    assert verdicts(tables, "image_level")["model"] != "falls_short"
