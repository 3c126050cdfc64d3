"""The paper's Table 1: each method on all images, and on those whose people overlap most."""

import math
from dataclasses import dataclass
from typing import Self

from mhp.core.parallel import map_with_progress
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex
from mhp.evaluation.bootstrap import INTERVAL_NOTE, Bootstrap, format_interval
from mhp.evaluation.matching import Match
from mhp.evaluation.metrics import METRIC_TITLES, Metrics
from mhp.experiments.reports import Table

MH_PARSER = "mh_parser"
METHOD_TITLES = {
    "detect_parse": "Detect+Parse",
    "mask_rcnn": "Mask R-CNN (torchvision, ResNet-50 FPN)",
    "dl": "DL",
    MH_PARSER: "MH-Parser",
    "mh_parser_best": "MH-Parser, quality best",
}
SUBSET_TITLES = {"all": "All", "top_20": "Top 20%", "top_5": "Top 5%"}
COLUMNS = ("ap_p_50", "ap_p_vol", "pcp_50")

Subsets = dict[str, list[int]]  # image indices, by a key of `SUBSET_TITLES`


def rank_by_overlap(dataset: DatasetIndex, split: str) -> list[int]:
    """The indices of the images with two or more people, by descending mean box IoU."""
    ious = map_with_progress(
        lambda record: read_ground_truth(dataset, record).compute_mean_box_iou(),
        dataset.splits[split],
        "boxes",
    )
    groups = {index: iou for index, iou in enumerate(ious) if iou is not None}
    return sorted(groups, key=lambda index: -groups[index])


def select_subsets(image_count: int, ranking: list[int]) -> Subsets:
    """`ranking` is the result of `rank_by_overlap`."""
    tops = {f"top_{n}": sorted(ranking[: math.ceil(len(ranking) * n / 100)]) for n in (20, 5)}
    return {"all": list(range(image_count))} | (tops if ranking else {})


def compute_subset_metrics(matches: list[Match], subsets: Subsets) -> dict[str, Metrics]:
    return {name: Metrics([matches[i] for i in indices]) for name, indices in subsets.items()}


@dataclass(frozen=True)
class Table1:
    subsets: Subsets
    results: dict[str, dict[str, Bootstrap]]  # by method, then by subset

    @classmethod
    def from_matches(cls, subsets: Subsets, matches: dict[str, list[Match]]) -> Self:
        results = {
            method: {s: Bootstrap(m) for s, m in compute_subset_metrics(images, subsets).items()}
            for method, images in matches.items()
        }
        return cls(subsets, results)

    def to_dict(self) -> dict[str, dict[str, dict[str, float]]]:
        return {
            method: {s: {key: r.observed[key] for key in COLUMNS} for s, r in subsets.items()}
            for method, subsets in self.results.items()
        }

    def build_sections(self, split: str, titles: dict[str, str]) -> list[str | Table]:
        """A method that is not in `titles` has its name as its title."""
        if not self.results:
            return ["No held-out split has labels, so nothing is scored."]
        sizes = ", ".join(f"{SUBSET_TITLES[s]} has {len(i)}" for s, i in self.subsets.items())
        header = [f"{SUBSET_TITLES[s]}: {METRIC_TITLES[k]}" for s in self.subsets for k in COLUMNS]
        rows = [
            [titles.get(method, method)]
            + [f"{value:.2f}" for metrics in subsets.values() for value in metrics.values()]
            for method, subsets in self.to_dict().items()
        ]
        intervals = [
            [titles.get(method, method), SUBSET_TITLES[subset]]
            + [format_interval(differences[key]) for key in COLUMNS]
            for method, subsets in self.results.items()
            if method != MH_PARSER
            for subset, result in subsets.items()
            for differences in [self.results[MH_PARSER][subset].compute_differences(result)]
        ]
        interval_header = ["MH-Parser minus", "Images", *(METRIC_TITLES[key] for key in COLUMNS)]
        sections: list[str | Table] = [
            f"In percent, on the {split} split. Of its images, {sizes}. The subsets are "
            "fractions of those with two or more people, by the mean IoU of their boxes.",
            Table(["Method", *header], rows),
        ]
        if intervals:
            sections += [INTERVAL_NOTE, Table(interval_header, intervals)]
        return sections
