"""A primal-dual interior-point method for the cost fit, with the channel as a constraint.

For stimulus x and response y, with r the cost, p = exp(u) the marginal and z the log normaliser,
let F = exp(-r - z) / K and Q = K p F (the channel). The problem is

    minimise    sum N (r + z - u) + the prior's prices on r
    such that   sum_y Q = 1 (multiplier a),   sum_x F + slack = 1 (multiplier b).

The second constraint is Blahut-Arimoto's fixed point. A response that was never given has p = 0
and a free slack; the others have none. Each pair of costs is a shared part plus an excess in either
direction, all non-negative, which makes the prior linear. These K^2 parts meet the rest only
through the four unknowns (z, u, a, b) of their two classes, so a step eliminates them pair by pair
and factors one symmetric matrix of 4K rows, the border. docs/methods/solver.md has the algebra.
"""

import math

import numpy as np
from numba import uint64

from errshape.data import Floats
from errshape.ratedistortion.kernels.decorators import entry_point, inner
from errshape.ratedistortion.kernels.symmetric import FAILED, solve_in_order, solve_with_pivots

TOLERANCE = 1e-8
FINAL_BARRIER = 1e-9
MOST_STEPS = 300
PANEL = 64  # LAPACK's block size
SMALL = 64  # With more classes, LAPACK is the faster.

# A class's four unknowns in the border, and in `state`.
Z, U, A, B = range(4)
# Planes of `parts`, `duals` and their steps. SHARED uses only its upper triangle.
EXCESS, SHARED = range(2)
# Planes of `cells`: Q, F, the gradient in r, the curvature in r, and its share through u.
CHANNEL, FLOW, GRADIENT, CURVATURE, COUPLING = range(5)


@entry_point
def solve(
    counts: Floats, prices: Floats, cost: Floats, marginal: Floats, barrier: float, margin: float
) -> tuple[int, float, float]:
    """Improve ``cost`` and ``marginal`` in place.

    Returns the steps taken, the last residual, and the log posterior without its constants.
    ``prices`` are those of a shared part, an excess and a diagonal cost. The start is moved
    ``margin`` inside the bounds, with the barrier parameter at ``barrier``.
    """
    size = len(counts)
    parts, duals = np.empty((2, size, size)), np.empty((2, size, size))
    step, cells = np.empty((2, size, size)), np.empty((5, size, size))
    border = np.empty((4 * size, 4 * size + 4))
    state, gradient, move = np.empty((size, 4)), np.empty((size, 4)), np.empty((size, 4))
    vectors = np.empty((2, size))
    slack, given, right = vectors[0], vectors[1], move.reshape(4 * size)
    pivots, work = np.empty(4 * size + 6, np.int32), np.empty(PANEL * 4 * size)

    scale = _start(counts, prices, cost, marginal, barrier, margin, parts, duals, state, vectors)
    residual = math.inf
    steps = 0
    while True:
        _evaluate(counts, parts, state, slack, given, cost, marginal, cells, gradient)
        infeasible, least, most = _residuals(
            prices, parts, duals, state, slack, given, cells, gradient, scale
        )
        residual = max(infeasible, most - barrier, barrier - least)
        while residual <= 10 * barrier and barrier > FINAL_BARRIER:
            barrier = max(FINAL_BARRIER, min(0.2 * barrier, barrier * math.sqrt(barrier)))
            residual = max(infeasible, most - barrier, barrier - least)
        if not TOLERANCE < residual < math.inf or steps == MOST_STEPS:
            return steps, residual, _score(counts, prices, cost, cells)

        # A descent step needs exactly 2K negative eigenvalues. Until the system has them, shrink
        # its negative curvature, and then add a growing ridge.
        attempt, in_order = 0, size <= SMALL
        while True:
            keep = 1.0 if attempt == 0 else 0.9 if attempt == 1 else 0.5 if attempt == 2 else 0.0
            ridge = 0.0 if attempt < 4 else 1e-8 * math.exp(2.0 * attempt - 8.0)
            _fill_border(state, slack, given, cells, gradient, barrier, keep, ridge, border, move)
            negative = _eliminate(prices, parts, duals, cells, barrier, ridge, border, move)
            if in_order:
                more = solve_in_order(border, right, work)
                if more == FAILED:
                    in_order = False
                    continue
            else:
                more = solve_with_pivots(border, right, pivots, work)
            if negative + more == 2 * size or attempt == 29:
                break
            attempt += 1
        _substitute(prices, parts, duals, cells, barrier, ridge, move, step)
        _advance(parts, duals, state, slack, given, barrier, move, step)
        steps += 1


@inner
def _start(
    counts: Floats,
    prices: Floats,
    cost: Floats,
    marginal: Floats,
    barrier: float,
    margin: float,
    parts: Floats,
    duals: Floats,
    state: Floats,
    vectors: Floats,
) -> float:
    """Set every unknown. Returns the scale of the dual residual, which grows with the counts."""
    size = len(counts)
    scale, mass = 1.0, 0.0
    for x in range(size):
        shown = given = 0.0
        for y in range(size):
            shown += counts[x, y]
            given += counts[y, x]
            shared = 0.0 if x == y else min(cost[x, y], cost[y, x])
            parts[EXCESS, x, y] = cost[x, y] - shared + margin
            parts[SHARED, x, y] = shared + margin
            duals[EXCESS, x, y] = max(barrier / parts[EXCESS, x, y], prices[2 if x == y else 1])
            duals[SHARED, x, y] = max(barrier / parts[SHARED, x, y], prices[0])
        scale = max(scale, shown / 1000)
        state[x, A] = shown
        state[x, B] = 0.0 if given > 0 else 1.0
        vectors[0, x] = 0.0 if given > 0 else 0.5
        vectors[1, x] = given
        mass += marginal[x] if given > 0 else 0.0
    for y in range(size):
        state[y, U] = math.log(marginal[y] / mass) if vectors[1, y] > 0 else 0.0
    return scale


@inner
def _evaluate(
    counts: Floats,
    parts: Floats,
    state: Floats,
    slack: Floats,
    given: Floats,
    cost: Floats,
    marginal: Floats,
    cells: Floats,
    gradient: Floats,
) -> None:
    """The channel and the Lagrangian's gradient, with z exact so that rows always sum to 1."""
    size = len(counts)
    for y in range(size):
        marginal[y] = math.exp(state[y, U]) if given[y] > 0 else 0.0
        gradient[y, U] = -given[y]
        gradient[y, A] = 0.0
        gradient[y, B] = slack[y] - 1.0
        cost[y, y] = parts[EXCESS, y, y]
        for x in range(y):
            cost[x, y] = parts[SHARED, x, y] + parts[EXCESS, x, y]
            cost[y, x] = parts[SHARED, x, y] + parts[EXCESS, y, x]
    for x in range(size):
        total = 0.0
        for y in range(size):
            cells[FLOW, x, y] = math.exp(-cost[x, y])
            total += marginal[y] * cells[FLOW, x, y]
        row = 0.0
        for y in range(size):
            weight = cells[FLOW, x, y] / total
            channel, flow = marginal[y] * weight, weight / size
            slope = counts[x, y] - state[x, A] * channel - state[y, B] * flow
            cells[CHANNEL, x, y], cells[FLOW, x, y], cells[GRADIENT, x, y] = channel, flow, slope
            row += slope
            gradient[y, U] += state[x, A] * channel
            gradient[y, B] += flow
        gradient[x, Z] = row


@inner
def _residuals(
    prices: Floats,
    parts: Floats,
    duals: Floats,
    state: Floats,
    slack: Floats,
    given: Floats,
    cells: Floats,
    gradient: Floats,
    scale: float,
) -> tuple[float, float, float]:
    """The largest dual or constraint residual, and the range of the complementarity products."""
    dual = primal = most = check = 0.0
    least = math.inf
    for x in range(len(given)):
        check += gradient[x, Z]
        dual = max(dual, abs(gradient[x, Z]), abs(gradient[x, U]))
        primal = max(primal, abs(gradient[x, B]))
        if given[x] == 0:
            least, most = min(least, slack[x] * state[x, B]), max(most, slack[x] * state[x, B])
        for y in range(len(given)):
            slope = cells[GRADIENT, x, y]
            dual = max(dual, abs(prices[2 if x == y else 1] + slope - duals[EXCESS, x, y]))
            product = parts[EXCESS, x, y] * duals[EXCESS, x, y]
            least, most = min(least, product), max(most, product)
            if x < y:
                slope += cells[GRADIENT, y, x]
                dual = max(dual, abs(prices[0] + slope - duals[SHARED, x, y]))
                product = parts[SHARED, x, y] * duals[SHARED, x, y]
                least, most = min(least, product), max(most, product)
    return max(dual / scale, primal) if math.isfinite(check) else math.inf, least, most


@inner
def _fill_border(
    state: Floats,
    slack: Floats,
    given: Floats,
    cells: Floats,
    gradient: Floats,
    barrier: float,
    keep: float,
    ridge: float,
    border: Floats,
    move: Floats,
) -> None:
    """The Newton system in (z, u, a, b), and its right side, before the costs are eliminated."""
    size = len(given)
    for i in range(4 * size):
        for column in range(uint64(i // 4 * 4), uint64(4 * size + 4)):
            border[i, column] = 0.0
    for x in range(size):
        i = 4 * x
        for unknown in range(4):
            move[x, unknown] = -gradient[x, unknown]
        border[i + Z, i + Z] += ridge
        border[i + U, i + U] += ridge
        border[i + Z, i + A] = -1.0
        if given[x] == 0:
            border[i + U, i + U] = 1.0
            border[i + B, i + B] = -slack[x] / state[x, B]
            move[x, B] += slack[x] - barrier / state[x, B]
        for y in range(size):
            j = 4 * y
            channel, flow = cells[CHANNEL, x, y], cells[FLOW, x, y]
            coupling = state[x, A] * channel * (keep if state[x, A] < 0 else 1.0)
            curvature = coupling + state[y, B] * flow * (keep if state[y, B] < 0 else 1.0)
            cells[COUPLING, x, y], cells[CURVATURE, x, y] = coupling, curvature
            border[i + Z, i + Z] += curvature
            border[j + U, j + U] += coupling
            border[min(i + Z, j + U), max(i + Z, j + U)] = -coupling
            border[min(i + A, j + U), max(i + A, j + U)] = channel
            border[min(i + Z, j + B), max(i + Z, j + B)] = -flow


@inner
def _eliminate(
    prices: Floats,
    parts: Floats,
    duals: Floats,
    cells: Floats,
    barrier: float,
    ridge: float,
    border: Floats,
    move: Floats,
) -> int:
    """Fold each pair's three parts into the border. Returns the number of negative pivots."""
    negative = 0
    for x in range(len(move)):
        i = 4 * x
        h, part = cells[CURVATURE, x, x], parts[EXCESS, x, x]
        pivot = duals[EXCESS, x, x] / part + ridge + h
        negative += pivot < 0
        change = (barrier / part - prices[2] - cells[GRADIENT, x, x]) / pivot
        link = (h, -cells[COUPLING, x, x], -cells[CHANNEL, x, x], -cells[FLOW, x, x])
        for first in range(4):
            move[x, first] -= link[first] * change
            for second in range(first, 4):
                border[i + first, i + second] -= link[first] * link[second] / pivot

        for y in range(x + 1, len(move)):
            j = 4 * y
            h1, h2 = cells[CURVATURE, x, y], cells[CURVATURE, y, x]
            pivots, (lean1, lean2), (_, change1, change2) = _pair(
                prices, parts, duals, cells, barrier, ridge, x, y, 0.0, 0.0
            )
            negative += (pivots[0] < 0) + (pivots[1] < 0) + (pivots[2] < 0)
            g11 = 1 / pivots[1] + lean1 * lean1 / pivots[0]
            g22 = 1 / pivots[2] + lean2 * lean2 / pivots[0]
            g12 = lean1 * lean2 / pivots[0]
            # Class x meets cell xy through z and a, and cell yx through u and b; y the reverse.
            on_x = (h1, -cells[COUPLING, y, x], -cells[CHANNEL, x, y], -cells[FLOW, y, x])
            on_y = (h2, -cells[COUPLING, x, y], -cells[CHANNEL, y, x], -cells[FLOW, x, y])
            for first in range(4):
                even = first % 2 == 0
                move[x, first] -= on_x[first] * (change1 if even else change2)
                move[y, first] -= on_y[first] * (change2 if even else change1)
                x1, x2 = on_x[first] * (g11 if even else g12), on_x[first] * (g12 if even else g22)
                y1, y2 = on_y[first] * (g12 if even else g11), on_y[first] * (g22 if even else g12)
                for second in range(4):
                    even = second % 2 == 0
                    border[i + first, j + second] -= on_y[second] * (x2 if even else x1)
                    if second >= first:
                        border[i + first, i + second] -= on_x[second] * (x1 if even else x2)
                        border[j + first, j + second] -= on_y[second] * (y2 if even else y1)
    return negative


@inner
def _pair(
    prices: Floats,
    parts: Floats,
    duals: Floats,
    cells: Floats,
    barrier: float,
    ridge: float,
    x: int,
    y: int,
    push1: float,
    push2: float,
) -> tuple[tuple[float, float, float], tuple[float, float], tuple[float, float, float]]:
    """Solve one pair's three equations, given the border's push on cells xy and yx.

    Returns the pivots, how much of the shared part's change reaches each cost, and the changes
    of the shared part and of the two costs.
    """
    h1, h2 = cells[CURVATURE, x, y], cells[CURVATURE, y, x]
    slope1, slope2 = cells[GRADIENT, x, y] + push1, cells[GRADIENT, y, x] + push2
    over0, over1, over2 = 1 / parts[SHARED, x, y], 1 / parts[EXCESS, x, y], 1 / parts[EXCESS, y, x]
    stiff1, stiff2 = duals[EXCESS, x, y] * over1 + ridge, duals[EXCESS, y, x] * over2 + ridge
    pivot1, pivot2 = stiff1 + h1, stiff2 + h2
    lean1, lean2 = stiff1 / pivot1, stiff2 / pivot2
    pivot0 = duals[SHARED, x, y] * over0 + ridge + h1 * lean1 + h2 * lean2
    alone1 = (barrier * over1 - prices[1] - slope1) / pivot1
    alone2 = (barrier * over2 - prices[1] - slope2) / pivot2
    shared = (barrier * over0 - prices[0] - slope1 - slope2 - h1 * alone1 - h2 * alone2) / pivot0
    changes = (shared, lean1 * shared + alone1, lean2 * shared + alone2)
    return (pivot0, pivot1, pivot2), (lean1, lean2), changes


@inner
def _push(cells: Floats, move: Floats, x: int, y: int) -> float:
    """How the border's move changes the gradient in the cost of cell xy."""
    return (
        cells[CURVATURE, x, y] * move[x, Z]
        - cells[COUPLING, x, y] * move[y, U]
        - cells[CHANNEL, x, y] * move[x, A]
        - cells[FLOW, x, y] * move[y, B]
    )


@inner
def _substitute(
    prices: Floats,
    parts: Floats,
    duals: Floats,
    cells: Floats,
    barrier: float,
    ridge: float,
    move: Floats,
    step: Floats,
) -> None:
    """The step in every part, from the border's move."""
    for x in range(len(move)):
        part = parts[EXCESS, x, x]
        pivot = duals[EXCESS, x, x] / part + ridge + cells[CURVATURE, x, x]
        slope = cells[GRADIENT, x, x] + _push(cells, move, x, x)
        step[EXCESS, x, x] = (barrier / part - prices[2] - slope) / pivot
        for y in range(x + 1, len(move)):
            push1, push2 = _push(cells, move, x, y), _push(cells, move, y, x)
            shared, change1, change2 = _pair(
                prices, parts, duals, cells, barrier, ridge, x, y, push1, push2
            )[2]
            step[SHARED, x, y] = shared
            step[EXCESS, x, y], step[EXCESS, y, x] = change1 - shared, change2 - shared


@inner
def _advance(
    parts: Floats,
    duals: Floats,
    state: Floats,
    slack: Floats,
    given: Floats,
    barrier: float,
    move: Floats,
    step: Floats,
) -> None:
    """Take the longest primal and dual steps that stay inside the bounds."""
    size = len(given)
    # The largest relative fall of any bounded unknown; z and u may move by at most 2.
    primal = dual = 0.0
    for x in range(size):
        primal = max(primal, abs(move[x, Z]) / 2, abs(move[x, U]) / 2)
        if given[x] == 0:
            dual = max(dual, -move[x, B] / state[x, B])
            primal = max(primal, 1 - (barrier / slack[x] - move[x, B]) / state[x, B])
        for plane in range(2):
            for y in range(x + 1 if plane == SHARED else 0, size):
                relative = step[plane, x, y] / parts[plane, x, y]
                primal = max(primal, -relative)
                dual = max(dual, 1 + relative - barrier / (parts[plane, x, y] * duals[plane, x, y]))
    reach = max(0.99, 1 - barrier)
    primal, dual = reach / max(reach, primal), reach / max(reach, dual)

    for x in range(size):
        state[x, U] += primal * move[x, U]
        state[x, A] += primal * move[x, A]
        if given[x] == 0:
            slack[x] += primal * ((barrier - slack[x] * move[x, B]) / state[x, B] - slack[x])
        state[x, B] += (dual if given[x] == 0 else primal) * move[x, B]
        for plane in range(2):
            for y in range(x + 1 if plane == SHARED else 0, size):
                part, weight, change = parts[plane, x, y], duals[plane, x, y], step[plane, x, y]
                duals[plane, x, y] += dual * ((barrier - weight * change) / part - weight)
                parts[plane, x, y] += primal * change


@inner
def _score(counts: Floats, prices: Floats, cost: Floats, cells: Floats) -> float:
    score = 0.0
    for x in range(len(counts)):
        score -= prices[2] * cost[x, x]
        for y in range(len(counts)):
            if counts[x, y] > 0:
                score += counts[x, y] * math.log(cells[CHANNEL, x, y])
            if x < y:
                score -= prices[0] * min(cost[x, y], cost[y, x])
                score -= prices[1] * abs(cost[x, y] - cost[y, x])
    return score
