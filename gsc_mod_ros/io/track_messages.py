"""CDR of the messages that hold tracks in pixels. The fields follow msg/ and vision_msgs 4, in their order."""

from __future__ import annotations

import functools
import math
import struct

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.errors import InputError
from gsc_mod_ros.core.tracks import Result, State, Status, Track
from gsc_mod_ros.geometry.localization import Localization
from gsc_mod_ros.io.results import StampedResult
from gsc_mod_ros.io.serialization import MessageReader, MessageWriter
from gsc_mod_ros.kernels.encode_points import encode_stamped_points

CLASS_ID = 'moving_object'
_IDENTITY_POSE = struct.pack('<7d', 0, 0, 0, 0, 0, 0, 1) + bytes(8 * 36)  # Position, orientation and covariance.


def encode_detections(stamped: StampedResult) -> bytes:
    """Return a vision_msgs/Detection2DArray of the tracks that are not coasting."""
    header = max(stamped.stamp_ns, 0), stamped.frame_id
    tracks = [track for track in stamped.result.tracks if track.state != State.COASTING]
    message = MessageWriter(*header)
    message.write_numbers('I', len(tracks))
    prefix = pack_detection_prefix(*header)
    for track in tracks:
        message.write_bytes(prefix, 4)
        message.write_numbers('d', track.score)
        message.write_bytes(_IDENTITY_POSE)
        _write_box(message, track.box)
        message.write_string(str(track.id))
    return message.to_bytes()


def pack_detection_prefix(stamp_ns: int, frame_id: str) -> bytes:
    """Return the fields before the score of a Detection2D or 3D with one hypothesis. They need an alignment of 4."""
    prefix = MessageWriter(stamp_ns, frame_id)
    prefix.write_numbers('I', 1)
    prefix.write_string(CLASS_ID)
    return prefix.to_bytes().removeprefix(MessageWriter().to_bytes())


def encode_tracks(stamped: StampedResult) -> bytes:
    """Return a gsc_mod_ros/TrackArray."""
    result = stamped.result
    message = MessageWriter(max(stamped.stamp_ns, 0), stamped.frame_id)
    message.write_numbers('B', result.status)
    message.write_numbers('I', len(result.tracks))
    for track in result.tracks:
        message.write_numbers('I', track.id)
        _write_box(message, track.box)
        message.write_numbers('ddddd', *track.velocity, 0, track.score, track.age_s)
        message.write_numbers('B', track.state)
        _write_trajectory(message, track, stamped)
        _write_localization(message, track.id, stamped.localization)
    message.write_numbers('II', result.size[1], result.size[0])
    message.write_numbers('?', result.camera_moving)
    message.write_string(stamped.localization.frame_id)
    return message.to_bytes()


def encode_track_states(stamped: StampedResult) -> bytes:
    """Return a gsc_mod_ros/TrackStateArray."""
    result = stamped.result
    message = MessageWriter(max(stamped.stamp_ns, 0), stamped.frame_id)
    message.write_numbers('B?', result.status, result.camera_moving)
    message.write_numbers('III', result.size[1], result.size[0], len(result.tracks))
    for track in result.tracks:
        message.write_numbers('I', track.id)
        message.write_numbers('B', track.state)
        means = *track.box.centre, track.box.w, track.box.h, *track.velocity
        variances = *track.box_variance, *track.velocity_variance
        message.write_numbers('d' * 15, *means, *variances, track.score, track.age_s, track.ttc_s)
    return message.to_bytes()


def decode_track_states(raw: bytes) -> tuple[Result, int, str]:
    """Return the result, the stamp in ns and the frame id of a gsc_mod_ros/TrackStateArray.

    The result's stamp is the header's, and its tracks have no trajectory. Raises `InputError` for invalid content.
    """
    message = MessageReader(raw)
    stamp_ns, frame_id = message.read_header()
    status, camera_moving = message.read_numbers('B?')
    height, width, track_count = message.read_numbers('III')
    if status > max(Status) or not (width and height):
        raise InputError(f'invalid TrackStateArray: status {status}, size {width}×{height}')
    tracks = tuple(_read_track_state(message) for _ in range(track_count))
    return Result(stamp_ns // 1000, Status(status), tracks, (width, height), camera_moving), stamp_ns, frame_id


def _read_track_state(message: MessageReader) -> Track:
    (track_id,), (state,) = message.read_numbers('I'), message.read_numbers('B')
    x, y, w, h, vx, vy, *variances, score, age_s, ttc_s = values = message.read_numbers('d' * 15)
    if state > max(State) or not math.isfinite(sum(values[:-1])) or min(w, h, *variances) <= 0:
        raise InputError(f'invalid TrackState {track_id}: it needs finite numbers, and a size and variances above 0')
    box = Box.from_centre((x, y), w, h)
    return Track(track_id, box, (vx, vy), score, age_s, State(state), (), values[6:10], values[10:12], ttc_s)


def _write_box(message: MessageWriter, box: Box) -> None:
    message.write_numbers('ddddd', *box.centre, 0, box.w, box.h)


def _write_trajectory(message: MessageWriter, track: Track, stamped: StampedResult) -> None:
    """A point ends on a multiple of 8 bytes, so all but the first have equal padding and share one template."""
    message.write_numbers('I', len(track.trajectory))
    for stamp_us, x, y in track.trajectory[:1]:
        message.write_header(stamped.convert_stamp(stamp_us), stamped.frame_id)
        message.write_numbers('ddd', x, y, 0)
        offset_ns = stamped.stamp_ns - int(stamped.result.stamp_us) * 1000
        message.write_bytes(encode_stamped_points(track.trajectory[1:], offset_ns, _pack_point(stamped.frame_id)))


@functools.lru_cache(maxsize=8)
def _pack_point(frame_id: str) -> bytes:
    point = MessageWriter(0, frame_id)
    point.write_numbers('ddd', 0, 0, 0)
    return point.to_bytes().removeprefix(MessageWriter().to_bytes())


def _write_localization(message: MessageWriter, track_id: int, localization: Localization) -> None:
    message.write_numbers('?', track_id in localization.bearings)
    message.write_numbers('dddd', *localization.get_bearing(track_id))
    message.write_numbers('?', track_id in localization.states)
    state = localization.get_state(track_id)
    (x, y, _), (vx, vy, _) = state.position, state.velocity
    message.write_numbers('ddddddd', x, y, x - x, vx, vy, vx - vx, math.hypot(vx, vy))  # Each z is 0, or NaN if unset.
