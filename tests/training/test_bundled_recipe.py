"""The preset `bundled` in miniature: its own sources and mappings, on generated data sets."""

from contextlib import chdir

import numpy as np
import pytest
from PIL import Image

from mhp import Parser
from mhp.core.config import read_yaml
from mhp.core.image_io import write_png
from mhp.data.classes import ATR, LIP, PASCAL, write_classes
from mhp.data.layouts import write_cihp_labels
from mhp.serialization.model_file import ModelFile
from mhp.training.sources import TrainingSet
from presets.overrides import read_preset
from recipes.bundled import prepare, select_images
from stages.training_data import read_training_set
from tests.conftest import ROOT
from tests.stages.runner import TINY, run_stages

CCP_MAPPING = read_yaml(ROOT / "recipes/bundled/ccp.yaml")
CCP = ("background", "hat", *CCP_MAPPING["labels"]["clothes-fine"])
MINIATURE = TINY | {
    "model.trunk": "small",
    "model.width": 16,
    "loss.max_nodes": 32,
    "pretrain.batch_size": 4,
    "pretrain.crop": [48, 32],
    "finetune.batch_size": 4,
    "teacher.model.trunk": "small",
    "teacher.model.width": 16,
    "teacher.training.batch_size": 4,
    "teacher.training.crop": 48,
}


def write_images(image_directory, count, rng):
    image_directory.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        pixels = rng.integers(0, 256, (64, 48, 3), np.uint8)
        Image.fromarray(pixels).save(image_directory / f"{index}.jpg")


def draw_parts(class_names, rng):
    parts = np.zeros((64, 48), np.uint8)
    parts[8:56, 16:32] = rng.integers(1, len(class_names), 6).repeat(8)[:, None]
    return parts


@pytest.fixture
def pascal_root(tmp_path, rng):
    root = tmp_path / "data"
    for name, split, class_names, count in [
        ("pascal", "Training", PASCAL, 4),
        ("pascal", "Validation", PASCAL, 1),
        ("ccp", "Training", CCP, 2),
    ]:
        write_images(root / name / split / "Images", count, rng)
        write_classes(root / name / "classes.txt", class_names)
        for index in range(count):
            parts = draw_parts(class_names, rng)
            write_cihp_labels(root / name / split, str(index), parts, parts.clip(max=1))
    for images, masks, class_names in [
        ("lip/train_images", "lip/train_segmentations", LIP),
        ("atr/JPEGImages", "atr/SegmentationClassAug", ATR),
    ]:
        write_images(root / images, 1, rng)
        write_png(root / masks / "0.png", draw_parts(class_names, rng))
    for name in ("voc-people", "voc-empty"):
        write_images(root / name, 2, rng)
    (root / "keypoints.json").write_text("{}")
    prepare.main(root / "pascal", root / "keypoints.json", root / "lip", root)
    return root / "pascal"


def read_overrides():
    with chdir(ROOT):
        overrides = read_preset("bundled") | MINIATURE
    return overrides | {key: str(ROOT / overrides[key]) for key in ("sources", "label_sets")}


def test_recipe_distills_and_exports_a_model(pascal_root, tmp_path):
    skip = ["statistics", "control", "tune@l2_longer", "infer@l2", "infer@l2_longer"]
    run_stages(tmp_path, pascal_root, read_overrides(), skip, until="export")
    with chdir(tmp_path):
        original, labeled = TrainingSet.read(tmp_path / "work/sources"), read_training_set()
        # One of PASCAL's four training images is held out for tuning.
        assert [len(source.records) for source in original.sources] == [3, 1, 1, 2, 0, 2]
        assert [len(source.records) for source in labeled.sources] == [3, 1, 1, 2, 2, 2]
        parts = [source.graphs.read_targets(source.records[0]).parts for source in labeled.sources]
    assert all(labels.shape == (2, 64, 48) and labels.max() < 255 for labels in parts)
    assert parts[0][:, 8:56, 16:32].all() and not parts[-1].any()

    path = tmp_path / "work/model.safetensors"
    heads = ModelFile.read(path).metadata.network.heads
    assert {name: len(names) for name, names in heads.items()} == {
        "body-sides": 11,
        "clothes-fine": 23,
    }
    parser = Parser.load(path)
    assert (parser.class_names, parser.label_sets["lip"]) == (PASCAL, LIP)


def test_unlabeled_source_without_a_teacher_is_refused(pascal_root, tmp_path):
    with pytest.raises(SystemExit, match=r"voc-people: no labels; set teacher\.run"):
        run_stages(tmp_path, pascal_root, read_overrides() | {"teacher.run": False}, ["statistics"])


def test_selection_keeps_the_images_of_a_rare_class():
    is_present = np.zeros((1000, 2), bool)
    is_present[:900, 0] = is_present[:10, 1] = True
    indices = select_images.sample_images(is_present, 100).tolist()
    assert len(set(indices)) == 100 and indices[:10] == list(range(10)) and max(indices) < 900


def test_selection_copies_images_with_their_labels(pascal_root, tmp_path):
    select_images.main(pascal_root, tmp_path / "selected", 2)
    paths = list((tmp_path / "selected/Training/Category_ids").iterdir())
    assert len(paths) == 2
    for path in paths:
        original = pascal_root / path.relative_to(tmp_path / "selected")
        assert np.array_equal(Image.open(path), Image.open(original))


def test_limbs_take_the_side_of_the_nearer_bone():
    parts = np.zeros((40, 80), np.uint8)
    parts[:, :41] = PASCAL.index("upper-arm")
    keypoints = {
        "L_Shoulder": (35, 5),
        "L_Elbow": (35, 35),
        "R_Shoulder": (5, 5),
        "R_Elbow": (5, 35),
    }
    labels = prepare.add_sides(parts, parts.clip(max=1), [keypoints])
    names = [prepare.PASCAL_SIDES[label] for label in labels[20, [2, 20, 38, 50]]]
    assert names == ["right-upper-arm", "upper-arm", "left-upper-arm", "background"]


@pytest.mark.parametrize(("color", "expected"), [((200, 150, 120), "torso-skin"), (0, "enclosed")])
def test_gap_below_the_face_is_skin_if_its_color_matches(color, expected):
    parts, image = np.zeros((100, 60), np.uint8), np.full((100, 60, 3), (200, 150, 120), np.uint8)
    parts[10:30, 20:40], parts[36:80, 10:50] = LIP.index("face"), LIP.index("coat")
    image[30:36] = color
    labels = prepare.add_necks(parts, image)
    assert (prepare.LIP_NECKS[labels[33, 30]], labels[2, 2]) == (expected, 0)
