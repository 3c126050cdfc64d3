"""Copy a sample of a data set's training split that favors rare classes, for a short schedule.

usage: python -m recipes.bundled.select_images ROOT OUTPUT_DIRECTORY IMAGE_COUNT
"""

import sys
from pathlib import Path

import numpy as np

from mhp.core.errors import exit_on_input_error
from mhp.core.parallel import map_with_progress
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import ImageRecord, find_dataset
from recipes.bundled.prepare import relabel_dataset


def sample_images(is_present: np.ndarray, image_count: int) -> np.ndarray:
    """Distinct rows of (N, C) `is_present`. Each class adds its inverse frequency as weight."""
    weights = (is_present / is_present.sum(axis=0).clip(min=1)).sum(axis=1)
    image_count = min(image_count, np.count_nonzero(weights))
    rng = np.random.default_rng(0)
    return np.sort(rng.choice(len(weights), image_count, replace=False, p=weights / weights.sum()))


def main(root: Path, output_directory: Path, image_count: int) -> None:
    dataset = find_dataset(root)
    records, class_ids = dataset.splits["train"], np.arange(1, len(dataset.class_names))

    def find_classes(record: ImageRecord) -> np.ndarray:
        return np.isin(class_ids, read_ground_truth(dataset, record).parts)

    is_present = np.array(map_with_progress(find_classes, records, "classes"))
    dataset.splits["train"] = [records[index] for index in sample_images(is_present, image_count)]
    relabel_dataset(dataset, output_directory, dataset.class_names, lambda _, *maps: maps)


if __name__ == "__main__":
    with exit_on_input_error():
        if len(sys.argv) != 4 or not sys.argv[3].isdecimal():
            sys.exit(__doc__)
        main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
