import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from mhp.core.image_io import read_image, to_rgb_image
from tests.core.test_image_io import make_exif

# CSS Color 4 gives sRGB red as color(display-p3 0.9175 0.2003 0.1386).
P3_RED, SRGB_RED = (234, 51, 35), (255, 0, 0)
LOSSLESS_HEIF = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}


def make_srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def make_p3_profile():
    profile = bytearray(make_srgb_profile())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.2920, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        [offset] = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGB", {"exif": make_exif(6)}),
        ("a.png", "RGBA", {}),
        ("a.png", "P", {}),
        ("a.tif", "RGB", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.heic", "RGB", LOSSLESS_HEIF),
    ],
)
def test_icc_profile_is_applied_once(name, mode, options, tmp_path):
    image = Image.new("RGB", (16, 16), P3_RED).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / name, icc_profile=make_p3_profile(), **options)
    with Image.open(tmp_path / name) as opened:
        for source in (tmp_path / name, opened, read_image(tmp_path / name)):
            assert to_rgb_image(source).getpixel((8, 8)) == pytest.approx(SRGB_RED, abs=2)


def test_large_image_matches_a_single_transform(rng):
    image = Image.fromarray(rng.integers(0, 256, (700, 900, 3), np.uint8))
    image.info["icc_profile"] = make_p3_profile()
    profiles = map(io.BytesIO, (make_p3_profile(), make_srgb_profile()))
    difference = np.subtract(
        to_rgb_image(image), ImageCms.profileToProfile(image, *profiles), dtype=int
    )
    assert np.abs(difference).max() <= 1


def test_srgb_image_is_not_copied(rng):
    image = Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8))
    image.info["icc_profile"] = make_srgb_profile()
    assert to_rgb_image(image) is image


@pytest.mark.parametrize(
    ("primaries", "transfer", "color", "expected"),
    [
        (12, 13, (187, 105, 62), (200, 100, 50)),
        (1, 13, (187, 105, 62), (187, 105, 62)),
        # ITU-R BT.2408 puts an 18% gray card at 38% of both HDR signals: 26 of 203 cd/m2.
        (9, 16, (97, 97, 97), (100, 100, 100)),
        (9, 18, (97, 97, 97), (100, 100, 100)),
        # PQ's 51% is 101 cd/m2, half the reference white, which is HLG's 75%.
        (9, 16, (130, 130, 130), (188, 188, 188)),
        (9, 18, (191, 191, 191), (255, 255, 255)),
    ],
)
def test_heif_color_codes_are_applied(primaries, transfer, color, expected, tmp_path):
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
    Image.new("RGB", (16, 16), color).save(tmp_path / "a.hif", **codes, **LOSSLESS_HEIF)
    assert read_image(tmp_path / "a.hif").getpixel((8, 8)) == pytest.approx(expected, abs=3)
