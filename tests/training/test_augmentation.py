from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional
from torch.utils.data import DataLoader

from mhp.core.image_io import write_png
from mhp.graph.targets import GraphStore, Targets
from mhp.training.augmentation import jitter_colors, rotate_maps, select_nodes
from mhp.training.dataset import PERSONS, sample_pixel_nodes
from mhp.training.person_crops import PersonCropDataset, expand_box
from mhp.training.sampling import TUNE_SOURCE, Sample, SampleSchedule
from tests.training.helpers import AUGMENT, FULL_AUGMENT, SHORT, create_components, load_batch

SAMPLES = [Sample(0, index % 8, index, 96) for index in range(16)]
GEOMETRIC = FULL_AUGMENT.replace(color=0, min_scale=1, max_scale=2)


@pytest.fixture
def blocks(training_set, tmp_path, rng):
    """48x64 images of 16-pixel blocks, each a node. Class k is person k, and has red level 80 k."""
    graphs, [source] = GraphStore(tmp_path, tmp_path), training_set.sources
    nodes = np.arange(12, dtype=np.uint16).reshape(3, 4).repeat(16, axis=0).repeat(16, axis=1)
    for record in source.records:
        labels = rng.integers(0, 3, 12, np.uint8)[nodes]
        (tmp_path / record.image).parent.mkdir(exist_ok=True)
        Image.fromarray(80 * labels).convert("RGB").save(tmp_path / record.image, "PNG")
        write_png(graphs.get_superpixels_path(record), nodes)
        graphs.write_targets(record, Targets.from_maps(labels, labels, nodes))
    source = source.replace(root=tmp_path, graphs=graphs)
    return training_set.replace(sources=[source], tune=source)


def test_image_labels_and_nodes_move_together(device_name, blocks):
    batch = load_batch(blocks, SAMPLES, GEOMETRIC, device=device_name)
    is_known, labels = batch.candidates[0].sum(dim=3) == 1, batch.candidates[0].byte().argmax(dim=3)
    levels = functional.avg_pool2d(batch.images[..., 0].float(), 2) / 80
    assert (levels.round() == labels)[is_known].float().mean() > 0.95
    assert torch.equal(batch.persons > 0, labels > 0)
    node_ids = functional.pad(batch.node_instance_ids, (0, 1)).gather(1, batch.nodes.flatten(1))
    assert torch.equal(node_ids.view_as(labels), batch.persons)
    for persons, parts in zip(batch.persons, labels, strict=True):  # no id serves two people
        assert all(len(parts[persons == id_].unique()) == 1 for id_ in persons.unique())


def test_pixel_nodes_are_single_pixels_of_their_person(blocks):
    batch = load_batch(blocks, SAMPLES, GEOMETRIC.replace(pixel_nodes=True, rotation=0))
    for nodes, ids, persons in zip(
        batch.nodes, batch.node_instance_ids, batch.persons, strict=True
    ):
        is_node = nodes < len(ids)
        assert is_node.sum() == (ids > 0).sum() == len(ids)
        assert torch.equal(ids[nodes[is_node]], persons[is_node])


def test_share_of_pixel_nodes_grows_with_the_root_of_the_area(rng):
    persons = np.repeat([0, 1, 2], [500, 2_500, 40_000]).reshape(100, -1)
    ids = np.concatenate([sample_pixel_nodes(persons, rng)[1][1:] for _ in range(20)])
    assert np.mean(ids == 1) == pytest.approx(50 / (50 + 200), abs=0.02)


@pytest.mark.parametrize(("side", "low", "high"), [(2, 8, 8), (8, 14, 26), (40, 40, 40)])
def test_zoom_enlarges_a_small_person_at_most_four_times(side, low, high, blocks, rng):
    dataset = create_components(blocks, augment=AUGMENT.replace(min_scale=1, max_scale=1, zoom=1))[
        2
    ]
    labels = np.zeros((64, 64), np.uint8)
    labels[10 : 10 + side, 10 : 10 + side] = 1
    for _ in range(10):
        targets = Targets(labels, labels, np.zeros(1, np.uint8))
        left, _, right, _ = dataset.draw_transform(targets, (48, 48), 64, rng)[0].box
        assert low <= round(side * 48 / (64 * (right - left))) <= high


@pytest.mark.parametrize("option", ["mosaic", "paste"])
def test_composition_adds_people(option, blocks):
    plain, composed = (load_batch(blocks, SAMPLES, AUGMENT.replace(**{option: p})) for p in (0, 1))
    assert plain.persons.max() == 2
    for persons in composed.persons:  # ids above 2 come from another image
        assert persons.max() > 2 and torch.isin(persons, torch.tensor([1, 2])).any()


@pytest.mark.parametrize("option", [{"color": 1}, {"rotation": 30}])
def test_jitter_changes_training_images_only(option, blocks):
    for samples, is_changed in [(SAMPLES, True), ([Sample(TUNE_SOURCE, 0)], False)]:
        plain, changed = (
            load_batch(blocks, samples, c) for c in (AUGMENT, AUGMENT.replace(**option))
        )
        assert torch.equal(plain.images, changed.images) != is_changed
    assert plain.images.shape == (1, 48, 64, 3)  # whole images are not padded


@pytest.mark.parametrize(("scale", "expected_shape"), [(1, (48, 64)), (0.5, (24, 32))])
def test_trimmed_view_is_the_scaled_image_without_its_padding(scale, expected_shape, blocks):
    data = blocks.replace(sources=[blocks.sources[0].replace(scale=scale)])
    for sample in SAMPLES:
        padded, trimmed = (
            load_batch(data, [sample], AUGMENT.replace(min_scale=1, max_scale=1, trim=trim))
            for trim in (False, True)
        )
        # The image's edges need not coincide with those of the 8-pixel patches.
        assert set(np.subtract(trimmed.images.shape[1:3], expected_shape)) <= {0, 8}
        red_levels = [
            functional.avg_pool2d(batch.images[..., 0].float(), 2)[batch.persons > 0]
            for batch in (padded, trimmed)
        ]
        assert torch.equal(*red_levels)


def test_sample_is_independent_of_its_batch(training_set):
    together = load_batch(training_set, SAMPLES[:6], FULL_AUGMENT)
    for index, sample in enumerate(SAMPLES[:6]):
        alone = load_batch(training_set, [sample], FULL_AUGMENT)
        assert torch.equal(alone.candidates[0][0], together.candidates[0][index])
        for name in set(alone._fields) - {"candidates"}:
            assert torch.equal(getattr(alone, name)[0], getattr(together, name)[index]), name


def test_rotation_by_a_right_angle_equals_rot90():
    maps = torch.arange(16.0).view(1, 1, 4, 4)
    rotated = rotate_maps(maps, torch.tensor([torch.pi / 2]), "nearest")
    assert torch.equal(rotated, maps.rot90(1, (2, 3)))


def test_brightness_scales_the_levels():
    jitter = torch.tensor([[0.0, 0, 1, 0, 0, 0]])
    colors = jitter_colors(torch.tensor([[[[10, 100, 250]]]]), jitter)
    assert colors.flatten().tolist() == pytest.approx([13, 130, 255])


def test_select_nodes_keeps_visible_foreground_by_priority():
    nodes, instance_ids = torch.tensor([[[0, 1, 3, 4]]]), torch.tensor([[0, 5, 6, 7, 8]])
    noise = torch.tensor([0.9, 0.5, 0.9, 0.1, 0.6])[None, :, None].expand(-1, -1, 2)
    for count, expected in [(2, ([2, 0, 2, 1], [5, 8])), (4, ([4, 0, 1, 2], [5, 7, 8, 0]))]:
        new_nodes, new_ids, _ = select_nodes(nodes, instance_ids, noise, count)
        assert (new_nodes.flatten().tolist(), new_ids[0].tolist()) == expected


def test_mirroring_swaps_left_and_right(training_set):
    names = training_set.heads["parts"]
    batch, pair_count = load_batch(training_set, [Sample(0, 0, view, 64) for view in range(12)]), 0
    for candidates, persons in zip(batch.candidates[0], batch.persons, strict=True):
        for person in range(1, 7):
            left, right = (
                (candidates[..., names.index(name)] & (persons == person)).nonzero()[:, 1].float()
                for name in ("left-arm", "right-arm")
            )
            if len(left) and len(right):
                assert left.mean() > right.mean()
                pair_count += 1
    assert pair_count >= 12


def test_loader_works_under_spawn(training_set):
    dataset = create_components(training_set, augment=FULL_AUGMENT)[2]
    options = {"num_workers": 1, "multiprocessing_context": "spawn"}
    [crops] = DataLoader(dataset, batch_size=None, sampler=[SAMPLES], **options)
    assert all(map(torch.equal, crops, dataset[SAMPLES]))


def test_each_epoch_has_each_image_once(training_set):
    config = SHORT.replace(batch_size=8, crop=[32, 64])
    schedule = SampleSchedule(training_set.sources, config, view_count=2)
    for epoch, (view, crop_size) in enumerate([(0, 32), (1, 64), (0, 32)]):
        assert sorted(schedule.get_batch(epoch)) == [(0, i, view, crop_size) for i in range(8)]


def test_sources_are_drawn_by_weight(training_set):
    [source] = training_set.sources
    small = source.replace(records=source.records[:2], weight=3)
    config = SHORT.replace(batch_size=2000, epochs=200)
    samples = SampleSchedule([source, small, source.replace(records=[])], config, 0).get_batch(0)
    counts = Counter(sample.source_index for sample in samples)
    assert counts == pytest.approx({0: 500, 1: 1500}, abs=60)
    assert len(set(samples)) == 2000


def test_person_crop_labels_one_centered_person(training_set):
    dataset = create_components(training_set)[2]
    crops = PersonCropDataset(training_set, AUGMENT, 64, dataset.backbone)[SAMPLES]
    for persons in crops.maps[:, PERSONS]:
        assert persons.unique().tolist() == [0, 1]
        rows = persons.nonzero()[:, 0]
        assert (rows.min() + rows.max()) / 2 == pytest.approx(24, abs=5)


def test_expand_box_limits_the_aspect_ratio():
    assert expand_box((45, 0, 55, 100)) == pytest.approx((20, -10, 80, 110))
