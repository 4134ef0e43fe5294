import numpy as np
import pytest

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.core.tracks import Result, State, Status, Track, Waypoint
from gsc_mod_ros.counting import Counts, LineCount, ZoneCount
from gsc_mod_ros.drawing import OverlayEventBuffer, draw_overlay, get_track_colour
from gsc_mod_ros.events import Events
from gsc_mod_ros.flow import FlowField

TRACK = Track(3, Box(40, 30, 20, 20), (0, 0), 1, 1, State.MOVING, (Waypoint(0, 10, 40), Waypoint(1, 50, 40)))


@pytest.mark.parametrize(
    'background',
    [
        Events.of([0, 1], [90, 5000], [70, 1], [1, 0]),
        np.pad(np.full((1, 1), 200, np.uint8), ((70, 9), (90, 9))),
        FlowField(np.array([[90, 70]]), np.array([[3, 0]]), 100, 80),
    ],
)
def test_overlay_shows_background_box_trail_and_status(background):
    image = draw_overlay(background, Result(1, Status.WARMING_UP, (TRACK,), (100, 80)))
    plain = draw_overlay(background, Result(1, Status.OK, (), (100, 80)))
    assert image.shape == (80, 100, 3)
    assert image[70, 90].min() > 100
    assert tuple(image[49, 50]) == get_track_colour(3)
    assert (image[40, 20] != plain[40, 20]).any()
    assert (image[0, 0] != plain[0, 0]).any()


def test_events_and_pixels_in_the_mask_take_the_track_colour():
    mask = np.zeros((80, 100), np.int32)
    mask[44:47, 44:50] = 3
    result = Result(1, Status.OK, (TRACK,), (100, 80), mask_renderer=lambda: mask)
    image = draw_overlay(Events.of([0, 1], [45, 55], [45, 45], [1, 1]), result)
    assert tuple(image[45, 45]) == get_track_colour(3)
    assert len(set(image[45, 48])) == len(set(image[45, 55])) == 1
    image = draw_overlay(np.zeros((80, 100), np.uint8), result)
    assert image[45, 48] == pytest.approx(np.multiply(get_track_colour(3), 0.35), abs=1)
    assert not image[45, 55].any()


def test_overlay_shows_lines_zones_and_their_totals():
    def draw_totals(forward, entries):
        line = LineCount('a', ((-500, 150), (900, 150)), forward, 0)
        zone = ZoneCount('b', ((20, 40), (120, 40), (120, 90), (20, 90)), entries, 0, 0)
        return draw_overlay(
            np.zeros((200, 300), np.uint8), Result(1, Status.OK, (), (300, 200)), Counts((line,), (zone,))
        )

    image = draw_totals(0, 0)
    assert min(image[150, 290].min(), image[90, 70].min()) > 200
    assert (draw_totals(7, 0) != image).any() and (draw_totals(0, 7) != image).any()


def test_buffer_returns_each_event_once():
    events, buffer = Events.of(range(0, 300, 3), [1] * 100, [2] * 100, [1] * 100), OverlayEventBuffer()
    buffer.add_events(events[:50])
    buffer.add_events(events[50:])
    assert buffer.pop_before(100).t.tolist() == list(range(0, 100, 3))
    assert buffer.pop_before(300).t.tolist() == list(range(102, 300, 3))
