"""Accuracy on labelled video. The minimums are slightly below the measured scores, which vary with OpenCV's build."""

import pytest

from benchmarks.common import pair_with_labels
from benchmarks.flow_videos import read_frames, run_detector
from gsc_mod_ros.evaluation.metrics import compute_scores


@pytest.mark.parametrize(
    ('name', 'minimums'),
    [
        ('pets09-s2l1', {'f1': 0.83, 'idf1': 0.62}),
        ('tud-campus', {'f1': 0.62, 'idf1': 0.42}),
        ('cdnet-highway', {'f1': 0.84}),
        ('cdnet-fall', {'f1': 0.62}),
        ('sbi-highway1', {'f1': 0.45}),
        ('davis-car-shadow', {'f1': 0.9}),
        ('davis-dog', {'f1': 0.9}),
    ],
)
def test_scores_reach_minimums(data, name, minimums):
    directory = data / 'video' / name
    scores = compute_scores(pair_with_labels(directory, run_detector(read_frames(directory))))
    for metric, minimum in minimums.items():
        assert getattr(scores, metric) >= minimum, metric
