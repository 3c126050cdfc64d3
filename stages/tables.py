"""Write Table 2."""

import json

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.core.files import read_text
from mhp.data.manifest import read_manifest
from mhp.experiments.reports import write_report
from mhp.experiments.table2 import build_sections, list_rows
from mhp.visualization.statistics import format_unreadable_note
from stages import paths


def main() -> None:
    records, rows = (
        read_manifest(paths.MANIFEST).splits.get("val", []),
        list_rows(read_param("final_run", str)),
    )
    metrics, differences = (json.loads(read_text(p)) for p in (paths.METRICS, paths.DIFFERENCES))
    sections = build_sections(rows, metrics, differences, len(records))
    write_report(paths.TABLE2, ["# Table 2", *sections, format_unreadable_note(records)])


if __name__ == "__main__":
    with exit_on_input_error():
        main()
