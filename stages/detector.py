"""Detect people's boxes for Detect+Parse."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.data.manifest import get_comparison_split, read_manifest
from mhp.experiments.config import DetectParseConfig
from stages import paths


def main() -> None:
    config, path = read_param("detect_parse", DetectParseConfig), paths.detections("detect_parse")
    path.parent.mkdir(parents=True, exist_ok=True)
    if config.run:
        from mhp.experiments.baselines.detectors import load_box_detector, write_detections

        dataset, detect = read_manifest(paths.MANIFEST), load_box_detector(config.detector)
        write_detections(path, detect, dataset, get_comparison_split(dataset))


if __name__ == "__main__":
    with exit_on_input_error():
        main()
