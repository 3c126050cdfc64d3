"""Cover the frames in which the network missed all or part of a tracked person."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain

from mhp.redaction.regions import Region

MAX_GAP = 1.0  # seconds to the detections before and after a gap
HOLD_TIME = 0.25  # seconds that are covered before a track starts and after it ends
MIN_AREA_FRACTION = 0.6  # of the track's largest region within `HOLD_TIME`; less is a partial miss

TimedRegions = tuple[float, list[Region]]


def bridge_gaps(frames: Iterable[TimedRegions]) -> Iterator[list[Region]]:
    """Each frame's regions, and those moved in from nearby frames. Buffers `2 * MAX_GAP`."""
    window: deque[TimedRegions] = deque()
    pending: deque[TimedRegions] = deque()
    for frame in chain(_limit_intervals(frames), [None]):
        if frame:
            window.append(frame)
            pending.append(frame)
        while pending and (frame is None or frame[0] - pending[0][0] > MAX_GAP):
            time, regions = pending.popleft()
            while time - window[0][0] > MAX_GAP:
                window.popleft()
            tracks = defaultdict(list)
            for other_time, others in window:
                for region in others:
                    if region.owner and other_time - time <= MAX_GAP:
                        tracks[region.owner].append((other_time - time, region))
            yield regions + [region for track in tracks.values() for region in _bridge_track(track)]


def _limit_intervals(frames: Iterable[TimedRegions]) -> Iterator[TimedRegions]:
    """Shorten long intervals, so that adjacent frames cover each other at any frame rate."""
    time, previous_time = 0.0, None
    for frame_time, regions in frames:
        if previous_time is not None:
            time += min(frame_time - previous_time, 0.9 * HOLD_TIME)
        previous_time = frame_time
        yield time, regions


def _bridge_track(track: list[tuple[float, Region]]) -> list[Region]:
    """The regions to add at time 0, from one track's regions in order of relative time."""
    peak_area = max((region.area for time, region in track if abs(time) <= HOLD_TIME), default=0)
    track = [
        (time, region) for time, region in track if region.area >= MIN_AREA_FRACTION * peak_area
    ]
    before, after = [each for each in track if each[0] < 0], [each for each in track if each[0] > 0]
    if len(before) + len(after) < len(track):
        return []
    if before and after:
        pair = [before[-1], after[0]]
    else:
        pair = before[:-3:-1] or after[:2]  # the nearest first
        if abs(pair[0][0]) > HOLD_TIME:
            return []
        if len(pair) == 1:
            return [pair[0][1]]
    (first_time, first), (second_time, second) = pair
    center = first.center - first_time * (second.center - first.center) / (second_time - first_time)
    return [first.move_to(center), second.move_to(center) if before and after else first]
