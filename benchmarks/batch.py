"""`gsc-mod batch`: the speed-up of two jobs, peak memory against the number of inputs, and the cost of a task."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import format_spread, print_table
from benchmarks.interfaces import measure_command
from gsc_mod_ros.io.writers import open_video_writer
from gsc_mod_ros.simulation.scenes import make_scene

INPUT_COUNT, DURATION_S, REPEAT_COUNT = 40, 4, 3
_FPS = 30


def write_inputs(directory: Path) -> list[str]:
    """Write one QVGA video and link it under `INPUT_COUNT` names."""
    with open_video_writer(directory / 'source.mp4', _FPS) as write_frame:
        for _, frame in make_scene('road', duration_s=DURATION_S).render_frames(_FPS):
            write_frame(frame)
    for index in range(INPUT_COUNT):
        os.link(directory / 'source.mp4', directory / f'{index}.mp4')
    return [str(directory / f'{index}.mp4') for index in range(INPUT_COUNT)]


def measure_batch(inputs: list[str], output_directory: Path, *options: str) -> tuple[float, float]:
    """Return the wall time in s, and the peak memory of the largest process in MB."""
    shutil.rmtree(output_directory, ignore_errors=True)
    start_s = time.perf_counter()
    _, peak_mb = measure_command(
        'batch', *inputs, '--output-directory', str(output_directory), '--line', '160,0,160,240', *options
    )
    return time.perf_counter() - start_s, peak_mb


def measure_cluster(inputs: list[str], output_directory: Path) -> tuple[float, float]:
    """Return the wall time on two Dask workers, and the scheduler's CPU time for each task, in s."""
    from distributed import LocalCluster

    loopback = {'host': '127.0.0.1', 'dashboard_address': None, 'worker_dashboard_address': '127.0.0.1:0'}
    scheduler_options = {'dashboard': False, 'dashboard_address': '127.0.0.1:0'}
    with LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler_options, **loopback) as cluster:
        start_s = time.process_time()
        wall_s, _ = measure_batch(inputs, output_directory, '--scheduler', cluster.scheduler_address)
        return wall_s, (time.process_time() - start_s) / len(inputs)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        inputs, output_directory = write_inputs(Path(directory)), Path(directory, 'out')
        runs = [[measure_batch(inputs, output_directory, '--jobs', jobs) for jobs in '12'] for _ in range(REPEAT_COUNT)]
        _, small_peak_mb = measure_batch(inputs[:4], output_directory, '--jobs', '2')
        cluster_s, scheduler_s = measure_cluster(inputs, output_directory)
    (serial_s, parallel_s), (_, parallel_peak_mb) = np.transpose(runs)
    rows = [
        ('One job, s for each input', format_spread(serial_s / INPUT_COUNT, 2)),
        ('Speed-up of two jobs', format_spread(serial_s / parallel_s, 2)),
        ('Speed-up of two Dask workers, one run', np.median(serial_s) / cluster_s),
        ('Dask scheduler, CPU ms for each input', 1e3 * scheduler_s),
        ('Largest process with 4 inputs, MB', round(small_peak_mb)),
        (f'Largest process with {INPUT_COUNT} inputs, MB', round(parallel_peak_mb.max())),
    ]
    print_table(f'Batch of {INPUT_COUNT} QVGA videos of {DURATION_S} s', ['', 'Value'], rows)


if __name__ == '__main__':
    main()
