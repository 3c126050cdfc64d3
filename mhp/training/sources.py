"""The training set: weighted sources, each with the meaning of its labels for every head."""

import json
from pathlib import Path
from typing import Self

import numpy as np

from mhp.core.config import BaseConfig
from mhp.core.files import compute_hash, read_text, write_json
from mhp.data.layouts import ImageRecord
from mhp.graph.targets import GraphStore

INDEX_FILE = "index.json"
LABEL_COUNT = 256

Heads = dict[str, tuple[str, ...]]
Candidates = dict[str, list[list[int]]]  # by head and label: the classes that the label allows


class Source(BaseConfig):
    name: str
    root: Path
    graphs: GraphStore
    weight: float  # relative sampling probability
    scale: float = 1  # the mean size of its images in training, relative to `input_size`
    records: list[ImageRecord]
    unlabeled_records: list[ImageRecord] = []  # noqa: RUF012
    candidates: Candidates  # for the loss
    constraints: Candidates  # for pseudo-labels; at least as narrow as `candidates`
    single_person: bool = False  # if so, label 0 can be a bystander


class TrainingSet(BaseConfig):
    heads: Heads
    sources: list[Source]
    tune: Source

    @classmethod
    def read(cls, directory: Path) -> Self:
        return cls.model_validate(json.loads(read_text(directory / INDEX_FILE)))

    def write(self, directory: Path) -> None:
        """With a fingerprint of the graphs, so that a stage need only depend on `directory`."""
        write_json(directory / INDEX_FILE, self.model_dump(mode="json"))
        write_json(directory / "fingerprint.json", self.compute_fingerprint())

    def compute_fingerprint(self) -> str:
        paths = (
            get_path(record)
            for source in (*self.sources, self.tune)
            for get_path in (source.graphs.get_superpixels_path, source.graphs.get_targets_path)
            for record in source.records
        )
        return compute_hash([repr(self), *paths])


def build_candidate_table(candidates: list[list[int]], class_count: int) -> np.ndarray:
    """(256, C) bool. Labels past the end of `candidates`, such as IGNORE_INDEX, allow any class."""
    table = np.ones((LABEL_COUNT, class_count), bool)
    for row, classes in zip(table[:-1], candidates, strict=False):
        row[:] = np.isin(np.arange(class_count), classes)
    return table
