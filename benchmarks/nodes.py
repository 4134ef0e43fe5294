"""The built nodes, each pinned to one core and fed over DDS by this process: throughput, latency and memory.

Arguments replace the rates of the evt3 rows, in Mev/s, and omit the other rows.
"""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from dvs_msgs.msg import EventArray
from event_camera_msgs.msg import EventPacket
from gsc_mod_ros.msg import TrackArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from benchmarks.common import format_spread, print_table
from gsc_mod_ros.io.decoders import encode_event_array
from gsc_mod_ros.io.images import encode_image
from gsc_mod_ros.ros.subscription import PublisherProfile, RawSubscription, SubscriptionWaiter
from gsc_mod_ros.simulation.scenes import make_scene
from tools.encoders import encode_evt3
from tools.harness import NodeProcess, ProbeNode, convert_stamp_to_ns, initialize_local_ros, wait_until
from tools.load import MESSAGE_US, generate_dense_events, publish_periodically

EVT3_RATES_MEV_S = 10, 30, 40
DURATION_S, WARM_UP_S, ROUND_COUNT = 3.0, 0.5, 4
LARGE_MESSAGES = {'FASTRTPS_DEFAULT_PROFILES_FILE': str(Path(__file__).parents[1] / 'config' / 'large_messages.xml')}
_START_US = 1_000_000
_DRAIN_S = 0.3
_MAX_FINAL_LATENCY_MS = 50  # A higher latency at the end means that the queue was growing.
_MAX_RENDERED_WIDTH = 640  # Larger frames are scaled up, because rendering them would take longer than the benchmark.
_CORES = sorted(os.sched_getaffinity(0))
_namespace_numbers = itertools.count()


class CameraStream(NamedTuple):
    """The messages of one camera. `end_stamps_ns` holds the latest data time in each."""

    name: str
    message_class: type
    period_s: float
    end_stamps_ns: list[int]
    messages: list[bytes]

    @property
    def node_name(self) -> str:
        return 'flow_detector' if self.message_class is Image else 'event_detector'

    @property
    def topic(self) -> str:
        return 'image' if self.message_class is Image else 'events'


def create_event_stream(message_class: type, rate_mev_s: float) -> CameraStream:
    is_array = message_class is EventArray
    name = f'{"dvs_msgs" if is_array else "evt3"}, 1280×720, {rate_mev_s:g} Mev/s'
    stream = CameraStream(name, message_class, MESSAGE_US * 1e-6, [], [])
    for index, events in enumerate(generate_dense_events(rate_mev_s * 1e6, DURATION_S, _START_US)):
        stream.end_stamps_ns.append(stamp_ns := int(events.t[-1]) * 1000)
        payload = encode_event_array(events, stamp_ns, '') if is_array else encode_evt3(events, stamp_ns, '', index)
        stream.messages.append(payload)
    return stream


def create_frame_stream(size: tuple[int, int], fps: int) -> CameraStream:
    stream = CameraStream(f'bgr8, {size[0]}×{size[1]}, {fps} fps', Image, 1 / fps, [], [])
    scale = -(-size[0] // _MAX_RENDERED_WIDTH)
    scene = make_scene('road', (size[0] // scale, size[1] // scale), duration_s=DURATION_S)
    for stamp_us, frame in scene.render_frames(fps):
        stream.end_stamps_ns.append(stamp_ns := (_START_US + stamp_us) * 1000)
        stream.messages.append(encode_image(cv2.resize(frame, size), stamp_ns, ''))
    return stream


class RoundMeasurement(NamedTuple):
    """One pass of a stream through a node. `status` is the node's first diagnostics after it."""

    duration_s: float
    core_percent: float
    latencies_ms: np.ndarray
    status: dict[str, Any]


def measure_round(probe: ProbeNode, node: NodeProcess, publisher: Any, stream: CameraStream) -> RoundMeasurement:
    """Publish `stream` once. A latency runs from publishing the message that completes a result to its arrival."""
    recorder = probe.record_topic(TrackArray, f'{node.name}/tracks')
    start_cpu_s, start_s = node.cpu_s, time.monotonic()
    send_times_ns = publish_periodically(publisher, stream.messages, stream.period_s)
    duration_s, cpu_s = time.monotonic() - start_s, node.cpu_s - start_cpu_s
    status = probe.wait_for_new_diagnostics(node, lambda status: status['silent_s'] > _DRAIN_S)
    times_ns = [(convert_stamp_to_ns(tracks.header.stamp), arrival) for tracks, arrival in recorder.take_messages()]
    recorder.close()
    first_ns, last_ns = stream.end_stamps_ns[0] + WARM_UP_S * 1e9, stream.end_stamps_ns[-1]
    stamps_ns, arrivals_ns = np.array([pair for pair in times_ns if first_ns <= pair[0] <= last_ns]).T
    latencies_ms = (arrivals_ns - np.take(send_times_ns, np.searchsorted(stream.end_stamps_ns, stamps_ns))) / 1e6
    latencies_ms = latencies_ms[latencies_ms > 0]  # The restart at a round's start ends a window of the previous round.
    return RoundMeasurement(duration_s, 100 * cpu_s / duration_s, latencies_ms, status)


def measure_stream(stream: CameraStream) -> dict[str, Any]:
    """Return the row of one stream, by column title."""
    probe, message_count = ProbeNode(f'/benchmark{next(_namespace_numbers)}'), len(stream.messages)
    with _start_pinned_node(stream.node_name, probe.get_namespace()) as node:
        publisher = probe.create_matched_publisher(stream.message_class, stream.topic, depth=100)
        start_cpu_s = node.cpu_s
        rounds = [measure_round(probe, node, publisher, stream) for _ in range(ROUND_COUNT)]
        memory_mb = node.get_memory_mb()
    probe.destroy_node()
    durations_s, core_percents, latencies_ms, statuses = zip(*rounds, strict=True)
    counts = [[status.get(key, 0) for key in ('messages', 'shed_messages', 'shed_events')] for status in statuses]
    is_complete = (np.diff(counts, axis=0, prepend=0) == (message_count, 0, 0)).all(axis=1)
    is_on_schedule = np.less(durations_s, 1.02 * message_count * stream.period_s)
    is_current = [np.median(values[-10:]) <= _MAX_FINAL_LATENCY_MS for values in latencies_ms]
    return {
        'Input': stream.name,
        'Rounds sustained': f'{np.sum(is_complete & is_on_schedule & is_current)} of {ROUND_COUNT}',
        'CPU, % of a core': format_spread(core_percents),
        'Latency, ms': format_spread(np.concatenate(latencies_ms), 1),
        '99th percentile, ms': f'{np.percentile(np.concatenate(latencies_ms), 99):.1f}',
        'Peak memory, MB': round(memory_mb),
        'Start-up CPU, s': start_cpu_s,
    }


def measure_receive_cost(message_count: int = 1000) -> list[float]:
    """Return the CPU time in µs to receive a small message: through the executor, and through `RawSubscription`."""
    probe, executor, payloads = ProbeNode(f'/benchmark{next(_namespace_numbers)}'), SingleThreadedExecutor(), []
    publisher = probe.create_publisher(Image, 'image', message_count)
    probe.create_subscription(Image, 'image', payloads.append, message_count, raw=True)
    profile = PublisherProfile(publisher.topic_name, 'sensor_msgs/msg/Image', is_reliable=True, is_latched=False)
    subscription, waiter = RawSubscription(probe, profile, message_count), SubscriptionWaiter(probe, 1)
    executor.add_node(probe)
    wait_until(lambda: publisher.get_subscription_count() == 2)
    for _ in range(message_count):
        publisher.publish(Image())
    start_s = time.thread_time()
    while len(payloads) < message_count:
        executor.spin_once()
    middle_s = time.thread_time()
    for _ in range(message_count):
        waiter.wait([subscription], 1.0)
        subscription.take()
    durations_s = middle_s - start_s, time.thread_time() - middle_s
    probe.destroy_node()
    return [duration_s * 1e6 / message_count for duration_s in durations_s]


def create_streams(evt3_rates_mev_s: Sequence[float]) -> Iterator[CameraStream]:
    """Yield one stream at a time, because each takes up to 1.1 GB."""
    for rate_mev_s in evt3_rates_mev_s or EVT3_RATES_MEV_S:
        yield create_event_stream(EventPacket, rate_mev_s)
    if not evt3_rates_mev_s:
        yield create_event_stream(EventArray, 10)
        yield create_frame_stream((1920, 1080), 60)


def main() -> None:
    os.sched_setaffinity(0, _CORES[:-1] or _CORES)  # The last core is the node's.
    with initialize_local_ros():
        with patch.dict(os.environ, LARGE_MESSAGES):  # Only this process gets it: its first node reads the profile.
            first_node = ProbeNode('/benchmark')
        rows = list(map(measure_stream, create_streams([*map(float, sys.argv[1:])])))
        executor_us, direct_us = np.transpose([measure_receive_cost() for _ in range(ROUND_COUNT)])
        first_node.destroy_node()
    print_table('The nodes on one core, on generated scenes', list(rows[0]), [list(row.values()) for row in rows])
    header = 'Executor callback, µs', 'RawSubscription, µs', 'Ratio'
    print_table(
        'CPU time to receive one message',
        header,
        [map(format_spread, (executor_us, direct_us, executor_us / direct_us))],
    )


def _start_pinned_node(executable: str, namespace: str) -> NodeProcess:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, _CORES[-1:])  # The child inherits the affinity, for the threads of DDS too.
    try:
        return NodeProcess(executable, namespace)
    finally:
        os.sched_setaffinity(0, cores)


if __name__ == '__main__':
    main()
