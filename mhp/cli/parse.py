"""The `mhp parse` command."""

import gc
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from mhp.core.errors import InputError


def parse_inputs(
    inputs: Annotated[
        list[Path], Argument(help="Images, videos, or directories to search recursively.")
    ],
    out: Annotated[Path, Option(help="The output directory.")] = Path("parsed"),
    model: Annotated[str, Option(help="A bundled model's name, or a model file.")] = "body",
    labels: Annotated[
        str | None, Option(help="One of the model's label sets, such as clothes or lip.")
    ] = None,
    quality: Annotated[
        Literal["fast", "balanced", "best"], Option(help="Trades speed for accuracy.")
    ] = "balanced",
    min_score: Annotated[
        float | None, Option(help="Keep only people with at least this score, from 0 to 1.")
    ] = None,
    min_area: Annotated[
        int | None, Option(min=1, help="Keep only people of at least this many pixels.")
    ] = None,
    point: Annotated[
        str | None, Option(metavar="X,Y", help="Keep only the person at this pixel.")
    ] = None,
    top: Annotated[int | None, Option(min=1, help="Keep this many people, by score.")] = None,
    largest: Annotated[int | None, Option(min=1, help="Keep this many people, by area.")] = None,
    overlays: Annotated[bool, Option(help="Draw the parts and people of each image.")] = True,
    cutouts: Annotated[bool, Option("--cutouts", help="Cut out each person as a PNG.")] = False,
    classes: Annotated[
        list[str] | None, Option(help="Cut out only these classes, such as head,torso.")
    ] = None,
    per_class: Annotated[
        bool, Option("--per-class", help="Cut out each garment or part as a separate file.")
    ] = False,
    full_canvas: Annotated[
        bool, Option("--full-canvas", help="Give cut-outs the size of the image.")
    ] = False,
    coco: Annotated[bool, Option("--coco", help="Also write coco.json.")] = False,
    device: Annotated[str, Option(help="auto, cpu, mps, cuda or cuda:N.")] = "auto",
) -> None:
    """Find the people in images and videos, and their parts."""
    cutout_flags = {"--classes": classes, "--per-class": per_class, "--full-canvas": full_canvas}
    for flag, value in cutout_flags.items():
        if value and not cutouts:
            raise InputError(f"{flag} applies to cut-outs; add --cutouts")

    # Imports create many long-lived objects, which the cycle collector would scan repeatedly.
    gc.disable()
    try:
        from mhp.core.discovery import format_skipped, scan_inputs
        from mhp.core.image_io import IMAGE_SUFFIXES
        from mhp.structures.selection import PersonFilter
        from mhp.video.containers import VIDEO_SUFFIXES

        person_filter = PersonFilter(None, min_area, _parse_point(point), top, largest)
        scan = scan_inputs(inputs, IMAGE_SUFFIXES | VIDEO_SUFFIXES)

        from mhp.inference.parser import Parser
        from mhp.output.cutouts import CutoutOptions
        from mhp.output.directory import OutputDirectory

        parser = Parser.load(model, device, labels=labels, quality=quality, min_score=min_score)
        gc.freeze()
    finally:
        gc.enable()

    class_names = [name.strip() for names in classes or [] for name in names.split(",")] or None
    cutout_options = CutoutOptions(class_names, per_class, full_canvas) if cutouts else None
    directory = OutputDirectory(out, parser, overlays, cutout_options, coco, person_filter)
    summary = directory.add(scan.files)

    for error in scan.errors:
        summary.report_error(error)
    skipped = scan.skipped | {"later pages or frames of files": summary.multi_frame_paths}
    if cutouts or coco:
        skipped["--cutouts and --coco for videos"] = summary.video_paths
    for line in format_skipped({kind: paths for kind, paths in skipped.items() if paths}):
        typer.echo(line, err=True)
    video_count = len(summary.video_paths)
    counts = f"images: {summary.image_count}" + (f", videos: {video_count}" if video_count else "")
    typer.echo(f"{counts}, people: {summary.person_count}, results in {out}")
    if failure_count := len(scan.files) - summary.image_count - video_count:
        has_videos = any(file.path.suffix.lower() in VIDEO_SUFFIXES for file in scan.files)
        noun = "files" if has_videos else "images"
        raise InputError(f"{failure_count} of {len(scan.files)} {noun} could not be parsed")
    if summary.error_count:
        raise typer.Exit(1)


def _parse_point(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--point is {text!r}; expected X,Y in pixels, such as 120,80") from None
    return x, y
