"""A detector's COCO results, grouped by the images of a split."""

from dataclasses import dataclass
from pathlib import Path

from mhp.core.errors import InputError
from mhp.core.limits import MAX_PERSONS
from mhp.data.layouts import ImageRecord
from mhp.formats.coco import Region, read_coco

PERSON_CATEGORY = 1  # in COCO


class Detection(Region):
    score: float


@dataclass(frozen=True)
class Detections:
    path: Path
    by_image: dict[str, list[Detection]]  # people only, by descending score
    has_masks: bool

    @classmethod
    def read(cls, path: Path, records: list[ImageRecord]) -> "Detections":
        """Entries for the images of other splits are ignored."""
        by_image: dict[str, list[Detection]] = {record.id: [] for record in records}
        # COCO's ids are numbers, so 7 can stand for the image 0007.
        numbers = {_to_coco_id(id_): id_ for id_ in by_image}
        ids = (numbers if len(numbers) == len(by_image) else {}) | {id_: id_ for id_ in by_image}
        entries = sorted(read_coco(path, list[Detection]), key=lambda entry: -entry.score)
        people = [e for e in entries if e.category_id == PERSON_CATEGORY and e.image_id in ids]
        if entries and records and not people:
            raise InputError(
                f"{path}: no entry has category_id {PERSON_CATEGORY} and the image_id of a "
                f"scored image, such as {records[0].id!r}"
            )
        has_masks = all(entry.segmentation is not None for entry in people)
        for entry in people:
            if not has_masks and len(entry.bbox or []) != 4:
                raise InputError(f"{path}: an entry for {entry.image_id} has no bbox")
            by_image[ids[entry.image_id]].append(entry)
        return cls(path, by_image, has_masks)

    def select(self, record: ImageRecord, min_score: float) -> list[Detection]:
        entries = self.by_image[record.id][:MAX_PERSONS]
        return [entry for entry in entries if entry.score >= min_score]


def _to_coco_id(id_: str) -> str:
    digits = id_.replace("_", "")
    return str(int(digits)) if digits.isdecimal() else id_
