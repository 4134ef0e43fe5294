"""The parameters of the flow detector. Lengths are pixels of the working image, whatever the size of the input."""

from __future__ import annotations

from dataclasses import dataclass, field

from gsc_mod_ros.core.parameters import Config, param
from gsc_mod_ros.core.region import RegionConfig
from gsc_mod_ros.motion import CameraConfig, SegmenterSettings
from gsc_mod_ros.tracking import TrackerSettings, TrackingConfig

_OSCILLATION_FRACTION = 0.1  # People bob and animals turn.
_MIN_EVIDENCE = -0.5
_PX, _PX_S = 'working px', 'working px/s'


@dataclass(frozen=True)
class PrefilterConfig(Config):
    mode: str = param(
        'smart', 'Whether short vectors are kept near a previous cluster', choices=('smart', 'brute_force')
    )
    min_speed_px_s: float = param(
        1.0,
        'A slower vector is short. Measured noise raises this threshold',
        unit=_PX_S,
        limits=(0, 1000),
        symbol='MAX_DX, MAX_DY',
    )
    max_angle_deg: float = param(
        45.0, 'How far a short vector may turn from its cluster', unit='deg', limits=(0, 180), symbol='MAX_ORIENT1'
    )


@dataclass(frozen=True)
class LabellingConfig(Config):
    max_distance_px: float = param(
        4.5, 'Distance between vectors of one label', unit=_PX, limits=(1, 30), symbol='MAX_DIST_POINT'
    )
    max_modulus: float = param(
        0.5,
        'Difference in length between neighbouring vectors of one label, as a fraction of the longer',
        limits=(0, 1),
        symbol='MAX_MOD',
    )
    max_angle_deg: float = param(
        40.0,
        'Difference in orientation between neighbouring vectors of one label',
        unit='deg',
        limits=(0, 180),
        symbol='MAX_ORIENT2',
    )


@dataclass(frozen=True)
class ClusteringConfig(Config):
    min_vectors: int = param(1, 'A cluster with fewer vectors is noise', limits=(1, 1000))
    min_width_px: float = param(
        4.0, "A cluster's box is extended to at least this width", unit=_PX, limits=(1, 500), symbol='N'
    )
    min_height_px: float = param(
        4.0, "A cluster's box is extended to at least this height", unit=_PX, limits=(1, 500), symbol='M'
    )


@dataclass(frozen=True)
class MergeConfig(Config):
    max_gap_x_px: float = param(
        2.0, 'Gap in x between clusters that merge', unit=_PX, limits=(0, 500), symbol='MAX_DIST_CLUSTER_X'
    )
    max_gap_y_px: float = param(
        4.0, 'Gap in y between clusters that merge', unit=_PX, limits=(0, 500), symbol='MAX_DIST_CLUSTER_Y'
    )
    max_angle_deg: float = param(
        40.0, 'Difference in orientation between clusters that merge', unit='deg', limits=(0, 180), symbol='MAX_ORIENT3'
    )


@dataclass(frozen=True)
class TemporalConfig(Config):
    max_gap_x_px: float = param(
        2.0,
        'Gap in x between a cluster and the previous one that it continues',
        unit=_PX,
        limits=(0, 500),
        symbol='MAX_DIST_CLUSTER_X',
    )
    max_gap_y_px: float = param(
        2.0,
        'Gap in y between a cluster and the previous one that it continues',
        unit=_PX,
        limits=(0, 500),
        symbol='MAX_DIST_CLUSTER_Y',
    )
    max_angle_deg: float = param(
        80.0,
        'Difference in orientation between a cluster and the previous one that it continues',
        unit='deg',
        limits=(0, 180),
        symbol='MAX_ORIENT3',
    )
    min_travel_px: float = param(
        3.0,
        'Displacement that confirms a track without other evidence. Faint clusters need several times this',
        unit=_PX,
        limits=(0, 500),
    )
    carry_s: float = param(0.15, 'How long vectors from outside are carried into later frames', unit='s', limits=(0, 1))
    still_s: float = param(60.0, 'How long an object that has stopped is reported', unit='s', limits=(0, 86400))


@dataclass(frozen=True)
class BackgroundConfig(Config):
    min_contrast: float = param(
        20.0,
        'How far a pixel must differ from the background. It is scaled down in fog and at dusk',
        unit='grey levels',
        limits=(1, 255),
    )
    noise_factor: float = param(
        4.0, 'How far a pixel must differ from the background, in its own standard deviations', limits=(0, 100)
    )
    memory_s: float = param(2.0, 'How long the background takes to follow a change', unit='s', limits=(0.1, 600))


@dataclass(frozen=True)
class FlowConfig(Config):
    front_end: str = param('lucas_kanade', 'How flow is measured in frames', choices=('lucas_kanade', 'dis'))
    working_size_px: int = param(
        320, 'Input is scaled to the area of a 4:3 image this wide. More finds smaller objects', limits=(160, 1280)
    )
    background: BackgroundConfig = field(default_factory=BackgroundConfig)
    prefilter: PrefilterConfig = field(default_factory=PrefilterConfig)
    labelling: LabellingConfig = field(default_factory=LabellingConfig)
    clustering: ClusteringConfig = field(default_factory=ClusteringConfig)
    merge: MergeConfig = field(default_factory=MergeConfig)
    temporal: TemporalConfig = field(default_factory=TemporalConfig)
    tracking: TrackingConfig = TrackingConfig(
        size_weight=0.3, velocity_weight=0.2, memory_s=1.5, coast_s=0.07, min_in_view=0.3
    )
    region: RegionConfig = field(default_factory=RegionConfig)
    camera: CameraConfig = field(default_factory=CameraConfig)

    def get_segmenter_settings(self) -> SegmenterSettings:
        """Return what the residual-flow segmenter needs of these parameters."""
        return SegmenterSettings(min_speed_px_s=self.prefilter.min_speed_px_s)

    def get_tracker_settings(self, scale: tuple[float, float]) -> TrackerSettings:
        """Return what the tracker needs of these parameters, given input pixels per working pixel in x and y."""
        temporal = self.temporal
        return TrackerSettings(
            self.tracking,
            resolution_px=scale[0],
            max_gap_px=(temporal.max_gap_x_px * scale[0], temporal.max_gap_y_px * scale[1]),
            max_angle_deg=temporal.max_angle_deg,
            min_travel_px=temporal.min_travel_px * scale[0],
            still_s=temporal.still_s,
            oscillation_fraction=_OSCILLATION_FRACTION,
            min_evidence=_MIN_EVIDENCE,
        )
