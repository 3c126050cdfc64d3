"""Score every method that ran, write Table 1, and select the images of Fig. 4."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.files import write_json
from mhp.data.manifest import get_comparison_split, read_manifest
from mhp.evaluation.directories import match_directories
from mhp.evaluation.explain import rank_worst_images
from mhp.experiments.config import DetectParseConfig
from mhp.experiments.reports import write_report
from mhp.experiments.table1 import (
    METHOD_TITLES,
    MH_PARSER,
    Table1,
    rank_by_overlap,
    select_subsets,
)
from mhp.formats.challenge import PredictionDirectory
from mhp.visualization.statistics import format_unreadable_note
from stages import paths

EXAMPLE_COUNT = 5


def main() -> None:
    dataset = read_manifest(paths.MANIFEST)
    split = get_comparison_split(dataset)
    candidates = {path.name: path for path in sorted(paths.TOP_DOWN.glob("*"))} | {
        "dl": paths.DL,
        MH_PARSER: paths.predictions("refine", split),
        "mh_parser_best": paths.predictions("best", split),
    }
    directories = {
        method: path
        for method, path in candidates.items()
        if PredictionDirectory(path).results_file.exists()
    }
    records, ranking, matches = [], [], {}
    if dataset.is_labeled(split):
        records, ranking = dataset.splits[split], rank_by_overlap(dataset, split)
        results = match_directories(dataset, split, list(directories.values()))
        matches = dict(zip(directories, results, strict=True))

    table = Table1.from_matches(select_subsets(len(records), ranking), matches)
    detector = read_param("detect_parse", DetectParseConfig).detector
    sections = table.build_sections(
        split, METHOD_TITLES | {"detect_parse": f"Detect+Parse ({detector})"}
    )
    write_report(paths.TABLE1, ["# Table 1", *sections, format_unreadable_note(records)])
    write_json(paths.TABLE1_METRICS, {"table1": table.to_dict()})

    rankings = {"entangled": ranking, "worst": rank_worst_images(matches.get(MH_PARSER, []))}
    images = {
        name: [index for index in indices if not records[index].read_error][:EXAMPLE_COUNT]
        for name, indices in rankings.items()
    }
    methods = {method: str(path) for method, path in directories.items()}
    write_json(paths.EXAMPLES, {"images": images, "methods": methods})


if __name__ == "__main__":
    with exit_on_input_error():
        main()
