"""Detections in, tracks out. Each step, a detector calls `Tracker.predict` and then `Tracker.update`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gsc_mod_ros.core.tracks import Track
from gsc_mod_ros.kernels.track_table import TrackTable
from gsc_mod_ros.tracking.association import assign_by_key, associate, mask_shared_edges, merge_fragments
from gsc_mod_ros.tracking.config import TrackerSettings
from gsc_mod_ros.tracking.detection import Detection, Outcome
from gsc_mod_ros.tracking.reporting import TrackReporter
from gsc_mod_ros.tracking.smoothing import derive_process_noise


class Predictions(NamedTuple):
    """Where the tracks are expected. Each array has a row for each track, oldest first.

    Attributes:
        keys: Identify tracks from step to step, tentative ones included.
        ids: The reported id, or 0 for a tentative or suppressed track.
        edges: Left, top, right and bottom in px, shape (n, 4). They may lie outside the image.
        velocities: In px/s relative to the background, shape (n, 2).
        missed_s: The time from the last detection to the last step.
        age_s: The time since the first detection.
        hit_count: The number of detections so far.
    """

    keys: np.ndarray
    ids: np.ndarray
    edges: np.ndarray
    velocities: np.ndarray
    missed_s: np.ndarray
    age_s: np.ndarray
    hit_count: np.ndarray


class Tracker:
    """Follows objects through their detections. `settings` may be replaced between steps."""

    def __init__(self, settings: TrackerSettings) -> None:
        self.settings = settings
        self.detection_keys: list[int] = []
        self.outcomes: list[Outcome] = []
        self._table, self._reporter, self._stamp_us = TrackTable(), TrackReporter(), 0

    def clear(self) -> None:
        """End all tracks. Their ids are not used again."""
        self._table.clear()
        self._reporter = TrackReporter()

    def predict(self, stamp_us: int, camera_motion: np.ndarray | None = None) -> Predictions:
        """Advance the tracks to `stamp_us`.

        Args:
            camera_motion: The homography that moved the background since the last step, or None if it is still.
        """
        settings, config = self.settings, self.settings.config
        elapsed_s, self._stamp_us = (stamp_us - self._stamp_us) * 1e-6, stamp_us
        if camera_motion is not None:
            homography = np.asarray(camera_motion, float)
            self._table.follow_camera(homography, cv2.determinant(homography))
            self._reporter.follow_camera(homography)
        noise = derive_process_noise(
            config.position_weight, config.size_weight, config.velocity_weight, settings.period_s
        )
        self._predictions = Predictions(*self._table.predict(elapsed_s, noise, settings))
        return self._predictions

    def update(
        self, detections: Sequence[Detection], size: tuple[int, int], ended_keys: Collection[int] = ()
    ) -> tuple[tuple[Track, ...], list[int]]:
        """Correct the predicted tracks with the `detections` in an image of `size`, width and height.

        The tracks with `ended_keys` are deleted. Afterwards, `detection_keys` has the key of each detection's track,
        and `outcomes` what became of the detection.

        Returns:
            The tracks to report, and for each detection the id of its track, or 0 while that is tentative.
        """
        table = self._table
        rows = self._correct_tracks(detections, size) if table.count else {}
        rows |= {index: table.start(detection) for index, detection in enumerate(detections) if index not in rows}
        states = table.confirm()
        self.detection_keys, self.outcomes, ids = [], [], []
        for index in range(len(detections)):
            key, track_id, is_suppressed = states[rows[index]]
            outcome = Outcome.SUPPRESSED if is_suppressed else Outcome.CONFIRMED if track_id else Outcome.TENTATIVE
            self.outcomes.append(outcome)
            self.detection_keys.append(key)
            ids.append(track_id)
        self._reporter.forget_tracks(table.prune(*size, ended_keys))
        return self._reporter.report_tracks(table.list_reportable(), self._stamp_us, size, self.settings.config), ids

    def _correct_tracks(self, detections: Sequence[Detection], size: tuple[int, int]) -> dict[int, int]:
        """Associate and correct. Return the row of the first track of each matched detection, by its index."""
        table = self._table
        if all(detection.key for detection in detections):  # They are one to one, so nothing is shared or merged.
            rows = assign_by_key(self._predictions.keys.tolist(), detections)
            for row, (index,) in rows.items():
                table.measure(row, detections[index], None)
            table.correct(*size, set())
            return {index: row for row, (index,) in rows.items()}
        gates, candidates = table.get_candidates(*size)
        assignment = associate(gates, candidates, detections, self.settings.max_angle_deg)
        owners: dict[int, list[int]] = {}
        for row, indices in assignment.items():
            for index in indices:
                owners.setdefault(index, []).append(row)
        occluded_rows = set()
        for row, indices in assignment.items():
            detection = merge_fragments([detections[index] for index in indices])
            edges = None
            sharers = max((owners[index] for index in indices), key=len)
            if len(sharers) > 1:
                predicted = self._predictions.edges
                edges = mask_shared_edges(detection.box.edges, predicted[row].tolist(), predicted[sharers].tolist())
                if row != max(sharers, key=table.get_visible_s):
                    occluded_rows.add(row)
            table.measure(row, detection, edges)
        table.correct(*size, occluded_rows)
        return {index: rows[0] for index, rows in owners.items()}
