"""Detect people's masks with Mask R-CNN."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.data.manifest import get_comparison_split, read_manifest
from mhp.experiments.config import MaskRcnnConfig
from stages import paths


def main() -> None:
    config, path = read_param("mask_rcnn", MaskRcnnConfig), paths.detections("mask_rcnn")
    path.parent.mkdir(parents=True, exist_ok=True)
    if config.run:
        from mhp.experiments.baselines.detectors import load_mask_rcnn, write_detections

        dataset, detect = read_manifest(paths.MANIFEST), load_mask_rcnn(config.weights)
        write_detections(path, detect, dataset, get_comparison_split(dataset))


if __name__ == "__main__":
    with exit_on_input_error():
        main()
