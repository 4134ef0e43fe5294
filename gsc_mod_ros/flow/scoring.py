"""From clusters to detections, and the map of clutter against which `kernels/scoring.py` scores them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.flow.blocks.merging import COHERENCE, EDGES, PIXEL_COUNT
from gsc_mod_ros.flow.vectors import FlowSource
from gsc_mod_ros.flow.working_image import WorkingImage
from gsc_mod_ros.kernels import scoring
from gsc_mod_ros.kernels.cell_boxes import decay_cells, mark_cells, raise_cells
from gsc_mod_ros.motion import EgoMotion
from gsc_mod_ros.motion.optical_flow import find_cell_origins, warp_cells
from gsc_mod_ros.tracking import Detection, Outcome

# Masses are in pixels of full contrast.
_MIN_CLUTTER_MASS = 6.0
_NOISE_MASS = 3.0  # The clutter around an incoherent cluster without mass, for each of its pixels.
_REGISTRATION_MASS = 500.0  # For each px of a moving camera's registration error.
_CLUTTER_RISE_S, _CLUTTER_MEMORY_S = 1.0, 15.0


class ClusterScorer:
    """Keeps a map of clutter: the recent clusters that had no mass or were suppressed, as in foliage and water."""

    _clusters: np.ndarray
    _masses: list[float]

    def __init__(self, working: WorkingImage, source: FlowSource) -> None:
        self._working, self._source = working, source
        self._clutter: np.ndarray = np.zeros(working.cell_shape, np.float32)

    def score_clusters(self, clusters: np.ndarray, ego_motion: EgoMotion, elapsed_s: float) -> list[Detection]:
        """Return a detection in input pixels for each row of `clusters`, from `merge_clusters`."""
        floor = _MIN_CLUTTER_MASS
        if ego_motion.homography is not None:
            self._clutter = warp_cells(self._clutter, find_cell_origins(ego_motion.homography, self._clutter.shape))
            floor += _REGISTRATION_MASS * ego_motion.noise_px
        decay_cells(self._clutter, math.exp(-elapsed_s / _CLUTTER_MEMORY_S))
        self._clusters = clusters
        self._masses, rows = scoring.score_clusters(
            clusters, self._clutter, floor, elapsed_s, self._working.scale, self._source.measure_edge_ratio
        )
        return [Detection(Box(*box), *fields) for box, *fields in rows]

    def learn(self, outcomes: Sequence[Outcome], elapsed_s: float) -> np.ndarray:
        """Take the tracker's outcome for each of the last detections, and return the cell mask of possible objects.

        That includes clusters below their clutter. If the background learnt those, a busy road would become noise.
        """
        objects = []
        for cluster, mass, outcome in zip(self._clusters.tolist(), self._masses, outcomes, strict=True):
            if outcome is Outcome.SUPPRESSED:
                self._raise_clutter(cluster[EDGES], mass, 1)
            elif outcome is Outcome.CONFIRMED or mass > _MIN_CLUTTER_MASS:
                objects.append(cluster)
            elif not mass:
                level = _NOISE_MASS * (1 - cluster[COHERENCE]) * cluster[PIXEL_COUNT]
                self._raise_clutter(cluster[EDGES], level, elapsed_s / _CLUTTER_RISE_S)
        return mark_cells(objects, self._working.cell_shape)

    def _raise_clutter(self, edges: Sequence[float], level: float, fraction: float) -> None:
        """Add `fraction` of `level` to the clutter around the box with `edges`, up to `level`."""
        level = min(level, scoring.MAX_CLUTTER_MASS)
        raise_cells(self._clutter, edges, scoring.CLUTTER_RADIUS_PX, fraction * level, level)
