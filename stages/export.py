"""Write the final run and its inference settings as the file that `mhp parse --model` takes."""

from mhp.backends.onnx_export import export_model
from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.data.manifest import read_manifest
from mhp.experiments.config import OutputConfig
from mhp.serialization.metadata import CrfWeights
from stages import paths
from stages.loading import read_final_run


def main() -> None:
    dataset, crf_weights = read_manifest(paths.MANIFEST), CrfWeights.read_json(paths.CRF_WEIGHTS)
    second_pass, output = read_param("second_pass", bool), read_param("output", OutputConfig)
    model = read_final_run(dataset, crf_weights, second_pass=second_pass, **dict(output))
    export_model(model).write(paths.MODEL)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
