import pytest

from mhp.training.preparation import SourcesFile
from tests.training.helpers import create_builder


@pytest.fixture(scope="session")
def builder(scenes_root, tmp_path_factory):
    return create_builder(scenes_root, tmp_path_factory.mktemp("graphs"))


@pytest.fixture(scope="session")
def training_set(builder):
    """Eight training images and two tune images."""
    return builder.build(SourcesFile(), builder.graphs.targets_directory)


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setenv("MHP_FLOAT32", "1")
