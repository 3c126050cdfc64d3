import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from mhp.data.config import ScenesConfig
from mhp.data.scenes import write_scenes

ROOT = Path(__file__).parent.parent
FORMAT_1 = ROOT / "tests" / "fixtures" / "format1"

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["cpu", "cuda"])
def device_name(request):
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(autouse=True)
def _scratch_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    if not (ROOT.parent / "shared" / "metric-oracle").is_dir():
        pytest.skip("the reference material in ../shared is absent")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def scenes_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    write_scenes(root, ScenesConfig(train=10, val=3, test=2, size=64, seed=0))
    return root


@pytest.fixture
def scenes(scenes_root, tmp_path):
    """A copy that a test may damage."""
    return Path(shutil.copytree(scenes_root, tmp_path / "my data"))
