"""The gate decides wrongly in at most 5% of runs. benchmarks/calibration_changes.py has more."""

import numpy as np
import pytest
from scipy.stats import binom

from errshape.changes.rates import PairedChange
from errshape.changes.sample_size import items_needed
from tests.changes.worlds import World


def every_outcome(items, most):
    fixed, broken = np.array(
        [(f, b) for f in range(most + 1) for b in range(most + 1 - f)], float
    ).T
    size, discordant = np.full(len(fixed), float(items)), fixed + broken
    return PairedChange(
        items=size, units=size, old=broken, new=fixed, discordant=discordant, squares=discordant
    )


def chances(outcomes, fixed, broken):
    return binom.pmf(outcomes.discordant, outcomes.items, fixed + broken) * binom.pmf(
        outcomes.new, outcomes.discordant, fixed / (fixed + broken)
    )


@pytest.mark.parametrize("items", [3, 12, 50])
def test_the_limits_hold_over_every_outcome_of_a_small_class(items):
    outcomes = every_outcome(items, items)
    low, high = outcomes.limits()
    among_1000 = outcomes.limits(0.025 / 1000)[1]
    assert np.array_equal(outcomes.p < 0.05, (low > 0) | (high < 0))
    for drop in np.geomspace(0.002, 0.5, 12):
        for fixed in (0, 0.01, 0.05, 0.2):
            chance = chances(outcomes, fixed, fixed + drop)
            assert chance[low >= -drop].sum() < 0.05
            assert chance[high < -drop].sum() < 0.025
            assert chance[among_1000 < -drop].sum() < 0.025 / 1000


def test_the_items_asked_for_give_the_power():
    outcomes = every_outcome(items_needed(0.02, discordant=0.04), 90)
    power = chances(outcomes, 0.02, 0.02)[outcomes.limits()[0] >= -0.02].sum()
    assert power == pytest.approx(0.8, abs=0.04)
    assert items_needed(0.01, 0.05, change=-0.01) == np.inf


@pytest.mark.parametrize(
    "world",
    [
        World(10_000, 0.1, 0.03, "max_class_drop", classes=1000),
        World(1000, 0.15, 0.01, "max_class_drop", rare=30),
        World(1000, 0.01, cluster=(10,)),
        World(1000, 0.05, 0.1, cluster=(50,), together=0.7),
    ],
)
def test_a_model_at_the_limit_is_seldom_judged(world):
    statuses = world.statuses(40)
    assert max(statuses[0], statuses[1]) <= 0.05


@pytest.mark.parametrize("gate", ["max_drop", "max_class_drop", "max_slice_drop", "max_changed"])
def test_a_model_far_from_the_limit_is_judged(gate):
    rng, world = np.random.default_rng(0), World(6000, 0.1, 0.01, gate)
    assert [world.diff(rng, drop).status for drop in (0.02, 0.25)] == [0, 1]


def test_an_open_case_says_how_many_items_would_settle_it():
    found = World(500, 0.02, 0.05).diff(np.random.default_rng(0), drop=0)
    expected = items_needed(0.02, (found.broken + found.fixed) / 500, found.change)
    assert found.status == 3
    assert found.gates["items_needed"].item() == pytest.approx(expected, rel=0.01)
