"""A window's samples, partitioned into clusters. kernels/event_samples.py defines a sample."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsc_mod_ros.kernels.event_samples import group_samples, measure_clusters
from gsc_mod_ros.tracking import NEW_TRACK

AGE, CELL = 6, 7  # Columns of a sample, which begins with x and y.
WEIGHT, NEW_WEIGHT = 4, 6  # Columns of `Clusters.table`, which begins with left, top, right and bottom.

MIN_WEIGHT = 3.0  # In counted events. A lighter cluster is no detection.
TRIM_FRACTION = 0.021
_TRIM_WEIGHT = 0.6


class Components(NamedTuple):
    """The connected components of the foreground, with the same arrays as `Clusters`."""

    samples: np.ndarray
    order: np.ndarray
    ranges: np.ndarray
    table: np.ndarray


@dataclass(slots=True)
class Identity:
    """What is known of a cluster beside its samples.

    Attributes:
        key: Its track's key, or `NEW_TRACK`.
        hit_count: The detections of its track so far.
        is_reshaped: Whether its track's box no longer applies, after a split, a merge or a jump.
        fast_velocity: In px/s, if it moved by more than its own size within the window.
    """

    key: int = NEW_TRACK
    hit_count: int = 0
    is_confirmed: bool = False
    predicted_area: float = 0.0
    is_reshaped: bool = False
    fast_velocity: tuple[float, float] | None = None


class Clusters:
    """After a change to `labels`, call `regroup`.

    Attributes:
        samples: float32, shape (n, 8).
        labels: The cluster of each sample, or -1: int32, shape (n,).
        identities: One for each cluster.
        velocities: Each cluster's predicted velocity in px/s, shape (clusters, 2).
        order, ranges: The samples of cluster i are `order[ranges[i, 0] : ranges[i, 1]]`.
        table: Each cluster's box and weights, as `measure_clusters` returns them.
    """

    def __init__(
        self,
        samples: np.ndarray,
        labels: np.ndarray,
        identities: list[Identity],
        velocities: np.ndarray,
        noise_per_px: float,
    ) -> None:
        self.samples, self.labels, self.identities, self.velocities = samples, labels, identities, velocities
        self._noise_per_px = noise_per_px
        self.regroup()

    def regroup(self) -> None:
        """Recompute `order`, `ranges` and `table`."""
        self.order, self.ranges = group_samples(self.labels, len(self.identities))
        self.table = measure_clusters(
            self.samples, self.order, self.ranges, TRIM_FRACTION, _TRIM_WEIGHT, self._noise_per_px
        )

    def get_members(self, cluster: int) -> np.ndarray:
        """Return the indices of a cluster's samples."""
        return self.order[self.ranges[cluster, 0] : self.ranges[cluster, 1]]

    def add_cluster(self, members: np.ndarray, identity: Identity, velocity: np.ndarray) -> None:
        """Move the samples with indices `members` to a new cluster."""
        self.labels[members] = len(self.identities)
        self.identities.append(identity)
        self.velocities = np.vstack([self.velocities, velocity])
