"""Where the stages leave their outputs. `dvc.yaml` declares the same paths."""

from pathlib import Path

WORK = Path("work")
REPORTS = Path("reports")

INPUTS = WORK / "inputs"
LABEL_SETS = INPUTS / "labels.json"
SCENES = WORK / "scenes"
MANIFEST = WORK / "manifest.json"
STATISTICS = WORK / "statistics.json"
SUPERPIXELS = WORK / "superpixels"
TARGETS = WORK / "targets"
SOURCES = WORK / "sources"
PSEUDO_LABELS = WORK / "pseudo_labels"
CRF_WEIGHTS = REPORTS / "crf.json"
MODEL = WORK / "model.safetensors"
PREDICTIONS = WORK / "predictions"
DIFFERENCES = WORK / "differences.json"
AP_CURVES = WORK / "ap.csv"
METRICS = REPORTS / "metrics.json"
TABLE2 = REPORTS / "table2.md"
DL = WORK / "baselines" / "dl"
TOP_DOWN = WORK / "baselines" / "top_down"
TABLE1 = REPORTS / "table1.md"
TABLE1_METRICS = REPORTS / "table1.json"
STATISTICS_TABLES = REPORTS / "statistics.md"
EXAMPLES = WORK / "examples.json"
FIGURE2 = WORK / "figure2.png"
FIGURE4 = WORK / "figure4"


def training(run: str) -> Path:
    return WORK / "training" / run


def weights(run: str) -> Path:
    return training(run) / "weights.safetensors"


def scorer(run: str) -> Path:
    return WORK / "scorers" / f"{run}.json"


def predictions(row: str, split: str) -> Path:
    return PREDICTIONS / row / split


def tune_metrics(row: str) -> Path:
    return REPORTS / "tune" / f"{row}.json"


def detections(row: str) -> Path:
    return WORK / "detections" / row / "results.json"
