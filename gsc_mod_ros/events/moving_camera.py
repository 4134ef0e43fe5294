"""Notice that the camera moves, and find what moves against the background, on a normalized time surface."""

from __future__ import annotations

import math

import cv2
import numpy as np

from gsc_mod_ros.events.cells import CellGrid
from gsc_mod_ros.events.flow_regions import RegionDetector
from gsc_mod_ros.events.innovation import InnovationScorer
from gsc_mod_ros.events.segmentation import Segmentation
from gsc_mod_ros.events.time_surface import TimeSurface
from gsc_mod_ros.events.windows import Window
from gsc_mod_ros.geometry.homography import rescale_homography, transform_points
from gsc_mod_ros.kernels.cell_boxes import mark_cells
from gsc_mod_ros.motion import CELL_PX, CameraConfig, EgoMotion, MotionAnalyzer, MotionPriors, SegmenterSettings
from gsc_mod_ros.tracking import Predictions

_TIMEOUT_S = 0.5  # From the last sign of motion until the camera counts as still. It is 4 times that if scenery fires.
_MOTION_COVERAGE = 0.45
_MIN_STEP_S, _SLOW_STEP_S = 0.024, 0.09  # The longer step shows a drift too slow for the shorter one.
_MIN_SHIFT_CELLS = 0.2  # Over consecutive registrations, before a still camera counts as moving.
_MAX_ERROR_CELLS = 1.0  # A registration explains nothing if its median error exceeds this, and a third of its shift.
_QUADRANT_CENTRES = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]])
_SETTINGS = SegmenterSettings(memory_s=0.15, min_speed_px_s=8.0, noise_factor=1.0, weight_exponent=2.0)


class MovingCameraSegmenter:
    """Each window, call `estimate_motion`, and then `segment` if `is_moving`.

    Attributes:
        peak_coverage: The decaying peak of `coverage`. The camera may move too little to be registered.
        is_understood: False if activity covers the view and no one motion explains it.
    """

    def __init__(self, grid: CellGrid, priors: MotionPriors) -> None:
        self._grid, self._priors = grid, priors
        self._surface, self._scorer = TimeSurface(grid.shape), InnovationScorer()
        self._regions = RegionDetector(grid.cell_px)
        self._all_cells = np.full((grid.shape[0] // CELL_PX, grid.shape[1] // CELL_PX), 255, np.uint8)
        self._analyzer: MotionAnalyzer | None = None
        self._step_s = self._shift_cells = self._analyzer_age_s = 0.0
        self._is_step_complete = True
        self._quiet_s = self._still_s = math.inf
        self.peak_coverage, self.is_moving, self.is_understood = 0.0, False, True

    def estimate_motion(self, window: Window, coverage: float, config: CameraConfig) -> np.ndarray | None:
        """Return the background's homography since the last estimate in input pixels, or None if there is none.

        `coverage` is the fraction of the view in which the scenery fires. Images are registered only while it is high.
        """
        duration_s, cell_px = window.duration_s, self._grid.cell_px
        elapsed_s = duration_s if self._quiet_s <= _TIMEOUT_S else math.inf
        self._quiet_s = 0.0 if coverage > _MOTION_COVERAGE else self._quiet_s + duration_s
        if self._quiet_s <= _TIMEOUT_S:
            self._surface.add_polarities(self._grid.polarities, elapsed_s)
        self.peak_coverage = max(coverage, self.peak_coverage * math.exp(-duration_s / _TIMEOUT_S))
        self._step_s = duration_s + self._step_s * (not self._is_step_complete)
        is_slow = self._analyzer is not None and not self.is_moving and self._analyzer_age_s > _TIMEOUT_S
        self._analyzer_age_s = self._analyzer_age_s + duration_s if self._analyzer else 0.0
        self._is_step_complete = self._step_s >= (_SLOW_STEP_S if is_slow else _MIN_STEP_S)
        if not self._is_step_complete:
            return None
        size = self._surface.size
        priors = self._priors.predict(window.end_us, self._step_s, size, (1 / cell_px, 1 / cell_px), config)
        homography, shift_cells, self.is_understood = None, 0.0, True
        if self._quiet_s > _TIMEOUT_S or not config.compensate or min(size) < 8 * CELL_PX:
            self._analyzer, self._still_s = None, math.inf
        elif self._analyzer is None:
            self._analyzer, self._scorer = MotionAnalyzer(self._surface.render_image()), InnovationScorer()
        else:
            shift_cells = self._register_surface(self._analyzer, priors)
            homography, _, self.is_understood = self._analyzer.ego_motion
        self._priors.check(homography)
        self._shift_cells = self._shift_cells + shift_cells if shift_cells else 0.0
        has_moved = self._shift_cells > (0 if self.is_moving else _MIN_SHIFT_CELLS) or not self.is_understood
        self._still_s = 0.0 if has_moved else self._still_s + self._step_s
        self.is_moving = self._still_s < 4 * _TIMEOUT_S
        return None if homography is None else rescale_homography(homography, (cell_px, cell_px))

    def segment(self, predictions: Predictions, region: np.ndarray | None) -> Segmentation:
        """Return the objects that move against the background. `region` is 1 in the cells where to look, as uint8."""
        if self._analyzer is None or not self._is_step_complete:
            return Segmentation()
        cell_px, shape = self._grid.cell_px, self._all_cells.shape
        surfaces = self._surface.current, self._surface.previous
        flow = self._analyzer.segment(self._step_s, _SETTINGS, self._all_cells)
        is_tracked = mark_cells((predictions.edges.compress(predictions.ids, 0) / cell_px).tolist(), shape) > 0
        motion = self._scorer.score_cells(
            surfaces, self._analyzer.ego_motion.homography, flow, ~is_tracked, self._step_s
        )
        if region is not None:
            motion.scores[cv2.resize(region, shape[::-1], interpolation=cv2.INTER_AREA) == 0] = 0
        return self._regions.detect_regions(motion, is_tracked, predictions, self._step_s)

    def _register_surface(self, analyzer: MotionAnalyzer, priors: list[np.ndarray]) -> float:
        """Set the `analyzer`'s ego-motion, and return by how many cells it shifts the quadrants' centres on average."""
        image = self._surface.render_image()
        # On a still camera, only objects have contrast, so sampling by contrast would take them for the background.
        homography, error_cells, _ = analyzer.register(
            image, priors, sampled=self._surface.select_samples() if self.is_moving else None
        )
        shift_cells = 0.0
        if homography is not None:
            points = _QUADRANT_CENTRES * self._surface.size
            shift_cells = sum(map(math.dist, transform_points(homography, points).tolist(), points.tolist())) / 4
        if self.is_moving and error_cells > max(_MAX_ERROR_CELLS, shift_cells / 3):
            analyzer.ego_motion = EgoMotion(None, error_cells, is_understood=False)
        return shift_cells
