"""Write frames in an image file's format, without its metadata or its invisible pixels."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageStat, JpegImagePlugin

from mhp.core.errors import InputError
from mhp.core.image_io import open_image
from mhp.video.decoding import Frame

ANIMATION_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    **{name: {"quality": 90} for name in ("JPEG", "WEBP", "AVIF", "HEIF")},
    "TIFF": {"compression": "tiff_adobe_deflate"},
}
MIN_ALPHA = 16  # a fainter pixel is invisible to the network, so it becomes fully transparent
MAX_TOTAL_PIXELS = 500_000_000  # Pillow holds all frames of a file in memory to write them


def is_animation(path: Path) -> bool:
    """Whether the file has frames that follow each other in time, as opposed to pages."""
    with open_image(path) as image:
        if (
            frame_count := getattr(image, "n_frames", 1)
        ) * image.width * image.height > MAX_TOTAL_PIXELS:
            raise InputError(f"{path}: its {frame_count} frames exceed 500 megapixels in total")
        return frame_count > 1 and image.format in ANIMATION_FORMATS


def reveal_transparent_content(frame: Frame) -> Frame:
    """Composite light content over black, since an alpha channel alone can depict a face."""
    if frame.alpha is None or frame.alpha.getextrema()[0] == 255:
        return frame
    over_black = ImageChops.subtract(frame.image, ImageChops.invert(frame.alpha).convert("RGB"))
    is_light = (
        ImageStat.Stat(over_black.convert("L")).sum[0] > 0.75 * ImageStat.Stat(frame.alpha).sum[0]
    )
    return frame._replace(image=over_black) if is_light else frame


def write_image_file(path: Path, frames: Iterable[Frame], source: Path) -> None:
    """Only the format, JPEG quality, resolution and loop count come from `source`."""
    with open_image(source) as original:
        name = "JPEG" if original.format == "MPO" else original.format or "TIFF"
        options = SAVE_OPTIONS.get(name, {}) | {
            key: original.info[key] for key in ("dpi", "loop") if key in original.info
        }
        if isinstance(original, JpegImagePlugin.JpegImageFile) and original.mode != "CMYK":
            del options["quality"]
            options["qtables"] = original.quantization
            options["subsampling"] = JpegImagePlugin.get_sampling(original)
        is_gray = Image.getmodebase(original.mode) == "L" and original.mode[0] != "P"
    frames = list(frames)
    has_alpha = any(frame.alpha for frame in frames)
    images = [_build_image(frame, has_alpha) for frame in frames]
    if is_gray and len(images) == 1:
        images = [images[0].convert("LA" if has_alpha else "L")]
    if len(images) > 1:
        options |= {"save_all": True, "append_images": images[1:]}
        if name in ANIMATION_FORMATS:
            options["duration"] = [round(1000 * frame.duration) for frame in frames]
        if name == "GIF" and has_alpha:
            options["disposal"] = 2  # or the previous frame would show through
    if name not in (Image.SAVE_ALL if len(images) > 1 else Image.SAVE):
        raise InputError(f"{source}: the {name} format cannot be written; convert it to PNG")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        images[0].save(path, name, **options)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{source}: cannot be encoded as {name}: {error}") from None


def _build_image(frame: Frame, has_alpha: bool) -> Image.Image:
    """A new image, with empty `info`. Colors are recovered from the composite over white, so
    those that the source stored under transparent pixels are gone.
    """
    pixels = np.asarray(frame.image)
    if not has_alpha:
        return Image.fromarray(pixels)
    alpha = np.asarray(frame.alpha or Image.new("L", frame.image.size, 255))[..., None]
    is_visible = alpha >= MIN_ALPHA
    darkness = ((255 - pixels).astype(np.uint16) * 255 + alpha // 2) // alpha.clip(min=1)
    colors = 255 - darkness.clip(max=255).astype(np.uint8) * is_visible
    return Image.fromarray(np.dstack([colors, alpha * is_visible]))
