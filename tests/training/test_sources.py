import shutil

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from mhp.core.errors import InputError
from mhp.data.classes import ATR, write_classes
from mhp.data.layouts import write_cihp_labels
from mhp.models.network import NetworkOutputs
from mhp.training.mappings import read_mapping
from mhp.training.preparation import SourcesFile
from mhp.training.pseudo_labels import PseudoLabeler, complete_instances, complete_parts
from mhp.training.sampling import Sample
from tests.training.helpers import AUGMENT, create_network, load_batch

HEADS = {
    "body": ("background", "head", "left-arm", "right-arm"),
    "clothes": ("background", "hat", "left-glove", "right-glove", "coat"),
}
UNSCALED = AUGMENT.replace(min_scale=1, max_scale=1)


def write_yaml(path, content):
    path.write_text(yaml.safe_dump(content))
    return path


def test_mapping_expands_sides_and_widens_hints(tmp_path):
    mapping = {
        "labels": {"body": {"blur": "any"}},
        "hints": {"clothes": {"arm": ["glove", "coat"]}},
    }
    mapping["hints"]["clothes"] |= {"background": ["background", "hat"], "blur": "any"}
    path, names = (
        write_yaml(tmp_path / "m.yaml", mapping),
        ("background", "arm", "left-arm", "blur"),
    )
    candidates, constraints = read_mapping(path, names, HEADS)
    assert candidates["body"] == constraints["body"] == [[0], [2, 3], [2], [0, 1, 2, 3], [1, 2, 3]]
    assert constraints["clothes"][:3] == [[0, 1], [2, 3, 4], [2, 4]]
    assert candidates["clothes"][:3] == [[0, 1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4]]


def test_default_mapping_labels_the_first_head_by_name():
    candidates, _ = read_mapping(None, ("void", "right-arm", "head"), HEADS)
    assert candidates["body"][:3] == [[0], [3], [1]]
    assert candidates["clothes"][:3] == [[0], [1, 2, 3, 4], [1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"body": {}}, "body: the head has no class 'tail'; map 'tail'"),
        ({"body": {"tail": "leg"}}, "no class 'leg'"),
        ({"body": {"tial": "head"}}, "no class 'tial'"),
        ({"body": {"tail": []}}, "'tail' has an empty list"),
        ({"bdoy": {}}, "no head 'bdoy'"),
    ],
)
def test_invalid_mapping_names_the_cause(labels, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_mapping(write_yaml(tmp_path / "m.yaml", {"labels": labels}), ("bg", "tail"), HEADS)


@pytest.fixture
def build_source(builder, tmp_path):
    """Builds a training set from one 64x64 image, whose center is person 1 with class 1."""
    labels = np.zeros((64, 64), np.uint8)
    labels[24:40, 24:40] = 1
    root = tmp_path / "source"
    write_cihp_labels(root / "Training", "a", labels, labels)
    Image.fromarray(200 * labels).convert("RGB").save(root / "Training/Images/a.png")
    write_classes(root / "classes.txt", ["background", "hair"])

    def build(remove=None, **options):
        if remove:
            shutil.rmtree(root / "Training" / remove)
        directory = root / "Training/Images" if "content" in options else root
        content = {"data": {"weight": 1}, "sources": [{"root": str(directory), **options}]}
        file = SourcesFile.read(write_yaml(tmp_path / "sources.yaml", content), tmp_path)
        return builder.build(file, tmp_path / "graphs")

    return build


def describe_pixels(data, source_index=1):
    """The candidate classes, person and weakness at the center, beside it, and in a corner."""
    batch = load_batch(data, [Sample(source_index, 0, 0, 64)], UNSCALED)
    return [
        (
            batch.candidates[0][0, row, 16].nonzero().flatten().tolist(),
            batch.persons[0, row, 16].item(),
            batch.is_weak[0, row, 16].item(),
        )
        for row in (16, 11, 0)
    ]


ANY, FOREGROUND, HAIR, BACKGROUND = list(range(19)), list(range(1, 19)), [2], ([0], 0, False)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(HAIR, 1, False), BACKGROUND, BACKGROUND]),
        ({"remove": "Human_ids"}, [(HAIR, 255, False), BACKGROUND, BACKGROUND]),
        ({"remove": "Category_ids"}, [(FOREGROUND, 1, False), BACKGROUND, BACKGROUND]),
        ({"single_person": True}, [(HAIR, 1, False), ([0], 0, True), (ANY, 255, False)]),
        ({"content": "background"}, [BACKGROUND] * 3),
    ],
)
def test_source_teaches_only_what_it_labels(options, expected, build_source):
    assert describe_pixels(build_source(**options)) == expected


def test_unlabeled_and_held_out_images_are_not_trained_on(build_source, builder, tmp_path):
    directory = tmp_path / "source/Training/Images"
    for split in ("tune", "val"):
        image = builder.dataset.root / builder.dataset.splits[split][0].image
        shutil.copy(image, directory / f"{split}{image.suffix}")
    (directory / "truncated.jpg").write_bytes(b"\xff\xd8")
    source = build_source(content="unlabeled").sources[1]
    assert source.records == []
    assert [record.image for record in source.unlabeled_records] == ["a.png"]


@pytest.mark.parametrize("options", [{"content": "unlabeled"}, {"single_person": True}])
def test_teacher_labels_unknown_pixels(options, device_name, build_source, tmp_path):
    data = build_source(**options)
    teacher = create_network(data.heads)

    def predict_hat_in_top_half(images):
        logits = torch.zeros(2, len(ATR) + 1, 32, 32, device=images.device)
        logits[:, 0], logits[:, 1, :8], logits[:, 1, 14:18] = 5, 9, 9
        embedding = torch.zeros_like(logits[:, :8])
        embedding[:, 0, :10] = 5
        return NetworkOutputs(logits, embedding, None)

    teacher.forward = predict_hat_in_top_half
    labeler = PseudoLabeler(teacher, 64, torch.device(device_name))
    labeled = labeler.label_training_set(
        data.replace(sources=data.sources[1:]), tmp_path / "labels"
    )
    center, margin, corner = describe_pixels(labeled, 0)
    assert (center[0], margin, corner[0]) == (
        [1] if "content" in options else HAIR,
        BACKGROUND,
        [1],
    )
    assert {center[1], corner[1]} == {1, 2}
    assert labeled.tune == data.tune


@pytest.mark.parametrize(
    ("probabilities", "candidates", "is_weak", "expected"),
    [
        ([0.1, 0.6, 0.25, 0.05], [1, 1, 1, 1], False, 1),
        ([0.1, 0.6, 0.25, 0.05], [0, 0, 1, 1], False, 2),
        ([0.1, 0.4, 0.26, 0.24], [1, 1, 1, 1], False, 4),  # an arm of either side
        ([0.3, 0.6, 0.05, 0.05], [1, 0, 0, 0], True, 0),
        ([0.02, 0.9, 0.04, 0.04], [1, 0, 0, 0], True, 1),
        ([0.02, 0.9, 0.04, 0.04], [1, 0, 0, 0], False, 0),
    ],
)
def test_known_labels_constrain_the_teacher(probabilities, candidates, is_weak, expected):
    logits, candidates = torch.tensor([[probabilities]]).log(), torch.tensor([[candidates]]).bool()
    assert complete_parts(logits, candidates, torch.tensor([[is_weak]]), [(2, 3)]) == expected


def test_instances_keep_known_ids_and_add_bystanders():
    def repeat_rows(values):
        return torch.tensor(values)[:, None].expand(-1, 100)

    embedding = repeat_rows([0.0, 0.2, 9, 9.1, 30, 0])[..., None]
    known = repeat_rows([2, 255, 255, 255, 255, 0])
    is_foreground, is_unlabeled = repeat_rows([1, 1, 1, 1, 1, 0]), repeat_rows([0, 0, 1, 1, 0, 0])
    persons = complete_instances(embedding, known, is_foreground.bool(), is_unlabeled.bool())
    assert torch.equal(persons, repeat_rows([2, 2, 3, 3, 255, 0]))
