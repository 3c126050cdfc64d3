import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mhp.core.errors import InputError
from mhp.core.image_io import write_png
from mhp.formats.challenge import PredictionDirectory
from mhp.structures.parsing import Parsing

CLASS_NAMES = ("background", "head", "torso")


@given(st.integers(0, 10**6), st.text("aé字 %2\t\u00a0\u2028", min_size=1, max_size=8))
def test_parsing_round_trips(seed, id_):
    rng = np.random.default_rng(seed)
    shape, person_count = rng.integers(1, 9, 2), rng.choice([0, 1, 5, 254])
    parts, persons = (rng.integers(0, n, shape, np.uint8, endpoint=True) for n in (2, person_count))
    written = Parsing(parts, persons, rng.random(person_count), CLASS_NAMES)
    with tempfile.TemporaryDirectory() as path:
        directory = PredictionDirectory(Path(path))
        directory.write_results({id_: directory.write_maps(id_, written)}, CLASS_NAMES)
        read = directory.read(id_, directory.read_results()[id_], CLASS_NAMES)
        with Image.open(directory.get_map_paths(id_)[0]) as image:
            assert image.mode == "L"
    for name in ("parts", "persons", "scores"):
        assert np.array_equal(getattr(read, name), getattr(written, name))


def test_read_renumbers_arbitrary_person_ids(tmp_path):
    directory = PredictionDirectory(tmp_path)
    for path, labels in zip(directory.get_map_paths("a"), ([1, 1, 1], [200, 3, 9]), strict=True):
        write_png(path, np.array([labels], np.uint8))
    directory.results_file.write_bytes(b"\xef\xbb\xbfa\t9 0.5  200 1e-1 \r\n\r\n")
    parsing = directory.read("a", directory.read_results()["a"], CLASS_NAMES)
    assert (parsing.persons.tolist(), parsing.scores.tolist()) == ([[2, 0, 1]], [0.5, 0.1])


@pytest.mark.parametrize("line", ["b 1", "b 1 nan", "b 1 0,5", "b 0 0.5", "b 1 0.5 1 0.4", "a"])
def test_read_results_names_an_invalid_line(line, tmp_path):
    (tmp_path / "results.txt").write_text(f"a 1 0.5\n{line}\n")
    with pytest.raises(InputError, match=r"results\.txt, line 2: "):
        PredictionDirectory(tmp_path).read_results()
