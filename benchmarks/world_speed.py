"""What metric tracking, its messages and fusion add to one result with ten tracks."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.common import format_spread, measure_cpu_times, print_table
from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.tracks import Result, State, Status, Track
from gsc_mod_ros.geometry.config import LocalizationConfig
from gsc_mod_ros.io.depth import DepthImage
from gsc_mod_ros.io.messages import OUTPUT_TOPICS
from gsc_mod_ros.io.results import StampedResult
from gsc_mod_ros.runtime.localization import Localizer
from gsc_mod_ros.simulation.driving import make_driving_scene
from gsc_mod_ros.simulation.driving_messages import CAMERA_FRAME_ID, START_NS, create_camera_info, generate_odometry
from gsc_mod_ros.tracking.fusion import SOURCES, FusionConfig, TrackFusion

_RESULT_COUNT, _PERIOD_NS = 100, 33_333_000
_SCENE = make_driving_scene()
_WORLD = {'world.frame_id': 'odom'}


def make_results(track_count: int) -> list[Result]:
    """Return results whose tracks stand side by side below the horizon."""
    pitch_px = 600 / track_count
    return [
        Result(
            (START_NS + index * _PERIOD_NS) // 1000,
            Status.OK,
            tuple(
                Track(
                    i + 1, Box(10 + pitch_px * i + index / 10, 170, pitch_px * 0.7, 120), (3, 0), 1, 1, State.MOVING, ()
                )
                for i in range(track_count)
            ),
            _SCENE.camera.size,
        )
        for index in range(_RESULT_COUNT)
    ]


def measure_stages(track_count: int) -> dict[str, str]:
    """Return each stage's CPU time per result in ms, as a median with its quartiles."""
    results, info = make_results(track_count), create_camera_info(_SCENE)
    stamps_ns = [result.stamp_us * 1000 for result in results]
    odometry = [list(generate_odometry(_SCENE, stamp_ns, stamp_ns + _PERIOD_NS)) for stamp_ns in stamps_ns]
    depth_m = np.full(_SCENE.camera.size[::-1], 6, np.float32)

    def locate(
        values: dict[str, str], has_calibration: bool = True, has_depth: bool = False
    ) -> Iterator[StampedResult]:
        localizer = Localizer(LocalizationConfig().updated(values))
        if has_calibration:
            localizer.add_camera_info(info)
        for result, stamp_ns, batches in zip(results, stamps_ns, odometry, strict=True):
            for _, batch in batches if values else ():
                localizer.add_transforms(batch)
            if has_depth:
                localizer.add_depth(DepthImage(stamp_ns, CAMERA_FRAME_ID, depth_m))
            localizer.get_camera_pose(stamp_ns, CAMERA_FRAME_ID, result.size)
            localization = localizer.locate(result, stamp_ns, CAMERA_FRAME_ID)
            yield StampedResult(result, 0, stamp_ns, CAMERA_FRAME_ID, depth_m, localization, None)

    def fuse() -> Iterator[object]:
        fusion = TrackFusion(FusionConfig())
        for index, (result, stamp_ns) in enumerate(zip(results, stamps_ns, strict=True)):
            yield fusion.update(SOURCES[index % 2], result, stamp_ns)

    located = list(locate(_WORLD))
    assert len(located[-1].localization.states) == track_count
    stages: dict[str, Callable[[], Iterator[object]]] = {
        'Off: no calibration': lambda: locate({}, has_calibration=False),
        'Bearings only': lambda: locate({}),
        'World frame, ground plane': lambda: locate(_WORLD),
        'World frame, depth': lambda: locate(_WORLD, has_depth=True),
        'Fusion': fuse,
    }
    for name in 'objects', 'detections_3d', 'obstacles':
        stages[f'Encoding `~/{name}`'] = lambda name=name: map(OUTPUT_TOPICS[name].encode, located)
    times_ms = measure_cpu_times(*stages.values()) / _RESULT_COUNT * 1000
    return {name: format_spread(rounds_ms, 2) for name, rounds_ms in zip(stages, times_ms, strict=True)}


def main() -> None:
    few, many = measure_stages(10), measure_stages(100)
    rows = [(name, few[name], many[name]) for name in few]
    print_table('Metric outputs and fusion, CPU ms per result', ['Stage', '10 tracks', '100 tracks'], rows)


if __name__ == '__main__':
    main()
