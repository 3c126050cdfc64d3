"""Every stage, in order, on a few scenes. `.ci/run` runs the default size through DVC itself."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from fsspec.implementations.dirfs import DirFileSystem
from pycocotools import mask as coco_mask

from mhp import Parser
from mhp.core.files import write_json
from mhp.core.image_io import read_labels
from mhp.evaluation.metrics import METRIC_TITLES
from mhp.evaluation.report import build_evaluation_report
from mhp.formats.challenge import PredictionDirectory
from mhp.serialization.model_file import ModelFile
from presets import gan_trial
from tests.conftest import ROOT
from tests.stages.runner import run_stages


def read_json(path):
    return json.loads(path.read_text())


def read_weights(directory, run):
    return ModelFile.read(directory / f"work/training/{run}/weights.safetensors").get_weights()


def write_true_detections(root, path, key):
    """The results of a perfect detector on the test split, as masks or as boxes."""
    entries = []
    for file in sorted(root.glob("annotations/test*")):
        mask = coco_mask.encode(np.asfortranarray(read_labels(file) > 0))
        region = {
            "bbox": coco_mask.toBbox(mask).tolist(),
            "segmentation": mask | {"counts": mask["counts"].decode()},
        }
        image_id = file.name.split("_")[0]
        entries.append({"image_id": image_id, "category_id": 1, "score": 1, key: region[key]})
    write_json(path, entries)


@pytest.fixture(scope="module")
def workspace(scenes_root, tmp_path_factory):
    """A run of the example's row, with an unreadable image, and true regions as detections."""
    directory = tmp_path_factory.mktemp("run")
    scenes = Path(shutil.copytree(scenes_root, directory / "my data"))
    (scenes / "images/val00002.jpg").write_text("a partial download")
    write_true_detections(scenes, directory / "detections/true|masks.json", "segmentation")
    write_true_detections(scenes, directory / "work/detections/detect_parse/results.json", "bbox")
    label_sets = {"hair": {"head": "parts", "classes": ["background", "hair"]}}
    (directory / "sets.yaml").write_text(yaml.safe_dump(label_sets))
    overrides = {
        "pretrain.epochs": 25,
        "finetune.epochs": 2,
        "final_run": "smooth",
        "second_pass": True,
        "label_sets": "sets.yaml",
        "detect_parse.run": True,
    }
    run_stages(directory, scenes, overrides, skip=["detector"])
    return directory


def test_table_1_lists_only_methods_that_ran(workspace):
    table = read_json(workspace / "reports/table1.json")["table1"]
    assert list(table) == ["detect_parse", "true|masks.json", "dl", "mh_parser", "mh_parser_best"]
    predictions = workspace / "work/predictions/refine/test"
    expected = build_evaluation_report(predictions, workspace / "my data", "test")
    assert expected.items() >= table["mh_parser"]["all"].items()
    text = (workspace / "reports/table1.md").read_text()
    assert "on the test split" in text and "true\\|masks.json" in text
    assert "Mask R-CNN" not in text
    assert len(list(workspace.glob("work/figure4/*.png"))) == 2


def test_true_masks_assign_every_part_to_the_right_person(workspace):
    persons = read_labels(
        workspace / "work/baselines/top_down/true|masks.json/global_tag/test00000.png"
    )
    masks = [read_labels(file) > 0 for file in workspace.glob("my data/annotations/test00000*")]
    assert persons.any()
    assert all(sum(mask[persons == n].all() for mask in masks) == 1 for n in np.unique(persons)[1:])


def test_table_2_agrees_with_evaluate(workspace):
    metrics = read_json(workspace / "reports/metrics.json")
    rows = "l2 l2_longer gan smooth refine_no_pam single_pass gt_count gt_affinity gt_parts refine"
    assert list(metrics) == rows.split()
    assert metrics["gt_parts"]["ap_p_vol"] > metrics["single_pass"]["ap_p_vol"] > 0
    predictions = workspace / "work/predictions/refine/val"
    expected = build_evaluation_report(predictions, workspace / "my data", "val")
    assert expected.items() >= metrics["refine"].items()
    assert PredictionDirectory(predictions).read_results()["val00002"] == {}
    assert "images/val00002.jpg" in (workspace / "reports/table2.md").read_text()


def test_final_run_reaches_table_2_and_the_exported_model(workspace):
    text = (workspace / "reports/table2.md").read_text()
    assert "smooth - l2_longer" in text and "refine_no_pam - smooth" in text
    model, name = ModelFile.read(workspace / "work/model.safetensors"), "embedding_head.embed.bias"
    for run in ("smooth", "gan", "l2_longer"):
        is_equal = np.array_equal(model.get_weights()[name], read_weights(workspace, run)[name])
        assert is_equal == (run == "smooth")
    inference = model.metadata.inference
    calibration = inference.model_dump(include={"count_scale", "scorer"})
    assert calibration == read_json(workspace / "work/scorers/smooth.json")
    assert inference.crf_weights.model_dump() == read_json(workspace / "reports/crf.json")
    assert inference.second_pass and model.graph
    assert list(model.metadata.label_sets) == ["parts", "hair"]


def test_gan_term_changes_the_weights(workspace):
    gan, control = (read_weights(workspace, run) for run in ("gan", "l2_longer"))
    assert not np.array_equal(
        *(weights["embedding_head.embed.weight"] for weights in (gan, control))
    )
    with (workspace / "work/training/gan/losses.csv").open() as file:
        assert all(float(step["adversarial"]) > 0 for step in csv.DictReader(file))


def test_refine_row_equals_mhp_parse(workspace, tmp_path):
    images = [workspace / f"my data/images/{name}.jpg" for name in ("val00000", "test00001")]
    options = [
        "--model",
        workspace / "work/model.safetensors",
        "--min-score",
        "0",
        "--out",
        tmp_path,
    ]
    subprocess.run([sys.executable, "-m", "mhp", "parse", *images, *options], cwd=ROOT, check=True)
    actual = PredictionDirectory(tmp_path)
    for split, id_ in (("val", "val00000"), ("test", "test00001")):
        expected = PredictionDirectory(workspace / "work/predictions/refine" / split)
        assert actual.read_results()[id_] == expected.read_results()[id_] != {}
        for paths in zip(actual.get_map_paths(id_), expected.get_map_paths(id_), strict=True):
            assert np.array_equal(*map(read_labels, paths))


def test_best_row_equals_parser_at_quality_best(workspace):
    parser = Parser.load(workspace / "work/model.safetensors", quality="best", min_score=0)
    expected = parser(workspace / "my data/images/test00001.jpg")
    actual = read_labels(workspace / "work/predictions/best/test/global_seg/test00001.png")
    assert np.array_equal(actual, expected.parts)


def test_gan_trial_selects_lambda_on_tune_and_scores_both_rows(workspace, tmp_path, monkeypatch):
    """Every experiment returns the one finished run, except for its metrics on the tune split."""
    directory, calls = Path(shutil.copytree(workspace, tmp_path / "run")), []

    def run_experiment(name, overrides, targets):
        calls.append((overrides["lambda"], overrides["finetune.seed"]))
        metrics = dict.fromkeys(METRIC_TITLES, 60 if overrides["lambda"] == 0.1 else 50)
        write_json(directory / "reports/tune/gan.json", {"tune": {"gan": metrics}})
        return DirFileSystem(str(directory))

    monkeypatch.setattr(gan_trial, "run_experiment", run_experiment)
    monkeypatch.setattr(gan_trial, "EXPERIMENTS", tmp_path / "experiments")
    monkeypatch.chdir(ROOT)
    gan_trial.main(str(workspace / "my data"))
    assert calls == [(0.01, 1), (0.1, 1), (1, 1), (0.1, 1), (0.1, 2), (0.1, 3)]
    [path] = tmp_path.glob("experiments/*/trial.md")
    expected = read_json(workspace / "reports/metrics.json")["gan"].values()
    cells = "".join(f"{value:.2f}±0.00|" for value in expected)
    assert f"|+L_GAN|{cells}" in path.read_text().replace(" ", "")


def test_unlabeled_split_gets_predictions_and_no_metrics(scenes, tmp_path):
    for mask in (scenes / "annotations").glob("val*"):
        mask.unlink()
    run_stages(tmp_path, scenes, {"dl.run": False})
    assert read_json(tmp_path / "reports/metrics.json") == {}
    assert list(read_json(tmp_path / "reports/table1.json")["table1"]) == ["mh_parser"]
    assert len(PredictionDirectory(tmp_path / "work/predictions/refine/val").read_results()) == 3


def test_invalid_data_stops_the_pipeline_before_training(scenes, tmp_path):
    for mask in (scenes / "annotations").glob("train00003*"):
        mask.unlink()
    with pytest.raises(SystemExit, match=r"^error: .*train00003\.jpg: no mask"):
        run_stages(tmp_path, scenes, {})
    assert not (tmp_path / "work/manifest.json").exists()


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [("start_from", "training"), ("model.weights", "training"), ("mask_rcnn.weights", "mask_rcnn")],
)
def test_new_weights_under_the_same_name_change_one_fingerprint(
    parameter, expected, workspace, tmp_path
):
    path, fingerprints = tmp_path / "weights.safetensors", []
    for run in ("l2", "gan"):
        shutil.copy(workspace / f"work/training/{run}/weights.safetensors", path)
        overrides = {parameter: str(path), "mask_rcnn.run": True}
        run_stages(tmp_path, workspace / "my data", overrides, until="inputs")
        fingerprints.append({(p.stem, p.read_text()) for p in tmp_path.glob("work/inputs/*")})
    assert [name for name, _ in fingerprints[0] - fingerprints[1]] == [expected]
