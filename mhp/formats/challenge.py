"""Prediction directories in the MHP challenge's format. `docs/formats.md` describes it."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from mhp.core.errors import InputError
from mhp.core.files import read_text, write_text
from mhp.core.image_io import write_png
from mhp.core.limits import MAX_PERSONS
from mhp.data.classes import write_classes
from mhp.data.ground_truth import encode_runs
from mhp.data.label_maps import read_label_map
from mhp.structures.parsing import Parsing, renumber_persons

Scores = dict[int, float]  # by person id, in the order listed


@dataclass(frozen=True)
class PredictionDirectory:
    path: Path

    @property
    def results_file(self) -> Path:
        return self.path / "results.txt"

    @property
    def classes_file(self) -> Path:
        return self.path / "classes.txt"

    def get_map_paths(self, id_: str) -> tuple[Path, Path]:
        return self.path / f"global_seg/{id_}.png", self.path / f"global_tag/{id_}.png"

    def write_maps(self, id_: str, parsing: Parsing) -> Scores:
        """Returns this image's entry for `write_results`."""
        for path, labels in zip(
            self.get_map_paths(id_), (parsing.parts, parsing.persons), strict=True
        ):
            write_png(path, labels)
        return dict(zip(parsing.person_ids, parsing.scores.tolist(), strict=True))

    def write_results(self, results: Mapping[str, Scores], class_names: Iterable[str]) -> None:
        lines = [format_result_line(id_, scores) for id_, scores in results.items()]
        write_classes(self.classes_file, class_names)
        write_text(self.results_file, "".join(f"{line}\n" for line in lines))

    def read_results(self) -> dict[str, Scores]:
        if not self.path.is_dir():
            raise InputError(f"{self.path}: no such directory")
        results: dict[str, Scores] = {}
        for number, line in enumerate(read_text(self.results_file).splitlines(), 1):
            if not line.strip():
                continue
            id_, *fields = line.split()
            try:
                if unquote(id_) in results:
                    raise ValueError(f"{id_} is listed twice")
                results[unquote(id_)] = _parse_scores(fields)
            except ValueError as error:
                raise InputError(f"{self.results_file}, line {number}: {error}") from None
        return results

    def read(
        self,
        id_: str,
        scores: Scores,
        class_names: tuple[str, ...],
        unlisted_counts: dict[str, int] | None = None,
    ) -> Parsing:
        """People are renumbered in the order of `scores`.

        People that `scores` omits become nobody, and are counted in `unlisted_counts[id_]`.
        """
        parts_file, persons_file = self.get_map_paths(id_)
        parts, persons = read_label_map(parts_file), read_label_map(persons_file)
        if list(scores) != list(range(1, len(scores) + 1)) or persons.max() > len(scores):
            tags = set(np.unique(encode_runs(persons)[1]).tolist()) - {0}
            unlisted, empty = sorted(tags - scores.keys()), sorted(scores.keys() - tags)
            if unlisted and empty:
                raise InputError(
                    f"{persons_file}: has person {unlisted[0]} and no person {empty[0]}, but "
                    "results.txt lists the reverse; number the people in both files alike"
                )
            if unlisted and unlisted_counts is not None:
                unlisted_counts[id_] = len(unlisted)
            persons = renumber_persons(persons, scores)
        try:
            return Parsing(parts, persons, np.array(list(scores.values())), class_names)
        except InputError as error:
            raise InputError(f"{parts_file}: {error}") from None


def format_result_line(id_: str, scores: Scores) -> str:
    return " ".join([_escape_id(id_), *(f"{person} {score!r}" for person, score in scores.items())])


def _escape_id(id_: str) -> str:
    return re.sub(r"[\s%\ufeff]", lambda match: quote(match[0]), id_)


def _parse_scores(fields: list[str]) -> Scores:
    if len(fields) % 2:
        raise ValueError("expected an id, then pairs of a person and a score")
    if len(fields) > 2 * MAX_PERSONS:
        raise ValueError(f"more than {MAX_PERSONS} people")
    scores: Scores = {}
    for person, score in zip(fields[::2], fields[1::2], strict=True):
        if not (person.isdecimal() and 1 <= int(person) <= 255) or int(person) in scores:
            raise ValueError(f"person {person!r} is repeated, or is not a number from 1 to 255")
        scores[int(person)] = float(score)
        if not math.isfinite(scores[int(person)]):
            raise ValueError(f"the score {score!r} is not finite")
    return scores
