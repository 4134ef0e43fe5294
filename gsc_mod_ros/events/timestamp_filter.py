"""Drop events with outlying timestamps, and pass real gaps and loops of the stream."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gsc_mod_ros.events.stream import Events
from gsc_mod_ros.kernels.event_cells import are_steps_within

MAX_STEP_US = 2_000
MAX_JITTER_US = 20_000
MAX_GAP_US = 2_000_000
_CONFIRMATION_COUNT = 16  # Events that must follow a jump in time before it is accepted.


class Run(NamedTuple):
    """Consecutive input events with no jump in time.

    Attributes:
        clock_us: The running maximum of their timestamps.
        input_index: The number of events that came before the first.
    """

    events: Events
    clock_us: np.ndarray
    input_index: int


class TimestampFilter:
    """Passes the events whose timestamps the stream follows. The result does not depend on the chunk boundaries."""

    def __init__(self) -> None:
        self.input_count = self.outlier_count = 0
        self.now_us: int | None = None
        self._pending: list[Run] = []

    def filter_events(self, events: Events) -> Iterator[Run]:
        """Yield the accepted runs. A run that follows a jump is delayed until enough events confirm the jump."""
        for run in _split_runs(events, self.input_count):
            self.input_count += len(run.events)
            first_us = int(run.clock_us[0])
            if self.now_us is not None and -MAX_JITTER_US <= first_us - self.now_us <= MAX_STEP_US:
                self._drop_pending()
                yield self._accept_run(run)
                continue
            if self._pending and not self._continues_pending(first_us):
                self._drop_pending()
            self._pending.append(run)
            if sum(len(pending.events) for pending in self._pending) >= _CONFIRMATION_COUNT:
                yield from self._release_pending()
            else:  # The caller may reuse its arrays.
                self._pending[-1] = Run(run.events.copy(), run.clock_us.copy(), run.input_index)

    def flush(self) -> Iterator[Run]:
        """Yield the delayed runs, unless they lie in the past or more than `MAX_GAP_US` ahead."""
        if self._pending and self.now_us is not None and not 0 < self._get_pending_us() - self.now_us <= MAX_GAP_US:
            self._drop_pending()
        yield from self._release_pending()

    def _get_pending_us(self) -> int:
        return int(self._pending[-1].events.t[-1])

    def _continues_pending(self, stamp_us: int) -> bool:
        pending_us = self._get_pending_us()
        is_sparse = self.now_us is not None and self.now_us < pending_us < stamp_us
        return is_sparse or abs(stamp_us - pending_us) <= MAX_JITTER_US

    def _drop_pending(self) -> None:
        while self._pending:
            self.outlier_count += len(self._pending.pop().events)

    def _release_pending(self) -> Iterator[Run]:
        pending, self._pending = self._pending, []
        return map(self._accept_run, pending)

    def _accept_run(self, run: Run) -> Run:
        first_us, last_us = int(run.clock_us[0]), int(run.clock_us[-1])
        if self.now_us is None or last_us > self.now_us or first_us < self.now_us - MAX_JITTER_US:
            self.now_us = last_us
        return run


def _split_runs(events: Events, input_index: int) -> Iterator[Run]:
    if not len(events):
        return
    if are_steps_within(np.ascontiguousarray(events.t), MAX_STEP_US):
        yield Run(events, events.t, input_index)
        return
    steps = np.diff(events.t)
    jumps = np.flatnonzero((steps > MAX_STEP_US) | (steps < -MAX_JITTER_US)) + 1
    for start, stop in pairwise([0, *jumps.tolist(), len(events)]):
        yield Run(events[start:stop], np.maximum.accumulate(events.t[start:stop]), input_index + start)
