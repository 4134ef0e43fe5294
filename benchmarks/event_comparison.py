"""The event detector beside its peers. `--search [PEER...]` finds each peer's best single setting."""

from __future__ import annotations

import itertools
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks import event_peers as peers
from benchmarks.common import Row, find_data_directory, format_spread, print_table
from benchmarks.event_sequences import WINDOW_US, EventSequence, load_standard_sequences, split_windows
from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.tracks import Result, State, Status, Track
from gsc_mod_ros.evaluation.metrics import compute_scores
from gsc_mod_ros.events import EventDetector, Events
from gsc_mod_ros.runtime.threads import use_threads

FRAME_COUNT = 10  # in each sequence, since the slowest peers take most of a second for one window

# The values that are searched. The first of each is the best.
SETTINGS: dict[str, tuple[Callable[..., Any], dict[str, tuple[float, ...]]]] = {
    "The paper's recipe": (peers.run_recipe, {}),
    'The recipe, denoised': (peers.run_recipe, {'density': (0.25, 0.15), 'neighbours': (30, 10)}),
    'DBSCAN': (peers.run_dbscan, {'radius': (3, 2, 4), 'neighbours': (4, 2, 7, 12), 'min_size': (120, 60, 200)}),
    'Mean shift': (
        peers.run_mean_shift,
        {'density': (0.35, 0.25, 0.45), 'bandwidth': (25, 18, 35), 'min_size': (50, 20, 90)},
    ),
    'GMM': (peers.run_gmm, {'density': (0.25, 0.15, 0.35), 'samples': (100, 50, 400)}),
    'Blobs': (
        peers.find_blobs,
        {'density': (0.2, 0.1, 0.15, 0.25), 'closing': (3, 1, 5, 9), 'min_size': (150, 50, 100, 250)},
    ),
    'dv-processing': (peers.track_with_dv_processing, {'bandwidth': (25, 18, 40, 60), 'min_size': (100, 300)}),
}


class TimedResults(NamedTuple):
    """A method's results on one sequence, and its CPU time in s for each window."""

    results: list[Result]
    times_s: list[float]


def get_best_peer(name: str) -> partial[Any]:
    """Return the peer with its best setting."""
    peer, grid = SETTINGS[name]
    return partial(peer, **{option: values[0] for option, values in grid.items()})


def run_own_detector(sequence: EventSequence) -> TimedResults:
    detector, timed = EventDetector(), TimedResults([], [])
    for _, window in split_windows(sequence.events):
        start_s = time.process_time()
        timed.results.extend(detector.update(window))
        timed.times_s.append(time.process_time() - start_s)
    return timed


def run_peer(peer: partial[Any], sequence: EventSequence) -> TimedResults:
    """Run a tracker on the whole sequence, or any other peer on the window that ends at each scored frame."""
    events, timed = sequence.events, TimedResults([], [])
    if peer.func is peers.track_with_dv_processing:
        windows = peer(events)
    else:
        stamps_us = [stamp_us for stamp_us, _ in sequence.select_frames(FRAME_COUNT)]
        windows = (_time_window(peer, events, stamp_us) for stamp_us in stamps_us)
    for stamp_us, boxes, cpu_s in windows:
        tracks = tuple(Track(index, box, (0, 0), 1, 0, State.MOVING, ()) for index, box in enumerate(boxes))
        timed.results.append(Result(stamp_us, Status.OK, tracks, (events.width, events.height)))
        timed.times_s.append(cpu_s)
    return timed


def score_method(method: Callable[[EventSequence], TimedResults], sequences: list[EventSequence]) -> Row:
    """Return F1 on each sequence, its mean, its mean at IoU 0.75, and the CPU time of a window in ms."""
    scores, times_s = [], []
    for sequence in sequences:
        timed = method(sequence)
        pairs = []
        for stamp_us, frame in sequence.select_frames(FRAME_COUNT):
            pairs += frame.pair_with_results(r for r in timed.results if abs(r.stamp_us - stamp_us) <= 2 * WINDOW_US)
        scores.append([compute_scores(pairs, iou).f1 for iou in (0.5, 0.75)])
        times_s += timed.times_s[:: max(len(timed.times_s) // FRAME_COUNT, 1)][-FRAME_COUNT:]
    return *np.array(scores)[:, 0], *np.mean(scores, axis=0), format_spread(1e3 * np.array(times_s), 1)


def search_settings(names: Sequence[str]) -> None:
    """Print the best setting of each named peer. The search is on the reported frames, which favours the peers."""
    sequences = load_standard_sequences(find_data_directory())
    for name in names:
        peer, grid = SETTINGS[name]
        candidates = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        means = [score_method(partial(run_peer, partial(peer, **setting)), sequences)[-3] for setting in candidates]
        print(f'{name}: {max(means):.3f} with {candidates[np.argmax(means)]}', flush=True)


def print_comparison() -> None:
    sequences = load_standard_sequences(find_data_directory())
    methods = {'gsc_mod_ros': run_own_detector} | {name: partial(run_peer, get_best_peer(name)) for name in SETTINGS}
    print_table(
        f'Events, peers: F1 at IoU 0.5 on {FRAME_COUNT} frames of each sequence',
        ('Method', *(sequence.name for sequence in sequences), 'Mean', 'Mean at 0.75', 'CPU ms per window'),
        ((name, *score_method(method, sequences)) for name, method in methods.items()),
    )


def _time_window(peer: peers.Peer, events: Events, end_us: int) -> tuple[int, list[Box], float]:
    window, start_s = events[slice(*events.t.searchsorted([end_us - WINDOW_US, end_us]))], time.process_time()
    return end_us, peer(window), time.process_time() - start_s


if __name__ == '__main__':
    use_threads(1)
    if sys.argv[1:2] == ['--search']:
        search_settings(sys.argv[2:] or list(SETTINGS))
    else:
        print_comparison()
