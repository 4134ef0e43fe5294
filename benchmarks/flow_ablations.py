"""The flow detector's mean F1 on the tuning split without each of its mechanisms.

Arguments select the rows whose name contains one of them: `python -m benchmarks.flow_ablations pre-filter`.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from statistics import mean
from unittest.mock import patch

import numpy as np

from benchmarks.common import find_data_directory, print_table
from benchmarks.flow_videos import LabelledVideo, load_video, run_detector
from benchmarks.splits import read_group
from gsc_mod_ros.kernels.patch_flow import refine_shifts
from gsc_mod_ros.runtime.threads import use_threads

GROUP_NAMES = 'video-fixed', 'video-moving'
MIN_CHANGE = 0.02  # The change in a sequence's F1 from which it counts as lower or higher.

Ablation = Mapping[str, object] | AbstractContextManager
"""Parameter values by dotted name, or a `unittest.mock` patch."""

_BACKGROUND, _EVIDENCE, _SOURCE = (f'gsc_mod_ros.flow.frames.{name}' for name in ('background', 'evidence', 'source'))
_SCORING, _SILHOUETTES = 'gsc_mod_ros.kernels.scoring', 'gsc_mod_ros.flow.silhouettes'
_RESIDUAL_FLOW = 'gsc_mod_ros.motion.residual_flow'
_ANALYZER = 'gsc_mod_ros.motion.analyzer'


def _refine_without_weights(*arguments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offsets, weights = refine_shifts(*arguments)
    return offsets, np.ones_like(weights)


ABLATIONS: dict[str, Ablation] = {
    'Ego-motion compensation': {'camera.compensate': False},
    'Parallax subtraction': patch(f'{_RESIDUAL_FLOW}._BORDER_FRACTION', 2.0),
    'Flow weighted by photometric error': patch(f'{_ANALYZER}.refine_shifts', _refine_without_weights),
    'Flow averaged along trajectories': patch(f'{_RESIDUAL_FLOW}._compute_rate', lambda *_: 1.0),
    'Flow threshold from the local peak': patch(f'{_RESIDUAL_FLOW}._PEAK_FRACTION', 0.0),
    'Flow as pixel evidence': patch(f'{_EVIDENCE}._FLOW_WEIGHT', 0.0),
    'Weighting by false-alarm rate': patch(f'{_EVIDENCE}._CHANCE_RATE', 0.011),
    'Frame difference as pixel evidence': patch(f'{_EVIDENCE}._STILL_ODDS', 0.0),
    'Per-pixel variance': {'background.noise_factor': 0},
    'Threshold scaled to image contrast': patch(f'{_BACKGROUND}._NOMINAL_GRADIENT', 1e-6),
    'Local illumination gain': patch(f'{_BACKGROUND}._GAIN_PRIOR', 1e9),
    'Shadow tolerance': patch(f'{_BACKGROUND}._SHADOW_FRACTION', 0.0),
    'Attachments kept out of the background': patch(f'{_SOURCE}._SOLID_COUNT', 16),
    'Skipping of repeated frames': patch(f'{_SOURCE}._MAX_REPEAT_S', 0.0),
    'Silhouette splitting': patch.multiple(_SILHOUETTES, _ROW_NECK=0, _COLUMN_NECK=0),
    'Silhouette trimming': patch.multiple(_SILHOUETTES, _ROW_THIN=0, _COLUMN_THIN=0),
    'Precipitation filter': patch(f'{_SILHOUETTES}._MAX_SMALL_COUNT', math.inf),
    'Smart pre-filter': {'prefilter.mode': 'brute_force'},
    'Noise density': patch(f'{_SCORING}._NOISE_DENSITY', 0.0),
    'Discount of incoherent flow': patch(f'{_SCORING}._ARTICULATED_SPREAD_PX_S', 1e-6),
    'Discount of flat shapes': patch(f'{_SCORING}._MAX_FLATNESS', math.inf),
    'Clutter map': patch(f'{_SCORING}.MAX_CLUTTER_MASS', 0.0),
    'Clutter from larger clusters': patch.multiple(_SCORING, _NEIGHBOUR_FRACTION=0, _GLOBAL_FRACTION=0),
    'Ghost test': patch(f'{_BACKGROUND}.BackgroundModel.measure_edge_ratio', lambda *_: math.e),
    'Oscillation test': patch('gsc_mod_ros.flow.config._OSCILLATION_FRACTION', 1e9),
    'Occlusion handling': patch('gsc_mod_ros.tracking.association._MIN_SHARE', math.inf),
    'Smoothing': {'tracking.position_weight': 1, 'tracking.size_weight': 1},
}


def main() -> None:
    use_threads(1)
    if find_data_directory() is None:
        print('\nThe ablations need the labelled recordings (see GSC_MOD_DATA).')
        return
    patterns = sys.argv[1:] or ['']
    ablations = {'Nothing': {}} | {
        name: ABLATIONS[name] for name in ABLATIONS if any(text in name for text in patterns)
    }
    scores = {name: {group_name: [] for group_name in GROUP_NAMES} for name in ablations}
    for group_name in GROUP_NAMES:
        for sequence_name in read_group(group_name)['tuning']:
            video = load_video(sequence_name.removeprefix('video/'))
            for name, ablation in ablations.items():
                scores[name][group_name].append(compute_ablated_f1(video, ablation))
    rows = []
    for name, groups in scores.items():
        pairs = (pair for key in GROUP_NAMES for pair in zip(groups[key], scores['Nothing'][key], strict=True))
        changes = [ablated - complete for ablated, complete in pairs]
        counts = (sum(sign * change >= MIN_CHANGE for change in changes) for sign in (-1, 1))
        rows.append((name, *(f'{mean(values):.3f}' for values in groups.values()), *counts))
    header = 'Removed', *GROUP_NAMES, f'Sequences lower by {MIN_CHANGE}', f'Higher by {MIN_CHANGE}'
    print_table('Frames, ablations: mean F1 on the tuning split', header, rows)


def compute_ablated_f1(video: LabelledVideo, ablation: Ablation) -> float:
    parameters, context = (ablation, nullcontext()) if isinstance(ablation, Mapping) else ({}, ablation)
    with context:
        return video.score_results(run_detector(video.frames, parameters)).f1


if __name__ == '__main__':
    main()
