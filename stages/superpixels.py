"""Segment every image into the graph's nodes."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.image_io import read_image
from mhp.core.parallel import map_with_progress
from mhp.data.layouts import ImageRecord
from mhp.data.manifest import get_readable_records, read_manifest
from mhp.graph.config import SuperpixelConfig
from mhp.graph.targets import GraphStore
from stages import paths


def main() -> None:
    input_size, config = read_param("input_size", int), read_param("superpixels", SuperpixelConfig)
    dataset, graphs = read_manifest(paths.MANIFEST), GraphStore(paths.SUPERPIXELS, paths.TARGETS)

    def write_superpixels(record: ImageRecord) -> None:
        image = read_image(dataset.root / record.image)
        graphs.create_superpixels(record, image, input_size, config)

    map_with_progress(write_superpixels, get_readable_records(dataset), "superpixels")


if __name__ == "__main__":
    with exit_on_input_error():
        main()
