"""Confidence intervals for differences between methods, from a paired bootstrap over images."""

import numpy as np
from threadpoolctl import threadpool_limits

from mhp.evaluation.metrics import SummaryMetrics

RESAMPLE_COUNT = 1000
INTERVAL_NOTE = (
    f"Differences, with 95% intervals from {RESAMPLE_COUNT:,} paired resamples of the images. "
    "They leave out the spread between training seeds."
)


class Bootstrap:
    """One method's summary metrics on seeded resamples, which are the same for every method."""

    def __init__(self, metrics: SummaryMetrics) -> None:
        count, rng = metrics.image_count, np.random.default_rng(0)
        self.observed = metrics.summarize()
        resamples = (
            np.bincount(rng.integers(count, size=count), minlength=count)
            for _ in range(RESAMPLE_COUNT)
        )
        with threadpool_limits(1, user_api="blas"):  # these products are too small for threads
            summaries = map(metrics.summarize, resamples)
            self.resampled = np.array([list(summary.values()) for summary in summaries])

    def compute_differences(self, other: "Bootstrap") -> dict[str, dict[str, float]]:
        """Each metric's value minus `other`'s, with the bounds of its 95% interval."""
        lows, highs = np.percentile(self.resampled - other.resampled, [2.5, 97.5], axis=0).tolist()
        return {
            name: {"difference": value - other.observed[name], "low": low, "high": high}
            for (name, value), low, high in zip(self.observed.items(), lows, highs, strict=True)
        }


def format_interval(interval: dict[str, float]) -> str:
    return "{difference:+.2f} ({low:+.2f} to {high:+.2f})".format(**interval)
