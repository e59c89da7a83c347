"""A short run of benchmarks/calibration_signatures.py, pooled over its metrics."""

import numpy as np
import pytest

from benchmarks.calibration_signatures import coverage, false_alarms

RUNS = 20


@pytest.mark.parametrize(
    "design",
    ["two-choice, 60 trials a cell, probabilities", "16 classes, 160 images, 10 subjects"],
)
def test_intervals_cover_their_targets(design):
    table = coverage(design, RUNS)
    assert table["shown"].min() >= RUNS - 2
    assert np.average(table["coverage"], weights=table["shown"]) >= 0.9
    assert table["width"].median() < 0.5


def test_one_answer_an_image_is_not_told_apart_from_twenty():
    table = false_alarms("many-class, 1 against 20 trials an image", RUNS)
    assert table.loc["O2", "tested"] >= RUNS - 2
    assert np.average(table["rejected"], weights=table["tested"]) <= 0.07


def test_two_samples_of_one_system_are_not_told_apart():
    table = false_alarms("two-choice, 30 against 600 trials a cell", RUNS)
    assert table["tested"].sum() >= 8 * RUNS
    assert np.average(table["rejected"], weights=table["tested"]) <= 0.07
