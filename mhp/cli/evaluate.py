"""The `mhp evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def evaluate_predictions(
    predictions: Annotated[Path, Argument(help="A directory in the MHP challenge's format.")],
    data: Annotated[Path, Option(help="The data set's directory.")],
    split: Annotated[str, Option(help="train, val or test.")] = "val",
    against: Annotated[
        Path | None, Option(help="Other predictions: give each difference a 95% interval.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Report the causes of errors, and recall by size.")
    ] = False,
    mapping: Annotated[
        Path | None, Option(help="A YAML file that maps both class lists to common classes.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score predictions against a data set's labels."""
    from mhp.evaluation.report import build_evaluation_report, format_evaluation_report

    report = build_evaluation_report(predictions, data, split, against, explain, mapping)
    typer.echo(json.dumps(report, indent=1) if as_json else format_evaluation_report(report))
