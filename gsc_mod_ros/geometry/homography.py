"""Plane projective transforms of points, as 3×3 matrices."""

from __future__ import annotations

import cv2
import numpy as np


def transform_points(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return `points`, a float array of shape (..., 2), mapped by `homography`."""
    if not points.size:
        return points
    return cv2.perspectiveTransform(np.ascontiguousarray(points).reshape(1, -1, 2), homography).reshape(points.shape)


def invert_homography(homography: np.ndarray) -> np.ndarray:
    """Return the inverse of `homography`, or zeros if it is singular. np.linalg.inv takes several times as long."""
    return cv2.invert(np.asarray(homography, float))[1]


def rescale_homography(homography: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    """Return the same motion for an image whose x and y coordinates are multiplied by `scale`."""
    factors = np.array([*scale, 1.0])
    return homography * factors[:, None] / factors
