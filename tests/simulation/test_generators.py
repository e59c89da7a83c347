import numpy as np
import pytest

from errshape import frontier
from errshape.errors import InputError
from errshape.simulation import STRUCTURES, CostGenerator

ERRORS = ~np.eye(16, dtype=bool)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_two_parts_have_their_stated_sizes(structure):
    cost = CostGenerator(repair="none").draw(structure, 0.6, rng=0)
    assert not cost.diagonal().any()
    assert cost[ERRORS].mean() == pytest.approx(3)
    assert np.sqrt(np.square((cost - cost.T)[ERRORS] / 2).mean()) == pytest.approx(3 * 0.6)


def test_errors_towards_a_sink_are_the_cheap_ones():
    cost = CostGenerator(repair="none", sinks=3).draw("sink", 0.5, rng=0)
    skew = cost - cost.T
    assert (skew[3:, :3] < 0).all()
    assert np.allclose(skew[3:, 3:], 0)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_repairs(structure):
    raw, shifted, clipped = (
        CostGenerator(repair=repair).draw(structure, 1, rng=1)
        for repair in ["none", "shift", "clip"]
    )
    assert raw.min() < 0
    assert np.array_equal(clipped, np.where(raw < 0, 0, raw))
    assert shifted[ERRORS].min() == 0
    assert np.allclose(shifted - raw, -raw.min() * ERRORS)


def test_costs_that_need_no_repair_get_none():
    raw = CostGenerator(repair="none").draw("sink", 0, rng=2)
    assert np.array_equal(CostGenerator().draw("sink", 0, rng=2), raw)


@pytest.mark.parametrize(
    ("repair", "broad_weak", "sink"), [("shift", 7.8, 2.0), ("clip", 0.8, 0.01)]
)
def test_the_repair_decides_the_area(repair, broad_weak, sink):
    rng, generator = np.random.default_rng(0), CostGenerator(repair=repair)
    for structure, antisymmetry, expected in [
        ("sink", 0, 3.2),
        ("broad_weak", 1, broad_weak),
        ("sink", 1, sink),
    ]:
        areas = [frontier(generator.draw(structure, antisymmetry, rng=rng)).auc for _ in range(60)]
        assert np.mean(areas) == pytest.approx(expected, rel=0.15, abs=0.01)


@pytest.mark.parametrize(
    "options",
    [{"classes": 2}, {"classes": 4.5}, {"sinks": 16}, {"scale": 0}, {"repair": "drop"}],
    ids=str,
)
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        CostGenerator(**options)
