"""Slow and obvious versions of what the solver computes, to check it against."""

import numpy as np
from scipy import stats


def blahut_arimoto(cost, inverse_temperature=1.0, source=None, rounds=200_000):
    """The channel, rate (bits) and distortion, by the textbook iteration from a uniform start."""
    source = np.full(len(cost), 1 / len(cost)) if source is None else source
    weights = np.exp(-inverse_temperature * (cost - cost.min(axis=1, keepdims=True)))
    marginal = np.full(cost.shape[1], 1 / cost.shape[1])
    for _ in range(rounds):
        channel = marginal * weights
        channel /= channel.sum(axis=1, keepdims=True)
        marginal, before = source @ channel, marginal
        if np.abs(marginal - before).max() < 1e-13:
            break
    rate = sum(
        p * stats.entropy(row, marginal, base=2) for p, row in zip(source, channel, strict=True)
    )
    return channel, rate, source @ (channel * cost).sum(axis=1)


def channel_using_every_response(cost):
    """The limit of that iteration by two linear solves, where it leaves no response out."""
    weights = np.exp(-cost)
    normaliser = 1 / np.linalg.solve(weights.T, np.full(len(cost), len(cost)))
    return weights * np.linalg.solve(weights, normaliser) / normaliser[:, None]


def log_posterior(counts, cost, channel, rates=(0.1, 10, 10)):
    total = sum(
        stats.multinomial.logpmf(row, row.sum(), chances / chances.sum())
        for row, chances in zip(counts, channel, strict=True)
    )
    above = np.triu_indices(len(cost), 1)
    values = [(cost + cost.T)[above] / 2, abs(cost - cost.T)[above] / 2, np.diag(cost)]
    for value, rate in zip(values, rates, strict=True):
        total += stats.expon.logpdf(value, scale=1 / rate).sum()
    return total
