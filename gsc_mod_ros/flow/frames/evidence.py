"""Add the log odds that residual flow and the background model give for each pixel being foreground.

The model's weight follows from its measured false-alarm rate in each cell. So it draws the outlines on a fixed camera,
and flow takes over where the model is new, or is disturbed by parallax, water or foliage. There is no switch.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from gsc_mod_ros.kernels import evidence as kernels
from gsc_mod_ros.motion import ResidualFlow
from gsc_mod_ros.motion.optical_flow import CELL_PX, warp_cells

_CHANCE_RATE = 0.5  # The false-alarm rate at which the model says nothing.
_MIN_RATE = 0.01
_PRIOR_S = 0.03  # The rate of a new cell starts at chance, with the weight of this much observation.
_GLOBAL_FACTOR = 3.0  # False alarms in this frame, as after a jolt, count at once in every cell.
_REGISTRATION_RATE = 1.5  # For each px of registration error.
_UNRELIABLE_RATE = 0.1  # Above this, flow is computed also where the model shows no change.
_FLOW_WEIGHT = 2.2  # Per e-fold of the flow's significance.
_MIN_FLOW_ODDS, _MAX_FLOW_ODDS = -2.0, 1.5
_MATCH_WEIGHT = 0.9  # A match says less than a change, as an object may have its ground's colour.
_STILL_ODDS = 2.5  # Against a pixel that matches the previous image too. Flow spreads onto such plain ground.


class Changes(NamedTuple):
    """How one image differs from the background model and from the previous image.

    Attributes:
        contrast: Each pixel's distance from the model, from `BackgroundModel.compare`.
        counts: The number of pixels in each cell that are above the model's threshold.
        difference: Each pixel's absolute difference from the registered previous image, in grey levels.
        min_difference: The least difference that is not noise.
        elapsed_s: The time since the previous image.
    """

    contrast: np.ndarray
    counts: np.ndarray
    difference: np.ndarray
    min_difference: int
    elapsed_s: float


class EvidenceCombiner:
    """Cell masks are uint8 of shape (rows, columns). `changed` counts the pixels of each cell that differ.

    Attributes:
        moving: The mask of the cells whose flow was significant in the last frame.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        self.moving = np.zeros(shape, np.uint8)
        self._rates: np.ndarray = np.full(shape, _CHANCE_RATE, np.float32)
        self._observed_s: np.ndarray = np.zeros(shape, np.float32)
        self._odds: np.ndarray = np.zeros(shape, np.float32)

    def follow_camera(self, origins: np.ndarray) -> None:
        """Move with the background. `origins` comes from `find_cell_origins`."""
        self._rates = warp_cells(self._rates, origins, _CHANCE_RATE)
        self._observed_s, self._odds = warp_cells(self._observed_s, origins, 0.0), warp_cells(self._odds, origins, 0.0)

    def select_cells(self, changed: np.ndarray) -> np.ndarray:
        """Return the mask of the cells that may hold foreground, and so need flow."""
        return kernels.select_cells(changed, self.moving, self._odds, _compute_odds(_UNRELIABLE_RATE))

    def find_foreground(
        self, changes: Changes, flow: ResidualFlow, active: np.ndarray, occupied: np.ndarray, error_px: float
    ) -> np.ndarray:
        """Return a uint8 image that is at least 128 on the foreground within the `active` cells.

        Args:
            occupied: The cells of known objects, in which a change is no false alarm.
            error_px: The registration error of a moving camera.
        """
        self.moving, rate = kernels.classify_cells(flow.significance, changes.counts, occupied)
        rate = min(max(_GLOBAL_FACTOR * rate, _compute_min_rate(error_px)), _CHANCE_RATE)
        measured = _compute_odds(rate), changes.min_difference, changes.elapsed_s
        weights = _FLOW_WEIGHT, _MIN_FLOW_ODDS, _MAX_FLOW_ODDS, _MATCH_WEIGHT, _STILL_ODDS
        return kernels.compute_votes(changes.contrast, changes.difference, active, self._odds, *flow, measured, weights)

    def learn(self, changed: np.ndarray, occupied: np.ndarray, elapsed_s: float, memory_s: float) -> None:
        """Count the changes outside the `occupied` cells as false alarms, averaged over at most `memory_s`."""
        steps_s = ((occupied == 0) | ((changed | self.moving) == 0)) * np.float32(elapsed_s)
        self._observed_s = np.minimum(self._observed_s + steps_s, max(memory_s, elapsed_s))
        self._rates += (changed * np.float32(1 / CELL_PX**2) - self._rates) * (steps_s / (self._observed_s + _PRIOR_S))
        self._odds = np.log(1 / cv2.blur(self._rates, (3, 3)).clip(_MIN_RATE, _CHANCE_RATE) - 1)


def compute_reliability(error_px: float) -> float:
    """Return how far the model's outlines can be trusted at a registration error of `error_px`, from 0 to 1."""
    return max(1 - _compute_min_rate(error_px) / _UNRELIABLE_RATE, 0)


def _compute_min_rate(error_px: float) -> float:
    return _MIN_RATE + _REGISTRATION_RATE * error_px


def _compute_odds(rate: float) -> float:
    return math.log(1 / rate - 1)
