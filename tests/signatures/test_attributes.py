"""Attributes of images, and the gap that they explain."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from errshape.errors import InputError
from errshape.networks.images import as_grey
from errshape.signatures import attribute_effects, image_attributes
from tests.signatures import observers as sim
from tests.signatures.observers import Observer

IMAGES = 600


def planted(rng, images_of_people, images_of_model):
    base = Observer.random(rng, 6, IMAGES // 6)
    base = replace(base, cells=0 * base.cells)
    people, model = (replace(base, images=each) for each in (images_of_people, images_of_model))
    return sim.probabilities(model), sim.two_choice(rng, [people], 60)


def table(**columns):
    return pd.DataFrame({"image": [f"i{n}" for n in range(IMAGES)], **columns})


@pytest.mark.parametrize("metric", ["I1c", "I2c", "image_accuracy"])
def test_a_planted_share_of_the_gap_is_recovered(metric):
    rng = np.random.default_rng(0)
    common, size, rest, noise = rng.normal(size=(4, IMAGES))
    sides = planted(rng, (common + size + rest) / np.sqrt(3), common)
    attributes = table(size=size, copy=size + 0.1 * noise, unrelated=rng.normal(size=IMAGES))
    found = attribute_effects(*sides, attributes, metric=metric, splits=5)
    shares = found.to_frame().set_index("attribute")
    assert found.explained == pytest.approx(0.5, abs=0.1)
    assert shares.loc["size", "alone"] == pytest.approx(0.5, abs=0.1)
    assert abs(shares.loc["size", "unique"]) < 0.03
    assert abs(shares.loc["unrelated", "alone"]) < 0.03


def test_bins_show_where_consistency_lies():
    rng = np.random.default_rng(1)
    size, people, other = rng.normal(size=(3, IMAGES))
    sides = planted(rng, people, np.where(size > np.median(size), people, other))
    bins = attribute_effects(*sides, table(size=size, large=size > 0), splits=5).bins
    by_size = bins[bins["attribute"] == "size"]
    assert list(by_size["images"]) == [60] * 10
    assert (by_size["value"][5:] > 0.9).all()
    assert (by_size["value"][:5].abs() < 0.4).all()
    assert (bins["attribute"] == "large").sum() == 2


def test_no_gap_and_no_match_are_explained():
    rng = np.random.default_rng(2)
    same, size = rng.normal(size=(2, IMAGES))
    sides = planted(rng, same, same)
    assert "no reliable gap" in attribute_effects(*sides, table(size=size), splits=5).note
    strangers = table(size=size).assign(image=lambda rows: "x" + rows["image"])
    assert "no attribute varies" in attribute_effects(*sides, strangers, splits=2).note
    with pytest.raises(InputError, match="differing rows"):
        attribute_effects(*sides, table(size=size).assign(image="i0"))


def test_a_grating_has_its_own_luminance_contrast_and_frequency():
    grating = np.tile(0.4 + 0.2 * np.sin(2 * np.pi * np.arange(64) / 8), (32, 1))
    expected = {"luminance": 0.4, "contrast": 0.2 / np.sqrt(2), "spatial_frequency": 1 / 8}
    assert image_attributes(grating) == pytest.approx(expected)
    colour = np.rint(255 * np.dstack([grating.T] * 3)).astype(np.uint8)
    assert image_attributes(colour) == pytest.approx(expected, abs=2e-3)
    assert np.isnan(image_attributes(np.ones((4, 4)))["spatial_frequency"])


def test_pixels_outside_the_range_are_refused():
    with pytest.raises(InputError, match="Divide 8-bit values"):
        image_attributes([[0, 255], [128, 64]])


def test_grey_is_that_of_the_stimuli():
    pixels = np.random.default_rng(0).random((6, 6, 3))
    assert image_attributes(pixels)["contrast"] == pytest.approx(as_grey(pixels).std())
