"""Section 2.1: drop the vectors that are noise."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gsc_mod_ros.flow.config import PrefilterConfig
from gsc_mod_ros.kernels.labelling import select_vectors


def prefilter_vectors(vectors: np.ndarray, previous: Sequence[Sequence[float]], config: PrefilterConfig) -> np.ndarray:
    """Return `vectors` without the short ones (equation 1).

    Smart mode keeps a short vector that lies in a previous cluster and has its orientation (equation 2). Beyond the
    paper, it also keeps one whose pixels differ from the background.

    Args:
        previous: The predicted clusters, as rows of left, top, right, bottom, velocity x and velocity y.
    """
    is_smart = config.mode == 'smart'
    return select_vectors(vectors, previous if is_smart else (), math.cos(math.radians(config.max_angle_deg)), is_smart)
