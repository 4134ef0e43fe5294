"""Remove the flicker of mains light, in the rows of pixels that have it."""

from __future__ import annotations

import numpy as np

from gsc_mod_ros.kernels.event_flicker import PIXEL_STATE_COLUMNS, remove_flicker

PERIOD_US = 60_000  # Of `update_rows`. It is long enough to show three mains periods.

_PROBE_STEP = 32  # In rows.
_MIN_COUNT = 8  # Of repeated periodic changes in a row and a period. One pixel that flickers has about 12.


class FlickerFilter:
    """The filter costs five times as much as the rest of an event's accumulation, and most scenes do not need it.

    So it runs on every 32nd row, which changes from period to period, and on the rows near those that flickered.

    Attributes:
        is_filtered: For each row of pixels, whether its events must be passed to `filter_events`.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self.is_filtered = np.ones(size[1], bool)
        self._states = np.zeros((size[1], size[0], PIXEL_STATE_COLUMNS), np.int16)
        self._row_counts = np.zeros(size[1], np.int32)
        self._phase = 0

    def filter_events(self, columns: tuple[np.ndarray, ...], indices: np.ndarray, origin_us: int) -> np.ndarray:
        """Return those of the `indices` into the `columns` t, x, y and p that are not flicker."""
        return indices[: remove_flicker(*columns, indices, origin_us, self._states, self._row_counts)]

    def update_rows(self) -> None:
        """Set `is_filtered` from the flicker since the last call."""
        self.is_filtered.fill(False)
        for row in np.flatnonzero(self._row_counts >= _MIN_COUNT).tolist():
            self.is_filtered[max(row - _PROBE_STEP, 0) : row + _PROBE_STEP + 1] = True
        self._phase = (self._phase + 13) % _PROBE_STEP  # This stride visits each row, and spreads the visits.
        self.is_filtered[self._phase :: _PROBE_STEP] = True
        self._row_counts.fill(0)
