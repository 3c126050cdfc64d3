"""Table 1's DL row: tune its clustering, then parse."""

from mhp.backends.selection import create_backend
from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.files import write_json
from mhp.data.manifest import get_comparison_split, read_manifest
from mhp.experiments.baselines.mean_shift import DlParser
from mhp.experiments.config import DlSearchConfig
from mhp.experiments.runner import write_predictions
from mhp.serialization.model_file import ModelFile
from mhp.training.distributed import distributed_context
from stages import paths
from stages.loading import create_runner


def main() -> None:
    paths.DL.mkdir(parents=True, exist_ok=True)
    if not paths.weights("dl").exists():  # dl.run is false
        return
    with distributed_context("stages.dl") as device:
        dataset = read_manifest(paths.MANIFEST)
        backend = create_backend(ModelFile.read(paths.weights("dl")), str(device))
        parser = DlParser(backend, create_runner(ModelFile.read(paths.MODEL), device))
        settings, scorer = parser.tune(dataset, read_param("dl_search", DlSearchConfig))
        clustering = {"bandwidth": settings.bandwidth, "min_share": settings.min_fraction}
        write_json(paths.DL / "clustering.json", clustering)
        write_predictions(
            dataset,
            get_comparison_split(dataset),
            [paths.DL],
            lambda _, image: [parser.parse(image, settings, scorer)],
        )


if __name__ == "__main__":
    with exit_on_input_error():
        main()
