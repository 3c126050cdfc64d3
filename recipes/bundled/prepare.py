"""Add the labels that no data set has: sides of body parts, and torso skin.

usage: python -m recipes.bundled.prepare PASCAL KEYPOINTS.json LIP OUTPUT_DIRECTORY
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt

from mhp.core.errors import exit_on_input_error
from mhp.core.files import read_text
from mhp.core.image_io import read_image
from mhp.core.limits import IGNORE_INDEX
from mhp.core.parallel import map_with_progress
from mhp.data.classes import LIP, PASCAL, write_classes
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord, find_dataset, write_cihp_labels

JOINTS = {
    "upper-arm": ("Shoulder", "Elbow"),
    "lower-arm": ("Elbow", "Wrist"),
    "upper-leg": ("Hip", "Knee"),
    "lower-leg": ("Knee", "Ankle", "Foot", "Toes"),
}
SIDES = {"L": "left", "R": "right"}
PASCAL_SIDES = (*PASCAL, *(f"{s}-{limb}" for limb in JOINTS for s in SIDES.values()))
LIP_NECKS = (*LIP, "enclosed", "torso-skin")

Keypoints = dict[str, tuple[float, float]]  # (x, y) by joint name, such as L_Elbow


def add_sides(parts: np.ndarray, persons: np.ndarray, people: list[Keypoints]) -> np.ndarray:
    """PASCAL's labels as `PASCAL_SIDES`. A limb pixel takes the side of a clearly nearer bone."""
    labels = parts.copy()
    for keypoints in people:
        points = np.reshape(list(keypoints.values()), (-1, 2)).round().astype(int)
        x, y = points[((points >= 0) & (points < parts.shape[::-1])).all(axis=1)].T
        votes = np.bincount(persons[y, x], minlength=256)[1:IGNORE_INDEX]
        if votes.max() < max(2, 0.45 * len(x)):
            continue
        mask = persons == votes.argmax() + 1
        max_distance = 0.22 * np.sqrt(mask.sum()) + 2
        for limb, joints in JOINTS.items():
            pixels = np.argwhere(mask & (parts == PASCAL.index(limb)))
            names = ([f"{side}_{joint}" for joint in joints] for side in SIDES)
            bones = (
                [keypoints[name][::-1] for name in bone if name in keypoints] for bone in names
            )
            distances = [compute_polyline_distance(pixels, np.array(bone)) for bone in bones]
            for side, distance, other in zip(
                SIDES.values(), distances, distances[::-1], strict=True
            ):
                is_side = (distance < max_distance) & (1.5 * distance < other)
                labels[*pixels[is_side].T] = PASCAL_SIDES.index(f"{side}-{limb}")
    return labels


def compute_polyline_distance(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n,) distances from (n, 2) `pixels`. They are infinite if there are no `points`."""
    distances = np.full(len(pixels), np.inf)
    for start, stop in zip(points, [*points[1:], *points[-1:]], strict=True):
        direction = stop - start
        fractions = ((pixels - start) @ direction / max(direction @ direction, 1e-6)).clip(0, 1)
        offsets = pixels - start - fractions[:, None] * direction
        distances = np.minimum(distances, np.linalg.norm(offsets, axis=1))
    return distances


def add_necks(parts: np.ndarray, image: np.ndarray) -> np.ndarray:
    """LIP's labels as `LIP_NECKS`. LIP labels the neck as background.

    Gaps in the person become `enclosed`, or `torso-skin` where they are near the face in position
    and color.
    """
    radius, is_face = max(parts.shape) / 14, parts == LIP.index("face")
    is_dilated = distance_transform_edt(parts == 0) <= radius
    is_gap = (parts == 0) & (distance_transform_edt(is_dilated) > radius) & ~is_dilated.all()
    labels = np.where(is_gap, np.uint8(LIP_NECKS.index("enclosed")), parts)
    if is_face.sum() > 100:
        brightness = image.sum(axis=2) + 1.0
        chroma, ratio = image / brightness[..., None], brightness / np.median(brightness[is_face])
        is_similar = np.abs(chroma - np.median(chroma[is_face], axis=0)).sum(axis=2) < 0.06
        is_near = distance_transform_edt(~is_face) < np.sqrt(is_face.sum())
        is_skin = is_gap & is_near & is_similar & (ratio > 0.5) & (ratio < 1.35)
        labels[is_skin] = LIP_NECKS.index("torso-skin")
    return labels


def relabel_dataset(
    dataset: DatasetIndex,
    output_directory: Path,
    class_names: tuple[str, ...],
    relabel: Callable[[Path, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
) -> None:
    """Copy the training split, with the parts and persons that `relabel` returns for each image."""
    directory = output_directory / "Training"

    def write_record(record: ImageRecord) -> None:
        truth, path = read_ground_truth(dataset, record), dataset.root / record.image
        maps = relabel(path, truth.to_dense(truth.parts), truth.to_dense(truth.instance_map))
        write_cihp_labels(directory, record.id, *maps)
        shutil.copyfile(path, directory / "Images" / path.name)

    map_with_progress(write_record, dataset.splits["train"], output_directory.name)
    write_classes(output_directory / "classes.txt", class_names)


def main(pascal: Path, keypoints_path: Path, lip: Path, output_directory: Path) -> None:
    keypoints = json.loads(read_text(keypoints_path))

    def relabel_pascal(path: Path, parts: np.ndarray, persons: np.ndarray) -> tuple:
        return add_sides(parts, persons, keypoints.get(path.stem, [])), persons

    def relabel_lip(path: Path, parts: np.ndarray, persons: np.ndarray) -> tuple:
        parts = add_necks(parts, np.asarray(read_image(path)))
        return parts, persons | (parts == LIP_NECKS.index("torso-skin"))

    for root, name, class_names, relabel in (
        (pascal, "pascal-sides", PASCAL_SIDES, relabel_pascal),
        (lip, "lip-necks", LIP_NECKS, relabel_lip),
    ):
        relabel_dataset(find_dataset(root), output_directory / name, class_names, relabel)


if __name__ == "__main__":
    with exit_on_input_error():
        if len(sys.argv) != 5:
            sys.exit(__doc__)
        main(*map(Path, sys.argv[1:]))
