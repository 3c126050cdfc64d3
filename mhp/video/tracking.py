"""Online association of each frame's people with tracks, by overlap, motion and appearance."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from mhp.structures.parsing import Parsing
from mhp.video.detections import Detection, compare_histograms
from mhp.video.motion import Motion, sample_nearest

TRACK_TIMEOUT = 3.0  # seconds without a detection
AREA_HALF_LIFE, APPEARANCE_HALF_LIFE, VELOCITY_HALF_LIFE = 1.0, 1.0, 0.2  # seconds
MAX_RESIDUAL = 24  # color levels; past this, the flow has lost a point
# A pair's score is a weighted sum, and only a pair with a positive score can match.
OVERLAP_WEIGHT, APPEARANCE_WEIGHT, DISTANCE_WEIGHT, MATURITY_WEIGHT = 4.0, 10.0, 1.0, 1.0
NEUTRAL_SIMILARITY = 0.7
# For this many seconds, a new track yields to an older, lost one that reaches this score.
PROBATION_TIME, MIN_RECOVERY_SCORE = 1.0, 1.0
# The predicted position's standard deviation in person sizes, and its growth in a second.
POSITION_DEVIATION, POSITION_DRIFT = 0.5, 0.7


@dataclass(eq=False)
class Track:
    id: int
    start_time: float  # of the first detection
    last_time: float
    points: np.ndarray  # (N,) the last detection's points, moved by the optical flow
    point_area: float  # the area that each point represents
    histograms: np.ndarray
    center: complex  # of the whole person, hidden parts included
    area: float  # likewise: a maximum that decays
    velocity: complex = 0  # a second, relative to the background
    velocity_weight: float = 0  # the decayed sum of the weights of its measurements
    hit_count: int = 1

    def predict(self, motion: Motion, interval: float) -> None:
        self.center = motion.zoom * self.center + motion.pan + self.velocity * interval
        self.area *= abs(motion.zoom) ** 2
        self.point_area *= abs(motion.zoom) ** 2
        points = motion.move_points(self.points)
        # Points that become hidden or leave the frame are dropped.
        self.points = points[sample_nearest(motion.residual < MAX_RESIDUAL, points)]

    def update(self, detection: Detection, motion: Motion, time: float, interval: float) -> None:
        self.area = max(detection.area, self.area * 0.5 ** (interval / AREA_HALF_LIFE))
        # A partly hidden person says little about their center, velocity and appearance.
        weight = (detection.area / self.area) ** 2
        points = detection.points
        shifts = points - (
            motion.zoom * (points + sample_nearest(motion.flow, points)) + motion.pan
        )
        velocity = complex(np.median(shifts.real), np.median(shifts.imag)) / interval
        decay = 0.5 ** (weight**2 * interval / VELOCITY_HALF_LIFE)
        self.velocity_weight = self.velocity_weight * decay + weight**2
        self.velocity += (velocity - self.velocity) * weight**2 / self.velocity_weight
        self.center += (complex(points.mean()) - self.center) * weight
        self.hit_count += 1
        rate = max(1 / self.hit_count, 1 - 0.5 ** (interval / APPEARANCE_HALF_LIFE)) * weight
        self.histograms = self.histograms + (detection.histograms - self.histograms) * rate
        self.points, self.point_area, self.last_time = points, detection.area / len(points), time


class Tracker:
    """Ids count from 1 and are never reused. Only tracks within `TRACK_TIMEOUT` are stored."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._last_id, self._time = 0, 0.0

    def assign_ids(
        self, parsing: Parsing, detections: list[Detection], motion: Motion | None, time: float
    ) -> np.ndarray:
        """(P,) track ids. `motion` is None at the start of a shot, which ends every track."""
        track_ids = np.zeros(len(parsing.scores), np.int64)
        interval, previous_time, self._time = time - self._time, self._time, time
        self.tracks = [
            track
            for track in self.tracks
            if motion and previous_time - track.last_time < TRACK_TIMEOUT
        ]
        if motion:
            for track in self.tracks:
                track.predict(motion, interval)
        if motion and self.tracks and detections:
            for track, detection in self._match_tracks(parsing.persons, detections):
                track.update(detection, motion, time, interval)
                track_ids[detection.person - 1] = track.id

        new_indices = np.flatnonzero(track_ids == 0)
        track_ids[new_indices] = self._last_id + 1 + np.arange(len(new_indices))
        for detection in detections:
            if (track_id := int(track_ids[detection.person - 1])) > self._last_id:
                points, area, histograms = detection.points, detection.area, detection.histograms
                center = complex(points.mean())
                self.tracks.append(
                    Track(
                        track_id, time, time, points, area / len(points), histograms, center, area
                    )
                )
        self._last_id += len(new_indices)
        return track_ids

    def _match_tracks(
        self, persons: np.ndarray, detections: list[Detection]
    ) -> list[tuple[Track, Detection]]:
        """The best assignment. Tracks that turn out to continue a lost one are deleted."""
        tracks, scores = list(self.tracks), self._score_pairs(persons, detections)
        pairs = zip(*linear_sum_assignment(scores.clip(0), maximize=True), strict=True)
        rows = {column: row for row, column in pairs if scores[row, column] > 0}
        # The first sliver of a person who reappears often resembles nobody, and starts a track.
        for column, row in rows.items():
            if self._time - tracks[row].start_time > PROBATION_TIME:
                continue
            lost_rows = [
                index
                for index, track in enumerate(tracks)
                if track.last_time < tracks[row].start_time
                and track.hit_count > tracks[row].hit_count
                and scores[index, column] > MIN_RECOVERY_SCORE
                and index not in rows.values()
            ]
            if lost_rows:
                self.tracks.remove(tracks[row])
                rows[column] = lost_rows[scores[lost_rows, column].argmax()]
        return [(tracks[row], detections[column]) for column, row in rows.items()]

    def _score_pairs(self, persons: np.ndarray, detections: list[Detection]) -> np.ndarray:
        """(T, D)."""
        numbers = [detection.person for detection in detections]
        areas = np.array([detection.area for detection in detections])
        centers = np.array([detection.points.mean() for detection in detections])
        similarities = compare_histograms(
            np.array([track.histograms for track in self.tracks]),
            np.array([detection.histograms for detection in detections]),
        )
        scores = APPEARANCE_WEIGHT * (similarities - NEUTRAL_SIMILARITY)
        for track, row in zip(self.tracks, scores, strict=True):
            counts = np.bincount(sample_nearest(persons, track.points), minlength=256)[numbers]
            intersections = np.minimum(counts * track.point_area, areas)
            unions = len(track.points) * track.point_area + areas - intersections
            deviation = POSITION_DEVIATION + POSITION_DRIFT * (self._time - track.last_time)
            sizes = np.sqrt(np.maximum(track.area, areas))
            row += OVERLAP_WEIGHT * intersections / unions
            row -= DISTANCE_WEIGHT * (np.abs(centers - track.center) / (sizes * deviation)) ** 2
            # A fragment that the network split off for a frame must not take over the person.
            row += MATURITY_WEIGHT * (1 - math.exp(-track.hit_count / 5))
        return scores
