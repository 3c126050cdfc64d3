import shutil
import sys
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from mhp.cli.app import main
from mhp.core.image_io import read_labels
from mhp.inference.parser import Parser
from tests.conftest import FORMAT_1
from tests.output.color_parser import ColorParser, write_image
from tests.output.test_directory import count_persons, read_messages


def run_mhp(*arguments):
    """Returns the exit code, or the error message."""
    argv = ["mhp", *map(str, arguments)]
    with patch.object(sys, "argv", argv), pytest.raises(SystemExit) as exit_info:
        main()
    return exit_info.value.code


@pytest.fixture
def load_parser():
    with patch.object(Parser, "load", return_value=ColorParser()) as load:
        yield load


def test_parse_names_every_input_that_it_skips(load_parser, tmp_path, capsys):
    for name in ("a.JPE", "trip 2/写真 1.HIF"):
        write_image(tmp_path / name)
    write_image(tmp_path / "scan.tif", save_all=True, append_images=[Image.new("L", (9, 9))])
    for name in ("._a.jpg", "broken.jpg", "a.cr3", *(f"{index}.txt" for index in range(5))):
        (tmp_path / name).write_text("no image")
    for _ in range(2):  # the second run has its own results among the inputs
        error = run_mhp("parse", tmp_path, "--out", tmp_path, "--coco", "--cutouts")
        assert error == "error: 1 of 4 images could not be parsed"
        assert list(count_persons(tmp_path)) == ["a", "scan", "trip 2/写真 1"]
        assert [line.replace(f"{tmp_path}/", "") for line in read_messages(capsys)] == [
            "error: broken.jpg: not an image file",
            "skipped hidden or system files (1): ._a.jpg",
            "skipped .txt files (5): 0.txt, 1.txt, 2.txt, ...",
            "skipped .cr3 files (1): a.cr3",
            "skipped later pages or frames of files (1): scan.tif",
        ]


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        (["--top", 2], [5, 25]),
        (["--largest", 1], [45]),
        (["--min-area", 240], [25, 45]),
        (["--point", "30,15"], [25]),
    ],
)
def test_parse_selects_people(options, columns, load_parser, tmp_path):
    arguments = ["parse", write_image(tmp_path / "a.png", 3), "--out", tmp_path / "out"]
    assert run_mhp(*arguments, *options) == 0
    row = read_labels(tmp_path / "out/global_tag/a.png")[15].tolist()
    assert [row.index(person) for person in range(1, max(row) + 1)] == columns
    assert "other options" in run_mhp(*arguments)


def test_parse_passes_model_options(load_parser, tmp_path):
    options = ["--labels", "lip", "--quality", "best", "--min-score", 0.25, "--device", "cpu"]
    assert run_mhp("parse", write_image(tmp_path / "a.png"), "--out", tmp_path, *options) == 0
    load_parser.assert_called_once_with("body", "cpu", labels="lip", quality="best", min_score=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["absent.jpg"], "absent.jpg: no such file"),
        (["--model", "nobody"], "nobody: no such model"),
        (["--device", "gpu"], "device 'gpu'"),
        (["--classes", "hat"], "add --cutouts"),
        (["--per-class"], "add --cutouts"),
        (["--point", "3"], "expected X,Y"),
        (["--point", "3,nan"], "expected (x, y)"),
        (["--cutouts", "--classes", "hat,tail"], "no class 'tail'"),
    ],
)
def test_parse_rejects_an_invalid_option_in_one_line(options, message, tmp_path):
    model = ["--model", FORMAT_1 / "model.safetensors"]
    error = run_mhp("parse", FORMAT_1 / "images", "--out", tmp_path / "out", *model, *options)
    assert message in error and "\n" not in error
    assert not (tmp_path / "out").exists()


def test_parse_continues_a_format1_directory_with_its_model(tmp_path, capsys):
    root = shutil.copytree(FORMAT_1, tmp_path / "format1")
    shutil.copy(root / "images/val00001.jpg", root / "images/copy.jpg")
    options = ["--out", root / "output", "--model", root / "model.safetensors", "--cutouts"]
    assert run_mhp("parse", root / "images", *options) == 0
    assert count_persons(root / "output") == {"large": 4, "val00000": 5, "val00001": 2, "copy": 2}
    old, new = (read_labels(root / f"output/global_seg/{id_}.png") for id_ in ("val00001", "copy"))
    assert np.mean(old == new) > 0.99 and not read_messages(capsys)
