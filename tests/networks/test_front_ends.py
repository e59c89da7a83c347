import numpy as np
import pandas as pd
import pytest
from scipy import signal

from errshape.networks import (
    decode,
    pixel_features,
    radial_map,
    read_image,
    retinal_sample,
    v1_features,
    v1_response,
)
from errshape.networks.v1 import PERIODS, gabor_bank


def test_the_radial_map_is_retinawarps(data):
    reference = pd.read_csv(data / "two-choice" / "retina_radial_map.csv")
    ours = [radial_map(row.input_size, row.output_size) for row in reference.itertuples()]
    np.testing.assert_allclose(
        [(warp.density, warp.quadratic, warp.linear) for warp in ours],
        reference[["density", "quad", "linear"]],
        atol=1e-10,
    )


@pytest.mark.parametrize(("height", "width", "size"), [(101, 101, 101), (80, 120, 41)])
def test_the_retina_samples_along_the_ray_at_the_maps_radius(height, width, size):
    # An image whose two channels hold each pixel's own offset from the centre.
    offsets = np.moveaxis(np.indices((height, width)), 0, 2) - (np.array([height, width]) - 1) / 2
    sampled = retinal_sample(offsets, size=size)
    warp, centre = radial_map(height, size), size // 2
    for down, right in [(0, 0), (3, 4), (-12, 5), (0, -15)]:
        radius = np.hypot(down, right)
        stretch = warp.quadratic * radius + warp.linear
        np.testing.assert_allclose(
            sampled[centre + down, centre + right], [down * stretch, right * stretch], atol=1e-9
        )


def test_the_retina_is_black_outside_the_image():
    sampled = retinal_sample(np.ones((64, 64)))
    assert (sampled[0, 0], sampled[32, 32]) == (0, pytest.approx(1))


def test_the_retina_comes_before_the_baselines(colours):
    warped = pixel_features(colours, size=16, retina=True).values[0]
    expected = retinal_sample(read_image(colours / "blue" / "blue1.png"))
    np.testing.assert_allclose(warped, expected.ravel(), atol=1e-6)


def slow_v1(grey):
    """The model's steps by direct convolution, for an image that needs no scaling."""

    def around(maps):
        padded = np.pad(maps, [(0, 0), (1, 1), (1, 1)], "symmetric")
        return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))

    def normalised(maps):
        patches = around(maps)
        mean = patches.mean(axis=(0, 3, 4))
        norm = np.sqrt(np.square(patches - mean[..., None, None]).sum(axis=(0, 3, 4)))
        return (maps - mean) / np.where(norm > 1, norm, 1)

    blurred = around(grey[None]).mean(axis=(3, 4))
    (image,) = normalised((blurred - blurred.mean()) / blurred.std())
    filtered = np.array([signal.convolve2d(image, gabor, "same") for gabor in gabor_bank()])
    responses = np.pad(normalised(filtered.clip(0, 1)), [(0, 0), (8, 8), (8, 8)])
    rows, columns = (np.rint(np.linspace(0, side - 1, 30)).astype(int) for side in grey.shape)
    sums = [[responses[:, y : y + 17, x : x + 17].sum(axis=(1, 2)) for x in columns] for y in rows]
    return np.moveaxis(sums, 2, 0).reshape(6, 16, 30, 30)


def test_v1_agrees_with_direct_convolution():
    grey = np.random.default_rng(0).random((12, 150))
    np.testing.assert_allclose(v1_response(grey), slow_v1(grey), atol=1e-4)


@pytest.mark.parametrize(("scale", "orientation"), [(2, 0), (3, 4), (4, 8), (5, 11)])
def test_a_grating_drives_the_v1_filter_of_its_period_and_orientation(scale, orientation):
    y, x = np.indices((150, 150))
    angle = np.pi * orientation / 16
    grating = np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / PERIODS[scale])
    drive = v1_response(0.5 + 0.4 * grating).mean(axis=(2, 3))
    assert np.unravel_index(drive.argmax(), drive.shape) == (scale, orientation)


def test_v1_ignores_luminance_and_contrast_and_is_silent_on_a_blank():
    image = np.random.default_rng(0).random((40, 60))
    np.testing.assert_allclose(v1_response(0.2 + image / 4), v1_response(image), atol=1e-3)
    np.testing.assert_allclose(v1_response(np.full((40, 60), 0.3)), 0, atol=1e-3)


def test_both_baselines_tell_real_silhouettes_apart(stimuli_folder, tmp_path):
    for name in ("bottle", "car", "clock"):
        (tmp_path / name).symlink_to(stimuli_folder / "filled-silhouettes" / name)
    v1 = v1_features(tmp_path)
    assert v1.values.shape == (30, 86_400)
    for features in (v1, pixel_features(tmp_path)):
        assert decode(features, splits=2).accuracy > 0.7
