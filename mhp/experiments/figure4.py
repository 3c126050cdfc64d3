"""Fig. 4: the ground truth and each method's people, with the true and the predicted graph."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mhp.core.geometry import get_shape, resize_labels
from mhp.core.image_io import read_image
from mhp.core.limits import IGNORE_INDEX
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.experiments.ablations import compute_node_instance_ids
from mhp.experiments.figure_grid import create_figure_grid
from mhp.experiments.runner import InferenceRunner
from mhp.experiments.table1 import MH_PARSER
from mhp.formats.challenge import PredictionDirectory
from mhp.postprocessing.clustering import compute_affinity
from mhp.visualization.overlay import tint_labels


@dataclass(frozen=True)
class Figure4:
    dataset: DatasetIndex
    runner: InferenceRunner
    directories: dict[str, Path]  # of the predictions, by method

    def draw(self, path: Path, records: list[ImageRecord]) -> None:
        if not records:
            return
        rows = [self._build_panels(record) for record in records]
        with create_figure_grid(path, len(rows), len(rows[0]), (1.9, 1.7)) as grid:
            for axes, record, panels in zip(grid, records, rows, strict=True):
                for panel, (title, pixels) in zip(axes, panels, strict=True):
                    panel.imshow(pixels, cmap="magma", vmin=0, vmax=1)
                    panel.set(xticks=[], yticks=[], title=title if record is records[0] else "")
                axes[0].set_ylabel(record.id[-24:])

    def _build_panels(self, record: ImageRecord) -> list[tuple[str, np.ndarray]]:
        maps = self.runner.predict_maps(read_image(self.dataset.root / record.image))
        truth, parsings = read_ground_truth(self.dataset, record), {}
        for method, path in self.directories.items():
            directory = PredictionDirectory(path)
            scores = directory.read_results()[record.id]
            parsings[method] = directory.read(record.id, scores, self.dataset.class_names)

        def draw_labels(labels: np.ndarray) -> np.ndarray:
            labels = resize_labels(labels, get_shape(maps.image))
            return np.asarray(tint_labels(maps.image, labels * (labels != IGNORE_INDEX)))

        # With the nodes sorted by their true instance id, each person is a block on the diagonal.
        graph = self.runner.post_processor.build_graph(maps)
        node_ids = compute_node_instance_ids(graph, truth)
        nodes = np.argsort(node_ids, kind="stable")[np.count_nonzero(node_ids == 0) :]
        nodes = nodes if len(nodes) else np.zeros(1, int)
        return [
            ("image", np.asarray(maps.image)),
            ("true parts", draw_labels(truth.to_dense(truth.parts))),
            ("our parts", draw_labels(parsings[MH_PARSER].parts)),
            ("true people", draw_labels(truth.to_dense(truth.instance_map))),
            *((method, draw_labels(parsing.persons)) for method, parsing in parsings.items()),
            ("true affinity", np.equal.outer(node_ids[nodes], node_ids[nodes]).astype(float)),
            ("our affinity", compute_affinity(graph.features[nodes])),
        ]
