"""The commands for labeling tools: `mhp import` and `mhp label-studio`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def import_dataset(
    export: Annotated[
        Path, Argument(help="A COCO or Label Studio JSON file, or a whole export's directory.")
    ],
    out: Annotated[Path, Option(help="A new or empty directory for the data set.")],
    images: Annotated[
        Path | None, Option(help="The images' directory; by default, the export's.")
    ] = None,
    val_share: Annotated[
        float, Option(min=0, max=1, help="The validation fraction, if the export has no splits.")
    ] = 0.2,
    seed: Annotated[int, Option(help="The seed of that split.")] = 0,
    person: Annotated[str, Option(help="The category that outlines whole people.")] = "person",
    group: Annotated[str, Option(help="The attribute that names a part's owner.")] = "group_id",
    single_person: Annotated[
        bool, Option("--single-person", help="All parts of an image belong to one person.")
    ] = False,
) -> None:
    """Convert a CVAT, Label Studio or Roboflow export to a data set."""
    from mhp.importing.dataset import Importer

    importer = Importer(export, images, person, group, single_person)
    counts = importer.write_dataset(out, val_share, seed)
    typer.echo(
        f"{out}: {counts['Training']} images for training, {counts['Validation']} for validation"
        + (f", {counts['Testing']} for testing" if counts["Testing"] else "")
        + f"\nparts: {counts['parts']}, with an unknown owner: {counts['unknown_owner']}\n"
        f"images without annotations, which are negative examples: {counts['empty']}\n"
        f"annotations without a polygon or mask: {counts['without_mask']}"
    )
    if counts["superseded"]:
        typer.echo(f"other annotations of the same images, left out: {counts['superseded']}")
    if counts["unknown_owner"] == counts["parts"]:
        typer.echo(
            f"warning: no part has an owner, so this data set alone cannot train a model; outline "
            f"each {person!r}, set the attribute {group!r} (CVAT's Group tool does not), or "
            "import with --single-person",
            err=True,
        )


def write_label_studio_tasks(
    coco: Annotated[Path, Argument(help="The coco.json of `mhp parse --coco`.")],
    out: Annotated[Path, Option(help="A new JSON file for the tasks.")] = Path("tasks.json"),
    image_url: Annotated[
        str, Option(help="The prefix of each image's URL in Label Studio.")
    ] = "/data/local-files/?d=",
) -> None:
    """Convert parsed images to Label Studio tasks, for correction."""
    from mhp.importing.label_studio import write_tasks

    config_path = write_tasks(coco, out, image_url)
    typer.echo(f"create a project with the labeling config {config_path}, and import {out}")
