"""A map of a driving scene from above, with the tracked objects in the world frame."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gsc_mod_ros.drawing import get_track_colour
from gsc_mod_ros.simulation.driving import DrivingScene

_NEAR_M, _FAR_M = -1.0, 13.0  # The range of x in the map.
_ELLIPSE_SIGMAS = 2.448  # 95% in two dimensions.
_GRID_COLOUR, _STATIC_COLOUR, _TEXT_COLOUR = (55, 55, 55), (130, 130, 130), (235, 235, 235)


class MapObject(NamedTuple):
    """Position in m, velocity in m/s (NaN if unknown), and a covariance matrix that begins with x and y."""

    id: int
    position: Sequence[float]
    velocity: Sequence[float]
    covariance: np.ndarray


def draw_top_down(scene: DrivingScene, t_s: float, objects: Iterable[MapObject]) -> np.ndarray:
    """Return a square BGR image of the camera's height, in which x points up and y to the left."""
    width = height = scene.camera.size[1]
    image, pixels_per_m = np.full((height, width, 3), 30, np.uint8), height / (_FAR_M - _NEAR_M)

    def convert_to_pixel(point: Sequence[float]) -> tuple[int, int]:
        return round(width / 2 - point[1] * pixels_per_m), round((_FAR_M - point[0]) * pixels_per_m)

    def draw_text(text: str, corner: tuple[int, int], colour: Sequence[int]) -> None:
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)

    for metres in range(-20, 21):
        cv2.line(image, convert_to_pixel((metres, -20)), convert_to_pixel((metres, 20)), _GRID_COLOUR)
        cv2.line(image, convert_to_pixel((-20, metres)), convert_to_pixel((20, metres)), _GRID_COLOUR)
    for pillar in scene.pillars:
        cv2.circle(
            image,
            convert_to_pixel(pillar.start),
            round(pillar.size[0] / 2 * pixels_per_m),
            _STATIC_COLOUR,
            -1,
            cv2.LINE_AA,
        )
    robot, half_field = scene.get_robot_pose(t_s).to_matrix(), scene.camera.size[0] / 2 / scene.camera.matrix[0, 0]
    field = [convert_to_pixel(robot @ (x, y, 0, 1)) for x, y in [(20, 20 * half_field), (0, 0), (20, -20 * half_field)]]
    body = [convert_to_pixel(robot @ (x, y, 0, 1)) for x, y in [(0.2, 0), (-0.4, 0.25), (-0.4, -0.25)]]
    cv2.polylines(image, [np.array(field)], False, _STATIC_COLOUR, 1, cv2.LINE_AA)
    cv2.fillPoly(image, [np.array(body)], _TEXT_COLOUR, cv2.LINE_AA)
    for object_id, position, velocity, covariance in objects:
        colour, centre = get_track_colour(object_id), convert_to_pixel(position)
        variances, axes = np.linalg.eigh(covariance[1::-1, 1::-1])
        radii = np.rint(_ELLIPSE_SIGMAS * np.sqrt(variances) * pixels_per_m).astype(int).tolist()
        cv2.ellipse(
            image, centre, radii, math.degrees(math.atan2(axes[1, 0], axes[0, 0])), 0, 360, colour, 2, cv2.LINE_AA
        )
        label = str(object_id)
        if not math.isnan(velocity[0]):
            cv2.arrowedLine(
                image, centre, convert_to_pixel(np.add(position, velocity)), colour, 2, cv2.LINE_AA, tipLength=0.25
            )
            label += f': {math.hypot(*velocity):.1f} m/s'
        draw_text(label, (centre[0] + 10, centre[1] - 16), colour)
    for mover in scene.movers:
        cv2.drawMarker(image, convert_to_pixel(mover.get_centre(t_s)), _TEXT_COLOUR, cv2.MARKER_CROSS, 7)
    draw_text('odom, 1 m grid. Ellipse: 95%. Cross: true position', (8, 18), _TEXT_COLOUR)
    return image
