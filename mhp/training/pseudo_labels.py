"""Distillation: a teacher completes partial labels and labels unlabeled images."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from mhp.core.geometry import Shape, get_shape, resize_image, scale_shape
from mhp.core.image_io import read_image
from mhp.core.labels import build_mirror_table, find_mirror_pairs
from mhp.core.limits import IGNORE_INDEX, MAX_PERSONS
from mhp.core.parallel import map_with_progress
from mhp.data.layouts import ImageRecord
from mhp.graph.modes import MIN_MODE_DISTANCE, find_centers
from mhp.graph.targets import Targets
from mhp.models.affinity import pool_superpixels
from mhp.models.devices import autocast_context, limit_worker_threads
from mhp.models.network import MHParserNetwork
from mhp.training.distributed import gather, shard_items
from mhp.training.sources import Source, TrainingSet, build_candidate_table

WEAK_LABEL_PENALTY = 1.5  # the logit margin with which the teacher overrules a weak label
MIN_SIDE_PROBABILITY = 0.75  # below this, a pseudo-label allows both sides


@dataclass(frozen=True)
class PseudoLabeler:
    teacher: MHParserNetwork
    input_size: int
    device: torch.device

    def label_training_set(self, data: TrainingSet, output_directory: Path) -> TrainingSet:
        """`data` with model-labelled targets, which are written to `output_directory`."""
        self.teacher.to(self.device).eval()
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each image shape
        sources = []
        for index, source in enumerate(data.sources):
            graphs = replace(source.graphs, targets_directory=output_directory / str(index))
            candidates = {head: list_pseudo_labels(names) for head, names in data.heads.items()}
            records = source.records + source.unlabeled_records
            labeled = source.replace(
                graphs=graphs,
                records=records,
                unlabeled_records=[],
                candidates=candidates,
                constraints=candidates,
                single_person=False,
            )
            tables = [
                torch.tensor(build_candidate_table(source.constraints[head], len(names)))
                for head, names in data.heads.items()
            ]
            label_image = partial(self._label_image, source, labeled, tables)
            with limit_worker_threads():
                map_with_progress(label_image, shard_items(records), f"label {source.name}")
            sources.append(labeled)
        gather([None])  # a barrier: every process has written its shard
        return data.replace(sources=sources)

    @torch.no_grad()
    def _label_image(
        self, source: Source, output: Source, tables: list[Tensor], record: ImageRecord
    ) -> None:
        spec, targets = self.teacher.spec, source.graphs.read_targets(record)
        image = read_image(source.root / record.image)
        logits, embedding = self._predict(image, (*targets.instance_map.shape,))
        known_parts, known_persons = (
            torch.tensor(labels, device=self.device).long()
            for labels in (targets.parts, targets.instance_map)
        )
        is_weak = (known_parts == 0) & source.single_person
        parts = torch.stack(
            [
                complete_parts(
                    logits[..., spec.get_channels(head)],
                    table.to(self.device)[known_parts],
                    is_weak,
                    find_mirror_pairs(names),
                )
                for (head, names), table in zip(spec.heads.items(), tables, strict=True)
            ]
        )
        persons = complete_instances(
            embedding / spec.theta, known_persons, parts.any(dim=0), known_parts == IGNORE_INDEX
        )
        parts_map, instance_map = (labels.byte().cpu().numpy() for labels in (parts, persons))
        superpixels = source.graphs.read_superpixels(record)
        output.graphs.write_targets(record, Targets.from_maps(parts_map, instance_map, superpixels))

    def _predict(self, image: Image.Image, shape: Shape) -> tuple[Tensor, Tensor]:
        """(H, W, C) logits, averaged with those of the mirrored image, and the embedding."""
        spec = self.teacher.spec
        input_shape = scale_shape(get_shape(image), self.input_size, spec.backbone.size_multiple)
        pixels = torch.tensor(np.asarray(resize_image(image, input_shape)), device=self.device)
        with autocast_context(self.device):
            outputs = self.teacher(torch.stack([pixels, pixels.flip(1)]))
        mirrored_channels = [
            spec.get_channels(head).start + index
            for head, names in spec.heads.items()
            for index in build_mirror_table(names)[: len(names)].tolist()
        ]
        logits = (outputs.logits[0] + outputs.logits[1, mirrored_channels].flip(2)) / 2
        logits, embedding = (
            functional.interpolate(maps[None], shape, mode="bilinear")[0].permute(1, 2, 0)
            for maps in (logits, outputs.embedding[0])
        )
        return logits, embedding


def list_pseudo_labels(class_names: tuple[str, ...]) -> list[list[int]]:
    """The candidates of each pseudo-label: every class, and then every pair of sides."""
    pairs = map(list, find_mirror_pairs(class_names))
    return [*([index] for index in range(len(class_names))), *pairs]


def complete_parts(
    logits: Tensor, candidates: Tensor, is_weak: Tensor, mirror_pairs: list[tuple[int, int]]
) -> Tensor:
    """(H, W) indices into `list_pseudo_labels`, from (H, W, C) logits and candidates."""
    penalties = torch.where(is_weak, WEAK_LABEL_PENALTY, torch.inf)[..., None]
    probabilities = torch.where(candidates, logits, logits - penalties).softmax(dim=2)
    class_count = logits.shape[2]
    partners, pair_labels = list(range(class_count)), list(range(class_count))
    for label, (left, right) in enumerate(mirror_pairs, class_count):
        partners[left], partners[right] = right, left
        pair_labels[left] = pair_labels[right] = min(label, IGNORE_INDEX)
    partner_table, pair_table = torch.tensor([partners, pair_labels], device=logits.device)
    # The two sides of a part compete with the other parts as one class.
    merged = probabilities + probabilities[..., partner_table] * (pair_table >= class_count)
    merged_probabilities, first = merged.max(dim=2, keepdim=True)
    sides = torch.cat([first, partner_table[first]], dim=2)
    side_probabilities, side = probabilities.gather(2, sides).max(dim=2, keepdim=True)
    is_certain = side_probabilities >= MIN_SIDE_PROBABILITY * merged_probabilities
    return torch.where(is_certain, sides.gather(2, side), pair_table[first])[..., 0]


def complete_instances(
    embedding: Tensor, known: Tensor, is_foreground: Tensor, is_unlabeled: Tensor
) -> Tensor:
    """(H, W) instance ids: the `known` ones, and the nearest center for other foreground pixels.

    Beside known people, only unlabeled pixels can start a new person.
    """
    persons = known * (known != IGNORE_INDEX)
    is_pending, person_count = is_foreground & (persons == 0), int(persons.max())
    if not is_pending.any():
        return persons
    maps = embedding.permute(2, 0, 1)[None]
    centers = pool_superpixels(maps, persons[None], person_count + 1)[0, 1:]
    centers[persons.flatten().bincount()[1:] == 0] = 1e6  # an id that has no pixels
    is_seed = is_pending & is_unlabeled if person_count else is_pending
    found = find_centers(*(tensor.cpu().numpy() for tensor in (maps[0], is_seed, centers)))
    if not len(found):
        return torch.where(is_pending, IGNORE_INDEX, persons)
    centers = torch.from_numpy(found[:MAX_PERSONS]).to(embedding.device)
    distances, indices = torch.cdist(embedding[is_pending], centers).min(dim=1)
    persons[is_pending] = torch.where(distances < MIN_MODE_DISTANCE, indices + 1, IGNORE_INDEX)
    return persons
