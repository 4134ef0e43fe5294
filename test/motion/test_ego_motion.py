import numpy as np
import pytest

from gsc_mod_ros.geometry.homography import transform_points
from gsc_mod_ros.motion.ego_motion import estimate_ego_motion

POINTS = np.mgrid[8:320:16, 8:240:16].reshape(2, -1).T.astype(np.float32)
OFFSETS, APERTURES = slice(2, 4), slice(4, 8)
HOMOGRAPHY = np.array([[1.01, 0.01, 3.0], [-0.01, 1.0, -2.0], [2e-5, -1e-5, 1.0]])


def make_samples(homography=HOMOGRAPHY):
    offsets = transform_points(np.linalg.inv(homography), POINTS) - POINTS
    offsets += np.random.default_rng(0).normal(0, 0.03, POINTS.shape)
    return np.hstack([POINTS, offsets, np.tile((1, 0, 0, 1), (len(POINTS), 1))]).astype(np.float32)


def measure_error_px(ego_motion):
    return np.abs(transform_points(ego_motion.homography, POINTS) - transform_points(HOMOGRAPHY, POINTS)).max()


@pytest.mark.parametrize('outlier_count', [0, 100])
def test_fit_ignores_outliers(outlier_count):
    samples, random = make_samples(), np.random.default_rng(1)
    samples[random.permutation(len(POINTS))[:outlier_count], OFFSETS] += random.uniform(-9, 9, (outlier_count, 2))
    ego_motion = estimate_ego_motion(samples, was_moving=True)
    assert measure_error_px(ego_motion) < 0.06
    assert 0.02 < ego_motion.noise_px < 0.08


def test_fit_uses_only_the_normal_flow_of_edges():
    samples, random = make_samples(), np.random.default_rng(1)
    angles = random.uniform(0, np.pi, len(POINTS))
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    samples[:, APERTURES] = (normals[:, :, None] * normals[:, None]).reshape(-1, 4)
    samples[:, OFFSETS] += normals[:, ::-1] * (1, -1) * random.normal(0, 1, (len(POINTS), 1))
    assert measure_error_px(estimate_ego_motion(samples, was_moving=True)) < 0.1


def test_prior_selects_the_background_where_objects_outnumber_it():
    samples = make_samples()
    samples[np.arange(len(POINTS)) % 7 < 4, OFFSETS] += 6
    assert measure_error_px(estimate_ego_motion(samples, was_moving=True)) > 5
    assert measure_error_px(estimate_ego_motion(samples, was_moving=True, priors=[HOMOGRAPHY])) < 0.1


def test_camera_is_still_while_objects_cover_half_of_the_image():
    samples = make_samples(np.eye(3))
    samples[:160, OFFSETS] += 4
    ego_motion = estimate_ego_motion(samples, was_moving=False)
    assert ego_motion.homography is None and ego_motion.is_understood


def test_flow_of_unrelated_images_is_not_understood():
    samples = make_samples()
    samples[:, OFFSETS] = np.random.default_rng(1).normal(0, 8, POINTS.shape)
    assert not estimate_ego_motion(samples, was_moving=True).is_understood
