"""Mean F1 of each group in the data directory's splits.json, by split. `--peers` adds peers without a tracker.

The validation split gives means only, so that nothing can be tuned to its sequences. A sequence `emulated/NAME` is
read from GSC_MOD_EMULATED/NAME, by default in the data directory, and is skipped if it is absent.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean

from benchmarks import event_peers
from benchmarks.common import Row, find_data_directory, pair_with_labels, print_table
from benchmarks.flow_peers import DIS, KNN, MOG2, FramePeer, PeerSetting, ReducedVideo, StampedBoxes
from benchmarks.flow_videos import read_frames
from gsc_mod_ros.core.tracks import Result, State, Status, Track
from gsc_mod_ros.evaluation.labels import Labels
from gsc_mod_ros.evaluation.metrics import compute_scores
from gsc_mod_ros.events import Events
from gsc_mod_ros.io.recordings import open_recording
from gsc_mod_ros.runtime.replay import Replay
from gsc_mod_ros.runtime.threads import use_threads

BLOBS = 'Blobs'

# Each peer has one setting for a group. `--search` prints the best of `SEARCH_GRIDS` on the tuning split.
PEER_SETTINGS = {
    'video-fixed': {KNN: PeerSetting(400, 3, 100), MOG2: PeerSetting(36, 3, 100), DIS: PeerSetting(1.5, 1, 400)},
    'video-moving': {KNN: PeerSetting(400, 3, 1600), MOG2: PeerSetting(36, 3, 1600), DIS: PeerSetting(3, 1, 1600)},
    'events-fixed': {BLOBS: PeerSetting(0.2, 3, 150)},
    'events-moving': {BLOBS: PeerSetting(0.3, 3, 1200)},
    'events-small': {BLOBS: PeerSetting(0.14, 1, 20)},
}
SEARCH_GRIDS = {
    KNN: ((200, 400, 800), (1, 3, 7), (100, 200, 400, 800, 1600)),
    MOG2: ((16, 36, 80), (1, 3, 7), (100, 200, 400, 800, 1600)),
    DIS: ((0.5, 1.5, 3, 5), (1, 7), (100, 200, 400, 800, 1600)),
    BLOBS: ((0.1, 0.14, 0.2, 0.3, 0.5), (1, 3), (10, 20, 40, 150, 300, 600, 1200)),
}

_WINDOW_US = 33_000
_SEARCH_FRAME_COUNT = 30  # The search scores at least this many evenly spaced frames of each sequence.

PeerFunction = Callable[[PeerSetting, int], Iterable[StampedBoxes]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('groups', nargs='*', default=list(PEER_SETTINGS), help='default: all')
    parser.add_argument('--split', choices=('tuning', 'validation'), help='default: both')
    parser.add_argument('--peers', action='store_true', help='score the peers too, which takes three times as long')
    parser.add_argument('--search', action='store_true', help="print each peer's best setting on the tuning split")
    arguments = parser.parse_args()
    use_threads(1)
    if find_data_directory() is None:
        print('\nThe scores by split need the labelled recordings (see GSC_MOD_DATA).')
    elif arguments.search:
        rows = (row for group_name in arguments.groups for row in search_peer_settings(group_name))
        print_table('Best setting of each peer', ('Group', 'Peer', 'Setting', 'Mean F1 on sampled frames'), rows)
    else:
        for group_name in arguments.groups:
            settings = PEER_SETTINGS[group_name] if arguments.peers else {}
            splits = [arguments.split] if arguments.split else ['tuning', 'validation']
            title = f'{group_name}: F1 at IoU {read_group(group_name)["iou"]}'
            rows = (row for split in splits for row in score_split(group_name, split, settings))
            print_table(title, ('Sequence', 'gsc_mod_ros', *settings), rows)


def read_group(group_name: str) -> dict:
    """Return the group's IoU threshold under 'iou', and its sequence names under each split's name."""
    return json.loads((find_data_directory() / 'splits.json').read_bytes())[group_name]


def find_sequences(names: Sequence[str]) -> dict[str, Path]:
    """Return the directories by name, without the emulated sequences that are absent."""
    data_directory = find_data_directory()
    parents = {'emulated': Path(os.environ.get('GSC_MOD_EMULATED', data_directory / 'emulated'))}
    directories = {}
    for name in names:
        kind, base_name = name.split('/')
        directory = parents.get(kind, data_directory / kind) / base_name
        if kind != 'emulated' or directory.is_dir():
            directories[name] = directory
    return directories


def score_split(group_name: str, split: str, settings: dict[str, PeerSetting]) -> Iterator[Row]:
    """Yield a row for each tuning sequence, then the split's mean. The columns are gsc_mod_ros and each peer."""
    group, rows = read_group(group_name), []
    for name, directory in find_sequences(group[split]).items():
        score = partial(compute_f1, Labels.read(directory), group['iou'])
        recording = open_recording(next(path for path in directory.iterdir() if path.stem in ('events', 'video')))
        scores = [score(stamped.result for stamped in Replay(recording).run())]
        for peer_name, detect_boxes in create_peers(directory, list(settings)):
            scores.append(score(convert_to_results(detect_boxes(settings[peer_name], 1))))
        rows.append(scores)
        if split == 'tuning':
            yield name, *scores
    absent_count = len(group[split]) - len(rows)
    note = f', without {absent_count} emulated ones (see GSC_MOD_EMULATED)' if absent_count else ''
    means = [f'{mean(column):.3f}' for column in zip(*rows, strict=True)] or ['not run'] * (1 + len(settings))
    yield f'**Mean of {len(rows)} {split} sequences**{note}', *means


def search_peer_settings(group_name: str) -> Iterator[Row]:
    """Yield for each peer the setting with the highest mean F1 on the tuning split."""
    group = read_group(group_name)
    scores = {
        name: {PeerSetting(*values): [] for values in product(*SEARCH_GRIDS[name])}
        for name in PEER_SETTINGS[group_name]
    }
    for directory in find_sequences(group['tuning']).values():
        labels = Labels.read(directory)
        stride = max((labels.info.last - labels.info.first) // _SEARCH_FRAME_COUNT, 1)
        truth = {number: rows for number, rows in labels.truth.items() if number % stride == 0}
        score = partial(compute_f1, dataclasses.replace(labels, truth=truth), group['iou'])
        for name, detect_boxes in create_peers(directory, list(scores)):
            for setting, sequence_scores in scores[name].items():
                sequence_scores.append(score(convert_to_results(detect_boxes(setting, stride))))
    for name, scores_by_setting in scores.items():
        best_f1, setting = max((mean(values), setting) for setting, values in scores_by_setting.items())
        yield group_name, name, setting, f'{best_f1:.3f}'


def create_peers(directory: Path, names: list[str]) -> Iterator[tuple[str, PeerFunction]]:
    """Yield each peer's name, and its function from a setting and a frame stride to the boxes in `directory`."""
    if names == [BLOBS]:
        events = Events.concatenate(list(open_recording(directory / 'events.npz').events()))
        yield BLOBS, partial(detect_event_blobs, events, Labels.read(directory))
    elif names:
        video = ReducedVideo(read_frames(directory))
        for name in names:
            yield name, FramePeer(name, video).detect_boxes


def detect_event_blobs(events: Events, labels: Labels, setting: PeerSetting, stride: int) -> Iterator[StampedBoxes]:
    """Yield the blobs of the window that ends at each scored frame whose number is a multiple of `stride`."""
    info = labels.info
    for number in range(info.first, info.last + 1):
        stamp_us = round((info.t0 + (number - 1) / info.fps) * 1e6)
        window = events[slice(*events.t.searchsorted([stamp_us - _WINDOW_US, stamp_us]))]
        yield stamp_us, [] if number % stride else event_peers.find_blobs(window, *setting)


def convert_to_results(steps: Iterable[StampedBoxes]) -> Iterator[Result]:
    """Yield results whose boxes have id -1, which means no identity."""
    for stamp_us, boxes in steps:
        yield Result(
            stamp_us, Status.OK, tuple(Track(-1, box, (0, 0), 1, 0, State.MOVING, ()) for box in boxes), (0, 0)
        )


def compute_f1(labels: Labels, iou_threshold: float, results: Iterable[Result]) -> float:
    return compute_scores(pair_with_labels(labels, results), iou_threshold).f1


if __name__ == '__main__':
    main()
