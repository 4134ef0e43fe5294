"""The flow detector on frames and on sparse flow from outside. `--peers` adds peers whose boxes Norfair tracks."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import chain
from statistics import mean

from benchmarks.common import find_data_directory, print_table
from benchmarks.flow_peers import DIS, KNN, MOG2, FramePeer, PeerSetting, ReducedVideo
from benchmarks.flow_videos import VGA, LabelledVideo, compute_sparse_flow, load_video, render_video, run_detector
from benchmarks.stock_tracker import track_with_norfair
from gsc_mod_ros.evaluation.metrics import Scores
from gsc_mod_ros.runtime.threads import use_threads
from gsc_mod_ros.simulation.scenes import make_scene

RECORDED_NAMES = 'pets09-s2l1', 'tud-campus', 'cdnet-highway', 'cdnet-fall'
GENERATED_NAMES = 'road', 'cross_traffic', 'fisheye', 'many'

# Each peer's setting, and the number of frames after which Norfair confirms a track.
PEERS = {
    MOG2: (PeerSetting(36, 3, 100), 12),
    KNN: (PeerSetting(200, 3, 100), 3),
    DIS: (PeerSetting(1.5, 1, 100), 3),
}


def main(has_peers: bool) -> None:
    use_threads(1)
    if find_data_directory():
        names, videos = RECORDED_NAMES, map(load_video, RECORDED_NAMES)
    else:
        names, videos = GENERATED_NAMES, (render_video(name, make_scene(name, VGA, seed=7)) for name in GENERATED_NAMES)
    columns = [dict(chain(score_detector(video), score_peers(video) if has_peers else ())) for video in videos]
    rows = []
    for method, first_scores in columns[0].items():
        f1_scores = [column[method].f1 for column in columns]
        rows.append((method, *f1_scores, mean(f1_scores), first_scores.idf1))
    print_table('Frames: F1 at IoU 0.5', ('Method', *names, 'Mean', f'IDF1 on {names[0]}'), rows)


def score_detector(video: LabelledVideo) -> Iterator[tuple[str, Scores]]:
    yield 'gsc_mod_ros', video.score_results(run_detector(video.frames))
    fields = list(compute_sparse_flow(video))
    yield 'gsc_mod_ros on sparse flow', video.score_results(run_detector(fields))
    yield 'The same without temporal vectors', video.score_results(run_detector(fields, {'temporal.carry_s': 0}))


def score_peers(video: LabelledVideo) -> Iterator[tuple[str, Scores]]:
    reduced_video = ReducedVideo(video.frames)
    for name, (setting, delay) in PEERS.items():
        boxes = FramePeer(name, reduced_video).detect_boxes(setting)
        yield (
            f'{name}, Norfair',
            video.score_results(track_with_norfair(boxes, video.size, delay=delay, memory=max(8, delay + 2))),
        )


if __name__ == '__main__':
    main('--peers' in sys.argv)
