"""Find the cells with more events than noise explains, by Poisson tests at three scales in space and time."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gsc_mod_ros.core.parameters import Config, param
from gsc_mod_ros.events.cells import CellGrid
from gsc_mod_ros.events.occupancy import Occupancy
from gsc_mod_ros.kernels.event_foreground import average_below, find_outlying_lines, flag_cells, sum_cells
from gsc_mod_ros.kernels.quantile import compute_quantile

_BLOCK_CELLS = 10
_LINE_FRACTION = 0.6  # Of a line's pixels, which must fire beyond those of its neighbours for it to count as faulty.
_RECENT_DECAY = 0.7  # Per window.
_WIDE_DECAY = 0.85
_SKEW = 1.75  # Events required beyond the standard deviations, because a small Poisson count has a long tail.
_TRACKED_GAIN = 0.33  # A tracked object is expected, so weaker evidence continues it.
_WIDE_FACTOR = 1.3  # The wide test is stricter, because a small error in the noise level adds up in it.
_MIN_WIDE_LEVEL = 3.0  # It assumes this noise count in a patch at least, or it would blur objects in light noise.
_MAX_CLUTTER_RATIO = 2.0


@dataclass(frozen=True)
class DenoiseConfig(Config):
    """The `denoise.*` parameters."""

    sigmas: float = param(4.0, 'How far above the noise a patch must be, in standard deviations', limits=(1, 20))
    clutter_s: float = param(
        1.5, 'Time in which stationary activity, such as foliage, is learnt as noise', unit='s', limits=(0.1, 600)
    )


class ForegroundDetector:
    """Tests each patch of 3×3 cells in this window and over the last few, and one of 9×9 over more of them.

    The expected count is the larger of the sensor's noise, measured in each window, and the patch's learnt clutter.

    Attributes:
        noise: The noise count per cell in the last window.
    """

    def __init__(self, grid: CellGrid) -> None:
        self.noise = 0.0
        self._grid = grid
        self._block_cells = min(_BLOCK_CELLS, *grid.shape)
        self._states = np.zeros((4, *grid.shape), np.float32)
        self._window_count = 0

    def find_foreground(self, occupancy: Occupancy, elapsed_s: float, config: DenoiseConfig) -> np.ndarray:
        """Return a uint8 mask of the grid's foreground cells, and learn the activity in free cells as clutter.

        A row or column of the grid in which a line of pixels fires from end to end is emptied first.
        """
        grid, variance = self._grid, config.sigmas**2
        blocks, *line_sums = sum_cells(grid.counts, self._block_cells)
        for axis, sums in enumerate(line_sums):
            for line in find_outlying_lines(sums, _LINE_FRACTION * grid.size[axis]):
                grid.counts.swapaxes(0, axis)[line] = grid.polarities.swapaxes(0, axis)[line] = 0
        # Objects that cover most of the view leave no quiet blocks to measure, so the level cannot rise then.
        is_covered = occupancy.fraction > 0.5
        self.noise = min(_average_quiet_blocks(blocks) / self._block_cells**2, self.noise if is_covered else math.inf)
        self._window_count += 1
        return flag_cells(
            grid.counts,
            occupancy.image,
            self._states,
            9 * self.noise,
            min(elapsed_s / config.clutter_s, 1),
            _MAX_CLUTTER_RATIO,
            _RECENT_DECAY,
            _WIDE_DECAY,
            variance,
            variance * self._sum_decays(_RECENT_DECAY**2),
            variance * self._sum_decays(_WIDE_DECAY**2) * 9 * _WIDE_FACTOR**2,
            _MIN_WIDE_LEVEL,
            _SKEW,
            _TRACKED_GAIN,
        )

    def _sum_decays(self, decay: float) -> float:
        return (1 - decay**self._window_count) / (1 - decay)


def _average_quiet_blocks(blocks: np.ndarray) -> float:
    """Return the mean count where nothing moves: over the blocks within 4 standard deviations of the 30% quantile."""
    quiet = compute_quantile(blocks.ravel(), 0.3)
    return average_below(blocks.ravel(), int(quiet + 4 * math.sqrt(quiet) + 2))
