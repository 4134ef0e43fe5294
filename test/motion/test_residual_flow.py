import cv2
import numpy as np
import pytest

from gsc_mod_ros.kernels.parallax import reconstruct_by_dilation
from gsc_mod_ros.kernels.residual_flow import compute_significance
from gsc_mod_ros.motion import EgoMotion, SegmenterSettings
from gsc_mod_ros.motion.residual_flow import ResidualFlowSegmenter

SHAPE = 30, 40
OBJECT_CELLS = np.s_[10:16, 15:25]


def run_segmenter(offset_sequence, homography=None):
    """Return which cells move after the steps of `offset_sequence`."""
    segmenter, weights = ResidualFlowSegmenter(SHAPE), np.ones(SHAPE, np.float32)
    for offsets in offset_sequence:
        flow = segmenter.update(offsets, weights, EgoMotion(homography, 0.05), 1 / 30, SegmenterSettings())
    return flow.significance > 1


def make_object_offsets(dx):
    offsets = np.zeros((*SHAPE, 2), np.float32)
    offsets[OBJECT_CELLS][..., 0] = dx
    return offsets


@pytest.mark.parametrize('seed', range(3))
def test_reconstruction_equals_iterated_dilation(seed):
    random = np.random.default_rng(seed)
    mask = random.random((9, 12, 4), np.float32)
    marker = mask * (random.random(mask.shape) < 0.05)
    expected = marker.copy()
    for _ in range(mask[..., 0].size):
        padded = np.pad(expected, ((1, 1), (1, 1), (0, 0)))
        neighbours = [expected, padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
        expected = np.minimum(np.max(neighbours, axis=0), mask)
    reconstruct_by_dilation(marker, mask, 50)
    assert np.array_equal(marker, expected)


def test_significance_is_relative_to_the_local_peak():
    speeds = np.random.default_rng(0).random(SHAPE, np.float32) ** 20
    expected = speeds / np.maximum(0.5 * cv2.dilate(speeds, np.ones((9, 9))), 0.3)
    assert np.allclose(compute_significance(speeds, 0.5, 0.3), expected)


def test_steady_motion_is_significant_and_oscillation_is_not():
    steady = [make_object_offsets(0.4)] * 10
    assert np.array_equal(run_segmenter(steady), steady[0].any(axis=2))
    assert not run_segmenter([make_object_offsets(0.4), make_object_offsets(-0.4)] * 5).any()


def test_object_that_stops_leaves_no_trail():
    assert not run_segmenter([make_object_offsets(2)] * 5 + [make_object_offsets(0)]).any()


def test_parallax_of_the_ground_is_removed_on_a_moving_camera():
    offsets = make_object_offsets(2)
    offsets[..., 0] += np.linspace(0, 1, SHAPE[0])[:, None]
    assert run_segmenter([offsets] * 3)[20:].all()
    assert np.array_equal(run_segmenter([offsets] * 3, np.eye(3)), make_object_offsets(2).any(axis=2))
