"""What each mechanism of the event detector is worth: its accuracy with that mechanism disabled."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.common import Row, find_data_directory, print_table
from benchmarks.event_sequences import (
    RECORDED,
    EventSequence,
    emulate_sequence,
    generate_sequence,
    load_sequence,
    run_detector,
)
from gsc_mod_ros.evaluation.metrics import compute_scores
from gsc_mod_ros.events import (
    block_matching,
    clustering,
    evidence,
    flicker,
    flow_regions,
    foreground,
    innovation,
    look_back,
    moving_camera,
    partition,
    precipitation,
    time_surface,
)
from gsc_mod_ros.runtime.threads import use_threads
from gsc_mod_ros.simulation.scenes import CameraTrajectory

FIXED_ABLATIONS = {
    'All mechanisms': contextlib.nullcontext(),
    'No spectral cut': patch.object(partition.Partitioner, 'split_clusters', lambda *_: None),
    'No merging': patch.object(partition.Partitioner, 'merge_clusters', lambda *_: []),
    'No persistence test': patch.multiple(evidence, _TIME_GAIN=0, _TRAVEL_GAIN=0, _FULL_PERSISTENCE=1e-9),
    'No salience': patch.multiple(evidence, _MIN_SALIENCE=0, measure_neighbour_weight=lambda *_: 1e9),
    'No motion in the assignment': patch.object(block_matching, '_MOTION_WEIGHT', 0.0),
    'No occlusion handling': patch.object(clustering, '_OCCLUDED_NOISE_FACTOR', 1.0),
    'No samples from earlier windows': patch.object(look_back, '_MEMORY_S', 1e-6),
    'No shortened look-back': patch.object(look_back, '_CROSSING_SIGMAS', 1e9),
    'No clutter map': patch.object(foreground, '_MAX_CLUTTER_RATIO', 0.0),
    'No test over recent windows': patch.object(foreground, '_RECENT_DECAY', 0.0),
    'No wide test': patch.object(foreground, '_WIDE_FACTOR', 1e3),
    'No precipitation filter': patch.object(precipitation, '_MIN_COUNT', 1e9),
    'No flicker filter': patch.object(flicker, 'remove_flicker', lambda *arguments: len(arguments[4])),
}
MOVING_ABLATIONS = {
    'All mechanisms': contextlib.nullcontext(),
    'No camera compensation': patch.object(moving_camera, '_MOTION_COVERAGE', 2.0),
    'No innovation in the score': patch.object(innovation.InnovationScorer, '_average_innovations', lambda *_: 1),
    'No clutter map': patch.object(innovation, '_CLUTTER_S', np.inf),
    'No sampling by contrast': patch.object(time_surface.TimeSurface, 'select_samples', lambda _: None),
    'No box fit to the pixels': patch.object(flow_regions, '_PIXEL_SIGMAS', 0.01),
    'No halo test': patch.object(innovation, '_HALO_FRACTION', 0.0),
    'No parting at valleys': patch.object(flow_regions, '_MIN_SADDLE', 0.0),
    'No parting by steady tracks': patch.object(flow_regions, '_STEADY_SCORE', np.inf),
    'No slow shrinking': patch.object(flow_regions, '_SHRINK_RATE', 1.0),
    'No lower threshold in tracks': patch.object(flow_regions, '_MIN_TRACKED_SCORE', flow_regions._MIN_SCORE),
}
VIDEOS = 'car-shadow', 'camel', 'dog', 'bmx-trees', 'drift-straight'
Columns = dict[str, tuple[list[EventSequence], float]]  # The sequences of each column, and their IoU threshold.


def main() -> None:
    use_threads(1)
    if data := find_data_directory():
        for title, ablations, columns in (
            ('fixed', FIXED_ABLATIONS, _load_fixed_columns(data)),
            ('moving', MOVING_ABLATIONS, _load_moving_columns(data)),
        ):
            print_table(f'Events, ablations on a {title} camera: F1', ('Method', *columns), _score(ablations, columns))


def _load_fixed_columns(data: Path) -> Columns:
    drones = [load_sequence(data, f'evuav-{name}') for name in ('trees', 'noise', 'several')]
    return {
        'Five sequences': ([load_sequence(data, name) for name in RECORDED], 0.5),
        'Three drones': (drones, 0.3),
        **{
            name: ([load_sequence(data, f'events-{name}', 'stress-scenes')], 0.3)
            for name in ('approach', 'noise', 'snow', 'flicker')
        },
    }


def _load_moving_columns(data: Path) -> Columns:
    clips = [emulate_sequence(data, f'davis-{name}', 1, 40, 0.4, 0.5) for name in VIDEOS]
    cameras = CameraTrajectory(shake=3), CameraTrajectory(pan=(30, 8))
    scenes = [generate_sequence('road', size=(240, 180), camera=camera, duration_s=2) for camera in cameras]
    return {
        'Five videos': (clips, 0.5),
        'Vibration': ([emulate_sequence(data, 'cdnet-traffic', 950, 1100, 1.0, 0.5)], 0.5),
        'eed-ball': ([load_sequence(data, 'eed-ball')], 0.5),
        'Generated traffic': (scenes, 0.5),
    }


def _score(ablations: dict[str, contextlib.AbstractContextManager], columns: Columns) -> Iterator[Row]:
    for name, ablation in ablations.items():
        with ablation:
            scores = [
                np.mean(
                    [compute_scores(each.pair_with_results(run_detector(each.events)), iou).f1 for each in sequences]
                )
                for sequences, iou in columns.values()
            ]
        yield name, *scores


if __name__ == '__main__':
    main()
