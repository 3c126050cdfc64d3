"""The host's part of a batch: decode images, and crop them into arrays of one shape."""

from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from mhp.core.geometry import ImageTransform, Shape, scale_shape
from mhp.core.image_io import read_image
from mhp.core.labels import build_mirror_table
from mhp.core.limits import IGNORE_INDEX, MAX_PERSONS
from mhp.graph.targets import Targets
from mhp.models.network import UPSAMPLING
from mhp.serialization.metadata import BackboneSpec
from mhp.training.config import AugmentConfig
from mhp.training.sampling import Sample, get_probabilities
from mhp.training.sources import LABEL_COUNT, TrainingSet, build_candidate_table

# The channels of `Crops.maps`. The label ids of each head follow. All are 0 outside the image.
PERSONS, NEAREST_PERSON, NODES, FIRST_HEAD = range(4)
JITTER_SIZE = 8  # the random numbers that `Augmentation` takes for each crop
ZOOMED_PERSON_SIZES = (0.22, 0.4)  # relative to `input_size`; about the second pass's sizes
MAX_ZOOM = 4
PIXEL_NODE_COUNT = 256  # for each image of a view


class Crops(NamedTuple):
    """B crops, followed by P crops whose people are to be pasted into them."""

    images: Tensor  # (B + P, H, W, 3) uint8
    maps: Tensor  # (B + P, 3 + K, h, w) int32, on the network's output grid
    jitter: Tensor  # (B + P, JITTER_SIZE), uniform in [-1, 1); zeros change nothing
    paste_indices: Tensor  # (P,), the crop that receives each
    node_instance_ids: Tensor  # (B, T), padded with 0
    node_noise: Tensor  # (B, T, 2), uniform in [0, 1)


@dataclass
class _SampleState:
    """People and nodes are numbered consecutively across the images of one sample."""

    rng: np.random.Generator
    person_count: int = 0
    node_instance_ids: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))


class TrainingDataset(Dataset[Crops]):
    """Indexed by a list of samples. It holds no images, and is picklable for loader processes."""

    def __init__(
        self, data: TrainingSet, config: AugmentConfig, input_size: int, backbone: BackboneSpec
    ) -> None:
        self.data, self.config, self.input_size, self.backbone = data, config, input_size, backbone
        self.sources = [*data.sources, data.tune]
        self.fill_color = tuple(map(round, backbone.mean))

    def __getitem__(self, samples: list[Sample]) -> Crops:
        crops, pasted_crops, paste_indices, node_ids, node_noise = [], [], [], [], []
        for index, sample in enumerate(samples):
            record = self.sources[sample.source_index].records[sample.record_index]
            state = _SampleState(np.random.default_rng([int(record.digest, 16), sample.view]))
            use_mosaic, use_paste = state.rng.random(2) < (self.config.mosaic, self.config.paste)
            crops.append(self._load_crop(sample, state, use_mosaic))
            if sample.crop_size and use_paste:
                pasted_crops.append(self._load_crop(self._draw_sample(sample, state), state, False))
                paste_indices.append(index)
            node_ids.append(torch.from_numpy(state.node_instance_ids))
            node_noise.append(torch.tensor(state.rng.random((len(node_ids[-1]), 2), np.float32)))
        images, maps, jitter = map(np.stack, zip(*crops, *pasted_crops, strict=True))
        return Crops(
            *map(torch.from_numpy, (images, maps, jitter, np.array(paste_indices, np.int64))),
            *(pad_sequence(values, batch_first=True) for values in (node_ids, node_noise)),
        )

    def build_label_tables(self) -> tuple[list[np.ndarray], np.ndarray]:
        """By label id: each head's (L, C) candidate classes, and (L,) whether the label is weak.

        Id 0 is unknown. Then each source has 256 ids for its labels, and 256 for mirrored images.
        """
        tables = []
        for head, names in self.data.heads.items():
            rows = [np.ones((1, len(names)), bool)]
            for source in self.sources:
                table = build_candidate_table(source.candidates[head], len(names))
                rows += [table, table[:, build_mirror_table(names)[: len(names)]]]
            tables.append(np.concatenate(rows))
        is_weak = np.zeros(len(tables[0]), bool)
        is_weak[1::LABEL_COUNT] = np.repeat([source.single_person for source in self.sources], 2)
        return tables, is_weak

    def draw_transform(
        self, targets: Targets, shape: Shape, long_side: float, rng: np.random.Generator
    ) -> tuple[ImageTransform, Targets]:
        """A crop of `shape` from the image at about `long_side`, and the labels to learn from it.

        It is near a uniformly chosen person, so small people are seen as often as large ones.
        """
        image_shape = np.array(targets.instance_map.shape)
        low, high = np.log([self.config.min_scale, self.config.max_scale])
        zoom = long_side * np.exp(low + (high - low) * rng.random()) / image_shape.max()
        instance_map = targets.instance_map[::2, ::2]
        person_ids = np.flatnonzero(np.bincount(instance_map.ravel())[1:IGNORE_INDEX]) + 1
        center = rng.random(2)
        if len(person_ids):
            pixels = np.argwhere(instance_map == rng.choice(person_ids))
            center = rng.choice(pixels) / instance_map.shape
            if self.config.zoom and rng.random() < self.config.zoom:
                person_size = 2 * np.sqrt(np.prod(np.ptp(pixels, axis=0) + 1))
                zoomed_size = rng.uniform(*ZOOMED_PERSON_SIZES) * self.input_size
                zoom = np.clip(zoomed_size / person_size, zoom, MAX_ZOOM * zoom)
        sides = shape / (zoom * image_shape)
        start = center - sides * rng.uniform(0.2, 0.8, 2)
        start = start.clip(np.minimum(0, 1 - sides), np.maximum(0, 1 - sides))
        (top, left), (bottom, right) = start, start + sides
        return ImageTransform((left, top, right, bottom), shape, rng.random() < 0.5), targets

    def _draw_sample(self, sample: Sample, state: _SampleState) -> Sample:
        sources = self.data.sources
        source_index = state.rng.choice(len(sources), p=get_probabilities(sources))
        record_index = int(state.rng.integers(len(sources[source_index].records)))
        return sample._replace(source_index=source_index, record_index=record_index)

    def _load_crop(
        self, sample: Sample, state: _SampleState, use_mosaic: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One row of `Crops.images`, `maps` and `jitter`."""
        stride, multiple = self.backbone.stride, self.backbone.size_multiple
        if sample.crop_size is None:
            image, maps = self._load_tile(sample, state, None, self.input_size)
            return image, _add_nearest_person(maps), np.zeros(JITTER_SIZE, np.float32)
        cell_count = round(sample.crop_size / multiple) * multiple // stride
        image = np.empty((cell_count * stride, cell_count * stride, 3), np.uint8)
        grid_size = cell_count * UPSAMPLING
        maps = np.empty((FIRST_HEAD + len(self.data.heads), grid_size, grid_size), np.int32)

        row_edges, column_edges = [0, cell_count], [0, cell_count]
        if use_mosaic:  # two or four tiles
            for edges in (column_edges, row_edges)[: state.rng.integers(1, 3)]:
                edges.insert(1, round(cell_count * state.rng.uniform(0.3, 0.7)))
        for index, tile in enumerate(product(pairwise(row_edges), pairwise(column_edges))):
            height, width = (stride * (stop - start) for start, stop in tile)
            pixels, cells = (
                [slice(factor * start, factor * stop) for start, stop in tile]
                for factor in (stride, UPSAMPLING)
            )
            tile_sample = self._draw_sample(sample, state) if index else sample
            long_side = self.input_size * height / len(image)
            image[*pixels], maps[:, *cells] = self._load_tile(
                tile_sample, state, (height, width), long_side
            )
        jitter = 2 * state.rng.random(JITTER_SIZE, np.float32) - 1
        return image, _add_nearest_person(maps), jitter

    def _load_tile(
        self, sample: Sample, state: _SampleState, shape: Shape | None, long_side: float
    ) -> tuple[np.ndarray, np.ndarray]:
        source = self.sources[sample.source_index]
        record = source.records[sample.record_index]
        targets = source.graphs.read_targets(record)
        if shape:
            long_side *= source.scale
            transform, targets = self.draw_transform(targets, shape, long_side, state.rng)
        else:
            multiple = self.backbone.size_multiple
            shape = scale_shape(targets.instance_map.shape, round(long_side), multiple)
            transform = ImageTransform((0, 0, 1, 1), shape)
        image = transform.apply_to_image(read_image(source.root / record.image), self.fill_color)

        rows, columns = (side // self.backbone.stride * UPSAMPLING for side in shape)
        sample_grid = ImageTransform(transform.box, (rows, columns), transform.mirrored)
        maps = np.zeros((FIRST_HEAD + len(self.data.heads), rows, columns), np.int32)
        block = 2 * (sample.source_index % len(self.sources)) + transform.mirrored
        parts = targets.parts.reshape(-1, *targets.instance_map.shape)
        maps[FIRST_HEAD:] = [sample_grid.apply_to_labels(p, IGNORE_INDEX) for p in parts]
        maps[FIRST_HEAD:] += 1 + block * LABEL_COUNT

        person_ids = np.minimum(np.arange(LABEL_COUNT) + state.person_count, IGNORE_INDEX)
        person_ids[0] = 0  # people past MAX_PERSONS become unknown
        maps[PERSONS] = person_ids[sample_grid.apply_to_labels(targets.instance_map)]
        if self.config.pixel_nodes:
            maps[NODES], node_ids = sample_pixel_nodes(maps[PERSONS] % IGNORE_INDEX, state.rng)
        else:
            node_ids = np.append(person_ids[targets.node_instance_ids] % IGNORE_INDEX, 0)
            superpixels = source.graphs.read_superpixels(record)
            maps[NODES] = sample_grid.apply_to_labels(superpixels, len(node_ids) - 1)
        maps[NODES] += len(state.node_instance_ids)
        state.node_instance_ids = np.append(state.node_instance_ids, node_ids)
        state.person_count = min(state.person_count + targets.person_count, MAX_PERSONS)
        return np.asarray(image), maps


def sample_pixel_nodes(
    persons: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes of one pixel each: the (h, w) node map, and the instance id of each node.

    A person's share of the nodes grows with the root of their area. Node 0 has all other pixels.
    """
    pixels = np.flatnonzero(persons)
    ids = persons.take(pixels)
    keys = rng.exponential(np.sqrt(np.bincount(ids))[ids])
    chosen, nodes = np.argsort(keys)[:PIXEL_NODE_COUNT], np.zeros_like(persons)
    nodes.put(pixels[chosen], np.arange(len(chosen)) + 1)
    return nodes, np.append(0, ids[chosen])


def _add_nearest_person(maps: np.ndarray) -> np.ndarray:
    persons = maps[PERSONS] * (maps[PERSONS] != IGNORE_INDEX)
    indices = distance_transform_edt(persons == 0, return_distances=False, return_indices=True)
    maps[NEAREST_PERSON] = persons[tuple(indices)]
    return maps
