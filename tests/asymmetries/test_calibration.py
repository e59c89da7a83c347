"""Short, seeded runs of benchmarks/calibration.py. The bounds allow for their few runs."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import calibration, calibration_page
from benchmarks.calibration import CHANNELS, LEANINGS, shared
from errshape.asymmetries import asymmetry_test
from tests.worlds import Design, symmetric, with_sink


@pytest.mark.parametrize(
    "design", [Design(10), Design(50, unequal=True), Design(500), shared(10)], ids=str
)
def test_symmetric_systems_are_rarely_rejected(design):
    assert calibration.rejections(design, symmetric(), 200)[:3].max() <= 7


def test_ignoring_shared_images_would_reject_most_of_them():
    rng = np.random.default_rng(0)
    tables = [shared(10).trials(symmetric(), rng) for _ in range(20)]
    assert (
        np.mean([asymmetry_test(t["truth"], t["response"]).asymmetry_p < 0.05 for t in tables])
        > 0.6
    )


@pytest.mark.parametrize("design", [Design(50), shared(20)], ids=str)
def test_a_planted_sink_is_found_and_named(design):
    assert calibration.rejections(design, with_sink(symmetric()), 20)[[0, 3]].min() >= 90


@pytest.mark.parametrize(
    ("design", "system"),
    [
        (Design(10), "symmetric"),
        (Design(10), "collapsed"),
        (Design(500), "one-way"),
        (shared(10), "sink"),
        (LEANINGS[0], "symmetric"),
    ],
    ids=str,
)
def test_block_intervals_cover(design, system):
    found = calibration.block_coverage(design, CHANNELS[system], 120)
    assert min(share for share, _, _ in found.values()) >= 90


def test_intervals_are_narrow_enough_to_use():
    found = calibration.block_coverage(Design(500), CHANNELS["sink"], 10)
    assert max(width for _, width, _ in found.values()) < 0.12


@pytest.mark.parametrize(
    "samples", ["50 and 1,000 trials", "10 and 200 images", "5 conditions, same images"]
)
def test_twenty_times_the_trials_is_no_difference(samples):
    alarms = pd.Series(calibration.false_differences(samples, 16))
    assert len(alarms) > 8
    assert alarms.max() <= 20 and alarms.mean() <= 5


def test_the_ranking_keeps_the_best_and_sets_the_worse_apart():
    found = calibration.set_apart(Design(400), 5, 25)
    assert found["each of equals"] <= 5 and found["either of two best"] <= 8
    assert found["power"] >= 80


def test_auc_intervals_cover():
    _, share, width, _ = calibration.auc_coverage(
        Design(50), with_sink(symmetric(5)), 50, refits=10
    )
    assert share >= 90 and width < 0.7


def test_a_crowd_gets_intervals_that_cover():
    found = calibration.block_coverage(LEANINGS[2], CHANNELS["sink"], 15)
    assert min(share for share, _, _ in found.values()) >= 85
    assert max(width for _, width, _ in found.values()) < 0.25


def test_rewriting_one_section_of_the_page_keeps_the_others(tmp_path):
    page = tmp_path / "page.md"
    before = calibration_page.PAGE.read_text(encoding="utf-8")
    page.write_text(before, encoding="utf-8")
    calibration_page.write(1, ["detection"], page)
    old, new = (text.split("<!--") for text in (before, page.read_text(encoding="utf-8")))
    assert len(new) == len(calibration_page.SECTIONS) + 1
    assert [a.split()[0] for a, b in zip(old, new, strict=True) if a != b] == ["detection"]
