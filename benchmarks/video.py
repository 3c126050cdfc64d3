"""Tracking accuracy, label flicker and speed on generated clips.

python -m benchmarks.video PASCAL_DIRECTORY [--split val] [--pans 12] [--crossings 8] [--timing]

The peer and the identity metrics come from the `trackers` package, which supervision's ByteTrack
moved to. Install it with `pip install --no-deps trackers==2.6.1`: it asks for a second OpenCV.
"""

import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import av
import numpy as np
import supervision as sv
import typer
from trackers import ByteTrackTracker
from trackers.eval import compute_clear_metrics, compute_identity_metrics

from benchmarks.clips import FPS, Clip, generate_crossings, generate_pans
from benchmarks.samples import Sample, cache_parsings, read_samples
from mhp import Parser, Parsing
from mhp.core.limits import IGNORE_INDEX
from mhp.data.classes import PASCAL
from mhp.structures.parsing import renumber_persons
from mhp.video.decoding import read_frames
from mhp.video.pipeline import ParseFunction, parse_video


def convert_ground_truth(sample: Sample) -> Parsing:
    """A perfect detector, whose person numbers go by area as a real one's go by score."""
    areas = np.bincount(sample.persons.ravel(), minlength=256)[1:IGNORE_INDEX]
    order = np.argsort(-areas)[: np.count_nonzero(areas > 50)] + 1
    persons = renumber_persons(sample.persons, order)
    parts = sample.parts * (persons > 0) * (sample.parts != IGNORE_INDEX)
    return Parsing(parts, persons, np.ones(len(order)), PASCAL)


def track_with_bytetrack(parsings: Iterable[Parsing]) -> list[Parsing]:
    """On the same boxes. It keeps lost tracks for 3 s as ours does, and may use every box."""
    tracker = ByteTrackTracker(90, FPS, 0, minimum_consecutive_frames=1, high_conf_det_threshold=0)
    results = []
    for parsing in parsings:
        indices = np.flatnonzero(parsing.areas)
        boxes = np.array([parsing.box(index + 1) for index in indices.tolist()], np.float64)
        scores = parsing.scores[indices]
        tracked = tracker.update(
            sv.Detections(boxes.reshape(-1, 4), confidence=scores, data={"index": indices})
        )
        track_ids = np.full(len(parsing.scores), -1)
        if len(tracked):
            track_ids[np.asarray(tracked.data["index"], int)] = tracked.tracker_id
        results.append(replace(parsing, track_ids=track_ids))
    return results


def score_identities(clip: Clip, parsings: list[Parsing]) -> Counter[str]:
    """CLEAR and identity counts, with matches at a mask IoU of 0.5. Negative ids are dropped."""
    true_ids, track_ids, ious = [], [], []
    for (sample, required_ids), parsing in zip(clip, parsings, strict=True):
        assert parsing.track_ids is not None
        column_count = len(parsing.scores) + 1
        pairs = sample.persons.ravel().astype(int) * column_count + parsing.persons.ravel()
        table = np.bincount(pairs, minlength=256 * column_count).reshape(256, -1)[:IGNORE_INDEX]
        iou = table / (table.sum(axis=0) + table.sum(axis=1, keepdims=True) - table + 1e-9)
        is_ignored = ~np.isin(table.argmax(axis=0), [0, *required_ids])[1:]
        is_scored = ~is_ignored & (parsing.track_ids >= 0)
        true_ids.append(np.array(required_ids, int))
        track_ids.append(parsing.track_ids[is_scored])
        ious.append(iou[required_ids, 1:][:, is_scored])
    metrics = compute_identity_metrics(true_ids, track_ids, ious)
    metrics |= compute_clear_metrics(true_ids, track_ids, ious)
    return Counter({key: metrics[key] for key in ("IDTP", "IDFN", "IDFP", "IDSW", "CLR_TP")})


def score_labels(clip: Clip, parsings: list[Parsing]) -> Counter[str]:
    """Wrong part labels, and label changes where the true label stays, on people's pixels."""
    counts: Counter[str] = Counter()
    frames = zip((frame.sample.parts for frame in clip), (p.parts for p in parsings), strict=True)
    for (previous_truth, previous), (truth, parts) in pairwise(frames):
        is_person = (truth > 0) & (truth != IGNORE_INDEX) & (parts > 0)
        is_stable = is_person & (truth == previous_truth) & (previous > 0)
        counts.update(
            pixels=is_person.sum(),
            errors=(is_person & (parts != truth)).sum(),
            stable_pixels=is_stable.sum(),
            changes=(is_stable & (parts != previous)).sum(),
        )
    return counts


def score_clips(title: str, clips: Iterable[Clip], parse: ParseFunction | None) -> None:
    """Print a row for each tracker. Without `parse`, the true masks are the detections."""
    totals: dict[str, Counter[str]] = {"mhp": Counter(), "ByteTrack, not smoothed": Counter()}
    for clip in clips:
        samples = [frame.sample for frame in clip]
        parsings = [parse(each.image) if parse else convert_ground_truth(each) for each in samples]
        remaining = iter(parsings)
        images = (sample.image for sample in samples)
        tracked = list(parse_video(lambda _, results=remaining: next(results), images, FPS))  # type: ignore[misc]
        for total, results in zip(
            totals.values(), (tracked, track_with_bytetrack(parsings)), strict=True
        ):
            total.update(score_identities(clip, results) + score_labels(clip, results), clips=1)
    for name, total in totals.items():
        person_frames = total["IDTP"] + total["IDFN"]
        print(
            f"| {title}: {total['clips']} clips, {person_frames} person-frames | {name} "
            f"| IDF1 {200 * total['IDTP'] / (person_frames + total['IDTP'] + total['IDFP']):.1f} "
            f"| {100 * total['IDSW'] / person_frames:.2f} switches per 100 ({total['IDSW']}) "
            f"| detected {total['CLR_TP'] / person_frames:.1%} "
            f"| wrong labels {total['errors'] / total['pixels']:.2%} "
            f"| label changes {total['changes'] / total['stable_pixels']:.2%} |",
            flush=True,
        )


def time_commands(clip: Clip, model: str, quality: str) -> None:
    """`mhp parse` on a clip and on its decoded frames as JPEG files, in processor time."""
    with tempfile.TemporaryDirectory() as name:
        video_path, frame_directory = Path(name, "clip.mp4"), Path(name, "frames")
        with av.open(video_path, "w") as container:
            stream = container.add_stream("libx264", FPS)
            stream.codec_context.width, stream.codec_context.height = clip[0].sample.image.size
            for frame in [*(av.VideoFrame.from_image(each.sample.image) for each in clip), None]:
                container.mux(stream.encode(frame))
        frame_directory.mkdir()
        for index, decoded in enumerate(read_frames(video_path)):
            decoded.image.save(frame_directory / f"{index}.jpg", quality=95)
        for path in (frame_directory, video_path):
            start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            options = ["--out", f"{path}-parsed", "--model", model, "--quality", quality]
            subprocess.run([sys.executable, "-m", "mhp", "parse", path, *options], check=True)
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
            print(f"| {path.name} | {1000 * seconds / len(clip):.0f} ms a frame |")


def main(
    root: Path,
    split: str = "val",
    pans: int = 12,
    crossings: int = 8,
    model: str = "body",
    quality: str = "balanced",
    cache: Path = Path(".scratch/parsings"),
    timing: bool = False,
) -> None:
    if timing:
        return time_commands(next(generate_crossings(read_samples(root, split))), model, quality)
    parser = Parser.load(model).replace(quality=quality)
    network = cache_parsings(parser, cache / parser.fingerprint)
    for detector, parse in (("network", network), ("true masks", None)):
        for name, generate, count in (
            ("Pans and zooms", generate_pans, pans),
            ("Crossings", generate_crossings, crossings),
        ):
            score_clips(
                f"{name}, {detector}", islice(generate(read_samples(root, split)), count), parse
            )


if __name__ == "__main__":
    typer.run(main)
