"""The image of a moving camera's events: ON less OFF events that decay."""

from __future__ import annotations

import math

import cv2
import numpy as np

from gsc_mod_ros.kernels.event_regions import average_products
from gsc_mod_ros.kernels.quantile import compute_quantile
from gsc_mod_ros.motion import CELL_PX

_DECAY_S = 0.035
_BLUR_CELLS = 0.65
_CONTRAST_BLUR = 0.5  # In flow cells.
_MIN_CONTRAST = 1.0  # In events per cell.
_PLAIN_FRACTION = 0.3  # Of the view. The part with the least contrast is not sampled.


class TimeSurface:
    """Add each window's polarities, and call `render_image` when an image is required.

    Attributes:
        size: The width and height of the images: the grid's, reduced to multiples of `CELL_PX`.
        current, previous: The blurred surface at the last two calls of `render_image`, as float32.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        self.size = shape[1] // CELL_PX * CELL_PX, shape[0] // CELL_PX * CELL_PX
        self._surface: np.ndarray = np.zeros(shape, np.float32)
        self.current = self.previous = self._energies = self._surface

    def add_polarities(self, polarities: np.ndarray, elapsed_s: float) -> None:
        cv2.scaleAdd(self._surface, math.exp(-elapsed_s / _DECAY_S), polarities, self._surface)

    def render_image(self) -> np.ndarray:
        """Return the surface divided by its local contrast, so that faint scenery counts as much as bold, as uint8."""
        smooth = cv2.GaussianBlur(self._surface[: self.size[1], : self.size[0]], (3, 3), _BLUR_CELLS)
        self.previous, self.current = self.current, smooth
        self._energies = cv2.GaussianBlur(average_products(smooth, smooth), (3, 3), _CONTRAST_BLUR)
        normalized = smooth * cv2.resize(1 / np.sqrt(self._energies + _MIN_CONTRAST**2), self.size)
        return cv2.addWeighted(normalized, 45, normalized, 0, 128, dtype=cv2.CV_8U)

    def select_samples(self) -> np.ndarray:
        """Return 255 in every fourth flow cell with contrast. Elsewhere, noise decays in place and looks still."""
        energies, mask = self._energies[1::2, 1::2], np.zeros(self._energies.shape, np.uint8)
        mask[1::2, 1::2][energies > compute_quantile(energies.ravel(), _PLAIN_FRACTION)] = 255
        return mask
