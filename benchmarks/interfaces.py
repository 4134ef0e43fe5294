"""Each reader, each writer and the command, on a generated input and on one ten times as long. Also start-up."""

from __future__ import annotations

import dataclasses
import struct
import subprocess
import sys
import tempfile
import tracemalloc
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import cv2
import h5py
import numpy as np
from rosbags import rosbag1, rosbag2

from benchmarks.common import Workload, format_spread, measure_cpu_times, print_table
from gsc_mod_ros.analysis.summary import SummaryBuilder
from gsc_mod_ros.core.tracks import State, Track
from gsc_mod_ros.counting import CountingConfig, ObjectCounter
from gsc_mod_ros.drawing import draw_overlay
from gsc_mod_ros.events import Events
from gsc_mod_ros.io.bag_writer import open_bag_writer
from gsc_mod_ros.io.decoders import encode_event_array
from gsc_mod_ros.io.recordings import open_recording
from gsc_mod_ros.io.writers import open_csv_writer, open_video_writer, write_npz
from gsc_mod_ros.runtime.replay import Replay
from gsc_mod_ros.runtime.threads import use_threads
from gsc_mod_ros.simulation.scenes import make_orbit_scene, make_scene
from tools.encoders import write_with_faery
from tools.load import generate_dense_events

DURATIONS_S, ROUND_COUNT = (0.3, 3.0), 3
RATE_HZ, FRAME_SIZE = 400_000, (640, 480)
_EVENT_TYPE = 'dvs_msgs/msg/EventArray'
# A child's peak memory starts from its parent's, so a small intermediate process measures it.
_MEASURE_SCRIPT = (
    'import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);'
    'used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)'
)

Cost = tuple[np.ndarray, float]
"""The CPU time of each round in s, and the peak memory in MB."""


def write_event_files(directory: Path, chunks: list[Events]) -> None:
    events = Events.concatenate(chunks)
    table = np.column_stack([events.t, events.x, events.y, events.p])
    for name, version in {'a.aedat4': None, 'a.dat': None, 'evt2.raw': 'evt2', 'evt3.raw': 'evt3'}.items():
        write_with_faery(directory / name, events, version)
    write_npz(directory / 'a.npz', chunks)
    np.save(directory / 'a.npy', table)
    (directory / 'a.csv').write_text(
        '1280 720\nt,x,y,p\n' + '%d,%d,%d,%d\n' * len(table) % tuple(table.ravel().tolist())
    )
    with h5py.File(directory / 'a.h5', 'w') as file:
        file.update({name: getattr(events, name) for name in ('t', 'x', 'y', 'p', 'width', 'height')})


def write_bags(directory: Path, chunks: list[Events]) -> None:
    for storage in rosbag2.StoragePlugin:
        with rosbag2.Writer(directory / f'{storage.name.lower()} bag', version=8, storage_plugin=storage) as bag:
            connection = bag.add_connection('/events', _EVENT_TYPE, msgdef='', rihs01='RIHS01_0')
            for chunk in chunks:
                bag.write(connection, int(chunk.t[-1]) * 1000, encode_event_array(chunk, int(chunk.t[-1]) * 1000, ''))
    with rosbag1.Writer(directory / 'ros1.bag') as ros1_bag:
        connection = ros1_bag.add_connection('/events', _EVENT_TYPE, msgdef='', md5sum='0')
        for chunk in chunks:
            columns = chunk.x, chunk.y, chunk.t // 10**6, chunk.t % 10**6 * 1000, chunk.p
            start = struct.pack('<16xIII', chunk.height, chunk.width, len(chunk))
            rows = np.rec.fromarrays(columns, formats='<u2,<u2,<u4,<u4,u1')
            ros1_bag.write(connection, int(chunk.t[-1]) * 1000, start + rows.tobytes())


def write_frames(directory: Path, duration_s: float) -> None:
    (directory / 'jpeg images').mkdir()
    with open_video_writer(directory / 'a.mp4', 30) as write:
        for stamp_us, frame in make_scene('road', FRAME_SIZE, duration_s=duration_s).render_frames():
            write(frame)
            cv2.imwrite(str(directory / 'jpeg images' / f'{stamp_us}.jpg'), frame)


def measure_costs(directory: Path, duration_s: float) -> Iterator[tuple[str, Cost]]:
    chunks = list(generate_dense_events(RATE_HZ, duration_s, 1_000_000))
    write_event_files(directory, chunks)
    write_bags(directory, chunks)
    write_frames(directory, duration_s)
    for path in sorted(directory.iterdir()):
        yield f'Read {path.name.removeprefix("a")}', _measure_in_process(partial(_read_messages, path))
    for name, work in _create_writers(directory, chunks).items():
        yield f'Write {name}', _measure_in_process(work)
    for command, name in ('info', 'mcap bag'), ('detect', 'mcap bag'), ('detect', 'a.mp4'):
        outputs = ['--csv', str(directory / 'out.csv')] if command == 'detect' else []
        yield (
            f'`gsc-mod {command}`, {name.removeprefix("a")}',
            _repeat_command(command, str(directory / name), *outputs),
        )
    video_options = '--video', str(directory / 'out.mp4')
    yield '`gsc-mod detect --video`, .mp4', _repeat_command('detect', str(directory / 'a.mp4'), *video_options)


def measure_result_costs() -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as directory:
        path, scene = Path(directory, 'a.avi'), make_orbit_scene(10, FRAME_SIZE, duration_s=2)
        with open_video_writer(path, 30) as write_frame:
            for _, frame in scene.render_frames():
                write_frame(frame)
        results = list(Replay(open_recording(path)).run())[30:]
        for index, stamped in enumerate(results):  # Ten tracks, whatever the detector found.
            boxes = scene.get_boxes(stamped.result.stamp_us)
            tracks = tuple(Track(i, box, (50, 0), 1, 1, State.MOVING, ()) for i, box in boxes.items())
            results[index] = stamped._replace(result=dataclasses.replace(stamped.result, tracks=tracks))
        counter = ObjectCounter(CountingConfig('0,160,640,160;0,320,640,320', '100,100,500,100,500,400,100,400'))
        with (
            open_csv_writer(Path(directory, 'a.csv')) as write_basic,
            open_csv_writer(Path(directory, 'b.csv'), all_fields=True) as write_all,
            open_video_writer(Path(directory, 'b.mp4'), 30) as write_frame,
        ):
            sinks = {
                '`--csv`': write_basic,
                '`--csv --fields all`': write_all,
                'The summary': SummaryBuilder().add_result,
                'Two lines and a zone': lambda stamped: counter.update(stamped.result),
                '`--video`: drawing': lambda stamped: draw_overlay(stamped.background, stamped.result),
                '`--video`: encoding, on a second thread': lambda stamped: write_frame(stamped.background),
            }
            for name, sink in sinks.items():
                yield name, format_spread(1e3 * measure_cpu_times(partial(map, sink, results)) / len(results), 2)


def main() -> None:
    use_threads(1)
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        interleaved = zip(*map(measure_costs, (Path(first), Path(second)), DURATIONS_S), strict=True)
        rows = [
            [name, format_spread(1e3 * long_s), np.median(long_s) / np.median(short_s), round(short_mb), round(long_mb)]
            for (name, (short_s, short_mb)), (_, (long_s, long_mb)) in interleaved
        ]
    title = f'Interfaces, on {DURATIONS_S[1]:g} s of generated events at {RATE_HZ / 1e6:g} Mev/s, or of VGA frames'
    print_table(title, ['', 'CPU ms', 'Ratio to a tenth', 'Peak MB at a tenth', 'Peak MB'], rows)
    print_table('Added to a VGA result with ten tracks', ['', 'CPU ms'], measure_result_costs())
    costs = {command: _repeat_command(command) for command in ('--help', 'params')}
    rows = [[f'`gsc-mod {name}`', format_spread(1e3 * times_s), round(mb)] for name, (times_s, mb) in costs.items()]
    print_table('Start-up', ['', 'CPU ms', 'Peak MB'], rows)


def _read_messages(path: Path) -> Iterable[object]:
    recording = open_recording(path)
    yield from recording.read([recording.choose()])


def _create_writers(directory: Path, chunks: list[Events]) -> dict[str, Workload]:
    results = list(Replay(open_recording(directory / 'a.npz'), keep_background=True).run())

    def write_csv() -> Iterator[None]:
        with open_csv_writer(directory / 'out.csv', all_fields=True) as write:
            yield from map(write, results)

    def write_bag() -> Iterator[None]:
        with open_bag_writer(directory / 'out.mcap', '/event_detector') as write:
            yield from map(write, results)

    def write_video() -> Iterator[None]:
        with open_video_writer(directory / 'out.mp4', 30) as write:
            yield from (write(draw_overlay(stamped.background, stamped.result)) for stamped in results)

    def write_events() -> Iterator[None]:
        yield write_npz(directory / 'out.npz', chunks)

    return {'.csv': write_csv, 'mcap bag': write_bag, '.mp4': write_video, '.npz': write_events}


def _measure_in_process(make_work: Workload) -> Cost:
    """Return the CPU time and the peak of what Python and numpy allocate."""
    (times_s,) = measure_cpu_times(make_work, round_count=ROUND_COUNT)
    tracemalloc.start()
    deque(make_work(), maxlen=0)
    peak_mb = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return times_s, peak_mb


def _repeat_command(*arguments: str) -> Cost:
    times_s, peaks_mb = np.transpose([measure_command(*arguments) for _ in range(ROUND_COUNT)])
    return times_s, peaks_mb.max()


def measure_command(*arguments: str) -> tuple[float, float]:
    """Return the CPU time in s of a `gsc-mod` command, and the peak memory in MB of its largest process."""
    line = [sys.executable, '-c', _MEASURE_SCRIPT, sys.executable, '-m', 'gsc_mod_ros.cli', *arguments]
    seconds, megabytes = map(float, subprocess.check_output(line).split())
    return seconds, megabytes


if __name__ == '__main__':
    main()
