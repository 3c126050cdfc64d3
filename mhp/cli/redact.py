"""The `mhp redact` command."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from mhp.core.errors import InputError

KEEP_POINT_PATTERN = re.compile(r"(\d+(?:\.\d+)?),(\d+(?:\.\d+)?)(?:@(\d+))?")


def redact_inputs(
    inputs: Annotated[
        list[Path], Argument(help="Images, videos, or directories to search recursively.")
    ],
    out: Annotated[Path, Option(help="The directory for the copies.")] = Path("redacted"),
    style: Annotated[Literal["blur", "pixelate", "fill"], Option(help="How to hide.")] = "blur",
    classes: Annotated[
        list[str] | None,
        Option(help="Hide these classes instead of heads, such as face,hair, or all."),
    ] = None,
    keep_at: Annotated[
        list[str] | None,
        Option(
            metavar="X,Y[@FRAME]",
            help="Spare the person at this pixel. Frames count from 0. May be repeated.",
        ),
    ] = None,
    model: Annotated[str, Option(help="A bundled model's name, or a model file.")] = "body",
    quality: Annotated[
        Literal["fast", "balanced", "best"], Option(help="A lower quality misses more heads.")
    ] = "best",
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Write copies of images and videos with the heads hidden, and without metadata."""
    from mhp.core.discovery import format_skipped, resolve_parent, scan_inputs
    from mhp.core.image_io import IMAGE_SUFFIXES
    from mhp.inference.parser import Parser
    from mhp.redaction.directory import redact_files
    from mhp.redaction.redactor import KeepPoint, Redactor
    from mhp.video.containers import VIDEO_SUFFIXES

    points = [KeepPoint(*_parse_keep_point(text)) for text in keep_at or []]
    scan = scan_inputs(inputs, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
    files, directory = scan.files, out.resolve()
    if any(path.resolve() in directory.parents for path in inputs):  # skip the earlier copies
        files = [file for file in files if directory not in resolve_parent(file.path).parents]
    if points and len(files) > 1:
        raise InputError(f"--keep-at needs one input, not {len(files)}: it would spare others")
    class_names = [name.strip() for names in classes or [] for name in names.split(",")]
    redactor = Redactor(Parser.load(model, device, quality=quality), class_names, style)
    summary = redact_files(redactor, files, out, points)

    for line in [*(f"error: {error}" for error in scan.errors), *format_skipped(scan.skipped)]:
        typer.echo(line, err=True)
    for path in summary.unchanged_paths:
        typer.echo(f"found nothing to hide in {path}", err=True)
    typer.echo(f"copies: {summary.file_count}, in {out}; check each one before you publish it")
    if failure_count := len(files) - summary.file_count:
        raise InputError(f"{failure_count} of {len(files)} files could not be redacted")
    if scan.errors:
        raise typer.Exit(1)


def _parse_keep_point(text: str) -> tuple[float, float, int]:
    if not (match := KEEP_POINT_PATTERN.fullmatch(text.replace(" ", ""))):
        raise InputError(f"--keep-at is {text!r}; expected X,Y or X,Y@FRAME, such as 120,80@0")
    return float(match[1]), float(match[2]), int(match[3] or 0)
