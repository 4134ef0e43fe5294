"""Motion vectors as the blocks take them: a float32 table with a row for each vector, by silhouette and then row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from gsc_mod_ros.flow.config import FlowConfig
from gsc_mod_ros.motion import EgoMotion

# A vector stands for the pixels of one silhouette in one cell. Lengths are working pixels. The table's columns are:
#   0-1  the cell's centre
#   2-3  the velocity relative to the background, per second
#   4-7  the left, top, right and bottom edges of its pixels
#   8    its silhouette. Only vectors on one silhouette can share a label
#   9    its significance, the speed divided by its threshold. A vector is short if this is not above 1
#   10   the number of its pixels
#   11   the sum of their contrast with the background, each from 0 to 1
POINT = slice(0, 2)


class FlowSource(Protocol):
    """Turns the input into vectors. Each step calls `load`, `register`, `measure` and `learn`, until one fails.

    `occupied` is 255 in the cells of known objects and 0 elsewhere, uint8 of shape (rows, columns).
    """

    def load(self, frame: Any, elapsed_s: float) -> bool:
        """Take the next input. Return False if it only repeats the last one, `elapsed_s` earlier, and is dropped."""

    def register(self, priors: Sequence[np.ndarray], config: FlowConfig) -> EgoMotion:
        """Return the background's motion in the working image."""

    def measure(self, elapsed_s: float, occupied: np.ndarray, config: FlowConfig) -> tuple[np.ndarray, np.ndarray]:
        """Return the vectors, and the silhouettes as the table of runs that `kernels/components.py` describes."""

    def measure_edge_ratio(self, left: float, top: float, right: float, bottom: float) -> float:
        """Return the edge strength in a box over the background model's: above 1 for an object, below for a ghost."""

    def learn(self, occupied: np.ndarray, elapsed_s: float, config: FlowConfig) -> None:
        """Update what is known of the background."""
