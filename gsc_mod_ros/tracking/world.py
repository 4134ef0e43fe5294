"""Metric position, velocity and size for each image track: an extended Kalman filter on the edges of its box.

The error of an edge is mostly not white: a box that includes a shadow keeps doing so. It is therefore modelled in three
parts. White noise averages out. Drift and jumps move the position and size without implying a velocity. Bias is added
to the reported covariance only. `kernels.world_model` defines the state and the measurements.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gsc_mod_ros.core.tracks import Result, State
from gsc_mod_ros.geometry.localization import UNKNOWN_STATE, WorldState
from gsc_mod_ros.geometry.view import CameraView
from gsc_mod_ros.kernels.kalman import predict_states, update_states
from gsc_mod_ros.kernels.world_model import apply_jumps, project_states, restart_states

# Each is a multiple of a measurement's variance: that of the image tracker for an edge, or that of the depth sensor.
_WHITE_NOISE, _DRIFT_PER_S = 0.25, 1.0
_BIAS = np.array([8.0, 1.0, 8.0, 1.5, 1.0])  # Side edges trail a moving object, by about 3 standard deviations.
_JUMP_SIGMAS = 2.5
_CALIBRATION_STDS = np.array([math.radians(0.25)] * 4 + [0.01])  # The camera's pointing, and the ground's level in m.
_DEPTH_STD, _DEPTH_STD_PER_M = 0.01, 0.002  # Relative to depth. The second term is that of a stereo camera.
_INITIAL_SPEED_STD_M_S = 10.0
_ACCELERATION_NOISE, _ACCELERATION_NOISE_PER_SPEED = 0.25, 0.25  # The change of velocity in 1 s, in m/s.
# The relative change of size in 1 s. A vehicle's apparent size varies with the viewing angle, which biased its speed by
# up to 30% when the size was held. So only the width is held, and only while it is the one cue to range.
_FREE_SIZE_NOISE, _HELD_WIDTH_NOISE = 2.0, 0.1
_MAX_RELATIVE_STD = 0.25  # A position or velocity that is less certain is not reported.
_MAX_SPEED_STD_M_S = 1.0  # A velocity is also reported if it is this certain.
_MIN_SIZE_M, _MIN_BORDER_PX, _MAX_GAP_S = 1e-3, 1.5, 1.0
_BOTTOM, _RANGE = 3, 4
_EDGE_VARIANCES = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0.25, 0, 0.25, 0], [0, 0.25, 0, 0.25]])
_PERIMETER = np.array([[-2.0], [-2.0], [2.0], [2.0]])  # Of a box, from its edges.
# Map position and size to the centre, by whether range comes from depth.
_TO_CENTRE = {True: np.eye(3, 5), False: np.array([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, 0.5]])}


class BoxDepths(NamedTuple):
    """Each track's depth in m, shape (n,), NaN where unknown, measured `age_s` before the result."""

    depths_m: np.ndarray
    age_s: float


class _Measurements(NamedTuple):
    """Arrays of shape (n, 5), as `kernels.world_model` takes them."""

    values: np.ndarray
    variances: np.ndarray
    is_truncated: np.ndarray


class WorldTracker:
    """Keeps one filter for each track id."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Discard all filters. This is needed before `update` changes between depth and the ground plane."""
        self._ids: list[int] = []
        self._means, self._covariances = np.zeros((0, 10)), np.zeros((0, 10, 10))
        self._stamp_us = 0

    def update(
        self, result: Result, edge_rays: np.ndarray, view: CameraView, depths: BoxDepths | None, max_range_m: float
    ) -> dict[int, WorldState]:
        """Advance the filters to `result`, and return by id the states that are known well enough.

        Args:
            result: It has n > 0 tracks.
            edge_rays: The rays through the midpoints of each box's left, top, right and bottom edge, shape (n, 4, 3).
            view: The camera at the result's stamp.
            depths: A track without depth is not reported. None means that objects stand on the plane z = 0.
            max_range_m: States farther from the camera are not reported.
        """
        elapsed_s, self._stamp_us = (result.stamp_us - self._stamp_us) * 1e-6, result.stamp_us
        if not 0 <= elapsed_s <= _MAX_GAP_S:
            self._ids, elapsed_s = [], 0.0
        self._select_tracks([track.id for track in result.tracks])
        measurements, has_depth = _measure_tracks(result, edge_rays, view, depths), depths is not None
        self._predict(elapsed_s, has_depth, measurements.is_truncated[:, _BOTTOM])
        if depths and depths.age_s:
            rates = self._means[:, 5:8] @ view.basis[2]
            measurements.values[:, _RANGE] += np.where(rates == rates, rates * depths.age_s, 0)
        covariances = self._correct(measurements, view, has_depth, elapsed_s)
        if depths:
            covariances[np.isnan(depths.depths_m)] = np.nan
        return self._report_states(covariances, _TO_CENTRE[has_depth], view.basis[3].tolist(), max_range_m)

    def _select_tracks(self, ids: list[int]) -> None:
        if ids != self._ids:
            rows_by_id = {track_id: row for row, track_id in enumerate(self._ids)}
            rows = [rows_by_id.get(track_id, -1) for track_id in ids]
            self._means = np.concatenate([self._means, np.full((1, 10), np.nan)])[rows]
            self._covariances = np.concatenate([self._covariances, np.zeros((1, 10, 10))])[rows]
            self._ids = ids

    def _predict(self, elapsed_s: float, has_depth: bool, is_contact_hidden: np.ndarray) -> None:
        means, noise = self._means, np.zeros(self._means.shape)
        noise[:, 3:5] = _FREE_SIZE_NOISE * means[:, 3:5]
        noise[:, 3] *= np.where(is_contact_hidden, 1 if has_depth else _HELD_WIDTH_NOISE / _FREE_SIZE_NOISE, 1)
        speeds = np.hypot.reduce(means[:, 5:8], axis=1, keepdims=True)
        noise[:, 5 : 7 + has_depth] = _ACCELERATION_NOISE + _ACCELERATION_NOISE_PER_SPEED * speeds
        predict_states(means, self._covariances, noise * noise, np.zeros(len(means)), elapsed_s, len(means))

    def _correct(self, measurements: _Measurements, view: CameraView, has_depth: bool, elapsed_s: float) -> np.ndarray:
        """Apply the measurements. Return the covariances of position and size including bias, shape (n, 5, 5)."""
        means, covariances, (values, variances, is_truncated) = self._means, self._covariances, measurements
        is_new = restart_states(
            means, covariances, view.basis, has_depth, values, is_truncated, _INITIAL_SPEED_STD_M_S**2, _JUMP_SIGMAS
        )
        predictions, jacobians, inverses = project_states(means, view.basis, has_depth)
        drifts = np.where(is_new[:, None], _WHITE_NOISE, _DRIFT_PER_S * elapsed_s * ~is_truncated) * variances
        covariances[:, :5, :5] += _propagate_variances(inverses, drifts)
        noise = _WHITE_NOISE * variances
        linearized = apply_jumps(
            means, covariances, jacobians, inverses, values - predictions, is_truncated, noise, _JUMP_SIGMAS
        )
        for row in (~is_new).nonzero()[0].tolist():  # Each filter has an observation matrix of its own.
            rows = slice(row, row + 1)
            update_states(
                means[rows], covariances[rows], linearized[rows], noise[rows], jacobians[row], _JUMP_SIGMAS, 1
            )
        np.maximum(means[:, 3:5], _MIN_SIZE_M, out=means[:, 3:5])
        return covariances[:, :5, :5] + _propagate_variances(inverses, _BIAS * variances + _CALIBRATION_STDS**2)

    def _report_states(
        self, covariances: np.ndarray, to_centre: np.ndarray, origin: list[float], max_range_m: float
    ) -> dict[int, WorldState]:
        rows = zip(
            self._ids,
            (self._means[:, :5] @ to_centre.T).tolist(),
            self._means[:, 3:8].tolist(),
            (to_centre @ covariances @ to_centre.T).reshape(-1, 9).tolist(),
            self._covariances[:, 5:8, 5:8].reshape(-1, 9).tolist(),
            strict=True,
        )
        states = {}
        for track_id, (x, y, z), (width, height, vx, vy, vz), position_terms, velocity_terms in rows:
            range_m = math.dist((x, y, z), origin)
            if range_m <= max_range_m and sum(position_terms[::4]) <= (_MAX_RELATIVE_STD * range_m) ** 2:
                max_std = max(_MAX_SPEED_STD_M_S, _MAX_RELATIVE_STD * math.hypot(vx, vy, vz))
                has_velocity = sum(velocity_terms[::4]) <= max_std**2
                states[track_id] = WorldState(
                    (x, y, z),
                    (vx, vy, vz) if has_velocity else UNKNOWN_STATE.velocity,
                    (width, height),
                    tuple(position_terms),
                    tuple(velocity_terms) if has_velocity else UNKNOWN_STATE.velocity_covariance,
                )
        return states


def _measure_tracks(result: Result, edge_rays: np.ndarray, view: CameraView, depths: BoxDepths | None) -> _Measurements:
    columns = np.array([(*track.box.edges, *track.box_variance) for track in result.tracks])
    edges_px, variances_px = columns[:, :4], columns[:, 4:] @ _EDGE_VARIANCES
    margins_px = edges_px - (0, 0, *result.size)
    shape = len(columns), 5
    values, variances, is_truncated = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
    values[:, :4] = edges = view.measure_edges(edge_rays)
    units_per_px = (edges @ _PERIMETER) / (edges_px @ _PERIMETER)
    variances[:, :4] = variances_px.take(view.edge_order, axis=1) * units_per_px**2 + view.pointing_std**2
    is_truncated[:, :4] = (margins_px**2 < np.maximum(variances_px, _MIN_BORDER_PX**2)).take(view.edge_order, axis=1)
    if depths:
        values[:, _RANGE] = depths_m = depths.depths_m
        variances[:, _RANGE] = np.fmax((_DEPTH_STD + _DEPTH_STD_PER_M * depths_m) * depths_m, 0) ** 2
    for row, track in enumerate(result.tracks):
        if track.state == State.COASTING:
            values[row] = np.nan
    return _Measurements(values, variances, is_truncated)


def _propagate_variances(matrices: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return M diag(v) Mᵀ for each of the `matrices` M, shape (n, 5, 5), and `variances` v, shape (n, 5)."""
    return (matrices * variances[:, None]) @ matrices.swapaxes(1, 2)
