"""The response marginal of the rate-distortion-optimal channel, by Newton's method.

With W = exp(-lambda r) and Z = W p, the marginal minimises  -sum_x source_x log Z_x + sum_y p_y
over p >= 0. Its gradient is 1 - f, where f_y = sum_x source_x W_xy / Z_x, and log max f is
Blahut's bound on the distance to the frontier. Responses that reach zero leave the Cholesky factor
by Givens rotations, so a step costs one factorisation however many of them it drops.
"""

import math

import numpy as np

from errshape.data import Floats, Integers
from errshape.ratedistortion.kernels.decorators import entry_point, inner
from errshape.ratedistortion.kernels.lapack import LOWER, UNTRANSPOSED, dpotrf, dsyrk

# Beyond this exponent a weight cannot matter, and subnormal numbers would slow every product.
NEGLIGIBLE = 100.0
RATE, DISTORTION, GAP, STEPS = range(4)


@entry_point
def sweep(
    cost: Floats, source: Floats, temperatures: Floats, marginal: Floats, points: Floats
) -> None:
    """Solve at each inverse temperature, from the last to the first, each from the one before.

    Each row of ``cost`` has a least entry of 0, and ``source`` is positive. ``marginal`` is the
    start, and ends as the last solution. ``points`` receives the rate (nats), distortion, gap and
    steps of each temperature.
    """
    stimuli, responses = cost.shape
    weights, scaled = np.empty((stimuli, responses)), np.empty((stimuli, responses))
    factor = np.empty((responses, responses))
    by_stimulus, by_response = np.empty((2, stimuli + 1)), np.empty((4, responses))
    totals, change = by_stimulus[0], by_stimulus[1]
    demand, target = by_response[0], by_response[1]
    free = np.empty(responses + 6, np.int32)

    for point in range(len(temperatures) - 1, -1, -1):
        inverse = temperatures[point]
        for x in range(stimuli):
            for y in range(responses):
                exponent = inverse * cost[x, y]
                weights[x, y] = math.exp(-exponent) if exponent < NEGLIGIBLE else 0.0
        tolerance = max(1e-10 * min(1.0, inverse), 1e-14)
        steps = 0
        while True:
            excess = _demand(weights, source, marginal, totals, demand)
            if not excess > tolerance or steps == 100 + 3 * responses:
                break
            count = 0
            for y in range(responses):
                if marginal[y] > 0 or demand[y] - 1 > tolerance:
                    free[count] = y
                    count += 1
            _factor_hessian(weights, source, totals, free, count, scaled, factor, change)
            _bounded_newton(factor, free, count, marginal, by_response)
            _line_search(weights, source, totals, demand, marginal, target, change)
            steps += 1

        distortion = rate = 0.0
        for x in range(stimuli):
            row = 0.0
            for y in range(responses):
                row += marginal[y] * weights[x, y] * cost[x, y]
            distortion += source[x] * row / totals[x]
            rate -= source[x] * math.log(totals[x])
        for y in range(responses):
            if marginal[y] * demand[y] > 0:
                rate -= marginal[y] * demand[y] * math.log(demand[y])
        points[RATE, point] = max(0.0, rate - inverse * distortion)
        points[DISTORTION, point] = distortion
        points[GAP, point] = math.log1p(excess)
        points[STEPS, point] = steps


@inner
def _demand(
    weights: Floats, source: Floats, marginal: Floats, totals: Floats, demand: Floats
) -> float:
    """Normalise the marginal and compute Z and f. Returns max f - 1, or NaN."""
    mass = 0.0
    for y in range(len(marginal)):
        mass += marginal[y]
    for y in range(len(marginal)):
        marginal[y] /= mass
        demand[y] = 0.0
    for x in range(len(source)):
        total = 0.0
        for y in range(len(marginal)):
            total += weights[x, y] * marginal[y]
        totals[x] = total
        share = source[x] / total
        for y in range(len(marginal)):
            demand[y] += share * weights[x, y]
    most = 1.0
    for y in range(len(marginal)):
        if not math.isfinite(demand[y]):
            return math.nan
        most = max(most, demand[y])
    return most - 1


@inner
def _factor_hessian(
    weights: Floats,
    source: Floats,
    totals: Floats,
    free: Integers,
    count: int,
    scaled: Floats,
    factor: Floats,
    scalars: Floats,
) -> None:
    """The upper Cholesky factor of the Hessian in the first ``count`` free responses."""
    stimuli, responses = weights.shape
    for x in range(stimuli):
        share = math.sqrt(source[x]) / totals[x]
        for i in range(count):
            scaled[x, i] = share * weights[x, free[i]]
    numbers = free[responses:]
    numbers[0], numbers[1], numbers[2] = LOWER, UNTRANSPOSED, count
    numbers[3], numbers[4] = stimuli, responses
    lower, plain, order = numbers.ctypes, numbers[1:].ctypes, numbers[2:].ctypes
    depth, stride, status = numbers[3:].ctypes, numbers[4:].ctypes, numbers[5:].ctypes
    scalars[0], scalars[1] = 1.0, 0.0
    one, zero = scalars.ctypes, scalars[1:].ctypes
    # Equal columns make the Hessian singular; the ridge's absolute part covers empty ones.
    ridge = 1e-12
    while ridge < 1e3:
        dsyrk(lower, plain, order, depth, one, scaled.ctypes, stride, zero, factor.ctypes, stride)
        for i in range(count):
            factor[i, i] += ridge * (1 + factor[i, i])
        dpotrf(lower, order, factor.ctypes, stride, status)
        if numbers[5] == 0:
            return
        ridge *= 100


@inner
def _bounded_newton(
    factor: Floats, free: Integers, count: int, marginal: Floats, by_response: Floats
) -> None:
    """Descend the quadratic model to ``target``, fixing each response at 0 as it gets there."""
    demand, target, pull, direction = by_response[0], by_response[1], by_response[2], by_response[3]
    for y in range(len(marginal)):
        target[y] = marginal[y]
    for i in range(count):
        pull[i] = demand[free[i]] - 1
    while True:
        for i in range(count):
            direction[i] = pull[i]
        for i in range(count):
            direction[i] /= factor[i, i]
            known, row, rest = direction[i], factor[i, i + 1 : count], direction[i + 1 : count]
            for j in range(len(row)):
                rest[j] -= known * row[j]
        length, blocked = 1.0, -1
        for i in range(count - 1, -1, -1):
            known, row, rest = 0.0, factor[i, i + 1 : count], direction[i + 1 : count]
            for j in range(len(row)):
                known += row[j] * rest[j]
            direction[i] = (direction[i] - known) / factor[i, i]
            if target[free[i]] + length * direction[i] < 0:
                length, blocked = -target[free[i]] / direction[i], i
        for i in range(count):
            target[free[i]] = max(0.0, target[free[i]] + length * direction[i])
            pull[i] *= 1 - length
        if blocked < 0:
            return
        target[free[blocked]] = 0.0
        _drop_column(factor, count, blocked)
        count -= 1
        for i in range(blocked, count):
            free[i], pull[i] = free[i + 1], pull[i + 1]


@inner
def _drop_column(factor: Floats, count: int, column: int) -> None:
    """Remove one response from the factor, and rotate it back to a triangle."""
    for i in range(count):
        row = factor[i, max(column, i - 1) : count]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(column, count - 1):
        upper, lower = factor[i, i : count - 1], factor[i + 1, i : count - 1]
        norm = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / norm, lower[0] / norm
        for j in range(len(upper)):
            above, below = upper[j], lower[j]
            upper[j], lower[j] = cosine * above + sine * below, cosine * below - sine * above


@inner
def _line_search(
    weights: Floats,
    source: Floats,
    totals: Floats,
    demand: Floats,
    marginal: Floats,
    target: Floats,
    change: Floats,
) -> None:
    """Move towards ``target``. No Z may halve; a step that moves one by 10% must pass Armijo."""
    length, largest, gain, growth = 1.0, 0.0, 0.0, 0.0
    for y in range(len(marginal)):
        gain += (demand[y] - 1) * (target[y] - marginal[y])
        growth += target[y] - marginal[y]
    for x in range(len(source)):
        total = 0.0
        for y in range(len(marginal)):
            total += weights[x, y] * (target[y] - marginal[y])
        change[x] = total / totals[x]
        largest = max(largest, abs(change[x]))
        if length * change[x] < -0.5:
            length = -0.5 / change[x]
    while length * largest > 0.1:
        fall = -length * growth
        for x in range(len(source)):
            fall += source[x] * math.log1p(length * change[x])
        if fall >= 1e-4 * length * gain:
            break
        length /= 2
    for y in range(len(marginal)):
        marginal[y] = (1 - length) * marginal[y] + length * target[y]
