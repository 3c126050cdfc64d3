"""Reading images as viewers display them, and reading and writing label maps."""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageSequence, TiffImagePlugin

from mhp.core.color import convert_to_srgb, scale_to_uint8
from mhp.core.errors import InputError
from mhp.core.files import is_system_file, write_atomically
from mhp.core.geometry import Shape, get_shape
from mhp.core.limits import IGNORE_INDEX, MAX_PIXELS

pillow_heif.register_heif_opener()
# Blocks this large go back to the system when freed; smaller ones stay with each thread.
Image.core.set_block_size(64 * 2**20)

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jif", ".jfif", ".mpo", ".jp2", ".png", ".apng", ".gif", ".webp"}
    | {".heic", ".heif", ".hif", ".avif", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".pnm", ".tga"}
)

# The operation that turns stored pixels upright, by EXIF orientation.
EXIF_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
DECODING_ERRORS = (
    *(OSError, SyntaxError, ValueError, EOFError, RuntimeError, LookupError, TypeError),
    *(ArithmeticError, struct.error, zlib.error),
)
CHANNEL_COUNTS = (1, 3, 4)


class Tensor(Protocol):
    """A torch tensor, described without importing torch."""

    def detach(self) -> Any: ...


ImageSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray | Tensor


class Page(NamedTuple):
    image: Image.Image  # as `read_image` returns it
    alpha: Image.Image | None  # the upright alpha channel with which `image` was composited
    milliseconds: float  # the duration in an animation; otherwise 0


class UnreadableImageError(InputError):
    """An image file is missing or damaged."""


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not is_system_file(path)


def to_rgb_image(image: ImageSource) -> Image.Image:
    """`image` as it is displayed: upright, in 8-bit sRGB, and composited over white.

    It may be a path, a file's bytes, a binary file object, a PIL image, a uint8 array with
    channels last, or a tensor of uint8 or of floats in [0, 1] with channels first or last.
    """
    if not isinstance(image, Image.Image):
        image = snapshot_image(image)
    if not isinstance(image, Image.Image):
        return read_image(image)
    with _translate_errors(getattr(image, "filename", None) or "the PIL image"):
        if getattr(image, "tile", None) and getattr(image, "fp", True) is None:
            raise ValueError("the file was closed before its pixels were loaded")
        return _render_image(image)


def snapshot_image(image: ImageSource) -> Path | bytes | Image.Image:
    """A source that stays valid after the caller reuses or closes `image`. Files stay encoded."""
    if isinstance(image, str | os.PathLike):
        return Path(os.fsdecode(image))
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, Image.Image):
        rgb_image = to_rgb_image(image)
        return image.copy() if rgb_image is image else rgb_image
    if isinstance(image, np.ndarray):
        return _convert_array(image)
    if hasattr(image, "detach") and hasattr(image, "cpu"):
        return _convert_array(_convert_tensor(image))
    if hasattr(image, "read") and not isinstance(image, io.TextIOBase):
        with _translate_errors("the file object"):
            with suppress(AttributeError, OSError):  # pipes and responses cannot seek
                image.seek(0)  # type: ignore[union-attr]
            return bytes(image.read())
    raise InputError(
        "expected a path, bytes, a binary file object, a PIL image, an array or a tensor, "
        f"not {type(image).__name__}"
    )


def from_bgr(array: np.ndarray) -> Image.Image:
    """Convert OpenCV's (H, W, 3) BGR, (H, W, 4) BGRA or (H, W) gray uint8 array to an image."""
    if not isinstance(array, np.ndarray):  # `cv2.imread` returns None for an unreadable file
        raise InputError(f"expected a BGR array, not {type(array).__name__}")
    image = _convert_array(array)
    bands = image.split()
    return Image.merge(image.mode, bands[2::-1] + bands[3:])


def read_image(source: Path | bytes) -> Image.Image:
    """The first frame of an image file as it is displayed, in 8-bit sRGB."""
    with open_image(source) as image:
        try:
            image.load()
        except OSError:
            if image.format not in ("JPEG", "MPO"):
                raise
            content = source if isinstance(source, bytes) else source.read_bytes()
            return _render_image(_decode_unterminated_jpeg(content))
        return _render_image(image)


def read_pages(path: Path) -> Iterator[Page]:
    """Every page or frame, without embedded previews. Of a JPEG, only the primary image."""
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO"):
            yield Page(read_image(path), None, 0)
            return
        for page in ImageSequence.Iterator(image):
            if getattr(page, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & 1:
                continue
            rgb_image, alpha = _render_image(page).copy(), None
            rgb_image.info = {}
            if page.has_transparency_data:
                alpha = page.convert("RGBA").getchannel("A")
                alpha = apply_exif_orientation(alpha, _get_orientation(page))
            yield Page(rgb_image, alpha, page.info.get("duration", 0))


def read_header(path: Path) -> tuple[Shape, int]:
    """The stored shape and the EXIF orientation."""
    with open_image(path) as image:
        if isinstance(image, TiffImagePlugin.TiffImageFile):  # its `size` is the displayed one
            tags = image.tag_v2
            shape = tags[ExifTags.Base.ImageLength], tags[ExifTags.Base.ImageWidth]
            return shape, _get_orientation(image)
        return get_shape(image), _get_orientation(image)


def count_frames(path: Path) -> int:
    """The number of pages or frames, without a JPEG's embedded previews and gain maps."""
    with open_image(path) as image:
        if entries := getattr(image, "mpinfo", {}).get(0xB002):
            return 1 + sum("Multi-Frame" in entry["Attribute"]["MPType"] for entry in entries[1:])
        try:
            return getattr(image, "n_frames", 1)
        except DECODING_ERRORS:
            return 2  # a later frame exists, and is damaged


def read_labels(path: Path, orientation: int = 1) -> np.ndarray:
    """(H, W) uint8. A palette's label is its index, and a color image's is its red channel."""
    with open_image(path) as image:
        labels = np.asarray(apply_exif_orientation(image, orientation))
    if labels.ndim == 3:
        # Gray repeats the label in green and blue, and label-in-red leaves them at 0.
        if labels.shape[2] > 2 and labels[..., 1:3].any():
            red, green, blue = np.moveaxis(labels[..., :3], 2, 0)
            if (green != blue).any() or ((green != 0) & (green != red)).any():
                raise InputError(f"{path}: a color preview, not a label map")
        labels = labels[..., 0]
    if labels.dtype.itemsize > 1:
        labels = np.where(labels == np.iinfo(np.uint16).max, IGNORE_INDEX, labels)
        if labels.dtype.kind == "f" and (labels != np.rint(labels)).any():
            raise InputError(f"{path}: fractional values, not a label map")
        for label in (labels.min(), labels.max()):
            if not 0 <= label <= IGNORE_INDEX:
                raise InputError(f"{path}: label {label} is past the limit of {IGNORE_INDEX - 1}")
    return (labels != 0).astype(np.uint8) if labels.dtype == bool else labels.astype(np.uint8)


def encode_png(pixels: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    # Label maps are long runs, for which this strategy is both the fastest and small.
    Image.fromarray(pixels).save(buffer, "PNG", compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def write_png(path: Path, pixels: np.ndarray) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(encode_png(pixels))


def check_size(shape: Shape, name: object) -> None:
    if not 0 < shape[0] * shape[1] <= MAX_PIXELS:
        raise InputError(f"{name}: {shape[1]}x{shape[0]} is not within 1 pixel to 100 megapixels")


def apply_exif_orientation(image: Image.Image, orientation: int) -> Image.Image:
    if orientation not in EXIF_TRANSPOSES:
        return image
    image = image.transpose(EXIF_TRANSPOSES[orientation])
    # Other metadata could carry the orientation, which would then be applied a second time.
    color_keys = ("transparency", "icc_profile", "nclx_profile")
    image.info = {key: image.info[key] for key in color_keys if key in image.info}
    return image


def _render_image(image: Image.Image) -> Image.Image:
    check_size(get_shape(image), "the image")
    image.load()  # Pillow applies and removes a TIFF's orientation here
    return convert_to_srgb(apply_exif_orientation(image, _get_orientation(image)))


def _get_orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except DECODING_ERRORS:
        return 1  # viewers, too, show an image with a damaged EXIF block as it is stored
    return orientation if orientation in EXIF_TRANSPOSES else 1


def _convert_array(array: np.ndarray) -> Image.Image:
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in CHANNEL_COUNTS)
    if array.dtype != np.uint8 or not has_image_shape:
        raise InputError(
            "expected an (H, W, 3) uint8 array, or one with 1 or 4 channels, "
            f"not {array.shape} {array.dtype}"
        )
    check_size((array.shape[0], array.shape[1]), "the array")
    image = Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    return image if image.mode == "RGB" else image.copy()  # other modes share `array`'s memory


def _convert_tensor(tensor: Any) -> np.ndarray:
    tensor = tensor.detach().cpu()
    array = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if array.ndim == 3 and array.shape[0] in CHANNEL_COUNTS:
        array = np.moveaxis(array, 0, 2)
    if array.dtype.kind != "f" or not array.size:
        return array
    low, high = array.min(), array.max()
    if not (low >= -0.01 and high <= 1.01):
        raise InputError(f"expected a float tensor in [0, 1], not in [{low:g}, {high:g}]")
    return np.rint(array.clip(0, 1) * 255).astype(np.uint8)


@contextmanager
def _translate_errors(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name}: larger than the limit of 100 megapixels") from None
    except Image.UnidentifiedImageError:
        raise UnreadableImageError(f"{name}: not an image file") from None
    except DECODING_ERRORS as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise UnreadableImageError(f"{name}: {cause}") from None


@contextmanager
def open_image(source: Path | bytes) -> Iterator[Image.Image]:
    name = "the image data" if isinstance(source, bytes) else source
    with (
        _translate_errors(name),
        io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
    ):
        image: Image.Image
        try:
            image = Image.open(file)
        except Image.UnidentifiedImageError:
            file.seek(0)
            if file.read(4) not in TiffImagePlugin.PREFIXES:
                raise
            image = _decode_wide_tiff(file, name)
        check_size(get_shape(image), name)
        if getattr(image, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & 1:
            raise ValueError("only a preview is readable, as in a camera's raw file; export a JPEG")
        yield image


def _decode_wide_tiff(file: IO[bytes], name: object) -> Image.Image:
    """Decode the sample formats that Pillow lacks, such as floating-point RGB."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        check_size((page.imagelength, page.imagewidth), name)
        if page.photometric not in (1, 2) or page.samplesperpixel > 4 or page.imagedepth > 1:
            raise ValueError("the TIFF is neither gray nor RGB")
        samples = page.asarray()
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, 2)
        image = Image.fromarray(scale_to_uint8(samples))
        image.info["icc_profile"] = page.iccprofile
        image.getexif()[ExifTags.Base.Orientation] = page.tags.valueof("Orientation", 1)
        image.n_frames = len(tiff.pages)  # type: ignore[attr-defined]
    return image


def _decode_unterminated_jpeg(content: bytes) -> Image.Image:
    """Decode a JPEG without an end marker, provided that no pixel depends on the missing data."""
    plain, padded = (
        Image.open(io.BytesIO(content + padding + b"\xff\xd9")) for padding in (b"", b"U" * 99)
    )
    if plain.tobytes() != padded.tobytes():
        raise OSError("the file is truncated")
    return plain
