import json

from PIL import Image

from tests.cli.test_parse import run_mhp


def test_inspect_prints_statistics_and_mirror_pairs(scenes, tmp_path, capsys):
    assert run_mhp("inspect", scenes, "--json", "--plot", tmp_path / "plot.png") == 0
    report = json.loads(capsys.readouterr().out)
    masks = list((scenes / "annotations").glob("val*"))
    assert (report["val"]["images"], report["val"]["persons"]) == (3, len(masks))
    assert ["left-arm", "right-arm"] in report["mirror_pairs"] and report["faults"] == []
    with Image.open(tmp_path / "plot.png") as plot:
        assert plot.entropy() > 0


def test_inspect_lists_errors_and_fails(scenes, capsys):
    mask = next((scenes / "annotations").glob("val*"))
    mask.write_text("")
    assert run_mhp("inspect", scenes).endswith("before training: 1")
    output = capsys.readouterr().out
    assert f"{mask.name}: not an image file" in output and "left-arm <-> right-arm" in output
