"""Algorithm 1 of Mondal et al., "Moving Object Detection for Event-based Vision using Graph Spectral Clustering"."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.parameters import Config, param
from gsc_mod_ros.events.stream import Events


@dataclass(frozen=True)
class PaperConfig(Config):
    samples: int = param(2000, 'Events sampled from each window', limits=(10, 5000), symbol='N')
    neighbours: int = param(30, 'Neighbours of each event in the graph', limits=(1, 500), symbol='k of k-NN')
    time_scale: float = param(100.0, 'The distance that a second counts for', unit='px/s', limits=(0, 1e6))
    max_clusters: int = param(
        10, 'The largest number of clusters that is tried; the smallest is 2', limits=(2, 50), symbol='k'
    )


@dataclass(frozen=True)
class Clustering:
    """A label for each point, and the mean silhouette of equation 3."""

    labels: np.ndarray
    silhouette: float


def find_boxes(events: Events, config: PaperConfig) -> list[Box]:
    """Return a box around each cluster, for the k with the best silhouette (equation 4)."""
    points = sample_events(events, config)
    clusterings = compute_clusterings(points, config).values()
    if not clusterings:
        return []
    labels = max(clusterings, key=lambda clustering: clustering.silhouette).labels
    clusters = (points[labels == label, :2] for label in np.unique(labels))
    return [Box.from_edges(*xy.min(axis=0).tolist(), *(xy.max(axis=0) + 1).tolist()) for xy in clusters]


def compute_silhouettes(events: Events, config: PaperConfig) -> dict[int, float]:
    """Return the mean silhouette for each k: the paper's figure 3."""
    return {k: each.silhouette for k, each in compute_clusterings(sample_events(events, config), config).items()}


def sample_events(events: Events, config: PaperConfig) -> np.ndarray:
    """Section 3.1: a uniform sample, as (n, 3) distinct points in x, y and scaled t."""
    sampled = events[np.random.default_rng(0).permutation(len(events))[: config.samples]]
    time = (sampled.t - events.t[:1]) * (1e-6 * config.time_scale)
    return np.unique(np.column_stack([sampled.x, sampled.y, time]), axis=0)


def build_knn_graph(points: np.ndarray, neighbours: int) -> np.ndarray:
    """Section 3.1: the adjacency matrix, with an edge where either point is among the other's nearest."""
    from scipy.spatial import cKDTree

    _, nearest = cKDTree(points).query(points, min(neighbours + 1, len(points)))
    adjacency = np.zeros((len(points), len(points)))
    np.put_along_axis(adjacency, nearest[:, 1:], 1.0, axis=1)
    return np.maximum(adjacency, adjacency.T)


def solve_spectrum(affinity: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Section 3.2: the `count` least solutions of L u = λ D u, with L = D - A: values (count,), vectors (n, count).

    `affinity` is a symmetric (n, n) matrix in which every node has an edge. With v = D^½ u the problem becomes
    an ordinary symmetric one, (I - D^-½ A D^-½) v = λ v, of which LAPACK finds only the solutions asked for.
    """
    from scipy.linalg.lapack import dsyevr

    scale = affinity.sum(axis=1) ** -0.5
    values, vectors, *_ = dsyevr(affinity * -scale * scale[:, None], range='I', il=1, iu=count, overwrite_a=True)
    return 1 + values[:count], vectors * scale[:, None]


def compute_clusterings(points: np.ndarray, config: PaperConfig) -> dict[int, Clustering]:
    """Sections 3.3 and 3.4: k-means on the first k eigenvectors for each k, from one solution of the eigenproblem."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    max_count = min(config.max_clusters, len(points) - 1)
    if max_count < 2:
        return {}
    _, vectors = solve_spectrum(build_knn_graph(points, config.neighbours), max_count)
    distances = pairwise_distances(points)
    clusterings = {}
    for k in range(2, max_count + 1):
        labels = KMeans(k, n_init=10, random_state=0).fit_predict(vectors[:, :k])
        clusterings[k] = Clustering(labels, float(silhouette_score(distances, labels, metric='precomputed')))
    return clusterings
