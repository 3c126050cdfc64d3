"""Non-maximum suppression between the detections of several passes."""

from mhp.inference.passes import Detection

MAX_COVERED_FRACTION = 0.5
TRUNCATION_FACTOR = 0.5
ZOOM_EXPONENT = 0.3  # at equal scores, the more enlarged view has the better outline
SAMPLE_SHAPE = (32, 32)  # of the grid on which two masks are compared


def select_detections(detections: list[Detection]) -> list[Detection]:
    """One detection for each person, by descending score.

    A detection is dropped if preferred ones from other passes cover most of its mask.
    """
    selected: list[Detection] = []
    for detection in sorted(detections, key=_compute_priority, reverse=True):
        others = (other for other in selected if other.source is not detection.source)
        covered_area = sum(_compute_intersection(detection, other) for other in others)
        if covered_area <= MAX_COVERED_FRACTION * detection.area:
            selected.append(detection)
    return sorted(selected, key=lambda detection: -detection.score)


def _compute_priority(detection: Detection) -> float:
    priority = detection.score * detection.source.window.zoom**ZOOM_EXPONENT
    return priority * TRUNCATION_FACTOR if detection.is_truncated else priority


def _compute_intersection(first: Detection, second: Detection) -> float:
    """The area of both masks' intersection, in image pixels."""
    left, top = map(max, first.box[:2], second.box[:2])
    right, bottom = map(min, first.box[2:], second.box[2:])
    if left >= right or top >= bottom:
        return 0
    masks = [d.sample_mask((left, top, right, bottom), SAMPLE_SHAPE) for d in (first, second)]
    return float((masks[0] & masks[1]).mean()) * (right - left) * (bottom - top)
