"""Both nodes through rounds of restarts, loops, malformed messages and bursts: python -m benchmarks.soak [MINUTES]

It fails if a node ends with more memory or latency than it had at the start.
"""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from dvs_msgs.msg import EventArray
from event_camera_msgs.msg import EventPacket

from benchmarks.common import print_table
from benchmarks.nodes import (
    LARGE_MESSAGES,
    CameraStream,
    create_event_stream,
    create_frame_stream,
    measure_round,
)
from tools.harness import NodeProcess, ProbeNode, initialize_local_ros, restrict_dds_to_localhost
from tools.load import NOISE_PACKET_US, SENSOR_SIZE, generate_noise_packets, publish_periodically

_NAMESPACE = '/soak'
_RATE_MEV_S, _BURST_RATE_MEV_S, _BURST_DURATION_S = 2, 50, 2
_TRUNCATION_PERIOD = 50  # messages
_MAX_MEMORY_RATIO, _MAX_LATENCY_RATIO = 1.1, 1.5


class SoakRound(NamedTuple):
    """A node at the end of a round, with the latency and load of the pass after the burst."""

    minute: float
    memory_mb: float
    peak_mb: float
    latency_ms: float
    core_percent: float
    malformed_count: float
    dropped_count: float


def run_round(node: NodeProcess, stream: CameraStream, is_reliable: bool, start_s: float) -> SoakRound:
    """From a new DDS participant, publish the scene with truncated messages, a burst, and the scene again."""
    with initialize_local_ros():
        probe = ProbeNode(_NAMESPACE)
        publisher = probe.create_matched_publisher(stream.message_class, stream.topic, is_reliable, depth=100)
        corrupted = (
            payload if index % _TRUNCATION_PERIOD else payload[: len(payload) // 2]
            for index, payload in enumerate(stream.messages)
        )
        publish_periodically(publisher, corrupted, stream.period_s)
        publish_periodically(publisher, *_create_burst(stream))
        probe.wait_for_new_diagnostics(node, lambda status: status['silent_s'] > 0.5)
        _, core_percent, latencies_ms, status = measure_round(probe, node, publisher, stream)
        probe.destroy_node()
    counts = status['malformed_messages'], status['shed_messages'] + status['lost_messages']
    memory_mb = node.get_memory_mb('VmRSS'), node.get_memory_mb()
    return SoakRound((time.monotonic() - start_s) / 60, *memory_mb, np.median(latencies_ms), core_percent, *counts)


def run_soak(minutes: float) -> dict[str, list[SoakRound]]:
    """Return the rounds of each stream. Each stream gets at least one reliable and one best-effort round."""
    restrict_dds_to_localhost()
    streams = [create_event_stream(message_class, _RATE_MEV_S) for message_class in (EventPacket, EventArray)]
    streams.append(create_frame_stream((640, 480), 30))
    rounds: dict[str, list[SoakRound]] = {stream.name: [] for stream in streams}
    with NodeProcess('event_detector', _NAMESPACE) as events, NodeProcess('flow_detector', _NAMESPACE) as flow:
        os.environ.update(LARGE_MESSAGES)  # For the publishers only. Without it, best-effort frames may all be lost.
        nodes, start_s = {'event_detector': events, 'flow_detector': flow}, time.monotonic()
        while time.monotonic() - start_s < minutes * 60:
            for is_reliable, stream in itertools.product((True, False), streams):
                rounds[stream.name].append(result := run_round(nodes[stream.node_name], stream, is_reliable, start_s))
                fields = (f'{key} {value:.2f}' for key, value in result._asdict().items())
                print(f'{stream.name}:', *fields, file=sys.stderr)
        if 'Traceback' in events.log + flow.log:
            sys.exit(events.log + flow.log)
    return rounds


def main(minutes: float = 20.0) -> None:
    rows, degraded_streams = [], []
    for name, rounds in run_soak(minutes).items():
        measured = rounds[2:] or rounds  # The first two rounds fill the allocator's and the middleware's pools.
        first, last = (SoakRound(*np.median(part, axis=0)) for part in (measured[:3], measured[-3:]))
        keys = 'memory_mb', 'latency_ms', 'core_percent'
        cells = [f'{getattr(first, key):.1f} → {getattr(last, key):.1f}' for key in keys]
        totals = rounds[-1].peak_mb, rounds[-1].malformed_count, rounds[-1].dropped_count
        rows.append([name, len(rounds), *cells, *map(round, totals)])
        has_grown = last.memory_mb > _MAX_MEMORY_RATIO * first.memory_mb
        if has_grown or last.latency_ms > _MAX_LATENCY_RATIO * first.latency_ms:
            degraded_streams.append(name)
    header = ['Input', 'Rounds', 'Memory, MB', 'Median latency, ms', '% of a core', 'Peak, MB', 'Malformed', 'Dropped']
    print_table(
        f'Soak of {rounds[-1].minute:.0f} minutes: the first and the last three rounds, as medians', header, rows
    )
    if degraded_streams:
        sys.exit(f'Memory or latency grew for: {"; ".join(degraded_streams)}')


def _create_burst(stream: CameraStream) -> tuple[Iterator[bytes], float]:
    """Return messages and their period: dense noise for evt3, and otherwise the scene at a multiple of its speed."""
    if stream.message_class is EventPacket:
        times_us = range(NOISE_PACKET_US, _BURST_DURATION_S * 10**6, NOISE_PACKET_US)
        headers = ((us, us * 1000, us // NOISE_PACKET_US) for us in times_us)
        return generate_noise_packets(_BURST_RATE_MEV_S * 1e6, SENSOR_SIZE, headers), NOISE_PACKET_US * 1e-6
    period_s = stream.period_s * _RATE_MEV_S / _BURST_RATE_MEV_S
    return itertools.islice(itertools.cycle(stream.messages), round(_BURST_DURATION_S / period_s)), period_s


if __name__ == '__main__':
    main(*map(float, sys.argv[1:]))
