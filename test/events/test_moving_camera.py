"""The event detector on a camera that moves, with its defaults."""

import dataclasses

import numpy as np
import pytest

from gsc_mod_ros.core.tracks import Status
from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.events import EventDetector, Events
from gsc_mod_ros.io.recordings import open_recording
from gsc_mod_ros.simulation import textures
from gsc_mod_ros.simulation.scenes import CameraTrajectory, Scene, Sprite, make_scene

from .support import get_ids, run_scene

SIZE = 240, 180
FIXED = {'camera.compensate': False}


def get_detection_fraction(results):
    return np.mean([bool(result.tracks) for result in results])


def test_pan_gives_one_box_with_velocity_relative_to_background():
    scene = make_scene('pan', SIZE, seed=1, duration_s=1.5)
    results = run_scene(scene)[10:]
    assert all(result.camera_moving and result.status == Status.OK for result in results)
    assert [len(result.tracks) for result in results] == [1] * len(results)
    assert len({result.tracks[0].id for result in results}) == 1
    assert score_scene(scene, results).f1 > 0.9
    velocity = np.median([result.tracks[0].velocity for result in results], axis=0)
    assert velocity == pytest.approx((0.35 * SIZE[0], 0), abs=10)


def test_traffic_is_found_under_shake():
    scene = make_scene('road', SIZE, seed=2, duration_s=1.5, camera=CameraTrajectory(shake=3))
    assert score_scene(scene, run_scene(scene)).f1 > 0.85


def test_object_of_eight_pixels_is_found_on_a_panning_camera():
    random = np.random.default_rng(3)
    sprite = Sprite(textures.make_patch(random, (8, 8)), lambda t_s: (60 + 70 * t_s, 60 + 20 * t_s))
    scene = Scene(textures.make_street(random, SIZE), [sprite], 1.2, CameraTrajectory(pan=(30, 5)))
    results = run_scene(scene)[10:]
    assert len(get_ids(results)) == 1
    assert score_scene(scene, results, 0.2).f1 > 0.85


@pytest.mark.parametrize(
    'camera',
    [
        CameraTrajectory(pan=(40, 10)),
        CameraTrajectory(pan=(-8, 2)),
        CameraTrajectory(shake=3),
        CameraTrajectory(roll=1.0),
        CameraTrajectory(zoom=0.3),
    ],
    ids=['pan', 'slow pan', 'shake', 'roll', 'zoom'],
)
def test_scenery_alone_gets_no_box_once_it_has_moved_for_a_quarter_second(camera):
    results = run_scene(make_scene('camera_only', SIZE, seed=3, duration_s=1.5, camera=camera))
    assert get_detection_fraction(results[7:]) == 0
    assert results[-1].camera_moving


def test_scenery_is_boxed_if_the_camera_is_declared_fixed():
    results = run_scene(make_scene('camera_only', SIZE, duration_s=0.7), FIXED)
    assert get_detection_fraction(results) > 0.5
    assert not any(result.camera_moving for result in results)


@pytest.mark.parametrize('name', ['road', 'many', 'stripes'])
def test_a_still_camera_gets_the_results_of_a_fixed_one(name):
    scene = make_scene(name, SIZE, duration_s=0.7)
    assert run_scene(scene) == run_scene(scene, FIXED)


def test_an_object_that_comes_to_fill_the_view_is_not_camera_motion():
    random = np.random.default_rng(0)
    vehicle = Sprite(textures.make_patch(random, (300, 190)), lambda t_s: (-150 + 180 * t_s, 90))
    results = run_scene(Scene(textures.make_clutter(random, SIZE), [vehicle], duration_s=1.6))
    assert not any(result.camera_moving for result in results)
    assert all(result.tracks for result in results[5:])


def test_camera_moving_clears_after_camera_stops():
    moving = Events.concatenate(list(make_scene('camera_only', SIZE, duration_s=0.6).render_events()))
    still = Events.concatenate(list(make_scene('road', SIZE, duration_s=1.2).render_events()))
    results = EventDetector().update(Events.concatenate([moving, dataclasses.replace(still, t=still.t + 600_000)]))
    assert results[15].camera_moving
    assert not results[-1].camera_moving
    assert len(results[-1].tracks) == 4


def test_incoherent_motion_of_the_whole_view_is_not_understood():
    random = np.random.default_rng(0)

    def make_sprite(x, y):
        dx, dy = random.uniform(-180, 180, 2)
        return Sprite(textures.make_patch(random, (44, 44)), lambda t_s: (x + dx * t_s, y + dy * t_s))

    sprites = [make_sprite(x, y) for x in range(-30, 280, 28) for y in range(-30, 220, 28)]
    results = run_scene(Scene(textures.make_clutter(random, SIZE), sprites, duration_s=0.5))
    lost = [result for result in results if result.status == Status.CAMERA_MOTION_NOT_UNDERSTOOD]
    assert len(lost) > 2 / 3 * len(results)
    assert get_detection_fraction(lost) == 0
    assert max(len(result.tracks) for result in results) <= 3


@pytest.mark.parametrize('size', [(1, 1), (8, 8), (13, 400), (400, 13), (40, 30)])
def test_noisy_sensor_of_any_shape_gives_a_result_for_each_window(size):
    t, x, y, p = np.random.default_rng(0).integers(0, (330_000, *size, 2), (50_000, 4)).T
    assert len(EventDetector().update(Events.of(np.sort(t), x, y, p, *size))) == 9


@pytest.mark.parametrize(
    ('name', 'moves'), [('slider_depth.txt', True), ('libcaer_cmp_mcap', True), ('libcaer_sqlite', False)]
)
def test_real_near_scenery_a_slanted_board_and_sensor_noise_get_no_box(data, name, moves):
    detector = EventDetector()
    chunks = open_recording(data / 'formats' / name).events()
    results = [result for chunk in chunks for result in detector.update(chunk)] + detector.flush()
    assert any(result.camera_moving for result in results) == moves
    assert get_detection_fraction(results) == 0
