"""Field-by-field serialization of ROS messages: CDR for ROS 2, and the packed format of ROS 1.

rclpy and rosbags build one Python object per array element, which limits an EventArray to about 0.15 Mev/s.
These classes expose arrays as views of the payload instead.
"""

from __future__ import annotations

import struct

from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.kernels.decode_message import MessageReader

__all__ = ['MessageReader', 'MessageWriter']

_ENCAPSULATION = b'\x00\x01\x00\x00'


class MessageWriter:
    """Writes the fields of one message as little-endian CDR.

    Args:
        stamp_ns: The stamp of the leading `std_msgs/Header`, or None for a message that has no header.
        frame_id: The frame id of that header.
    """

    def __init__(self, stamp_ns: int | None = None, frame_id: str = '') -> None:
        self._parts: list[bytes | bytearray | memoryview] = [_ENCAPSULATION]
        self._offset = 0
        if stamp_ns is not None:
            self.write_header(stamp_ns, frame_id)

    def write_header(self, stamp_ns: int, frame_id: str) -> None:
        """Append a `std_msgs/Header`."""
        self.write_numbers('iI', *divmod(stamp_ns, 10**9))
        self.write_string(frame_id)

    def write_bytes(self, data: bytes | bytearray | memoryview, alignment: int = 1) -> None:
        """Append serialized fields, after padding to a multiple of `alignment`."""
        padding = bytes(-self._offset % alignment)
        self._parts += padding, data
        self._offset += len(padding) + len(data)

    def write_numbers(self, codes: str, *values: float) -> None:
        """Append consecutive fields of equal size, given one `struct` code for each."""
        try:
            packed = struct.pack('<' + codes, *values)
        except struct.error:
            raise InputError(f'the values {values} are out of range for their ROS message fields') from None
        self.write_bytes(packed, len(packed) // len(codes))

    def write_byte_array(self, data: bytes | memoryview) -> None:
        """Append a `uint8[]` field."""
        self.write_numbers('I', len(data))
        self.write_bytes(data)

    def write_string(self, value: str) -> None:
        """Append a `string` field."""
        self.write_byte_array(value.encode() + b'\0')

    def to_bytes(self) -> bytes:
        """Return the serialized message."""
        return b''.join(self._parts)
