"""Hard conditions: size, approach, flicker, noise, precipitation, crowds, shake and coarse timestamps."""

import dataclasses

import cv2
import numpy as np
import pytest

from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.simulation.scenes import CameraTrajectory, Scene, Sprite
from gsc_mod_ros.simulation.textures import make_clutter, make_patch

from .support import delay_events, get_ids, render_images, render_scene, run_detector, run_scene

SIZE = 200, 150


def make_background(size=SIZE):
    return make_clutter(np.random.default_rng(11), size)


def make_sprite(size, start=(50, 70), velocity=(40, 5)):
    image = make_patch(np.random.default_rng(12), size) if size[0] > 6 else np.full((*size, 4), (10, 10, 10, 1), 'f4')
    return Sprite(image, lambda t_s: (start[0] + velocity[0] * t_s, start[1] + velocity[1] * t_s))


def render_grey(scene, t_s):
    return cv2.cvtColor(scene.render_frame(round(t_s * 1e6)), cv2.COLOR_BGR2GRAY).astype(np.float32)


def compute_f1(scene, results):
    """F1 at IoU 0.3 after the first half second."""
    return score_scene(scene, results[15:], threshold=0.3).f1


def test_object_of_four_pixels_is_found():
    scene = Scene(np.full((150, 200, 3), 170, np.float32), [make_sprite((4, 4))], 1.0, noise_hz=0.5)
    assert compute_f1(scene, run_scene(scene)) > 0.8


def test_oncoming_object_keeps_one_id():
    background, texture = make_background().mean(axis=2), make_patch(np.random.default_rng(3), (60, 50))[..., 1]

    def render_image(t_s):
        scale = 1 / (2.5 - 0.6 * t_s)
        matrix = np.array([[scale, 0, 100 - 30 * scale], [0, scale, 75 - 25 * scale]])
        opacity = cv2.warpAffine(np.ones_like(texture), matrix, SIZE)
        return background * (1 - opacity) + cv2.warpAffine(texture, matrix, SIZE)

    results = run_detector(render_images(render_image, 2.5, 20_000))
    assert len(get_ids(results)) == 1
    assert all(result.tracks for result in results[25:])
    assert results[-2].tracks[0].box == pytest.approx((70, 50, 60, 50), abs=8)


@pytest.mark.parametrize('frequency_hz', [100, 120])
def test_object_is_found_under_mains_flicker(frequency_hz):
    scene = Scene(make_background((120, 90)), [make_sprite((22, 26), (30, 45))], 0.8)
    events = render_images(
        lambda t_s: render_grey(scene, t_s) * float(1 + 0.2 * np.sin(2 * np.pi * frequency_hz * t_s)), 0.8, 1000
    )
    results = run_detector(events)
    assert compute_f1(scene, results) > 0.8
    assert not any(result.camera_moving for result in results)


def test_object_is_found_in_heavy_noise():
    scene = Scene(make_background(), [make_sprite((36, 36), velocity=(25, 0))], 1.2, noise_hz=15)
    assert compute_f1(scene, run_scene(scene)) > 0.8


@pytest.mark.parametrize(
    ('count', 'radius_px', 'speed_px_s', 'slope'),
    [(50, 1.2, 70, 0.1), (12, 0.5, 800, 0.1), (12, 0.5, 600, -0.4)],
    ids=['snow', 'rain', 'slanted rain'],
)
def test_precipitation_gives_no_track_and_hides_no_object(count, radius_px, speed_px_s, slope):
    random, scene = np.random.default_rng(5), Scene(make_background(), [make_sprite((40, 30))], 1.0)
    starts, velocities = random.uniform(0, SIZE, (count, 2)), random.normal((slope, 1), 0.12, (count, 2)) * speed_px_s

    def render_image(t_s):
        opacity = np.zeros(SIZE[::-1], np.uint8)
        for centre in ((starts + velocities * t_s) % SIZE * 16).astype(int).tolist():
            cv2.circle(opacity, centre, int(16 * radius_px), 255, cv2.FILLED, cv2.LINE_AA, 4)
        image = render_grey(scene, t_s)
        return image + (250 - image) * (opacity / np.float32(255))

    results = run_detector(render_images(render_image, 1.0, min(8000, round(1e6 / speed_px_s))))
    assert compute_f1(scene, results) > 0.8
    assert not any(result.camera_moving for result in results)


def test_many_objects_going_one_way_are_not_camera_motion():
    sprites = [make_sprite((10, 11), (x, y), (30, 3)) for x in range(15, 280, 30) for y in range(20, 220, 30)]
    scene = Scene(make_background((320, 240)), sprites, 0.8)
    results = run_scene(scene)
    assert compute_f1(scene, results) > 0.8
    assert not any(result.camera_moving for result in results)


def test_shake_of_one_pixel_gives_no_track():
    assert not get_ids(run_scene(Scene(make_background(), [], 1.5, CameraTrajectory(shake=1))))


def test_objects_after_a_long_gap_get_new_ids():
    events = render_scene('road', duration_s=0.6)[1]
    assert len(get_ids(run_detector(events, delay_events(events, 4_000_000)))) == 2 * len(get_ids(run_detector(events)))


def test_timestamps_quantized_to_a_tenth_of_a_second_keep_the_ids():
    scene = Scene(make_background(), [make_sprite((30, 20)), make_sprite((24, 24), (150, 30), (-35, 0))], 1.5)
    chunks = [dataclasses.replace(chunk, t=chunk.t // 100_000 * 100_000) for chunk in scene.render_events()]
    assert len(get_ids(run_detector(*chunks))) == 2
