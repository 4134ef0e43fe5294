"""The one association step: which detections continue which tracks.

Most pairs are one to one. A track may also take several detections, the fragments of its object, and several tracks
may share one detection while their objects occlude each other.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gsc_mod_ros.core.boxes import Box, Vector
from gsc_mod_ros.kernels.overlap import find_overlaps
from gsc_mod_ros.tracking.detection import Detection

_MIN_SIMILARITY = 0.05  # Padded IoU times the ratio of the areas.
_TENTATIVE_WEIGHT = 0.3  # A confirmed track has the first claim on a detection.
_REVERSAL_WEIGHT = 0.3
_MIN_CONTAINMENT = 0.6  # The fraction of a box that must lie in another for it to be a part of that one.
_MIN_SHARE = 0.1  # A track that covers a smaller fraction of a detection cannot measure any of its edges.
_MIN_FILL = 0.8  # Fragments that fill less of their common box are separate objects.
_OUTWARD = -1, -1, 1, 1

Candidate = tuple[int, Vector, bool, bool]
"""A predicted track's key, its velocity, whether it is confirmed, and whether it may be occluded."""


def assign_by_key(keys: list[int], detections: Sequence[Detection]) -> dict[int, list[int]]:
    """Return the part of the result of `associate` that the detections' own keys determine."""
    rows = {key: row for row, key in enumerate(keys)}
    return {rows[detection.key]: [index] for index, detection in enumerate(detections) if detection.key in rows}


def associate(
    gates: np.ndarray, candidates: Sequence[Candidate], detections: Sequence[Detection], max_angle_deg: float
) -> dict[int, list[int]]:
    """Return the indices of each matched track's detections, by track index. The best match comes first.

    `gates` has a row for each of the `candidates`: its four edges, and the gap in x and y at which a box is near it.
    """
    assignment = assign_by_key([candidate[0] for candidate in candidates], detections)
    edges = np.array([detection.box.edges for detection in detections], float)
    matches, fragments, occlusions = [], [], []
    for track, index, overlap, track_area, area, padded_iou in find_overlaps(gates, edges):
        if detections[index].key or track in assignment:
            continue
        _, velocity, is_confirmed, may_be_occluded = candidates[track]
        is_reversed = _is_reversed(velocity, detections[index], max_angle_deg)
        similarity = padded_iou * min(track_area, area) / max(track_area, area)
        weight = (1.0 if is_confirmed else _TENTATIVE_WEIGHT) * (_REVERSAL_WEIGHT if is_reversed else 1.0)
        if similarity > _MIN_SIMILARITY:
            matches.append((weight * (overlap / (track_area + area - overlap) + similarity / 10), track, index))
        if overlap > _MIN_CONTAINMENT * area and not is_reversed:
            fragments.append((overlap / area, track, index))
        if overlap > _MIN_CONTAINMENT * track_area and may_be_occluded and track_area > _MIN_SHARE * area:
            occlusions.append((overlap / track_area, track, index))

    assigned = set()
    for _, track, index in sorted(matches, reverse=True):
        if track not in assignment and index not in assigned:
            assignment[track] = [index]
            assigned.add(index)
    for _, track, index in sorted(fragments, reverse=True):
        group = [*assignment.get(track, ()), index]
        if index not in assigned and _compute_fill([detections[member].box for member in group]) > _MIN_FILL:
            assignment[track] = group
            assigned.add(index)
    for _, track, index in sorted(occlusions, reverse=True):
        assignment.setdefault(track, [index])
    return assignment


def mask_shared_edges(
    measured: Sequence[float], predicted: Sequence[float], sharers: Sequence[Sequence[float]]
) -> tuple[float, ...]:
    """Return the edges that a detection gives one of the tracks that share it, with NaN for hidden edges.

    Each of the detection's edges belongs to the track that is outermost on that side, and bounds the others.
    All boxes are given as left, top, right and bottom, and `sharers` includes `predicted`.
    """
    edges = []
    for sign, edge, own, others in zip(_OUTWARD, measured, predicted, zip(*sharers, strict=True), strict=True):
        is_outermost = all(sign * own >= sign * other for other in others)
        edges.append(edge if is_outermost or sign * own > sign * edge else math.nan)
    return tuple(edges)


def merge_fragments(fragments: Sequence[Detection]) -> Detection:
    """Return the largest of the detections of one object, with a box around them all."""
    if len(fragments) == 1:
        return fragments[0]
    largest = max(fragments, key=lambda fragment: fragment.box.area)
    return largest._replace(box=_enclose_boxes([fragment.box for fragment in fragments]))


def _enclose_boxes(boxes: Sequence[Box]) -> Box:
    enclosure = boxes[0]
    for box in boxes[1:]:
        enclosure = enclosure.union(box)
    return enclosure


def _compute_fill(boxes: Sequence[Box]) -> float:
    return sum(box.area for box in boxes) / _enclose_boxes(boxes).area


def _is_reversed(velocity: Vector, detection: Detection, max_angle_deg: float) -> bool:
    """Whether the directions differ by more than `max_angle_deg`, at speeds that the measurement can resolve."""
    speed, measured_speed = math.hypot(*velocity), math.hypot(*detection.velocity)
    if not min(speed, measured_speed) > detection.velocity_std:
        return False
    product = velocity[0] * detection.velocity[0] + velocity[1] * detection.velocity[1]
    return product < speed * measured_speed * math.cos(math.radians(max_angle_deg))
