"""Two ways to solve a symmetric, indefinite system and count its negative eigenvalues.

The system has a multiple of four rows, of which only the upper triangle is read, and four spare
columns. Both ways overwrite it, and turn ``right`` into the solution.
"""

from numba import uint64

from errshape.data import Floats, Integers
from errshape.ratedistortion.kernels.decorators import inner
from errshape.ratedistortion.kernels.lapack import LOWER, dsytrf, dsytrs

FAILED = -(2**40)
MOST_GROWTH = 1e7
"""Rounding then moves an entry by about 1e-9 of the diagonal entries in its row and column."""


@inner
def solve_in_order(matrix: Floats, right: Floats, work: Floats) -> int:
    """By LDL' without pivoting, which on small systems is several times as fast as LAPACK.

    Returns `FAILED` where a small pivot has cost accuracy. Unsigned indices let loops vectorise.
    """
    rows = len(matrix)
    end = uint64(rows + 4)
    for i in range(rows):
        matrix[i, rows] = right[i]
        work[i] = MOST_GROWTH * abs(matrix[i, i])  # What is left of each row's allowance.
    negative = 0
    for block in range(rows // 4):
        k = 4 * block
        for i in range(k, k + 4):
            negative += matrix[i, i] < 0
            right[i] = 1 / matrix[i, i]
            if not (work[i] >= 0 and abs(matrix[i, i]) > 0):
                return FAILED
            for below in range(i + 1, k + 4):
                ratio = matrix[i, below] * right[i]
                work[below] -= abs(ratio * matrix[i, below])
                for j in range(uint64(k), end):
                    matrix[below, j] -= ratio * matrix[i, j]
        over = right[k], right[k + 1], right[k + 2], right[k + 3]
        # Four pivots at a time, on two rows at a time, to save loads and stores.
        for pair in range(2 * block + 2, rows // 2):
            i = 2 * pair
            a0, a1, a2, a3 = _ratios(matrix, over, k, i, work)
            b0, b1, b2, b3 = _ratios(matrix, over, k, i + 1, work)
            for j in range(uint64(i // 4 * 4), end):
                u0, u1, u2, u3 = matrix[k, j], matrix[k + 1, j], matrix[k + 2, j], matrix[k + 3, j]
                matrix[i, j] -= a0 * u0 + a1 * u1 + a2 * u2 + a3 * u3
                matrix[i + 1, j] -= b0 * u0 + b1 * u1 + b2 * u2 + b3 * u3
    for back in range(rows):
        i = rows - 1 - back
        rest = matrix[i, rows]
        for j in range(uint64(i + 1), uint64(rows)):
            rest -= matrix[i, j] * right[j]
        right[i] *= rest
    return negative


@inner
def _ratios(
    matrix: Floats, over: tuple[float, float, float, float], k: int, i: int, allowance: Floats
) -> tuple[float, float, float, float]:
    """The multiples of rows k to k + 3 that are taken from row i."""
    u0, u1, u2, u3 = matrix[k, i], matrix[k + 1, i], matrix[k + 2, i], matrix[k + 3, i]
    r0, r1, r2, r3 = u0 * over[0], u1 * over[1], u2 * over[2], u3 * over[3]
    allowance[i] -= abs(r0 * u0) + abs(r1 * u1) + abs(r2 * u2) + abs(r3 * u3)
    return r0, r1, r2, r3


@inner
def solve_with_pivots(matrix: Floats, right: Floats, pivots: Integers, work: Floats) -> int:
    """By Bunch-Kaufman. ``pivots`` has six spare entries. Returns `FAILED` if singular."""
    rows = len(matrix)
    numbers = pivots[rows:]
    numbers[0], numbers[1], numbers[2], numbers[3], numbers[4] = LOWER, rows, rows + 4, len(work), 1
    lower, order, stride = numbers.ctypes, numbers[1:].ctypes, numbers[2:].ctypes
    room, one, status = numbers[3:].ctypes, numbers[4:].ctypes, numbers[5:].ctypes
    dsytrf(lower, order, matrix.ctypes, stride, pivots.ctypes, work.ctypes, room, status)
    if numbers[5] != 0:
        return FAILED
    dsytrs(lower, order, one, matrix.ctypes, stride, pivots.ctypes, right.ctypes, order, status)
    # A 2 x 2 pivot, marked on both of its rows, has one eigenvalue of each sign.
    twice = 0
    for i in range(rows):
        twice += 1 if pivots[i] < 0 else 2 if matrix[i, i] < 0 else 0
    return twice // 2
