"""A picture of a `Parsing`: parts on the left, people on the right, and their legends."""

import math
from functools import cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from mhp.core.geometry import resize_image, resize_labels, scale_shape
from mhp.structures.parsing import Parsing

MIN_SIDE, MAX_SIDE = 400, 1280  # of each panel's long side
LINE_HEIGHT = 26  # of a legend, in pixels
# At least 15 apart in CIEDE2000, from white too. Skin tones tint poorly, so they come last.
PALETTE = (
    *("#f00", "#0f0", "#8a2be2", "#ff0", "#0ff", "#ff8c00", "#ff1493", "#241"),
    *("#19f", "#880", "#088", "#caf", "#724", "#058", "#0a5", "#77a"),
    *("#beb", "#0bd", "#436", "#630", "#faa", "#cb8", "#a66", "#960"),
)


def get_label_color(label: int) -> tuple[int, ...]:
    """Past the palette, steps of the golden angle keep consecutive labels far apart in hue."""
    if 0 < label <= len(PALETTE):
        return ImageColor.getrgb(PALETTE[label - 1])
    return ImageColor.getrgb(f"hsv({label * 137.508 % 360:f},85%,{(100, 70)[label // 8 % 2]}%)")


def draw_overlay(image: Image.Image | None, parsing: Parsing) -> Image.Image:
    """People are numbered and colored by `track_ids`, where `parsing` has them."""
    shape = scale_shape(parsing.parts.shape, min(max(*parsing.parts.shape, MIN_SIDE), MAX_SIDE))
    image = resize_image(image, shape) if image else Image.new("RGB", shape[::-1], "whitesmoke")
    parts, persons = (resize_labels(labels, shape) for labels in (parsing.parts, parsing.persons))
    numbers = list(parsing.person_ids) if parsing.track_ids is None else parsing.track_ids.tolist()
    panels = tint_labels(image, parts), tint_labels(image, persons, numbers)
    _draw_numbers(panels[1], persons, numbers)

    labels = (np.flatnonzero(Image.fromarray(parts).histogram()[1:]) + 1).tolist()
    scores = zip(numbers, parsing.scores, strict=True)
    legends = [
        _draw_legend({label: parsing.class_names[label] for label in labels}, shape[1]),
        _draw_legend(
            {number: f"{number}: score {score:.2f}" for number, score in scores}, shape[1]
        ),
    ]
    width, legend_height = np.max([legend.size for legend in legends], axis=0).tolist()
    canvas = Image.new("RGB", (2 * width, shape[0] + legend_height), "white")
    for index, (panel, legend) in enumerate(zip(panels, legends, strict=True)):
        canvas.paste(panel, (index * width, 0))
        canvas.paste(legend, (index * width, shape[0]))
    return canvas


def tint_labels(
    image: Image.Image, labels: np.ndarray, color_labels: list[int] | None = None
) -> Image.Image:
    """Tint the pixels of each label but 0. Label n has the color of `color_labels[n - 1]`."""
    tints = Image.fromarray(labels)
    opacity = tints.point([0] + [170] * 255)
    colors = map(get_label_color, [0, *(color_labels or range(1, labels.max().item() + 1))])
    tints.putpalette([channel for color in colors for channel in color])
    return Image.composite(tints.convert("RGB"), image, opacity)


def _draw_numbers(panel: Image.Image, persons: np.ndarray, numbers: list[int]) -> None:
    draw, stride = ImageDraw.Draw(panel), 4
    for person, number in enumerate(numbers, 1):
        rows, columns = np.nonzero(persons[::stride, ::stride] == person)
        if len(rows):
            center = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
            point = stride * int(columns[center]), stride * int(rows[center])
            draw.text(
                point, str(number), "white", _load_font(), "mm", stroke_width=2, stroke_fill="black"
            )


def _draw_legend(names: dict[int, str], width: int) -> Image.Image:
    font = _load_font()
    column_width = LINE_HEIGHT + 12 + round(max(map(font.getlength, names.values()), default=0))
    width = max(width, column_width, 120)
    column_count = width // column_width
    row_count = max(1, math.ceil(len(names) / column_count))
    legend = Image.new("RGB", (width, LINE_HEIGHT * row_count + 6), "white")
    draw = ImageDraw.Draw(legend)
    for index, (label, name) in enumerate(names.items()):
        row, column = divmod(index, column_count)
        left, top, size = column * column_width + 6, row * LINE_HEIGHT + 6, LINE_HEIGHT - 8
        draw.rectangle((left, top, left + size, top + size), get_label_color(label), "black")
        draw.text((left + size + 6, top), name, "black", font)
    if not names:
        draw.text((6, 6), "nobody found", "black", font)
    return legend


@cache
def _load_font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(15)
