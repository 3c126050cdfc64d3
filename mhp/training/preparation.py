"""Build the training set from `data.root` and the sources file. See `docs/training.md`."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from mhp.core.config import BaseConfig, read_yaml
from mhp.core.discovery import find_images
from mhp.core.errors import InputError
from mhp.core.files import compute_hash
from mhp.core.geometry import get_shape, limit_shape
from mhp.core.image_io import UnreadableImageError, read_image
from mhp.core.labels import check_mirror_pairs
from mhp.core.limits import IGNORE_INDEX
from mhp.core.parallel import map_with_progress
from mhp.data.classes import validate_class_names
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.data.validation import validate_dataset
from mhp.graph.config import SuperpixelConfig
from mhp.graph.targets import GraphStore, Targets
from mhp.serialization.metadata import DEFAULT_HEAD
from mhp.training.mappings import read_mapping
from mhp.training.sources import Heads, Source, TrainingSet


class PrimarySourceConfig(BaseConfig):
    weight: NonNegativeFloat = 1
    scale: PositiveFloat = 1
    mapping: Path | None = None  # relative to the sources file


class SourceConfig(PrimarySourceConfig):
    root: Path  # relative to the parent of `data.root`
    content: Literal["dataset", "unlabeled", "background"] = "dataset"
    single_person: bool = False  # LIP's and ATR's layouts imply it


class SourcesFile(BaseConfig):
    heads: Heads = Field(default_factory=dict)  # by default, one with the classes of `data.root`
    data: PrimarySourceConfig = PrimarySourceConfig()
    sources: list[SourceConfig] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path | None, data_root: Path) -> Self:
        """The file at `path`, with its relative paths resolved. Without one, `data_root` alone."""
        if path is None:
            return cls()
        values = read_yaml(path)
        if isinstance(values, dict) and isinstance(values.get("heads"), str):
            values["heads"] = read_yaml(path.parent / values["heads"])
        file = cls.from_dict(values, path)
        for names in file.heads.values():
            check_mirror_pairs(validate_class_names(list(names), path))
        data, *sources = (
            config.replace(mapping=config.mapping and path.parent / config.mapping)
            for config in (file.data, *file.sources)
        )
        parent = data_root.absolute().parent
        sources = [s.replace(root=parent / s.root.expanduser()) for s in sources]  # type: ignore[attr-defined]
        return file.replace(data=data, sources=sources)

    def list_mapping_files(self) -> list[Path]:
        return [config.mapping for config in (self.data, *self.sources) if config.mapping]


@dataclass(frozen=True)
class TrainingSetBuilder:
    dataset: DatasetIndex  # of `data.root`
    graphs: GraphStore  # of `dataset`
    input_size: int
    superpixels: SuperpixelConfig

    def build(self, file: SourcesFile, output_directory: Path) -> TrainingSet:
        """Also writes the graphs of the sources that `file` lists."""
        heads = file.heads or {DEFAULT_HEAD: self.dataset.class_names}

        def create_source(
            config: PrimarySourceConfig, dataset: DatasetIndex, graphs: GraphStore
        ) -> Source:
            has_parts = any(record.has_parts for record in dataset.splits["train"])
            class_names = dataset.class_names if has_parts else dataset.class_names[:1]
            candidates, constraints = read_mapping(config.mapping, class_names, heads)
            return Source(
                name=dataset.root.name,
                root=dataset.root,
                graphs=graphs,
                weight=config.weight,
                scale=config.scale,
                records=dataset.splits["train"],
                candidates=candidates,
                constraints=constraints,
                single_person=dataset.single_person,
            )

        sources = [create_source(file.data, self.dataset, self.graphs)]
        tune = sources[0].replace(records=self.dataset.splits["tune"], weight=0)
        for index, config in enumerate(file.sources):
            dataset = _index_source(config)
            graphs = GraphStore(*[output_directory / str(index)] * 2)
            source = create_source(config, dataset, graphs)
            sources.append(self._write_graphs(source, dataset, config.content == "background"))
        sources = [source for source in sources if source.weight]
        if not any(source.records for source in sources):
            raise InputError("sources: no source has both labels and a positive weight")
        return TrainingSet(heads=heads, sources=sources, tune=tune)

    @cached_property
    def _held_out_hashes(self) -> set[str]:
        splits = (records for split, records in self.dataset.splits.items() if split != "train")
        paths = (self.dataset.root / r.image for rs in splits for r in rs if not r.read_error)
        return {compute_hash([path]) for path in paths}

    def _write_graphs(self, source: Source, dataset: DatasetIndex, is_background: bool) -> Source:
        """Returns `source` without unreadable images, and without those that are held out."""
        held_out_hashes = self._held_out_hashes

        def write_graph(record: ImageRecord) -> ImageRecord | None:
            try:
                image = read_image(source.root / record.image)
            except UnreadableImageError as error:
                print(f"unreadable: {error}", file=sys.stderr)
                return None
            if (image_hash := compute_hash([source.root / record.image])) in held_out_hashes:
                return None
            record = replace(record, digest=record.digest or image_hash)
            nodes = source.graphs.create_superpixels(
                record, image, self.input_size, self.superpixels
            )
            if record.masks:
                truth = read_ground_truth(dataset, record)
                if not truth.has_parts:
                    any_part = len(next(iter(source.candidates.values()))) - 1
                    truth = truth.relabel(np.array([0, *[any_part] * 254, 255], np.uint8))
                targets = Targets.from_ground_truth(truth, nodes, self.input_size)
            else:
                shape = limit_shape(get_shape(image), self.input_size)
                labels = np.full(shape, 0 if is_background else IGNORE_INDEX, np.uint8)
                targets = Targets.from_maps(labels, labels, nodes)
            targets = targets.mask_bystanders() if source.single_person else targets
            source.graphs.write_targets(record, targets)
            return record

        records = list(filter(None, map_with_progress(write_graph, source.records, source.name)))
        print(f"{source.name}: training on {len(records)} of {len(source.records)} images")
        return source.replace(
            records=[record for record in records if record.masks or is_background],
            unlabeled_records=[record for record in records if not (record.masks or is_background)],
        )


def _index_source(config: SourceConfig) -> DatasetIndex:
    root = config.root
    if config.content == "dataset":
        report = validate_dataset(root, require_people=False)
        if report.errors:
            raise InputError(report.errors[0])
        dataset = report.dataset
        dataset.single_person |= config.single_person
    else:
        names = [file.name.as_posix() for file in find_images([root])]
        dataset = DatasetIndex(root, ("background",), {"train": [ImageRecord(n, n) for n in names]})
    if not dataset.splits.get("train"):
        raise InputError(f"{root}: no training images")
    return dataset
