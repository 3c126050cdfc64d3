"""Score every row's predictions on the validation split."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.files import write_csv, write_json
from mhp.data.manifest import read_manifest
from mhp.evaluation.directories import summarize_directories
from mhp.evaluation.matching import THRESHOLDS
from mhp.experiments.table2 import compute_differences, list_rows
from stages import paths


def main() -> None:
    dataset, rows = read_manifest(paths.MANIFEST), list_rows(read_param("final_run", str))
    metrics = {}
    if dataset.is_labeled("val"):
        directories = [paths.predictions(row, "val") for row in rows]
        metrics = dict(zip(rows, summarize_directories(dataset, "val", directories), strict=True))
    curves = {row: row_metrics.compute_ap_p() for row, row_metrics in metrics.items()}
    points = [
        {"threshold": threshold} | {row: curve[index] for row, curve in curves.items()}
        for index, threshold in enumerate(THRESHOLDS)
    ]
    write_json(
        paths.METRICS, {row: row_metrics.summarize() for row, row_metrics in metrics.items()}
    )
    write_json(paths.DIFFERENCES, compute_differences(rows, metrics))
    write_csv(paths.AP_CURVES, points)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
