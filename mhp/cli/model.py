"""The commands `mhp labels` and `mhp export`, which read a model file."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mhp.core.errors import InputError

ModelOption = Annotated[str, Option(help="body, clothes or a model file.")]


def list_label_sets(
    name: Annotated[str | None, Argument(help="List only this label set.")] = None,
    model: ModelOption = "body",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List a model's label sets, with the id of each class."""
    from mhp.serialization.model_file import ModelFile, find_model

    metadata = ModelFile.read(find_model(model)).metadata
    classes = {
        n: metadata.get_label_set(n).classes for n in ([name] if name else metadata.label_sets)
    }
    lines = [
        f"{label_set}: {', '.join(f'{index} {name}' for index, name in enumerate(names))}"
        for label_set, names in classes.items()
    ]
    typer.echo(json.dumps(classes, indent=1) if as_json else "\n".join(lines))


def export_onnx(
    path: Annotated[Path | None, Argument(help="By default, the model's name with .onnx.")] = None,
    onnx: Annotated[bool, Option("--onnx", help="Write ONNX, the only format.")] = True,
    model: ModelOption = "body",
) -> None:
    """Write a standalone ONNX file, which plain ONNX Runtime runs at any image size."""
    from mhp.backends.standalone import build_standalone_model
    from mhp.core.files import write_bytes
    from mhp.serialization.model_file import ModelFile, find_model

    source = find_model(model)
    path = path or Path(source.with_suffix(".onnx").name)
    if path.exists():
        raise InputError(f"{path}: exists; delete it or name another file")
    write_bytes(path, build_standalone_model(ModelFile.read(source)).SerializeToString())
    typer.echo(f"wrote {path}")
