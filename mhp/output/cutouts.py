"""The cut-out files of one image."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from mhp.core.labels import get_class_indices
from mhp.output.append_log import Record
from mhp.structures.parsing import Parsing


@dataclass(frozen=True)
class CutoutOptions:
    classes: list[str] | None = None  # None keeps every class
    per_class: bool = False  # a file for each class of each person
    full_canvas: bool = False

    def format_variant(self, class_names: tuple[str, ...]) -> str:
        """Identifies these options in the journal. Raises `InputError` for an unknown class."""
        return self._format_suffix(class_names) + "_per_class" * self.per_class

    def write_files(
        self, directory: Path, image_id: str, image: Image.Image, parsing: Parsing
    ) -> list[Record]:
        """Write under `directory`, and return the records for cutouts.json."""
        records = []
        for person in parsing.person_ids:
            for suffix, classes in self._list_files(parsing, person).items():
                if box := parsing.box(person, classes):
                    name = f"cutouts/{image_id}_{person}{suffix}.png"
                    cutout = parsing.cutout(image, person, classes, full_canvas=self.full_canvas)
                    assert cutout is not None
                    (directory / name).parent.mkdir(parents=True, exist_ok=True)
                    cutout.save(directory / name, compress_level=1)
                    offset = [0, 0] if self.full_canvas else list(box[:2])
                    records.append(
                        {"file": name, "image": image_id, "person": person, "classes": classes}
                        | {"offset": offset, "box": list(box)}
                    )
        return records

    def _list_files(self, parsing: Parsing, person: int) -> dict[str, list[str] | None]:
        """The classes of each file, by the suffix of its name."""
        if not self.per_class:
            return {self._format_suffix(parsing.class_names): self.classes}
        labels = np.unique(parsing.parts[parsing.mask(person, self.classes)])
        names = [parsing.class_names[label] for label in labels if label]
        return {f"_{_escape(name)}" + "_canvas" * self.full_canvas: [name] for name in names}

    def _format_suffix(self, class_names: tuple[str, ...]) -> str:
        # Other options give other names, so that they replace no earlier cut-outs.
        labels = sorted(set(get_class_indices(self.classes or [], class_names)))
        suffix = f"_parts{'-'.join(map(str, labels))}" if labels else ""
        return suffix + "_canvas" * self.full_canvas


def _escape(class_name: str) -> str:
    """Percent-encode the characters that some file system forbids, as in `cap/hat`."""
    return re.sub(r'[\x00-\x1f/\\:*?"<>|%]', lambda match: quote(match[0], safe=""), class_name)
