"""Score each flow cell by its residual flow and its innovation: what the registered previous surface cannot predict.

Neither suffices. Plain ground has false flow but little innovation, and scenery that the camera's vibration makes
flash has innovation but no lasting flow.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from gsc_mod_ros.kernels.event_regions import average_products
from gsc_mod_ros.kernels.quantile import compute_quantile
from gsc_mod_ros.motion import CELL_PX, ResidualFlow
from gsc_mod_ros.motion.optical_flow import find_cell_origins, warp_cells

_GAIN_CELLS = 5  # The camera's velocity scales the events of an edge, so a gain is fitted over this many flow cells.
_MIN_ENERGY = 0.03  # In events² per cell.
_MEMORY_S = 0.15
_BLUR_CELLS = 0.7
_CLUTTER_S = 0.7
_MAX_CLUTTER_RATIO = 2.0
_HALO_FRACTION = 0.25  # Of the innovation around a pixel, which counts as its noise: blur and a trail reach that.
_KERNEL = np.ones((3, 3), np.uint8)
_TYPICAL_QUANTILE, _MIN_TYPICAL_SCORE = 0.6, 0.05


class MotionScores(NamedTuple):
    """The evidence of independent motion in one step.

    Attributes:
        scores: Of each flow cell, relative to the view's typical one and to the cell's clutter: shape (rows, columns).
        velocities: The residual flow in cells of the time surface per second, shape (rows, columns, 2).
        current, registered, pixel_model: The arguments of `measure_regions` that give each pixel's innovation.
    """

    scores: np.ndarray
    velocities: np.ndarray
    current: np.ndarray
    registered: np.ndarray
    pixel_model: np.ndarray


class InnovationScorer:
    """Keeps the average innovation along trajectories, and the clutter: each cell's usual score without an object."""

    def __init__(self) -> None:
        self._average: np.ndarray | None = None
        self._clutter: np.ndarray | None = None

    def score_cells(
        self,
        surfaces: tuple[np.ndarray, np.ndarray],
        homography: np.ndarray | None,
        flow: ResidualFlow,
        is_free: np.ndarray,
        elapsed_s: float,
    ) -> MotionScores:
        """Take one step.

        Args:
            surfaces: The current time surface and the previous one, which `homography` maps onto it.
            is_free: Whether each flow cell lies outside the tracks.
        """
        current, registered = surfaces
        if homography is not None:  # What has just come into view stays as it is, and so has no innovation.
            registered = cv2.warpPerspective(
                registered, homography, current.shape[::-1], current.copy(), borderMode=cv2.BORDER_TRANSPARENT
            )
        gains, errors, expected = _predict_surface(current, registered)
        innovations = np.sqrt(errors / expected)

        origins = find_cell_origins(homography, gains.shape)
        averages = self._average_innovations(innovations, origins - flow.velocity * (elapsed_s / CELL_PX), elapsed_s)
        scores = cv2.GaussianBlur(averages * np.sqrt(flow.significance), (5, 5), _BLUR_CELLS)
        scores /= max(compute_quantile(scores[::2, ::2].ravel(), _TYPICAL_QUANTILE), _MIN_TYPICAL_SCORE)

        clutter = np.ones_like(scores) if self._clutter is None else warp_cells(self._clutter, origins, 1)
        change = np.minimum(scores, _MAX_CLUTTER_RATIO * clutter) - clutter
        self._clutter = clutter + min(elapsed_s / _CLUTTER_S, 1) * change * is_free
        noise = np.sqrt(expected) * np.maximum(_HALO_FRACTION * cv2.dilate(innovations, _KERNEL), 1)
        pixel_model = np.array([gains, 1 / noise]).reshape(2, -1)
        return MotionScores(scores / np.maximum(clutter, 1), flow.velocity, current, registered, pixel_model)

    def _average_innovations(self, innovations: np.ndarray, origins: np.ndarray, elapsed_s: float) -> np.ndarray:
        """Return the exponential average along trajectories, which lead back to `origins`."""
        earlier = innovations if self._average is None else warp_cells(self._average, origins)
        decay = math.exp(-elapsed_s / _MEMORY_S)
        self._average = cv2.addWeighted(earlier, decay, innovations, 1 - decay, 0)
        return self._average


def _predict_surface(current: np.ndarray, registered: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each flow cell's gain from `registered` to `current`, the mean squared error, and its value on scenery."""
    energies, old_energies = average_products(current, current), average_products(registered, registered)
    products = average_products(current, registered)
    size = _GAIN_CELLS, _GAIN_CELLS
    gains = cv2.blur(products, size) / (cv2.blur(old_energies, size) + _MIN_ENERGY)
    errors = np.maximum(energies - gains * (2 * products - gains * old_energies), 0)
    old_energies = cv2.blur(old_energies, (3, 3))
    sampled_errors, sampled_energies = errors[::2, ::2].ravel(), old_energies[::2, ::2].ravel()
    is_textured = sampled_energies >= compute_quantile(sampled_energies, 0.5)
    fraction = compute_quantile((sampled_errors / (sampled_energies + _MIN_ENERGY))[is_textured], 0.5)
    floor = compute_quantile(sampled_errors, 0.5) + _MIN_ENERGY
    return gains, errors, fraction * old_energies + floor
