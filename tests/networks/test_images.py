import os
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from errshape.errors import InputError
from errshape.networks import pixel_features, read_image
from errshape.networks.images import FORMATS

RAMP = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
RGB = np.stack([RAMP, 255 - RAMP, RAMP // 2], axis=2)


def read_back(tmp_path, image, name="image.png", size=None, **options):
    image.save(tmp_path / name, **options)
    return read_image(tmp_path / name, size=size)


@pytest.mark.parametrize(
    ("pixels", "name"),
    [
        (RAMP, "grey.png"),
        (RAMP, "grey.bmp"),
        (RAMP.astype(np.uint16) * 257, "deep.png"),
        (RAMP.astype(np.uint16) * 257, "deep.tif"),
        (RAMP.astype(np.uint16) * 257, "deep.pgm"),
        ((RAMP.astype(np.uint16) * 257).astype(">u2"), "big-endian.tif"),
        (RAMP / np.float32(255), "float.tif"),
    ],
)
def test_grey_of_any_depth_is_on_one_scale(tmp_path, pixels, name):
    image = read_back(tmp_path, Image.fromarray(pixels), name)
    np.testing.assert_allclose(image, np.dstack([RAMP / 255] * 3), atol=1e-6)


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_that_we_name_is_read(tmp_path, kind):
    image = read_back(tmp_path, Image.new("RGB", (8, 8), (204, 102, 51)), "image", format=kind)
    np.testing.assert_allclose(image.mean(axis=(0, 1)), [0.8, 0.4, 0.2], atol=0.02)


def test_sixteen_bits_keep_their_precision_when_scaled(tmp_path):
    image = read_back(tmp_path, Image.fromarray(np.full((8, 8), 1000, np.uint16)), size=4)
    np.testing.assert_allclose(image, np.full((4, 4, 3), 1000 / 65535), rtol=1e-5)


def test_palette_and_cmyk_give_their_colours(tmp_path):
    palette = Image.fromarray(RAMP // 10)
    palette.putpalette(RGB.ravel().tolist())
    np.testing.assert_allclose(read_back(tmp_path, palette), RGB / 255, atol=1e-6)
    cmyk = Image.fromarray(RGB).convert("CMYK")
    np.testing.assert_allclose(read_back(tmp_path, cmyk, "ink.tif"), RGB / 255, atol=1e-6)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_transparency_shows_white_and_not_the_hidden_colour(tmp_path, mode):
    ink = np.dstack([np.zeros_like(RGB), RAMP])
    image = read_back(tmp_path, Image.fromarray(ink).convert(mode))
    np.testing.assert_allclose(image[..., 0], 1 - RAMP / 255, atol=1 / 255)


def test_a_transparent_palette_entry_is_white(tmp_path):
    palette = Image.fromarray(np.array([[0, 1]], np.uint8))
    palette.putpalette([0, 0, 0, 255, 0, 0])
    assert read_back(tmp_path, palette, transparency=0).tolist() == [[[1, 1, 1], [1, 0, 0]]]


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("name", ["turned.png", "turned.tif"])
def test_exif_rotation_is_undone(tmp_path, orientation, turns, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(np.rot90(RGB, turns))
    np.testing.assert_allclose(read_back(tmp_path, stored, name, exif=exif), RGB / 255, atol=1e-6)


def test_size_keeps_the_central_square(tmp_path):
    image = read_back(tmp_path, Image.fromarray(RGB), size=4)
    np.testing.assert_allclose(image, RGB[:, 1:5] / 255, atol=1e-6)


def test_floats_off_the_scale_are_refused_not_clipped(tmp_path):
    with pytest.raises(InputError, match=r"wide\.tif.*0 to 230"):
        read_back(tmp_path, Image.fromarray(RAMP.astype(np.float32)), "wide.tif")


def test_unreadable_files_are_named_and_the_rest_kept(colours):
    whole = (colours / "red" / "red1.png").read_bytes()
    (colours / "red" / "cut.png").write_bytes(whole[: len(whole) // 2])
    (colours / "blue" / "notes.txt").write_text("no image")
    (colours / "blue" / "gone.png").symlink_to(colours / "nowhere")
    (colours / "blue" / ".DS_Store").write_text("hidden")
    (colours / "LICENSE").write_text("no class")
    (colours / "loose.png").write_bytes(whole)
    (colours / "red" / "circle").symlink_to(colours / "red")
    features = pixel_features(colours, size=2)
    assert len(features.values) == len(features.rows) == 12
    left_out = {"red/cut.png", "blue/notes.txt", "blue/gone.png", "loose.png", "red/circle"}
    assert set(features.unreadable) == {str(colours / name) for name in left_out}


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("oven10.png", "oven/oven10.png"),
        ("0001_edg_s01_0_oven_00_oven10.png", "oven/oven10.png"),
        ("left_view_1.png", "oven/left_view_1.png"),
        ("near/1.png", "oven/near/1.png"),
    ],
)
def test_only_a_trials_prefix_is_dropped_from_a_name(tmp_path, file, name):
    (tmp_path / "oven" / file).parent.mkdir(parents=True)
    Image.fromarray(RGB).save(tmp_path / "oven" / file)
    assert pixel_features(tmp_path, size=2).rows["image"].tolist() == [name]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_another_encoding_is_kept_legible(colours):
    (colours / "red" / "red1.png").rename(colours / "red" / os.fsdecode(b"b\xe4r.png"))
    assert r"red/b\xe4r.png" in set(pixel_features(colours, size=2).rows["image"])


def test_folders_without_usable_images_are_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        pixel_features(tmp_path / "absent")
    Image.fromarray(RGB).save(tmp_path / "loose.png")
    with pytest.raises(InputError, match=r"<class>.*loose\.png"):
        pixel_features(tmp_path)
    (tmp_path / "oven").mkdir()
    (tmp_path / "oven" / "empty.png").touch()
    with pytest.raises(InputError, match=r"readable image.*empty\.png"):
        pixel_features(tmp_path)
    for trial in ("0001_cop_s01_c30", "0002_cop_s01_c05"):
        Image.fromarray(RGB).save(tmp_path / "oven" / f"{trial}_oven_00_oven1.png")
    with pytest.raises(InputError, match="both the image"):
        pixel_features(tmp_path)
