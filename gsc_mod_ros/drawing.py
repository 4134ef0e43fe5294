"""The overlay of debug images and videos: masks, boxes, ids, trails, counts and the status, over the input."""

from __future__ import annotations

import colorsys
import functools
from collections import deque

import cv2
import numpy as np

from gsc_mod_ros.core.tracks import Result, State, Status, Track
from gsc_mod_ros.counting import Counts
from gsc_mod_ros.events.stream import Events
from gsc_mod_ros.flow.field import FlowField

Colour = tuple[int, int, int]

_BACKGROUND, _OFF_EVENT, _ON_EVENT, _FLOW_VECTOR = (24, 24, 24), (130, 95, 70), (190, 190, 190), (150, 150, 150)
_WARNING, _BOUNDARY = (0, 190, 255), (255, 255, 255)
_GOLDEN_RATIO = 0.618034
_MAX_FLOW_VECTORS = 4000
_MASK_OPACITY = 0.35
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class OverlayEventBuffer:
    """Holds chunks of events until the result that is drawn over them."""

    def __init__(self) -> None:
        self._chunks: deque[Events] = deque(maxlen=1000)

    def add_events(self, events: Events) -> None:
        self._chunks.append(events)

    def pop_before(self, stamp_us: int) -> Events:
        """Remove and return the events earlier than `stamp_us`."""
        events = Events.concatenate(list(self._chunks))
        self._chunks.clear()
        is_later = events.t >= stamp_us
        if is_later.any():
            self._chunks.append(events[is_later])
        return events[~is_later]


def draw_overlay(
    background: Events | np.ndarray | FlowField, result: Result, counts: Counts | None = None
) -> np.ndarray:
    """Return a new uint8 BGR image, shape (height, width, 3), of `result.size`.

    Args:
        background: A window's events, a uint8 grey or BGR frame, or flow vectors.
        result: The tracks to draw. Events and pixels in its mask take their track's colour.
        counts: Lines and zones to draw with their totals.
    """
    image = _draw_background(background, *result.size)
    thickness = max(1, round(min(result.size) / 400))
    for track in result.tracks:
        _draw_mask(image, result.mask, track, isinstance(background, Events))
    if counts:
        draw_counts(image, counts, thickness)
    for track in result.tracks:
        _draw_track(image, track, thickness)
    if result.status != Status.OK:
        _draw_label(image, result.status.name.lower().replace('_', ' '), (0, 0), _WARNING, thickness)
    return image


def draw_counts(image: np.ndarray, counts: Counts, thickness: int) -> None:
    """Draw on a BGR `image` each zone, and each line with an arrow in its forward direction, with their totals."""
    for zone in counts.zones:
        cv2.polylines(image, [np.round(zone.points).astype(np.int32)], True, _BOUNDARY, thickness, cv2.LINE_AA)
        x, y = min(zone.points, key=lambda point: point[::-1])
        text = f'{zone.name}: {zone.occupancy} inside, {zone.entries} entered'
        _draw_label(image, text, (round(x), round(y)), _BOUNDARY, thickness)
    for line in counts.lines:
        _, start, end = cv2.clipLine((0, 0, *image.shape[1::-1]), *((round(x), round(y)) for x, y in line.points))
        (dx, dy), middle = np.subtract(line.points[1], line.points[0]), np.add(start, end) // 2
        tip = middle + np.round(np.array([-dy, dx]) * 12 * thickness / np.hypot(dx, dy)).astype(int)
        cv2.line(image, start, end, _BOUNDARY, thickness, cv2.LINE_AA)
        cv2.arrowedLine(image, tuple(middle.tolist()), tuple(tip.tolist()), _BOUNDARY, thickness, cv2.LINE_AA, 0, 0.4)
        _draw_label(image, f'{line.name}: {line.forward} fwd, {line.backward} back', tuple(start), _BOUNDARY, thickness)


@functools.lru_cache(maxsize=1024)
def get_track_colour(track_id: int) -> Colour:
    """Return blue, green and red, from 0 to 255. Consecutive ids get distant hues."""
    red, green, blue = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.75, 255)
    return round(blue), round(green), round(red)


def _draw_background(background: Events | np.ndarray | FlowField, width: int, height: int) -> np.ndarray:
    if isinstance(background, np.ndarray):
        return cv2.cvtColor(background, cv2.COLOR_GRAY2BGR) if background.ndim == 2 else background.copy()
    palette_indices = np.zeros((height, width), np.uint8)
    if isinstance(background, Events):
        is_inside = (background.x < width) & (background.y < height)
        pixel_indices = background.y.astype(np.intp) * width + background.x
        palette_indices.ravel()[pixel_indices[is_inside]] = background.p[is_inside] + np.uint8(1)
    else:
        cv2.polylines(palette_indices, _get_flow_segments(background), False, 3)
    palette = np.zeros((256, 1, 3), np.uint8)
    palette[:4, 0] = _BACKGROUND, _OFF_EVENT, _ON_EVENT, _FLOW_VECTOR
    return cv2.applyColorMap(palette_indices, palette)


def _get_flow_segments(field: FlowField) -> list[np.ndarray]:
    stride = len(field.points) // _MAX_FLOW_VECTORS + 1
    segments = np.stack([field.points - field.shifts, field.points], axis=1)[::stride]
    return list(segments[(np.abs(segments) < 2**15).all(axis=(1, 2))].astype(np.int32))


def _draw_mask(image: np.ndarray, mask: np.ndarray, track: Track, is_events: bool) -> None:
    """Recolour the track's events, or tint its pixels of a frame. Only the box is visited, with a margin."""
    left, top, right, bottom = (max(round(edge), 0) for edge in track.box.expand(0.1 * max(track.box[2:]) + 2).edges)
    patch, is_selected = image[top:bottom, left:right], mask[top:bottom, left:right] == track.id
    if not is_selected.any():
        return
    if is_events:
        is_selected &= patch[..., 0] != _BACKGROUND[0]
    opacity = 1.0 if is_events else _MASK_OPACITY
    blend = np.column_stack([(1 - opacity) * np.eye(3), opacity * np.array(get_track_colour(track.id))])
    cv2.copyTo(cv2.transform(patch, blend), is_selected.view(np.uint8), patch)


def _draw_track(image: np.ndarray, track: Track, thickness: int) -> None:
    colour = get_track_colour(track.id)
    trail = np.array([(point.x, point.y) for point in track.trajectory]).reshape(-1, 2)
    cv2.polylines(image, [trail.clip(-(2**15), 2**15).round().astype(np.int32)], False, colour, thickness, cv2.LINE_AA)
    left, top, right, bottom = map(round, track.box.edges)
    cv2.rectangle(image, (left, top), (right - 1, bottom - 1), colour, thickness + (track.state != State.COASTING))
    text = f'{track.id} still' if track.state == State.STILL else str(track.id)
    _draw_label(image, text, (left, top), colour, thickness)


def _draw_label(image: np.ndarray, text: str, corner: tuple[int, ...], colour: Colour, thickness: int) -> None:
    """Draw dark text on a filled rectangle whose lower left is `corner`, moved to stay inside the image."""
    scale = 0.4 * thickness
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, thickness)
    width, height = width + 4, height + 4 * thickness
    left, top = max(min(corner[0], image.shape[1] - width), 0), max(min(corner[1], image.shape[0]) - height, 0)
    cv2.rectangle(image, (left, top), (left + width, top + height), colour, cv2.FILLED)
    origin = left + 2, top + height - 2 * thickness
    cv2.putText(image, text, origin, _FONT, scale, _BACKGROUND, thickness, cv2.LINE_AA)
