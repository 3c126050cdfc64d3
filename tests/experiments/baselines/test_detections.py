import json

import pytest

from mhp.core.errors import InputError
from mhp.data.layouts import ImageRecord
from mhp.experiments.baselines.detections import Detections

RECORDS = [ImageRecord("0007", ""), ImageRecord("0008", "")]


def read_detections(tmp_path, *entries):
    defaults = {"image_id": "0007", "category_id": 1, "bbox": [0, 0, 5, 5], "score": 0.5}
    (tmp_path / "a.json").write_text(json.dumps([defaults | entry for entry in entries]))
    return Detections.read(tmp_path / "a.json", RECORDS)


def test_detections_are_grouped_by_image_and_sorted_by_score(tmp_path):
    ignored = {"category_id": 3}, {"image_id": 99}, {"score": 0.1}
    detections = read_detections(tmp_path, {}, {"image_id": 7, "score": 0.9}, *ignored)
    assert [entry.score for entry in detections.select(RECORDS[0], 0.5)] == [0.9, 0.5]
    assert (detections.by_image["0008"], detections.has_masks) == ([], False)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"image_id": "0007.jpg"}, "such as '0007'"),
        ({"score": None}, r"0\.score"),
        ({"bbox": None}, "no bbox"),
    ],
)
def test_invalid_detections_are_named(entry, message, tmp_path):
    with pytest.raises(InputError, match=rf"a\.json: .*{message}"):
        read_detections(tmp_path, entry)
