"""The one ego-motion estimator: the homography that most of a sample of flow vectors follow.

`samples` is a float32 table of vectors that are spread evenly over the current image. Its 8 columns are the point's x
and y in px; the offset to where it was in the previous image; and a 2×2 aperture matrix. That keeps the part of an
error which the sample can measure: all of it at a corner (the identity), and only the normal component on an edge.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gsc_mod_ros.geometry.homography import invert_homography, transform_points
from gsc_mod_ros.kernels.homography_fit import fit_homography, measure_errors
from gsc_mod_ros.kernels.quantile import compute_quantile

RESOLUTION_PX = 0.08  # A smaller shift cannot be told from sensor and compression noise.
MIN_SAMPLE_COUNT = 16

_STILL_FRACTION = 0.25  # With this fraction of the samples at rest, those that move are objects.
_INLIER_FACTOR = 3.0  # Times the median error.
_ITERATION_COUNT = 4
_MIN_GAIN = 1.3  # By this factor a homography must reduce the median error of a still camera.
_ONSET_FACTOR = 2.5  # A still camera must move this many times `RESOLUTION_PX` to count as moving.
_MAX_NOISE_PX = 4.0  # Unrelated images give about twice this.
_PRIOR_TOLERANCE = 0.25  # Of the shift that a prior predicts.
_IDENTITY = np.eye(3)


class EgoMotion(NamedTuple):
    """How the background moved between two images.

    Attributes:
        homography: From the previous image to the current one, or None if the camera was still.
        noise_px: The median error of the samples, which includes parallax.
        is_understood: False if the two images have too little in common to be registered.
    """

    homography: np.ndarray | None = None
    noise_px: float = 0.0
    is_understood: bool = True


def detect_rest(samples: np.ndarray, was_moving: bool) -> EgoMotion | None:
    """Return the ego-motion of a still camera if enough of the `samples` are at rest, or else None.

    A moving camera may keep pace with an object, which is then at rest in the image, so it needs twice the fraction.
    """
    shifts = measure_errors(samples, _IDENTITY)
    is_still = compute_quantile(shifts, _STILL_FRACTION * (1 + was_moving)) < RESOLUTION_PX
    if is_still or len(shifts) < MIN_SAMPLE_COUNT:
        return EgoMotion(None, min(compute_quantile(shifts, _STILL_FRACTION), RESOLUTION_PX))
    return None


def estimate_ego_motion(samples: np.ndarray, was_moving: bool, priors: Sequence[np.ndarray] = ()) -> EgoMotion:
    """Fit the background's motion to `samples`.

    Args:
        was_moving: Whether the camera moved in the previous step.
        priors: Homographies from other sensors. If enough samples agree with one, they are the background, even where
            objects outnumber them.
    """
    points = samples[:, :2].copy()
    for prior in priors:
        shifts = transform_points(prior, points) - points
        agrees = (
            measure_errors(samples, invert_homography(prior))
            < _PRIOR_TOLERANCE * np.hypot(*shifts.T) + 2 * RESOLUTION_PX
        )
        if max(MIN_SAMPLE_COUNT, _STILL_FRACTION * len(agrees)) <= np.count_nonzero(agrees) < len(agrees) / 2:
            return estimate_ego_motion(samples[agrees], was_moving)
    if still := detect_rest(samples, was_moving):
        return still
    affine = cv2.estimateAffine2D(points, points + samples[:, 2:4], method=cv2.LMEDS, refineIters=0)[0]
    if affine is None:
        return EgoMotion(is_understood=False)
    inverse = _IDENTITY.copy()
    inverse[:2] = affine
    for _ in range(_ITERATION_COUNT):  # Iteratively reweighted least squares.
        errors = measure_errors(samples, inverse)
        noise_px = compute_quantile(errors, 0.5)
        fit_homography(samples, errors, _INLIER_FACTOR * noise_px + RESOLUTION_PX / 4, inverse)
    still_noise_px = compute_quantile(measure_errors(samples, _IDENTITY), 0.5)
    if noise_px > _MAX_NOISE_PX or not 0.25 < cv2.determinant(inverse) < 4:
        return EgoMotion(is_understood=False)
    if still_noise_px < max(_MIN_GAIN * noise_px, RESOLUTION_PX * (1 if was_moving else _ONSET_FACTOR)):
        return EgoMotion(None, still_noise_px)
    return EgoMotion(invert_homography(inverse), noise_px)
