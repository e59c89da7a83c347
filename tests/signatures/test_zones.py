"""Pools, their extrapolation, and the zone."""

import numpy as np
import pytest

from errshape.errors import InputError
from errshape.signatures import consistency, extrapolate, pool_curve, reference_zone, zone_test
from tests.signatures import observers as sim
from tests.signatures.observers import Observer

SIZES = np.arange(1, 6)


@pytest.mark.parametrize("variance", [0.25, 1, 2])
def test_the_default_form_is_exact_where_the_exponential_is_low(variance):
    values = 1 / np.sqrt(1 + variance / SIZES)
    assert extrapolate(SIZES, values).limit == pytest.approx(1, abs=1e-6)
    assert extrapolate(SIZES, values, form="exponential").limit < 1 - 0.04 * variance


def test_the_exponential_form_recovers_its_own_curve():
    curve = extrapolate(SIZES, 0.8 - 0.5 * np.exp(-0.7 * SIZES), form="exponential")
    assert curve.limit == pytest.approx(0.8, abs=1e-6)
    assert list(curve.to_frame()) == ["subjects", "value", "fitted", "limit"]


def test_a_curve_without_a_limit_says_so():
    assert "levelling off" in extrapolate(SIZES, 0.1 * SIZES).note
    assert np.isnan(extrapolate([1, 2], [0.5, np.nan]).limit)
    with pytest.raises(InputError, match="each pool size"):
        extrapolate([1, 2], [0.5])


@pytest.fixture(scope="module")
def primates():
    rng = np.random.default_rng(0)
    people = Observer.random(rng, 8, 40)
    monkeys = people.alike(rng, 0.9, 0.8)
    models = {f"near{n}": people.alike(rng, 1, 0.9) for n in range(2)}
    models |= {f"far{n}": people.alike(rng, 1, 0.3) for n in range(3)}
    trials = sim.study(
        humans=sim.two_choice(rng, people.subjects(rng, 10, 0.5), 300),
        monkeys=sim.two_choice(rng, monkeys.subjects(rng, 5, 1), 200),
        everyone=sim.exact_two_choice(monkeys.subjects(rng, 200, 1)),
        **{name: sim.exact_two_choice([model]) for name, model in models.items()},
    )
    return trials.astype({"system": "category"})


def test_five_subjects_extrapolate_to_their_population(primates):
    truth = consistency(primates, "humans", system="everyone", metric="I1c").value
    curve = pool_curve(primates, "humans", "monkeys", metric="I1c")
    assert list(curve.subjects) == [1, 2, 3, 4, 5]
    assert curve.values[-1] < truth - 0.04
    assert curve.limit == pytest.approx(truth, abs=0.03)
    low = pool_curve(primates, "humans", "monkeys", metric="I1c", form="exponential")
    assert low.limit < curve.limit - 0.03


def test_held_out_subjects_do_not_share_noise_with_their_target(primates):
    # Against ten subjects with v = 0.5: one gives 1 / sqrt(1.5 * 1.05), and all 1 / sqrt(1.05).
    zone = reference_zone(primates, "humans", metric="I1c")
    assert zone.low == pytest.approx(0.797, abs=0.03)
    assert zone.high == pytest.approx(0.976, abs=0.03)


def test_model_instances_pool_as_subjects(primates):
    curve = pool_curve(primates, "humans", ["far0", "far1", "far2"], metric="I1c")
    assert curve.values[0] < curve.values[1] < curve.values[2]


def test_a_family_reaches_the_zone_only_if_it_is_like_the_reference(primates):
    options = {"lower": "monkeys", "metric": "I1c"}
    assert zone_test(primates, "humans", ["near0", "near1"], **options).reaches
    far = zone_test(primates, "humans", ["far0", "far1", "far2"], **options)
    assert far.p < 0.01
    assert not far.reaches


def test_one_subject_has_no_zone(primates):
    zone = reference_zone(primates, "everyone")
    assert np.isnan(zone.low)
    assert "only one subject" in zone.note
