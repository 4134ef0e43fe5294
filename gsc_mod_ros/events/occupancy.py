"""Where objects are expected in the next window, so that they are taken for neither clutter nor scenery."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gsc_mod_ros.events.cells import CellGrid
from gsc_mod_ros.events.evidence import NEUTRAL_PERSISTENCE
from gsc_mod_ros.kernels.event_foreground import draw_boxes
from gsc_mod_ros.tracking import Detection, Predictions

_FREE, _CANDIDATE, _TRACKED = range(3)


class Occupancy:
    """The tracks' boxes on the grid.

    Attributes:
        image: For each cell 2 under a confirmed track, 1 under a tentative one with evidence, or 0, as uint8.
        tracked_image: 1 under a confirmed track, or 0.
        fraction, tracked_fraction: Of the cells that are not 0 in each image.
    """

    def __init__(self, grid: CellGrid) -> None:
        self._images = self.image, self.tracked_image = np.zeros((2, *grid.shape), np.uint8)
        self.fraction = self.tracked_fraction = 0.0
        self._cell_px = grid.cell_px

    def mark_tracks(self, predictions: Predictions, detections: Sequence[Detection], elapsed_s: float) -> None:
        """Draw the `predictions` of the window that gave `detections`, as they will be `elapsed_s` later."""
        scores = {detection.key: detection.score for detection in detections}
        values = [
            _TRACKED if track_id else _CANDIDATE if scores.get(key, 0) > NEUTRAL_PERSISTENCE else _FREE
            for key, track_id in zip(predictions.keys.tolist(), predictions.ids.tolist(), strict=True)
        ]
        boxes = predictions.edges, predictions.velocities, elapsed_s
        self._images.fill(_FREE)
        self.fraction = draw_boxes(*boxes, values, self._cell_px, self.image) / self.image.size
        flags = [value == _TRACKED for value in values]
        self.tracked_fraction = draw_boxes(*boxes, flags, self._cell_px, self.tracked_image) / self.image.size
