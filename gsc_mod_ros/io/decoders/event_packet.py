"""`event_camera_msgs/EventPacket`, in the encodings evt3, libcaer, libcaer_cmp and mono.

Upstream's decoder, event_camera_py, is not on PyPI, and its 32-bit timestamps overflow after 35 minutes.
"""

from __future__ import annotations

import numpy as np

from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.events.stream import Events
from gsc_mod_ros.io.decoders.packet import MAX_MESSAGE_EVENTS, EventColumns, Packet
from gsc_mod_ros.io.serialization import MessageReader
from gsc_mod_ros.kernels.decode_evt3 import Evt3Decoder

_MAX_PACKET_BYTES = 4 * MAX_MESSAGE_EVENTS
_MAX_GAP_US = 86_400 * 10**6
_MAX_INVALID_FRACTION = 0.1  # In random bytes, 19% of the words have an undefined code.
# libcaer_cmp is EVT3 with x and y swapped and with other codes. Code 12 is undefined in both.
_LIBCAER_TO_EVT3_CODES = np.array([8, 6, 0, 2, 3, 5, *[12] * 10], np.uint16) << 12


class EventPacketDecoder:
    """An `EventDecoder` that keeps the state which evt3 carries from one packet to the next."""

    def __init__(self, ros1: bool = False) -> None:
        self.lost_packet_count = 0
        self._ros1 = ros1
        self._last_seq: int | None = None
        self._last_stamp_ns = 0
        self._reset()

    def decode(self, raw: bytes) -> Packet:
        """Return the content of a serialized message. Raises `InputError` if it is malformed."""
        fields = MessageReader(raw, self._ros1).read_event_packet()
        stamp_ns, frame_id, height, width, seq, time_base_ns, encoding, is_bigendian, data = fields
        if len(data) > _MAX_PACKET_BYTES:
            raise InputError(f'a packet of {len(data)} bytes exceeds the limit of {_MAX_PACKET_BYTES}')
        if seq - 1 != self._last_seq:
            self._handle_sequence_jump(seq, stamp_ns)
        self._last_seq, self._last_stamp_ns = seq, stamp_ns
        try:
            if encoding == 'evt3':
                t, x, y, p = self._decode_evt3(data, is_bigendian)
            else:
                t, x, y, p = self._decode_with_time_base(encoding, data, '>' if is_bigendian else '<', time_base_ns)
        except InputError:
            self._resynchronize(0)
            raise
        return Packet(stamp_ns, frame_id, Events(t, x, y, p, width, height))

    def _reset(self) -> None:
        self._evt3, self._libcaer_cmp = (Evt3Decoder(MAX_MESSAGE_EVENTS, _MAX_INVALID_FRACTION) for _ in range(2))
        self._resynchronize(0)

    def _resynchronize(self, elapsed_us: int) -> None:
        self._evt3.resynchronize(elapsed_us)
        self._partial_word = b''

    def _handle_sequence_jump(self, seq: int, stamp_ns: int) -> None:
        """Count lost packets, or reset after the driver or bag has restarted."""
        if self._last_seq is None or seq < self._last_seq:
            self._reset()
        elif seq > self._last_seq:
            self.lost_packet_count += seq - self._last_seq - 1
            elapsed_us = (stamp_ns - self._last_stamp_ns) // 1000
            self._resynchronize(elapsed_us if elapsed_us < _MAX_GAP_US else 0)

    def _decode_evt3(self, data: memoryview, is_bigendian: int) -> EventColumns:
        if self._partial_word or len(data) % 2:
            data = memoryview(self._partial_word + data)
            end = len(data) - len(data) % 2
            data, self._partial_word = data[:end], bytes(data[end:])
        return self._evt3.decode(_view_words(data, '>u2') if is_bigendian else data.cast('H'))

    def _decode_with_time_base(self, encoding: str, data: memoryview, order: str, time_base_ns: int) -> EventColumns:
        if encoding == 'libcaer_cmp':
            words = _view_words(data, order + 'u2')
            words = _LIBCAER_TO_EVT3_CODES.take(words >> 12) | words & 0xFFF
            self._libcaer_cmp.reset_time()
            t, y, x, p = self._libcaer_cmp.decode(words)
            return t + time_base_ns // 1000, x, y, p
        if encoding == 'libcaer':
            return _decode_libcaer(_view_words(data, '<u8'), time_base_ns)
        if encoding == 'mono':
            return _decode_mono(_view_words(data, order + 'u8'), time_base_ns)
        if encoding == 'trigger':
            return _decode_mono(np.zeros(0, np.uint64), time_base_ns)
        raise InputError(f'unknown event encoding {encoding[:40]!r}; expected evt3, libcaer, libcaer_cmp or mono')


def decode_libcaer_addresses(addresses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return x, y (uint16) and p (bool) from the uint32 addresses of libcaer's polarity events."""
    return (addresses >> 17).astype(np.uint16), (addresses >> 2).astype(np.uint16) & 0x7FFF, (addresses & 2) != 0


def _view_words(data: memoryview, dtype: str) -> np.ndarray:
    """Return `data` as an array in native byte order."""
    try:
        words = np.frombuffer(data, dtype)
    except ValueError:
        raise InputError(f'truncated packet: {len(data)} bytes are not a whole number of events') from None
    return words if words.dtype.isnative else words.astype(words.dtype.newbyteorder('='))


def _decode_libcaer(words: np.ndarray, time_base_ns: int) -> EventColumns:
    address, t = words.astype(np.uint32), (words >> np.uint64(32)).view(np.int64)
    # The timestamp has 31 bits. A small decrease is reordering, not a rollover.
    for index in np.flatnonzero(t[1:] < t[:-1] - 2**30)[:1]:
        t[index + 1 :] += 2**31
    t += time_base_ns // 1000
    return t, *decode_libcaer_addresses(address)


def _decode_mono(words: np.ndarray, time_base_ns: int) -> EventColumns:
    base_us, remainder_ns = divmod(time_base_ns, 1000)
    t = (words.astype(np.uint32).astype(np.int64) + remainder_ns) // 1000 + base_us
    x, polarity_and_y = (words >> np.uint64(32)).astype(np.uint16), (words >> np.uint64(48)).astype(np.uint16)
    return t, x, polarity_and_y & 0x7FFF, polarity_and_y > 0x7FFF
