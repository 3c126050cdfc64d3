import json
import shutil

import pytest
from PIL import Image

from mhp.core.discovery import find_images
from mhp.core.files import compute_hash, read_lines
from mhp.output.directory import OutputDirectory
from mhp.output.journal import open_journal
from tests.conftest import FORMAT_1
from tests.output.color_parser import ColorParser, write_image
from tests.output.test_directory import count_persons, read_coco_names, read_files, read_messages

PERSON_COUNTS = {"large": 4, "val00000": 5, "val00001": 2}


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "format1")


@pytest.fixture
def parser():
    parser = ColorParser()
    parser.fingerprint = compute_hash([FORMAT_1 / "model.safetensors"])
    parser.class_names = tuple(read_lines(FORMAT_1 / "output/classes.txt"))
    return parser


def test_format1_directory_opens_whole_and_continues(root, parser, capsys):
    directory, expected = OutputDirectory(root / "output", parser), read_files(root / "output")
    summary = directory.add(find_images([root / "images"]))
    assert (parser.call_count, summary.image_count, summary.person_count) == (0, 3, 11)
    del expected["coco.json"]  # rewritten in the current layout
    assert expected.items() <= read_files(root / "output").items()

    write_image(root / "images/new.png", 3)
    write_image(root / "images/large.jpg", 1)
    directory.add(find_images([root / "images"]))
    assert count_persons(root / "output") == PERSON_COUNTS | {"large": 1, "new": 3}
    assert len(read_coco_names(root / "output")) == 4
    assert not list(root.glob("output/cutouts/large*")) and not read_messages(capsys)


def test_format1_edits_are_protected(root, parser):
    paths = [root / "output" / name for name in ("overlays/large.jpg", "cutouts/large_1.png")]
    for path in paths:
        Image.open(path).rotate(180).save(path)
    paths.append(root / "output/coco.json")
    document = json.loads(paths[-1].read_text())
    document["annotations"][1]["category_id"] += 1
    paths[-1].write_text(json.dumps(document))
    with open_journal(root / "output", parser.fingerprint) as journal:
        candidates = [*root.glob("output/*/*"), paths[-1]]
        assert set(filter(journal.files.is_protected, candidates)) == set(paths)


def test_format1_label_map_edit_is_protected(root, parser):
    path = root / "output/global_seg/large.png"
    Image.open(path).rotate(180).save(path)
    with open_journal(root / "output", parser.fingerprint) as journal:
        assert list(filter(journal.files.is_protected, root.glob("output/*/*"))) == [path]


def test_format1_result_is_not_replaced_by_an_unknown_image(root, parser):
    path = write_image(root / "other/large.jpg")
    OutputDirectory(root / "output", parser).add(find_images([path]))
    assert count_persons(root / "output") == PERSON_COUNTS | {"large~2": 1}
    assert len(set(read_coco_names(root / "output"))) == 4
