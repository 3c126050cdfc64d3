"""The paper's Table 2, with a control row and an interval for each step."""

from typing import Any, NamedTuple

from mhp.evaluation.bootstrap import INTERVAL_NOTE, Bootstrap, format_interval
from mhp.evaluation.metrics import METRIC_TITLES, SummaryMetrics
from mhp.experiments.reports import Table


class Row(NamedTuple):
    title: str
    baseline: str | None  # the row from which its difference is reported


TRAINING_ROWS = {
    "l2": Row("Baseline L2", None),
    "l2_longer": Row("Baseline L2, trained longer (control)", "l2"),
    "gan": Row("+ L_GAN", "l2_longer"),
}


def list_rows(final_run: str) -> dict[str, Row]:
    """`final_run` is the training run that the refined rows use. It may be a user's."""
    return TRAINING_ROWS | {
        final_run: TRAINING_ROWS.get(final_run, Row(f"+ {final_run}", "l2_longer")),
        "refine_no_pam": Row("+ Refine, w/o PAM", final_run),
        "single_pass": Row("+ Refine", "refine_no_pam"),
        "gt_count": Row("w/ GT Person Number", "single_pass"),
        "gt_affinity": Row("w/ GT Affinity", "single_pass"),
        "gt_parts": Row("w/ GT Global Seg.", "single_pass"),
        "refine": Row("Exported model, as in mhp parse", "single_pass"),
    }


def compute_differences(rows: dict[str, Row], metrics: dict[str, SummaryMetrics]) -> dict[str, Any]:
    resampled = {name: Bootstrap(row_metrics) for name, row_metrics in metrics.items()}
    return {
        name: resampled[name].compute_differences(resampled[baseline])
        for name in metrics
        if (baseline := rows[name].baseline)
    }


def build_sections(
    rows: dict[str, Row], metrics: dict[str, Any], differences: dict[str, Any], image_count: int
) -> list[str | Table]:
    if not metrics:
        return ["The data set has no labeled validation split, so nothing is scored."]
    values = [
        [rows[name].title, *(f"{row[key]:.2f}" for key in METRIC_TITLES)]
        for name, row in metrics.items()
    ]
    intervals = [
        [f"{name} - {rows[name].baseline}", *(format_interval(row[key]) for key in METRIC_TITLES)]
        for name, row in differences.items()
    ]
    return [
        f"In percent, on the {image_count} images of the validation split.",
        Table(["MH-Parser", *METRIC_TITLES.values()], values),
        INTERVAL_NOTE,
        Table(["Rows", *METRIC_TITLES.values()], intervals),
    ]
