"""The tracker's parameters."""

from __future__ import annotations

import math
from dataclasses import dataclass

from gsc_mod_ros.core.boxes import Vector
from gsc_mod_ros.core.parameters import Config, param

_PER_STEP = 'per window or 1/30 s of frames'


@dataclass(frozen=True)
class TrackingConfig(Config):
    """The `tracking.*` parameters. The three weights are the Kalman filter's steady-state gains."""

    position_weight: float = param(
        0.8,
        f'Weight of a measured centre against the predicted one, {_PER_STEP}. PREVIOUS_W is 1 less this',
        limits=(0.01, 1),
        symbol='CURRENT_W',
    )
    size_weight: float = param(
        0.4,
        f'Weight of a measured width or height against the predicted one, {_PER_STEP}',
        limits=(0.01, 1),
        symbol='CURRENT_W',
    )
    velocity_weight: float = param(
        0.2, f'Weight of a measured velocity against the predicted one, {_PER_STEP}', limits=(0.01, 1)
    )
    min_hits: int = param(2, 'Detections of an object before it is reported', limits=(1, 100))
    coast_s: float = param(0.1, 'How long an undetected track is reported as coasting', unit='s', limits=(0, 60))
    memory_s: float = param(1.0, 'How long an undetected track can be matched again', unit='s', limits=(0, 60))
    min_in_view: float = param(0.3, "Fraction of a leaving object's box that must be in the image", limits=(0, 1))
    trajectory_points: int = param(60, 'Maximum number of points in a trajectory', limits=(1, 1000))


@dataclass(frozen=True)
class TrackerSettings:
    """What a detector tells the tracker. Lengths are input pixels.

    Attributes:
        config: The user's parameters.
        period_s: The time step for which the weights of `config` hold.
        resolution_px: The side of the detector's pixels or cells, below which it cannot place an edge.
        max_gap_px: The gap in x and y at which a detection still continues a predicted box.
        max_angle_deg: A detection whose direction differs more from a track's is a weak match for it.
        min_travel_px: The displacement that confirms a track which has no other evidence.
        still_s: How long an object that has stopped, and is still detected, is reported.
        hold_s: How long an object that slowed to a stop, and is no longer detected, is reported.
        min_straightness: The net displacement over the path length below which a new track counts as oscillating.
        oscillation_fraction: Of its size, by which an object may go back and forth without counting as oscillating.
        min_evidence: A confirmed track whose evidence has fallen below this is not reported until it recovers.
    """

    config: TrackingConfig = TrackingConfig()
    period_s: float = 1 / 30
    resolution_px: float = 1.0
    max_gap_px: Vector = (2.0, 2.0)
    max_angle_deg: float = 80.0
    min_travel_px: float = 3.0
    still_s: float = 60.0
    hold_s: float = 0.0
    min_straightness: float = 0.6
    oscillation_fraction: float = 0.0
    min_evidence: float = -math.inf
