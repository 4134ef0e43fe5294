"""The event detector's speed on a camera that moves."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from benchmarks.common import Row, format_spread, measure_cpu_times, print_table
from benchmarks.event_sequences import process_chunks
from benchmarks.moving_accuracy import SEED
from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.runtime.memory import keep_freed_memory
from gsc_mod_ros.runtime.threads import use_threads
from gsc_mod_ros.simulation.scenes import CameraTrajectory, make_scene


def main() -> None:
    use_threads(1)
    keep_freed_memory()  # As the nodes and `gsc-mod detect` do.
    print_table('Events, a moving camera at VGA', ('Camera', 'Mev/s', 'F1', 'Times real time'), _measure_speed())


def _measure_speed() -> Iterator[Row]:
    for name, camera in {'shake': CameraTrajectory(shake=6), 'pan': CameraTrajectory(pan=(60, 16))}.items():
        scene = make_scene('road', (640, 480), seed=SEED, camera=camera, duration_s=1.2)
        chunks = list(scene.render_events())
        f1, cpu_s = score_scene(scene, process_chunks(chunks)).f1, measure_cpu_times(partial(process_chunks, chunks))
        yield name, sum(map(len, chunks)) / scene.duration_s / 1e6, f1, format_spread(scene.duration_s / cpu_s, 1)


if __name__ == '__main__':
    main()
