"""Adapt the look-back to each object: less than a window if it is fast, and several windows if it is faint."""

from __future__ import annotations

import cv2
import numpy as np

from gsc_mod_ros.events.clusters import AGE, CELL, Clusters, Identity
from gsc_mod_ros.kernels.event_samples import find_look_back_levels, resample_clusters

_MIN_HEAD_CELLS = 4
_CROSSING_SIGMAS = 6.0
_TIME_RESOLUTION_S = 1e-4

_FILL = 0.21  # A cluster forgets its past in the time that it takes to fire this fraction of its box,
_MAX_WEIGHT = 100.0  # or this many counted events.
_MEMORY_S = 0.33
_SMALL_CELLS = 35.0  # A smaller area shows all of itself in each window, and forgets sooner.
_MAX_PAST_SAMPLES = 250
_MIN_WEIGHT = 0.3


def trim_trails(clusters: Clusters, duration_s: float, stride: int, scratch: np.ndarray) -> None:
    """Reduce each cluster that swept more than its own size to its latest samples, and part what is then disconnected.

    Args:
        stride: The row length of the images that a sample's cell index refers to.
        scratch: float64 zeros of shape (cells of those images, 3).
    """
    samples, labels = clusters.samples, clusters.labels
    levels = find_look_back_levels(
        samples, clusters.order, clusters.ranges, duration_s, stride, _CROSSING_SIGMAS, scratch
    )
    fast_clusters = levels.nonzero()[0].tolist()
    if not fast_clusters:
        return
    for cluster in fast_clusters:
        members = clusters.get_members(cluster)
        labels[members] = -1
        members = members[(samples[members, CELL] >= 0) & (samples[members, AGE] < duration_s / 2 ** levels[cluster])]
        if not len(members):
            continue
        heads = _label_components(samples[members, CELL].astype(np.intp), stride)
        sizes = np.bincount(heads)
        head_count = np.count_nonzero(sizes >= _MIN_HEAD_CELLS) or 1
        for rank, head in enumerate(np.argsort(-sizes, kind='stable')[:head_count]):
            part = members[heads == head]
            identity = Identity() if rank else clusters.identities[cluster]
            identity.is_reshaped, identity.fast_velocity = True, _fit_velocity(samples[part])
            if rank:
                clusters.add_cluster(part, identity, np.zeros(2))
            else:
                labels[part] = cluster
    clusters.regroup()


def retain_samples(clusters: Clusters, duration_s: float, cell_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples that the next window starts with, and their clusters."""
    settings = duration_s / _MEMORY_S, _FILL, _MAX_WEIGHT, _SMALL_CELLS * cell_px**2, _MAX_PAST_SAMPLES, _MIN_WEIGHT
    return resample_clusters(clusters.samples, clusters.order, clusters.ranges, clusters.table, *settings)


def _label_components(cells: np.ndarray, stride: int) -> np.ndarray:
    rows, columns = (coordinates - coordinates.min() for coordinates in np.divmod(cells, stride))
    mask = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    mask[rows, columns] = 1
    return cv2.connectedComponents(cv2.dilate(mask, np.ones((3, 3), np.uint8)))[1][rows, columns]


def _fit_velocity(samples: np.ndarray) -> tuple[float, float]:
    """Return the least-squares slope of position over time in px/s."""
    ages_s = samples[:, AGE].astype(float) - samples[:, AGE].mean(dtype=float)
    x, y = (ages_s @ samples[:, :2] / -(ages_s @ ages_s + len(ages_s) * _TIME_RESOLUTION_S**2)).tolist()
    return x, y
