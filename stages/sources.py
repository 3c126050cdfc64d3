"""Index the training set: `data.root`, and the data sets that the file `sources` lists."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.files import write_text
from mhp.data.config import DataConfig
from mhp.data.manifest import read_manifest
from mhp.graph.config import SuperpixelConfig
from mhp.graph.targets import GraphStore
from mhp.training.config import OptionalPath
from mhp.training.preparation import SourcesFile, TrainingSetBuilder
from stages import paths


def main() -> None:
    builder = TrainingSetBuilder(
        read_manifest(paths.MANIFEST),
        GraphStore(paths.SUPERPIXELS, paths.TARGETS),
        read_param("input_size", int),
        read_param("superpixels", SuperpixelConfig),
    )
    file = SourcesFile.read(
        read_param("sources", OptionalPath), read_param("data", DataConfig).root
    )
    training_set = builder.build(file, paths.SOURCES)
    training_set.write(paths.SOURCES)
    # The hash covers the graphs of `data.root`, so this directory stands for them in `dvc.yaml`.
    write_text(paths.SOURCES / "fingerprint.txt", training_set.compute_fingerprint())


if __name__ == "__main__":
    with exit_on_input_error():
        main()
