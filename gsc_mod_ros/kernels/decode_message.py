# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: wraparound=False, cdivision=True, initializedcheck=False
"""Field-by-field reading of serialized ROS messages. Bounds checks stay on.

It is compiled because, interpreted, reading the header of a small event packet takes longer than decoding its events.
"""

import struct

import cython
import numpy as np

from gsc_mod_ros.core.errors import InputError


@cython.final
@cython.cclass
class MessageReader:
    """Reads the fields of one message in order. Every method raises `InputError` if the payload is truncated.

    Args:
        raw: The serialized message.
        ros1: Whether fields are packed as in ROS 1. CDR aligns each number to its size.

    Attributes:
        byte_order: '<' or '>', as in `struct` and numpy.
    """

    ros1 = cython.declare(cython.bint, visibility='readonly')
    byte_order = cython.declare(str, visibility='readonly')
    _raw = cython.declare(bytes)
    _is_big_endian = cython.declare(cython.bint)
    _payload_start = cython.declare(cython.longlong)
    _offset = cython.declare(cython.longlong)

    def __init__(self, raw: bytes, ros1: bool = False) -> None:
        self._raw, self.ros1 = raw if type(raw) is bytes else bytes(raw), ros1
        if not ros1 and (len(self._raw) < 2 or self._raw[0] != 0 or self._raw[1] > 1):
            raise InputError(f'the message is not plain CDR: its encapsulation is {self._raw[:2]!r}')
        self._is_big_endian = not ros1 and self._raw[1] == 0
        self.byte_order = '>' if self._is_big_endian else '<'
        self._offset = self._payload_start = 0 if ros1 else 4

    @cython.locals(byte_count='long long', alignment='int')
    def read_bytes(self, byte_count: int, alignment: int = 1) -> memoryview:
        """Return a view of the next `byte_count` bytes, after padding to a multiple of `alignment`."""
        start = self._advance(byte_count, alignment)
        return memoryview(self._raw)[start : self._offset]

    @cython.locals(byte_count='long long')
    def rewind(self, byte_count: int) -> None:
        """Move the read offset back by `byte_count` bytes."""
        self._offset = max(self._offset - byte_count, self._payload_start)

    @cython.cfunc
    @cython.returns(cython.ulonglong)
    @cython.exceptval(0xFFFFFFFF, check=True)
    @cython.locals(byte_count='int', index='int', value='unsigned long long', byte='unsigned char')
    def _read_unsigned(self, byte_count: int) -> int:
        """Return an unsigned integer of 1, 2, 4 or 8 bytes."""
        start, value = self._advance(byte_count, byte_count), 0
        for index in range(byte_count):
            byte = self._raw[start + (index if self._is_big_endian else byte_count - 1 - index)]
            value = value << 8 | byte
        return value

    def read_numbers(self, codes: str) -> tuple:
        """Return consecutive fields of equal size, given one `struct` code for each."""
        layout = self.byte_order + codes
        byte_count = struct.calcsize(layout)
        return struct.unpack_from(layout, self._raw, self._advance(byte_count, byte_count // len(codes)))

    @cython.ccall
    def read_byte_array(self) -> memoryview:
        """Return a view of a `uint8[]` field."""
        start = self._advance(self._read_unsigned(4), 1)
        return memoryview(self._raw)[start : self._offset]

    @cython.ccall
    def read_string(self) -> str:
        """Return a `string` field."""
        start = self._advance(self._read_unsigned(4), 1)
        end = self._offset
        while end > start and self._raw[end - 1] == 0:
            end -= 1
        return self._raw[start:end].decode('utf-8', 'replace')

    def read_array(self, dtype: str) -> np.ndarray:
        """Return a view of a sequence of numbers, given their numpy type without byte order, such as 'f4'."""
        count, item_size = self._read_unsigned(4), np.dtype(dtype).itemsize
        return np.frombuffer(self.read_bytes(count * item_size, item_size if count else 1), self.byte_order + dtype)

    @cython.ccall
    @cython.locals(seconds='long long', nanoseconds='long long')
    def read_header(self) -> tuple:
        """Return the stamp in ns and the frame id of a `std_msgs/Header`."""
        if self.ros1:
            self._read_unsigned(4)  # The sequence number.
        seconds = self._read_unsigned(4)
        if not self.ros1 and seconds >> 31:  # Signed in ROS 2.
            seconds -= 0x100000000
        nanoseconds = self._read_unsigned(4)
        return seconds * 1000000000 + nanoseconds, self.read_string()

    def read_event_packet(self) -> tuple:
        """Return the fields of an `event_camera_msgs/EventPacket`, with the header as its stamp in ns and frame id."""
        stamp_ns, frame_id = self.read_header()
        height = self._read_unsigned(4)
        width = self._read_unsigned(4)
        seq = self._read_unsigned(8)
        time_base_ns = self._read_unsigned(8)
        encoding = self.read_string()
        is_bigendian = self._read_unsigned(1)
        return stamp_ns, frame_id, height, width, seq, time_base_ns, encoding, is_bigendian, self.read_byte_array()

    @cython.cfunc
    @cython.returns(cython.longlong)
    @cython.exceptval(-1)
    @cython.locals(byte_count='long long', alignment='int', start='long long')
    def _advance(self, byte_count: int, alignment: int) -> int:
        """Return the offset of the next field, and move past it. `alignment` is a power of two."""
        start = self._offset if self.ros1 else self._offset + (self._payload_start - self._offset & alignment - 1)
        if not 0 <= byte_count <= len(self._raw) - start:
            raise InputError(f'truncated message: expected at least {start + byte_count} bytes, got {len(self._raw)}')
        self._offset = start + byte_count
        return start
