"""Conversion of any Pillow mode and color space to 8-bit sRGB."""

import io
import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from PIL import Image, ImageCms, ImageFilter
from PIL.TiffImagePlugin import SAMPLEFORMAT, TiffImageFile

from mhp.core.parallel import map_threaded

ColorTransform = Callable[[Image.Image], Image.Image]

# The values that wide samples use for white. A file does not say which: 32-bit files often hold
# 8-bit values, and 16-bit files 12-bit ones.
WHITE_LEVELS = (1, *(2**bits - 1 for bits in (8, 12, 16, 24, 31, 32)))
# Resampling and HDR highlights push floating-point samples past white by up to this factor.
FLOAT_OVERSHOOT = 4

# Linear RGB to linear sRGB, by ITU-T H.273 color primaries code: BT.2020 and Display P3.
PRIMARIES_TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
PQ_TRANSFER, HLG_TRANSFER = 16, 18  # H.273 transfer characteristics codes
STRIP_PIXELS = 2**18


def convert_to_srgb(image: Image.Image) -> Image.Image:
    """8-bit sRGB, composited over white. Returns `image` itself if it needs no conversion."""
    info = image.info
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        if isinstance(image, TiffImageFile) and image.tag_v2.get(SAMPLEFORMAT, (1,)) == (1,):
            samples = samples.view(samples.dtype.str.replace("i", "u"))  # Pillow has no uint32
        image = Image.fromarray(scale_to_uint8(samples))
    alpha = None
    base_mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
    if image.has_transparency_data:
        image = image.convert(f"{base_mode}A")
        alpha = image.getchannel("A")
    if image.mode not in (base_mode, "CMYK"):
        image = image.convert(base_mode)

    transform = None
    if profile := info.get("icc_profile"):
        transform = _build_icc_transform(profile, image.mode)
    elif (nclx := info.get("nclx_profile")) and image.mode == "RGB":
        transform = _build_nclx_transform(nclx["color_primaries"], nclx["transfer_characteristics"])
    if transform:
        image = _transform_in_strips(image, transform)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


def scale_to_uint8(samples: np.ndarray) -> np.ndarray:
    """Map the lowest of `WHITE_LEVELS` that covers `samples` to 255. NaN becomes 0."""
    if samples.dtype == np.uint8:
        return samples
    is_float = samples.dtype.kind == "f"
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    peak = high / FLOAT_OVERSHOOT if is_float and high < 1.25 * 255 else high
    white = next((level for level in WHITE_LEVELS if peak <= np.float32(level)), high)
    if low < -white / 4:
        raise ValueError(f"samples range from {low:g} to {high:g}; expected black at 0")
    values *= 255 / white
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


def _transform_in_strips(image: Image.Image, transform: ColorTransform) -> Image.Image:
    """Uses every core, since a transform costs several times more than decoding a JPEG."""
    result = Image.new("RGB", image.size, None)  # no profile, so it is never converted again
    strip_height = math.ceil(STRIP_PIXELS / image.width)

    def transform_strip(top: int) -> None:
        box = 0, top, image.width, min(top + strip_height, image.height)
        result.paste(transform(image.crop(box)), box)

    list(map_threaded(transform_strip, range(0, image.height, strip_height)))
    return result


@lru_cache(maxsize=16)
def _build_icc_transform(profile: bytes, mode: str) -> ColorTransform | None:
    """None if `profile` is equivalent to sRGB, or unusable for `mode`, which viewers ignore too."""
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    levels = np.indices((16, 16, 16), np.uint8).reshape(3, 64, 64) * 17
    probe = Image.fromarray(np.dstack(list(levels))).convert(mode)
    difference = np.array(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform.apply if np.abs(difference).max() > 1 else None


@lru_cache(maxsize=4)
def _build_nclx_transform(primaries: int, transfer: int) -> ColorTransform | None:
    """For HEIF files that name their color space by H.273 codes. None for sRGB."""
    if primaries not in PRIMARIES_TO_SRGB:
        return None
    size = 65
    signal = np.indices((size, size, size))[::-1].reshape(3, -1).T / (size - 1)
    # HDR light is scaled so that the reference white of ITU-R BT.2408, 203 cd/m2, is 1.
    if transfer == PQ_TRANSFER:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        linear = ratio ** (1 / 0.1593017578125) * 10000 / 203
    elif transfer == HLG_TRANSFER:
        highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        linear = np.where(signal <= 0.5, signal**2 / 3, highlights) ** 1.2 * 1000 / 203
    else:
        linear = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    linear = (linear @ np.transpose(PRIMARIES_TO_SRGB[primaries])).clip(0, 1)
    srgb = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return partial(Image.Image.filter, filter=ImageFilter.Color3DLUT(size, srgb.astype("f4")))
