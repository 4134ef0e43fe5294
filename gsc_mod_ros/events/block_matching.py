"""Measure the motion of clusters by matching this window's polarity image with an earlier one."""

from __future__ import annotations

import numpy as np

from gsc_mod_ros.events.clusters import MIN_WEIGHT
from gsc_mod_ros.kernels import event_matching
from gsc_mod_ros.kernels.event_foreground import saturate_image

MARGIN_CELLS = 5  # Zeros around each image, so that a search needs no test at the border.
MIN_COHERENCE = 0.4  # The peak correlation, relative to the self-correlation, at which a velocity counts as measured.

MAX_LAG = 8  # In windows.
_MATCH_LAG = 4
_LAG_CELLS = 1.5  # A slow cluster is matched with an older image, in which it lay about this far away.
_SATURATION = 0.3
_MAX_SAMPLES = 100
_MIN_OVERLAP = 0.6
_MOTION_WEIGHT = 2.5


class BlockMatcher:
    """Keeps the latest windows as images of ON less OFF events, saturated so that contrast does not matter.

    kernels/event_matching.py documents the arrays that the methods take and return.

    Attributes:
        stride: The row length of the padded images.
    """

    def __init__(self, shape: tuple[int, int], cell_px: int) -> None:
        self.cell_px, self.stride = cell_px, shape[1] + 2 * MARGIN_CELLS
        padded = np.zeros((MAX_LAG + 1, shape[0] + 2 * MARGIN_CELLS, self.stride), np.float32)
        self._interiors = padded[:, MARGIN_CELLS:-MARGIN_CELLS, MARGIN_CELLS:-MARGIN_CELLS]
        self._images = padded.reshape(len(padded), -1)
        self._ages_s = [0.0]
        self._current = 0

    def add_image(self, polarities: np.ndarray, elapsed_s: float) -> None:
        """Take the next window's ON less OFF events, float32 of shape (rows, columns)."""
        self._current = (self._current + 1) % len(self._images)
        self._ages_s = [0.0, *[age_s + elapsed_s for age_s in self._ages_s[:_MATCH_LAG]]]
        saturate_image(polarities, _SATURATION, self._interiors[self._current])

    def match_clusters(
        self, samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, velocities: np.ndarray
    ) -> np.ndarray:
        """Return each cluster's correlations around its expected velocity."""
        history = self._images, self._ages_s, self._current, self.stride, self.cell_px, _LAG_CELLS
        return event_matching.match_clusters(samples, order, ranges, velocities, _MAX_SAMPLES, *history)

    def measure_motions(
        self, samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, velocities: np.ndarray
    ) -> np.ndarray:
        """Return each cluster's velocity in px/s, peak correlation, self-correlation and lag in s, shape (n, 5)."""
        return event_matching.estimate_velocities(self.match_clusters(samples, order, ranges, velocities), self.cell_px)

    def correlate_clusters(
        self, samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, velocities: np.ndarray, lags: list[int]
    ) -> list[float]:
        """Return each cluster's correlation with where it was up to `lags` windows ago."""
        history = self._images, self._current, self.stride, self._ages_s[1] / self.cell_px
        return event_matching.correlate_clusters(samples, order, ranges, velocities, lags, *history)

    def assign_samples(
        self,
        samples: np.ndarray,
        order: np.ndarray,
        ranges: np.ndarray,
        component_boxes: np.ndarray,
        boxes: np.ndarray,
        velocities: np.ndarray,
        gate_px: float,
        labels: np.ndarray,
    ) -> int:
        """Label the components' samples with the tracks predicted at `boxes` with `velocities`, or with new clusters.

        Returns:
            The number of tracks and new clusters.
        """
        lag = min(2, len(self._ages_s) - 1)
        earlier = (self._current - lag) % len(self._images)
        history = self._images, self._current, earlier, self.stride, self._ages_s[lag]
        settings = self._ages_s[1], self.cell_px, _MIN_OVERLAP, gate_px, _MOTION_WEIGHT
        return event_matching.assign_samples(
            samples, order, ranges, component_boxes, boxes, velocities, *settings, *history, MIN_WEIGHT, labels
        )
