"""The pipeline of the event detector."""

from __future__ import annotations

from collections import deque

from gsc_mod_ros.core.tracks import Result
from gsc_mod_ros.drawing import OverlayEventBuffer
from gsc_mod_ros.events import EventDetector
from gsc_mod_ros.io.decoders import Packet
from gsc_mod_ros.io.imu import GyroSample
from gsc_mod_ros.io.results import StampedResult
from gsc_mod_ros.runtime.clock import SensorClock
from gsc_mod_ros.runtime.config import EventNodeConfig
from gsc_mod_ros.runtime.pipeline import CameraPipeline

_MAX_PENDING_GYRO_SAMPLES = 10_000  # ten seconds of a fast IMU
_MAX_POSES_PER_MESSAGE = 200
_LIVE_SILENCE_S = 0.5
_SILENCE_INTERVAL_COUNT = 4  # A silence must also last this many message intervals, so slow playback is not one.


class EventPipeline(CameraPipeline):
    """The pipeline whose main input is `Packet`s of events."""

    detector: EventDetector

    def __init__(self, config: EventNodeConfig, label_events: bool = False) -> None:
        super().__init__(EventDetector(config, label_events=label_events), config)
        self.clock = SensorClock()
        self.event_count = 0
        self._background_events = OverlayEventBuffer()
        self._gyro_samples: deque[GyroSample] = deque(maxlen=_MAX_PENDING_GYRO_SAMPLES)
        self._frame_id = ''
        self._last_result: Result | None = None
        self._last_event_us, self._is_live = 0, False
        self._arrivals_ns: deque[int] = deque(maxlen=2)

    def process_silence(self, now_ns: int) -> list[StampedResult]:
        """Close the next window if tracks remain, because some drivers send nothing while the scene is static.

        Events that still arrive for that window are lost, so a stream that is not on the node's clock, such as a bag
        that may be paused, gets the longer timeout `stale_s`.
        """
        if not (self._last_result and self._last_result.tracks and self._arrivals_ns):
            return []
        interval_ns = self._arrivals_ns[-1] - self._arrivals_ns[0]
        timeout_s = _LIVE_SILENCE_S if self._is_live else self.config.stale_s
        timeout_ns = max(timeout_s * 1e9, _SILENCE_INTERVAL_COUNT * interval_ns)
        window_end_us = self._last_result.stamp_us + self._window_us
        if now_ns - self._arrivals_ns[-1] < timeout_ns + max(window_end_us - self._last_event_us, 0) * 1000:
            return []
        return self._complete_windows(self.detector.advance(window_end_us))

    def flush(self) -> list[StampedResult]:
        return self._complete_windows(self.detector.flush())

    def start_stream(self, topic_name: str) -> None:
        super().start_stream(topic_name)
        self.clock = SensorClock()

    def reset(self) -> None:
        super().reset()
        self._last_result = None

    def get_values(self) -> dict[str, object]:
        return super().get_values() | {
            'stray_events': self.detector.counters.stray,
            'outside_events': self.detector.counters.outside,
            'noise_rate_hz': float(self.detector.noise_rate_hz),
            'time_source': 'headers' if self.clock.are_headers_usable else 'node clock',
        }

    @property
    def _window_us(self) -> int:
        return round(self.detector.config.window_s * 1e6)

    def _detect(self, content: object, received_ns: int) -> list[StampedResult]:
        if isinstance(content, GyroSample):
            self._gyro_samples.append(content)
        if not isinstance(content, Packet):
            return []
        header_ns, self._frame_id, events = content
        self._arrivals_ns.append(received_ns)
        if not len(events):
            self._last_event_us = self.clock.get_watermark_us(header_ns, received_ns)
            return self._complete_windows(self.detector.advance(self._last_event_us))
        self.event_count += len(events)
        self._last_event_us = int(events.t[-1])
        self.clock.update(events, header_ns, received_ns, self.are_arrival_times_exact)
        while self._gyro_samples:  # Their conversion needs the offset from the events of the same time.
            stamp_ns, rates = self._gyro_samples.popleft()
            self.detector.add_gyro(self.clock.convert_to_sensor_us(stamp_ns), rates)
        self._is_live = abs(received_ns - self._last_event_us * 1000 - self.clock.offset_ns) < _LIVE_SILENCE_S * 1e9
        if self.needs_transforms and self._last_result:
            window_ends_us = range(self._last_result.stamp_us, self._last_event_us + 1, self._window_us)
            for end_us in window_ends_us[1:_MAX_POSES_PER_MESSAGE]:
                self._add_pose_prior(
                    end_us, end_us * 1000 + self.clock.offset_ns, self._frame_id, self._last_result.size
                )
        if self.keeps_background:
            self._background_events.add_events(events)
        return self._complete_windows(self.detector.update(events))

    def _complete_windows(self, results: list[Result]) -> list[StampedResult]:
        completed = []
        for result in results:
            self._last_result = result
            stamp_ns = self.clock.convert_to_header_ns(result.stamp_us)
            background = self._background_events.pop_before(result.stamp_us)
            completed.append(self._complete_result(result, stamp_ns, self._frame_id, background))
        return completed
