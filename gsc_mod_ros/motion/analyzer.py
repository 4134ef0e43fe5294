"""From consecutive grey images to ego-motion and residual flow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from gsc_mod_ros.kernels.patch_flow import refine_shifts, sample_flow
from gsc_mod_ros.kernels.warp import warp_image
from gsc_mod_ros.motion.ego_motion import MIN_SAMPLE_COUNT, RESOLUTION_PX, EgoMotion, detect_rest, estimate_ego_motion
from gsc_mod_ros.motion.optical_flow import (
    CELL_PX,
    ShiftFunction,
    build_pyramid,
    find_cell_origins,
    search_patches,
)
from gsc_mod_ros.motion.residual_flow import ResidualFlow, ResidualFlowSegmenter, SegmenterSettings

_SAMPLE_STEP = 4  # In cells.
_REST_SAMPLE_COUNT = 100  # The test for a still camera needs fewer samples than the fit.
_MIN_FREE_COUNT = 40


class MotionAnalyzer:
    """Each step, call `register` with the new image and then, if residual flow is required, `segment`.

    Images are uint8, lightly blurred, and have sides that are multiples of `CELL_PX` and at least 32 px.

    Attributes:
        registered: After `segment`, the previous image as the camera would see it now.
    """

    def __init__(self, first_image: np.ndarray) -> None:
        shape = first_image.shape[0] // CELL_PX, first_image.shape[1] // CELL_PX
        self.ego_motion = EgoMotion()
        self.registered = self._previous_image = self._image = first_image
        self._previous = self._current = build_pyramid(first_image)
        self._sample_mask = _make_grid_mask(shape, _SAMPLE_STEP)
        rest_step = round(math.sqrt(math.prod(shape) / _REST_SAMPLE_COUNT))
        self._rest_mask = _make_grid_mask(shape, max(rest_step, _SAMPLE_STEP))
        self._no_shifts = np.zeros((*shape, 2), np.int16)
        self._offsets: np.ndarray = np.zeros((*shape, 2), np.float32)
        self._segmenter = ResidualFlowSegmenter(shape)

    def register(
        self,
        image: np.ndarray,
        priors: Sequence[np.ndarray] = (),
        compensate: bool = True,
        occupied: np.ndarray | None = None,
        sampled: np.ndarray | None = None,
    ) -> EgoMotion:
        """Estimate how the background moved from the previous image to `image`.

        Args:
            priors: Predicted homographies from `MotionPriors`.
            compensate: False declares that the camera is still, so that only the noise is measured.
            occupied: 255 in the cells of known objects, which are not sampled. uint8 of shape (rows, columns).
            sampled: 255 in the cells to sample, instead of a regular grid.
        """
        rest_mask, mask = (self._rest_mask, self._sample_mask) if sampled is None else (sampled, sampled)
        self._previous_image, self._image = self._image, image
        self._previous, self._current = self._current, build_pyramid(image)
        last_homography = self.ego_motion.homography
        was_moving = last_homography is not None
        if not (was_moving or priors) or not compensate:  # A still camera needs no search.
            samples = self._sample_flow(rest_mask, self._no_shifts, occupied)
            still = detect_rest(samples, was_moving)
            if (still and len(samples) >= MIN_SAMPLE_COUNT) or not compensate:
                self.ego_motion = still or EgoMotion(None, RESOLUTION_PX)
                return self.ego_motion
        expected = priors[0] if priors else last_homography
        hints = CELL_PX * (find_cell_origins(expected, mask.shape) - find_cell_origins(None, mask.shape))
        samples = self._sample_flow(mask, search_patches(self._current, self._previous, mask, hints), occupied)
        self.ego_motion = estimate_ego_motion(samples, was_moving, priors)
        return self.ego_motion

    def segment(
        self, elapsed_s: float, settings: SegmenterSettings, active: np.ndarray, search: ShiftFunction = search_patches
    ) -> ResidualFlow:
        """Measure the flow that the last registration leaves, and test it against its noise.

        Args:
            elapsed_s: The time between the two images.
            active: Nonzero in the cells that may have changed. The others are taken to follow the background.
        """
        previous, self.registered = self._previous, self._previous_image
        if self.ego_motion.homography is not None:
            self.registered = self._image.copy()  # What has just come into view stays as it is, and so has no flow.
            warp_image(
                self._previous_image, find_cell_origins(self.ego_motion.homography, active.shape), self.registered
            )
            previous = build_pyramid(self.registered)
        shifts = search(self._current, previous, active, self._offsets)
        offsets, weights = refine_shifts(self._current[0], previous[0], active, shifts)
        self._offsets = cv2.medianBlur(offsets, 3)
        return self._segmenter.update(self._offsets, weights, self.ego_motion, elapsed_s, settings)

    def _sample_flow(self, mask: np.ndarray, shifts: np.ndarray, occupied: np.ndarray | None) -> np.ndarray:
        """Return the samples in the cells of `mask` that are not `occupied` or, if those are too few, in all."""
        measure = partial(sample_flow, self._current[0], self._previous[0], shifts=shifts)
        if occupied is None:
            return measure(mask)
        samples = measure(mask & ~occupied)
        return samples if len(samples) > _MIN_FREE_COUNT else np.vstack([samples, measure(mask & occupied)])


def _make_grid_mask(shape: tuple[int, int], step: int) -> np.ndarray:
    mask = np.zeros(shape, np.uint8)
    mask[step // 2 :: step, step // 2 :: step] = 255
    return mask
