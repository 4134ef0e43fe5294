"""Accumulate a window's events in a grid of cells, as they arrive."""

from __future__ import annotations

import numpy as np

from gsc_mod_ros.events import flicker
from gsc_mod_ros.events.stream import Events
from gsc_mod_ros.events.windows import Window
from gsc_mod_ros.kernels.event_cells import accumulate_events, select_events, unpack_sums

MAX_SLOT_COUNT = 62  # The ticks of this many refractory intervals fit 16 bits.

_MAX_EVENTS = 100_000


def choose_cell_px(size: tuple[int, int]) -> int:
    """Return the side of a cell. A larger sensor shows the same in more pixels, but also resolves smaller objects."""
    return max(2, round(2 * (max(size) / 340) ** 0.7))


class CellGrid:
    """A window's events without flicker, by cell. Call `add_events` any number of times, then `close_window`.

    Attributes:
        counts, polarities: The counted events, and ON less OFF events, of the closed window: float32, (rows, columns).
        ticks, tick_rate: When each pixel fired. See `accumulate_events`.
        slot_count: The refractory intervals in a window. At 1, a pixel counts once however often it fires.
        row_count: The pixel rows of each cell that are used. After a window of more than `_MAX_EVENTS`, rows are
            skipped rather than events, because the flicker filter needs all of a pixel's events.
    """

    def __init__(self, size: tuple[int, int], cell_px: int) -> None:
        self.size, self.cell_px = size, cell_px
        self.shape = -(-size[1] // cell_px), -(-size[0] // cell_px)
        self.counts, self.polarities = np.zeros((2, *self.shape), np.float32)
        self.ticks = np.zeros((self.shape[0] * cell_px, self.shape[1] * cell_px), np.uint16)
        self.slot_count, self.row_count, self.tick_rate = 1, cell_px, 1
        self._sums = np.zeros(self.shape, np.int32)
        self._flicker = flicker.FlickerFilter(size)
        self._row_modes = np.zeros(1 << 16, np.uint8)
        self._event_count = self._flicker_age_us = 0
        self._origin_us: int | None = None
        self._set_row_modes()

    def add_events(self, events: Events, window: Window) -> int:
        """Add events of `window`, and return how many of them lie outside the sensor."""
        if not len(events):
            return 0
        if self._origin_us is None:
            self._origin_us = window.start_us
        self._event_count += len(events)
        self.tick_rate = (self.slot_count << 42) // (window.end_us - window.start_us)
        columns = _, x, y, _ = tuple(map(np.ascontiguousarray, (events.t, events.x, events.y, events.p.view(np.uint8))))
        unfiltered, filtered, outside_count = select_events(x, y, *self.size, self._row_modes)
        for indices in unfiltered, self._flicker.filter_events(columns, filtered, self._origin_us):
            accumulate_events(*columns, indices, window.start_us, self.tick_rate, self.cell_px, self.ticks, self._sums)
        return outside_count

    def close_window(self, window: Window) -> None:
        """Set `counts` and `polarities`."""
        unpack_sums(self._sums.ravel(), self.counts.ravel(), self.polarities.ravel())
        self._flicker_age_us += window.end_us - window.start_us

    def start_window(self, slot_count: int) -> None:
        """Prepare for the next window's events."""
        self.ticks.reshape(self.shape[0], self.cell_px, -1)[:, : self.row_count].fill(0)
        row_count = min(max(self.cell_px * _MAX_EVENTS // (self._event_count + 1), 1), self.cell_px)
        is_flicker_due = self._flicker_age_us >= flicker.PERIOD_US
        if is_flicker_due:
            self._flicker_age_us = 0
            self._flicker.update_rows()
        if is_flicker_due or row_count != self.row_count:
            self.row_count = row_count
            self._set_row_modes()
        self.slot_count, self._event_count = slot_count, 0

    def _set_row_modes(self) -> None:
        modes = self._row_modes[: self.size[1]]
        np.add(self._flicker.is_filtered.view(np.uint8), 1, modes)
        for offset in range(self.row_count, self.cell_px):
            modes[offset :: self.cell_px] = 0
