import json
import shutil

import pytest

from mhp.data import classes
from tests.cli.test_parse import run_mhp
from tests.data.builders import parse_labels, write_cihp_image, write_part_maps, write_predictions

PARTS, PERSONS = parse_labels("12120000"), parse_labels("11220000")
SCORES = {1: 0.9, 2: 0.8}


@pytest.fixture
def root(tmp_path):
    for id_ in "ab":
        write_cihp_image(tmp_path / "data/Validation", id_, PARTS, PERSONS)
    return tmp_path / "data"


def write_same_predictions(path, parts=PARTS, persons=PERSONS, scores=SCORES):
    return write_predictions(path, dict.fromkeys("ab", (parts, persons, scores)))


@pytest.fixture
def evaluate(capsys):
    def get_report(predictions, root, *options):
        assert run_mhp("evaluate", predictions, "--data", root, "--json", *options) == 0
        return json.loads(capsys.readouterr().out)

    return get_report


def test_ground_truth_scores_100(root, tmp_path, evaluate):
    predictions = write_same_predictions(tmp_path / "p")
    report = evaluate(predictions, root)
    assert [report[key] for key in ("ap_p_50", "ap_p_vol", "pcp_50", "miou")] == [100] * 4
    shutil.rmtree(root / "Validation/Category_ids")
    assert evaluate(predictions, root) == {"forward": 100, "backward": 100}


def test_against_subtracts_the_other_directory(root, tmp_path, evaluate, capsys):
    better = write_same_predictions(tmp_path / "better")
    worse = write_same_predictions(
        tmp_path / "worse", *[parse_labels("12000000"), parse_labels("11000000")], {1: 0.9}
    )
    for first, second, sign in ((better, worse, 1), (worse, better, -1)):
        report = evaluate(first, root, "--against", second)
        assert report["ap_p_50"] == 75 + 25 * sign
        assert report["against"]["ap_p_50"] == dict.fromkeys(
            ["difference", "low", "high"], 50 * sign
        )
    run_mhp("evaluate", better, "--data", root, "--against", worse)
    assert "+50.00 (+50.00 to +50.00)" in capsys.readouterr().out


def test_explain_reports_recall_by_size_and_crowding(tmp_path, evaluate, capsys):
    labels = parse_labels("1" * 1024 + "2" * 1023 + "0" * 99)
    write_cihp_image(tmp_path / "Validation", "a", labels, labels)
    write_cihp_image(tmp_path / "Validation", "b", *[parse_labels("10")] * 2)
    predictions = {
        "a": (*[labels * (labels == 1)] * 2, {1: 1}),
        "b": (*[parse_labels("10")] * 2, {1: 1}),
    }
    path = write_predictions(tmp_path / "p", predictions)
    explanation = evaluate(path, tmp_path, "--explain")["explain"]
    area, crowding = (
        [tuple(row.values()) for row in explanation[f"recall_by_{key}"][:3]]
        for key in ("area", "person_count")
    )
    assert area == [(1, 2, 50), (1024, 1, 100), (4096, 0, None)]
    assert crowding == [(1, 1, 100), (2, 2, 50), (3, 0, None)]
    assert (explanation["found"], explanation["worst_photos"]) == (2, {"a": {"missed": 1}})
    run_mhp("evaluate", path, "--data", tmp_path, "--explain")
    assert "| from 1,024" in capsys.readouterr().out


def test_single_person_data_scores_largest_prediction(tmp_path, evaluate):
    # In LIP, e and f are the left and right arm.
    write_part_maps(
        tmp_path / "val_images", tmp_path / "val_segmentations", {"a": parse_labels("eeeff50000")}
    )
    maps = parse_labels("eef5f50055"), parse_labels("2222220011")
    path = write_predictions(tmp_path / "p", {"a": (*maps, SCORES)}, classes.LIP)
    report = evaluate(path, tmp_path)
    assert report["miou"] == pytest.approx(100 * (1 + 2 / 3 + 1 / 3 + 1 / 2) / 4)
    assert (report["side_accuracy"], report["ap_p_50"]) == (75, 100)


def test_single_person_data_scores_part_maps_without_people(tmp_path, evaluate):
    write_part_maps(tmp_path / "val_images", tmp_path / "val_segmentations", {"a": PARTS})
    path = write_predictions(tmp_path / "p", {"a": (PARTS, 0 * PARTS, {})})
    assert evaluate(path, tmp_path)["miou"] == 100


@pytest.mark.parametrize(
    ("persons", "scores", "message"),
    [
        (PERSONS * 30, SCORES, "has person 30 and no person 1"),
        (parse_labels("11330000"), SCORES, "has person 3 and no person 2"),
        (PERSONS, {2: 0.9, 3: 0.8}, "has person 1 and no person 3"),
        (parse_labels("xx000000"), {1: 0.9}, "has person 255 and no person 1"),
        (PERSONS, {}, "omits 4 people"),
    ],
)
def test_inconsistent_person_numbers_are_refused(persons, scores, message, root, tmp_path):
    path = write_same_predictions(tmp_path / "p", PARTS, persons, scores)
    assert message in run_mhp("evaluate", path, "--data", root)


def test_people_omitted_from_results_are_counted(root, tmp_path, capsys):
    path = write_same_predictions(tmp_path / "p", scores={1: 0.9})
    assert run_mhp("evaluate", path, "--data", root, "--json") == 0
    captured = capsys.readouterr()
    assert json.loads(captured.out)["ap_p_50"] == 50 and "omits 2 people" in captured.err


@pytest.mark.parametrize(
    ("line", "message"), [("b 1 0.5", "1 images: a"), ("Images/a\nb", "not its parent")]
)
def test_image_without_result_line_is_refused(line, message, root, tmp_path):
    path = write_same_predictions(tmp_path / "p")
    (path / "results.txt").write_text(line)
    assert run_mhp("evaluate", path, "--data", root).endswith(message)


def test_other_classes_are_refused(root, tmp_path):
    path = write_same_predictions(tmp_path / "p")
    classes.write_classes(path / "classes.txt", classes.ATR)
    assert "give --mapping" in run_mhp("evaluate", path, "--data", root)


def test_split_without_people_is_refused(root, tmp_path):
    for id_ in "ab":
        write_cihp_image(root / "Validation", id_, PARTS, parse_labels("xxxx0000"))
    path = write_same_predictions(tmp_path / "p")
    assert "no part has an owner" in run_mhp("evaluate", path, "--data", root)
