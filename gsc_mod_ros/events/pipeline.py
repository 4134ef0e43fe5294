"""The real-time method for one sensor: from a window's cells to its result."""

from __future__ import annotations

import functools
import math

import cv2

from gsc_mod_ros.core.tracks import Result, State, Status, Track
from gsc_mod_ros.events.cells import MAX_SLOT_COUNT, CellGrid, choose_cell_px
from gsc_mod_ros.events.clustering import EventClusterer
from gsc_mod_ros.events.clusters import Components
from gsc_mod_ros.events.config import EventConfig
from gsc_mod_ros.events.foreground import ForegroundDetector
from gsc_mod_ros.events.moving_camera import MovingCameraSegmenter
from gsc_mod_ros.events.occupancy import Occupancy
from gsc_mod_ros.events.scenery import SceneryDetector
from gsc_mod_ros.events.segmentation import Segmentation, render_swept_boxes
from gsc_mod_ros.events.windows import Window
from gsc_mod_ros.motion import MotionPriors
from gsc_mod_ros.tracking import Tracker, TrackerSettings

_MIN_TRAVEL_CELLS = 2.0
_MIN_HELD_CELLS = 25.0
_STILL_S = 2.0  # How long an object that fires but does not move is reported.
_SLOT_NOISE = 0.25  # The refractory interval is shortened until noise fires a pixel at most this often in it.


class WindowProcessor:
    """Add a window's events to `grid`, then call `process_window`.

    Attributes:
        noise_rate_hz: Noise events per pixel and second in the last window.
    """

    def __init__(self, config: EventConfig, size: tuple[int, int], tracker: Tracker, priors: MotionPriors) -> None:
        self.grid = CellGrid(size, config.cell_px or choose_cell_px(size))
        self.noise_rate_hz = 0.0
        self._tracker = tracker
        self._foreground = ForegroundDetector(self.grid)
        self._clusterer = EventClusterer(self.grid)
        self._scenery = SceneryDetector(self.grid)
        self._camera = MovingCameraSegmenter(self.grid, priors)
        self._occupancy = Occupancy(self.grid)
        self.configure(config)

    def configure(self, config: EventConfig) -> None:
        """Change parameters, other than `cell_px`, from the next window on."""
        cell_px, (rows, columns) = self.grid.cell_px, self.grid.shape
        self._region = region = config.region.build_mask(*self.grid.size)
        if region is not None:
            self._region = cv2.resize(region, (columns, rows), interpolation=cv2.INTER_AREA) >> 7
        self._config = config
        self._tracker.settings = TrackerSettings(
            config.tracking,
            period_s=config.window_s,
            resolution_px=cell_px,
            max_gap_px=(cell_px, cell_px),
            min_travel_px=_MIN_TRAVEL_CELLS * cell_px,
            min_straightness=0.0,  # Persistence judges oscillation, and this test would hide people who turn or pause.
            still_s=config.objects.hold_s + _STILL_S,
            hold_s=config.objects.hold_s,
        )

    def process_window(self, window: Window) -> Result:
        """Return the result of the window whose events are in `grid`, and empty the grid."""
        grid, config, camera, tracker = self.grid, self._config, self._camera, self._tracker
        grid.close_window(window)
        was_moving = camera.is_moving
        components = None if was_moving else self._find_components(window)
        coverage = self._scenery.measure_coverage(components, self._occupancy) if config.camera.compensate else 0.0
        homography = camera.estimate_motion(window, coverage, config.camera)
        predictions = tracker.predict(window.end_us, homography)
        if not camera.is_moving:
            conditions = window.duration_s, self._foreground.noise, camera.peak_coverage, config.objects
            segmentation = self._clusterer.segment(
                components or self._find_components(window), predictions, *conditions
            )
        elif was_moving:
            segmentation = camera.segment(predictions, self._region)
        else:  # The tentative tracks are most likely scenery, and one step's scores are too noisy to start others.
            self._clusterer.clear()
            camera.segment(predictions, self._region)
            segmentation = Segmentation(ended_keys=predictions.keys[predictions.ids == 0].tolist())
        tracks, ids = tracker.update(segmentation.detections, grid.size, segmentation.ended_keys)
        tracks = tuple(track for track in tracks if track.id in ids or not self._has_faded(track))
        if camera.is_moving:
            render_mask = functools.partial(render_swept_boxes, tracks, window.duration_s, grid.cell_px, grid.size)
        else:
            self._clusterer.set_keys(tracker.detection_keys)
            render_mask = functools.partial(segmentation.render_mask, ids, tracks, grid.cell_px, grid.size)
        self._occupancy.mark_tracks(predictions, segmentation.detections, window.duration_s)
        self._start_window(window.duration_s)
        status = Status.OK if camera.is_understood else Status.CAMERA_MOTION_NOT_UNDERSTOOD
        status = Status.WARMING_UP if window.is_first else status
        return Result(window.end_us, status, tracks, grid.size, camera.is_moving, render_mask)

    def _find_components(self, window: Window) -> Components:
        foreground = self._foreground.find_foreground(self._occupancy, window.duration_s, self._config.denoise)
        if self._region is not None:
            foreground &= self._region
        return self._clusterer.find_components(foreground, window)

    def _has_faded(self, track: Track) -> bool:
        """An object of a few cells vanishes in the noise when it is merely slow, so it is not held as stopped."""
        return track.state == State.STILL and track.box.area < _MIN_HELD_CELLS * self.grid.cell_px**2

    def _start_window(self, duration_s: float) -> None:
        grid = self.grid
        fired_fraction = min(self._foreground.noise / (grid.cell_px * grid.row_count * grid.slot_count), 0.99)
        noise_per_window = -math.log1p(-fired_fraction) * grid.slot_count  # Undoes the refractory filter.
        self.noise_rate_hz = noise_per_window / duration_s
        grid.start_window(min(1 + int(noise_per_window / _SLOT_NOISE), MAX_SLOT_COUNT))
