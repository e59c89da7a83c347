import numba
import numpy as np
import pytest

from errshape.ratedistortion.kernels.symmetric import FAILED, solve_in_order, solve_with_pivots


@numba.njit
def _either(matrix, right, pivoting):
    work = np.empty(64 * len(right))
    if pivoting:
        return solve_with_pivots(matrix, right, np.empty(len(right) + 6, np.int32), work)
    return solve_in_order(matrix, right, work)


def solved(system, right, pivoting):
    matrix, solution = np.pad(np.triu(system), ((0, 0), (0, 4))), right.copy()
    return _either(matrix, solution, pivoting), solution


@pytest.mark.parametrize("pivoting", [False, True])
@pytest.mark.parametrize("rows", [4, 8, 20, 100])
def test_solution_and_inertia_are_numpys(rows, pivoting):
    rng = np.random.default_rng(rows)
    half, right = rng.normal(size=(rows, rows)), rng.normal(size=rows)
    system = half + half.T + np.diag(rng.choice([-3, 3], rows))
    negative, solution = solved(system, right, pivoting)
    assert negative == (np.linalg.eigvalsh(system) < 0).sum()
    np.testing.assert_allclose(solution, np.linalg.solve(system, right), atol=1e-8)


@pytest.mark.parametrize("pivot", [0, 1e-12])
@pytest.mark.parametrize("partner", [1, 6])
def test_a_small_pivot_is_left_to_lapack(pivot, partner):
    system, right = np.eye(8), np.arange(8.0)
    system[0, 0], system[0, partner], system[partner, 0] = pivot, 1, 1
    assert solved(system, right, pivoting=False)[0] == FAILED
    negative, solution = solved(system, right, pivoting=True)
    assert negative == 1
    np.testing.assert_allclose(system @ solution, right, atol=1e-12)
