"""A colour model of the scene without its objects, which follows the camera and the light."""

from __future__ import annotations

import cv2
import numpy as np

from gsc_mod_ros.flow.config import BackgroundConfig
from gsc_mod_ros.flow.working_image import TILE_SIZE
from gsc_mod_ros.geometry.homography import invert_homography
from gsc_mod_ros.kernels.background import compare_image, learn_image
from gsc_mod_ros.kernels.canvas import compare_outlines, copy_cells, locate_tiles, reset_new_cells
from gsc_mod_ros.kernels.illumination import compute_brightness_ratios, update_gains
from gsc_mod_ros.kernels.quantile import compute_quantile

CONTRAST_THRESHOLD = 64

_NOMINAL_GRADIENT = 12.0  # Grey levels over 2 px, in a clear daylight scene.
_MIN_THRESHOLD = 4.0  # Grey levels. Compression alone changes a still scene by less.
_SHADOW_FRACTION = 0.1
_MIN_SUPPORT_S = 0.3  # What was seen at rest for less time may have been a slow object.
_MARGIN_PX = 32  # Of the canvas around the image.
_MAX_DISTORTION_PX = 16  # Zoom or roll beyond this resamples the canvas.
_VARIANCE_PRIOR_S = 0.3
_GAIN_TOLERANCE = 0.2  # A block whose brightness jumps by more than this fraction in one frame holds an object.
_GAIN_PRIOR = 0.3  # The weight of the exposure, in blocks.


class BackgroundModel:
    """A mean and a variance for each pixel. Images are uint8 of shape (3, height, width).

    Resampling the model for each frame would blur it away. It stays on a canvas, and `_origins` says where each tile of
    the image lies on that.
    """

    _pose: np.ndarray

    def __init__(self, image: np.ndarray) -> None:
        _, height, width = image.shape
        self._model = np.zeros((6, height + 2 * _MARGIN_PX, width + 2 * _MARGIN_PX), np.int16)
        self._model[:3, _MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX] = 128 * image.astype(np.int16)
        self._origins = np.empty((height // TILE_SIZE[1], width // TILE_SIZE[0], 2), np.int32)
        self._reset_pose()
        self._gains = np.ones(((height + 7) // 8, width // 8), np.float32)
        self._exposure, self._age_s = 1.0, 0.0
        self._config: BackgroundConfig | None = None  # That of the thresholds, or None if they are out of date.

    def follow_camera(self, homography: np.ndarray, cell_origins: np.ndarray, image: np.ndarray) -> None:
        """Move with the background, and take from `image` the cells whose `cell_origins` lay outside the view."""
        self._pose = self._pose @ invert_homography(homography)
        drift_px, distortion_px = locate_tiles(self._pose, _MARGIN_PX, self._origins)
        if drift_px >= _MARGIN_PX - 1 or distortion_px >= _MAX_DISTORTION_PX:
            source, self._model = self._model, np.zeros_like(self._model)
            copy_cells(source, self._origins, self._model, _MARGIN_PX)
            self._reset_pose()
        reset_new_cells(self._model, self._origins, image, cell_origins)

    def compare(
        self,
        image: np.ndarray,
        selected: np.ndarray,
        occupied: np.ndarray,
        moving: np.ndarray,
        config: BackgroundConfig,
    ) -> np.ndarray:
        """Return each pixel's contrast with the model as uint8, scaled to `CONTRAST_THRESHOLD`.

        It may be left at 0 outside the `selected` cells. The cells of the masks `occupied` and `moving` may hold
        objects, and so do not show the light.
        """
        ratios = compute_brightness_ratios(self._model, self._origins, image)
        exposure = compute_quantile(ratios.ravel()[::7], 0.5)
        update_gains(
            self._gains, ratios, occupied, moving, exposure, exposure / self._exposure, _GAIN_TOLERANCE, _GAIN_PRIOR
        )
        self._exposure = exposure
        if config is not self._config:
            self._config, green = config, image[1]
            gradient = cv2.norm(green[2::8], green[:-2:8], cv2.NORM_L2) / green[2::8].size ** 0.5
            clarity = min(gradient / _NOMINAL_GRADIENT, 1)  # Fog and dusk scale all contrast down.
            self.min_contrast = max(config.min_contrast * clarity, _MIN_THRESHOLD)
            self._threshold = {'minimum': self.min_contrast**2, 'factor': config.noise_factor**2}
            self._shadow_fraction = _SHADOW_FRACTION * clarity
        return compare_image(
            self._model, self._origins, image, selected, self._gains, self._threshold, self._shadow_fraction
        )

    def measure_edge_ratio(self, image: np.ndarray, left: float, top: float, right: float, bottom: float) -> float:
        """Return the strength of the edges around a box in the image, over that in the model.

        An object brings its outline into the image. A ghost, the ground that one has uncovered, has it in the model.
        """
        edges = max(int(left - 3), 0), max(int(top - 3), 0), int(right + 3), int(bottom + 3)
        return compare_outlines(self._model, self._origins, image, *edges)

    def learn(
        self,
        image: np.ndarray,
        contrast: np.ndarray,
        moving: np.ndarray,
        occupied: np.ndarray,
        elapsed_s: float,
        memory_s: float,
    ) -> None:
        """Learn from the `image` that was compared last, given the masks of the cells that move or hold objects."""
        self._age_s += elapsed_s
        rate = min(elapsed_s / min(memory_s, self._age_s + _VARIANCE_PRIOR_S), 1)
        timing = elapsed_s / memory_s, _MIN_SUPPORT_S / memory_s, rate
        learn_image(self._model, self._origins, image, contrast, moving, occupied, self._threshold, *timing)
        self._config = None

    def _reset_pose(self) -> None:
        self._pose = np.eye(3)
        locate_tiles(self._pose, _MARGIN_PX, self._origins)
