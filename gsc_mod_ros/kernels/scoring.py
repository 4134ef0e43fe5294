# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""How strongly each cluster indicates an object: its mass, in pixels of full contrast, against the clutter around it.

The constants are Python objects, so that the ablation benchmark can patch them.
"""

import math
from typing import Any

import cython
import numpy as np

MAX_CLUTTER_MASS = 500.0
CLUTTER_RADIUS_PX = 24.0

_FLOW_MASS = 0.12  # Of a pixel that moves coherently at its threshold.
_ARTICULATED_SPREAD_PX_S = 50.0  # Incoherent flow this fast is articulated motion. Foliage is slower.
_NOISE_DENSITY = 0.14  # The mass that each pixel of a cluster's box has by chance.
_MAX_FLATNESS = 3.5  # Width over mean height. A flatter shape is a shadow on the ground, or a wake.
_NEIGHBOUR_FRACTION = 0.15  # Of a cluster's mass is clutter within half its size,
_GLOBAL_FRACTION, _MAX_GLOBAL_MASS = 0.02, 50.0  # and this much anywhere. The limit keeps a truck from hiding a person.

_EVIDENCE_RATE = 10.0  # Per second and e-fold of the ratio of mass to clutter.
_MAX_LOG_RATIO = 3.0
_CLEAR_SIGNIFICANCE = 3.0
_EDGE_GAIN = 2.5  # Per e-fold of the edge ratio.
_MAX_EDGE_SUPPORT = 0.6
_TRAVEL_FACTOR = 6.0
_MIN_MOVING_FRACTION = 0.3
_VELOCITY_ERROR = 0.15  # As a fraction of the speed, and in px per frame.

_Cluster = cython.struct(  # A row from `merging.summarize_clusters`.
    left=cython.double,
    top=cython.double,
    right=cython.double,
    bottom=cython.double,
    label=cython.double,
    pixel_count=cython.double,
    contrast=cython.double,
    moving_count=cython.double,
    significance=cython.double,
    velocity_x=cython.double,
    velocity_y=cython.double,
    velocity_spread=cython.double,
    coherence=cython.double,
)


@cython.cfunc
@cython.locals(cluster='_Cluster*', motion_weight='double', width='double', mass='double', shape_weight='double')
def _compute_mass(cluster: Any, motion_weight: float) -> float:
    """Return the solid contrast and the weighted motion of `cluster`, beyond what noise gives a box of its size."""
    width, mass = cluster.right - cluster.left, cluster.contrast + _FLOW_MASS * cluster.significance * motion_weight**2
    shape_weight = min(_MAX_FLATNESS * cluster.pixel_count / (width * width), 1.0)
    return max(shape_weight**2 * mass - _NOISE_DENSITY * width * (cluster.bottom - cluster.top), 0.0)


@cython.cfunc
@cython.locals(
    clusters='_Cluster*', masses='const double[::1]', other='_Cluster*', index='Py_ssize_t', row='Py_ssize_t'
)
@cython.locals(largest='double', nearby='double', gap='double', area='double', max_gap='double')
def _measure_nearby_clutter(clusters: Any, masses: Any, index: int) -> float:
    """Return the clutter that larger clusters cause at cluster `index`: their fragments, reflections and wakes."""
    largest, nearby, max_gap = 0, 0, CLUTTER_RADIUS_PX
    for row in range(masses.shape[0]):
        other, largest = clusters + row, max(largest, masses[row])
        if masses[row] > max(masses[index], nearby):
            gap = max(other.left - clusters[index].right, clusters[index].left - other.right, 0.0)
            gap = max(other.top - clusters[index].bottom, clusters[index].top - other.bottom, gap)
            area = (other.right - other.left) * (other.bottom - other.top)
            nearby = masses[row] if gap < max_gap and 4 * gap * gap < area else nearby
    return max(min(_GLOBAL_FRACTION * largest, _MAX_GLOBAL_MASS), min(_NEIGHBOUR_FRACTION * nearby, MAX_CLUTTER_MASS))


@cython.cfunc
@cython.locals(cluster='_Cluster*', motion_weight='double', motion='double')
def _measure_support(cluster: Any, motion_weight: float, measure_edge_ratio: Any) -> float:
    """Return 1 for what moves as one, down to -1 for a ghost: the still ground that an object has uncovered."""
    motion = motion_weight * min(cluster.significance / cluster.pixel_count / _CLEAR_SIGNIFICANCE, 1.0)
    if motion > _MAX_EDGE_SUPPORT:
        return motion
    edge_ratio = measure_edge_ratio(cluster.left, cluster.top, cluster.right, cluster.bottom)
    return motion + (1 - motion) * min(max(_EDGE_GAIN * math.log(edge_ratio), -1.0), _MAX_EDGE_SUPPORT)


@cython.cfunc
@cython.locals(cluster='_Cluster*', ratio='double', evidence='double', elapsed_s='double', scale_x='double')
@cython.locals(scale_y='double')
def _make_fields(
    cluster: Any, ratio: float, evidence: float, elapsed_s: float, scale_x: float, scale_y: float
) -> tuple:
    """Return the first six fields of a `Detection`, in input pixels."""
    moving_fraction = cluster.moving_count / cluster.pixel_count
    box = (
        cluster.left * scale_x,
        cluster.top * scale_y,
        (cluster.right - cluster.left) * scale_x,
        (cluster.bottom - cluster.top) * scale_y,
    )
    scores = ratio / (ratio + 1), evidence, 1 + _TRAVEL_FACTOR * (1 - moving_fraction + 1 / max(ratio, 1.0))
    if moving_fraction <= _MIN_MOVING_FRACTION:
        return (box, (math.nan, math.nan), math.inf, *scores)
    error = _VELOCITY_ERROR * ((cluster.velocity_x**2 + cluster.velocity_y**2) ** 0.5 + 1 / elapsed_s)
    velocity = cluster.velocity_x * scale_x, cluster.velocity_y * scale_y
    return (box, velocity, (cluster.velocity_spread + error) * scale_x, *scores)


@cython.locals(table='double[:, ::1]', clutter='const float[:, ::1]', floor='double', elapsed_s='double')
@cython.locals(clusters='_Cluster*', cluster='_Cluster*', masses='double[::1]', motion_weights='double[::1]')
@cython.locals(ratio='double', evidence='double', row='Py_ssize_t', column='Py_ssize_t')
def score_clusters(
    table: np.ndarray, clutter: np.ndarray, floor: float, elapsed_s: float, scale: tuple, measure_edge_ratio: Any
) -> tuple:
    """Return the mass of each cluster of `table`, and the fields of its detection.

    Args:
        clutter: The mass of the clutter in each cell. `floor` is added to it.
        scale: Input pixels per working pixel in x and y.
        measure_edge_ratio: As in `flow.vectors.FlowSource`.
    """
    clusters = cython.cast(cython.pointer(_Cluster), cython.address(table[0, 0]))
    output = np.empty(table.shape[0])
    masses, motion_weights, fields = output, np.empty(table.shape[0]), []
    for index in range(table.shape[0]):
        cluster = clusters + index
        motion_weights[index] = max(cluster.coherence, min(cluster.velocity_spread / _ARTICULATED_SPREAD_PX_S, 1.0))
        masses[index] = _compute_mass(cluster, motion_weights[index])
    for index in range(table.shape[0]):
        cluster = clusters + index
        row = cython.cast(cython.Py_ssize_t, (cluster.top + cluster.bottom) / 8)
        column = cython.cast(cython.Py_ssize_t, (cluster.left + cluster.right) / 8)
        ratio = masses[index] / (floor + _measure_nearby_clutter(clusters, masses, index) + clutter[row, column])
        evidence = _EVIDENCE_RATE * elapsed_s * min(max(math.log(ratio + 1e-9), -_MAX_LOG_RATIO), _MAX_LOG_RATIO)
        if evidence > 0:
            evidence *= _measure_support(cluster, motion_weights[index], measure_edge_ratio)
        fields.append(_make_fields(cluster, ratio, evidence, elapsed_s, scale[0], scale[1]))
    return output.tolist(), fields
