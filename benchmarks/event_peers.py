"""Alternatives to the event detector. Each function turns one window of events into boxes."""

from __future__ import annotations

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.cluster import DBSCAN, MeanShift, SpectralClustering
from sklearn.ensemble import IsolationForest
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

from benchmarks.event_sequences import WINDOW_US, split_windows
from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.events import Events
from tools.encoders import write_with_faery

SAMPLE_COUNT = 2000
Peer = Callable[..., list[Box]]


def run_recipe(events: Events, neighbours: int = 30, density: float = 0.0) -> list[Box]:
    """The paper's method, composed from scikit-learn. With the defaults it is the baseline for speed."""
    points = _sample_points(events, density)
    if len(points) <= 2 * neighbours:
        return []
    points = points[IsolationForest(contamination=0.05, random_state=0).fit_predict(points) > 0]
    with warnings.catch_warnings():
        warnings.filterwarnings('ignore', 'Graph is not fully connected')
        models = (SpectralClustering(k, affinity='nearest_neighbors', n_neighbors=neighbours) for k in range(2, 11))
        candidates = [model.set_params(random_state=0).fit_predict(points) for model in models]
    return _enclose_clusters(points, max(candidates, key=lambda labels: silhouette_score(points, labels)))


def run_dbscan(events: Events, radius: float, neighbours: int, min_size: int) -> list[Box]:
    points = np.column_stack([events.x, events.y]).astype(float)
    return (
        _enclose_clusters(points, DBSCAN(radius, min_samples=neighbours).fit_predict(points), min_size)
        if len(events)
        else []
    )


def run_mean_shift(events: Events, density: float, bandwidth: float, min_size: int) -> list[Box]:
    points = _sample_points(events, density)
    return (
        _enclose_clusters(points, MeanShift(bandwidth=bandwidth, bin_seeding=True).fit_predict(points), min_size)
        if len(points)
        else []
    )


def run_gmm(events: Events, density: float, samples: int) -> list[Box]:
    """The number of components is that with the best Bayesian information criterion."""
    points = _sample_points(events, density, samples)[:, :2]
    if len(points) < 20:
        return []
    models = [GaussianMixture(k, reg_covar=1, random_state=0).fit(points) for k in range(1, 11)]
    points = _sample_points(events, density)[:, :2]
    return _enclose_clusters(points, min(models, key=lambda model: model.bic(points[:samples])).predict(points))


def find_blobs(events: Events, density: float, closing: int, min_size: int) -> list[Box]:
    """Connected components of the pixels around which more than a fraction `density` fired."""
    mask = cv2.morphologyEx(
        _find_dense_pixels(events, density).view(np.uint8), cv2.MORPH_CLOSE, np.ones((closing, closing))
    )
    return [Box(*row[:4]) for row in cv2.connectedComponentsWithStats(mask)[2][1:].tolist() if row[4] >= min_size]


def track_with_dv_processing(
    events: Events, bandwidth: int, min_size: int, density: float = 0.25
) -> Iterator[tuple[int, list[Box], float]]:
    """Run dv-processing's noise filter and mean-shift tracker over a whole stream, with redetection in each window.

    The tracker gives points and never ends a track. So a box is the extent of the dense pixels in a point's search
    area, and a track with fewer than `min_size` of them is removed.

    Yields:
        For each window its end in µs, its boxes, and the CPU time in s of dv-processing's calls alone.
    """
    import dv_processing as dv

    size, store = (events.width, events.height), _convert_to_store(events)
    noise_filter = dv.noise.BackgroundActivityNoiseFilter(size)
    tracker = dv.features.MeanShiftTracker(size, bandwidth, timedelta(microseconds=WINDOW_US))
    tracker.setRedetectionStrategy(dv.features.UpdateIntervalRedetection(timedelta(0)))
    for end_us, window in split_windows(events):
        start_s = time.process_time()
        noise_filter.accept(store.sliceTime(end_us - WINDOW_US, end_us))
        filtered, keypoints = noise_filter.generateEvents(), []
        if not filtered.isEmpty():
            tracker.accept(filtered)
            keypoints = tracker.runTracking().keypoints
        cpu_s = time.process_time() - start_s
        pixels = np.argwhere(_find_dense_pixels(window, density))[:, ::-1]
        areas = {point.class_id: pixels[np.abs(pixels - point.pt).max(axis=1) <= bandwidth] for point in keypoints}
        if ended_ids := [track_id for track_id, area in areas.items() if len(area) < min_size]:
            tracker.removeTracks(ended_ids)
        yield end_us, [_enclose_points(area) for area in areas.values() if len(area) >= min_size], cpu_s


def _convert_to_store(events: Events) -> Any:
    """Return a `dv_processing.EventStore`, through a file: its Python API can only append one event at a time."""
    import dv_processing as dv

    with tempfile.TemporaryDirectory() as directory:
        write_with_faery(path := Path(directory, 'events.aedat4'), events)
        recording = dv.io.MonoCameraRecording(str(path))
        return recording.getEventsTimeRange(int(events.t[0]), int(events.t[-1]) + 1)


def _find_dense_pixels(events: Events, density: float) -> np.ndarray:
    fired = np.zeros((events.height, events.width), np.float32)
    fired[events.y, events.x] = 1
    return cv2.blur(fired, (5, 5)) > density


def _sample_points(events: Events, density: float, count: int = SAMPLE_COUNT) -> np.ndarray:
    """Return sampled x, y and t. A `density` above 0 first removes noise, for methods without a noise model."""
    if density:
        events = events[_find_dense_pixels(events, density)[events.y, events.x]]
    sampled = events[np.random.default_rng(0).permutation(len(events))[:count]]
    return np.column_stack([sampled.x, sampled.y, (sampled.t - events.t[:1]) * 1e-4])


def _enclose_clusters(points: np.ndarray, labels: np.ndarray, min_size: int = 1) -> list[Box]:
    clusters = (points[labels == label, :2] for label in np.flatnonzero(np.bincount(labels[labels >= 0]) >= min_size))
    return list(map(_enclose_points, clusters))


def _enclose_points(xy: np.ndarray) -> Box:
    return Box.from_edges(*xy.min(axis=0).tolist(), *(xy.max(axis=0) + 1).tolist())
