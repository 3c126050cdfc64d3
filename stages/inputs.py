"""Validate `params.yaml`, and fingerprint the inputs that DVC cannot track. It always runs."""

from mhp.core.errors import exit_on_input_error
from mhp.core.files import compute_hash, write_json
from mhp.experiments import inputs
from mhp.experiments.config import Params
from mhp.experiments.label_sets import read_label_sets
from mhp.training.preparation import SourcesFile
from stages import paths


def main() -> None:
    params, precision = Params.load(), inputs.describe_precision()
    if params.start_from:
        model = params.model.model_dump(by_alias=True)
        architecture = inputs.resolve_architecture(model, params.start_from)
        if overrides := [f"model.{k}={v}" for k, v in architecture.items() if v != model[k]]:
            print(f"start_from {params.start_from!r} sets {' '.join(overrides)}")

    # DVC tracks the generated scenes as an output.
    roots = [] if params.data.root == paths.SCENES else [params.data.root]
    mask_rcnn = params.mask_rcnn
    sources, teacher = SourcesFile.read(params.sources, params.data.root), params.teacher
    fingerprints = {
        "sources": [
            compute_hash([repr(sources), *sources.list_mapping_files()]),
            [inputs.hash_directory(source.root) for source in sources.sources],
        ],
        "teacher": teacher.run and [inputs.hash_initial_weights(teacher.model, None), precision],
        "data": list(map(inputs.hash_directory, roots)),
        "training": [inputs.hash_initial_weights(params.model, params.start_from), precision],
        "detector": params.detect_parse.run and precision,
        "mask_rcnn": mask_rcnn.run and inputs.hash_weights(mask_rcnn.weights, "mask_rcnn.weights"),
    }
    for name, fingerprint in fingerprints.items():
        write_json(paths.INPUTS / f"{name}.json", fingerprint)
    label_sets = read_label_sets(params.label_sets)
    write_json(paths.LABEL_SETS, {name: value.model_dump() for name, value in label_sets.items()})


if __name__ == "__main__":
    with exit_on_input_error():
        main()
