"""Each stage of the method for a moving camera on its own."""

import cv2
import numpy as np
import pytest
import scipy.ndimage

from gsc_mod_ros.events.flow_regions import RegionDetector
from gsc_mod_ros.events.innovation import InnovationScorer
from gsc_mod_ros.events.time_surface import TimeSurface
from gsc_mod_ros.kernels.event_regions import average_products, flood_basins
from gsc_mod_ros.motion import ResidualFlow
from gsc_mod_ros.tracking import Tracker, TrackerSettings

SHAPE, FLOW_SHAPE = (80, 120), (20, 30)
STEP_S = 0.033
PAN = np.array([[1.0, 0, 3], [0, 1, 0], [0, 0, 1]])


def make_surface(seed):
    return cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 6, SHAPE).astype(np.float32), (0, 0), 1)


def score_step(scorer, current, previous, flow_cells=np.s_[:, :]):
    """Return the scores of one step of `PAN`, with residual flow to the right in `flow_cells`."""
    significance, velocity = np.full(FLOW_SHAPE, 0.1, np.float32), np.zeros((*FLOW_SHAPE, 2), np.float32)
    significance[flow_cells], velocity[flow_cells] = 2, (2 / STEP_S, 0)
    noise = np.random.default_rng(0).normal(0, 0.1, SHAPE).astype(np.float32)
    flow = ResidualFlow(velocity, significance)
    return scorer.score_cells((current + noise, previous), PAN, flow, np.ones(FLOW_SHAPE, bool), STEP_S)


def flood(scores, velocities=(1, 0), owners=0):
    scores = np.float32(scores)
    order = np.argsort(-scores, axis=None, kind='stable')[: np.count_nonzero(scores)]
    velocities = np.broadcast_to(np.float32(velocities), (scores.size, 2)).copy()
    owners = np.broadcast_to(np.int32(owners), scores.size).copy()
    return flood_basins(order, scores.ravel(), velocities, owners, scores.shape[-1], 0.4, 5).reshape(scores.shape)


def test_cell_products_equal_those_of_numpy():
    first, second = make_surface(0), make_surface(1)
    expected = (first * second).reshape(20, 4, 30, 4).mean(axis=(1, 3))
    assert average_products(first, second) == pytest.approx(expected, abs=1e-4)


def test_faint_and_bold_scenery_get_like_contrast_and_a_plain_part_gets_no_samples():
    surface = TimeSurface(SHAPE)
    surface.add_polarities(make_surface(0) * np.repeat(np.float32([0, 1, 10]), (32, 44, 44)), STEP_S)
    image = surface.render_image()
    assert image[:, 40:68].std() == pytest.approx(image[:, 84:].std(), rel=0.2)
    samples = surface.select_samples()
    assert not samples[:, :7].any() and samples[1::2, 11::2].mean() > 230


@pytest.mark.parametrize('gain', [1, 0.3, -1])
def test_scenery_has_no_high_score_when_the_camera_changes_speed_or_reverses(gain):
    previous = make_surface(0)
    motion = score_step(InnovationScorer(), gain * np.roll(previous, 3, axis=1), previous)
    assert motion.scores[:, 4:-4].max() < 2


def test_box_follows_the_pixels_with_innovation_and_not_the_coarse_flow():
    previous = make_surface(0)
    current = np.roll(previous, 3, axis=1)
    current[30:44, 42:60] = 2 * make_surface(1)[30:44, 42:60]
    motion = score_step(InnovationScorer(), current, previous, np.s_[5:14, 8:18])
    predictions = Tracker(TrackerSettings()).predict(0)
    (detection,) = RegionDetector(2).detect_regions(motion, np.zeros(FLOW_SHAPE, bool), predictions, STEP_S).detections
    assert detection.box.edges == pytest.approx((84, 60, 120, 88), abs=4.1)
    assert detection.velocity == pytest.approx((4 / STEP_S, 0), abs=1)


@pytest.mark.parametrize('seed', range(5))
def test_basins_with_shallow_saddles_are_the_connected_components(seed):
    random = np.random.default_rng(seed)
    scores = random.uniform(2, 4, (12, 17)) * (random.random((12, 17)) < 0.55)
    peaks, (labels, count) = flood(scores), scipy.ndimage.label(scores)
    assert len(set(zip(peaks.ravel(), labels.ravel(), strict=True))) == len(np.unique(peaks)) == count + 1


@pytest.mark.parametrize(
    ('saddle', 'changes', 'count'),
    [
        (6, {}, 1),
        (2, {}, 2),
        (6, {'velocities': [(1, 0), (1, 0), (0, 0), (-1, 0), (-1, 0)]}, 2),
        (6, {'owners': [1, 1, 0, 2, 2]}, 2),
    ],
)
def test_deep_valley_opposed_flow_or_two_owners_part_a_region(saddle, changes, count):
    assert len(np.unique(flood([[7, 9, saddle, 8, 7]], **changes))) == count
