import numpy as np
import pytest
from threadpoolctl import threadpool_info

import mhp
from mhp.serialization.metadata import LabelSet
from tests.fakes import CLASS_NAMES, SETTINGS, build_fake_parser, draw_people

BOXES = [(8, 8, 48, 88), (80, 24, 104, 72)]
IMAGE = draw_people((96, 128), BOXES)
LABEL_SETS = {
    "parts": LabelSet(head="parts", classes=CLASS_NAMES),
    "person": LabelSet(
        head="parts", classes=("none", "person"), groups={"person": CLASS_NAMES[1:]}
    ),
    "heads": LabelSet(
        head="parts", classes=("none", "head"), groups={"none": ("background", "torso")}
    ),
}


def list_boxes(parsing, classes=None):
    return [parsing.box(person, classes) for person in parsing.person_ids]


@pytest.mark.parametrize("scale", [1, 4])
def test_people_are_numbered_by_score_at_the_images_size(scale):
    parsing = build_fake_parser()(IMAGE.resize((128 * scale, 96 * scale), 0))
    assert np.abs(np.divide(list_boxes(parsing), scale) - BOXES).max() <= 0.5
    assert parsing.scores[0] > parsing.scores[1]
    assert parsing.parts[[10 * scale, 80 * scale], 20 * scale].tolist() == [1, 2]


def test_probability_is_for_one_person_and_the_named_classes():
    parsing = build_fake_parser()(IMAGE)
    for person in parsing.person_ids:
        for classes in (None, ["head"]):
            difference = parsing.probability(person, classes) - parsing.mask(person, classes)
            assert np.abs(difference).max() < 0.01


def test_label_sets_share_one_pass_and_the_person_numbers():
    parser = build_fake_parser(label_sets=LABEL_SETS)
    results = parser.parse_label_sets(IMAGE, ["person", "heads"])
    assert len(parser.backend.batch_shapes) == 1
    assert list_boxes(results["person"], ["person"]) == BOXES
    assert list_boxes(results["heads"]) == [(8, 8, 48, 28), (80, 24, 104, 36)]
    assert np.array_equal(parser.replace(labels="heads")(IMAGE).parts, results["heads"].parts)


def test_probabilities_are_merged_before_the_argmax():
    image = np.full((128, 128, 3), (82, 82, 40), np.uint8)  # the background leads, with 42%
    image[:, :64] = 255, 0, 40
    parser = build_fake_parser(label_sets=LABEL_SETS)
    assert not parser(image).parts[:, 64:].any()
    assert parser.replace(labels="person")(image).parts.all()


def test_person_without_pixels_in_the_label_set_is_dropped():
    image = np.array(IMAGE)
    image[8:28, 8:48] = 0  # the first person has no head
    parsing = build_fake_parser(label_sets=LABEL_SETS).replace(labels="heads")(image)
    assert list_boxes(parsing) == [(80, 24, 104, 36)]


def test_weak_detection_is_kept_only_beside_a_confident_one():
    parser = build_fake_parser(min_top_score=build_fake_parser()(IMAGE).scores.mean())
    alone = draw_people((96, 128), BOXES[1:])
    assert (list_boxes(parser(IMAGE)), list_boxes(parser(alone))) == (BOXES, [])
    assert list_boxes(parser.replace(min_score=0)(alone)) == BOXES[1:]


@pytest.mark.parametrize(("min_part_iou", "label"), [(0.9, 2), (0, 1)])
def test_min_part_iou_relabels_an_uncertain_part(min_part_iou, label):
    image = np.array(IMAGE)
    image[8:28, 8:48] = 140, 115, 40  # the first head has a probability of 73%
    parser = build_fake_parser(grouping=SETTINGS.grouping.replace(min_part_iou=min_part_iou))
    assert parser(image).parts[15, 20] == label


def test_min_score_defaults_to_the_models_and_changes_the_fingerprint():
    threshold = build_fake_parser()(IMAGE).scores.mean()
    parser = build_fake_parser(min_score=threshold)
    assert list_boxes(parser(IMAGE)) == BOXES[:1]
    assert list_boxes(parser.replace(min_score=0)(IMAGE)) == BOXES
    variants = [parser, parser.replace(min_score=0), parser.replace(quality="fast")]
    assert len({variant.fingerprint for variant in variants}) == 3
    assert parser.replace(labels="parts", min_score=threshold).fingerprint == parser.model_hash


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "atr"}, "no label set 'atr'; this model has parts"),
        ({"quality": "great"}, "expected one of fast, balanced, best"),
        ({"min_score": 50}, "from 0 to 1"),
    ],
)
def test_invalid_option_is_refused(options, message):
    with pytest.raises(mhp.InputError, match=message):
        build_fake_parser().replace(**options)


def test_parse_many_reads_a_reused_buffer_before_it_changes():
    boxes = [(left, 8, left + 40, 88) for left in range(0, 80, 8)]

    def read_frames():
        buffer = np.empty((96, 128, 3), np.uint8)
        for box in boxes:
            buffer[:] = draw_people((96, 128), [box])
            yield buffer

    assert [parsing.box(1) for parsing in build_fake_parser().parse_many(read_frames())] == boxes


def test_parse_many_takes_a_directory_and_can_continue_after_errors(tmp_path):
    (tmp_path / "a.png").write_text("truncated download")
    IMAGE.save(tmp_path / "b.png")
    parser, threads = build_fake_parser(), threadpool_info()
    error, parsing = parser.parse_many(tmp_path, return_errors=True)
    assert "a.png: not an image file" in str(error) and list_boxes(parsing) == BOXES
    error, parsing = parser.parse_many([None, IMAGE], return_errors=True)
    assert isinstance(error, mhp.InputError) and list_boxes(parsing) == BOXES
    with pytest.raises(mhp.InputError, match=r"a\.png"):
        list(parser.parse_many(str(tmp_path)))
    assert threadpool_info()[: len(threads)] == threads
