import errno
import json
import os
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from mhp.core.discovery import find_images
from mhp.core.errors import InputError
from mhp.core.image_io import read_labels
from mhp.formats.challenge import PredictionDirectory
from mhp.output.cutouts import CutoutOptions
from mhp.output.directory import OutputDirectory
from mhp.output.journal import open_journal
from tests.output.color_parser import ColorParser, write_image

OUTPUT = Path("parsed")
ALL_FILES = {"cutouts": CutoutOptions(), "coco": True}


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parse_inputs(*inputs, directory=OUTPUT, parser=None, **options):
    return OutputDirectory(directory, parser or ColorParser(), **options).add(find_images(inputs))


def count_persons(directory=OUTPUT):
    results = PredictionDirectory(directory).read_results()
    for image_id, scores in results.items():
        assert read_labels(directory / f"global_tag/{image_id}.png").max() == len(scores)
    return {image_id: len(scores) for image_id, scores in results.items()}


def read_files(directory=OUTPUT):
    paths = filter(Path.is_file, directory.rglob("[!.]*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_messages(capsys):
    """The lines on stderr, without the progress bars of a slow run."""
    return [
        line for line in capsys.readouterr().err.splitlines() if line.strip() and "%|" not in line
    ]


def read_coco_names(directory=OUTPUT):
    document = json.loads((directory / "coco.json").read_text())
    return [image["file_name"] for image in document["images"]]


def test_second_run_parses_and_reports_nothing(capsys):
    write_image(Path("a.png"), 2)
    parse_inputs(".", **ALL_FILES)
    expected, parser = read_files(), ColorParser()
    summary = parse_inputs(".", parser=parser, **ALL_FILES)
    assert (parser.call_count, summary.image_count, summary.person_count) == (0, 1, 2)
    assert read_files() == expected and not read_messages(capsys)


def test_changed_image_replaces_all_its_results():
    parse_inputs(write_image(Path("a.png"), 3), **ALL_FILES)
    parse_inputs(write_image(Path("a.png"), 1), **ALL_FILES)
    parse_inputs("a.png", directory=Path("expected"), **ALL_FILES)
    assert read_files() == read_files(Path("expected"))

    parse_inputs(write_image(Path("a.png"), 2), overlays=False)
    assert count_persons() == {"a": 2}
    assert not [name for name in read_files() if name.startswith(("overlays/", "cutouts/"))]


@pytest.mark.parametrize(
    "name",
    ["coco.json", "results.txt", "classes.txt", "cutouts.json", "overlays/a.jpg"]
    + [f"cutouts/a_{person}.png" for person in (1, 2)],
)
def test_edited_file_is_kept_and_reported_once(name, capsys):
    parse_inputs(write_image(Path("a.png"), 2), **ALL_FILES)
    (OUTPUT / name).write_text("corrected")
    parse_inputs(write_image(Path("a.png"), 1), cutouts=CutoutOptions())
    assert (OUTPUT / name).read_text() == "corrected"
    [line] = read_messages(capsys)
    assert line.startswith(f"kept {OUTPUT / name}: ")
    assert read_labels(OUTPUT / "global_tag/a.png").max() == 1


def test_edited_label_map_keeps_the_whole_result(capsys):
    parse_inputs(write_image(Path("a.png"), 2), **ALL_FILES)
    Image.new("L", (64, 40), 2).save(OUTPUT / "global_seg/a.png")
    expected = {name: content for name, content in read_files().items() if "/" in name}
    summary = parse_inputs(write_image(Path("a.png"), 1), write_image(Path("b.png")))
    assert (summary.error_count, count_persons()) == (1, {"a": 2, "b": 1})
    assert expected.items() <= read_files().items()
    [line] = read_messages(capsys)
    assert f"kept {OUTPUT / 'global_seg/a.png'}" in line


def test_foreign_file_is_kept():
    parse_inputs(write_image(Path("a.png")))
    expected = write_image(OUTPUT / "cutouts/b_1.png").read_bytes()
    parse_inputs(write_image(Path("b.png")), **ALL_FILES)
    assert (OUTPUT / "cutouts/b_1.png").read_bytes() == expected


@pytest.mark.parametrize("deletes_line", [False, True])
@pytest.mark.parametrize("pattern", ["*/a*", "global_seg/a*"])
def test_deleted_result_is_dropped(pattern, deletes_line, capsys):
    parse_inputs(write_image(Path("a.png")), write_image(Path("b.png")), **ALL_FILES)
    for path in list(OUTPUT.glob(pattern)):
        path.unlink()
    if deletes_line:
        (OUTPUT / "results.txt").write_text("b 1 0.9\n")
    assert parse_inputs(write_image(Path("c.png"))).error_count == 0
    assert list(count_persons()) == ["b", "c"] and read_coco_names() == ["b.png", "c.png"]
    parse_inputs("a.png")
    assert sorted(count_persons()) == ["a", "b", "c"] and not read_messages(capsys)


def test_damaged_label_map_is_omitted_from_coco(capsys):
    parse_inputs(write_image(Path("a.png")))
    (OUTPUT / "global_seg/a.png").write_text("damaged")
    assert parse_inputs(write_image(Path("b.png")), coco=True).error_count == 1
    assert read_coco_names() == ["b.png"] and "omitted from coco.json" in capsys.readouterr().err


def test_images_with_one_name_keep_their_ids():
    parse_inputs(write_image(Path("x/a.png"), 1))
    parse_inputs(write_image(Path("y/a.png"), 2), coco=True)
    assert count_persons() == {"a": 1, "a~2": 2}
    assert read_coco_names() == ["x/a.png", "y/a.png"]
    parse_inputs(write_image(Path("y/a.png"), 1), write_image(Path("x/a.png"), 3))
    assert count_persons() == {"a": 3, "a~2": 1}


def test_edited_copy_does_not_replace_the_original():
    parse_inputs(write_image(Path("x/a.png"), 1))
    parse_inputs(write_image(Path("y/a.png"), 1))
    assert count_persons() == {"a": 1}
    parse_inputs(write_image(Path("y/a.png"), 2))
    assert count_persons() == {"a": 1, "a~2": 2}


@pytest.mark.parametrize("moved", ["project", "output", "images", "suffix"])
def test_moved_image_keeps_its_id(moved):
    image, directory = Path("project/images/a.png"), Path("project/parsed")
    parse_inputs(write_image(image, 1), directory=directory)
    if moved == "project":
        Path("project").rename("moved")
        image, directory = Path("moved/images/a.png"), Path("moved/parsed")
    elif moved == "output":
        directory = directory.rename("moved")
    elif moved == "images":
        image = image.parent.rename("moved") / "a.png"
        parse_inputs(image, directory=directory)
    else:
        image = image.rename(image.with_suffix(".bmp"))
    parse_inputs(write_image(image, 2), directory=directory)
    assert count_persons(directory) == {"a": 2}


def test_ids_differ_on_any_file_system():
    names = ["x/\u00e9.png", "y/e\u0301.png", "z/\u00c9.png"]
    parse_inputs(*(write_image(Path(name)) for name in names))
    assert list(count_persons()) == ["\u00e9", "e\u0301~2", "\u00c9~3"]


def test_bad_files_and_names_do_not_stop_the_run(capsys):
    for name in ("a" * 251 + ".png", "b.png/c.png", "b.bmp", os.fsdecode(b"\xff.png"), "z\n.png"):
        write_image(Path("images", name))
    Path("images/empty.jpg").touch()
    Path("images/link.jpg").symlink_to("absent.jpg")
    Path("images/loop.jpg").symlink_to("loop.jpg")
    summary = parse_inputs("images", **ALL_FILES)
    assert list(count_persons()) == ["b", "z\n", "\\udcff"]
    assert summary.error_count == len(read_messages(capsys)) == 5


def test_full_disk_stops_the_run():
    full = OSError(errno.ENOSPC, "No space left on device")
    with patch("mhp.formats.challenge.write_png", side_effect=full), pytest.raises(OSError):
        parse_inputs(write_image(Path("a.png")))


@pytest.mark.parametrize("move_count", range(6))
def test_interrupted_run_resumes_to_the_same_files(move_count, capsys):
    parse_inputs(write_image(Path("a.png"), 3), **ALL_FILES)
    move, remaining = shutil.move, iter(range(move_count))

    def move_until_interrupted(*paths):
        if next(remaining, None) is None:
            raise KeyboardInterrupt
        move(*paths)

    with patch("shutil.move", move_until_interrupted), pytest.raises(KeyboardInterrupt):
        parse_inputs(write_image(Path("a.png"), 2), **ALL_FILES)
    for path in OUTPUT.glob(".mhp-*.jsonl"):
        path.write_text(path.read_text() + '{"id": "trunc')
    parse_inputs("a.png", **ALL_FILES)
    parse_inputs("a.png", directory=Path("expected"), **ALL_FILES)
    assert read_files() == read_files(Path("expected")) and not read_messages(capsys)


@pytest.mark.parametrize("options", [CutoutOptions(), CutoutOptions(["torso"], True, True)])
def test_later_cutouts_equal_those_of_a_first_run(options):
    parse_inputs(write_image(Path("a.jpg"), 2))
    parse_inputs("a.jpg", cutouts=options)
    parse_inputs("a.jpg", directory=Path("expected"), cutouts=options)
    assert read_files() == read_files(Path("expected"))


def test_cutouts_follow_corrected_label_maps():
    parse_inputs(write_image(Path("a.png"), 2), **ALL_FILES)
    persons = read_labels(OUTPUT / "global_tag/a.png")
    persons[20:] = persons[persons == 2] = 0
    Image.fromarray(persons).save(OUTPUT / "global_tag/a.png")
    parse_inputs("a.png", **ALL_FILES)
    [path] = OUTPUT.glob("cutouts/*")
    assert np.array(Image.open(path)).shape == (10, 10, 4)


@pytest.mark.parametrize("full_canvas", [False, True])
def test_per_class_cutouts_reassemble_at_their_offsets(full_canvas):
    path = write_image(Path("a.png"), 2)
    parse_inputs(path, cutouts=CutoutOptions(None, True, full_canvas))
    records = json.loads((OUTPUT / "cutouts.json").read_text())
    assert [record["file"].replace("_canvas", "") for record in records] == [
        f"cutouts/a_{person}_{name}.png" for person in (1, 2) for name in ("cap%2Fhat", "torso")
    ]
    canvas = Image.new("RGB", (64, 40), "gray")
    for record in records:
        with Image.open(OUTPUT / record["file"]) as cutout:
            assert (cutout.size == canvas.size) == full_canvas
            mask = Image.fromarray(np.array(cutout)[..., 3] > 127)
            canvas.paste(cutout, tuple(record["offset"]), mask)
    assert np.abs(np.subtract(canvas, Image.open(path), dtype=int)).max() <= 2


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ('{"format_version": 2, "model": "other"}\n', "another model's results"),
        ('{"format_version": 3}\n', "upgrade mhp"),
        ("[]\n", "damaged"),
        (None, "not from `mhp parse`"),
    ],
)
def test_foreign_directory_is_rejected(header, message):
    parse_inputs(write_image(Path("a.png")))
    (OUTPUT / ".mhp-journal.jsonl").unlink()
    if header:
        (OUTPUT / ".mhp-journal.jsonl").write_text(header)
    expected = read_files()
    with pytest.raises(InputError, match=message):
        parse_inputs(write_image(Path("b.png")))
    assert read_files() == expected


def test_locked_directory_is_rejected():
    with open_journal(OUTPUT, "colors"), pytest.raises(InputError, match="is writing here"):
        parse_inputs(write_image(Path("a.png")))
