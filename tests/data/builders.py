"""Small data sets in each layout, for the tests of data, evaluation and importing."""

import shutil

import numpy as np
from PIL import ExifTags, Image

from mhp.core.image_io import read_image, write_png
from mhp.data import classes
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import find_dataset, write_cihp_labels
from mhp.data.validation import validate_dataset
from mhp.formats.challenge import PredictionDirectory


def parse_labels(*rows):
    """A label map from rows of base-36 digits, in which `x` is 255."""
    return np.array([[255 if c == "x" else int(c, 36) for c in row] for row in rows], np.uint8)


def make_exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def write_noise_image(path, shape, **options):
    """The pixels depend on the path's stem, so that images with different ids differ."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(list(path.stem.encode()))
    Image.fromarray(rng.integers(0, 256, (*shape, 3), np.uint8)).save(path, **options)


def write_cihp_image(split_directory, id_, parts, persons):
    write_cihp_labels(split_directory, id_, parts, persons)
    write_noise_image(split_directory / "Images" / f"{id_}.png", parts.shape)


def write_part_maps(image_directory, mask_directory, parts_by_id):
    for id_, parts in parts_by_id.items():
        write_noise_image(image_directory / f"{id_}.jpg", parts.shape)
        write_png(mask_directory / f"{id_}.png", parts)


def write_predictions(path, predictions, class_names=None):
    """`predictions` has the part map, the person map and the scores by person, by image id."""
    directory = PredictionDirectory(path)
    for id_, (*label_maps, _) in predictions.items():
        for map_path, labels in zip(directory.get_map_paths(id_), label_maps, strict=True):
            write_png(map_path, labels)
    directory.write_results({id_: item[2] for id_, item in predictions.items()}, class_names or [])
    if not class_names:
        directory.classes_file.unlink()
    return path


def convert_to_cihp(source, root, directories=("Training", "Validation", "Testing")):
    dataset = find_dataset(source)
    for directory, records in zip(directories, dataset.splits.values(), strict=False):
        for record in records:
            truth = read_ground_truth(dataset, record)
            label_maps = map(truth.to_dense, (truth.parts, truth.instance_map))
            write_cihp_labels(root / directory, record.id, *label_maps)
            shutil.copy(source / record.image, root / directory / "Images")
    classes.write_classes(root / "classes.txt", dataset.class_names)
    return root


def read_contents(directory):
    """The pixels, part maps and person maps that training and scoring would get."""
    report = validate_dataset(directory)
    assert (report.errors, report.unreadable) == ([], [])
    dataset, contents = report.dataset, {}
    for split, records in dataset.splits.items():
        for record in records:
            truth = read_ground_truth(dataset, record)
            label_maps = [truth.to_dense(v).tolist() for v in (truth.parts, truth.instance_map)]
            pixels = read_image(dataset.root / record.image).tobytes()
            contents[split, record.id] = *label_maps, pixels
    return contents
