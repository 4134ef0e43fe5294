"""The one residual-flow segmenter: which cells keep moving against the background by more than its noise."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsc_mod_ros.kernels.parallax import measure_island_speeds
from gsc_mod_ros.kernels.residual_flow import advance_average, compute_significance
from gsc_mod_ros.motion.ego_motion import EgoMotion
from gsc_mod_ros.motion.optical_flow import find_cell_origins

_PEAK_FRACTION = 0.14  # Flow bleeds from a fast object into its surroundings, at less than this fraction of its speed.
_BORDER_FRACTION = 0.2  # What covers less of one side of the image may be an object that enters.


@dataclass(frozen=True)
class SegmenterSettings:
    """How residual flow is averaged and thresholded.

    Attributes:
        memory_s: The time constant of the average along each cell's trajectory.
        min_speed_px_s: The least threshold.
        noise_factor: The threshold as a multiple of the registration's median error.
        weight_exponent: Each vector's weight is raised to this power. Above 1 suits images with many false matches.
    """

    memory_s: float = 0.15
    min_speed_px_s: float = 2.0
    noise_factor: float = 2.6
    weight_exponent: float = 1.0


class ResidualFlow(NamedTuple):
    """Motion against the background on the cell grid.

    Attributes:
        velocity: In px/s, float32 of shape (rows, columns, 2).
        significance: The averaged speed divided by its threshold, shape (rows, columns). Above 1, the cell moves.
    """

    velocity: np.ndarray
    significance: np.ndarray


class ResidualFlowSegmenter:
    """Averages residual flow along trajectories, where errors and oscillation cancel and objects add up."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._average: np.ndarray = np.zeros((*shape, 2), np.float32)
        self._age_s = self._noise_px_s = 0.0

    def update(
        self,
        offsets: np.ndarray,
        weights: np.ndarray,
        ego_motion: EgoMotion,
        elapsed_s: float,
        settings: SegmenterSettings,
    ) -> ResidualFlow:
        """Take one step of `elapsed_s`. Both arrays are contiguous float32.

        Args:
            offsets: From each cell to its match in the previous image after registration, shape (rows, columns, 2).
            weights: How far each offset can be trusted, from 0 to 1, shape (rows, columns).
        """
        self._age_s += elapsed_s
        rate = _compute_rate(elapsed_s, self._age_s, settings.memory_s)
        if settings.weight_exponent != 1:
            weights = weights**settings.weight_exponent
        origins = find_cell_origins(ego_motion.homography, weights.shape)
        velocity, self._average, speeds = advance_average(self._average, origins, offsets, weights, rate, elapsed_s)
        if ego_motion.homography is not None:
            speeds = measure_island_speeds(self._average, _BORDER_FRACTION)
        self._noise_px_s += rate * (ego_motion.noise_px / elapsed_s - self._noise_px_s)
        floor = max(settings.min_speed_px_s, settings.noise_factor * self._noise_px_s, 1e-3)
        significance = compute_significance(speeds, _PEAK_FRACTION, floor)
        return ResidualFlow(velocity, significance)


def _compute_rate(elapsed_s: float, age_s: float, memory_s: float) -> float:
    """The weight of a new sample in an exponential average, corrected for the average's short past."""
    return math.expm1(-elapsed_s / memory_s) / math.expm1(-age_s / memory_s) if memory_s else 1.0
