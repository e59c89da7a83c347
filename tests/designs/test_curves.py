import math

import numpy as np
import pandas as pd
import pytest

from errshape import InputError, analyze, consistency, curves, error_consistency, read_trials
from errshape.designs.levels import condition_levels, parse_levels
from errshape.designs.thresholds import threshold
from errshape.uncertainty import IMAGES, Deviations, Estimate
from tests.laboratory import Laboratory


@pytest.mark.parametrize(
    ("names", "levels"),
    [
        ("c05 c100 c01", [5, 100, 1]),
        ("0.35 0 0,5 1e-3", [0.35, 0, 0.5, 0.001]),
        ("-6db 0dB +12db", [-6, 0, 12]),
        ("8-10-10 128-10-10", [8, 128]),
        ("0.4 inf 3", [0.4, math.inf, 3]),
        ("noise-6 noise-12", [6, 12]),
        ("snr-12 snr-6 snr0 snr6", [-12, -6, 0, 6]),
        ("Miller--06db Miller-00db Miller-12db", [-6, 0, 12]),
        ("0.10\N{EN DASH}0.20 0.20\N{EN DASH}0.40", [0.15, 0.3]),
        ("bw cr info", [math.nan] * 3),
        ("0 pow", [math.nan] * 2),
    ],
)
def test_levels_come_from_names(names, levels):
    found = condition_levels(names.split()).values()
    np.testing.assert_allclose([level.value for level in found], levels)
    assert {level.series for level in found} == {""}


def test_given_levels():
    assert parse_levels("easy, hard") == parse_levels(["easy", "hard"]) == {"easy": 1, "hard": 2}
    assert parse_levels("a=-6,b=inf") == parse_levels({"a": -6, "b": math.inf})
    for wrong in ("a", "a=1,b", "a=1,b=x", "a=1,b=1", "a,a"):
        with pytest.raises(InputError, match="levels="):
            parse_levels(wrong)


def points(accuracies, error=0.01):
    noise = (Deviations(np.array([n]), np.array([error]), math.inf) for n in range(len(accuracies)))
    return {at: Estimate(v, {IMAGES: next(noise)}) for at, v in accuracies.items()}


def test_a_threshold_on_a_line_has_the_closed_form():
    found = threshold(points({0: 0.9, 1: 0.7, 2: 0.5, 3: 0.3}), 0.5, rising=False)
    reach = 1.96 * 0.01 / 0.2
    assert (found.low, found.value, found.high) == pytest.approx(
        (2 - reach, 2, 2 + reach), abs=0.01
    )
    assert found.less(found)[3] > 0.9


def test_thresholds_at_the_ends_of_a_curve():
    def falling(*accuracies):
        return threshold(points(dict(enumerate(accuracies))), 0.5, rising=False)

    endless = points({1: 0.1, 2: 0.1, math.inf: 0.9})
    assert threshold(endless, 0.5, rising=True).value == pytest.approx(4)
    assert falling(0.9, 0.8, 0.495).high == -falling(0.505, 0.3, 0.2).low == math.inf
    assert falling(0.2, 0.9, 0.5, 0.1).reason == "not_monotonic"
    high, middle, low = falling(0.9, 0.8, 0.7), falling(0.9, 0.6, 0.3), falling(0.4, 0.3, 0.1)
    assert (high.reason, low.reason) == ("not_reached", "below_criterion")
    for later, sooner in [(high, middle), (middle, low), (high, low)]:
        assert later.less(sooner)[0] == -sooner.less(later)[0] == math.inf
        assert later.less(sooner)[3] < 0.001


@pytest.fixture(scope="module")
def frame():
    table = Laboratory((12,) * 4, 3, levels=(0, 0.5, 1, 3)).frame(np.random.default_rng(0))
    return table[table["system"].isin(["humans", "a"])]


def test_a_curve_holds_what_each_condition_gives(frame):
    table = curves(frame).table.set_index(["measure", "system", "level"])["value"]
    one = frame[frame["condition"] == 0.5]
    right = (one["truth"] == one["response"]).groupby(one["system"]).mean()
    assert table["accuracy", "a", 0.5] == pytest.approx(right["a"])
    kappa = error_consistency(frame, "humans", condition=0.5).value
    assert table["error_consistency", "a", 0.5] == pytest.approx(kappa)
    assert kappa == error_consistency(one, "humans").value
    assert (
        consistency(frame, "humans", metric="O1", condition=0.5).raw
        == consistency(one, "humans", metric="O1").raw
    )


def test_accuracy_alone_gives_the_same_curves(frame):
    alone, whole = curves(frame, accuracy_only=True), curves(frame)
    pd.testing.assert_frame_equal(alone.table, whole.table.query("measure == 'accuracy'"))
    pd.testing.assert_frame_equal(alone.thresholds, whole.thresholds)


def test_named_conditions_need_levels_for_a_threshold(frame):
    names = {0: "clear", 0.5: "hazy", 1: "foggy", 3: "dark"}
    named = frame.assign(condition=frame["condition"].map(names))
    assert curves(named).thresholds.empty
    given = curves(named, levels={name.upper(): level for level, name in names.items()})
    pd.testing.assert_frame_equal(given.thresholds, curves(frame).thresholds)
    with pytest.raises(InputError, match="No condition is called 'dim'"):
        curves(named, levels="clear,dim")


def test_miller_and_nicely_transmit_more_as_noise_falls(data):
    roles = ["system=path:(Miller)", "condition=path:Miller-(.*db)"]
    found = curves(read_trials(sorted((data / "series").glob("Miller*")), extract=roles))
    bits = found.table.query("measure == 'information'")
    assert bits["level"].tolist() == [-18, -12, -6, 0, 6, 12]
    assert bits["value"].is_monotonic_increasing
    assert bits["value"].iloc[0] < 0.1
    assert bits["value"].iloc[-1] == pytest.approx(3.5, abs=0.1)
    assert -12 < found.thresholds["threshold"].item() < 0


def test_uniform_noise_undoes_resnet_sooner_than_people(gen_folder):
    found = curves(gen_folder / "TF" / "noise-experiment")
    rows = found.table.query("measure == 'accuracy' and level in (0, 0.35)")
    accuracy = rows.groupby("system")["value"].agg(list)
    assert accuracy["resnet152"] == pytest.approx([0.89, 0.10], abs=0.006)
    assert accuracy["humans"] == pytest.approx([0.80, 0.46], abs=0.006)
    assert found.thresholds.set_index("system")["against_reference"]["resnet152"] == "sooner"


def counts_of(**accuracies):
    """Counts of two classes at levels 0, 1, 2 and so on. None is a level that was not seen."""
    rows = [
        (system, level, truth, response, round(1000 * (right if truth == response else 1 - right)))
        for system, own in accuracies.items()
        for level, right in enumerate(own)
        for truth in "ab"
        for response in "ab"
        if right is not None
    ]
    return pd.DataFrame(rows, columns=["system", "condition", "truth", "response", "count"])


def test_a_threshold_that_is_not_reached_is_later_than_one_that_is():
    found = curves(counts_of(humans=[0.95, 0.9, 0.9, 0.85], net=[0.95, 0.7, 0.55, 0.5]))
    assert found.thresholds.set_index("system")["against_reference"]["net"] == "sooner"


def test_a_system_that_is_better_at_every_level_does_not_give_way_sooner():
    counts = counts_of(humans=[0.8, 0.72, 0.68, 0.55], net=[0.99, 0.8, 0.7, 0.56])
    found = curves(counts).thresholds.set_index("system")
    assert found["criterion"].tolist() == [0.75, 0.75]
    assert found["against_reference"]["net"] == "later"
    assert curves(counts, criterion=0.7).thresholds["threshold"].tolist() == pytest.approx([1.5, 2])
    with pytest.raises(InputError, match="criterion="):
        curves(counts, criterion=75)


def test_the_same_matrices_named_6_db_apart_are_shifted_by_6(data):
    roles = ["condition=path:Miller-(.*)db", "system=path:(Miller)"]
    table = read_trials(sorted((data / "series").glob("Miller*")), extract=roles).table
    table = table[["condition", "truth", "response", "count"]].astype({"condition": int})
    both = {"humans": table, "aided": table.assign(condition=table["condition"] - 6)}
    row = curves(both).thresholds.set_index("system").loc["aided"]
    assert (row["difference"], row["against_reference"]) == (pytest.approx(-6), "later")


def test_a_condition_that_fits_no_series_is_named_and_can_be_placed():
    counts = counts_of(net=[0.95, 0.9, 0.7, 0.6])
    counts["condition"] = counts["condition"].map("n{}".format).replace("n0", "clean")
    assert "No curves through 'clean'" in repr(curves(counts))
    placed = curves(counts, levels="clean=0")
    assert (placed.notes, set(placed.table["level"])) == ((), {0, 1, 2, 3})
    with pytest.raises(InputError, match="the level of 'n1'"):
        curves(counts, levels="clean=1")


def test_answers_without_classes_have_their_own_chance():
    level, item = np.indices((3, 40)).reshape(2, -1)
    table = pd.DataFrame({"condition": level, "item": item, "truth": [*"ABCD"] * 30})
    table["response"] = table["truth"].where(item < 38 - 14 * level, "E")
    for options, criterion in [({"options": 5}, 0.6), ({"answers": "text"}, 0.5)]:
        found = curves(read_trials(table, **options)).thresholds
        assert found["criterion"].item() == pytest.approx(criterion)


def test_a_curve_that_falls_and_recovers_is_not_said_to_rise():
    verdicts = analyze(counts_of(net=[0.9, 0.5, 0.5, 0.5, 0.9, 0.99]), draws=19, jobs=1).verdicts
    assert verdicts.query("topic == 'trend'")["code"].tolist() == ["mixed"]
