"""Search the CRFs' weights for the final run, on the tune split."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.files import write_json
from mhp.data.manifest import read_manifest
from mhp.experiments.config import CrfConfig, SearchConfig
from mhp.experiments.crf_search import search_crf_weights
from mhp.serialization.metadata import CrfWeights
from mhp.training.distributed import distributed_context
from stages import paths
from stages.loading import create_runner, read_final_run


def main() -> None:
    with distributed_context("stages.search") as device:
        dataset, engine = read_manifest(paths.MANIFEST), read_param("crf", CrfConfig).engine
        runner = create_runner(read_final_run(dataset, CrfWeights()), device, engine)
        weights, metrics = search_crf_weights(runner, dataset, read_param("search", SearchConfig))
        write_json(paths.CRF_WEIGHTS, weights.model_dump())
        write_json(paths.tune_metrics("refine"), {"tune": {"refine": metrics}})


if __name__ == "__main__":
    with exit_on_input_error():
        main()
