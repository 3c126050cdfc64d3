import pytest

from mhp.core.errors import InputError
from mhp.core.labels import remove_side
from mhp.data.classes import CIHP, MHP_V1, read_classes, write_classes
from mhp.evaluation.mapping import MappingFile
from mhp.evaluation.report import build_evaluation_report
from tests.conftest import ROOT
from tests.data.builders import parse_labels, write_cihp_image, write_predictions

CLOTHES = tuple(dict.fromkeys(map(remove_side, MHP_V1)))
MAPPING = """
data:
  top: [coat, shirt]
  ignore: ring
predictions:
  skin: [face, arm]
  background: [bag]
"""


def evaluate_with_mapping(root, text):
    write_cihp_image(root / "Validation", "a", parse_labels("12334004"), parse_labels("11111002"))
    write_classes(root / "classes.txt", ["background", "coat", "shirt", "skin", "ring"])
    predictions = {"a": (parse_labels("11213400"), parse_labels("11111100"), {1: 1})}
    write_predictions(root / "p", predictions, ("background", "top", "face", "arm", "bag"))
    (root / "map.yaml").write_text(text)
    return build_evaluation_report(root / "p", root, "val", mapping_file=root / "map.yaml")


def test_mapped_metrics_match_known_values(tmp_path):
    report = evaluate_with_mapping(tmp_path, MAPPING)
    assert report["class_iou"] == pytest.approx({"background": 100, "top": 200 / 3, "skin": 50})
    # The second person was only a ring, so nobody is missed.
    assert (report["part_accuracy"], report["forward"], report["ap_p_50"]) == (75, 100, 100)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  ignore: ring\n", "", "the data's ring have no counterpart"),
        ("  background: [bag]\n", "", "predictions: bag have no counterpart"),
        ("shirt]", "shrit]", "'shrit' is no class of the data"),
        ("ignore: ring", "ignore: [ring, coat]", "'coat' is listed twice"),
        ("data:", "truth:", "truth: unknown"),
    ],
)
def test_invalid_mapping_is_refused(old, new, message, tmp_path):
    with pytest.raises(InputError, match=rf"map\.yaml: .*{message}"):
        evaluate_with_mapping(tmp_path, MAPPING.replace(old, new))


def test_cihp_recipe_maps_clothes_to_cihp():
    file = MappingFile.read(ROOT / "recipes" / "cihp.yaml")
    data = file.map_data(CIHP)
    predictions, skin = (
        file.map_predictions(CLOTHES, data.target_names),
        data.target_names.index("skin"),
    )
    assert data.to_lookup_table()[[CIHP.index("left-arm"), CIHP.index("glove")]].tolist() == [
        skin,
        255,
    ]
    assert predictions.to_lookup_table()[CLOTHES.index("face")] == skin


def test_ccp_recipe_maps_clothes_to_ccp(shared):
    file = MappingFile.read(ROOT / "recipes" / "ccp.yaml")
    data = file.map_data(read_classes(shared / "data/ccp/classes.txt"))
    table = file.map_predictions(CLOTHES, data.target_names).to_lookup_table()
    assert data.target_names[table[CLOTHES.index("arm")]] == "skin"
