import contextlib
import itertools
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.io.decoders import create_event_decoder, encode_event_array
from gsc_mod_ros.kernels.decode_evt3 import Evt3Decoder
from tools.encoders import encode_event_packet, encode_evt3, encode_evt3_words

ARRAY, PACKET = 'dvs_msgs/msg/EventArray', 'event_camera_msgs/msg/EventPacket'
WRAP_US = 1 << 24


def make_packet(words, seq=0, encoding='evt3', dtype='<u2', time_base_ns=0):
    data = words if isinstance(words, bytes) else np.array(words, dtype).tobytes()
    return encode_event_packet(data, (1280, 720), 0, 'camera', seq, encoding, time_base_ns)


def decode_evt3_reference(words):
    """Decode evt3 one word at a time, as its specification describes."""
    actual, low, y, base, on, high = [], 0, 0, None, False, None
    for code, value in (divmod(word, 4096) for word in words):
        if code == 0:
            y = value & 2047
        elif code == 6:
            low = value
        elif code == 8:
            high = value if high is None else high + (value - high + 10) % 4096 - 10
        elif code == 2:
            actual.append((high * 4096 + low, value & 2047, y, value >= 2048))
        elif code == 3:
            base, on = value & 2047, value >= 2048
        elif code in (4, 5) and base is not None:
            width = 12 if code == 4 else 8
            if base + width <= 2048:
                actual += [(high * 4096 + low, base + bit, y, on) for bit in range(width) if value >> bit & 1]
            base += width
    return actual


@given(
    st.lists(st.tuples(st.sampled_from([0, 2, 3, 4, 5, 6, 8, 7, 10, 14, 15]), st.integers(0, 4095)), min_size=20),
    st.lists(st.integers(0, 120)),
)
def test_evt3_split_at_any_byte_matches_the_reference_decoder(to_rows, pairs, split_offsets):
    words = [0x8100, 0x6000, 0x0001] + [code << 12 | value for code, value in pairs]
    data, decoder = np.array(words, '<u2').tobytes(), create_event_decoder(PACKET)
    parts = [data[start:end] for start, end in itertools.pairwise([0, *sorted(split_offsets), None])]
    assert to_rows(
        decoder.decode(make_packet(part, seq)).events for seq, part in enumerate(parts)
    ) == decode_evt3_reference(words)


@pytest.mark.parametrize('start_us', [0, 14_000_000, WRAP_US - 5000])
def test_evt3_time_is_unwrapped_for_an_hour(make_events, to_rows, start_us):
    sent = [make_events(5, start_us + second * 10**6, 4000) for second in range(0, 3600, 5)]
    decoder = create_event_decoder(PACKET)
    assert to_rows(
        decoder.decode(encode_evt3(events, 0, '', seq)).events for seq, events in enumerate(sent)
    ) == to_rows(sent)


@pytest.mark.parametrize('lost_s', [0.1, 3, 17, 100])
def test_evt3_resynchronises_after_lost_packets(make_events, to_rows, lost_s):
    before, after = make_events(50, 16_700_000), make_events(50, 16_700_000 + round(lost_s * 1e6))
    decoder, host_ns = create_event_decoder(PACKET), 1_700_000_000 * 10**9
    decoder.decode(encode_evt3(before, host_ns, '', 7))
    assert to_rows(decoder.decode(encode_evt3(after, host_ns + round(lost_s * 1e9), '', 11)).events) == to_rows(after)
    assert decoder.lost_packet_count == 3


def test_evt3_drops_events_with_stale_state_after_a_gap(to_rows):
    decoder = create_event_decoder(PACKET)
    decoder.decode(make_packet([0x8001, 0x6000, 0x0005, 0x3000, 0x4001]))
    resumed = [0x2001, 0x4FFF, 0x8002, 0x2002, 0x6003, 0x2003, 0x0009, 0x4FFF, 0x2004]
    assert to_rows(decoder.decode(make_packet(resumed, seq=2)).events) == [(2 * 4096 + 3, 4, 9, False)]


def test_evt3_time_restarts_with_the_sequence_number(make_events, to_rows):
    decoder = create_event_decoder(PACKET)
    raws = [encode_evt3(make_events(20, seq * 9_000_000), 0, '', seq) for seq in range(4)]
    first, second = (to_rows(decoder.decode(raw).events for raw in raws) for _ in range(2))
    assert first == second
    assert decoder.lost_packet_count == 0


@pytest.mark.parametrize(
    ('encoding', 'dtype', 'words', 'expected'),
    [
        ('mono', '<u8', [2500 | 7 << 32 | 9 << 48 | 1 << 63], [(1002, 7, 9, True)]),
        (
            'libcaer',
            '<u8',
            [(2**31 - 1) << 32 | 7 << 17 | 9 << 2 | 2, 4 << 32 | 1 << 17],
            [(999 + 2**31, 7, 9, True), (1004 + 2**31, 1, 0, False)],
        ),
        (
            'libcaer_cmp',
            '<u2',
            [0x2007, 0x3809, 0x0001, 0x1002, 0x4010, 0x5081],
            [(1000, 7, 9, True), (5098, 7, 16, False), (5098, 7, 23, False)],
        ),
        ('trigger', '<u8', [1], []),
    ],
)
def test_mono_and_libcaer_encodings(to_rows, encoding, dtype, words, expected):
    decoder = create_event_decoder(PACKET)
    for seq in range(2):
        assert to_rows(decoder.decode(make_packet(words, seq, encoding, dtype, 10**6)).events) == expected


@pytest.mark.parametrize('frame_id', ['', 'a', 'ab', 'abc', 'kamera_ü'])
@pytest.mark.parametrize('count', [0, 1, 2, 9])
def test_event_array_matches_rosbags_serialization(make_events, to_rows, frame_id, count):
    typesys = pytest.importorskip('rosbags.typesys')
    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    for name, fields in {
        'Event': 'uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity',
        'EventArray': 'std_msgs/Header header\nuint32 height\nuint32 width\nEvent[] events',
    }.items():
        store.register(typesys.get_types_from_msg(fields, f'dvs_msgs/msg/{name}'))
    events = make_events(count, 1_700_000_000_999_000)
    message = store.deserialize_cdr(encode_event_array(events, 12_000_000_034, frame_id), ARRAY)
    assert [(e.ts.sec * 10**6 + e.ts.nanosec // 1000, e.x, e.y, e.polarity) for e in message.events] == to_rows(events)
    for little_endian in True, False:
        raw = bytes(store.serialize_cdr(message, ARRAY, little_endian=little_endian))
        decoded = create_event_decoder(ARRAY).decode(raw)
        assert (decoded.stamp_ns, decoded.frame_id, decoded.events.width) == (12_000_000_034, frame_id, 346)
        assert to_rows(decoded.events) == to_rows(events)


@pytest.mark.parametrize(
    ('type_name', 'raw', 'cause'),
    [
        (ARRAY, b'', 'not plain CDR'),
        (ARRAY, b'\0\1\0\0' + struct.pack('<iII4xIII', 0, 0, 1, 9, 9, 5), 'truncated'),
        (ARRAY, b'\0\1\0\0' + struct.pack('<iII4xIII', 0, 0, 1, 9, 9, 2**32 - 1), 'the limit'),
        (ARRAY, b'\0\1\0\0' + struct.pack('<iII4xIII', 0, 0, 1, 10**6, 9, 0), 'the limit'),
        (PACKET, make_packet([], encoding='evt9'), 'unknown event encoding'),
        (PACKET, make_packet([0xB000]), 'undefined codes'),
        (PACKET, make_packet(b'123', encoding='mono'), 'whole number'),
    ],
)
def test_malformed_messages_name_the_cause(type_name, raw, cause):
    with pytest.raises(InputError, match=cause):
        create_event_decoder(type_name).decode(raw)


@given(st.integers(0, 150), st.binary(max_size=8))
def test_decoder_recovers_after_a_corrupt_message(make_events, to_rows, offset, replacement):
    events = make_events(8)
    for type_name, raw in (ARRAY, encode_event_array(events, 0, '')), (PACKET, encode_evt3(events, 0, '', 0)):
        decoder = create_event_decoder(type_name)
        with contextlib.suppress(InputError):
            decoder.decode(raw[:offset] + replacement + raw[offset + 4 :])
        assert [row[1:] for row in to_rows(decoder.decode(raw).events)] == [row[1:] for row in to_rows(events)]


@pytest.mark.parametrize('padding_count', [1, 5000])
def test_evt3_padding_words_lose_no_event(make_events, to_rows, padding_count):
    events = make_events(300)
    words = np.frombuffer(encode_evt3_words(events), '<u2')
    words = np.insert(words, np.random.default_rng(0).integers(len(words), size=padding_count), 0x9999)
    assert to_rows(create_event_decoder(PACKET).decode(make_packet(words)).events) == to_rows(events)


def test_evt3_time_is_unaffected_by_a_packet_of_garbage(make_events, to_rows):
    decoder, events = create_event_decoder(PACKET), make_events(50, 30_000)
    decoder.decode(encode_evt3(make_events(50), 0, '', 0))
    with pytest.raises(InputError, match='corrupt packet'):
        decoder.decode(make_packet(np.random.default_rng(0).bytes(2000), seq=1))
    assert to_rows(decoder.decode(encode_evt3(events, 0, '', 2)).events) == to_rows(events)


def test_evt3_results_stay_valid_after_later_packets(make_events, to_rows):
    chunks = [make_events(count, index * 20_000) for index, count in enumerate([10, 9000, 9000, 40_000, 10])]
    decoder = create_event_decoder(PACKET)
    results = [decoder.decode(encode_evt3(events, 0, '', seq)).events for seq, events in enumerate(chunks)]
    assert to_rows(results) == to_rows(chunks)


def test_evt3_dense_vectors_are_decoded_up_to_the_event_limit():
    row = np.array([0x3000, *[0x4FFF] * 100], np.uint16)
    _, x, _, _ = Evt3Decoder(60_000).decode(np.tile(row, 50))
    assert np.array_equal(x, np.tile(np.arange(1200), 50))
    with pytest.raises(InputError, match='limit of 59999 events'):
        Evt3Decoder(59_999).decode(np.tile(row, 50))


def test_evt3_big_endian_words(to_rows):
    raw = bytearray(make_packet([0x8001, 0x6002, 0x0003, 0x2804], dtype='>u2'))
    raw[raw.index(b'evt3\0') + 5] = True
    assert to_rows(create_event_decoder(PACKET).decode(raw).events) == [(4098, 4, 3, True)]
