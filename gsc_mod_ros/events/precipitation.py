"""Recognize rain and snow: a population of thin components that fall. One such component alone may be a drone."""

from __future__ import annotations

from typing import Any

import numpy as np

from gsc_mod_ros.core.boxes import Box, Vector
from gsc_mod_ros.events.block_matching import MIN_COHERENCE, BlockMatcher
from gsc_mod_ros.events.clusters import WEIGHT, Components
from gsc_mod_ros.kernels.event_samples import measure_axes
from gsc_mod_ros.tracking import Predictions

_MAX_TRACK_WIDTH_PX = 24.0  # A narrower track may follow a group of particles.
_SOLID_FRACTION = 0.4  # So may one that falls, if less of its box fires.
_MAX_WIDTH_PX = 6.0  # Of one particle. Twice that holds particles that touch.
_MIN_WEIGHT = 8.0
_MIN_COUNT = 4.0
_DECAY = 0.95  # Per window, of the greatest count of falling particles.
_MIN_SPEED_PX_S = 20.0
_STREAK_ASPECT = 4.0


class PrecipitationFilter:
    """Counts falling particles and, while there are many, removes each narrow component that may be one."""

    def __init__(self, matcher: BlockMatcher) -> None:
        self._matcher = matcher
        self._count = 0.0

    @property
    def is_active(self) -> bool:
        return self._count >= _MIN_COUNT

    def remove_particles(self, components: Components, predictions: Predictions) -> tuple[Components, list[int]]:
        """Return the components that are not precipitation, and the keys of the tracks that follow a particle."""
        samples, order, ranges, table = components
        self._count *= _DECAY
        if max(self._count, len(table)) < _MIN_COUNT:
            return components, []
        widths, heights = measure_axes(samples, order, ranges)
        columns = widths.tolist(), table[:, WEIGHT].tolist()
        is_thin = [width <= _MAX_WIDTH_PX and weight >= _MIN_WEIGHT for width, weight in zip(*columns, strict=True)]
        if max(self._count, sum(is_thin)) < _MIN_COUNT:
            return components, []
        rows = np.flatnonzero(widths <= 2 * _MAX_WIDTH_PX)
        x, y, peak, energy, _ = self._matcher.measure_motions(samples, order, ranges[rows], np.zeros((1, 2))).T
        is_streak = heights[rows] > _STREAK_ASPECT * widths[rows]
        is_coherent = (peak > MIN_COHERENCE * (energy + 1)) & (x == x)
        is_falling = np.where(is_coherent, _is_falling(x, y), is_streak)
        self._count = max(self._count, int(np.count_nonzero(is_falling & np.take(is_thin, rows))))
        if not self.is_active:
            return components, []

        edges = predictions.edges
        follows_particle = _is_falling(*predictions.velocities.T) & (edges[:, 2] - edges[:, 0] < _MAX_TRACK_WIDTH_PX)
        objects = edges[(predictions.ids > 0) & ~follows_particle]
        centres = (table[rows, None, :2] + table[rows, None, 2:4]) / 2
        is_in_object = ((objects[:, :2] < centres) & (centres < objects[:, 2:])).all(axis=2).any(axis=1)
        is_kept = np.ones(len(table), bool)
        is_kept[rows] = ~is_streak & (is_in_object | (is_coherent & (y < np.abs(x) / 4)))
        kept = components._replace(ranges=ranges[is_kept], table=table[is_kept])
        return kept, predictions.keys[follows_particle].tolist()


def may_be_particles(box: Box, velocity: Vector, count: float) -> bool:
    """Whether a cluster with `count` counted events and a `velocity` in px/s looks like a group of particles."""
    return box.w < _MAX_TRACK_WIDTH_PX or (count < _SOLID_FRACTION * box.area and _is_falling(*velocity))


def _is_falling(x: Any, y: Any) -> Any:
    return (y > abs(x) / 2) & (y > _MIN_SPEED_PX_S)
