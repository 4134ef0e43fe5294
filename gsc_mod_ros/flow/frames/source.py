"""Frames in; motion vectors on silhouettes out."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gsc_mod_ros.flow.config import FlowConfig
from gsc_mod_ros.flow.frames.background import CONTRAST_THRESHOLD, BackgroundModel
from gsc_mod_ros.flow.frames.evidence import Changes, EvidenceCombiner, compute_reliability
from gsc_mod_ros.flow.silhouettes import label_silhouettes
from gsc_mod_ros.flow.working_image import WorkingImage
from gsc_mod_ros.kernels.evidence import count_pixels, subtract_images
from gsc_mod_ros.kernels.labelling import collect_vectors
from gsc_mod_ros.kernels.planes import blur_planes
from gsc_mod_ros.motion import EgoMotion, MotionAnalyzer
from gsc_mod_ros.motion.optical_flow import find_cell_origins, search_dis, search_patches

_SEARCH_FUNCTIONS = {'lucas_kanade': search_patches, 'dis': search_dis}
_LEARNING_PERIOD_S = 0.19  # The background need not learn from every frame,
_STILL_PERIOD_S = 0.39  # and learns less often while the camera is still.
_MIN_LEARNING_RATE = 0.01  # A smaller step would be lost in the model's 16 bits.
_DIFFERENCE_FRACTION = 0.15  # Of the model's threshold. A smaller difference between two frames is noise.
_MIN_MOVING_COUNT = 2  # Flow spreads past an object, so a cell also needs this many pixels that differ.
_REPEAT_FACTOR = 4  # A frame in which no pixel differs by this multiple of the noise repeats the last one.
_MAX_REPEAT_S = 0.19
_SOLID_COUNT = 10  # Of a cell's 16 pixels.
_ATTACHMENT_KERNEL = np.ones((5, 15), np.uint8)
_BLANK_MARGIN = 2  # Grey levels. A frame that is all black or all white shows nothing.


class FrameSource:
    """A `FlowSource` for camera frames. It computes flow only where the background model shows a change."""

    _active: np.ndarray
    _age_s: float
    _unlearnt_s: float

    def __init__(self, working: WorkingImage, first_frame: np.ndarray) -> None:
        self._working = working
        self._image = working.resize_frame(first_frame)
        self._grey = blur_planes(self._image)
        self._is_blank, self._min_difference = _is_blank(self._grey.min(), self._grey.max()), 1
        self._analyzer = MotionAnalyzer(self._grey)
        self._all_cells = np.full(working.cell_shape, 255, np.uint8)
        self._restart_background()

    def load(self, frame: np.ndarray, elapsed_s: float) -> bool:
        image = self._working.resize_frame(frame)
        grey = blur_planes(image)  # Luma would hide objects that differ from their ground only in hue.
        difference, peak, darkest, brightest = subtract_images(grey, self._grey)
        if peak < _REPEAT_FACTOR * self._min_difference and elapsed_s < _MAX_REPEAT_S:
            return False
        self._image, self._grey, self._difference = image, grey, difference
        self._was_blank, self._is_blank = self._is_blank, _is_blank(darkest, brightest)
        return True

    def register(self, priors: Sequence[np.ndarray], config: FlowConfig) -> EgoMotion:
        ego_motion = self._analyzer.register(self._grey, priors, config.camera.compensate, self._occupied)
        if self._was_blank or self._is_blank:
            ego_motion = EgoMotion(is_understood=False)
        if not ego_motion.is_understood:
            self._restart_background()
        elif ego_motion.homography is not None:
            origins = find_cell_origins(ego_motion.homography, self._working.cell_shape)
            self._background.follow_camera(ego_motion.homography, origins, self._image)
            self._combiner.follow_camera(origins)
        return ego_motion

    def measure(self, elapsed_s: float, occupied: np.ndarray, config: FlowConfig) -> tuple[np.ndarray, np.ndarray]:
        combiner, analyzer = self._combiner, self._analyzer
        is_still = analyzer.ego_motion.homography is None
        self._age_s += elapsed_s
        self._unlearnt_s += elapsed_s
        self._should_learn = self._is_learning_due(is_still, config.background.memory_s)
        selected = self._all_cells
        if is_still and not self._should_learn:  # What matched the model, and has not changed since, still matches.
            selected = count_pixels(self._difference, self._min_difference) | self._active
        contrast = self._background.compare(self._image, selected, occupied, combiner.moving, config.background)
        counts = count_pixels(contrast, CONTRAST_THRESHOLD)
        active = self._active = combiner.select_cells(counts)
        flow = analyzer.segment(elapsed_s, config.get_segmenter_settings(), active, _SEARCH_FUNCTIONS[config.front_end])
        self._min_difference = math.ceil(_DIFFERENCE_FRACTION * self._background.min_contrast)
        difference = self._difference if is_still else cv2.absdiff(self._grey, analyzer.registered)
        self._changes = Changes(contrast, counts, difference, self._min_difference, elapsed_s)
        error_px = 0.0 if is_still else analyzer.ego_motion.noise_px
        mask = combiner.find_foreground(self._changes, flow, active, occupied, error_px)
        if self._working.region is not None:
            mask &= self._working.region
        silhouettes = label_silhouettes(mask, contrast, compute_reliability(error_px))
        return collect_vectors(silhouettes, contrast, *flow), silhouettes

    def measure_edge_ratio(self, left: float, top: float, right: float, bottom: float) -> float:
        return self._background.measure_edge_ratio(self._image, left, top, right, bottom)

    def learn(self, occupied: np.ndarray, elapsed_s: float, config: FlowConfig) -> None:
        self._occupied = occupied
        if not self._should_learn:
            return
        changes, timing, self._unlearnt_s = self._changes, (self._unlearnt_s, config.background.memory_s), 0.0
        # What is trimmed from an object's box, such as a bag or a shadow, is no noise of the background either.
        occupied = occupied | cv2.dilate(occupied, _ATTACHMENT_KERNEL) * (changes.counts > _SOLID_COUNT)
        moving = self._combiner.moving * (count_pixels(changes.difference, changes.min_difference) >= _MIN_MOVING_COUNT)
        self._background.learn(self._image, changes.contrast, moving, occupied, *timing)
        self._combiner.learn(changes.counts, occupied, *timing)

    def _is_learning_due(self, is_still: bool, memory_s: float) -> bool:
        period_s = _STILL_PERIOD_S if is_still else _LEARNING_PERIOD_S
        return self._unlearnt_s >= min(max(period_s, _MIN_LEARNING_RATE * memory_s), self._age_s / 4)

    def _restart_background(self) -> None:
        self._background, self._combiner = BackgroundModel(self._image), EvidenceCombiner(self._working.cell_shape)
        self._occupied = np.zeros(self._working.cell_shape, np.uint8)
        self._age_s = self._unlearnt_s = 0.0


def _is_blank(darkest: int, brightest: int) -> bool:
    return brightest < _BLANK_MARGIN or darkest > 255 - _BLANK_MARGIN
