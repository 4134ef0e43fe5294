"""Test whether the scenery fires, which it does only if the camera moves.

Neighbouring cells on an edge share a polarity, and those of noise or flicker do not. So the test is on the correlation
of polarities, in each tile of the view, outside objects.
"""

from __future__ import annotations

import math

import numpy as np

from gsc_mod_ros.events.cells import CellGrid
from gsc_mod_ros.events.clusters import Components
from gsc_mod_ros.events.occupancy import Occupancy
from gsc_mod_ros.kernels.event_foreground import draw_boxes, find_solid_boxes, measure_structure

_SMALL_FRACTION = 0.04  # Of the image's area. Smaller components that are solid may be objects with no track yet.
_SOLID_FRACTION = 0.15
_MAX_OCCUPANCY = 0.4  # The rest of the view is too likely to hold parts of the objects.
_DECAY = 0.6  # Per window.
_SIGMAS = 3.5


class SceneryDetector:
    """Accumulates each tile's correlation over a few windows."""

    def __init__(self, grid: CellGrid) -> None:
        self._grid = grid
        self._sums = np.zeros((4, 6, 2))

    def measure_coverage(self, components: Components | None, occupancy: Occupancy) -> float:
        """Return the fraction of the view, outside objects, in which edges fire.

        `components` are those of the foreground, or None if the camera is known to move.
        """
        grid, occupied = self._grid, occupancy.tracked_image.copy()
        if components is not None:
            table = components.table
            flags = find_solid_boxes(table, _SOLID_FRACTION, _SMALL_FRACTION * math.prod(grid.size))
            fraction = draw_boxes(table, table, 0, flags, grid.cell_px, occupied) / occupied.size
            if occupancy.tracked_fraction and occupancy.tracked_fraction + fraction > _MAX_OCCUPANCY:
                return 0.0
        return measure_structure(grid.polarities, occupied, self._sums, _DECAY, _SIGMAS)
