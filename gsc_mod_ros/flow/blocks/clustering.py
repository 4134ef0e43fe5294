"""Sections 2.2 and 2.3: label similar neighbouring vectors, and make a cluster of each label."""

from __future__ import annotations

import math

import numpy as np

from gsc_mod_ros.flow.config import LabellingConfig
from gsc_mod_ros.kernels import labelling


def label_vectors(vectors: np.ndarray, config: LabellingConfig) -> np.ndarray:
    """Return a label from 0 for each vector. Equations 4 to 6 link two vectors, and a label is a connected set."""
    min_cosine = math.cos(math.radians(config.max_angle_deg)) - 1e-6
    return labelling.label_vectors(vectors, config.max_distance_px, config.max_modulus, min_cosine)


def cluster_vectors(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a row for each label, with the columns that `kernels/merging.py` describes."""
    return labelling.sum_labels(vectors, labels)
