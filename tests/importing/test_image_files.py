import pytest

from mhp.core.errors import InputError
from mhp.importing.image_files import find_image_files


def create_files(directory, names):
    for path in map(directory.joinpath, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize(
    ("names", "files", "is_explicit"),
    [
        (["a.jpg", "x/a.jpg"], ["a.jpg", "x/a.jpg"], False),
        (["a.jpg", "b.jpg"], ["images/x/a.jpg", "images/y/b.jpg"], False),
        (["x/a.jpg", "y/a.jpg"], ["images/x/a.jpg", "images/y/a.jpg"], False),
        (["C:\\upload\\1\\a b.jpg"], ["images/a b.jpg"], False),
        (["/home/u/a.jpg", "/home/u/x/a.jpg"], ["a.jpg", "x/a.jpg"], False),
        (["../../media/upload/1/0a1b2c3d-a.jpg"], ["images/0a1b2c3d-a.jpg"], False),
        (["/data/upload/1/0a1b2c3d-a.jpg"], ["a.jpg"], False),
        (["/data/local-files/?d=x/a%20b.jpg"], ["x/a b.jpg"], False),
        (["s3://bucket/x/a.jpg?signature=1"], ["a.jpg"], False),
        (["a%20b.jpg", "a b.jpg"], ["a%20b.jpg", "a b.jpg"], False),
        (["\u00e9/\u00e9.jpg"], ["e\u0301/e\u0301.jpg"], False),
        (["renamed/a.jpg"], ["a.jpg"], True),
    ],
)
def test_names_resolve_to_their_files(names, files, is_explicit, tmp_path):
    create_files(tmp_path, files)
    paths = find_image_files(names, tmp_path, is_explicit)
    assert all(path.samefile(tmp_path / file) for path, file in zip(paths, files, strict=True))


@pytest.mark.parametrize("is_explicit", [False, True])
@pytest.mark.parametrize(
    ("names", "files"),
    [
        (["day2/a.jpg", "day2/b.jpg"], ["images/day1/a.jpg", "images/day2/b.jpg"]),
        (["day2/a.jpg"], ["day1/a.jpg"]),
        (["day2/a.jpg"], ["a.jpg", "day2/b.jpg"]),
        (["/home/day2/a.jpg"], ["day1/a.jpg", "day2/b.jpg"]),
        (["/home/day2/a.jpg"], ["day1/a.jpg"]),
        (["a.jpg", "b.jpg"], ["old/a.jpg", "b.jpg"]),
    ],
)
def test_missing_image_never_resolves_to_another(names, files, is_explicit, tmp_path):
    create_files(tmp_path, files)
    with pytest.raises(InputError, match=r"a\.jpg: no such image"):
        find_image_files(names, tmp_path, is_explicit)


def test_ambiguous_name_is_refused(tmp_path):
    create_files(tmp_path, ["x/a.jpg", "y/a.jpg"])
    with pytest.raises(InputError, match="could be"):
        find_image_files(["a.jpg"], tmp_path, False)


@pytest.mark.parametrize("name", ["images/a.jpg", "a.jpg"])
def test_links_are_followed(name, tmp_path):
    create_files(tmp_path, ["disk/a.jpg", "export/result.json"])
    (tmp_path / "export/images").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/cycle").symlink_to(tmp_path / "export")
    [path] = find_image_files([name], tmp_path / "export", False)
    assert path.samefile(tmp_path / "disk/a.jpg")
