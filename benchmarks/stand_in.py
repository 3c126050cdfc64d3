"""Predictions that need no network, for timing the metrics: the shifted ground truth.

As a command, it gives every row of Table 2 the same ones.
"""

from pathlib import Path

import numpy as np

from mhp.core.config import read_param
from mhp.core.parallel import map_with_progress
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.data.manifest import read_manifest
from mhp.experiments.table2 import list_rows
from mhp.formats.challenge import PredictionDirectory, Scores
from mhp.structures.parsing import Parsing, renumber_persons
from stages import paths


def write_shifted_truth(dataset: DatasetIndex, output_directory: Path) -> None:
    directory, records = PredictionDirectory(output_directory), dataset.splits["val"]

    def write_record(record: ImageRecord) -> tuple[str, Scores]:
        truth = read_ground_truth(dataset, record)
        parts, persons = (
            np.roll(truth.to_dense(v), (3, 5), (0, 1)) for v in (truth.parts, truth.instance_map)
        )
        persons = renumber_persons(persons, range(1, truth.person_count + 1))
        parsing = Parsing(
            parts, persons, np.linspace(1, 0.5, truth.person_count), dataset.class_names
        )
        return record.id, directory.write_maps(record.id, parsing)

    directory.write_results(
        dict(map_with_progress(write_record, records, "shift")), dataset.class_names
    )


def main() -> None:
    rows = list_rows(read_param("final_run", str))
    first, *others = (paths.predictions(row, "val") for row in rows)
    write_shifted_truth(read_manifest(paths.MANIFEST), first)
    for other in others:
        other.parent.symlink_to(first.parent.resolve())


if __name__ == "__main__":
    main()
