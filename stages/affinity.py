"""Give each superpixel its true instance, which determines the true affinity (Eq. 4 and 5)."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.parallel import map_with_progress
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import ImageRecord
from mhp.data.manifest import get_readable_records, read_manifest
from mhp.graph.targets import GraphStore, Targets
from stages import paths


def main() -> None:
    input_size = read_param("input_size", int)
    dataset, graphs = read_manifest(paths.MANIFEST), GraphStore(paths.SUPERPIXELS, paths.TARGETS)
    has_bystanders = set(dataset.splits["train"] if dataset.single_person else [])

    def write_targets(record: ImageRecord) -> None:
        truth, superpixels = read_ground_truth(dataset, record), graphs.read_superpixels(record)
        targets = Targets.from_ground_truth(truth, superpixels, input_size)
        targets = targets.mask_bystanders() if record in has_bystanders else targets
        graphs.write_targets(record, targets)

    records = [record for record in get_readable_records(dataset) if record.masks]
    map_with_progress(write_targets, records, "affinity")


if __name__ == "__main__":
    with exit_on_input_error():
        main()
