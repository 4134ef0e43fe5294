"""Loops, pauses, lost encode_packets and clocks that make no sense."""

import dataclasses
import time

import numpy as np
import pytest
from dvs_msgs.msg import EventArray
from event_camera_msgs.msg import EventPacket
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from gsc_mod_ros.io.decoders import encode_event_array
from gsc_mod_ros.io.images import encode_image
from tools.harness import convert_stamp_to_ns, wait_until

from .support import (
    SENSOR_US,
    WARN,
    convert_to_host_ns,
    detect_in_events,
    detect_in_frames,
    encode_arrays,
    encode_images,
    encode_packets,
    get_boxes,
    get_expected_boxes,
    get_expected_stamps,
    get_stamps,
)


def split_passes(messages):
    restarts = np.flatnonzero(np.diff(get_stamps(messages)) < 0) + 1
    return (messages[: restarts[0]], messages[restarts[0] :]) if len(restarts) else (messages, [])


def publish_with_clock(tester, publisher, messages, chunks, period_s=0.005):
    for message, chunk in zip(messages, chunks, strict=True):
        tester.clock_publisher.publish(Clock(clock=Time(nanoseconds=convert_to_host_ns(chunk.t[-1])).to_msg()))
        tester.publish_all(publisher, [message], period_s)


@pytest.mark.parametrize(
    ('message_class', 'encode', 'sim_time'),
    [(EventArray, encode_arrays, True), (EventPacket, encode_packets, False)],
    ids=['/clock', 'none'],
)
def test_second_pass_of_events_repeats_the_boxes(tester, chunks, message_class, encode, sim_time):
    node, expected = tester.start_node('event_detector', use_sim_time=sim_time), detect_in_events(chunks)
    tracks, tester.clock_publisher = tester.record_tracks(node), tester.create_publisher(Clock, '/clock', 1)
    publish_with_clock(tester, tester.create_event_publisher(message_class), encode(chunks) * 2, chunks * 2)
    wait_until(lambda: len(split_passes(tracks.messages)[1]) >= len(expected))
    for published in split_passes(tracks.messages):
        assert get_boxes(published[: len(expected)]) == get_expected_boxes(expected)
        assert get_stamps(published[: len(expected)]) == get_expected_stamps(expected)


def test_second_pass_of_a_video_repeats_the_boxes(tester, frames):
    node = tester.start_node('flow_detector')
    tracks = tester.record_tracks(node)
    tester.publish_frames(tester.create_matched_publisher(Image, 'image'), encode_images(frames) * 2, tracks)
    assert get_boxes(tracks.wait_for_messages(2 * len(frames))) == get_expected_boxes(detect_in_frames(frames)) * 2


def test_paused_and_slow_simulated_time_changes_no_box(tester, chunks):
    node, expected = tester.start_node('event_detector', use_sim_time=True, stale_s=0.2), detect_in_events(chunks)
    tracks, tester.clock_publisher = tester.record_tracks(node), tester.create_publisher(Clock, '/clock', 1)
    publisher, messages = tester.create_event_publisher(), encode_arrays(chunks)
    publish_with_clock(tester, publisher, messages[:50], chunks[:50])
    paused = tester.wait_for_diagnostics(
        node, lambda status: status['messages'] == 50 and 'no data' in status['message']
    )
    assert paused['level'] == WARN
    publish_with_clock(tester, publisher, messages[50:60], chunks[50:60], period_s=0.1)
    publish_with_clock(tester, publisher, messages[60:], chunks[60:])
    assert get_boxes(tracks.wait_for_messages(len(expected))) == get_expected_boxes(expected)


def test_packets_lost_across_the_wrap_of_evt3_time(tester, chunks):
    shift_us = 2**24 - 600_000 - SENSOR_US
    late = [dataclasses.replace(chunk, t=chunk.t + shift_us) for chunk in chunks]
    node, messages = tester.start_node('event_detector'), encode_packets(late)
    tracks = tester.record_tracks(node)
    tester.publish_all(tester.create_event_publisher(EventPacket), messages[:58] + messages[62:])
    expected = detect_in_events(late[:58] + late[62:])
    published = tracks.wait_for_messages(len(expected))
    assert get_boxes(published) == get_expected_boxes(expected)
    assert get_stamps(published) == get_expected_stamps(expected)
    assert tester.wait_for_new_diagnostics(node)['packet_gaps'] == 4


def test_outlier_stamps_and_coordinates_are_counted_and_shift_no_stamp(tester, chunks):
    corrupted = [dataclasses.replace(chunk, t=chunk.t.copy(), x=chunk.x.copy()) for chunk in chunks]
    corrupted[30].t[-1] += 86_400 * 10**6
    corrupted[60].t[0] -= 10**6
    corrupted[70].x[5] = 999
    node, expected = tester.start_node('event_detector'), detect_in_events(corrupted)
    tracks = tester.record_tracks(node)
    messages = [
        encode_event_array(chunk, convert_to_host_ns(original.t[0]), '')
        for chunk, original in zip(corrupted, chunks, strict=True)
    ]
    tester.publish_all(tester.create_event_publisher(), messages)
    assert get_stamps(tracks.wait_for_messages(len(expected))) == get_expected_stamps(expected)
    status = tester.wait_for_new_diagnostics(node)
    assert (status['stray_events'], status['outside_events'], status['restarts']) == (2, 1, 0)


def test_zero_headers_use_the_node_clock(tester, chunks, frames):
    nodes = tester.start_node('event_detector'), tester.start_node('flow_detector')
    recorders = [tester.record_tracks(node) for node in nodes]
    events, image = tester.create_event_publisher(), tester.create_matched_publisher(Image, 'image')
    start_ns = time.time_ns()
    tester.publish_all(events, [encode_event_array(chunk, 0, '') for chunk in chunks], period_s=0.01)
    tester.publish_frames(image, [encode_image(frame, 0, '') for _, frame in frames], recorders[1], period_s=0.03)
    for recorder in recorders:
        published = recorder.wait_for_messages(30)
        assert all(
            start_ns - 10**8 < convert_stamp_to_ns(message.header.stamp) < time.time_ns() for message in published
        )
        assert any(message.tracks for message in published)


def test_sensor_size_of_zero_is_inferred(tester, chunks):
    unsized = [dataclasses.replace(chunk, width=0, height=0) for chunk in chunks]
    node, expected = tester.start_node('event_detector'), detect_in_events(unsized)
    tracks, overlay = tester.record_tracks(node), tester.record_topic(Image, f'{node.name}/debug_image')
    tester.publish_all(tester.create_event_publisher(), encode_arrays(unsized))
    assert get_boxes(tracks.wait_for_messages(len(expected))) == get_expected_boxes(expected)
    assert overlay.wait_for_messages(1)[0].width >= 320


def test_resolution_change_restarts_the_detector(tester, chunks):
    larger = [dataclasses.replace(chunk, t=chunk.t + 1_200_000, width=640, height=480) for chunk in chunks]
    node, expected = tester.start_node('event_detector'), detect_in_events(chunks + larger)
    tracks, overlay = tester.record_tracks(node), tester.record_topic(Image, f'{node.name}/debug_image')
    tester.publish_all(tester.create_event_publisher(), encode_arrays(chunks + larger))
    assert get_boxes(tracks.wait_for_messages(len(expected))) == get_expected_boxes(expected)
    wait_until(lambda: {image.width for image in overlay.messages} == {320, 640})


def test_node_clock_ends_the_tracks_of_a_silent_driver(tester, chunks, event_results):
    node = tester.start_node('event_detector', stale_s=1)
    tracks = tester.record_tracks(node)
    tester.publish_all(tester.create_event_publisher(), encode_arrays(chunks))
    assert tracks.wait_for_messages(len(event_results))[-1].tracks
    wait_until(lambda: not tracks.messages[-1].tracks)
    assert set(np.diff(get_stamps(tracks.messages))) == {33_000_000}
