import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsc_mod_ros.runtime.input_queue import (
    FRAME_DEPTH,
    MAX_HISTORY_BYTES,
    MAX_QUEUE_BYTES,
    HistorySizer,
    InputQueue,
    ReceivedMessage,
)


def create_queue(*arrival_times_s, byte_count=10):
    queue = InputQueue(max_lag_s=0.5)
    for time_s in arrival_times_s:
        queue.push(ReceivedMessage(bytes(byte_count), time_s, 0))
    return queue


def test_queue_keeps_messages_within_max_lag():
    queue = create_queue(0.0, 0.1, 0.2)
    popped = [(message.monotonic_s, stride) for message, stride in map(queue.pop, [0.4] * 3)]
    assert popped == [(0, 1), (0.1, 1), (0.2, 1)]
    assert not queue.is_overloaded(0.4)


def test_queue_drops_and_subsamples_above_max_lag():
    queue = create_queue(0.0, 0.2, 0.4, 0.55, 0.6)
    message, stride = queue.pop(0.6)
    assert (message.monotonic_s, queue.dropped_message_count, queue.dropped_byte_count) == (0.55, 3, 30)
    assert stride > 1
    assert queue.is_overloaded(0.6)


def test_overload_ends_within_one_second():
    queue = create_queue(0.0, 0.6)
    queue.pop(0.6)
    queue.push(ReceivedMessage(b'', 0.7, 0))
    assert queue.pop(0.7)[1] == 1
    assert not queue.is_overloaded(1.6)


def test_newest_message_is_kept_at_any_size_and_age():
    assert create_queue(0.0, 0.1, byte_count=MAX_QUEUE_BYTES + 1).pop(9.0)[0].monotonic_s == 0.1


@given(st.lists(st.sampled_from([0, 1000, MAX_QUEUE_BYTES // 3, MAX_QUEUE_BYTES // 2]), min_size=1, max_size=12))
def test_every_message_is_kept_within_the_bound_or_counted(sizes):
    queue = create_queue()
    for size in sizes:
        queue.push(ReceivedMessage(bytes(size), 0.0, 0))
    kept = [len(queue.pop(0.0)[0].payload) for _ in range(len(queue))]
    assert kept == sizes[queue.dropped_message_count :]
    assert sum(sizes) - queue.dropped_byte_count == sum(kept)
    assert sum(kept[:-1]) < MAX_QUEUE_BYTES


@given(st.lists(st.tuples(st.integers(0, MAX_HISTORY_BYTES // 2), st.floats(0, 4)), max_size=30))
def test_history_depth_bounds_bytes(messages):
    sizer, depth, now_s = HistorySizer(1000), 1000, 0.0
    for byte_count, interval_s in messages:
        now_s += interval_s
        depth = sizer.select_depth(depth, byte_count, now_s)
        assert 2 <= depth <= 1000
        assert depth * byte_count <= MAX_HISTORY_BYTES


@pytest.mark.parametrize(('byte_count', 'expected_depth'), [(320 * 240, 30), (1920 * 1080 * 3, FRAME_DEPTH)])
def test_history_depth_rises_at_the_first_frame_only_if_it_is_small(byte_count, expected_depth):
    assert HistorySizer(30).select_depth(FRAME_DEPTH, byte_count, 0.0) == expected_depth


def test_queue_leaves_a_second_1080p_frame_in_the_history():
    assert not create_queue().is_above_watermark
    assert not create_queue(0.0, 0.1, byte_count=640 * 480 * 3).is_above_watermark
    assert create_queue(0.0, byte_count=1920 * 1080 * 3).is_above_watermark


def test_history_depth_recovers_after_a_burst():
    sizer = HistorySizer(1000)
    depths = [sizer.select_depth(1000, 1 << 20, 0.0)]
    for time_s in range(1, 12):
        depths.append(sizer.select_depth(depths[-1], 1000, time_s))
    assert len(set(depths)) == 2
    assert depths[-1] == 1000
