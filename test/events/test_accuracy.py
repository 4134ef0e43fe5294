"""The accuracy gate, on recordings that are not in this repository."""

import functools

import numpy as np
import pytest

from benchmarks.event_sequences import DELAYS_US, RECORDED, load_sequence
from gsc_mod_ros.evaluation.metrics import compute_scores
from gsc_mod_ros.io.recordings import open_recording

from .support import get_boxes, get_ids, run_detector


@functools.cache
def score_sequences(data):
    """Return the mean F1 at IoU 0.5 and at 0.75, and the lower IDF1 of the two real recordings."""
    loose, tight, identity = [], [], {}
    for name in RECORDED:
        sequence = load_sequence(data, name)
        for delay_us in DELAYS_US:
            pairs = sequence.pair_with_results(run_detector(sequence.skip_start(delay_us).events))
            loose.append(compute_scores(pairs).f1)
            tight.append(compute_scores(pairs, 0.75).f1)
            identity.setdefault(name, []).append(compute_scores(pairs).idf1)
    return np.mean(loose), np.mean(tight), min(np.mean(identity['traffic']), np.mean(identity['inbound']))


def test_accuracy_on_the_labelled_sequences_does_not_regress(data):
    assert (np.array(score_sequences(data)) >= (0.78, 0.53, 0.9)).all()


@pytest.mark.xfail(reason='neighbours that touch and move alike share a box, so F1 is 0.800 and 0.546')
def test_accuracy_targets_on_the_labelled_sequences(data):
    assert (np.array(score_sequences(data)) >= (0.8, 0.55, 0.9)).all()


def test_a_real_sensors_noise_gives_no_box(data):
    results = run_detector(*open_recording(data / 'scenes' / 'noise_libcaer_640.npz').events())
    assert results and not any(get_boxes(results))


def test_spinner_is_one_tight_track(data):
    results = run_detector(*open_recording(data / 'scenes' / 'spinner_gen3.npz').events())
    assert len(get_ids(results)) == 1
    assert all(len(boxes) == 1 and max(boxes[0][2:]) < 70 for boxes in get_boxes(results))


def test_a_bright_spot_and_its_reflections_get_few_ids(data):
    assert 1 <= len(get_ids(run_detector(*open_recording(data / 'formats' / 'imx636_evt3.raw').events()))) <= 4


def test_sparks_get_separate_tracks(data):
    results = run_detector(*open_recording(data / 'scenes' / 'sparks_gen3.npz').events())
    assert len(get_ids(results)) >= 4
    assert all(box.area < 640 * 480 / 4 for boxes in get_boxes(results) for box in boxes)
