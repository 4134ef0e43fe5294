"""From a window's cells to detections, for a camera that stands still."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gsc_mod_ros.core.parameters import Config, param
from gsc_mod_ros.events.block_matching import MARGIN_CELLS, BlockMatcher
from gsc_mod_ros.events.cells import CellGrid
from gsc_mod_ros.events.clusters import CELL, WEIGHT, Clusters, Components, Identity
from gsc_mod_ros.events.evidence import Conditions, make_detections
from gsc_mod_ros.events.look_back import retain_samples, trim_trails
from gsc_mod_ros.events.partition import Partitioner
from gsc_mod_ros.events.precipitation import PrecipitationFilter
from gsc_mod_ros.events.segmentation import Segmentation
from gsc_mod_ros.events.windows import Window
from gsc_mod_ros.kernels.bitmap import pack_mask
from gsc_mod_ros.kernels.components import find_components
from gsc_mod_ros.kernels.event_features import find_occluded_boxes
from gsc_mod_ros.kernels.event_samples import collect_samples, measure_clusters, move_samples
from gsc_mod_ros.tracking import Predictions

MAX_COMPONENTS = 500

_MAX_SMEAR_CELLS = 16
_OCCLUDED_FRACTION = 0.15  # If another track covers this much of a track's box, its edges are trusted less.
_OCCLUDED_NOISE_FACTOR = 8.0
_NOISE_RIM = 1.5  # The width in cells of the rim in which noise survives beside an object.
_YOUNG_MARGIN = 0.4  # As a fraction of the box.


@dataclass(frozen=True)
class ObjectsConfig(Config):
    """The `objects.*` parameters."""

    split_bias: float = param(
        0.0, 'Added to the log-odds that two parts are two objects. Higher cuts more and merges less', limits=(-10, 10)
    )
    min_pixels: int = param(0, 'Pixels that must fire in one window before an object is reported', limits=(0, 100_000))
    hold_s: float = param(
        1.0, 'How long an object that slowed to a stop is reported as still', unit='s', limits=(0, 600)
    )


class EventClusterer:
    """Each window, call `find_components`, `segment` and, once the tracker has the detections, `set_keys`."""

    def __init__(self, grid: CellGrid) -> None:
        self._grid = grid
        self._matcher = BlockMatcher(grid.shape, grid.cell_px)
        self._precipitation = PrecipitationFilter(self._matcher)
        self._partitioner = Partitioner(self._matcher)
        self._samples = np.empty((grid.counts.size, 8), np.float32)
        self._order = np.arange(grid.counts.size, dtype=np.int32)
        self._mask = np.zeros((grid.shape[0], -(-grid.shape[1] // 8) * 8), np.uint8)  # As wide as `pack_mask` requires.
        self._scratch = np.zeros(((grid.shape[0] + 2 * MARGIN_CELLS) * self._matcher.stride, 3))
        self._detected: list[Identity] = []
        self.clear()

    def clear(self) -> None:
        """Forget the samples of earlier windows."""
        self._past_samples, self._past_labels = np.zeros((0, 8), np.float32), np.zeros(0, np.int32)
        self._past_identities: list[Identity] = []

    def find_components(self, foreground: np.ndarray, window: Window) -> Components:
        """Return the `MAX_COMPONENTS` heaviest components of `foreground`, which is 0 or 1 in each cell, as uint8."""
        grid = self._grid
        self._matcher.add_image(grid.polarities, window.duration_s)
        np.multiply(foreground, 255, self._mask[:, : grid.shape[1]])
        runs = find_components(pack_mask(self._mask))
        cells = grid.counts, grid.polarities, grid.ticks, 2**32 * 1e-6 / grid.tick_rate
        ranges, count = collect_samples(runs, *cells, window.duration_s, MARGIN_CELLS, self._samples)
        samples, order = self._samples[:count], self._order[:count]
        table = measure_clusters(samples, order, ranges, 0, 0, 0)
        if len(table) > MAX_COMPONENTS:
            rows = np.sort(np.argsort(-table[:, WEIGHT], kind='stable')[:MAX_COMPONENTS])
            ranges, table = ranges[rows], table[rows]
        return Components(samples, order, ranges, table)

    def segment(
        self,
        components: Components,
        predictions: Predictions,
        duration_s: float,
        noise: float,
        coverage: float,
        config: ObjectsConfig,
    ) -> Segmentation:
        """Group the `components` into objects. `noise` is the count of a cell, and `coverage` that of the scenery."""
        cell_px = self._grid.cell_px
        components, particle_keys = self._precipitation.remove_particles(components, predictions)
        clusters = self._assign_samples(components, predictions, duration_s, noise / cell_px)
        swept_labels = clusters.labels[: len(components.samples)].copy()
        if not self._precipitation.is_active:
            trim_trails(clusters, duration_s, self._matcher.stride, self._scratch)
        merged_keys = self._partitioner.merge_clusters(clusters, config.split_bias)
        self._partitioner.split_clusters(clusters, config.split_bias)
        conditions = Conditions(duration_s, noise, coverage, self._precipitation.is_active, config.min_pixels)
        detections = make_detections(clusters, self._matcher, conditions)
        for row in find_occluded_boxes(predictions.edges, predictions.ids, _OCCLUDED_FRACTION):
            if row in detections and not detections[row].is_reshaped:
                detections[row] = detections[row]._replace(noise_factor=_OCCLUDED_NOISE_FACTOR)
        self._past_samples, self._past_labels = retain_samples(clusters, duration_s, cell_px)
        self._past_identities = clusters.identities
        self._detected = [clusters.identities[row] for row in detections]
        shape = self._grid.shape

        def render_labels() -> np.ndarray:
            numbers = np.zeros(len(clusters.identities) + 1, np.int32)
            numbers[list(detections)] = np.arange(len(detections)) + 1
            labels = clusters.labels[: len(swept_labels)]
            image = np.zeros(np.add(shape, 2 * MARGIN_CELLS), np.int32)
            cells = clusters.samples[: len(labels), CELL].astype(np.intp)
            image.put(cells, numbers[np.where(labels < 0, swept_labels, labels)])
            return image[MARGIN_CELLS:-MARGIN_CELLS, MARGIN_CELLS:-MARGIN_CELLS]

        return Segmentation(list(detections.values()), particle_keys + merged_keys, render_labels)

    def set_keys(self, detection_keys: list[int]) -> None:
        """Learn which track each detection of the last `segment` continued or started."""
        for identity, key in zip(self._detected, detection_keys, strict=True):
            identity.key = key

    def _assign_samples(
        self, components: Components, predictions: Predictions, duration_s: float, noise_per_px: float
    ) -> Clusters:
        """Return a cluster for each track, with its past samples, then one for each component. All are moved to now."""
        samples, order, ranges, table = components
        keys, count = predictions.keys.tolist(), len(samples)
        rows = {key: row for row, key in enumerate(keys)}
        past_rows = np.array([rows.get(identity.key, -1) for identity in self._past_identities], np.int32)
        labels = np.empty(count + len(self._past_labels), np.int32)
        labels[:count], labels[count:] = -1, past_rows.take(self._past_labels)
        boxes = predictions.edges.copy()
        for row in (predictions.hit_count == 1).nonzero()[0].tolist():  # Its velocity may not be known yet.
            left, top, right, bottom = boxes[row].tolist()
            width, height = _YOUNG_MARGIN * (right - left), _YOUNG_MARGIN * (bottom - top)
            boxes[row] = left - width, top - height, right + width, bottom + height
        gate_px = self._grid.cell_px / 2 if self._precipitation.is_active else math.inf
        cluster_count = self._matcher.assign_samples(
            samples, order, ranges, table, boxes, predictions.velocities, gate_px, labels
        )

        samples = np.concatenate([samples, self._past_samples])
        velocities = np.concatenate([predictions.velocities, np.zeros((cluster_count - len(keys), 2))])
        move_samples(samples, labels, velocities, duration_s, _MAX_SMEAR_CELLS * self._grid.cell_px)
        areas = [(right - left) * (bottom - top) for left, top, right, bottom in predictions.edges.tolist()]
        identities = list(map(Identity, keys, predictions.hit_count.tolist(), (predictions.ids > 0).tolist(), areas))
        identities += [Identity() for _ in range(cluster_count - len(keys))]
        return Clusters(samples, labels, identities, velocities, _NOISE_RIM * noise_per_px)
