import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mhp.core.image_io import write_png
from mhp.data.ground_truth import GroundTruth, encode_runs, read_ground_truth
from mhp.evaluation.bootstrap import Bootstrap
from mhp.evaluation.directories import match_directories, open_split, summarize_directories
from mhp.evaluation.explain import count_errors, rank_worst_images
from mhp.evaluation.matching import THRESHOLDS, match_images, match_instances
from mhp.evaluation.metrics import Metrics
from mhp.formats.challenge import PredictionDirectory
from mhp.structures.parsing import Parsing, renumber_persons
from tests.conftest import ROOT
from tests.data.builders import parse_labels, write_predictions
from tests.evaluation import reference_metrics

CLASS_NAMES = ("background", "a", "b", "c")
seeds = st.integers(0, 10**6)


def build_truth(masks, shape):
    return GroundTruth.from_person_runs(shape, list(map(encode_runs, masks)))


def build_metrics(images):
    return Metrics(list(match_images((build_truth(m, p.parts.shape), p) for m, p in images)))


def build_parsing(parts, persons, *scores):
    return Parsing(parse_labels(parts), parse_labels(persons), np.array(scores, float), CLASS_NAMES)


def make_random_image(rng):
    """Overlapping people with ignored pixels, and a prediction that is partly right."""
    shape = (9, 13)
    masks, parts, persons = [], np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for _ in range(rng.integers(0, 4)):
        mask, (top, left) = np.zeros(shape, np.uint8), rng.integers(0, 7, 2)
        mask[top : top + 5, left : left + 6] = rng.integers(1, 4, (9, 1))[top : top + 5]
        parts[mask > 0], persons[mask > 0] = mask[mask > 0], rng.integers(1, 5)
        mask[rng.random(shape) < 0.05] = 255
        masks.append(mask)
    for labels, limit in ((parts, 4), (persons, 5)):
        noisy = rng.random(shape) < rng.choice([0, 0.05, 0.2])
        labels[noisy] = rng.integers(0, limit, noisy.sum())
    return masks, Parsing(parts, persons, rng.random(4), CLASS_NAMES)


def check_official_metrics(root, expected):
    [matches] = match_directories(open_split(root, "test"), "test", [root / "predictions"])
    metrics = Metrics(matches)
    assert metrics.compute_ap_p() == pytest.approx(expected["ap_p"], abs=1e-6)
    assert metrics.compute_pcp() == pytest.approx(expected["pcp"], abs=1e-6)
    summary = [metrics.summarize()[key] for key in ("ap_p_50", "ap_p_vol", "pcp_50")]
    assert summary == pytest.approx(
        [expected["ap_p"][4], np.mean(expected["ap_p"]), expected["pcp"][4]], abs=1e-6
    )


def test_metrics_match_official_evaluator_on_real_images(shared):
    root = shared / "metric-oracle"
    check_official_metrics(root, json.loads((root / "expected.json").read_text()))


def test_metrics_match_official_evaluator_on_generated_masks(tmp_path):
    case = json.loads((ROOT / "tests/fixtures/official_metrics.json").read_text())
    predictions = {}
    for id_, image in case["images"].items():
        for index, rows in enumerate(image["masks"], 1):
            name = f"{id_}_{len(image['masks']):02}_{index:02}.png"
            write_png(tmp_path / "annotations" / name, parse_labels(*rows.split()))
        label_maps = [parse_labels(*image[key].split()) for key in ("parts", "persons")]
        predictions[id_] = *label_maps, dict(enumerate(image["scores"], 1))
    (tmp_path / "images").mkdir()
    (tmp_path / "test_list.txt").write_text("\n".join(predictions))
    write_predictions(tmp_path / "predictions", predictions)
    check_official_metrics(tmp_path, case)


@given(seeds)
def test_metrics_match_reference_implementation(seed):
    rng = np.random.default_rng(seed)
    images = [make_random_image(rng) for _ in range(3)]
    metrics = build_metrics(images)
    ap_p, pcp = zip(
        *(reference_metrics.compute_ap_p_and_pcp(images, t) for t in THRESHOLDS), strict=True
    )
    ap_r = [reference_metrics.compute_ap_r(images, t) for t in THRESHOLDS]
    assert metrics.compute_ap_p() == pytest.approx(ap_p)
    assert metrics.compute_pcp() == pytest.approx(pcp)
    assert metrics.compute_ap_r() == pytest.approx({"ap_r_50": ap_r[4], "ap_r_vol": np.mean(ap_r)})


def test_metrics_match_known_values():
    # IoUs: background 4/5, a 2/2, b 1/2; the last pixel is ignored. The overlap is 0.767.
    metrics = build_metrics(
        [([parse_labels("11220000x")], build_parsing("112000003", "111000001", 0.9))]
    )
    assert metrics.compute_ap_p().tolist() == [100] * 7 + [0] * 2
    assert metrics.summarize() == pytest.approx(
        {"ap_p_50": 100, "ap_p_vol": 700 / 9, "pcp_50": 50, "miou": 100 * (0.8 + 1 + 0.5) / 3}
    )
    assert metrics.compute_separation() == {"forward": 75, "backward": 75}


def test_separation_averages_over_each_side():
    image = [parse_labels("111100"), parse_labels("000011")], build_parsing("111110", "111110", 1)
    assert build_metrics([image]).compute_separation() == pytest.approx(
        {"forward": 100 * (4 / 5 + 1 / 6) / 2, "backward": 80}
    )


@pytest.mark.parametrize("masks", [[parse_labels("1100")], []])
def test_no_detection_scores_zero(masks):
    scores = build_metrics([(masks, build_parsing("0000", "0000"))]).summarize()
    assert (scores["ap_p_50"], scores["ap_p_vol"], scores["pcp_50"]) == (0, 0, 0)


@given(seeds)
def test_truth_scores_100(seed):
    rng = np.random.default_rng(seed)
    persons = rng.permutation(np.arange(48) % 4).reshape(6, 8).astype(np.uint8)
    parts = rng.integers(1, 4, persons.shape, np.uint8) * (persons > 0)
    parsing = Parsing(parts, persons, rng.random(3), CLASS_NAMES)
    metrics = Metrics([match_instances(GroundTruth.from_maps(parts, persons), parsing)])
    for value in (
        metrics.summarize() | metrics.compute_ap_r() | metrics.compute_separation()
    ).values():
        assert value == pytest.approx(100)


@given(seeds)
def test_renumbering_people_changes_no_metric(seed):
    rng = np.random.default_rng(seed)
    masks, parsing = make_random_image(rng)
    order = rng.permutation(4)
    shuffled = Parsing(
        parsing.parts,
        renumber_persons(parsing.persons, order + 1),
        parsing.scores[order],
        CLASS_NAMES,
    )
    before, after = build_metrics([(masks, parsing)]), build_metrics([(masks[::-1], shuffled)])
    assert after.compute_ap_p() == pytest.approx(before.compute_ap_p())
    assert after.compute_pcp() == pytest.approx(before.compute_pcp())
    assert after.compute_separation() == pytest.approx(before.compute_separation())


def test_image_weight_equals_repetition(rng):
    images, weights = [make_random_image(rng) for _ in range(8)], np.array([2, 0, 1, 3, 0, 1, 2, 1])
    repeated = [image for image, weight in zip(images, weights, strict=True) for _ in range(weight)]
    assert build_metrics(images).summarize(weights) == pytest.approx(
        build_metrics(repeated).summarize()
    )


@pytest.mark.parametrize("batch", [1, 3, 10])
def test_scoring_in_batches_changes_no_metric(batch, scenes_root, tmp_path, monkeypatch):
    dataset = open_split(scenes_root, "train")
    directories, expected = [PredictionDirectory(tmp_path / name) for name in "ab"], []
    for shift, directory in enumerate(directories, 1):
        results, matches = {}, []
        for record in dataset.splits["train"]:
            truth = read_ground_truth(dataset, record)
            maps = [np.roll(truth.to_dense(m), shift, 1) for m in (truth.parts, truth.instance_map)]
            parsing = Parsing(*maps, np.ones(truth.person_count), dataset.class_names)  # all tied
            results[record.id] = directory.write_maps(record.id, parsing)
            matches.append(match_instances(truth, parsing))
        directory.write_results(results, dataset.class_names)
        expected.append(Metrics(matches).summarize())

    monkeypatch.setattr("mhp.evaluation.directories.SUMMARY_BATCH_SIZE", batch)
    monkeypatch.setattr("mhp.evaluation.directories.MIN_THREADED_PIXELS", 1000 * batch)
    summaries = summarize_directories(
        dataset, "train", [directory.path for directory in directories]
    )
    assert [metrics.summarize() for metrics in summaries] == expected
    assert expected[0] != expected[1]


def test_bootstrap_interval_matches_binomial_proportion():
    correct, empty = build_parsing("1100", "1100", 1), build_parsing("0000", "0000")
    half = Bootstrap(build_metrics([([parse_labels("1100")], p) for p in [correct, empty] * 50]))
    none = Bootstrap(build_metrics([([parse_labels("1100")], empty)] * 100))
    expected = {"difference": 50, "low": 40.2, "high": 59.8}  # 1.96 standard errors of 5
    assert half.compute_differences(none)["ap_p_50"] == pytest.approx(expected, abs=1.5)
    assert half.compute_differences(half)["ap_p_50"] == {"difference": 0, "low": 0, "high": 0}


@pytest.mark.parametrize(
    ("parts", "persons", "expected"),
    [
        ("123123123123000", "111111222222000", {}),
        ("123123000000000", "111111000000000", {"missed": 1}),
        ("123123123123000", "111111111111000", {"merged": 2}),
        ("123123123123000", "111111234234000", {"split": 1}),
        ("123123231231000", "111111222222000", {"wrong_parts": 1}),
        ("123123123123011", "111111222222033", {"false": 1}),
    ],
)
def test_count_errors_names_each_cause(parts, persons, expected):
    masks = [parse_labels("123123000000000"), parse_labels("000000123123000")]
    [match] = build_metrics([(masks, build_parsing(parts, persons, 0.9, 0.8, 0.7, 0.6))]).matches
    assert dict(count_errors(match)) == expected


def test_worst_images_are_ranked_by_errors_and_then_by_overlap():
    predictions = [("1100", "1100"), ("0000", "0000"), ("1110", "1110"), ("0001", "0001")]
    images = [([parse_labels("1100")], build_parsing(*maps, 1)) for maps in predictions]
    assert rank_worst_images(build_metrics(images).matches) == [3, 1, 2, 0]


@given(seeds)
def test_batch_of_different_sizes_matches_single_images(seed):
    rng = np.random.default_rng(seed)
    images = [make_random_image(rng), ([], build_parsing("1", "1", 1)), make_random_image(rng)]
    for image, match in zip(images, build_metrics(images).matches, strict=True):
        for name, expected in vars(build_metrics([image]).matches[0]).items():
            assert getattr(match, name) == pytest.approx(expected), name


def test_254_people_score_100():
    persons = np.arange(255, dtype=np.uint8)[None]
    parsing = Parsing(persons.clip(max=1), persons, np.ones(254), CLASS_NAMES)
    metrics = Metrics([match_instances(GroundTruth.from_maps(parsing.parts, persons), parsing)])
    assert metrics.compute_ap_p() == pytest.approx(100)
