"""The boundary F-score of the largest person's parts, on a single-person data set.

usage: python -m benchmarks.outlines DATA LABELS [IMAGE_COUNT]
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt
from skimage.segmentation import find_boundaries

from mhp.core.errors import exit_on_input_error
from mhp.core.geometry import resize_labels
from mhp.core.image_io import read_image
from mhp.core.parallel import map_with_progress
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.evaluation.directories import open_split
from mhp.inference.parser import Parser
from mhp.postprocessing.post_processor import PostProcessor

TOLERANCE = 1.5  # pixels of the ground truth, so a diagonal neighbor matches


def compute_boundary_f_score(predicted: np.ndarray, true: np.ndarray) -> float:
    boundaries = [find_boundaries(labels, mode="inner") for labels in (predicted, true)]
    if not all(boundary.any() for boundary in boundaries):
        return 0
    precision, recall = (
        np.mean(distance_transform_edt(~other)[boundary] <= TOLERANCE)
        for boundary, other in (boundaries, boundaries[::-1])
    )
    return 200 * precision * recall / max(precision + recall, 1e-9)


def measure_outlines(parser: Parser, dataset: DatasetIndex, scale: int, image_count: int) -> float:
    """Images are enlarged by `scale`, and the results are sampled back to the ground truth."""

    def score_record(record: ImageRecord) -> float:
        image, truth = read_image(dataset.root / record.image), read_ground_truth(dataset, record)
        size = image.width * scale, image.height * scale
        parts = parser(image.resize(size, Image.Resampling.LANCZOS)).select(largest=1).parts
        return compute_boundary_f_score(
            resize_labels(parts, truth.shape), truth.to_dense(truth.parts)
        )

    records = dataset.splits["val"][:image_count]
    return float(np.mean(map_with_progress(score_record, records, "outlines")))


def main(data: str, labels: str, image_count: str = "100") -> None:
    guided, dataset = Parser.load(labels=labels), open_split(Path(data), "val")
    settings = guided.post_processor.settings.replace(outline_color_sigma=None)
    metadata = guided.post_processor.metadata.replace(inference=settings)
    parsers = {"guided": guided, "unguided": guided.replace(post_processor=PostProcessor(metadata))}
    for name, parser in parsers.items():
        for scale in (1, 4):
            score = measure_outlines(parser, dataset, scale, int(image_count))
            print(f"{name}, at {scale}x: {score:.1f}")


if __name__ == "__main__":
    with exit_on_input_error():
        main(*sys.argv[1:])
