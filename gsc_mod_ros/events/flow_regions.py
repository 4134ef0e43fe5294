"""From the scores of flow cells to detections, for a camera that moves."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.events.innovation import MotionScores
from gsc_mod_ros.events.segmentation import Segmentation
from gsc_mod_ros.kernels.event_regions import flood_basins, measure_regions
from gsc_mod_ros.motion import CELL_PX
from gsc_mod_ros.tracking import NEW_TRACK, Detection, Predictions

_MIN_SCORE, _MIN_TRACKED_SCORE = 1.9, 1.4  # Of a cell of a region, outside and inside the box of a confirmed track.
_MIN_PEAK, _START_PEAK = 2.4, 5.0  # Of a region that continues a track, and of one that starts a track.
_MIN_SADDLE = 0.45  # Of the lower peak. A deeper valley parts two regions.
_PEAK_FRACTION = 0.1  # Flow that bleeds past an outline falls below this fraction of the region's peak.
_MIN_ALONG = 0.3  # Of the region's velocity, which a cell's must have. A trail has none.
_PIXEL_SIGMAS = 2.0  # The innovation at which a pixel starts to count for a box.
_TRIM_FRACTION = 0.01
_MIN_OVERLAP = 0.3  # Of the smaller box, for a region to continue a track.
_NESTED_FRACTION = 0.7  # A track ends if this much of its box lies in a larger one.
_SHRINK_RATE = 0.07  # Limbs that pause have no flow, so a sparse box follows only this fraction of a loss of size.
_SOLID_FRACTION = 0.15  # Of a box's pixels. With this much innovation, it follows at once.
_NEUTRAL_SUPPORT, _MAX_SUPPORT, _GAIN = 0.3, 1.5, 0.9
_STEADY_SCORE = 0.7  # No region spans two tracks with this mean score. A limb, which pauses, has less.
_SCORE_MEMORY_S = 0.5
_TRAVEL_FACTOR = 25.0


class _Region(NamedTuple):
    """In px and s. `area` is that of its pixels with innovation, and `velocity_std` the deviation of its flow."""

    area: float
    box: Box
    peak: float
    velocity: tuple[float, float]
    velocity_std: float


class _History(NamedTuple):
    """A track's last box, and the exponential average, from 0, of its detections' scores. A miss scores 0."""

    box: Box
    score: float


class RegionDetector:
    """Keeps a short history of each track. A pixel of the time surface is `cell_px` wide."""

    def __init__(self, cell_px: int) -> None:
        self._cell_px = cell_px
        self._histories: dict[int, _History] = {}

    def detect_regions(
        self, motion: MotionScores, is_tracked: np.ndarray, predictions: Predictions, step_s: float
    ) -> Segmentation:
        """Return a detection for each track or new region of high scores, and end the tracks inside others.

        `is_tracked` tells whether each flow cell lies in the box of a confirmed track.
        """
        boxes = [Box.from_edges(*edges) for edges in predictions.edges.tolist()]
        is_confirmed, keys = (predictions.ids > 0).tolist(), predictions.keys.tolist()
        nested_rows = _find_nested_boxes(boxes, is_confirmed)
        tracks = {row: box for row, box in enumerate(boxes) if row not in nested_rows}
        decay = math.exp(-step_s / _SCORE_MEMORY_S)
        histories = [self._histories.get(key, _History(box, 0)) for key, box in zip(keys, boxes, strict=True)]
        histories = [_History(box, decay * score) for box, score in histories]
        min_scores = (-_STEADY_SCORE * np.expm1(-predictions.age_s / _SCORE_MEMORY_S)).tolist()
        steady_boxes = [boxes[row] for row in tracks if is_confirmed[row] and histories[row].score > min_scores[row]]
        owners = _draw_owners(steady_boxes, CELL_PX * self._cell_px, is_tracked.shape)

        detections, groups = [], defaultdict(list)
        for region in _find_regions(motion, is_tracked, owners, self._cell_px, step_s):
            _, box, peak, velocity, velocity_std = region
            ranks = [
                (is_confirmed[row] + overlap / (box.area + track.area - overlap), row)
                for row, track in tracks.items()
                if (overlap := track.intersect(box).area) > _MIN_OVERLAP * min(box.area, track.area)
            ]
            if ranks:
                groups[max(ranks)[1]].append(region)
            elif peak > _START_PEAK:
                detections.append(Detection(box, velocity, velocity_std, 0, 0, _TRAVEL_FACTOR, key=NEW_TRACK))
        for row, regions in groups.items():
            box = functools.reduce(Box.union, (region.box for region in regions))
            if is_confirmed[row]:
                box = _limit_shrinking(box, max(regions).area, histories[row].box, boxes[row])
            detections.append(_continue_track(regions, box, predictions.velocities[row].tolist(), keys[row]))
            histories[row] = _History(box, histories[row].score + (1 - decay) * detections[-1].score)
        self._histories = dict(zip(keys, histories, strict=True))
        return Segmentation(detections, [keys[row] for row in nested_rows])


def _find_nested_boxes(boxes: list[Box], is_confirmed: list[bool]) -> list[int]:
    """Return the indices of the boxes that lie in a larger one, which must be confirmed if they are."""
    return [
        row
        for row, box in enumerate(boxes)
        if any(
            other.area > box.area
            and is_confirmed[index] >= is_confirmed[row]
            and other.intersect(box).area > _NESTED_FRACTION * box.area
            for index, other in enumerate(boxes)
        )
    ]


def _draw_owners(boxes: list[Box], cell_px: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return for each cell the number, from 1, of the one box that covers it. It is 0 for none and -1 for several."""
    owners = np.zeros(shape, np.int32)
    for number, box in enumerate(boxes if len(boxes) > 1 else (), 1):
        left, top, right, bottom = (max(round(edge / cell_px), 0) for edge in box.edges)
        owners[top:bottom, left:right] = np.where(owners[top:bottom, left:right], -1, number)
    return owners


def _find_regions(
    motion: MotionScores, is_tracked: np.ndarray, owners: np.ndarray, cell_px: int, step_s: float
) -> list[_Region]:
    scores, velocities = motion.scores.ravel(), motion.velocities.reshape(-1, 2)
    cells = np.flatnonzero(motion.scores > np.where(is_tracked, _MIN_TRACKED_SCORE, _MIN_SCORE))
    order = cells.take(np.argsort(-scores.take(cells), kind='stable'))
    peaks = flood_basins(order, scores, velocities, owners.ravel(), is_tracked.shape[1], _MIN_SADDLE, _START_PEAK)
    pixels = motion.current, motion.registered, motion.pixel_model
    table = measure_regions(
        peaks, scores, velocities, _MIN_PEAK, _PEAK_FRACTION, *pixels, _PIXEL_SIGMAS, _TRIM_FRACTION, _MIN_ALONG
    )
    return [
        _Region(
            mass * cell_px**2,
            Box.from_edges(*(cell_px * edge for edge in edges)),
            peak,
            (cell_px * x, cell_px * y),
            cell_px * (math.sqrt(abs(variance)) + 1 / step_s),
        )
        for *edges, mass, peak, x, y, variance in table.tolist()
        if mass
    ]


def _limit_shrinking(box: Box, area: float, last: Box, predicted: Box) -> Box:
    """Return `box` with part of the size that it has lost since the `last` one, added towards the `predicted` edges.

    The size is not taken from the prediction, whose growth would then confirm itself. `area` is that with innovation.
    """
    edges, retained = list(box.edges), max(1 - _SHRINK_RATE - (area / (_SOLID_FRACTION * last.area)) ** 2, 0)
    for axis in range(2):
        before = max(edges[axis] - predicted.edges[axis], 0) + 1e-3
        after = max(predicted.edges[axis + 2] - edges[axis + 2], 0) + 1e-3
        fraction = retained * max(last[axis + 2] - box[axis + 2], 0) / (before + after)
        edges[axis] -= fraction * before
        edges[axis + 2] += fraction * after
    return Box.from_edges(*edges)


def _continue_track(regions: list[_Region], box: Box, predicted: list[float], key: int) -> Detection:
    """Return the one detection of a track's `regions`. Its evidence is a high score with the `predicted` velocity."""
    *_, (x, y), std = max(regions)
    consistency = (
        2 * (x * predicted[0] + y * predicted[1]) / (x * x + y * y + predicted[0] ** 2 + predicted[1] ** 2 + 1e-9)
    )
    strength = math.log(max(region.peak for region in regions) / _MIN_PEAK, 2 * _START_PEAK / _MIN_PEAK)
    evidence = _GAIN * (min(strength, _MAX_SUPPORT) * consistency - _NEUTRAL_SUPPORT)
    return Detection(box, (x, y), std, max(consistency, 0.0), evidence, _TRAVEL_FACTOR, key=key)
