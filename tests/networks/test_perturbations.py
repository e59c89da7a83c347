import math

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from errshape.cli.perturb import perturb_command
from errshape.errors import InputError
from errshape.networks import Perturbation, perturb, pixel_features, read_image, save_perturbed
from errshape.networks.perturbations import KINDS
from errshape.parallel import Workers


def faint(shape=(96, 96), seed=0):
    """An image that no perturbation of its spectrum pushes out of range."""
    return np.random.default_rng(seed).uniform(0.4, 0.6, shape)


def test_contrast_scales_the_distance_from_mid_grey():
    np.testing.assert_allclose(perturb(faint(), "contrast", 0.15) - 0.5, 0.15 * (faint() - 0.5))


def test_colours_become_their_luminance():
    primaries = np.eye(3)[None]
    np.testing.assert_allclose(perturb(primaries, "contrast", 1), [[0.2125, 0.7154, 0.0721]])


def test_uniform_noise_is_uniform_about_the_image_at_low_contrast():
    added = perturb(faint(), "uniform-noise", 0.2) - perturb(faint(), "contrast", 0.3)
    assert np.abs(added).max() <= 0.2
    assert stats.kstest(added.ravel(), stats.uniform(-0.2, 0.4).cdf).pvalue > 0.01
    strong = perturb(faint(), "uniform-noise", 0.9)
    assert (strong.min(), strong.max()) == (0, 1)


def test_salt_and_pepper_replace_their_share_and_leave_the_rest():
    image = perturb(faint(), "salt-and-pepper", 0.35)
    for value in (0, 1):
        assert np.mean(image == value) == pytest.approx(0.175, abs=0.012)
    rest = (image > 0) & (image < 1)
    np.testing.assert_array_equal(image[rest], perturb(faint(), "contrast", 0.3)[rest])


@pytest.mark.parametrize("name", ["low-pass", "high-pass"])
def test_filters_pass_a_grating_by_the_gaussians_gain(name):
    period, width = 16, 3
    wave = np.tile(np.cos(2 * np.pi * np.arange(96) / period), (96, 1))
    middle = np.s_[16:80, 16:80]
    gain = math.exp(-2 * (math.pi * width / period) ** 2)
    passed = perturb(0.5 + 0.2 * wave, name, width)[middle]
    expected = 0.2 * wave[middle] * (gain if name == "low-pass" else 1 - gain)
    np.testing.assert_allclose(passed - passed.mean(), expected, atol=1e-4)


def test_filters_tend_to_the_mean_grey():
    assert perturb(np.ones((8, 8)), "low-pass", 500) == pytest.approx(0.4423, abs=1e-4)
    assert perturb(faint(), "high-pass", 1).mean() == pytest.approx(0.4423)


@pytest.mark.parametrize("shape", [(64, 64), (63, 50)])
def test_phase_scrambling_keeps_amplitudes_and_shifts_phases_uniformly(shape):
    before = np.fft.rfft2(faint(shape))
    after = np.fft.rfft2(perturb(faint(shape), "phase-scrambling", 60))
    np.testing.assert_allclose(np.abs(after), np.abs(before), rtol=1e-8)
    shifts = np.degrees(np.angle(after / before))[:, 1:-1]
    assert np.abs(shifts).max() <= 60
    assert stats.kstest(shifts.ravel(), stats.uniform(-60, 120).cdf).pvalue > 0.01


def test_power_equalisation_swaps_amplitudes_and_keeps_phases():
    amplitudes = np.abs(np.fft.fft2(faint(seed=1)))
    after = np.fft.fft2(perturb(faint(), "power-equalisation", 1, amplitudes=amplitudes))
    np.testing.assert_allclose(np.abs(after), amplitudes, rtol=1e-8)
    np.testing.assert_allclose(np.angle(after / np.fft.fft2(faint())), 0, atol=1e-8)


@pytest.mark.parametrize("shape", [(64, 64), (63, 50)])
def test_a_centred_spectrum_gives_the_same_image(shape):
    # An image's own amplitudes give it back.
    centred = np.fft.fftshift(np.abs(np.fft.fft2(faint(shape))))
    after = perturb(faint(shape), "power-equalisation", 1, amplitudes=centred)
    np.testing.assert_allclose(after, faint(shape))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (np.square, "not squared"),
        (lambda amplitudes: 255 * amplitudes, "from 0 to 1"),
        (lambda amplitudes: amplitudes + 0j, "real"),
        (lambda amplitudes: amplitudes * np.nan, "real"),
        (lambda amplitudes: np.fft.fftshift(amplitudes, axes=0), "frequency zero"),
    ],
)
def test_what_is_no_amplitude_spectrum_is_refused(spoil, cause):
    with pytest.raises(InputError, match=cause):
        perturb(faint(), "power-equalisation", 1, amplitudes=spoil(np.abs(np.fft.fft2(faint()))))


def test_a_folder_is_equalised_to_its_own_mean_spectrum(colours):
    features = pixel_features(
        colours, size=16, perturbation=Perturbation("power-equalisation", size=16)
    )
    spectra = np.abs(np.fft.fft2(features.values.reshape(12, 2, 16, 16, 3)[..., 0]))
    assert features.rows["condition"][:2].tolist() == ["0", "pow"]
    assert np.abs(spectra[:, 0] - spectra[:, 0].mean(axis=0)).max() > 10
    assert np.abs(spectra[:, 1] - spectra[:, 0].mean(axis=0)).max() < 0.1  # rounding to 8 bits


@pytest.mark.parametrize(
    ("degrees", "place"), [(90, (4, 0)), (180, (8, 4)), (270, (4, 8)), (45, (1, 1))]
)
def test_rotation_is_anticlockwise(degrees, place):
    image = np.zeros((9, 9))
    image[0, 4] = 1
    assert np.unravel_index(perturb(image, "rotation", degrees).argmax(), (9, 9)) == place


@pytest.mark.parametrize("name", ["low-pass", "high-pass", "phase-scrambling", "rotation"])
def test_the_first_published_level_changes_nothing(name):
    np.testing.assert_allclose(perturb(faint(), name, Perturbation(name).levels[0]), faint())


@pytest.mark.parametrize("name", [name for name in KINDS if name != "salt-and-pepper"])
def test_conditions_are_those_of_the_human_trials(zoo_folder, name):
    file = next((zoo_folder / name).glob("*subject-01*"))
    published = set(pd.read_csv(file, dtype=str)["condition"])
    spelt = {f"{float(text):g}" if "." in text else text for text in published}
    assert set(Perturbation(name).conditions) == spelt


def test_noise_depends_on_seed_and_image_but_not_on_the_other_images_or_threads(colours):
    def noise(levels, seed=0, jobs=1):
        perturbation = Perturbation("uniform-noise", levels, size=16, seed=seed)
        features = pixel_features(
            colours, size=16, perturbation=perturbation, workers=Workers(jobs=jobs)
        )
        return features.values[features.rows["condition"] == "0.3"]

    first = noise([0.3])
    assert abs(np.corrcoef(first[0], first[1])[0, 1]) < 0.2
    assert abs(np.corrcoef(first[0], noise([0.3], seed=1)[0])[0, 1]) < 0.2
    (colours / "blue" / "blue1.png").unlink()
    np.testing.assert_array_equal(noise([0.1, 0.3], jobs=3), first[1:])


def test_people_get_the_pixels_that_a_model_gets(colours, tmp_path):
    perturbation = Perturbation("salt-and-pepper", [0, 0.5], size=16, seed=3)
    table, unreadable = save_perturbed(colours, tmp_path / "shown", perturbation)
    features = pixel_features(colours, size=16, perturbation=perturbation)
    saved = [read_image(tmp_path / "shown" / file).ravel() for file in table["file"]]
    np.testing.assert_array_equal(saved, features.values)
    keys = ["image", "truth", "condition"]
    listing = pd.read_csv(tmp_path / "shown" / "stimuli.csv", dtype=str)
    pd.testing.assert_frame_equal(listing[keys], features.rows[keys])
    assert not unreadable


def test_saving_never_replaces_anything_and_leaves_nothing_half_done(colours, tmp_path):
    with pytest.raises(InputError, match="never replaced"):
        save_perturbed(colours, colours, "rotation")
    with pytest.raises(InputError, match="outside"):
        save_perturbed(colours, colours / "turned", "rotation")
    Image.open(colours / "red" / "red4.png").save(colours / "red" / "red4.bmp")
    with pytest.raises(InputError, match="would both be"):
        save_perturbed(colours, tmp_path / "turned", Perturbation("rotation", size=8))
    assert list(tmp_path.iterdir()) == [colours]


def test_the_command_saves_each_level_and_names_what_it_left_out(colours, tmp_path, capsys):
    (colours / "red" / "[bold]empty.png").touch()
    perturb_command("contrast", colours, out=tmp_path / "faint", levels="1,0.05", stimulus_size=8)
    assert read_image(tmp_path / "faint" / "c05" / "red" / "red1.png").shape == (8, 8, 3)
    printed = capsys.readouterr()
    assert "24 images" in printed.out
    assert "[bold]empty.png" in printed.err
    with pytest.raises(InputError, match="--levels"):
        perturb_command("contrast", colours, out=tmp_path / "other", levels="c30")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((faint(), "blur", 1), "low-pass"),
        ((faint(), "contrast", 30), "from 0 to 1"),
        ((faint(), "low-pass", math.nan), "not nan"),
        ((faint(), "power-equalisation", 1), "amplitudes"),
        ((255 * faint(), "contrast", 1), "255"),
        ((faint((3, 8, 8)), "contrast", 1), "shape"),
    ],
)
def test_wrong_calls_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        perturb(*arguments)
