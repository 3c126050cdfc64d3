"""The file of `mhp evaluate --mapping`, which maps two class lists to common classes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mhp.core.config import BaseConfig, read_yaml
from mhp.core.errors import InputError
from mhp.core.labels import LabelMapping

Section = Literal["data", "predictions"]


class MappingConfig(BaseConfig):
    """Each section lists its classes by common name. An unlisted class keeps its name."""

    data: dict[str, list[str] | str] = {}  # noqa: RUF012
    predictions: dict[str, list[str] | str] = {}  # noqa: RUF012


@dataclass(frozen=True)
class MappingFile:
    path: Path
    config: MappingConfig

    @classmethod
    def read(cls, path: Path) -> "MappingFile":
        return cls(path, MappingConfig.from_dict(read_yaml(path), path))

    def map_data(self, class_names: tuple[str, ...]) -> LabelMapping:
        """The targets are the common classes. Classes under `ignore` have no target."""
        new_names = self._rename_classes("data", class_names)
        targets = tuple(name for name in dict.fromkeys(new_names) if name != "ignore")
        return _build_mapping(class_names, new_names, targets)

    def map_predictions(
        self, class_names: tuple[str, ...], targets: tuple[str, ...]
    ) -> LabelMapping:
        new_names = self._rename_classes("predictions", class_names)
        if unmatched := [name for name in targets if name not in new_names]:
            raise InputError(
                f"{self.path}: the data's {', '.join(unmatched)} have no counterpart; "
                "under data, list them by another name or by ignore"
            )
        mapping = _build_mapping(class_names, new_names, targets)
        if unmatched := mapping.get_unmapped_sources():
            raise InputError(
                f"{self.path}: predictions: {', '.join(unmatched)} have no counterpart; "
                "list them by another name or by background"
            )
        return mapping

    def _rename_classes(self, section: Section, class_names: tuple[str, ...]) -> list[str]:
        new_names: dict[str, str] = {}
        for target, sources in getattr(self.config, section).items():
            for name in [sources] if isinstance(sources, str) else sources:
                if name not in class_names:
                    raise InputError(
                        f"{self.path}: {section}: {name!r} is no class of the {section}"
                    )
                if new_names.setdefault(name, target) != target:
                    raise InputError(f"{self.path}: {section}: {name!r} is listed twice")
        return ["background", *(new_names.get(name, name) for name in class_names[1:])]


def _build_mapping(
    class_names: tuple[str, ...], new_names: list[str], targets: tuple[str, ...]
) -> LabelMapping:
    return replace(LabelMapping.from_groups(new_names, targets, {}), source_names=class_names)
