"""Write an annotation export as a data set in the CIHP layout."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from mhp.core.errors import InputError
from mhp.core.files import compute_hash
from mhp.core.geometry import Shape
from mhp.core.image_io import apply_exif_orientation, read_header
from mhp.core.parallel import map_with_progress
from mhp.data.classes import validate_class_names, write_classes
from mhp.data.layouts import write_cihp_labels
from mhp.data.listing import list_directory, normalize_name
from mhp.importing.export import Annotation
from mhp.importing.rasterization import Outline, assign_owners, may_split_person, rasterize_outlines
from mhp.importing.sources import Source, SourceImage, find_annotation_files, read_source


@dataclass(frozen=True)
class Importer:
    export_path: Path
    image_directory: Path | None
    person_category: str
    group_attribute: str
    single_person: bool  # all parts of an image belong to one person

    def write_dataset(self, output_directory: Path, val_fraction: float, seed: int) -> Counter[str]:
        """Returns the counts that `mhp import` prints. Nothing is left after an error."""
        if output_directory.is_file() or list_directory(output_directory):
            raise InputError(f"{output_directory}: is not empty; choose another --out")
        sources = [
            read_source(path, self.image_directory, self.group_attribute)
            for path in find_annotation_files(self.export_path)
        ]
        class_names = self._collect_class_names(sources)
        items = [(source, image) for source in sources for image in source.images]
        paths = [image.path for _, image in items]
        if len(sources) > 1 and {source.split for source in sources} - {None, "Training"}:
            splits = [source.split or "Training" for source, _ in items]
        else:
            splits = _draw_splits(paths, val_fraction, seed)
        ids = _make_unique_ids(paths)

        with _create_atomically(output_directory) as root:

            def write_image(index: int) -> Counter[str]:
                (source, image), directory = items[index], root / splits[index]
                try:
                    parts, persons, counts = self._rasterize_image(source, image, class_names)
                except ValueError as error:
                    raise InputError(f"{source.path}: {image.entry.file_name}: {error}") from None
                write_cihp_labels(directory, ids[index], parts, persons)
                shutil.copyfile(
                    image.path, directory / "Images" / f"{ids[index]}{image.path.suffix}"
                )
                return counts

            totals = Counter(splits) + Counter(superseded=sum(s.superseded_count for s in sources))
            totals = sum(map_with_progress(write_image, list(range(len(items))), "import"), totals)
            if not totals["parts"]:
                raise InputError(
                    f"{self.export_path}: no part has a polygon or a mask; Label Studio's COCO "
                    "export omits brush regions, and CVAT's merges grouped shapes"
                )
            write_classes(root / "classes.txt", class_names)
        return totals

    def _collect_class_names(self, sources: list[Source]) -> tuple[str, ...]:
        names = dict.fromkeys(name for source in sources for name in source.category_names.values())
        excluded = ("background", self.person_category.casefold())
        part_names = [name for name in names if name.casefold() not in excluded]
        if not part_names:
            raise InputError(
                f"{self.export_path}: labels no category of parts; Parsing R-CNN's data needs no "
                "import, so give its directory to `mhp inspect`"
                if any("parsing" in (a.model_extra or {}) for a in sources[0].export.annotations)
                else f"{self.export_path}: has no category besides {self.person_category!r}; "
                "label the parts of each person, and submit the annotations"
            )
        return validate_class_names(["background", *part_names], self.export_path)

    def _rasterize_image(
        self, source: Source, image: SourceImage, class_names: tuple[str, ...]
    ) -> tuple[np.ndarray, np.ndarray, Counter[str]]:
        """The part map and person map of the displayed image, and counts for the summary."""
        stored, orientation = read_header(image.path)
        displayed = (stored[1], stored[0]) if orientation > 4 else stored
        declared = image.entry.height or displayed[0], image.entry.width or displayed[1]
        if declared not in (stored, displayed):
            raise ValueError(
                f"labeled at {declared[1]}x{declared[0]}, but {image.path} is "
                f"{displayed[1]}x{displayed[0]}; give --images with the files that were labeled"
            )
        shape = displayed if source.export.is_label_studio else declared
        outlines = []
        for annotation in image.annotations:
            name = source.category_names[annotation.category_id]
            if name.casefold() == "background":
                continue
            label = (
                None
                if name.casefold() == self.person_category.casefold()
                else class_names.index(name)
            )
            group = "1" if self.single_person else annotation.get_group(self.group_attribute)
            is_crowd = not group and source.export.is_crowd(annotation)
            outlines.append(
                Outline(label, group, *_find_pixels(annotation, declared, shape), is_crowd)
            )
        owners = assign_owners(outlines, shape)
        is_brush = source.export.is_label_studio_brush and not self.single_person
        if is_brush and may_split_person(outlines, owners, class_names):
            raise ValueError(
                "two person outlines may be one person, because Label Studio's brush export to "
                "COCO splits regions into their components; export as JSON and import that"
            )
        parts, persons = rasterize_outlines(outlines, owners, shape)
        if shape != displayed:
            parts, persons = (
                np.asarray(apply_exif_orientation(Image.fromarray(labels), orientation))
                for labels in (parts, persons)
            )
        part_owners = [owner for o, owner in zip(outlines, owners, strict=True) if o.is_part]
        counts = Counter(
            parts=len(part_owners),
            unknown_owner=part_owners.count(None),
            empty=not parts.any(),
            without_mask=sum(outline.is_box for outline in outlines),
        )
        return parts, persons, counts


def _find_pixels(annotation: Annotation, declared: Shape, shape: Shape) -> tuple[np.ndarray, bool]:
    """The flat indices in `shape` of the mask or else of the box, and whether it is the box."""
    if shape != declared and isinstance(annotation.segmentation, list):
        scales = shape[1] / declared[1], shape[0] / declared[0]
        polygons = [[v * scales[i % 2] for i, v in enumerate(p)] for p in annotation.segmentation]
        annotation = annotation.model_copy(update={"segmentation": polygons})
    pixels = np.flatnonzero(annotation.decode_mask(shape))
    if len(pixels):
        return pixels, False
    mask = np.zeros(shape, bool)
    if len(annotation.bbox or []) == 4:  # Label Studio scales boxes by the displayed size
        x, y, width, height = annotation.bbox or []
        left, top, right, bottom = (max(0, round(v)) for v in (x, y, x + width, y + height))
        mask[top:bottom, left:right] = True
    return np.flatnonzero(mask), True


def _draw_splits(paths: list[Path], val_fraction: float, seed: int) -> list[str]:
    """Copies of an image stay in one split, and so do Roboflow's variants, `NAME.rf.HASH.jpg`."""
    keys = [
        compute_hash([str(seed), path.name.partition(".rf.")[0] if ".rf." in path.name else path])
        for path in paths
    ]
    shuffled = sorted(set(keys))
    held_out = set(shuffled[: round(val_fraction * len(shuffled))])
    return ["Validation" if key in held_out else "Training" for key in keys]


def _make_unique_ids(paths: list[Path]) -> list[str]:
    """The stems, with `~2`, `~3`, ... where a case-insensitive file system would confuse them."""
    ids, used_ids, attempts = [], set(), Counter[str]()
    for stem in (normalize_name(path.stem) for path in paths):
        id_ = stem
        while id_.casefold() in used_ids:
            attempts[stem.casefold()] += 1
            id_ = f"{stem}~{attempts[stem.casefold()] + 1}"
        used_ids.add(id_.casefold())
        ids.append(id_)
    return ids


@contextmanager
def _create_atomically(directory: Path) -> Iterator[Path]:
    """Yield a staging directory, whose content moves to `directory` if no error is raised."""
    exists = directory.is_dir()  # it may be the working directory, a link or a mount point
    directory.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=directory if exists else directory.parent) as temporary:
        staging_directory = Path(temporary) / "data"
        yield staging_directory
        if exists:
            for entry in list_directory(staging_directory):
                entry.replace(directory / entry.name)
        else:
            staging_directory.replace(directory)
