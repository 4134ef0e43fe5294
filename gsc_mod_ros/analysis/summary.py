"""The summary of a run: the counts at lines and zones, and a record for each track."""

from __future__ import annotations

import math
import statistics
from array import array
from collections import defaultdict
from typing import Any

from gsc_mod_ros.core.tracks import State
from gsc_mod_ros.counting import Counts, Crossing, ZoneVisit
from gsc_mod_ros.io.results import StampedResult

Summary = dict[str, Any]
"""A JSON object. docs/analysis.md lists its keys."""


class SummaryBuilder:
    """Accumulates a summary. A track that has ended keeps only its record."""

    def __init__(self) -> None:
        self._result_count = self._first_us = self._last_us = 0
        self._size = 0, 0
        self._active_tracks: dict[int, _TrackStatistics] = {}
        self._track_records: list[dict[str, Any]] = []
        self._counts = Counts()
        self._crossings: dict[str, list[Crossing]] = defaultdict(list)
        self._visits: dict[str, list[ZoneVisit]] = defaultdict(list)
        self._max_occupancy: dict[str, int] = defaultdict(int)

    def add_result(self, stamped: StampedResult) -> None:
        result = stamped.result
        self._first_us = self._first_us if self._result_count else result.stamp_us
        self._result_count, self._last_us, self._size = self._result_count + 1, result.stamp_us, result.size
        for track_id in self._active_tracks.keys() - {track.id for track in result.tracks}:
            self._track_records.append(self._active_tracks.pop(track_id).build_record())
        for track in result.tracks:
            if track.id not in self._active_tracks:
                self._active_tracks[track.id] = _TrackStatistics(track.id, result.stamp_us)
            if track.state != State.COASTING:
                speed_m_s = stamped.localization.get_state(track.id).speed_m_s
                self._active_tracks[track.id].add_sample(result.stamp_us, math.hypot(*track.velocity), speed_m_s)
        if stamped.counts:
            self._add_counts(stamped.counts)

    def build_summary(self, final_counts: Counts, warnings: list[str]) -> Summary:
        """Return the summary, given what `ObjectCounter.flush` returned at the end of the input."""
        self._add_counts(final_counts)
        records = self._track_records + [track.build_record() for track in self._active_tracks.values()]
        return {
            'width': self._size[0],
            'height': self._size[1],
            'result_count': self._result_count,
            'first_t': self._first_us / 1e6,
            'last_t': self._last_us / 1e6,
            'lines': [
                line._asdict() | {'crossings': sorted(map(_format_crossing, self._crossings[line.name]), key=_get_time)}
                for line in self._counts.lines
            ],
            'zones': [
                {
                    'name': zone.name,
                    'points': zone.points,
                    'entries': zone.entries,
                    'max_occupancy': self._max_occupancy[zone.name],
                    'mean_dwell_s': _round_value(zone.mean_dwell_s),
                    'visits': sorted(map(_format_visit, self._visits[zone.name]), key=_get_time),
                }
                for zone in self._counts.zones
            ],
            'tracks': sorted(records, key=lambda record: record['id']),
            'warnings': warnings,
        }

    def _add_counts(self, counts: Counts) -> None:
        self._counts = counts
        for crossing in counts.crossings:
            self._crossings[crossing.line_name].append(crossing)
        for visit in counts.visits:
            self._visits[visit.zone_name].append(visit)
        for zone in counts.zones:
            self._max_occupancy[zone.name] = max(self._max_occupancy[zone.name], zone.occupancy)


class _TrackStatistics:
    def __init__(self, track_id: int, stamp_us: int) -> None:
        self._track_id, self._first_us, self._last_us = track_id, stamp_us, stamp_us
        self._image_speeds, self._metric_speeds = _SpeedStatistics('px'), _SpeedStatistics('m')

    def add_sample(self, stamp_us: int, speed_px_s: float, speed_m_s: float) -> None:
        elapsed_s, self._last_us = (stamp_us - self._last_us) / 1e6, stamp_us
        self._image_speeds.add_sample(speed_px_s, elapsed_s)
        self._metric_speeds.add_sample(speed_m_s, elapsed_s)

    def build_record(self) -> dict[str, Any]:
        times = {'id': self._track_id, 'first_t': self._first_us / 1e6, 'last_t': self._last_us / 1e6}
        return times | self._image_speeds.build_record() | self._metric_speeds.build_record()


class _SpeedStatistics:
    """Path length is the integral of the filtered speed. Summed steps would include box jitter and camera motion."""

    def __init__(self, unit: str) -> None:
        self._unit, self._speeds, self._path_length = unit, array('f'), 0.0

    def add_sample(self, speed: float, elapsed_s: float) -> None:
        if not math.isnan(speed):
            self._speeds.append(speed)
            self._path_length += speed * elapsed_s

    def build_record(self) -> dict[str, float | None]:
        speeds = self._speeds or [math.nan]
        return {
            f'path_length_{self._unit}': _round_value(self._path_length if self._speeds else math.nan),
            f'mean_speed_{self._unit}_s': _round_value(statistics.fmean(speeds)),
            f'median_speed_{self._unit}_s': _round_value(statistics.median(speeds)),
            f'max_speed_{self._unit}_s': _round_value(max(speeds)),
        }


def _format_crossing(crossing: Crossing) -> dict[str, Any]:
    return {
        't': crossing.stamp_us / 1e6,
        'id': crossing.track_id,
        'direction': 'forward' if crossing.is_forward else 'backward',
        'speed_px_s': _round_value(crossing.speed_px_s),
        'speed_m_s': _round_value(crossing.speed_m_s),
    }


def _format_visit(visit: ZoneVisit) -> dict[str, Any]:
    return {'t': visit.entry_stamp_us / 1e6, 'id': visit.track_id, 'dwell_s': _round_value(visit.dwell_s)}


def _get_time(record: dict[str, Any]) -> float:
    return record['t']


def _round_value(value: float) -> float | None:
    """JSON has no NaN."""
    return round(float(value), 3) if math.isfinite(value) else None
