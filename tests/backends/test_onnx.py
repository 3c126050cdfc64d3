"""The bundled model in ONNX Runtime, against torch. tests/stages exports a newly trained one."""

import json
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import mhp
from mhp.backends import selection
from mhp.backends.torch_backend import TorchBackend
from mhp.models.network import MHParserNetwork
from mhp.serialization.model_file import ModelFile, find_model, quantize_rows
from tests.conftest import FORMAT_1, ROOT

IMAGE = data.astronaut()[:, 60:380]
_inherited = {}


def count_people(image):
    return len(_inherited["parser"](image).scores)


def run_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True).stdout


@pytest.fixture(scope="module")
def parser():
    return mhp.Parser.load(device="cpu", quality="fast")


def test_backends_agree(parser, monkeypatch):
    int8 = parser(IMAGE)
    monkeypatch.setenv("MHP_FLOAT32", "1")
    network = MHParserNetwork.from_model_file(ModelFile.read(find_model("body")))
    expected = parser.replace(backend=TorchBackend(network, torch.device("cpu")))(IMAGE)
    float32 = mhp.Parser.load(device="cpu", quality="fast")(IMAGE)
    assert expected.parts.any()
    assert np.mean(float32.parts == expected.parts) >= 0.995
    assert np.mean(float32.persons == expected.persons) >= 0.995
    assert np.mean(int8.parts == expected.parts) >= 0.98


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_quantized_pairs_cannot_saturate_16_bits(seed, column_count):
    matrix = np.random.default_rng(seed).normal(size=(5, column_count)).astype(np.float32)
    values, scales = quantize_rows(matrix)
    assert (np.abs(values * scales - matrix) <= scales * 0.501).all()
    pairs = np.pad(values.astype(int), ((0, 0), (0, column_count % 2))).reshape(-1, 2)
    assert np.abs(pairs @ [[255, 255, 0], [255, 0, 255]]).max() < 2**15


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("model", ["body", FORMAT_1 / "model.safetensors"], ids=["onnx", "torch"])
def test_used_parser_works_after_fork_and_pickling(model):
    parser = _inherited["parser"] = mhp.Parser.load(model, "cpu", quality="fast")
    image = IMAGE if model == "body" else FORMAT_1 / "images" / "val00000.jpg"
    expected = parser(image)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_people, [image]).get(timeout=60) == len(expected.scores) > 0
    assert np.array_equal(pickle.loads(pickle.dumps(parser))(image).parts, expected.parts)


def test_parsing_imports_no_training_library():
    code = "import sys, mhp, numpy as np; mhp.Parser.load(device='cpu')(np.zeros((9, 99), 'u1'))"
    modules = run_python("-c", f"{code}; print(*sys.modules)").split()
    assert "onnxruntime" in modules and not {"torch", "timm", "dvc"} & set(modules)


@pytest.mark.parametrize("options", [("body", "cuda"), (FORMAT_1 / "model.safetensors", "auto")])
def test_missing_extra_is_named(options, monkeypatch):
    monkeypatch.setattr(selection, "find_spec", lambda _: None)
    with pytest.raises(mhp.InputError, match=r'needs the extra "torch": run pip install'):
        mhp.Parser.load(*options)


def test_standalone_file_runs_in_plain_onnx_runtime(parser, tmp_path):
    model, image, output = (tmp_path / name for name in ("mhp.onnx", "image.png", "parts.png"))
    Image.fromarray(IMAGE).resize((333, 1100)).save(image)
    run_python("-m", "mhp", "export", "--onnx", model)
    printed = run_python("examples/onnx_parts.py", model, image, output, "atr").split()
    expected = parser.replace(labels="atr")(image)
    assert {"face", "hair"} <= set(printed)
    assert np.mean(np.array(Image.open(output)) == expected.parts) > 0.75
    label_sets = json.loads(run_python("-m", "mhp", "labels", "--json"))
    assert label_sets == {name: list(classes) for name, classes in parser.label_sets.items()}
