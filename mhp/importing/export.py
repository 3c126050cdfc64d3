"""The content of an annotation export, and the conventions of the tools that write it."""

from collections import defaultdict
from typing import Any

import numpy as np
from pydantic import ConfigDict

from mhp.core.geometry import Shape
from mhp.formats.brush import decode_brush
from mhp.formats.coco import JsonObject, Region


class ImageEntry(JsonObject):
    id: str
    file_name: str
    path: str | None = None  # Label Studio's brush export has the image's whole URL only here
    width: int | None = None
    height: int | None = None


class Category(JsonObject):
    id: int
    name: str
    supercategory: str | None = None


class Annotation(Region):
    model_config = ConfigDict(extra="allow")
    iscrowd: bool | None = None
    attributes: dict[str, Any] | None = None
    label_studio_brush: bytes | None = None  # not in COCO; replaces `segmentation`

    def get_group(self, attribute: str) -> str | None:
        """CVAT writes 0, or an empty string, for a shape that is in no group."""
        value = (self.attributes or {}).get(attribute, (self.model_extra or {}).get(attribute))
        is_whole_number = isinstance(value, float) and value.is_integer()
        text = str(int(value) if is_whole_number else value or "").strip()  # type: ignore[arg-type]
        return None if text in ("", "0") else text

    def decode_mask(self, shape: Shape) -> np.ndarray:
        if self.label_studio_brush:
            return decode_brush(self.label_studio_brush, shape)
        return super().decode_mask(shape)


class Export(JsonObject):
    images: list[ImageEntry]
    categories: list[Category]
    annotations: list[Annotation]
    info: Any = None
    licenses: Any = None

    @property
    def is_label_studio(self) -> bool:
        """Its coordinates are relative to the displayed image, whatever size it declares."""
        return self._contributor.startswith("Label Studio")

    @property
    def is_label_studio_brush(self) -> bool:
        """It has one annotation for each connected component of a brush region."""
        return self._contributor == "Label Studio Converter"

    @property
    def _contributor(self) -> str:
        return str(self.info.get("contributor")) if isinstance(self.info, dict) else ""

    def is_crowd(self, annotation: Annotation) -> bool:
        """CVAT and its Datumaro library set `iscrowd` for every run-length mask."""
        is_datumaro = self.licenses == [{"name": "", "id": 0, "url": ""}]
        is_cvat = is_datumaro or "occluded" in (annotation.attributes or {})
        return bool(annotation.iscrowd) and not is_cvat

    def get_category_names(self) -> dict[int, str]:
        """By ascending id, without the unused parent category that Roboflow adds."""
        used_ids = {annotation.category_id for annotation in self.annotations}
        parents = {category.supercategory for category in self.categories}
        return {
            category.id: " ".join(category.name.split()) or f"class {category.id}"
            for category in sorted(self.categories, key=lambda category: category.id)
            if category.id in used_ids
            or not (category.supercategory == "none" and category.name in parents)
        }

    def group_annotations(self) -> dict[str, list[Annotation]]:
        """By image id. Raises `ValueError` for an id that is repeated or undefined."""
        image_ids = {image.id for image in self.images}
        category_ids = {category.id for category in self.categories}
        if len(image_ids) < len(self.images) or len(category_ids) < len(self.categories):
            raise ValueError("two images or two categories have the same id")
        annotations = defaultdict(list)
        for index, annotation in enumerate(self.annotations):
            if annotation.image_id not in image_ids or annotation.category_id not in category_ids:
                raise ValueError(f"annotations.{index}: unknown image or category")
            annotations[annotation.image_id].append(annotation)
        return annotations
