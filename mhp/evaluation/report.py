"""The report that `mhp evaluate` prints."""

import math
from pathlib import Path
from typing import Any

from mhp.core.errors import InputError
from mhp.core.labels import find_mirror_pairs
from mhp.data.ground_truth import read_ground_truth
from mhp.data.validation import explain_missing_people
from mhp.evaluation.bootstrap import Bootstrap, format_interval
from mhp.evaluation.directories import match_directories, open_split
from mhp.evaluation.explain import ERROR_CAUSES, explain_errors
from mhp.evaluation.mapping import MappingFile
from mhp.evaluation.metrics import METRIC_TITLES, Metrics
from mhp.visualization.markdown import escape_markdown, format_table

REPORT_TITLES = METRIC_TITLES | {
    "ap_r_50": "AP^r_0.5",
    "ap_r_vol": "AP^r_vol",
    "forward": "Forward",
    "backward": "Backward",
    "part_accuracy": "Person pixels with the right class",
    "side_accuracy": "Limb pixels with the right side",
}
RECALL_TITLES = {
    "recall_by_area": "Pixels in the person",
    "recall_by_person_count": "People in the image",
}


def build_evaluation_report(
    predictions: Path,
    root: Path,
    split: str,
    against: Path | None = None,
    explain: bool = False,
    mapping_file: Path | None = None,
) -> dict[str, Any]:
    dataset = open_split(root, split)
    records = dataset.splits[split]
    if not records[0].has_parts and (against or explain or mapping_file):
        raise InputError(f"{root}: --against, --explain and --mapping need part labels")
    mapping = MappingFile.read(mapping_file) if mapping_file else None
    directories = [predictions, against] if against else [predictions]
    metrics, *baselines = map(Metrics, match_directories(dataset, split, directories, mapping))
    if not metrics.outcomes.true_counts.any():
        truths = (read_ground_truth(dataset, record) for record in records)
        has_foreground = any(truth.has_foreground for truth in truths)
        raise InputError(explain_missing_people(dataset, split, has_foreground))
    if not records[0].has_parts:
        return metrics.compute_separation()

    names = mapping.map_data(dataset.class_names).target_names if mapping else dataset.class_names
    report: dict[str, Any] = metrics.summarize() | metrics.compute_ap_r()
    report |= metrics.compute_separation() | {"part_accuracy": metrics.compute_part_accuracy()}
    if find_mirror_pairs(names):
        report["side_accuracy"] = metrics.compute_side_accuracy()
    ious = zip(names, metrics.compute_class_ious().tolist(), strict=True)
    report["class_iou"] = {name: None if math.isnan(iou) else iou for name, iou in ious}
    if dataset.single_person:
        report["single_person"] = True
    if baselines:
        report["against"] = Bootstrap(metrics).compute_differences(Bootstrap(baselines[0]))
    if explain:
        report["explain"] = explain_errors([record.id for record in records], metrics.matches)
    return report


def format_evaluation_report(report: dict[str, Any]) -> str:
    tables: dict[tuple[str, ...], list[list[str]]] = {
        ("Metric", "%"): [
            [title, _format_percent(report[key])]
            for key, title in REPORT_TITLES.items()
            if key in report
        ],
        ("Class", "IoU"): [
            [escape_markdown(name), _format_percent(iou)]
            for name, iou in report.get("class_iou", {}).items()
        ],
        ("Metric", "Difference (95% interval)"): [
            [METRIC_TITLES[key], format_interval(interval)]
            for key, interval in report.get("against", {}).items()
        ],
    }
    if explanation := report.get("explain"):
        tables["At overlap 0.5", "Count"] = [
            [key.replace("_", " "), str(explanation[key])]
            for key in ("people", "found", *ERROR_CAUSES)
        ]
        for key, title in RECALL_TITLES.items():
            tables[title, "People", "Recall"] = [
                [f"from {row['from']:,}", str(row["people"]), _format_percent(row["recall"])]
                for row in explanation[key]
            ]
        tables["Worst images", "Causes"] = [
            [
                escape_markdown(id_),
                ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in counts.items()),
            ]
            for id_, counts in explanation["worst_photos"].items()
        ]
    sections = [format_table(header, rows) for header, rows in tables.items() if rows]
    if report.get("single_person"):
        sections.insert(0, "Each image labels one person; the largest predicted one is scored.")
    return "\n\n".join(sections)


def _format_percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
