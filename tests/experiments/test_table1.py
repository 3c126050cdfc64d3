from dataclasses import replace

from mhp.data.layouts import write_cihp_labels
from mhp.evaluation.matching import match_instances
from mhp.experiments.table1 import METHOD_TITLES, Table1, rank_by_overlap, select_subsets
from mhp.structures.parsing import Parsing
from tests.experiments.conftest import BOXES, SHAPE, build_truth, draw_labels
from tests.fakes import CLASS_NAMES, build_fake_parser, draw_people


def test_rank_by_overlap_skips_images_of_one_person(dataset):
    [record] = dataset.splits["val"]
    for name, boxes in [("b", BOXES[:1]), ("c", [BOXES[0], (20, 20, 60, 50)])]:
        write_cihp_labels(dataset.root, name, *draw_labels(boxes))
        masks = {"part_map": f"Category_ids/{name}.png", "person_map": f"Human_ids/{name}.png"}
        dataset.splits["val"].append(replace(record, **masks))
    assert rank_by_overlap(dataset, "val") == [2, 0]


def test_subsets_are_fractions_of_the_ranked_images():
    assert select_subsets(51, list(range(50, 29, -1))) == {
        "all": list(range(51)),
        "top_20": [46, 47, 48, 49, 50],
        "top_5": [49, 50],
    }
    assert select_subsets(1, []) == {"all": [0]}


def test_table_reports_mh_parser_minus_each_method():
    parsings = build_fake_parser()(draw_people(SHAPE, BOXES)), Parsing.empty(SHAPE, CLASS_NAMES)
    hit, miss = (match_instances(build_truth(), parsing) for parsing in parsings)
    matches = {"dl": [hit, miss], "mh_parser": [hit, hit]}
    table = Table1.from_matches({"all": [0, 1], "top_20": [1]}, matches)
    _, values, _, intervals = table.build_sections("val", METHOD_TITLES)
    assert [row[:2] + row[4:5] for row in values.rows] == [
        ["DL", "50.00", "0.00"],
        ["MH-Parser", "100.00", "100.00"],
    ]
    assert intervals.rows[1][:3] == ["DL", "Top 20%", "+100.00 (+100.00 to +100.00)"]
