"""The working image: the input scaled to a fixed area, so that one set of lengths serves every camera."""

from __future__ import annotations

import math

import cv2
import numpy as np

from gsc_mod_ros.flow.config import FlowConfig
from gsc_mod_ros.kernels.planes import halve_frame
from gsc_mod_ros.motion import CELL_PX
from gsc_mod_ros.tracking import Predictions

TILE_SIZE = 16, CELL_PX  # The working image consists of whole tiles, whose rows fill a vector register.

_MAX_ENLARGEMENT = 2.0
_MIN_SIDE_PX = 32  # What the flow's pyramid needs.
_MAX_SINGLE_STEP = 3  # Up to this factor, the mean of 2×2 pixels is a fair sample of those that it stands for.


class WorkingImage:
    """The geometry of the working image.

    Attributes:
        input_size, size: Width and height of the input and of the working image, in px.
        cell_shape: Rows and columns of the working image's cells.
        scale, inverse_scale: Input pixels per working pixel in x and y, and the reverse.
        region: The region of interest as a uint8 mask of the working image, or None for all of it.
    """

    def __init__(self, input_size: tuple[int, int], config: FlowConfig) -> None:
        self.input_size = width, height = input_size
        factor = max(math.sqrt(width * height * 4 / 3) / config.working_size_px, 1 / _MAX_ENLARGEMENT)
        working_width, working_height = (
            max(round(side / factor / step) * step, _MIN_SIDE_PX)
            for side, step in zip(input_size, TILE_SIZE, strict=True)
        )
        self.size = working_width, working_height
        self.cell_shape = working_height // CELL_PX, working_width // CELL_PX
        self.scale = width / self.size[0], height / self.size[1]
        self.inverse_scale = 1 / self.scale[0], 1 / self.scale[1]
        region = config.region.build_mask(width, height)
        self.region = None if region is None else cv2.resize(region, self.size, interpolation=cv2.INTER_NEAREST)

    def resize_frame(self, frame: np.ndarray) -> np.ndarray:
        """Return the blue, green and red planes of `frame`, shape (3, height, width).

        Each pixel averages at most 4×4 samples, so 4K costs little more than 1080p.
        """
        double_size = 2 * self.size[0], 2 * self.size[1]
        if self.scale[0] > _MAX_SINGLE_STEP:
            frame = cv2.resize(frame, double_size)
        if frame.shape == (*double_size[::-1], 3):
            return halve_frame(np.ascontiguousarray(frame))
        image = frame if frame.shape[1::-1] == self.size else cv2.resize(frame, self.size)
        planes = np.empty((4, *image.shape[:2]), np.uint8)
        if image.size == planes[0].size:
            planes[:3] = image.reshape(planes[0].shape)
        else:
            cv2.split(image, list(planes[: image.shape[2]]))
        return planes[:3]

    def convert_predictions(self, predictions: Predictions, max_missed_s: float) -> list[tuple[float, ...]]:
        """Return the reported tracks in working pixels, as rows of left, top, right, bottom and velocity x and y."""
        x, y = self.inverse_scale
        columns = predictions.ids, predictions.missed_s, predictions.edges, predictions.velocities
        return [
            (left * x, top * y, right * x, bottom * y, velocity_x * x, velocity_y * y)
            for track_id, missed_s, (left, top, right, bottom), (velocity_x, velocity_y) in zip(
                *(column.tolist() for column in columns), strict=True
            )
            if track_id and missed_s <= max_missed_s
        ]
