"""From track states to the `Track` objects of a result."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.tracks import State, Track, Waypoint
from gsc_mod_ros.geometry.homography import transform_points
from gsc_mod_ros.tracking.config import TrackingConfig

_MIN_STILL_S = 0.3
_make_waypoint = partial(tuple.__new__, Waypoint)  # Three times as fast as the constructor.


class TrackReporter:
    """Keeps the trajectory of each reported track: section 2.8 of the flow paper."""

    def __init__(self) -> None:
        self._trajectories: dict[int, tuple[Waypoint, ...]] = {}

    def follow_camera(self, homography: np.ndarray) -> None:
        """Move the trajectories with the background."""
        for track_id, trajectory in self._trajectories.items():
            stamps, *coordinates = zip(*trajectory, strict=True)
            x, y = transform_points(homography, np.array(coordinates).T).T.tolist()
            self._trajectories[track_id] = tuple(map(_make_waypoint, zip(stamps, x, y, strict=True)))

    def forget_tracks(self, ids: Iterable[int]) -> None:
        for track_id in ids:
            self._trajectories.pop(track_id, None)

    def report_tracks(
        self, rows: Iterable[tuple], stamp_us: int, size: tuple[int, int], config: TrackingConfig
    ) -> tuple[Track, ...]:
        """Return the tracks of the `rows` from `TrackTable.list_reportable` that are in view, in order of id."""
        width, height, tracks = float(size[0]), float(size[1]), []
        for track_id, (x, y, w, h), velocity, box_variance, velocity_variance, history in sorted(rows):
            score, age_s, missed_s, still_s, expansion_rate, is_held = history
            box = Box(x - w / 2, y - h / 2, w, h)
            if not (w <= 2 * x <= 2 * width - w and h <= 2 * y <= 2 * height - h):
                box = box.intersect(Box(0.0, 0.0, width, height))
                if box.area < config.min_in_view * w * h - 1e-6:
                    continue
                x, y = box.centre
            trajectory = (*self._trajectories.get(track_id, ()), _make_waypoint((stamp_us, x, y)))
            trajectory = self._trajectories[track_id] = trajectory[-config.trajectory_points :]
            state = State.COASTING if missed_s else State.MOVING
            if is_held or (still_s > _MIN_STILL_S and not missed_s):
                state, velocity = State.STILL, (0.0, 0.0)
            ttc_s = 1 / expansion_rate if expansion_rate > 0 else math.nan
            tracks.append(
                Track(track_id, box, velocity, score, age_s, state, trajectory, box_variance, velocity_variance, ttc_s)
            )
        return tuple(tracks)
