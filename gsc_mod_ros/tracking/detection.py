"""What a detector hands to the tracker."""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

from gsc_mod_ros.core.boxes import Box, Vector

NEW_TRACK = -1


class Detection(NamedTuple):
    """An object, a part of one or a group of them, in one window or frame.

    Attributes:
        box: In input pixels.
        velocity: Relative to the background in px/s, or NaN if it was not measured.
        velocity_std: The standard deviation of each component of `velocity`, in px/s.
        score: Confidence from 0 to 1.
        evidence: What this detection adds towards its track's confirmation, which takes a sum of 1. It may be negative.
        travel_factor: Multiplies the displacement that confirms a track. It is above 1 in clutter.
        noise_factor: Multiplies the standard deviation of the box's edges. It is above 1 for a sparse or partial box.
        key: The key of the prediction that this detection was segmented from, which it then continues. `NEW_TRACK`
            starts a track, and 0 leaves the choice to the association.
        is_reshaped: Whether the object was split or merged, so that `box` replaces the track's box.
    """

    box: Box
    velocity: Vector = (math.nan, math.nan)
    velocity_std: float = math.inf
    score: float = 1.0
    evidence: float = 0.0
    travel_factor: float = 1.0
    noise_factor: float = 1.0
    key: int = 0
    is_reshaped: bool = False


class Outcome(Enum):
    """The kind of track that a detection was given to."""

    TENTATIVE = auto()
    CONFIRMED = auto()
    SUPPRESSED = auto()  # It oscillates, or has been at rest for longer than `still_s`.
