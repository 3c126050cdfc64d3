"""Write the data set's statistics (section 3.2) and draw Fig. 2."""

import json

from mhp.core.errors import exit_on_input_error
from mhp.core.files import read_text, write_text
from mhp.visualization.statistics import draw_statistics, format_statistics
from stages import paths


def main() -> None:
    summaries = json.loads(read_text(paths.STATISTICS))
    write_text(paths.STATISTICS_TABLES, f"# Statistics\n\n{format_statistics(summaries)}\n")
    draw_statistics(paths.FIGURE2, summaries)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
