"""A gyro is used while it agrees with the events, and costs nothing when it does not."""

import math

import numpy as np
import pytest

from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.events import EventConfig, EventDetector
from gsc_mod_ros.motion import CameraConfig, PriorState
from gsc_mod_ros.simulation.scenes import CameraTrajectory, make_scene

SCENE = make_scene('road', (240, 180), duration_s=1.2, camera=CameraTrajectory(shake=4))


def run_with_gyro(scene, config=None, gyro=None):
    """`gyro` turns a timestamp and the true rates into the reading that the detector gets."""
    detector, results = EventDetector(config), []
    for index, chunk in enumerate(scene.render_events(chunk_us=10_000)):
        for stamp_us in index * 10_000, index * 10_000 + 5_000:
            detector.add_gyro(*gyro(stamp_us, np.array(scene.get_gyro_rate(stamp_us))))
        results += detector.update(chunk)
    return detector, results


def read_exactly(stamp_us, rates):
    return stamp_us, rates


def read_in_body_frame(stamp_us, rates):
    """x forward, y left and z up."""
    right, down, forward = rates
    return stamp_us, (forward, -right, -down)


@pytest.mark.parametrize(
    ('gyro', 'rpy_deg', 'state'),
    [
        (read_exactly, (0, 0, 0), PriorState.USED),
        (read_in_body_frame, (90, -90, 0), PriorState.USED),
        (read_in_body_frame, (0, 0, 0), PriorState.REJECTED),
        (lambda stamp_us, rates: (2 * stamp_us, rates), (0, 0, 0), PriorState.REJECTED),
        (lambda stamp_us, rates: (stamp_us, rates * 180 / math.pi), (0, 0, 0), PriorState.REJECTED),
        (lambda stamp_us, rates: (stamp_us, rates * math.nan), (0, 0, 0), PriorState.ABSENT),
    ],
    ids=['true', 'stated rotation', 'unstated rotation', 'stamps at twice the speed', 'degrees', 'not a number'],
)
def test_the_gyro_is_checked_and_the_objects_are_found_either_way(gyro, rpy_deg, state):
    detector, results = run_with_gyro(SCENE, EventConfig(camera=CameraConfig(imu_rpy_deg=rpy_deg)), gyro)
    assert detector.gyro_state == state
    assert score_scene(SCENE, results[10:]).f1 > 0.85


def test_a_biased_gyro_does_not_make_a_still_camera_move():
    scene = make_scene('road', (240, 180), duration_s=0.7)
    detector, results = run_with_gyro(scene, gyro=lambda stamp_us, _: (stamp_us, (0.1, -0.1, 0.0)))
    assert detector.gyro_state != PriorState.USED
    assert not any(result.camera_moving for result in results)
