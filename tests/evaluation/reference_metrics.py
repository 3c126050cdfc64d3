"""The metrics computed directly from their definitions, as a reference for the fast code."""

import numpy as np


def compute_class_ious(predicted, true):
    keep = true != 255
    predicted, true = predicted[keep], true[keep]
    return {
        c: np.sum((predicted == c) & (true == c)) / np.sum((predicted == c) | (true == c))
        for c in sorted({*predicted.tolist(), *true.tolist()})
    }


def compute_average_precision(hits, positives):
    precisions = [sum(hits[: i + 1]) / (i + 1) for i in range(len(hits))]
    return 100 * sum(max(precisions[i:]) for i, hit in enumerate(hits) if hit) / max(positives, 1)


def _drop_empty_masks(masks):
    return [mask for mask in masks if ((mask > 0) & (mask < 255)).any()]


def _rank_predictions(images):
    people = [
        (parsing.scores[n - 1], index, parsing.parts * (parsing.persons == n))
        for index, (_, parsing) in enumerate(images)
        for n in parsing.person_ids
        if (parsing.persons == n).any()
    ]
    return sorted(people, key=lambda person: -person[0])


def compute_ap_p_and_pcp(images, threshold):
    """`images` is a list of (true masks, Parsing)."""
    matched, hits, pcp = set(), [], 0
    for _, index, predicted in _rank_predictions(images):
        ious = [compute_class_ious(predicted, mask) for mask in _drop_empty_masks(images[index][0])]
        overlaps = [np.mean(list(by_class.values())) for by_class in ious]
        best = int(np.argmax(overlaps)) if overlaps else None
        hits.append(
            best is not None and overlaps[best] > threshold and (index, best) not in matched
        )
        if hits[-1]:
            matched.add((index, best))
            true_classes = set(_drop_empty_masks(images[index][0])[best].ravel().tolist()) - {
                0,
                255,
            }
            pcp += sum(c > 0 and iou > threshold for c, iou in ious[best].items()) / len(
                true_classes
            )
    people = sum(len(_drop_empty_masks(masks)) for masks, _ in images)
    return compute_average_precision(hits, people), 100 * pcp / max(people, 1)


def compute_ap_r(images, threshold):
    by_class = []
    for label in range(1, len(images[0][1].class_names)):
        matched, hits = set(), []
        for _, index, predicted in _rank_predictions(images):
            if (predicted == label).any():
                ious = [
                    compute_class_ious(predicted, mask).get(label, 0) for mask in images[index][0]
                ]
                key = index, np.argmax([*ious, 0])
                hits.append(max([*ious, 0]) > threshold and key not in matched)
                matched |= {key} if hits[-1] else set()
        if positives := sum((mask == label).any() for masks, _ in images for mask in masks):
            by_class.append(compute_average_precision(hits, positives))
    return np.mean(by_class) if by_class else 0
