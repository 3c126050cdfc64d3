"""The `mhp inspect` command."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mhp.core.errors import InputError


def inspect_dataset(
    root: Annotated[Path, Argument(help="The data set's directory.")],
    plot: Annotated[Path | None, Option(help="Draw the statistics into this PNG file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print a data set's statistics, and list all its errors."""
    from mhp.data.validation import validate_dataset
    from mhp.visualization.statistics import draw_statistics, format_validation_report

    report = validate_dataset(root)
    typer.echo(
        json.dumps(report.to_dict(), indent=1) if as_json else format_validation_report(report)
    )
    if plot:
        draw_statistics(plot, report.statistics)
    if report.errors:
        raise InputError(f"{root}: errors to fix before training: {len(report.errors)}")
