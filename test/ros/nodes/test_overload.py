"""Bursts, stalls and lost messages."""

import dataclasses
import os
import signal

import numpy as np
import pytest
from event_camera_msgs.msg import EventPacket
from gsc_mod_ros.msg import TrackArray
from rclpy.duration import Duration
from sensor_msgs.msg import Image

from gsc_mod_ros.io.images import IMAGE_TYPE
from gsc_mod_ros.io.serialization import MessageReader
from gsc_mod_ros.ros.topic_input import TopicInput
from tools.harness import wait_until
from tools.load import NOISE_PACKET_US, generate_noise_packets

from .support import BAG_US, SENSOR_US, convert_to_host_ns, encode_images, encode_packets, get_stamps

HAS_SEQUENCE_NUMBERS = os.environ.get('ROS_DISTRO') != 'humble' and 'cyclone' not in os.environ.get(
    'RMW_IMPLEMENTATION', ''
)


def test_burst_is_shed_counted_and_recovered_from(tester, chunks):
    node = tester.start_node('event_detector', max_lag_s=0.01)
    tracks, publisher = tester.record_tracks(node), tester.create_event_publisher(EventPacket)
    times_us = range(SENSOR_US - 1_000_000, SENSOR_US - NOISE_PACKET_US, NOISE_PACKET_US)
    headers = ((us, convert_to_host_ns(us), 0) for us in times_us)
    tester.publish_all(publisher, generate_noise_packets(50e6, (320, 240), headers), period_s=0)
    assert publisher.wait_for_all_acked(Duration(seconds=30))
    assert 'overloaded' in tester.wait_for_diagnostics(node, lambda status: status['shed_events'])['message']
    assert tester.set_node_parameters(node, {'max_lag_s': 60}).successful
    tester.wait_for_new_diagnostics(node, lambda status: status['silent_s'] > 1)
    later_chunks = [dataclasses.replace(chunk, t=chunk.t + 3_000_000) for chunk in chunks]
    tester.publish_all(publisher, encode_packets(later_chunks), period_s=0.01)
    wait_until(lambda: get_stamps(tracks.messages)[-1] > convert_to_host_ns(SENSOR_US + 4_100_000))
    assert TrackArray.OVERLOADED in {message.status for message in tracks.messages}
    assert {message.status for message in tracks.messages[-10:]} == {TrackArray.OK}
    assert any(message.tracks for message in tracks.messages[-20:])
    print(f'peak memory: {node.get_memory_mb():.0f} MB')
    assert node.get_memory_mb() < (200 if HAS_SEQUENCE_NUMBERS else 250)  # The queue's limit is then 48 MB higher.


def test_history_is_resized_without_loss_and_holds_no_backlog_meanwhile(tester):
    publisher = tester.create_publisher(Image, 'image', 100)
    topic_input = TopicInput(tester, {'image': [IMAGE_TYPE]}, 1000, lambda _: bytes)
    wait_until(topic_input.refresh)
    tester.wait_for_match(publisher)
    messages = encode_images((index, np.zeros((400, 400), np.uint8)) for index in range(20))
    tester.publish_all(publisher, messages[:10], period_s=0)
    received = [wait_until(topic_input.take)]
    assert topic_input.subscription.depth < 100
    assert not topic_input.can_hold_backlog
    wait_until(lambda: publisher.get_subscription_count() == 2)
    tester.publish_all(publisher, messages[10:])
    received += [wait_until(topic_input.take) for _ in messages[1:]]
    assert [MessageReader(message.payload).read_header()[0] // 1000 for message in received] == list(range(20))
    assert topic_input.can_hold_backlog == HAS_SEQUENCE_NUMBERS


def test_1080p_frames_that_arrive_together_are_not_shed(tester):
    node = tester.start_node('flow_detector')
    tracks, publisher = tester.record_tracks(node), tester.create_matched_publisher(Image, 'image')
    image = np.random.default_rng(0).integers(256, size=(1080, 1920, 3), dtype=np.uint8)
    messages = encode_images((BAG_US + index * 33_333, image) for index in range(11))
    for count, message in enumerate(messages[:3], 1):
        tester.publish_all(publisher, [message], period_s=0.1)
        tracks.wait_for_messages(count)
    tester.publish_all(publisher, messages[3:], period_s=0)
    tracks.wait_for_messages(len(messages))
    status = tester.wait_for_new_diagnostics(node)
    assert (status['messages'], status['shed_messages'], status['lost_messages']) == (len(messages), 0, 0)


@pytest.mark.skipif(not HAS_SEQUENCE_NUMBERS, reason='this middleware does not report lost messages')
def test_lost_frames_set_the_status_and_name_the_remedy(tester, frames):
    node = tester.start_node('flow_detector')
    tracks, publisher = tester.record_tracks(node), tester.create_matched_publisher(Image, 'image', reliable=False)
    messages = encode_images((BAG_US + index * 33_333, frames[0][1][:48, :64]) for index in range(200))
    tester.publish_frames(publisher, messages[:5], tracks)
    assert TrackArray.OVERLOADED not in {message.status for message in tracks.wait_for_messages(5)}
    node.process.send_signal(signal.SIGSTOP)
    tester.publish_all(publisher, messages[5:100], period_s=0)
    node.process.send_signal(signal.SIGCONT)
    tester.publish_all(publisher, messages[100:], period_s=0.001)
    assert 'large_messages.xml' in tester.wait_for_diagnostics(node, lambda status: status['lost_messages'])['message']
    assert TrackArray.OVERLOADED in {message.status for message in tracks.messages}
