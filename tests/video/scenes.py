"""Frames in which people are saturated rectangles over a gray texture, and a parser for them."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image
from scipy import ndimage

from mhp.structures.parsing import Parsing

CLASS_NAMES = ("background", "head", "torso")
RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 220, 30), (30, 30, 220), (220, 220, 30)
HEAD_HEIGHT, PERSON_SIZE = 12, (14, 40)


def create_texture(seed=0, size=(192, 64)):
    noise = np.random.default_rng(seed).integers(0, 256, (size[1] // 4, size[0] // 4), np.uint8)
    return Image.fromarray(noise).resize(size, Image.Resampling.BICUBIC).convert("RGB")


def draw_frame(people, background=None, top=12):
    """`people` are (color, left) pairs, from back to front."""
    image = (background or create_texture()).copy()
    for color, left in people:
        image.paste(color, (left, top, left + PERSON_SIZE[0], top + PERSON_SIZE[1]))
    return image


class RectangleParser:
    """Numbers people from left to right, so that the numbers swap when people cross."""

    class_names, labels, fingerprint = CLASS_NAMES, None, "rectangles"

    def __init__(self):
        self.label_sets, self.call_count = {"body": CLASS_NAMES}, 0

    def replace(self, **options):
        return self

    def __call__(self, image):
        self.call_count += 1
        pixels = np.asarray(image, int)
        hues = (pixels > 125) @ [1, 2, 4] * (np.ptp(pixels, axis=2) > 110)
        masks = []
        for hue in np.unique(hues[hues > 0]):
            components, count = ndimage.label(hues == hue)
            masks += [components == index + 1 for index in range(count)]
        masks = [mask for mask in masks if mask.sum() >= 60]
        parts, persons = np.zeros((2, *hues.shape), np.uint8)
        for person, mask in enumerate(sorted(masks, key=lambda m: m.any(axis=0).argmax()), 1):
            rows = np.nonzero(mask)[0]
            persons[mask], parts[mask] = person, 1 + (rows >= rows.min() + HEAD_HEIGHT)
        return Parsing(parts, persons, np.full(len(masks), 0.9), CLASS_NAMES)


def write_clip(path, images, milliseconds=None, *, audio=False, configure=None, codec=None):
    """Encode with PyAV alone. `configure(container, stream)` runs before the first packet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    is_webm = path.suffix == ".webm"
    with av.open(path, "w") as container:
        stream = container.add_stream(codec or ("libvpx-vp9" if is_webm else "libx264"), 10)
        context = stream.codec_context
        context.width, context.height = images[0].size
        context.pix_fmt, context.options = "yuv444p", {"crf": "8"}
        context.time_base = Fraction(1, 10 if path.suffix == ".avi" else 1000)
        if audio:
            audio_stream = container.add_stream("libopus" if is_webm else "aac", 48000)
        if configure:
            configure(container, stream)
        times = milliseconds or range(0, 100 * len(images), 100)
        for image, time in zip(images, times, strict=True):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            tone = 0.5 * np.sin(np.arange(4800 * len(images), dtype=np.float32) / 9)[None]
            samples = av.AudioFrame.from_ndarray(tone, "flt", "mono")
            samples.sample_rate, samples.pts = 48000, 0
            container.mux([*audio_stream.encode(samples), *audio_stream.encode()])
    return path
