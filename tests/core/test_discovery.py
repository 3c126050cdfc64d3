import os
from pathlib import Path
from unittest.mock import patch

import pytest

from mhp.core.discovery import JOURNAL_NAME, find_images, scan_inputs
from mhp.core.errors import InputError


def create_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_find_images_lists_each_image_once(tmp_path):
    create_files(tmp_path, "in/b.JPG", "in/a/c.mpo", "linked/d.png", "in/__MACOSX/e.jpg")
    create_files(tmp_path, f"in/parsed/{JOURNAL_NAME}", "in/parsed/overlays/b.jpg")
    (tmp_path / "in/a/cycle").symlink_to(tmp_path / "in")
    (tmp_path / "in/link").symlink_to(tmp_path / "linked")
    os.mkfifo(tmp_path / "in/pipe.jpg")
    inputs = [str(tmp_path / "in"), tmp_path / "in/b.JPG", tmp_path / "in/parsed/overlays"]
    assert [file.name.as_posix() for file in find_images(inputs)] == [
        "a/c.mpo",
        "b.JPG",
        "link/d.png",
    ]
    assert sum(map(len, scan_inputs(inputs).skipped.values())) == 3


def test_find_images_names_what_it_found_instead(tmp_path):
    create_files(tmp_path, "a.CR3", "b.cr3")
    with pytest.raises(InputError, match=r"no images in .*skipped \.cr3 files \(2\)"):
        find_images([tmp_path])


def test_scan_continues_after_an_unreadable_directory(tmp_path):
    create_files(tmp_path, "a/b.jpg", "c.jpg")
    iterate_directory = Path.iterdir

    def deny_access(path):
        if path.name == "a":
            raise PermissionError(13, "Permission denied")
        return iterate_directory(path)

    with patch.object(Path, "iterdir", deny_access):
        scan = scan_inputs([tmp_path])
        with pytest.raises(InputError, match="a: Permission denied"):
            find_images([tmp_path])
    assert [file.name for file in scan.files] == [Path("c.jpg")] and len(scan.errors) == 1
