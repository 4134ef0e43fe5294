"""Decoding speed on one thread, and how the readers scale: python -m benchmarks.decoding"""

from __future__ import annotations

import gzip
import tempfile
import tracemalloc
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np
import scipy.io
from faery.extension import evt

from benchmarks.common import find_data_directory, format_spread, measure_cpu_times, print_table
from gsc_mod_ros.events import Events
from gsc_mod_ros.io.decoders import create_event_decoder, encode_event_array
from gsc_mod_ros.io.recordings import open_recording
from gsc_mod_ros.runtime.memory import keep_freed_memory
from tools import encoders

HD_SIZE, SMALL_SIZE = (1280, 720), (240, 180)
EVENT_COUNT = 2_000_000
SCALING_EVENT_COUNTS = 150_000, 1_500_000
MESSAGE_EVENT_COUNTS = 100, 1000, 10_000, 100_000
ROUND_COUNT = 9


def generate_events(event_count: int, size: tuple[int, int]) -> Events:
    """Return events at 10 Mev/s, read out as by a sensor: on average three from one row at a time."""
    rng = np.random.default_rng(0)
    readout = np.cumsum(rng.random(event_count) < 1 / 3)
    x, y = rng.integers(0, size[0], event_count), rng.integers(0, size[1], event_count)[readout]
    return Events.of(readout * 3 // 10, x, y, rng.integers(0, 2, event_count), *size)


def measure_message_rates(events: Events, message_event_count: int) -> list[str]:
    """Return the Mev/s of EventArray and of evt3 at this number of events per message."""
    events = events[: 2000 * message_event_count]
    starts = range(0, len(events), message_event_count)
    arrays = [encode_event_array(events[start : start + message_event_count], 0, 'camera') for start in starts]
    # One stream, split as a driver splits it: regardless of rows and times.
    parts = np.array_split(np.frombuffer(encoders.encode_evt3_words(events), np.uint16), len(starts))
    packets = [
        encoders.encode_event_packet(part.tobytes(), HD_SIZE, 0, 'camera', seq, 'evt3')
        for seq, part in enumerate(parts)
    ]
    times_s = measure_cpu_times(
        lambda: map(create_event_decoder('dvs_msgs/msg/EventArray').decode, arrays),
        lambda: map(create_event_decoder('event_camera_msgs/msg/EventPacket').decode, packets),
        round_count=ROUND_COUNT,
    )
    return [format_spread(rates) for rates in len(events) / 1e6 / times_s]


def compare_with_faery(path: Path) -> list[str]:
    """Return the Mev/s of this package and of faery's compiled decoder on one EVT3 file, and their ratio."""
    recording = open_recording(path)
    megaevents = sum(map(len, recording.events())) / 1e6
    own_s, faery_s = measure_cpu_times(
        recording.events, lambda: evt.Decoder(path, HD_SIZE, None), round_count=ROUND_COUNT
    )
    return [format_spread(megaevents / own_s), format_spread(megaevents / faery_s), format_spread(faery_s / own_s, 2)]


def write_formats(directory: Path, events: Events) -> dict[str, Path]:
    """Write `events` in each format, and return the paths by the format's name."""
    columns = {name: getattr(events, name) for name in 'txyp'}
    text = ''.join(map('{} {} {} {:d}\n'.format, *(column.tolist() for column in columns.values()))).encode()
    contents = {
        'evt21.raw': b'% format EVT21;height=180;width=240\n% end\n' + encoders.encode_evt21_words(events),
        'v2.aedat': encoders.encode_aedat2(events, 'DAVIS240C'),
        'v31.aedat': encoders.encode_aedat3(events),
        'atis.bin': encoders.encode_atis(events),
        'text.txt.gz': gzip.compress(b'240 180\n' + text, 1),
    }
    for name, content in contents.items():
        (directory / name).write_bytes(content)
    encoders.write_with_faery(directory / 'stream.es', events)
    scipy.io.savemat(directory / 'v5.mat', {'TD': columns})
    with h5py.File(directory / 'v2e.h5', 'w') as file:
        file['events'] = np.column_stack(list(columns.values())).astype(np.uint32)
    for name in 'npz chunks', 'npy columns':
        (directory / name).mkdir()
    for start in range(0, len(events), 10_000):
        np.savez(directory / f'npz chunks/{start}.npz', **{k: v[start : start + 10_000] for k, v in columns.items()})
    for name, column in columns.items():
        np.save(directory / f'npy columns/{name}.npy', column)
    return {path.name: path for path in sorted(directory.iterdir())}


def measure_reader(path: Path) -> tuple[np.ndarray, float]:
    """Return the CPU time in s of each round and the peak of traced memory in MB, to open and read a recording once."""

    def read_messages() -> Iterable[object]:
        recording = open_recording(path)
        yield from recording.read([recording.choose()], infer_size=False)

    (times_s,) = measure_cpu_times(read_messages, round_count=3)
    tracemalloc.start()
    deque(read_messages(), maxlen=0)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return times_s, peak_mb


def print_scaling() -> None:
    """Print each reader's time and memory at two sizes."""
    results = []
    for event_count in SCALING_EVENT_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            paths = write_formats(Path(directory), generate_events(event_count, SMALL_SIZE))
            results.append({name: measure_reader(path) for name, path in paths.items()})
    small, large = results
    rows = [
        [
            name,
            format_spread(SCALING_EVENT_COUNTS[1] / 1e6 / times_s, 1),
            f'{np.median(times_s) / np.median(small[name][0]):.1f}',
            f'{small[name][1]:.0f}',
            f'{mb:.0f}',
        ]
        for name, (times_s, mb) in large.items()
    ]
    print_table('Readers at ten times the size', ['File', 'Mev/s', 'Time ratio', 'MB, small', 'MB, large'], rows)


def main() -> None:
    keep_freed_memory()  # As the nodes and commands do.
    events = generate_events(EVENT_COUNT, HD_SIZE)
    rows = [[f'{count:,}', *measure_message_rates(events, count)] for count in MESSAGE_EVENT_COUNTS]
    print_table('Decoding generated messages', ['Events per message', 'EventArray, Mev/s', 'evt3, Mev/s'], rows)
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, 'generated.raw')]
        encoders.write_with_faery(paths[0], events, 'evt3')
        if data_directory := find_data_directory():
            paths += sorted(data_directory.glob('formats/*_evt3.raw'))
        rows = [[path.name, *compare_with_faery(path)] for path in paths]
    print_table('Reading EVT3', ['File', 'gsc_mod_ros, Mev/s', 'faery, Mev/s', 'Ratio'], rows)
    print_scaling()


if __name__ == '__main__':
    main()
