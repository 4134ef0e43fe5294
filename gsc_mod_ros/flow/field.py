"""Optical flow as it comes from outside."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gsc_mod_ros.core.errors import InputError

MAX_SIDE_PX = 65535


@dataclass(frozen=True, eq=False)
class FlowField:
    """Motion vectors in an image of `width` by `height` pixels, sparse or dense.

    `shifts` (n, 2) is how far each point has moved since the previous frame, and `points` (n, 2) is where it is now.
    Vectors that are not finite, or not in the image, are left out by the detector.
    """

    points: np.ndarray
    shifts: np.ndarray
    width: int
    height: int

    def __post_init__(self) -> None:
        points, shifts = np.asarray(self.points, np.float32), np.asarray(self.shifts, np.float32)
        if points.shape != shifts.shape or (points.size and points.shape[1:] != (2,)):
            raise InputError(f'points and shifts must both be n×2, not {points.shape} and {shifts.shape}')
        if not (0 < self.width <= MAX_SIDE_PX and 0 < self.height <= MAX_SIDE_PX):
            raise InputError(f'a field must be from 1 to {MAX_SIDE_PX} px each way, not {self.width}×{self.height}')
        object.__setattr__(self, 'points', points.reshape(-1, 2))
        object.__setattr__(self, 'shifts', shifts.reshape(-1, 2))

    @classmethod
    def from_dense(cls, flow: np.ndarray, step: int = 4) -> FlowField:
        """From every `step`th pixel of (height, width, 2) flow from the previous frame to this one, as OpenCV gives."""
        if flow.ndim != 3 or flow.shape[2] != 2:
            raise InputError(f'dense flow must be height×width×2, not {flow.shape}')
        height, width = flow.shape[:2]
        starts = np.dstack(np.meshgrid(np.arange(0, width, step), np.arange(0, height, step))).reshape(-1, 2) + 0.5
        shifts = flow[::step, ::step].reshape(-1, 2)
        return cls(starts + shifts, shifts, width, height)
