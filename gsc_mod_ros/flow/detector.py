"""Frames or flow in, tracks out."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.core.tracks import Result, Status
from gsc_mod_ros.flow.config import FlowConfig
from gsc_mod_ros.flow.field import FlowField
from gsc_mod_ros.flow.field_source import FieldSource
from gsc_mod_ros.flow.frames.source import FrameSource
from gsc_mod_ros.flow.system import ClusteringSystem
from gsc_mod_ros.flow.vectors import FlowSource
from gsc_mod_ros.flow.working_image import WorkingImage
from gsc_mod_ros.motion import MotionPriors, PriorState
from gsc_mod_ros.tracking import Tracker, TrackerSettings

MAX_GAP_US = 3_000_000

_MIN_FRAME_INTERVAL_US = 15_000  # Over a shorter time, slow objects move less than flow can resolve.


@dataclass
class FlowCounters:
    """`restarts` counts jumps in time and changes in the size or type of the input."""

    restarts: int = 0


class FlowDetector:
    """Finds and tracks what moves, in frames or in optical flow. For example:

    detector = FlowDetector()
    for stamp_us, frame in frames:
        for result in detector.update(frame, stamp_us):
            print(result.tracks)
    """

    _result: Result
    _source: FlowSource
    _is_field: bool

    def __init__(self, config: FlowConfig | None = None) -> None:
        self.config = config or FlowConfig()
        self._tracker = Tracker(TrackerSettings())
        self.reset()

    def update(self, frame: np.ndarray | FlowField, stamp_us: int) -> list[Result]:
        """Return a list of the one result for `frame`. The first result of a stream has no tracks.

        Args:
            frame: A uint8 image of shape (height, width), or with 1, 3 (BGR) or 4 (BGRA) channels; or flow.
            stamp_us: The frame's time in microseconds.

        Raises:
            InputError: If `frame` has another type or shape. The detector is then unchanged.
        """
        size, is_field = _get_size(frame), isinstance(frame, FlowField)
        elapsed_us = stamp_us - self._result.stamp_us
        if not (
            self._system and (size, is_field) == (self._result.size, self._is_field) and 0 <= elapsed_us <= MAX_GAP_US
        ):
            self._restart(frame, size, stamp_us)
        elif elapsed_us >= (1 if is_field else _MIN_FRAME_INTERVAL_US) and self._source.load(frame, elapsed_us * 1e-6):
            self._result = self._system.process(stamp_us, elapsed_us * 1e-6, self.config)
        else:
            return [_extrapolate_result(self._result, stamp_us)]
        return [self._result]

    def flush(self) -> list[Result]:
        """Return no results, because none is ever held back."""
        return []

    def add_gyro(self, stamp_us: int, rate: Sequence[float]) -> None:
        """Take angular velocities about x, y and z in rad/s, in the IMU's frame, stamped on the frames' clock."""
        self._priors.add_gyro(stamp_us, rate)

    def add_camera_pose(self, stamp_us: int, camera_matrix: np.ndarray, world_from_camera: np.ndarray) -> None:
        """Take the 3×3 intrinsics and the optical frame's 4×4 pose over the ground plane z = 0, before its frame."""
        self._priors.add_camera_pose(stamp_us, camera_matrix, world_from_camera)

    @property
    def gyro_state(self) -> PriorState:
        return self._priors.gyro_state

    @property
    def pose_state(self) -> PriorState:
        return self._priors.pose_state

    def reset(self) -> None:
        """Forget the stream, the tracks and the counters. Ids are not used again."""
        self.counters, self._priors = FlowCounters(), MotionPriors()
        self._system: ClusteringSystem | None = None
        self._result, self._is_field = Result(0, Status.WARMING_UP, (), (0, 0)), False

    def configure(self, config: FlowConfig) -> None:
        """Use `config` from the next frame on. Tracks are kept unless `working_size_px` or `region` changes."""
        if (config.working_size_px, config.region) != (self.config.working_size_px, self.config.region):
            self._system = None
        self.config = config

    def _restart(self, frame: np.ndarray | FlowField, size: tuple[int, int], stamp_us: int) -> None:
        working = WorkingImage(size, self.config)
        self._source = FieldSource(working) if isinstance(frame, FlowField) else FrameSource(working, frame)
        self.counters.restarts += self._system is not None
        self._tracker.clear()
        self._system = ClusteringSystem(self._source, working, self._tracker, self._priors)
        self._result, self._is_field = Result(stamp_us, Status.WARMING_UP, (), size), isinstance(frame, FlowField)


def _extrapolate_result(result: Result, stamp_us: int) -> Result:
    elapsed_s, image = (stamp_us - result.stamp_us) * 1e-6, Box(0, 0, *result.size)
    boxes = (
        track.box.translate(track.velocity[0] * elapsed_s, track.velocity[1] * elapsed_s) for track in result.tracks
    )
    tracks = (
        dataclasses.replace(track, box=box.intersect(image)) for track, box in zip(result.tracks, boxes, strict=True)
    )
    return dataclasses.replace(result, stamp_us=stamp_us, tracks=tuple(track for track in tracks if track.box.area))


def _get_size(frame: np.ndarray | FlowField) -> tuple[int, int]:
    if isinstance(frame, FlowField):
        return frame.width, frame.height
    if not isinstance(frame, np.ndarray):
        raise InputError(f'a frame must be an array or a FlowField, not {type(frame).__name__}')
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,), (4,)) or not frame.size:
        raise InputError(f'a frame must be uint8, grey or BGR, not {frame.dtype} of shape {frame.shape}')
    return frame.shape[1], frame.shape[0]
