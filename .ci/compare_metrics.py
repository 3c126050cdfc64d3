"""Fail unless the metrics in the named file are near the committed ones, on standard input."""

import json
import sys
from pathlib import Path

from mhp.experiments.table2 import list_rows

# In points. Another processor rounds differently, and a short training run amplifies that.
TOLERANCE = 6
MIN_REFINED_AP = 50
# The search can switch the feature kernel off, and exporting need not change a metric.
MAY_EQUAL_BASELINE = ("single_pass", "refine")

committed, current = json.load(sys.stdin), json.loads(Path(sys.argv[1]).read_text())
if list(current) != list(committed):
    sys.exit(f"the rows are {list(current)}, and the committed ones {list(committed)}")
difference, row, metric = max(
    (abs(current[row][metric] - value), row, metric)
    for row, metrics in committed.items()
    for metric, value in metrics.items()
)
print(f"largest difference from the committed metrics: {difference:.2f}, in {row} {metric}")
if not difference <= TOLERANCE:
    sys.exit(f"that is over the tolerance of {TOLERANCE}")
if not current["refine"]["ap_p_50"] >= MIN_REFINED_AP:
    sys.exit(f"refine has AP^p_0.5 {current['refine']['ap_p_50']:.2f}, under {MIN_REFINED_AP}")
for row, (_, baseline) in list_rows("gan").items():
    if row not in MAY_EQUAL_BASELINE and current[row] == current.get(baseline):
        sys.exit(f"{row} has exactly the metrics of {baseline}, so its step has no effect")
