"""The flow detector's CPU time on one thread, against MOG2 and against real time, and its memory over a long run."""

from __future__ import annotations

import math
import time
import tracemalloc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, cycle, islice

import cv2
import numpy as np

from benchmarks.common import Row, find_data_directory, format_spread, measure_cpu_times, print_table
from benchmarks.flow_peers import run_mog2_baseline
from benchmarks.flow_videos import VGA, LabelledVideo, compute_sparse_flow, load_video, render_video, run_detector
from gsc_mod_ros.flow import FlowConfig, FlowDetector, FlowField
from gsc_mod_ros.runtime.memory import keep_freed_memory
from gsc_mod_ros.runtime.threads import use_threads
from gsc_mod_ros.simulation.scenes import make_orbit_scene, make_scene

QVGA, FULL_HD = (320, 240), (1920, 1080)

_FRAME_COUNT = 90
_ROUND_COUNT = 5
_FRAME_INTERVAL_US = 33_333
_BASELINE_PIXEL_COUNT = 3e6  # MOG2 is timed on this many pixels in each round.
_MEMORY_FRAME_COUNTS = 300, 1500


def main() -> None:
    use_threads(1)
    keep_freed_memory()  # As the nodes and `gsc-mod detect` do.
    if find_data_directory():
        names = 'pets09-s2l1', 'cdnet-highway', 'cdnet-fall', 'cdnet-traffic', 'davis-camel', 'mot16-11'
        videos = (load_video(name, _FRAME_COUNT) for name in names)
    else:
        videos = (
            render_video(name, make_scene(name, VGA)) for name in ('many', 'road', 'leaves', 'pan', 'camera_only')
        )
    busy, quiet, windy, *moving = videos
    crowded = render_video('50 objects', make_orbit_scene(50, VGA))

    cases = [(video, size) for size in (QVGA, VGA, FULL_HD) for video in (busy, quiet)] + [(windy, VGA), (crowded, VGA)]
    print_table(
        f'Frames from a fixed camera: median (quartiles) of {_ROUND_COUNT} rounds',
        ('Video', 'Size', 'ms a frame', 'MOG2, ms a frame', 'Speed-up'),
        (compare_with_mog2(video, size) for video, size in cases),
    )
    inputs = [(f'Moving camera: {video.name}', resize_frames(video, VGA), {}) for video in moving]
    inputs += [
        (f'DIS front end: {quiet.name}', resize_frames(quiet, VGA), {'front_end': 'dis'}),
        (f'Outside flow, 600 corners: {busy.name}', compute_sparse_flow(busy), {}),
        ('Outside flow, 4,800 vectors: three objects', generate_grid_flow(pan_px=0), {}),
        ('The same with a pan', generate_grid_flow(pan_px=1), {}),
    ]
    print_table(
        'Other input; frames are VGA',
        ('Input', 'ms a frame', 'Times real time at 30 fps'),
        (compare_with_real_time(name, list(frames), parameters) for name, frames, parameters in inputs),
    )
    print_table('Memory held by Python and NumPy', ('After frames', 'kB'), measure_memory())


def compare_with_mog2(video: LabelledVideo, size: tuple[int, int]) -> Row:
    """The two alternate, so that a change in the machine's speed affects both."""
    sample_count = math.ceil(_BASELINE_PIXEL_COUNT / math.prod(size))
    sample = [cv2.resize(frame, size) for _, frame in video.frames[-sample_count:]]
    baseline = run_mog2_baseline(cycle(sample))
    list(islice(baseline, len(sample)))  # MOG2 allocates and initializes its model here.
    detector_ms, mog2_ms = [], []
    for _ in range(_ROUND_COUNT):
        detector_ms.append(measure_frame_time_ms(resize_frames(video, size), {}))
        mog2_ms.append(
            1e3 * measure_cpu_times(lambda: islice(baseline, len(sample)), round_count=1).item() / len(sample)
        )
    columns = detector_ms, mog2_ms, np.divide(mog2_ms, detector_ms)
    return video.name, '{}×{}'.format(*size), *(format_spread(column, 1) for column in columns)


def compare_with_real_time(name: str, frames: Sequence[tuple], parameters: Mapping[str, object]) -> Row:
    times_ms = [measure_frame_time_ms(frames, parameters) for _ in range(_ROUND_COUNT)]
    return name, format_spread(times_ms, 1), format_spread(np.divide(_FRAME_INTERVAL_US / 1e3, times_ms), 1)


def measure_frame_time_ms(frames: Iterable[tuple], parameters: Mapping[str, object]) -> float:
    """Return the mean CPU time of `FlowDetector.update` on a new detector. Producing the frames is not timed."""
    detector, times_s = FlowDetector(FlowConfig().updated(parameters)), []
    for stamp_us, frame in frames:
        start_s = time.process_time()
        detector.update(frame, stamp_us)
        times_s.append(time.process_time() - start_s)
    return 1e3 * float(np.mean(times_s[1:]))  # The first frame only initializes the detector.


def measure_memory() -> Iterator[Row]:
    frames = [frame for _, frame in make_scene('cross_traffic', QVGA).render_frames()]
    results = run_detector(zip(count(0, _FRAME_INTERVAL_US), cycle(frames)))
    tracemalloc.start()
    for frame_count, _ in enumerate(islice(results, _MEMORY_FRAME_COUNTS[-1]), 1):
        if frame_count in _MEMORY_FRAME_COUNTS:
            yield frame_count, tracemalloc.get_traced_memory()[0] // 1000
    tracemalloc.stop()


def resize_frames(video: LabelledVideo, size: tuple[int, int]) -> Iterator[tuple[int, np.ndarray]]:
    return ((stamp_us, cv2.resize(frame, size)) for stamp_us, frame in video.frames)


def generate_grid_flow(pan_px: float) -> Iterator[tuple[int, FlowField]]:
    """Yield VGA fields in which three rectangles move, over a background that moves by `pan_px` a frame."""
    points = np.mgrid[4:640:8, 4:480:8].reshape(2, -1).T
    for index in range(60):
        shifts = np.full(points.shape, (pan_px, 0), float)
        for x, y, shift_px in (100, 80, 3), (500, 240, -3), (150, 400, 2):
            is_inside = (abs(points - (x + (shift_px + pan_px) * index, y)) < (64, 40)).all(axis=1)
            shifts[is_inside, 0] += shift_px
        yield index * _FRAME_INTERVAL_US, FlowField(points, shifts, *VGA)


if __name__ == '__main__':
    main()
