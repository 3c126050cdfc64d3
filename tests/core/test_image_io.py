import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, ImageSequence
from skimage import data

from mhp.core.errors import InputError
from mhp.core.image_io import (
    count_frames,
    from_bgr,
    read_header,
    read_image,
    read_labels,
    snapshot_image,
    to_rgb_image,
)

CLEAN = Image.fromarray(data.astronaut()[:120:2, 150:310:2])
GRAY = CLEAN.convert("L")
LABELS = np.array([[0, 1, 2], [3, 255, 1]], np.uint8)


def make_exif(orientation):
    block = Image.Exif()
    block[0x0112] = orientation
    return block


def encode_jpeg(**options):
    buffer = io.BytesIO()
    CLEAN.save(buffer, "JPEG", **options)
    return buffer.getvalue()


def make_half_transparent():
    pixels = np.dstack([np.array(CLEAN), np.full((60, 80), 255, np.uint8)])
    pixels[:, 40:, 3] = 0
    expected = np.array(CLEAN)
    expected[:, 40:] = 255
    return Image.fromarray(pixels), Image.fromarray(expected)


@pytest.mark.parametrize(
    ("name", "image", "expected", "options"),
    [
        ("gray.png", GRAY, GRAY, {}),
        ("deep.png", Image.fromarray(np.array(GRAY, np.uint16) * 257), GRAY, {}),
        ("float.tif", Image.fromarray(np.array(GRAY, np.float32) / 255), GRAY, {}),
        ("float255.tif", GRAY.convert("F"), GRAY, {}),
        ("float65535.tif", Image.fromarray(np.array(GRAY, np.float32) * 257), GRAY, {}),
        ("int32.tif", GRAY.convert("I"), GRAY, {}),
        ("gray_alpha.png", GRAY.convert("LA"), GRAY, {}),
        ("bilevel.png", GRAY.convert("1"), GRAY.convert("1"), {}),
        ("damaged_profile.png", CLEAN, CLEAN, {"icc_profile": b"damaged"}),
        ("palette.png", CLEAN.quantize(), CLEAN.quantize(), {}),
        ("print.tif", CLEAN.convert("CMYK"), CLEAN, {}),
        ("clear.png", *make_half_transparent(), {}),
        ("web.WEBP", CLEAN, CLEAN, {"lossless": True}),
        ("phone.heic", CLEAN, CLEAN, {"quality": -1, "chroma": 444, "matrix_coefficients": 0}),
    ],
)
def test_read_image_matches_the_clean_copy(name, image, expected, options, tmp_path):
    image.save(tmp_path / name, **options)
    assert np.array_equal(read_image(tmp_path / name), expected.convert("RGB"))


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_orientation_is_applied_once(orientation, turns, suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.rot90(np.array(CLEAN), turns)).save(
        path, exif=make_exif(orientation), lossless=True
    )
    with Image.open(path) as opened:
        for image in (path, opened, read_image(path)):
            assert np.array_equal(to_rgb_image(image), CLEAN)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize(
    "content",
    [
        encode_jpeg()[:-2],
        encode_jpeg(progressive=True)[:-2],
        encode_jpeg(exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xffbroken"),
        encode_jpeg(exif=b"Exif\0\0nonsense"),
    ],
    ids=["no end marker", "progressive, no end marker", "cut EXIF", "no TIFF header"],
)
def test_read_image_tolerates_damage_outside_the_pixels(content, tmp_path):
    (tmp_path / "a.jpg").write_bytes(content)
    assert np.array_equal(read_image(tmp_path / "a.jpg"), Image.open(io.BytesIO(encode_jpeg())))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("fraction", [0, 0.1, 0.5, 0.95])
def test_read_image_rejects_a_truncated_jpeg(fraction, progressive, tmp_path):
    content = encode_jpeg(progressive=progressive)
    (tmp_path / "a.jpg").write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(InputError, match=r"a\.jpg: "):
        read_image(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_001, 60_000])
def test_read_image_rejects_an_oversized_header(side, tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="100 megapixels"):
        read_image(tmp_path / "a.png")


def make_palette_labels():
    image = Image.fromarray(LABELS)
    image.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    return image


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(LABELS),
        make_palette_labels(),
        Image.fromarray(LABELS.astype(np.uint16)),
        Image.fromarray(LABELS).convert("RGB"),
        Image.fromarray(LABELS).convert("RGBA"),
        Image.fromarray(np.dstack([LABELS, 0 * LABELS, 0 * LABELS])),
    ],
    ids=["gray", "palette", "16-bit", "gray as RGB", "gray as RGBA", "in red"],
)
def test_read_labels_accepts_each_encoding(image, tmp_path):
    image.save(tmp_path / "a.png")
    assert np.array_equal(read_labels(tmp_path / "a.png"), LABELS)


def test_read_labels_rejects_a_color_preview(tmp_path):
    make_palette_labels().convert("RGB").save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png: a color preview"):
        read_labels(tmp_path / "a.png")


@pytest.mark.parametrize("array", [np.zeros((4, 4, 3)), np.zeros((3, 8, 8), np.uint8)])
def test_to_rgb_image_rejects_other_arrays(array):
    with pytest.raises(InputError, match=r"\(H, W, 3\) uint8"):
        to_rgb_image(array)


@pytest.mark.parametrize("image", [CLEAN, GRAY], ids=["RGB", "gray"])
@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        *[("f2", 1), ("f4", 1), ("f8", 1), ("f4", 255), ("u2", 65535)],
        *[("i4", 255), ("u4", 65535), ("i4", 2**31 - 1), ("u4", 2**32 - 1)],
    ],
)
def test_read_image_scales_wide_tiff_samples(image, dtype, white, tmp_path):
    samples = np.array(image) / 255 * white
    samples = np.rot90(samples if "f" in dtype else samples.round()).astype(dtype)
    photometric = "rgb" if image is CLEAN else "minisblack"
    orientation = [(274, "H", 1, 6)]
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric=photometric, extratags=orientation)
    assert np.array_equal(read_image(tmp_path / "a.tif"), image.convert("RGB"))


def test_read_image_clips_float_overshoot_and_rejects_signed_samples(tmp_path):
    Image.fromarray(np.array([[np.nan, -0.01, 0.2, 1.3]], "f4")).save(tmp_path / "a.tif")
    assert np.array(read_image(tmp_path / "a.tif"))[0, :, 0].tolist() == [0, 0, 51, 255]
    Image.fromarray(np.array([[-1, 1]], "f4")).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"a\.tif: samples range from -1 to 1"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_read_header_returns_the_stored_shape(suffix, orientation, tmp_path):
    path = tmp_path / f"a.{suffix}"
    GRAY.save(path, exif=make_exif(orientation), **({} if suffix == "tif" else {"quality": 100}))
    assert read_header(path) == ((60, 80), orientation)
    expected = GRAY.copy()
    expected.getexif()[0x0112] = orientation
    expected = ImageOps.exif_transpose(expected).convert("RGB")
    assert np.abs(np.subtract(read_image(path), expected, dtype=int)).max() <= 3


def test_read_image_rejects_a_raw_files_preview(tmp_path):
    tifffile.imwrite(tmp_path / "a.dng", np.array(CLEAN), subfiletype=1)
    with pytest.raises(InputError, match="only a preview"):
        read_image(tmp_path / "a.dng")


@pytest.mark.parametrize("suffix", ["tif", "gif", "webp", "png", "heic", "avif"])
def test_count_frames(suffix, tmp_path):
    frames = [CLEAN.rotate(angle) for angle in (90, 180)]
    CLEAN.save(tmp_path / f"a.{suffix}", save_all=True, append_images=frames)
    CLEAN.save(tmp_path / f"b.{suffix}")
    assert [count_frames(tmp_path / f"{name}.{suffix}") for name in "ab"] == [3, 1]


@pytest.mark.parametrize("values", [[0, -1], [0, 256], [0, 0.5]])
def test_read_labels_rejects_values_that_are_no_labels(values, tmp_path):
    Image.fromarray(np.array([values], "f4")).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"a\.tif: "):
        read_labels(tmp_path / "a.tif")


def test_to_rgb_image_accepts_each_source_type(tmp_path):
    path, array = tmp_path / "a.png", np.array(CLEAN)
    CLEAN.save(path)
    CLEAN.save(buffer := io.BytesIO(), "PNG")
    opaque = np.array(CLEAN.convert("RGBA"))
    with path.open("rb") as file:
        sources = [str(path), path.read_bytes(), buffer.getbuffer(), buffer, file, array, opaque]
        for source in [*sources, from_bgr(array[..., ::-1]), from_bgr(opaque[..., [2, 1, 0, 3]])]:
            assert np.array_equal(to_rgb_image(source), array)
    for source in (np.array(GRAY), np.array(GRAY)[..., None], from_bgr(np.array(GRAY))):
        assert np.array_equal(to_rgb_image(source), GRAY.convert("RGB"))


def test_to_rgb_image_accepts_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(np.array(CLEAN))
    channels_first = tensor.permute(2, 0, 1)
    for source in (tensor, channels_first, (channels_first / 255).requires_grad_()):
        assert np.array_equal(to_rgb_image(source), CLEAN)
    for source in (channels_first / 127 - 1, channels_first[None], tensor.long()):
        with pytest.raises(InputError, match="expected"):
            to_rgb_image(source)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_to_rgb_image_raises_input_error_for_anything_else(tmp_path):
    CLEAN.save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as closed_image, (tmp_path / "a.png").open("rb") as closed:
        truncated = Image.open(io.BytesIO(encode_jpeg()[:900]))
    sources = [None, 3, [CLEAN], b"", "a\0b", tmp_path, io.StringIO("a"), np.zeros((0, 3), "u1")]
    for source in [*sources, closed, closed_image, truncated, b"II*\0damaged"]:
        with pytest.raises(InputError):
            to_rgb_image(source)
    with pytest.raises(InputError, match="not NoneType"):
        from_bgr(None)


@pytest.mark.parametrize("shape", [(2, 2), (2, 2, 3), (2, 2, 4)])
def test_snapshot_is_independent_of_a_reused_array(shape):
    array = np.full(shape, 255, np.uint8)
    array[0, 0] = (7, 7, 7, 255)[: shape[2]] if shape[2:] else 7
    snapshot = snapshot_image(array)
    array[:] = 0
    assert to_rgb_image(snapshot).getpixel((0, 0)) == (7, 7, 7)


def test_snapshot_is_independent_of_later_frames(tmp_path):
    pages = [CLEAN, CLEAN.rotate(180)]
    CLEAN.save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    with Image.open(tmp_path / "a.tif") as image:
        snapshots = [snapshot_image(page) for page in ImageSequence.Iterator(image)]
    assert np.array_equal([to_rgb_image(snapshot) for snapshot in snapshots], pages)
