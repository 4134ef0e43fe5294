"""The event detector: chunks of events in, a result for each window out."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gsc_mod_ros.core.tracks import Result, Status
from gsc_mod_ros.events.config import EventConfig
from gsc_mod_ros.events.labels import EventLabeller
from gsc_mod_ros.events.paper import find_boxes
from gsc_mod_ros.events.pipeline import WindowProcessor
from gsc_mod_ros.events.segmentation import render_boxes
from gsc_mod_ros.events.stream import MAX_SIDE_PX, Events
from gsc_mod_ros.events.windows import EventBuffer, Segment, Window, WindowSplitter
from gsc_mod_ros.motion import MotionPriors, PriorState
from gsc_mod_ros.tracking import Detection, Tracker, TrackerSettings

_SIZE_STEP_PX = 64  # An unstated sensor size is rounded up to a multiple of this.


@dataclass(frozen=True)
class Counters:
    """Events dropped for an outlying timestamp or outside the sensor, and restarts after a jump or a new size."""

    stray: int
    outside: int
    restarts: int


class EventDetector:
    """Finds and tracks moving objects in a stream of events. The results do not depend on the chunk boundaries.

    Args:
        config: The parameters, or None for the defaults.
        label_events: Whether to keep a track id for each event, for `pop_labels`.
    """

    def __init__(self, config: EventConfig | None = None, label_events: bool = False) -> None:
        self.config = config or EventConfig()
        self._label_events = label_events
        self._tracker = Tracker(TrackerSettings())
        self.reset()

    def update(self, events: Events) -> list[Result]:
        """Take a chunk of any length, and return the results of the windows that it completes."""
        return self._process_segments(self._splitter.split_events(events))

    def advance(self, stamp_us: int) -> list[Result]:
        """Learn that no events came up to `stamp_us`, and return the results of the windows that have ended."""
        return self._process_segments(self._splitter.advance(stamp_us))

    def flush(self) -> list[Result]:
        """End the stream, and return the result of its last, shorter window."""
        results = self._process_segments(self._splitter.flush())
        if self._labeller:
            self._labeller.skip_events(self._splitter.timestamp_filter.input_count)
        return results

    def pop_labels(self) -> np.ndarray:
        """Return the track id of each event of the windows completed since the last call, in input order, as int32.

        The id is 0 for noise, background and dropped events. After `flush`, every input event has had one.
        """
        if self._labeller is None:
            raise RuntimeError('pop_labels requires EventDetector(label_events=True)')
        return self._labeller.pop_labels()

    def add_gyro(self, stamp_us: int, rate: Sequence[float]) -> None:
        """Take angular velocities about x, y and z in rad/s, in the IMU's frame, stamped on the events' clock."""
        self._priors.add_gyro(stamp_us, rate)

    def add_camera_pose(self, stamp_us: int, camera_matrix: np.ndarray, world_from_camera: np.ndarray) -> None:
        """Take the 3×3 intrinsics and the optical frame's 4×4 pose over the ground z = 0, on the events' clock."""
        self._priors.add_camera_pose(stamp_us, camera_matrix, world_from_camera)

    def reset(self) -> None:
        """Forget the stream, the tracks, the labels and the counters. Track ids are not used again."""
        self._splitter = WindowSplitter(round(self.config.window_s * 1e6))
        self._priors = MotionPriors()
        self._labeller = EventLabeller() if self._label_events else None
        self._outside_count = self._restart_count = 0
        self._is_window_open = False
        self._restart()

    def configure(self, config: EventConfig) -> None:
        """Change parameters from the next window on. Tracks are kept unless `method` or `cell_px` changes."""
        if self._pipeline is not None:
            self._pipeline.configure(config)
        previous, self.config = self.config, config
        self._splitter.length_us = round(config.window_s * 1e6)
        if (config.method, config.cell_px) != (previous.method, previous.cell_px):
            self._restart()

    @property
    def counters(self) -> Counters:
        return Counters(self._splitter.timestamp_filter.outlier_count, self._outside_count, self._restart_count)

    @property
    def noise_rate_hz(self) -> float:
        """Noise events per pixel and second, as measured in the last window."""
        return self._pipeline.noise_rate_hz if self._pipeline else 0.0

    @property
    def gyro_state(self) -> PriorState:
        return self._priors.gyro_state

    @property
    def pose_state(self) -> PriorState:
        return self._priors.pose_state

    def _restart(self) -> None:
        self._tracker.clear()
        self._pipeline: WindowProcessor | None = None
        self._buffer = EventBuffer()
        self._size = 0, 0
        self._has_events = False

    def _process_segments(self, segments: Iterable[Segment]) -> list[Result]:
        results = []
        for segment in segments:
            window, events = segment.window, segment.events
            if window.is_first and not self._is_window_open:
                self._restart_count += self._has_events
                self._restart()
            self._is_window_open = not segment.closes_window
            self._has_events |= len(events) > 0
            is_streamed = self.config.method == 'live' and all(window.size)
            if is_streamed:
                self._outside_count += self._get_pipeline(window.size).grid.add_events(events, window)
            else:
                self._buffer.add_events(events)
            if self._labeller:
                self._labeller.add_segment(segment)
            if segment.closes_window:
                process = self._get_pipeline(window.size).process_window if is_streamed else self._process_buffer
                results.append(process(window))
                if self._labeller:
                    self._labeller.label_window(results[-1])
        return results

    def _get_pipeline(self, size: tuple[int, int]) -> WindowProcessor:
        if self._pipeline is None or self._pipeline.grid.size != size:
            self._pipeline = WindowProcessor(self.config, size, self._tracker, self._priors)
        return self._pipeline

    def _process_buffer(self, window: Window) -> Result:
        """Process a window at once. A sensor of unstated size is taken to be as large as its events have shown."""
        buffer, self._buffer = self._buffer, EventBuffer()
        events = buffer.get_events()
        inside = events[(events.x < (window.size[0] or MAX_SIDE_PX)) & (events.y < (window.size[1] or MAX_SIDE_PX))]
        self._outside_count += (len(events) - len(inside)) * buffer.stride
        width, height = (
            (int(axis.max(initial=0)) // _SIZE_STEP_PX + 1) * _SIZE_STEP_PX for axis in (inside.x, inside.y)
        )
        self._size = window.size if all(window.size) else (max(width, self._size[0]), max(height, self._size[1]))
        if self.config.method == 'paper':
            return self._apply_paper_method(
                dataclasses.replace(inside, width=self._size[0], height=self._size[1]), window
            )
        pipeline = self._get_pipeline(self._size)
        pipeline.grid.add_events(inside, window)
        return pipeline.process_window(window)

    def _apply_paper_method(self, events: Events, window: Window) -> Result:
        """The paper stops at clusters, so each one is a confirmed detection."""
        config, size = self.config, self._size
        if (region := config.region.build_mask(*size)) is not None:
            events = events[region[events.y, events.x] > 0]
        self._tracker.settings = TrackerSettings(config.tracking, config.window_s)
        self._tracker.predict(window.end_us)
        boxes = find_boxes(events, config.paper)
        tracks, ids = self._tracker.update([Detection(box, evidence=1.0) for box in boxes], size)
        status = Status.WARMING_UP if window.is_first else Status.OK
        return Result(window.end_us, status, tracks, size, False, functools.partial(render_boxes, boxes, ids, size))
