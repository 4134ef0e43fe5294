"""Encoders for the event formats that the package only reads. Tests, benchmarks and the fuzzer use them."""

from __future__ import annotations

import struct
from pathlib import Path

import numpy as np

from gsc_mod_ros.events import Events
from gsc_mod_ros.io.serialization import MessageWriter

_EVT3_STATE_CODES = 8, 6, 0  # Time high, time low and y.
_EVT3_EVENT_CODE = 2


def encode_event_packet(
    data: bytes, size: tuple[int, int], stamp_ns: int, frame_id: str, seq: int, encoding: str, time_base_ns: int = 0
) -> bytes:
    """Return the CDR of an `event_camera_msgs/EventPacket` whose events are already encoded as `data`."""
    message = MessageWriter(stamp_ns, frame_id)
    message.write_numbers('II', size[1], size[0])
    message.write_numbers('QQ', seq, time_base_ns)
    message.write_string(encoding)
    message.write_numbers('B', False)
    message.write_byte_array(data)
    return message.to_bytes()


def encode_evt3(events: Events, stamp_ns: int, frame_id: str, seq: int) -> bytes:
    """Return the CDR of an evt3 EventPacket. `seq` must increase by one per packet."""
    size = events.width, events.height
    return encode_event_packet(encode_evt3_words(events), size, stamp_ns, frame_id, seq, 'evt3')


def encode_evt3_words(events: Events) -> bytes:
    """Return EVT3 words without vectors. They keep 24 bits of time and 11 of x and y."""
    states = events.t >> 12 & 0xFFF, events.t & 0xFFF, events.y & 0x7FF
    words = np.empty((len(events), 4), '<u2')
    is_needed = np.ones(words.shape, bool)
    for column, (code, values) in enumerate(zip(_EVT3_STATE_CODES, states, strict=True)):
        words[:, column] = code << 12 | values
        is_needed[1:, column] = values[1:] != values[:-1]
    is_needed[:, 1] |= is_needed[:, 0]
    words[:, 3] = _EVT3_EVENT_CODE << 12 | events.p.astype(np.uint16) << 11 | events.x & 0x7FF
    return words[is_needed].tobytes()


def encode_evt2_words(events: Events) -> bytes:
    """Return EVT2 words."""
    return _make_evt2_records(events, events.x)[:, 1].tobytes()


def encode_evt21_words(events: Events, is_legacy: bool = False) -> bytes:
    """Return EVT2.1 words with one event each, in little-endian or legacy order."""
    records = _make_evt2_records(events, events.x // 32 * 32)
    return (records[:, ::-1] if is_legacy else records).tobytes()


def encode_aedat2(events: Events, chip: str = 'eu.seebetter.ini.chips.davis.Davis346B') -> bytes:
    """Return an AEDAT 2.0 file with DAVIS addresses. An empty `chip` omits that line of the header."""
    x, y = events.width - 1 - events.x.astype(np.int64), events.height - 1 - events.y.astype(np.int64)
    records = np.column_stack([y << 22 | x << 12 | events.p.astype(np.int64) << 11, events.t]).astype('>u4')
    return ('#!AER-DAT2.0\r\n' + f'# AEChip: {chip}\r\n' * bool(chip)).encode() + records.tobytes()


def encode_aedat3(events: Events, packet_events: int = 1000) -> bytes:
    """Return an AEDAT 3.1 file from a DAVIS346, with an IMU packet before each packet of events."""
    parts = [b'#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DAVIS346B\r\n#!END-HEADER\r\n']
    addresses = events.x.astype(np.int64) << 17 | events.y.astype(np.int64) << 2 | events.p * 2 | 1
    records = np.column_stack([addresses, events.t % 2**31]).astype('<u4')
    overflow_starts = (np.flatnonzero(np.diff(events.t >> 31)) + 1).tolist()
    starts = sorted({*range(0, len(events), packet_events), *overflow_starts})
    for start, packet in zip(starts, np.split(records, starts[1:]), strict=True):
        parts.append(struct.pack('<HH6I', 3, 1, 36, 4, 0, 1, 1, 1) + b'\xff' * 36)
        parts.append(struct.pack('<HH6I', 1, 1, 8, 4, events.t[start] >> 31, *[len(packet)] * 3) + packet.tobytes())
    return b''.join(parts)


def encode_atis(events: Events) -> bytes:
    """Return an ATIS .bin file. It keeps 23 bits of time and 8 of x and y."""
    high = events.p * 128 | events.t >> 16 & 0x7F
    return np.column_stack([events.x, events.y, high, events.t >> 8, events.t]).astype(np.uint8).tobytes()


def write_with_faery(path: Path, events: Events, version: str | None = None) -> None:
    """Write events in the format that the suffix of `path` names."""
    import faery

    records = np.empty(len(events), faery.EVENTS_DTYPE)
    records['t'], records['x'], records['y'], records['on'] = events.t, events.x, events.y, events.p
    faery.events_stream_from_array(records, (events.width, events.height)).to_file(path, version=version)


def _make_evt2_records(events: Events, base_x: np.ndarray) -> np.ndarray:
    """Return rows of (mask, word), with a time high before each event that changes it."""
    records = np.zeros((len(events), 2, 2), '<u4')
    records[:, 0, 1] = 8 << 28 | events.t >> 6 & 0xFFFFFFF
    records[:, 1, 0] = 1 << (events.x - base_x).astype(np.int64)
    records[:, 1, 1] = (
        events.p.astype(np.int64) << 28 | (events.t & 63) << 22 | base_x.astype(np.int64) << 11 | events.y
    )
    is_needed = np.ones((len(events), 2), bool)
    is_needed[1:, 0] = records[1:, 0, 1] != records[:-1, 0, 1]
    return records[is_needed]
