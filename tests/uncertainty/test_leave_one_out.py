from dataclasses import replace

import numpy as np
import pytest
from scipy.special import xlogy

from errshape.registry import Measure
from errshape.study.block_statistics import jackknife_intervals
from errshape.uncertainty import Sample, critical
from tests.worlds import Design, as_block, symmetric, with_sink

CHANNEL = with_sink(symmetric(4))


def information(counts):
    p = counts / counts.sum(axis=(-1, -2), keepdims=True)
    rows, columns = p.sum(axis=-1), p.sum(axis=-2)
    return xlogy(p, p).sum(axis=(-1, -2)) - (xlogy(rows, rows) + xlogy(columns, columns)).sum(-1)


PLAIN = Measure("plain", "Plain information", "Uncorrected, in nats.", statistic=information)


def matrix(table):
    return np.bincount(table["truth"] * 4 + table["response"], minlength=16).reshape(4, 4)


def by_image_within_classes(table):
    variance = 0
    for _, row in table.groupby("truth"):
        without = [information(matrix(table[table["image"] != n])) for n in row["image"].unique()]
        variance += np.var(without) * (len(without) - 1)
    return variance


def test_independent_trials_get_the_exact_jackknife():
    table = Design(60, unequal=True).trials(CHANNEL, np.random.default_rng(0))
    block = as_block(table, "a")
    for each in (block, replace(block, image=np.full(len(table), -1))):
        value, _, high = jackknife_intervals(PLAIN, Sample.of(each), [each])[:, 0]
        assert value == pytest.approx(information(matrix(table)))
        error = (high - value) / critical(len(table) - 4)
        assert error**2 == pytest.approx(by_image_within_classes(table))
