"""A data set's statistics and validation report, as Markdown and as Fig. 2."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mhp.core.image_io import write_png
from mhp.data.layouts import ImageRecord
from mhp.data.validation import ValidationReport
from mhp.visualization.bar_chart import draw_bar_chart, join_charts
from mhp.visualization.markdown import escape_markdown, format_table

HISTOGRAM_TITLES = {
    "photos_by_people": "Images with this many people",
    "people_by_class": "People with this class",
    "people_by_height": "People of this height, in pixels",
    "photos_by_box_iou": "Images with this mean box IoU, in %",
}
Summary = dict[str, Any]  # from `StatisticsAccumulator.summarize`


def format_statistics(summaries: dict[str, Summary]) -> str:
    """Tables with one column for each split."""
    splits = list(summaries.values())
    ious = [split["mean_box_iou"] for split in splits]
    totals = [
        ["Images", *(str(split["images"]) for split in splits)],
        ["People", *(str(split["persons"]) for split in splits)],
        ["Mean box IoU", *("-" if iou is None else f"{iou:.2f}%" for iou in ious)],
    ]
    for key, noun in (("photo_size", "image"), ("person_size", "person")):
        for statistic in ("smallest", "mean", "largest"):
            sizes = [split[key] for split in splits]
            cells = ("{}x{}".format(*size[statistic]) if size else "-" for size in sizes)
            totals.append([f"{statistic.capitalize()} {noun}", *cells])

    tables = {"": totals}
    for key, title in HISTOGRAM_TITLES.items():
        tables[title] = [
            [escape_markdown(label), *(str(split[key].get(label, 0)) for split in splits)]
            for label in _list_bins(splits, key)
        ]
    return "\n\n".join(format_table([title, *summaries], rows) for title, rows in tables.items())


def format_validation_report(report: ValidationReport) -> str:
    lists = {
        "Classes that swap in a mirrored image": [" <-> ".join(p) for p in report.mirror_pairs],
        "Errors": report.errors,
        "Unreadable images, skipped in training and scored as missed": report.unreadable,
        "Rotated images whose masks fit both orientations": report.unclear_rotation,
    }
    sections = ["\n  ".join([f"{title}:", *lines]) for title, lines in lists.items() if lines]
    if report.dataset.single_person:
        sections.insert(0, "Each image labels one person; bystanders are labeled as background.")
    return "\n\n".join([format_statistics(report.statistics), *sections])


def format_unreadable_note(records: list[ImageRecord]) -> str:
    """A sentence that names the unreadable images in `records`; empty if there are none."""
    names = ", ".join(escape_markdown(record.image) for record in records if record.read_error)
    return names and f"These images are unreadable, and their people count as missed: {names}."


def draw_statistics(path: Path, summaries: dict[str, Summary]) -> None:
    splits = {name: summary for name, summary in summaries.items() if summary["persons"]}
    charts = []
    for key, title in HISTOGRAM_TITLES.items():
        labels = _list_bins(splits.values(), key)
        series = {name: [s[key].get(label, 0) for label in labels] for name, s in splits.items()}
        charts.append(draw_bar_chart(title, labels, series))
    write_png(path, np.asarray(join_charts(charts)))


def _list_bins(summaries: Iterable[Summary], key: str) -> list[str]:
    """The union of the splits' bins for the histogram `key`, in ascending order."""
    labels = list(dict.fromkeys(label for summary in summaries for label in summary[key]))
    if key == "people_by_class":
        return labels
    return sorted(labels, key=lambda label: int(label.partition("-")[0]))
