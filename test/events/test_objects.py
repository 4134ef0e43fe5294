"""What is an object, and how many there are."""

import numpy as np
import pytest

from gsc_mod_ros.core.tracks import State
from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.events import EventDetector, Events
from gsc_mod_ros.simulation.scenes import Scene, Sprite, make_orbit_scene, make_scene
from gsc_mod_ros.simulation.textures import make_patch

from .support import SIZE, get_boxes, make_noise, merge_streams, render_images, render_scene, run_detector


def render_lit_wall(brightness, duration_s=1.5):
    """A textured wall, each pixel lit by `brightness(seconds)`."""
    wall = make_scene('stripes').background.mean(axis=2)
    return render_images(lambda t_s: wall * brightness(t_s), duration_s, 2000)


@pytest.mark.parametrize('name', ['road', 'cross_traffic'])
def test_passing_cars_keep_their_boxes_and_ids(name):
    scene, events = render_scene(name, noise_hz=1, hot_pixels=20)
    results = run_detector(events)
    assert score_scene(scene, results).idf1 > 0.9
    assert score_scene(scene, results, threshold=0.75).f1 > 0.8


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize('name', ['sliding', 'stripes'])
def test_sliding_objects_are_split_and_a_striped_object_is_merged(name, seed):
    scene, events = render_scene(name, seed=seed)
    assert score_scene(scene, run_detector(events)).f1 > 0.85


@pytest.mark.parametrize('count', [1, 30])
def test_one_object_and_many(count):
    scene = make_orbit_scene(count, duration_s=1.0)
    assert len(run_detector(*scene.render_events())[-2].tracks) == count


@pytest.mark.parametrize('size', [(30, 30), (90, 30)])
def test_a_plain_object_that_shows_only_its_ends_gets_one_box(size):
    plain = np.full((size[1], size[0], 4), (220, 220, 220, 1), np.float32)
    scene = Scene(np.full((240, 320, 3), 90, np.float32), [Sprite(plain, lambda t_s: (60 + 100 * t_s, 120))], 1.0)
    assert score_scene(scene, run_detector(*scene.render_events())).f1 > 0.9


def test_an_object_that_comes_to_fill_the_view_stays_one():
    vehicle = Sprite(make_patch(np.random.default_rng(0), (400, 230)), lambda t_s: (150 * t_s - 200, 120))
    scene = Scene(make_scene('stripes').background, [vehicle])
    assert score_scene(scene, run_detector(*scene.render_events())).f1 > 0.9


def test_box_of_fast_object_excludes_motion_blur():
    car = make_scene('road').sprites[0].image
    scene = Scene(make_scene('stripes').background, [Sprite(car, lambda t_s: (30 + 600 * t_s, 120))], duration_s=0.42)
    results = run_detector(*scene.render_events())[3:]
    assert score_scene(scene, results, threshold=0.75).f1 > 0.9
    assert results[-2].tracks[0].velocity == pytest.approx((600, 0), abs=40)


def test_an_object_that_stops_for_a_moment_keeps_its_id():
    car = make_scene('road').sprites[0].image
    pausing = Sprite(car, lambda t_s: (40 + 30 * (min(t_s, 2.2) + max(t_s - 2.8, 0)), 120))
    results = run_detector(*Scene(make_scene('stripes').background, [pausing], duration_s=3.5).render_events())
    assert all(len(result.tracks) == 1 for result in results[10:])
    assert len({track.id for result in results for track in result.tracks}) == 1
    assert (results[80].tracks[0].state, results[-2].tracks[0].state) == (State.STILL, State.MOVING)


def test_noise_and_hot_pixels_give_empty_results_and_a_noise_rate():
    detector, hot = EventDetector(), [make_noise(2000, 2, (15 * index, 11 * index, 1, 1)) for index in range(20)]
    assert get_boxes(detector.update(merge_streams(make_noise(5, 2), *hot))) == [[]] * 60
    assert detector.noise_rate_hz == pytest.approx(5, rel=0.15)


@pytest.mark.parametrize('line', [(0, 100, 320, 1), (150, 0, 1, 240)])
def test_a_noisy_row_or_column_is_no_object_and_joins_none(line):
    scene, events = render_scene('road', duration_s=1.5)
    assert not any(get_boxes(run_detector(merge_streams(make_noise(0.1, 1.5), make_noise(100, 1.5, line)))))
    assert score_scene(scene, run_detector(merge_streams(events, make_noise(100, 1.5, line)))).f1 > 0.9


@pytest.mark.parametrize('hertz', [100, 120])
def test_a_flickering_lamp_gives_no_track(hertz):
    y, x = np.indices(SIZE[::-1])
    glow = np.exp(-((x - 200) ** 2 + (y - 80) ** 2) / 600).astype(np.float32)
    assert not any(
        get_boxes(run_detector(render_lit_wall(lambda t_s: 0.5 + glow * float(abs(np.sin(np.pi * hertz * t_s))))))
    )


def test_a_flash_gives_no_track():
    assert not any(
        get_boxes(run_detector(render_lit_wall(lambda t_s: 1.0 if 0.3 < t_s < 0.35 else 0.4, duration_s=0.8)))
    )


@pytest.mark.parametrize('seed', range(2))
def test_waving_leaves_seldom_give_a_track(seed):
    assert np.mean([bool(result.tracks) for result in run_detector(render_scene('leaves', seed=seed)[1])]) < 0.1


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('count', [0, 1, 2, 500])
def test_a_few_or_identical_events_give_no_box_and_no_warning(count):
    assert get_boxes(run_detector(Events.of(*np.full((4, count), 7), *SIZE))) == [[]] * bool(count)


def test_nothing_is_found_outside_the_region():
    results = run_detector(render_scene('road', duration_s=1.5)[1], changes={'region.ignore': [0, 120, 320, 120]})
    assert len(results[-2].tracks) == 2
    assert all(box.centre[1] < 120 for found in get_boxes(results) for box in found)
