import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from errshape import asymmetry


def test_a_matrix_worked_by_formula():
    found = asymmetry([[6, 4, 0], [1, 8, 1], [0, 2, 18]])
    assert found.asymmetry == pytest.approx(math.sqrt(2 * 0.3**2 / (0.4**2 + 3 * 0.1**2)))
    assert (found.pairs, found.breadth, found.strength) == pytest.approx((1, 1 / 3, 0.3))
    assert not found.collapsed


@given(st.integers(0, 2**32))
def test_relabelling_and_row_scale_change_nothing(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 9, (6, 6)) + np.eye(6)
    order = rng.permutation(6)
    other = (counts * rng.integers(1, 9, (6, 1)))[np.ix_(order, order)]
    assert asymmetry(other).to_dict() == pytest.approx(asymmetry(counts).to_dict())


def test_undefined_values_are_nan_with_a_reason():
    perfect, symmetric = asymmetry(9 * np.eye(3)), asymmetry([[8, 2], [2, 8]])
    assert math.isnan(perfect.asymmetry)
    assert "no errors" in perfect.note
    assert symmetric.asymmetry == 0
    assert math.isnan(symmetric.strength)
    assert "strength is undefined" in symmetric.note


def test_one_response_to_everything_is_collapsed():
    found = asymmetry([[0, 9, 0]] * 3)
    assert found.collapsed
    assert float(found) == pytest.approx(math.sqrt(2))
