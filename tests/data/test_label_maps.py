from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from mhp.core.errors import InputError
from mhp.data.label_maps import read_label_map


@pytest.mark.parametrize("shape", [(1, 1), (7, 13), (300, 301)])  # the last has two IDAT chunks
@pytest.mark.parametrize("has_palette", [False, True])
def test_plain_png_is_decoded_by_the_fast_path(shape, has_palette, rng, tmp_path):
    labels = rng.integers(0, 256, shape, np.uint8)
    image = Image.fromarray(labels.copy())
    if has_palette:
        image.putpalette(rng.bytes(768))
    image.save(tmp_path / "a.png", transparency=0)
    with patch.object(Image, "open", side_effect=AssertionError):
        assert np.array_equal(read_label_map(tmp_path / "a.png"), labels)


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [("P", "a.png", {"bits": 4}), ("RGB", "a.png", {}), ("I;16", "a.png", {}), ("L", "a.bmp", {})],
)
def test_other_formats_give_the_same_labels(mode, name, options, rng, tmp_path):
    labels = rng.integers(0, 16, (7, 13), np.uint8)
    Image.fromarray(labels).convert(mode).save(tmp_path / name, **options)
    assert np.array_equal(read_label_map(tmp_path / name), labels)


@pytest.mark.parametrize("length", [0, 20, 40, 300])
def test_truncated_png_is_refused(length, rng, tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(rng.integers(0, 256, (30, 30), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"a\.png: "):
        read_label_map(path)
