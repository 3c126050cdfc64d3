import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mhp.data.ground_truth import GroundTruth, encode_runs
from tests.data.builders import parse_labels


def test_unknown_owner_keeps_its_part():
    truth = GroundTruth.from_maps(parse_labels("1220"), parse_labels("7x30"))
    assert truth.to_dense(truth.parts).tolist() == [[1, 2, 2, 0]]
    assert truth.masks.tolist() == [[0, 255, 2, 0], [1, 255, 0, 0]]


def test_part_map_without_person_ids_has_unknown_owners():
    truth = GroundTruth.from_part_map(parse_labels("1220"), single_person=False)
    assert truth.person_count == 0
    assert truth.to_dense(truth.instance_map).tolist() == [[255, 255, 255, 0]]


@given(arrays(np.uint8, (4, 3, 4), elements=st.sampled_from([0, 1, 254, 255])))
def test_person_runs_restore_overlapping_masks(masks):
    truth = GroundTruth.from_person_runs((3, 4), list(map(encode_runs, masks)))
    people = [mask for mask in masks if np.isin(mask, [1, 254]).any()]
    assert [truth.to_dense(mask).tolist() for mask in truth.masks] == [m.tolist() for m in people]
    parts, persons = truth.to_dense(truth.parts), truth.to_dense(truth.instance_map)
    for pixel in np.ndindex(3, 4):
        labels = [mask[pixel] for mask in people]
        owners = [(label, n) for n, label in enumerate(labels, 1) if label in (1, 254)]
        expected = owners[0] if owners else (255, 255) if 255 in labels else (0, 0)
        assert (parts[pixel], persons[pixel]) == expected


def test_boxes_and_mean_box_iou_match_known_values():
    truth = GroundTruth.from_maps(None, parse_labels("1110", "1222", "2003"))
    assert truth.compute_boxes().tolist() == [[0, 0, 3, 2], [0, 1, 4, 3], [3, 2, 4, 3]]
    assert truth.compute_mean_box_iou() == pytest.approx((3 / 11 + 0 + 1 / 8) / 3)
