"""The `mhp` command. Each command imports what it needs, so that `--help` is instant."""

from typing import Annotated

import typer
from typer import Option

from mhp.cli.evaluate import evaluate_predictions
from mhp.cli.import_ import import_dataset, write_label_studio_tasks
from mhp.cli.inspect import inspect_dataset
from mhp.cli.model import export_onnx, list_label_sets
from mhp.cli.parse import parse_inputs
from mhp.cli.redact import redact_inputs
from mhp.core.errors import exit_on_input_error

app = typer.Typer(
    help="Multi-human parsing: which person and which body part each pixel shows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        typer.echo(f"mhp {version('mhp')}")
        raise typer.Exit


@app.callback()
def accept_global_options(
    version: Annotated[
        bool, Option("--version", callback=print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command("parse")(parse_inputs)
app.command("redact")(redact_inputs)
app.command("evaluate")(evaluate_predictions)
app.command("inspect")(inspect_dataset)
app.command("import")(import_dataset)
app.command("labels")(list_label_sets)
app.command("export")(export_onnx)
app.command("label-studio")(write_label_studio_tasks)


def main() -> None:
    with exit_on_input_error():
        app()
