"""Section 2.4: merge the clusters that are parts of one object."""

from __future__ import annotations

import math

import numpy as np

from gsc_mod_ros.flow.config import ClusteringConfig, MergeConfig
from gsc_mod_ros.kernels.merging import merge_neighbours, merge_parts, summarize_clusters

# Merged clusters are a float64 table. Lengths are working pixels. Its columns are:
#   0-3   the left, top, right and bottom edges of the pixels of its vectors
#   4     the label that the others were merged into
#   5-6   the number of its pixels, and the sum of their contrast
#   7-8   the number of its pixels whose vectors are not short, and the sum of their significance
#   9-10  the mean of those vectors. Its angle is the cluster's orientation
#   11    their root mean square distance from that mean
#   12    their coherence: the fraction of their energy that one translation and one expansion explain
EDGES, LABEL, PIXEL_COUNT, COHERENCE = slice(0, 4), 4, 5, 12

_PART_ANGLE_FACTOR = 1.5  # Clusters on one silhouette may differ by this many times `merge.max_angle_deg`.


def merge_clusters(table: np.ndarray, config: MergeConfig, limits: ClusteringConfig) -> tuple[np.ndarray, np.ndarray]:
    """Merge the rows of `table`, from `cluster_vectors`, in place.

    Returns:
        The clusters that have `limits.min_vectors`, each extended to the minimum size N×M; and for each label, the one
        that it was merged into.
    """
    angle = math.radians(config.max_angle_deg)
    order = np.lexsort((-table[:, 8], table[:, 4]))
    owners = merge_parts(table, order, math.cos(min(_PART_ANGLE_FACTOR * angle, math.pi)))
    merge_neighbours(table, owners, config.max_gap_x_px, config.max_gap_y_px, math.cos(angle))
    return summarize_clusters(table, owners, limits.min_vectors, (limits.min_width_px, limits.min_height_px)), owners
