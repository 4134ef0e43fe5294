"""Camera motion that other sensors predict: a gyro, or a pose from TF. Each is used while the images agree with it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from enum import Enum

import cv2
import numpy as np

from gsc_mod_ros.geometry.homography import rescale_homography, transform_points
from gsc_mod_ros.motion.config import CameraConfig

_MAX_CLOCK_OFFSET_US = 500_000
_MAX_RATE_RAD_S = 100.0  # Beyond any gyro's range.
_MIN_RATE_RAD_S = 0.04  # Above an uncalibrated gyro's bias.
_MIN_SPEED_PX_S = 5.0
_MIN_CHECK_COUNT, _MAX_CHECK_COUNT = 10, 30
_FOCAL_RANGE = 0.2, 20.0  # In image widths: from a fisheye to a long lens.
_MAX_DISAGREEMENT = 0.4  # As a fraction of the squared motion.
_NO_ROTATION = np.zeros(3)


class PriorState(Enum):
    """A prior is `CHECKING` until the camera has moved enough to tell whether the images agree with it."""

    ABSENT = 'absent'
    CHECKING = 'checking'
    USED = 'used'
    REJECTED = 'rejected'


class _Prior:
    """A buffer of stamped readings, and the comparison of their predictions with the images."""

    def __init__(self) -> None:
        self.state = PriorState.ABSENT
        self.readings: deque[tuple] = deque(maxlen=10_000)
        self.checks: deque[np.ndarray] = deque(maxlen=_MAX_CHECK_COUNT)
        self._received_us = 0

    def take_readings(self, stamp_us: int) -> list[tuple]:
        """Remove and return the readings up to `stamp_us`. Readings from another clock reject the prior."""
        if not self.readings:
            if abs(stamp_us - self._received_us) > _MAX_CLOCK_OFFSET_US:
                self._restart(PriorState.ABSENT)
            return []
        self._received_us = stamp_us
        if max(stamp_us - self.readings[-1][0], self.readings[0][0] - stamp_us) > _MAX_CLOCK_OFFSET_US:
            self._restart(PriorState.REJECTED)
        elif len(self.checks) < _MIN_CHECK_COUNT:
            self.state = PriorState.CHECKING
        taken = []
        while self.readings and self.readings[0][0] <= stamp_us:
            taken.append(self.readings.popleft())
        return taken

    def compare(self, predicted: np.ndarray, measured: np.ndarray) -> None:
        """Set the state from the motion of the recent steps, in px."""
        if len(self.checks) >= _MIN_CHECK_COUNT:
            motion = max(np.square(measured).sum(), np.square(predicted).sum())
            agrees = np.square(measured - predicted).sum() < _MAX_DISAGREEMENT * motion
            if agrees:
                self.state = PriorState.USED
            elif len(self.checks) >= 2 * _MIN_CHECK_COUNT:  # The first steps of a stream are the least exact.
                self.state = PriorState.REJECTED

    def _restart(self, state: PriorState) -> None:
        self.state = state
        self.readings.clear()
        self.checks.clear()


class _GyroPrior(_Prior):
    """Needs no calibration, because the focal length is fitted to the motion that the images show."""

    def __init__(self) -> None:
        super().__init__()
        self._rate = self._rotation = _NO_ROTATION
        self._focal_px = 0.0

    def predict(
        self, stamp_us: int, elapsed_s: float, size: tuple[int, int], rpy_deg: Sequence[float]
    ) -> np.ndarray | None:
        if readings := self.take_readings(stamp_us):
            roll, pitch, yaw = (cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians(rpy_deg)))
            self._rate = yaw @ pitch @ roll @ np.mean([rate for _, rate in readings], axis=0)
        elif self.state == PriorState.ABSENT:
            self._rate = _NO_ROTATION
            return None
        self._rotation = self._rate * elapsed_s
        if self.state != PriorState.USED:
            return None
        camera_matrix = np.array([[self._focal_px, 0, size[0] / 2], [0, self._focal_px, size[1] / 2], [0, 0, 1]])
        return camera_matrix @ cv2.Rodrigues(-self._rotation)[0] @ np.linalg.inv(camera_matrix)

    def check(self, homography: np.ndarray, size: tuple[int, int]) -> None:
        if self.state == PriorState.ABSENT or math.hypot(*self._rate) < _MIN_RATE_RAD_S:
            return  # Translation without rotation says nothing about a gyro.
        centre = np.divide(size, 2)
        right, down = transform_points(homography, centre) - centre
        self.checks.append(np.array([self._rotation, (down, -right, (homography[0, 1] - homography[1, 0]) / 2)]))
        rotations, measured = np.swapaxes(self.checks, 0, 1)
        focal_px = (rotations * measured)[:, :2].sum() / max(np.square(rotations[:, :2]).sum(), 1e-12)
        self._focal_px = float(np.clip(focal_px, *np.multiply(_FOCAL_RANGE, size[0])))
        self.compare(rotations * (self._focal_px, self._focal_px, centre[0]), measured * (1, 1, centre[0]))


class _PosePrior(_Prior):
    """Predicts the homographies of the two planes that bound a scene's parallax: the ground and infinity."""

    def __init__(self) -> None:
        super().__init__()
        self._pose: np.ndarray | None = None
        self._homographies: list[np.ndarray] = []

    def predict(self, stamp_us: int, scale: tuple[float, float]) -> list[np.ndarray]:
        readings, previous = self.take_readings(stamp_us), self._pose
        _, camera_matrix, self._pose = readings[-1] if readings else (0, None, None)
        self._homographies = []
        if previous is not None and self._pose is not None:
            motion = np.linalg.inv(self._pose) @ previous
            transforms = [motion[:3, :3]]
            if previous[2, 3] > 0:
                transforms.append(motion[:3, :3] - np.outer(motion[:3, 3], previous[2, :3]) / previous[2, 3])
            inverse = np.linalg.inv(camera_matrix)
            self._homographies = [rescale_homography(camera_matrix @ each @ inverse, scale) for each in transforms]
        return self._homographies if self.state == PriorState.USED else []

    def check(self, homography: np.ndarray, size: tuple[int, int], elapsed_s: float) -> None:
        if not self._homographies:
            return
        points = np.multiply([[0.25, 0.75], [0.5, 0.5], [0.75, 0.75], [0.5, 0.75]], size)
        measured, *planes = (transform_points(each, points) - points for each in (homography, *self._homographies))
        # Still scenery at any depth beyond the ground moves by a shift between those of the two planes.
        parallax = planes[-1] - planes[0]
        depths = ((measured - planes[0]) * parallax).sum(axis=1) / np.maximum(np.square(parallax).sum(axis=1), 1e-12)
        predicted = planes[0] + parallax * depths.clip(0, 2)[:, None]
        if max(np.abs(measured).max(), np.abs(planes[-1]).max()) > _MIN_SPEED_PX_S * elapsed_s:
            self.checks.append(np.array([predicted, measured]))
            self.compare(*np.swapaxes(self.checks, 0, 1))


class MotionPriors:
    """The gyro and the pose of one camera. Each step, call `predict` and then `check`."""

    def __init__(self) -> None:
        self._gyro, self._pose = _GyroPrior(), _PosePrior()
        self._size, self._elapsed_s = (0, 0), 0.0

    @property
    def gyro_state(self) -> PriorState:
        return self._gyro.state

    @property
    def pose_state(self) -> PriorState:
        return self._pose.state

    def add_gyro(self, stamp_us: int, rate: Sequence[float]) -> None:
        """Buffer angular velocities about x, y and z in rad/s, in the IMU's frame, stamped on the camera's clock."""
        if all(abs(value) < _MAX_RATE_RAD_S for value in rate):
            self._gyro.readings.append((stamp_us, rate))

    def add_camera_pose(self, stamp_us: int, camera_matrix: np.ndarray, world_from_camera: np.ndarray) -> None:
        """Buffer the 3×3 intrinsics in input pixels and the optical frame's 4×4 pose over the ground plane z = 0."""
        self._pose.readings.append((stamp_us, camera_matrix, world_from_camera))

    def predict(
        self, stamp_us: int, elapsed_s: float, size: tuple[int, int], scale: tuple[float, float], config: CameraConfig
    ) -> list[np.ndarray]:
        """Return the trusted homographies for the step of `elapsed_s` that ends at `stamp_us`.

        They hold in an image of `size`, whose coordinates are the input's multiplied by `scale`.
        """
        self._size, self._elapsed_s = size, elapsed_s
        rotation = self._gyro.predict(stamp_us, elapsed_s, size, config.imu_rpy_deg)
        return self._pose.predict(stamp_us, scale) + ([] if rotation is None else [rotation])

    def check(self, homography: np.ndarray | None) -> None:
        """Compare the priors with the `homography` that the images show, which is None for a still camera."""
        if self.gyro_state != PriorState.ABSENT or self.pose_state != PriorState.ABSENT:
            homography = np.eye(3) if homography is None else homography
            self._gyro.check(homography, self._size)
            self._pose.check(homography, self._size, self._elapsed_s)
