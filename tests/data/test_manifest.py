from mhp.data.manifest import hold_out_tune, read_manifest, write_manifest
from mhp.data.validation import validate_dataset
from tests.data.builders import parse_labels, write_part_maps


def test_unreadable_images_leave_training_and_stay_in_validation(scenes):
    for name in ("train00000", "val00000"):
        (scenes / "images" / f"{name}.jpg").write_bytes(b"")
    report = validate_dataset(scenes)
    hold_out_tune(report.dataset, 0.2, 0)
    splits = report.dataset.splits
    assert (len(report.unreadable), report.errors) == (2, [])
    assert [len(splits[split]) for split in ("train", "tune", "val", "test")] == [7, 2, 3, 2]
    assert not {r.id for r in splits["train"]} & {r.id for r in splits["tune"]}


def test_lip_crops_of_one_image_stay_in_one_split(tmp_path):
    parts = {f"{image}_{crop}": parse_labels("01") for image in range(10) for crop in range(3)}
    write_part_maps(tmp_path / "train_images", tmp_path / "train_segmentations", parts)
    dataset = validate_dataset(tmp_path).dataset
    hold_out_tune(dataset, 0.3, 0)
    train, tune = ({r.id.split("_")[0] for r in dataset.splits[s]} for s in ("train", "tune"))
    assert (len(train), len(tune), len(dataset.splits["tune"])) == (7, 3, 9)

    write_manifest(tmp_path / "manifest.json", dataset)
    manifest = read_manifest(tmp_path / "manifest.json")
    assert manifest.single_person and manifest.splits == dataset.splits
