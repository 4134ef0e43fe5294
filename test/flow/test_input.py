"""Frames as real cameras send them, and input that is wrong."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsc_mod_ros.core.boxes import compute_iou
from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.core.tracks import Status
from gsc_mod_ros.evaluation.metrics import score_scene
from gsc_mod_ros.flow import FlowConfig, FlowDetector


def get_boxes(results):
    return [[track.box for track in result.tracks] for result in results]


@pytest.mark.parametrize('conversion', [cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2BGRA])
def test_grey_and_bgra_give_the_boxes_of_bgr(detect, traffic, conversion):
    frames = [(t, frame[..., [1, 1, 1]].copy()) for t, frame in traffic[1][:30]]
    assert get_boxes(detect((t, cv2.cvtColor(frame, conversion)) for t, frame in frames)) == get_boxes(detect(frames))


def test_input_buffer_can_be_reused(detect, traffic):
    buffer = np.empty((240, 320, 3), np.uint8)
    reused = ((t, cv2.copyTo(frame, None, buffer)) for t, frame in traffic[1])
    assert get_boxes(detect(reused)) == get_boxes(detect(traffic[1]))


def test_dropped_frames_do_not_change_velocity(detect, traffic):
    results = detect(item for index, item in enumerate(traffic[1]) if index % 7 not in (2, 3))
    for result in results[-10:]:
        assert sorted(track.velocity[0] for track in result.tracks) == pytest.approx([-74, 80], abs=8)


@pytest.mark.parametrize('gain', [0.6, 1.4])
def test_exposure_change_keeps_tracks(detect, traffic, gain):
    scene, frames = traffic
    results = detect((t, cv2.convertScaleAbs(frame, alpha=gain if t > 1e6 else 1)) for t, frame in frames)
    assert score_scene(scene, results[30:]).idf1 > 0.85


@pytest.mark.parametrize('level', [0, 255])
def test_detection_recovers_after_a_blank_frame(detect, traffic, level):
    scene, frames = traffic
    results = detect((t, np.full_like(f, level) if n == 25 else f) for n, (t, f) in enumerate(frames))
    assert results[25].status == Status.CAMERA_MOTION_NOT_UNDERSTOOD
    assert score_scene(scene, results[70:]).f1 > 0.9


def test_loop_gives_the_same_boxes_with_new_ids(detect, traffic):
    results = detect(traffic[1] * 2)
    assert get_boxes(results[:90]) == get_boxes(results[90:])
    first_ids, second_ids = ({t.id for result in half for t in result.tracks} for half in (results[:90], results[90:]))
    assert first_ids and not first_ids & second_ids


@pytest.mark.parametrize(('size', 'stamp_us'), [((640, 480), 1_000_000), ((320, 240), 60_000_000)])
def test_new_size_or_time_gap_restarts_stream(traffic, size, stamp_us):
    detector = FlowDetector()
    for t, frame in traffic[1][:30]:
        detector.update(frame, t)
    (result,) = detector.update(cv2.resize(frame, size), stamp_us)
    assert (result.status, result.tracks, result.size, detector.counters.restarts) == (Status.WARMING_UP, (), size, 1)


@pytest.mark.parametrize('bad', [None, np.zeros((9, 9)), np.zeros((0, 9), 'u1'), np.zeros((9, 9, 2), 'u1')])
def test_invalid_frame_is_refused_without_changing_state(detect, traffic, bad):
    detector = FlowDetector()
    for t, frame in traffic[1][:30]:
        with pytest.raises(InputError, match='a frame must be'):
            detector.update(bad, t)
        (result,) = detector.update(frame, t)
    assert result == detect(traffic[1][:30])[-1]


def test_configure_keeps_tracks(traffic):
    detector, ids = FlowDetector(), []
    for t, frame in traffic[1][:30]:
        detector.configure(FlowConfig().updated({'background.min_contrast': 20 + t / 1e6}))
        ids = [track.id for track in detector.update(frame, t)[0].tracks]
    assert len(ids) == 2


def test_nothing_is_found_in_an_ignored_region(detect, traffic):
    (track,) = detect(traffic[1][:25], **{'region.ignore': (160, 0, 160, 240)})[-1].tracks
    assert track.velocity[0] > 0


def test_mask_covers_each_object_with_its_id(detect, traffic):
    result = detect((t, cv2.resize(frame, (640, 480))) for t, frame in traffic[1][:25])[-1]
    assert len(result.tracks) == 2
    assert np.unique(result.mask).tolist() == [0, *(track.id for track in result.tracks)]
    for track in result.tracks:
        assert compute_iou(cv2.boundingRect((result.mask == track.id).view(np.uint8)), track.box) > 0.9


@given(st.integers(1, 700), st.integers(1, 80), st.booleans(), st.sampled_from(['lucas_kanade', 'dis']))
def test_noise_of_any_size_gives_results(detect, long, short, upright, front_end):
    shape = (long, short) if upright else (short, long)
    frames = np.random.default_rng(long).integers(0, 256, (4, *shape), np.uint8)
    results = detect(((n * 33_333, frame) for n, frame in enumerate(frames)), front_end=front_end)
    assert [result.size for result in results] == [shape[::-1]] * 4
