"""Validate the data set, hold out the tune split and write the manifest."""

import sys

from mhp.core.config import read_param
from mhp.core.errors import InputError, exit_on_input_error
from mhp.core.files import write_json
from mhp.data.config import DataConfig
from mhp.data.manifest import hold_out_tune, write_manifest
from mhp.data.validation import validate_dataset
from stages import paths


def main() -> None:
    config = read_param("data", DataConfig)
    report = validate_dataset(config.root)
    if report.errors:
        other_count = len(report.errors) - 1
        suffix = f" (and {other_count} more; `mhp inspect` lists them all)" if other_count else ""
        raise InputError(report.errors[0] + suffix)
    for cause in report.unreadable:
        print(f"unreadable: {cause}", file=sys.stderr)
    hold_out_tune(report.dataset, config.tune_share, config.seed)
    write_manifest(paths.MANIFEST, report.dataset)
    write_json(paths.STATISTICS, report.statistics)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
