"""Flow from outside in; motion vectors on the cell grid out."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gsc_mod_ros.flow.blocks.temporal_vectors import TemporalVectors
from gsc_mod_ros.flow.config import FlowConfig
from gsc_mod_ros.flow.field import FlowField
from gsc_mod_ros.flow.silhouettes import label_silhouettes
from gsc_mod_ros.flow.working_image import WorkingImage
from gsc_mod_ros.geometry.homography import transform_points
from gsc_mod_ros.kernels.labelling import collect_vectors
from gsc_mod_ros.motion import CELL_PX, EgoMotion
from gsc_mod_ros.motion.ego_motion import estimate_ego_motion
from gsc_mod_ros.motion.residual_flow import ResidualFlowSegmenter

_SAMPLE_TILE_PX = 16
_MIN_COVERAGE = 0.25  # Vectors in a smaller fraction of the tiles may all be one object's.
_MIN_SHORT_SIGNIFICANCE = 0.5  # A short vector that the smart pre-filter may keep.
_MIN_NOISE_PX = 0.1  # Feature trackers have errors far above their median.


class FieldSource:
    """A `FlowSource` for sparse or dense flow. Without images, a silhouette is a connected set of moving cells."""

    def __init__(self, working: WorkingImage) -> None:
        self._working, self._ego_motion = working, EgoMotion()
        self._segmenter = ResidualFlowSegmenter(working.cell_shape)
        self._temporal_vectors = TemporalVectors()

    def load(self, frame: FlowField, elapsed_s: float) -> bool:
        size, scale = self._working.input_size, np.array(self._working.inverse_scale, np.float32)
        is_valid = (frame.points >= 0) & (frame.points < size) & (np.abs(frame.shifts) < sum(size))
        rows = np.flatnonzero(is_valid[:, 0] & is_valid[:, 1])
        self._points, self._offsets = frame.points.take(rows, 0) * scale, frame.shifts.take(rows, 0) * -scale
        return True

    def register(self, priors: Sequence[np.ndarray], config: FlowConfig) -> EgoMotion:
        rows = _choose_per_tile(self._points, self._working.size, _SAMPLE_TILE_PX)
        self._coverage, rows = float(np.mean(rows >= 0)), rows[rows >= 0]
        if config.camera.compensate and self._coverage > _MIN_COVERAGE:
            apertures = np.broadcast_to(np.eye(2, dtype=np.float32).ravel(), (len(rows), 4))
            samples = np.hstack([self._points[rows], self._offsets[rows], apertures])
            self._ego_motion = estimate_ego_motion(samples, self._ego_motion.homography is not None, priors)
        else:
            self._ego_motion = EgoMotion()
        return self._ego_motion

    def measure(self, elapsed_s: float, occupied: np.ndarray, config: FlowConfig) -> tuple[np.ndarray, np.ndarray]:
        points, offsets, homography = self._points, self._offsets, self._ego_motion.homography
        if homography is not None:
            offsets = transform_points(homography, points + offsets) - points
        # A vector stands for the cells within the mean spacing of the vectors.
        reach_cells = math.sqrt(self._coverage * occupied.size / max(len(points), 1))
        points, velocities = self._temporal_vectors.extend(points, offsets / -elapsed_s, homography, elapsed_s)
        rows = _choose_per_tile(points, self._working.size, CELL_PX)
        offsets = cv2.medianBlur(_fill_cells(rows, velocities * -elapsed_s, reach_cells), 5)
        ego_motion = self._ego_motion._replace(noise_px=max(self._ego_motion.noise_px, _MIN_NOISE_PX))
        weights = np.ones(occupied.shape, np.float32)
        flow = self._segmenter.update(offsets, weights, ego_motion, elapsed_s, config.get_segmenter_settings())
        self._temporal_vectors.retain(flow.velocity, flow.significance > 1, config.temporal.carry_s)

        # An object ends at its outermost new vectors, not where their reach does.
        is_moving = (flow.significance > _MIN_SHORT_SIGNIFICANCE).view(np.uint8)
        kernel = np.ones((max(2 * math.ceil(reach_cells) - 1, 1),) * 2, np.uint8)
        hull = cv2.morphologyEx(is_moving * (rows >= len(points) - len(self._points)), cv2.MORPH_CLOSE, kernel)
        mask, contrast = (
            cv2.resize(layer, self._working.size, interpolation=cv2.INTER_NEAREST)
            for layer in ((hull & is_moving) * np.uint8(255), (flow.significance > 1) * np.uint8(128))
        )
        if self._working.region is not None:
            mask = cv2.bitwise_and(mask, self._working.region)
        silhouettes = label_silhouettes(mask, contrast, reliability=0)
        return collect_vectors(silhouettes, contrast, *flow), silhouettes

    def measure_edge_ratio(self, left: float, top: float, right: float, bottom: float) -> float:
        return 1.0

    def learn(self, occupied: np.ndarray, elapsed_s: float, config: FlowConfig) -> None:
        """Flow alone has no background model."""


def _fill_cells(rows: np.ndarray, offsets: np.ndarray, reach_cells: float) -> np.ndarray:
    """Give each cell the nearest of `offsets` within `reach_cells`, or zero. `rows` is from `_choose_per_tile`."""
    if not len(offsets):
        return np.zeros((*rows.shape, 2), np.float32)
    is_empty = (rows < 0).view(np.uint8)
    distances, nearest = cv2.distanceTransformWithLabels(is_empty, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return offsets.take(rows[rows >= 0][nearest.astype(np.intp) - 1], axis=0) * (distances <= reach_cells)[..., None]


def _choose_per_tile(points: np.ndarray, size: tuple[int, int], tile_px: int) -> np.ndarray:
    """Return the index of the last of `points` in each tile of an image of `size`, or -1, shape (rows, columns)."""
    indices = np.full((-(-size[1] // tile_px), -(-size[0] // tile_px)), -1)
    columns, rows = (points * (1 / tile_px)).astype(np.intp).T
    indices.ravel()[np.ravel_multi_index((rows, columns), indices.shape, mode='clip')] = np.arange(len(points))
    return indices
