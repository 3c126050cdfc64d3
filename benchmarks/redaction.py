"""Head recall of `mhp redact` on PASCAL-Person-Part.

python -m benchmarks.redaction PASCAL_DIRECTORY [--split val] [--count 400] [--quality best]
"""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import typer
from PIL import Image
from scipy import ndimage

from benchmarks.samples import HEAD, Sample, cache_parsings, read_samples
from mhp import Parser, Redactor
from mhp.core.limits import IGNORE_INDEX
from mhp.redaction.regions import find_regions
from mhp.redaction.styles import hide_regions
from mhp.video.pipeline import ParseFunction

MIN_HEAD_SIDE = 10
SIZE_EDGES = (MIN_HEAD_SIDE, 20, 40, 80, 10_000)


def measure_heads(sample: Sample, is_hidden: np.ndarray) -> Iterator[tuple[int, float]]:
    """The long side and the covered fraction of each person's head."""
    heads = sample.persons * ((sample.parts == HEAD) & (sample.persons != IGNORE_INDEX))
    for person, window in enumerate(ndimage.find_objects(heads), 1):
        if window:
            yield max(heads[window].shape), is_hidden[heads == person].mean()


def score_redaction(samples: Iterable[Sample], parse: ParseFunction) -> None:
    heads: list[tuple[int, float]] = []
    changed_counts, other_counts = [], []
    for sample in samples:
        regions = find_regions(parse(sample.image), [HEAD], is_head=True)
        blank = Image.new("L", sample.image.size)
        is_hidden = np.asarray(hide_regions(blank, regions, "fill", "white")) > 0
        heads += measure_heads(sample, is_hidden)
        changed_counts.append(is_hidden[sample.parts != HEAD].sum())
        other_counts.append((sample.parts != HEAD).sum())
    sides, fractions = np.transpose(heads)
    changed_fraction = sum(changed_counts) / sum(other_counts)
    print(f"{len(other_counts)} images; other pixels changed: {changed_fraction:.2%}")
    for low, high in [(SIZE_EDGES[0], SIZE_EDGES[-1]), *pairwise(SIZE_EDGES)]:
        selected = fractions[(sides >= low) & (sides < high)]
        print(
            f"| {low} to {high - 1} pixels | {len(selected)} heads "
            f"| nine-tenths covered: {(selected >= 0.9).mean():.1%} "
            f"| under half covered: {(selected < 0.5).sum()} |"
        )


def main(
    root: Path,
    split: str = "val",
    count: int = 400,
    model: str = "body",
    quality: str = "best",
    cache: Path = Path(".scratch/parsings"),
) -> None:
    parser = Redactor(Parser.load(model).replace(quality=quality)).parser
    parse = cache_parsings(parser, cache / parser.fingerprint)
    score_redaction(islice(read_samples(root, split), count), parse)


if __name__ == "__main__":
    typer.run(main)
