# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""The state of all tracks in one array, and the arithmetic that advances it. `tracking/tracker.py` drives it.

Each track has two Kalman filters. The state of `box` is the centre x, centre y, width and height, then their rates.
Its four edges are measured separately, so one that is occluded or outside the image is simply left out. Edges are
ordered left, top, right, bottom, so edge `side` lies on axis `side % 2`.

The state of `scale` is the inverse width and height, then their rates. An inverse size is proportional to distance, so
at a constant closing speed it falls linearly and reaches zero at the collision (Lee 1976), which leaves no lag.
"""

from typing import Any

import cython
import numpy as np

from gsc_mod_ros.kernels.kalman import predict_states, update_states

_NAN = cython.declare(cython.double, float('nan'))
_EDGE_STD = cython.declare(cython.double, 0.04)  # As a fraction of the geometric mean of the box's sides.
_INITIAL_SPEED_STD = cython.declare(cython.double, 500.0)  # In standard deviations of an edge per second.
_INITIAL_GROWTH_STD = cython.declare(cython.double, 10.0)
_MAX_SIGMAS = cython.declare(cython.double, 2.0)  # For the gate, a change of rate, and a significant expansion.
_SCALE_STD = cython.declare(cython.double, 0.05)  # Process noise over a second, relative to the inverse size.
_SCALE_RATE_STD = cython.declare(cython.double, 0.15)
_MAX_SCALE_JUMP = cython.declare(
    cython.double, 0.25
)  # A larger relative innovation is a new shape, not a new distance.
_MAX_EXPANSION_RATE = cython.declare(
    cython.double, 2.0
)  # In 1/s. Beyond this, an error would make predictions diverge.
_MAX_EVIDENCE = cython.declare(cython.double, 2.0)
_MIN_TIMEOUT_S = cython.declare(cython.double, 0.11)  # Some drivers quantize stamps to 0.1 s.
_MIN_VISIBLE_S = cython.declare(cython.double, 0.8)  # A younger track that joins another was a part of its object.
_ESTABLISHING_TRAVEL = cython.declare(cython.double, 16.0)  # In units of `resolution_px`.
_STILL_SPEED = cython.declare(cython.double, 0.1)  # In box sides per second.
_HOLD_SPEED = cython.declare(cython.double, 1.0)  # In box sides per second. A faster object has not stopped.

# Rows: the four edges, and the velocity in x and y.
_BOX_OBSERVATION = np.zeros((6, 8))
_BOX_OBSERVATION[:4, :4] = [[1, 0, -0.5, 0], [0, 1, 0, -0.5], [1, 0, 0.5, 0], [0, 1, 0, 0.5]]
_BOX_OBSERVATION[4:, 4:6] = np.eye(2)
_SCALE_OBSERVATION = np.eye(2, 4)

_Filter = cython.struct(  # The arguments of `kalman.py`, in the order of `_view_filter`.
    mean=cython.double[8],
    covariance=cython.double[64],
    noise=cython.double[8],
    expansion_rate=cython.double[1],
    measurement=cython.double[6],
    variance=cython.double[6],
)
_Track = cython.struct(
    box=_Filter,
    scale=_Filter,
    key=cython.longlong,  # Identifies a track from its first detection.
    id=cython.longlong,  # 0 until the track is confirmed.
    origin=cython.double[4],  # The first box, moved with the background.
    displacement=cython.double[4],  # The integral of the box's rates,
    path_px=cython.double,  # and that of its centre's speed.
    travel_factor=cython.double,
    evidence=cython.double,
    score=cython.double,
    expansion_rate=cython.double,  # The inverse time to collision, or 0 if that is not significant.
    hit_count=cython.longlong,
    age_s=cython.double,
    visible_s=cython.double,  # The time for which the track had detections of its own.
    occluded_s=cython.double,  # The time since it last had one of its own.
    missed_s=cython.double,  # The time since it last had any.
    still_s=cython.double,
    truncated_sides=cython.int,  # A bit for each edge that was measured at the image's border.
    is_established=cython.bint,  # Whether it has gone straight for half its size.
    is_oscillating=cython.bint,
    is_suppressed=cython.bint,  # It is not reported, but is kept so that its detections start no new track.
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.double)
@cython.locals(mean='const double*', side='int')
def _get_edge(mean: Any, side: int) -> float:
    return mean[side % 2] + (0.5 if side >= 2 else -0.5) * mean[2 + side % 2]


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(scale='_Filter*', width='double', height='double', index='int')
def _restart_scale(scale: Any, width: float, height: float) -> None:
    scale.mean[0], scale.mean[1], scale.mean[2], scale.mean[3] = 1 / width, 1 / height, 0, 0
    for index in range(64):
        scale.covariance[index] = 0
    for index in range(4):
        scale.covariance[9 * index] = scale.mean[index % 2] * scale.mean[index % 2]


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.double)
@cython.locals(track='_Track*', axis='int', information='double', rate='double', has_jumped='bint')
def _estimate_expansion_rate(track: Any) -> float:
    """Return the inverse time to collision in 1/s, which is negative if the object recedes."""
    scale, has_jumped = cython.address(track.scale), False
    for axis in range(2):
        has_jumped |= abs(scale.mean[axis] / scale.measurement[axis] - 1) > _MAX_SCALE_JUMP or scale.mean[axis] < 1e-4
    if has_jumped:
        width = 1 / scale.measurement[0] if scale.measurement[0] > 0 else track.box.mean[2]
        _restart_scale(scale, width, 1 / scale.measurement[1] if scale.measurement[1] > 0 else track.box.mean[3])
    information = rate = 0.0
    for axis in range(2):
        weight = scale.mean[axis] / scale.covariance[9 * (2 + axis)]
        information += weight * scale.mean[axis]
        rate -= weight * scale.mean[2 + axis]
    rate /= information
    return rate if track.missed_s == 0 and rate * rate * information > _MAX_SIGMAS * _MAX_SIGMAS else 0


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.double)
@cython.locals(track='_Track*', axis='int', total='double', step='double')
def _measure_travel(track: Any) -> float:
    """On each axis, the edge that moved less counts, so a blob that changes shape on one side has not travelled."""
    total = 0
    for axis in range(2):
        step = (
            abs(track.box.mean[axis] - track.origin[axis]) - abs(track.box.mean[2 + axis] - track.origin[2 + axis]) / 2
        )
        total += max(step, 0.0) * step
    return abs(total) ** 0.5


def _view_filter(table: np.ndarray, index: int, state_size: int, measurement_count: int) -> tuple:
    """Return the arguments of `predict_states` and of `update_states` for the filter `index` of each row."""
    block = table[:, 93 * index : 93 * (index + 1)]
    state = block[:, :state_size], block[:, 8:72].reshape(-1, 8, 8)[:, :state_size, :state_size]
    measurements, variances = block[:, 81 : 81 + measurement_count], block[:, 87 : 87 + measurement_count]
    return (*state, block[:, 72 : 72 + state_size], block[:, 80]), (*state, measurements, variances)


@cython.cclass
class TrackTable:
    """Rows are ordered oldest first. A step calls `predict`, `measure`, `correct`, `start`, `confirm` and `prune`."""

    count = cython.declare(cython.Py_ssize_t, visibility='readonly')
    _tracks = cython.declare(cython.pointer(_Track))
    _table = cython.declare(object)
    _box_views = cython.declare(tuple)
    _scale_views = cython.declare(tuple)
    _last_key = cython.declare(cython.longlong)
    _last_id = cython.declare(cython.longlong)
    _elapsed_s = cython.declare(cython.double)
    _resolution_px = cython.declare(cython.double)
    _settings = cython.declare(object)

    def __init__(self) -> None:
        self._allocate(np.zeros((16, cython.sizeof(_Track) // 8)))

    @cython.locals(view='double[:, ::1]')
    def _allocate(self, table: np.ndarray) -> None:
        view = self._table = table
        self._tracks = cython.cast(cython.pointer(_Track), cython.address(view[0, 0]))
        self._box_views, self._scale_views = _view_filter(table, 0, 8, 6), _view_filter(table, 1, 4, 2)

    @cython.cfunc
    @cython.exceptval(check=False)
    @cython.returns(cython.double)
    @cython.locals(mean='const double*')
    def _compute_edge_variance(self, mean: Any) -> float:
        return _EDGE_STD * _EDGE_STD * mean[2] * mean[3] + self._resolution_px * self._resolution_px / 4

    def clear(self) -> None:
        self.count = 0

    @cython.locals(matrix='const double[:, :]', box='double*', index='int', determinant='double', track='_Track*')
    def follow_camera(self, matrix: np.ndarray, determinant: float) -> None:
        """Move and scale the boxes by the homography `matrix`."""
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            for index in range(2):
                box = cython.address(track.origin[0]) if index else cython.address(track.box.mean[0])
                x, y = box[0], box[1]
                depth = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2]
                box[0] = (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]) / depth
                box[1] = (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]) / depth
                factor = abs(determinant / (depth * depth * depth)) ** 0.5
                box[2], box[3] = box[2] * factor, box[3] * factor

    @cython.locals(noise='const double[::1]', index='int', side='int', track='_Track*')
    @cython.locals(integers='long long[:, ::1]', timers='double[:, ::1]', edges='double[:, ::1]')
    @cython.locals(velocities='double[:, ::1]')
    def predict(self, elapsed_s: float, noise: np.ndarray, settings: Any) -> tuple:
        """Advance the filters by `elapsed_s`, and return the fields of `Predictions`.

        `noise` is the process noise of each component of a box's state, per second and unit of edge variance.
        """
        self._elapsed_s, self._settings, self._resolution_px = elapsed_s, settings, settings.resolution_px
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            for index in range(8):
                track.box.noise[index] = noise[index] * self._compute_edge_variance(track.box.mean)
            for index in range(4):
                std = track.scale.mean[index % 2] * (_SCALE_STD if index < 2 else _SCALE_RATE_STD)
                track.scale.noise[index] = std * std
            track.box.expansion_rate[0] = min(track.expansion_rate, _MAX_EXPANSION_RATE)
        predict_states(*self._box_views[0], elapsed_s, self.count)
        predict_states(*self._scale_views[0], elapsed_s, self.count)
        arrays = [np.empty((3, self.count), np.int64)] + [
            np.empty(shape) for shape in ((self.count, 4), (self.count, 2), (2, self.count))
        ]
        integers, edges, velocities, timers = arrays
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            track.box.mean[2], track.box.mean[3] = max(1.0, track.box.mean[2]), max(1.0, track.box.mean[3])
            track.age_s += self._elapsed_s
            integers[0, row], integers[1, row] = track.key, 0 if track.is_suppressed else track.id
            integers[2, row], timers[0, row], timers[1, row] = track.hit_count, track.missed_s, track.age_s
            velocities[row, 0], velocities[row, 1] = track.box.mean[4], track.box.mean[5]
            for side in range(4):
                edges[row, side] = _get_edge(track.box.mean, side)
            for index in range(6):
                track.box.measurement[index] = _NAN
        return arrays[0][0], arrays[0][1], arrays[1], arrays[2], arrays[3][0], arrays[3][1], arrays[0][2]

    @cython.locals(width='double', height='double', view='double[:, ::1]', side='int', track='_Track*')
    @cython.locals(gap_x='double', gap_y='double', coast_s='double')
    def get_candidates(self, width: float, height: float) -> tuple:
        """Return the `gates` and `candidates` of `associate` for an image of `width` and `height`."""
        gates, rows = np.empty((self.count, 6)), []
        view, (gap_x, gap_y), coast_s = gates, self._settings.max_gap_px, self._settings.config.coast_s
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            for side in range(4):  # A box that has left the image keeps an area.
                edge = min(max(_get_edge(track.box.mean, side), 0.0), height if side % 2 else width)
                view[row, side] = edge + 1e-3 * (side >= 2)
            view[row, 4] = _MAX_SIGMAS * abs(track.box.covariance[0]) ** 0.5 + gap_x
            view[row, 5] = _MAX_SIGMAS * abs(track.box.covariance[9]) ** 0.5 + gap_y
            is_reliable = track.id > 0 and track.is_established and track.visible_s > _MIN_VISIBLE_S
            may_be_occluded = is_reliable and track.missed_s <= coast_s
            rows.append((track.key, (track.box.mean[4], track.box.mean[5]), track.id > 0, may_be_occluded))
        return gates, rows

    @cython.locals(row='Py_ssize_t', is_reshaped='bint', track='_Track*', index='int')
    @cython.locals(velocity_std='double', score='double', evidence='double', travel_factor='double', noise='double')
    @cython.locals(score_weight='double', value='double')
    def measure(self, row: int, detection: Any, shared_edges: Any) -> None:
        """Give a `Detection` to the track in `row`.

        If other tracks share it, `shared_edges` replaces its box, with NaN for an edge that is not measured.
        """
        track = cython.address(self._tracks[row])
        box = cython.declare(cython.double[4])
        corner_and_size, velocity, velocity_std, score, evidence, travel_factor, noise, _, is_reshaped = detection
        box[0], box[1], box[2], box[3] = corner_and_size
        if is_reshaped:
            for index in range(4):
                value = box[index] + (box[2 + index] / 2 if index < 2 else 0)
                track.origin[index] += value - track.box.mean[index]
                track.box.mean[index] = value
            _restart_scale(cython.address(track.scale), track.box.mean[2], track.box.mean[3])
        for index in range(4):
            track.box.measurement[index] = (
                box[index % 2] + box[index] * (index >= 2) if shared_edges is None else shared_edges[index]
            )
            track.box.variance[index] = self._compute_edge_variance(track.box.mean) * noise * noise
        for index in range(2):
            track.box.measurement[4 + index] = velocity[index] if shared_edges is None else _NAN
            track.box.variance[4 + index] = min(velocity_std, 1e9) * min(velocity_std, 1e9)
        track.hit_count += 1
        score_weight = self._settings.config.size_weight if track.hit_count > 1 else 1
        track.score += score_weight * (score - track.score)
        track.evidence = min(track.evidence + evidence, _MAX_EVIDENCE)
        track.travel_factor += (travel_factor - track.travel_factor) / track.hit_count
        track.missed_s = -self._elapsed_s

    @cython.locals(width='double', height='double', track='_Track*', side='int', axis='int', sign='double')
    def correct(self, width: float, height: float, occluded_rows: set) -> None:
        """Correct the filters with the measurements, and advance the timers.

        An edge at the border of the image only says that the object extends beyond it. `occluded_rows` are the tracks
        that lie behind another one with which they share their detection.
        """
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            track.truncated_sides = 0
            for side in range(4):
                edge = track.box.measurement[side]
                if (edge if side < 2 else (height if side % 2 else width) - edge) < self._resolution_px:
                    track.box.measurement[side] = _NAN
                    track.truncated_sides |= 1 << side
            for axis in range(2):
                size, square = (
                    track.box.measurement[2 + axis] - track.box.measurement[axis],
                    track.scale.mean[axis] ** 2,
                )
                track.scale.measurement[axis] = 1 / size
                track.scale.variance[axis] = 2 * track.box.variance[axis] * square * square
                if size != size:  # A size that is not measured stops changing.
                    track.box.mean[6 + axis] = 0
        update_states(*self._box_views[1], _BOX_OBSERVATION, _MAX_SIGMAS, self.count)
        update_states(*self._scale_views[1], _SCALE_OBSERVATION, np.inf, self.count)
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            track.box.mean[2], track.box.mean[3] = max(1.0, track.box.mean[2]), max(1.0, track.box.mean[3])
            for side in range(4):
                if track.truncated_sides & 1 << side:
                    axis, sign = side % 2, -1 if side < 2 else 1
                    border = 0.0 if side < 2 else height if axis else width
                    shortfall = max(sign * (border - _get_edge(track.box.mean, side)), 0.0)
                    track.box.mean[axis] += sign * shortfall / 2
                    track.box.mean[2 + axis] += shortfall
            track.missed_s += self._elapsed_s
            track.occluded_s += self._elapsed_s
            if track.missed_s == 0 and row not in occluded_rows:
                track.occluded_s, track.visible_s = 0, track.visible_s + self._elapsed_s
            track.expansion_rate = _estimate_expansion_rate(track)
        self._update_histories()

    @cython.locals(track='_Track*', index='int', min_straightness='double', slack_px='double', can_hold='bint')
    @cython.locals(
        path='double',
        net='double',
        speed='double',
        is_straight='bint',
        oscillation_fraction='double',
        max_still_s='double',
    )
    def _update_histories(self) -> None:
        """Suppress the tracks that go back and forth, as foliage does, and those that have long been at rest."""
        min_straightness, slack_px = self._settings.min_straightness, self._settings.min_travel_px / 2
        can_hold, oscillation_fraction, max_still_s = (
            self._settings.hold_s > 0,
            self._settings.oscillation_fraction,
            self._settings.still_s,
        )
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            path = net = speed = 0
            for index in range(4):  # A change of size moves each edge by half as much.
                step = track.box.mean[4 + index] * self._elapsed_s / (1 + index // 2)
                track.displacement[index] += step
                path += step * step * (index < 2)
                net += track.displacement[index] * track.displacement[index]
                speed += track.box.mean[4 + index] * track.box.mean[4 + index]
            side_px = abs(track.box.mean[2] * track.box.mean[3]) ** 0.5
            track.path_px, net, speed = track.path_px + path**0.5, net**0.5, speed**0.5 / side_px
            is_straight = net > min_straightness * track.path_px - slack_px - oscillation_fraction * side_px
            required_px = max(side_px / 2, _ESTABLISHING_TRAVEL * self._resolution_px)
            track.is_established |= is_straight and min(net, _measure_travel(track)) > required_px
            stays_marked = track.is_oscillating and net < (1 + min_straightness) / 2 * track.path_px
            track.is_oscillating = (stays_marked or not is_straight) and not track.is_established
            if can_hold and track.id and track.missed_s > 0 and speed < _HOLD_SPEED:
                speed = track.box.mean[4] = track.box.mean[5] = track.box.mean[6] = track.box.mean[7] = 0
            track.still_s = track.still_s + self._elapsed_s if speed < _STILL_SPEED else 0
            track.is_suppressed = track.is_oscillating or track.still_s > max_still_s

    @cython.locals(track='_Track*', index='int', prior='double', variance='double', words='double*')
    def start(self, detection: Any) -> int:
        """Append a track for a `Detection`, and return its row."""
        if self.count == len(self._table):
            self._allocate(np.concatenate([self._table, self._table]))
        track = cython.address(self._tracks[self.count])
        words = cython.cast(cython.p_double, track)
        for index in range(cython.sizeof(_Track) // 8):
            words[index] = 0
        self.measure(self.count, detection._replace(is_reshaped=True), None)
        self._last_key += 1
        track.key, track.missed_s, variance = self._last_key, 0, track.box.variance[0]
        for index in range(2):
            track.box.covariance[9 * index], track.box.covariance[9 * (2 + index)] = variance / 2, 2 * variance
            track.box.covariance[9 * (6 + index)] = variance * _INITIAL_GROWTH_STD * _INITIAL_GROWTH_STD
            prior = track.box.covariance[9 * (4 + index)] = variance * _INITIAL_SPEED_STD * _INITIAL_SPEED_STD
            if track.box.measurement[4 + index] == track.box.measurement[4 + index]:
                gain = prior / (prior + track.box.variance[4 + index])
                track.box.mean[4 + index] = gain * track.box.measurement[4 + index]
                track.box.covariance[9 * (4 + index)] = (1 - gain) * prior
        self.count += 1
        return self.count - 1

    @cython.locals(track='_Track*', min_travel_px='double', min_hits='int')
    def confirm(self) -> list:
        """Give ids to the tentative tracks whose travel and evidence suffice.

        A track is confirmed only in a step in which it is detected, since predicted travel proves nothing.

        Returns:
            Each track's key, its id, and whether it is suppressed.
        """
        min_travel_px, min_hits, rows = self._settings.min_travel_px, self._settings.config.min_hits, []
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            has_travelled = _measure_travel(track) >= min_travel_px * track.travel_factor * (1 - track.evidence)
            if has_travelled and not track.id and track.missed_s == 0 and track.hit_count >= min_hits:
                self._last_id += 1
                track.id = self._last_id
            rows.append((track.key, track.id, track.is_suppressed))
        return rows

    @cython.locals(row='Py_ssize_t')
    def get_visible_s(self, row: int) -> float:
        return self._tracks[row].visible_s

    @cython.locals(track='_Track*', width='double', height='double', max_missed_s='double')
    @cython.locals(count='Py_ssize_t')
    def prune(self, width: float, height: float, ended_keys: Any) -> list:
        """Delete the tracks that have timed out, have left the image, or have the evidence against them.

        A track outlasts a gap or an occlusion for no longer than it was visible, so a false start leaves no trace.

        Returns:
            The ids of the deleted tracks, which include those with `ended_keys`.
        """
        settings, count, ids = self._settings, 0, []
        max_missed_s = max(settings.config.memory_s, settings.config.coast_s, settings.hold_s)
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            if (
                track.missed_s > max_missed_s
                or track.occluded_s > max(track.visible_s, _MIN_TIMEOUT_S)
                or track.evidence < -_MAX_EVIDENCE
                or not abs(2 * track.box.mean[0] - width) < width + track.box.mean[2]
                or not abs(2 * track.box.mean[1] - height) < height + track.box.mean[3]
                or track.key in ended_keys
            ):
                ids.append(track.id)
                continue
            if count < row:
                self._tracks[count] = track[0]
            count += 1
        self.count = count
        return ids

    @cython.locals(track='_Track*', min_evidence='double', coast_s='double', hold_s='double', variances='double*')
    def list_reportable(self) -> list:
        """Return a tuple for each confirmed track that is detected, coasting or held, as `reporting.py` unpacks it."""
        settings, rows = self._settings, []
        min_evidence, coast_s, hold_s = settings.min_evidence, settings.config.coast_s, settings.hold_s
        for row in range(self.count):
            track = cython.address(self._tracks[row])
            is_held = 0 < track.missed_s <= min(hold_s, track.still_s)
            if not track.id or track.is_suppressed or track.evidence < min_evidence:
                continue
            if track.missed_s <= coast_s or is_held:
                mean, variances = cython.address(track.box.mean[0]), track.box.covariance
                rows.append(
                    (
                        track.id,
                        (mean[0], mean[1], mean[2], mean[3]),
                        (mean[4], mean[5]),
                        (variances[0], variances[9], variances[18], variances[27]),
                        (variances[36], variances[45]),
                        (track.score, track.age_s, track.missed_s, track.still_s, track.expansion_rate, is_held),
                    )
                )
        return rows
