"""The paper's applications, and the cameras and rates that one set of defaults has to serve."""

import numpy as np
import pytest

from gsc_mod_ros.core.boxes import compute_iou
from gsc_mod_ros.core.tracks import State
from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.simulation import textures
from gsc_mod_ros.simulation.scenes import Scene, Sprite, make_scene


@pytest.mark.parametrize('name', ['cross_traffic', 'fisheye'])
def test_crossing_cars_keep_their_ids(detect, name):
    scene = make_scene(name, seed=1)
    scores = score_scene(scene, detect(scene.render_frames(), preset=name))
    assert scores.f1 > 0.8
    assert scores.switch_count == 0


@pytest.mark.parametrize('preset', ['left_luggage', None])
@pytest.mark.parametrize('seed', [0, 1])
def test_left_bag_is_reported_as_still(detect, preset, seed):
    scene = make_scene('left_bag', seed=seed, duration_s=8.0)
    results = detect(scene.render_frames(), preset=preset)
    both = results[135]
    assert [track.state for track in both.tracks] == [State.MOVING, State.STILL]
    assert (
        compute_iou([t.box for t in both.tracks], list(scene.get_boxes(both.stamp_us).values())).diagonal() > 0.5
    ).all()
    assert [(track.id, track.state) for track in results[-1].tracks] == [(both.tracks[1].id, State.STILL)]


def test_still_object_expires_after_still_s(detect):
    results = detect(make_scene('left_bag').render_frames(), **{'temporal.still_s': 1.0})
    assert [track.state for track in results[-1].tracks] == [State.MOVING]


@pytest.mark.parametrize('travel_px', [25, 80])
def test_object_that_stops_is_reported_as_still(detect, travel_px):
    random = np.random.default_rng(0)
    sprite = Sprite(textures.make_patch(random, (20, 30)), lambda t_s: (min(40 * (t_s - 1), travel_px) - 5, 120))
    (track,) = detect(Scene(textures.make_clutter(random, (320, 240)), [sprite], duration_s=9.0).render_frames(15))[
        -1
    ].tracks
    assert (track.state, track.box) == (State.STILL, pytest.approx((travel_px - 15, 105, 20, 30), abs=2))


@pytest.mark.parametrize('seed', [0, 1])
def test_waving_leaves_give_no_track_once_learnt(detect, seed):
    results = detect(make_scene('leaves', seed=seed, duration_s=6.0).render_frames())
    assert not any(result.tracks for result in results[75:])


@pytest.mark.parametrize(('size', 'fps'), [((320, 240), 7), ((320, 240), 60), ((1920, 1080), 15)])
def test_defaults_serve_other_sizes_and_rates(detect, size, fps):
    scene = make_scene('road', size, seed=2, duration_s=2.0)
    assert score_scene(scene, detect(scene.render_frames(fps))).f1 > 0.75


def test_dis_front_end(detect, traffic):
    scene, frames = traffic
    assert score_scene(scene, detect(frames, front_end='dis')).f1 > 0.8


def test_plain_object_present_from_the_start_becomes_one_box(detect):
    frames = np.full((80, 240, 320), 60, np.uint8)
    for step, frame in enumerate(frames):
        frame[80:130, 20 + 2 * step : 70 + 2 * step] = 220
    (track,) = detect((step * 33_333, frame) for step, frame in enumerate(frames))[-1].tracks
    assert compute_iou(track.box, (178, 80, 50, 50)) > 0.85


def test_small_object_is_reported_beside_a_large_one(detect):
    random = np.random.default_rng(0)
    sprites = [
        Sprite(textures.make_patch(random, (150, 120)), lambda t_s: (60 * t_s, 160)),
        Sprite(textures.make_patch(random, (10, 18)), lambda t_s: (300 - 30 * t_s, 40)),
    ]
    scene = Scene(textures.make_clutter(random, (320, 240)), sprites, duration_s=2.0)
    assert all(len(result.tracks) == 2 for result in detect(scene.render_frames())[30:])


def test_repeated_frames_do_not_lower_the_velocity(detect, traffic):
    frames = traffic[1][:40]
    expected = detect(frames)[-1].tracks
    tracks = detect((stamp_us, frames[index - index % 3][1]) for index, (stamp_us, _) in enumerate(frames))[-1].tracks
    assert sorted(track.velocity[0] for track in tracks) == pytest.approx(
        sorted(track.velocity[0] for track in expected), rel=0.1
    )


def test_parked_object_that_leaves_has_no_ghost(detect):
    random = np.random.default_rng(0)
    sprite = Sprite(textures.make_patch(random, (40, 30)), lambda t_s: (60 + 70 * max(t_s - 3, 0), 120))
    results = detect(Scene(textures.make_clutter(random, (320, 240)), [sprite], duration_s=6.0).render_frames(15))
    (track,) = results[-1].tracks
    assert track.state == State.MOVING
