"""The mean and the standard deviation of metrics over training seeds."""

from collections.abc import Mapping, Sequence
from statistics import mean, stdev

from mhp.evaluation.metrics import METRIC_TITLES
from mhp.experiments.reports import Table
from mhp.experiments.table1 import SUBSET_TITLES

Results = dict[str, dict[str, dict[str, float]]]  # one seed's, by row, subset and metric

SPREAD_NOTE = "In percent: the mean ± the sample standard deviation of {} seeds."


def add_differences(results: Results, baselines: Mapping[str, str | None]) -> Results:
    """Append the row `ROW - BASELINE` for each of `baselines`, which pairs the rows by seed."""
    return results | {
        f"{row} - {baseline}": {
            subset: {key: value - results[baseline][subset][key] for key, value in metrics.items()}
            for subset, metrics in results[row].items()
        }
        for row, baseline in baselines.items()
        if row in results and baseline in results
    }


def summarize_seeds(seeds: Sequence[Results], titles: Mapping[str, str]) -> Table:
    """A row that is not in `titles` has its name as its title."""
    subsets = next(iter(seeds[0].values()))
    columns = [(subset, key) for subset, metrics in subsets.items() for key in metrics]
    header = [f"{SUBSET_TITLES[subset]}: {METRIC_TITLES[key]}" for subset, key in columns]
    rows = [
        [titles.get(row, row)]
        + [_format_spread([seed[row][subset][key] for seed in seeds]) for subset, key in columns]
        for row in seeds[0]
    ]
    return Table(["Row", *header], rows)


def _format_spread(values: Sequence[float]) -> str:
    return f"{mean(values):.2f} ± {stdev(values):.2f}"
