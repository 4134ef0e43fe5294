"""The bounds on messages that wait for a live detector, in its own queue and in the middleware."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

MAX_QUEUE_BYTES = 64 << 20
_HIGH_WATERMARK_BYTES = 16 << 20
_RECOVERY_S = 0.5  # An overload ends after this time without loss.
_OVERLOAD_LAG_FRACTION = 0.2  # of max_lag_s, allowed during an overload
_MAX_STRIDE = 8
MAX_HISTORY_BYTES = 64 << 20
_HISTORY_TARGET_BYTES = 12 << 20
FRAME_DEPTH, _FRAME_HISTORY_BYTES = 8, 48 << 20  # Frames up to colour 1080p get this depth, beyond the target.
_MIN_DEPTH = 2
_SIZE_PERIOD_S = 5.0

Decoder = Callable[[bytes], object]


class ReceivedMessage(NamedTuple):
    """A serialized message with its arrival time, on `time.monotonic` and on the node's clock, and its decoder."""

    payload: bytes
    monotonic_s: float
    clock_ns: int
    decode: Decoder = bytes


class InputQueue:
    """A FIFO queue bounded in bytes and in delay. It drops the oldest messages first, and never the newest.

    A delay below `max_lag_s` drops nothing. A longer one starts an overload, during which the allowed delay is
    lower: if input is lost anyway, results should at least be recent. Times are those of `time.monotonic`.
    """

    def __init__(self, max_lag_s: float) -> None:
        self.max_lag_s = max_lag_s
        self.dropped_message_count = self.dropped_byte_count = 0
        self._messages: deque[ReceivedMessage] = deque()
        self._byte_count = 0
        self._overload_end_s = -math.inf

    def __len__(self) -> int:
        return len(self._messages)

    @property
    def is_above_watermark(self) -> bool:
        """Whether further messages should stay in the middleware's history, so that the two do not both fill up.

        Taking another message like the last one needs room for two copies of it.
        """
        return bool(self) and self._byte_count + 2 * len(self._messages[-1].payload) > _HIGH_WATERMARK_BYTES

    def is_overloaded(self, now_s: float) -> bool:
        return now_s < self._overload_end_s

    def mark_overloaded(self, now_s: float) -> None:
        """Start or extend an overload."""
        self._overload_end_s = now_s + _RECOVERY_S

    def push(self, message: ReceivedMessage) -> None:
        """Append a message, after dropping the oldest ones while the queue is full."""
        while self._byte_count >= MAX_QUEUE_BYTES:
            self._drop_oldest(message.monotonic_s)
        self._messages.append(message)
        self._byte_count += len(message.payload)

    def pop(self, now_s: float) -> tuple[ReceivedMessage, int]:
        """Return the next message, and the stride at which to subsample its events so that fewer messages drop."""
        while self._get_relative_delay(now_s) > 1 and len(self) > 1:
            self._drop_oldest(now_s)
        stride = 1
        if self.is_overloaded(now_s):
            stride += int(min(self._get_relative_delay(now_s), 1) * (_MAX_STRIDE - 1))
        if stride > 1:
            self.mark_overloaded(now_s)
        return self._remove_oldest(), stride

    def clear(self) -> None:
        self._messages.clear()
        self._byte_count = 0

    def _get_relative_delay(self, now_s: float) -> float:
        """Return the oldest message's delay as a fraction of the allowed delay."""
        allowed_s = self.max_lag_s * (_OVERLOAD_LAG_FRACTION if self.is_overloaded(now_s) else 1)
        return max(now_s - self._messages[0].monotonic_s, 0) / allowed_s

    def _drop_oldest(self, now_s: float) -> None:
        self.dropped_message_count += 1
        self.dropped_byte_count += len(self._remove_oldest().payload)
        self.mark_overloaded(now_s)

    def _remove_oldest(self) -> ReceivedMessage:
        self._byte_count -= len(self._messages[0].payload)
        return self._messages.popleft()


class HistorySizer:
    """Bounds the middleware's history in bytes. DDS limits only the message count, so the depth follows the size."""

    def __init__(self, max_depth: int) -> None:
        self._max_depth = max_depth
        self._peak_bytes = 1
        self._period_start_s = -math.inf

    def select_depth(self, depth: int, message_bytes: int, now_s: float) -> int:
        """Return the depth to use after a message of `message_bytes`: lower at once, higher once a period."""
        self._peak_bytes = max(self._peak_bytes, message_bytes)
        min_depth = max(min(_FRAME_HISTORY_BYTES // self._peak_bytes, FRAME_DEPTH), _MIN_DEPTH)
        target = min(max(_HISTORY_TARGET_BYTES // self._peak_bytes, min_depth), self._max_depth)
        if self._peak_bytes * depth > MAX_HISTORY_BYTES or depth > 2 * target:
            return target
        if now_s - self._period_start_s < _SIZE_PERIOD_S:
            return depth
        self._peak_bytes, self._period_start_s = 1, now_s
        return target if target > 2 * depth or target == self._max_depth else depth
