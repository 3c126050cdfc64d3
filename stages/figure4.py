"""Draw Fig. 4 for the images whose people overlap most, and for those with the most errors."""

import json
from pathlib import Path

from mhp.core.errors import exit_on_input_error
from mhp.core.files import read_text
from mhp.data.manifest import get_comparison_split, read_manifest
from mhp.experiments.figure4 import Figure4
from mhp.models.devices import resolve_device
from mhp.serialization.model_file import ModelFile
from stages import paths
from stages.loading import create_runner


def main() -> None:
    dataset, examples = read_manifest(paths.MANIFEST), json.loads(read_text(paths.EXAMPLES))
    runner = create_runner(ModelFile.read(paths.MODEL), resolve_device())
    figure = Figure4(dataset, runner, {name: Path(p) for name, p in examples["methods"].items()})
    paths.FIGURE4.mkdir(parents=True, exist_ok=True)
    records = dataset.splits.get(get_comparison_split(dataset), [])
    for name, indices in examples["images"].items():
        figure.draw(paths.FIGURE4 / f"{name}.png", [records[index] for index in indices])


if __name__ == "__main__":
    with exit_on_input_error():
        main()
