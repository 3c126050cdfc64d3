"""Generated scenes of overlapping figures with MHP's 18 classes, in the LV-MHP-v1 layout."""

import colorsys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mhp.core.files import write_atomically, write_text
from mhp.core.image_io import write_png
from mhp.core.labels import remove_side
from mhp.core.parallel import map_with_progress
from mhp.data.classes import MHP_V1
from mhp.data.config import ScenesConfig

Range = tuple[float, float]
SKIN_COLOR_RANGES = ((0.04, 0.09), (0.3, 0.5), (0.7, 1.0))
# Ranges of hue, saturation and value. They correlate with the class, as in real images.
COLOR_RANGES: dict[str, tuple[Range, Range, Range]] = {
    "hat": ((0.12, 0.18), (0.7, 1.0), (0.8, 1.0)),
    "hair": ((0.02, 0.10), (0.5, 0.9), (0.2, 0.45)),
    "sunglasses": ((0.0, 1.0), (0.0, 0.2), (0.0, 0.1)),
    "upper-clothes": ((0.22, 0.52), (0.6, 1.0), (0.55, 1.0)),
    "skirt": ((0.72, 0.80), (0.5, 1.0), (0.5, 0.9)),
    "pants": ((0.58, 0.68), (0.6, 1.0), (0.4, 0.9)),
    "dress": ((0.84, 0.98), (0.6, 1.0), (0.6, 1.0)),
    "belt": ((0.0, 1.0), (0.0, 0.1), (0.9, 1.0)),
    "shoe": ((0.0, 1.0), (0.0, 0.4), (0.05, 0.25)),
    "bag": ((0.05, 0.10), (0.9, 1.0), (0.7, 1.0)),
    "scarf": ((0.98, 1.02), (0.8, 1.0), (0.7, 1.0)),
}


class Figure:
    """Draws part labels. Points are in body heights, right of and below the hips."""

    def __init__(self, size: tuple[int, int], hips: np.ndarray, height: float, tilt: float) -> None:
        self.labels = Image.new("L", size)
        self._draw = ImageDraw.Draw(self.labels)
        self._hips, self._height = hips, height
        self._rotation = np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])

    def draw_polygon(self, name: str, *points: np.ndarray | tuple[float, float]) -> None:
        pixels = np.array(points) @ self._rotation * self._height + self._hips
        self._draw.polygon(pixels.ravel().tolist(), MHP_V1.index(name))

    def draw_band(
        self, name: str, top: float, bottom: float, top_radius: float, bottom_radius: float
    ) -> None:
        """A trapezoid across the body, with these half widths."""
        self.draw_polygon(
            name,
            (-top_radius, top),
            (top_radius, top),
            (bottom_radius, bottom),
            (-bottom_radius, bottom),
        )

    def draw_limb(
        self, name: str, start: np.ndarray, angle: float, length: float, radius: float
    ) -> np.ndarray:
        """A capsule, at an angle from straight down. Returns its end point."""
        end = start + length * np.array([np.sin(angle), np.cos(angle)])
        arc = angle + np.linspace(-np.pi / 2, np.pi / 2, 7)
        cap = radius * np.stack([np.sin(arc), np.cos(arc)], axis=1)
        self.draw_polygon(name, *(end + cap), *(start - cap))
        return end


def draw_figure(figure: Figure, rng: np.random.Generator) -> None:
    outfit = rng.choice(["pants", "skirt", "dress"], p=[0.5, 0.25, 0.25])
    top = "dress" if outfit == "dress" else "upper-clothes"
    sides = (("left", 1), ("right", -1))  # the figure faces the camera
    for side, sign in sides:
        angle, thigh = sign * rng.uniform(0, 0.35), "pants" if outfit == "pants" else f"{side}-leg"
        knee = figure.draw_limb(thigh, np.array([sign * 0.06, 0.02]), angle, 0.19, 0.05)
        shin = thigh if rng.random() < 0.6 else f"{side}-leg"
        ankle = figure.draw_limb(shin, knee, angle - sign * rng.uniform(0, 0.25), 0.18, 0.042)
        figure.draw_limb(f"{side}-shoe", ankle + np.array([0, 0.03]), sign * 1.5, 0.06, 0.042)
    figure.draw_band(top, -0.29, 0, 0.125, 0.105)
    figure.draw_band(
        outfit, 0, *((0.07, 0.105, 0.11) if outfit == "pants" else (0.18, 0.105, 0.17))
    )
    if rng.random() < 0.3:
        figure.draw_band("belt", -0.03, 0.02, 0.11, 0.11)
    figure.draw_polygon("torso-skin", (-0.07, -0.32), (0.07, -0.32), (0.05, -0.22), (-0.05, -0.22))
    if rng.random() < 0.25:
        figure.draw_band("scarf", -0.32, -0.21, 0.1, 0.07)
    for side, sign in sides:
        angle, shoulder = sign * rng.uniform(0.2, 1.2), np.array([sign * 0.125, -0.25])
        elbow = figure.draw_limb(f"{side}-arm", shoulder, angle, 0.15, 0.04)
        figure.draw_limb(top, shoulder, angle, rng.uniform(0.02, 0.1), 0.045)
        hand = figure.draw_limb(
            f"{side}-arm", elbow, angle + sign * rng.uniform(-0.7, 0.9), 0.14, 0.038
        )
        if rng.random() < 0.12:
            figure.draw_limb("bag", hand + np.array([0, 0.06]), 0, 0.04, 0.06)
    figure.draw_limb("hair", np.array([0, -0.43]), 0, rng.uniform(0, 0.05), 0.11)
    figure.draw_limb("face", np.array([0, -0.4]), 0, 0.02, 0.072)
    if rng.random() < 0.25:
        figure.draw_band("sunglasses", -0.43, -0.385, 0.075, 0.075)
    if rng.random() < 0.3:
        figure.draw_band("hat", -0.57, -0.48, 0.08, 0.14)


def make_scene(size: int, rng: np.random.Generator) -> tuple[Image.Image, list[np.ndarray]]:
    """An image `size` wide, and the visible parts of each of its two to six people."""
    width, height = size, size * 3 // 4
    while True:
        count = rng.choice([2, 3, 4, 5, 6], p=[0.35, 0.3, 0.2, 0.1, 0.05])
        gap = min(rng.uniform(0.18, 0.3), 0.85 / count)
        first = rng.uniform(0.1, 0.9 - gap * (count - 1))
        full_masks = []
        for position in rng.permutation(count):
            hips = np.array([first + gap * position + rng.normal(0, 0.02), rng.uniform(0.48, 0.6)])
            figure_height = height * rng.uniform(0.65, 0.95)
            figure = Figure(
                (width, height), hips * (width, height), figure_height, rng.normal(0, 0.1)
            )
            draw_figure(figure, rng)
            full_masks.append(np.asarray(figure.labels))
        occlusions = [np.any(full_masks[index + 1 :], axis=0) for index in range(count)]
        masks = [
            labels * ~occlusion for labels, occlusion in zip(full_masks, occlusions, strict=True)
        ]
        if all((m > 0).sum() > 0.5 * (w > 0).sum() for m, w in zip(masks, full_masks, strict=True)):
            break

    color_grid = rng.uniform(70, 190, (4, 5, 1)) + rng.normal(0, 18, (4, 5, 3))
    background = Image.fromarray(color_grid.clip(0, 255).astype(np.uint8)).resize((width, height))
    pixels = np.array(background, np.float32)
    for mask in masks:
        pixels[mask > 0] = _sample_class_colors(rng)[mask[mask > 0]]
    pixels += rng.normal(0, 5, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), masks


def write_scenes(root: Path, config: ScenesConfig) -> None:
    counts = {"train": config.train, "val": config.val, "test": config.test}
    split_ids = {split: [f"{split}{n:05}" for n in range(count)] for split, count in counts.items()}

    def write_scene(id_: str) -> None:
        image, masks = make_scene(config.size, np.random.default_rng([config.seed, *id_.encode()]))
        with write_atomically(root / "images" / f"{id_}.jpg") as temporary_path:
            image.save(temporary_path, quality=92, subsampling=0)
        for index, mask in enumerate(masks, 1):
            write_png(root / "annotations" / f"{id_}_{len(masks):02}_{index:02}.png", mask)

    map_with_progress(write_scene, [id_ for ids in split_ids.values() for id_ in ids], "scenes")
    for split, ids in split_ids.items():
        write_text(root / f"{split}_list.txt", "".join(f"{id_}.jpg\n" for id_ in ids))


def _sample_class_colors(rng: np.random.Generator) -> np.ndarray:
    """(19, 3) one person's color for each class."""

    def sample_color(ranges: tuple[Range, Range, Range]) -> np.ndarray:
        hue, saturation, value = (rng.uniform(*limits) for limits in ranges)
        return 255 * np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value))

    skin, colors = (
        sample_color(SKIN_COLOR_RANGES),
        {name: sample_color(ranges) for name, ranges in COLOR_RANGES.items()},
    )
    return np.array([colors.get(remove_side(n), skin) for n in MHP_V1])
