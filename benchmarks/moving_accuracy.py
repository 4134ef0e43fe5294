"""The event detector on a camera that moves: its recall, and its false alarms."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import Row, find_data_directory, print_table
from benchmarks.event_sequences import DELAYS_US, run_detector
from gsc_mod_ros.core.tracks import Status
from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.events import EventDetector, Events
from gsc_mod_ros.io.recordings import open_recording
from gsc_mod_ros.runtime.threads import use_threads
from gsc_mod_ros.simulation.scenes import CameraTrajectory, Scene, make_scene

SEED = 300  # Nothing was tuned on this seed's textures.
SCENES = 'road', 'cross_traffic', 'sliding'
CAMERAS = {
    'shake': CameraTrajectory(shake=3),
    'pan': CameraTrajectory(pan=(30, 8)),
    'pan, shake and roll': CameraTrajectory(pan=(-20, 0), shake=2, roll=0.04),
}


def main() -> None:
    use_threads(1)
    data = find_data_directory()
    print_table('Events, generated scenes: F1 at IoU 0.5', ('Scene', 'still', *CAMERAS), _score_generated())
    print_table(
        'Events, only the camera moves', ('Input', 'Results', 'With a box', 'Not understood'), _score_empty(data)
    )
    if data:
        print_table('Events, per-event labels', ('Recording', 'Precision', 'Recall', 'F1'), _score_domel(data))


def _score_generated() -> Iterator[Row]:
    scores = []
    for name in SCENES:
        scenes = [
            make_scene(name, seed=SEED, camera=camera, duration_s=2)
            for camera in (CameraTrajectory(), *CAMERAS.values())
        ]
        scores.append([score_scene(scene, run_detector(_render_events(scene))).f1 for scene in scenes])
        yield name, *scores[-1]
    means = np.mean(scores, axis=0)
    yield 'Mean', *means
    yield 'Fraction kept', *(f'{fraction:.0%}' for fraction in means / means[0])


def _score_empty(data: Path | None) -> Iterator[Row]:
    scene = make_scene('camera_only', seed=SEED, duration_s=1.5)
    cameras = CAMERAS | {'slow pan': CameraTrajectory(pan=(-10, 2)), 'fast pan': CameraTrajectory(pan=(-150, 0))}
    for name, camera in cameras.items():
        yield name, *_count_false_alarms(_render_events(dataclasses.replace(scene, camera=camera)))
    if data:
        yield 'slider_depth', *_count_false_alarms(_read_events(data / 'formats' / 'slider_depth.txt'))
        yield (
            'hand-held, over a board of tags',
            *_count_false_alarms(_read_events(data / 'formats' / 'libcaer_cmp_mcap')),
        )


def _count_false_alarms(events: Events) -> Row:
    results = run_detector(events)
    fractions = np.mean([(bool(r.tracks), r.status == Status.CAMERA_MOTION_NOT_UNDERSTOOD) for r in results], axis=0)
    return len(results), *(f'{fraction:.0%}' for fraction in fractions)


def _score_domel(data: Path) -> Iterator[Row]:
    for name in 'domel_seq02', 'domel_seq04':
        path = data / 'scenes' / f'{name}.npz'
        events, labelled = _read_events(path), np.load(path)['label'] > 0
        starts = events.t.searchsorted(DELAYS_US)
        yield name, *np.mean([_score_labels(events[start:], labelled[start:]) for start in starts], axis=0)


def _score_labels(events: Events, labelled: np.ndarray) -> tuple[float, float, float]:
    """Return the precision, recall and F1 of the events that get a track id."""
    detector = EventDetector(label_events=True)
    detector.update(events)
    detector.flush()
    inside = detector.pop_labels() > 0
    hits, found, true = (inside & labelled).sum(), inside.sum(), labelled.sum()
    return hits / max(found, 1), hits / true, 2 * hits / (found + true)


def _render_events(scene: Scene) -> Events:
    return Events.concatenate(list(scene.render_events()))


def _read_events(path: Path) -> Events:
    return Events.concatenate(list(open_recording(path).events()))


if __name__ == '__main__':
    main()
