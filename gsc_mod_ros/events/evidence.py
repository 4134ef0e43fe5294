"""Turn clusters into detections, each with the evidence that it is an object and not noise, foliage or a lamp.

There are two statistics. An object carries its pattern of ON and OFF events along its track, while noise has no pattern
and foliage inverts its own when it swings back: persistence is the correlation with the track's last `MAX_LAG` windows.
Salience is a cluster's share of the events around it. It is low for a shadow, a reflection or a flare, and high for a
drone whose few events show no pattern.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gsc_mod_ros.core.boxes import Box
from gsc_mod_ros.events.block_matching import MAX_LAG, MIN_COHERENCE, BlockMatcher
from gsc_mod_ros.events.clusters import MIN_WEIGHT, NEW_WEIGHT, WEIGHT, Clusters
from gsc_mod_ros.events.precipitation import may_be_particles
from gsc_mod_ros.kernels.event_features import measure_neighbour_weight
from gsc_mod_ros.tracking import NEW_TRACK, Detection

NEUTRAL_PERSISTENCE = 0.15  # Less counts against a track.
_FULL_PERSISTENCE = 0.6  # With less, a track must travel further: up to three times as far.
_TIME_GAIN, _TRAVEL_GAIN = 0.58, 0.2  # From persistence to the tracker's evidence, per window and per cell travelled.
_SMALL_CELLS = 7.0  # A side. Foliage sways in proportion to its size, so a larger box needs more proof,
_MAX_SIZE_FACTOR = 2.5  # up to this factor.
_SURROUND_CELLS = 8.0  # The least distance at which a neighbour's events count half.
_MIN_SALIENCE = 0.12
_SALIENT_PERSISTENCE = 0.04  # Added to that of a cluster that stands alone, such as a faint oncoming object.
_RISK_GAIN = (
    5.0  # On the travel of a likely false alarm: a track in precipitation, of low salience, or like the scenery.
)
_FULL_RISK_COVERAGE = 0.6  # For a sparse cluster. The risk of a dense one starts there.
_SPARSE_FRACTION = 0.12  # Of a box's pixels.
_PRIOR_WEIGHT = 5.0  # In counted events. So few prove little, and start a track only if they are salient.
_MIN_MATCH_WEIGHT = 25.0  # Fewer events match by chance, so they give a new track no velocity.
_VELOCITY_STD_CELLS = 0.8  # Per lag.


class Conditions(NamedTuple):
    """What holds for all clusters of a window.

    Attributes:
        noise: The noise count of a cell.
        coverage: The fraction of the view in which scenery has fired lately, so that a cluster may be scenery.
        is_precipitating: Whether particles fill the view, where a track can jump from one to the next.
        min_pixels: A cluster with fewer counted events in the window does not confirm its track.
    """

    duration_s: float
    noise: float = 0.0
    coverage: float = 0.0
    is_precipitating: bool = False
    min_pixels: int = 0


def make_detections(clusters: Clusters, matcher: BlockMatcher, conditions: Conditions) -> dict[int, Detection]:
    """Return the detections by cluster. A detection's score is its persistence."""
    identities, table, cell_px = clusters.identities, clusters.table.tolist(), matcher.cell_px
    rows = [row for row, columns in enumerate(table) if columns[NEW_WEIGHT] > MIN_WEIGHT]
    if not rows:
        return {}
    velocities, lags = clusters.velocities.take(rows, 0), [min(identities[row].hit_count, MAX_LAG) for row in rows]
    parts = clusters.samples, clusters.order, clusters.ranges.take(rows, 0), velocities
    columns = velocities.tolist(), matcher.measure_motions(*parts).tolist(), matcher.correlate_clusters(*parts, lags)

    detections = {}
    for row, lag, predicted, (x, y, peak, energy, lag_s), correlation in zip(rows, lags, *columns, strict=True):
        identity, (weight, polarity, count, left, top, right, bottom) = identities[row], table[row][WEIGHT:]
        box, area = Box(left, top, right - left, bottom - top), (right - left) * (bottom - top)
        is_measured = peak > MIN_COHERENCE * (energy + 2) and (lag > 0 or count > _MIN_MATCH_WEIGHT)
        velocity, std = (x, y) if is_measured else (math.nan, math.nan), _VELOCITY_STD_CELLS * cell_px / lag_s
        persistence = correlation * (1 - abs(polarity) / weight)  # A light that only brightens also keeps its pattern.
        travel_factor = min(max(math.sqrt(area) / (_SMALL_CELLS * cell_px), 1), _MAX_SIZE_FACTOR)
        gain = _TIME_GAIN * lag / MAX_LAG * count / (count + _PRIOR_WEIGHT) / math.sqrt(travel_factor)
        gain += _TRAVEL_GAIN * min(math.hypot(*predicted) * conditions.duration_s / cell_px, 3)
        evidence = gain * (persistence - NEUTRAL_PERSISTENCE)
        if identity.fast_velocity:  # It has travelled within the window, and is too fast for block matching.
            velocity, evidence = identity.fast_velocity, 1.0
            std += 0.1 * math.hypot(*velocity)
        elif identity.key == NEW_TRACK:  # A part of a confirmed track is confirmed.
            evidence = float(identity.is_confirmed)
        if not identity.is_confirmed:
            neighbour_count = measure_neighbour_weight(clusters.table, row, _SURROUND_CELLS * cell_px)
            salience = _measure_salience(count, neighbour_count, conditions)
            if identity.key == NEW_TRACK and count < _PRIOR_WEIGHT + 1 - 4 * salience:
                continue
            pattern_weight = 1.0
            if travel_factor > 1:
                evidence += gain * _SALIENT_PERSISTENCE * salience
            else:  # A small cluster that stands alone is not penalized for its lack of a pattern.
                pattern_weight = max(1 - 1.5 * salience, 0)
                evidence = max(evidence, evidence * pattern_weight)
            travel_factor *= 1 + pattern_weight * max(2 - 2 * persistence / _FULL_PERSISTENCE, 0)
            risk = _estimate_false_alarm_risk(count, neighbour_count, area, conditions.coverage)
            risk *= not identity.fast_velocity
            is_too_light, is_precipitating = count < conditions.min_pixels, conditions.is_precipitating
            travel_factor *= 1e3 if is_too_light else 1 + _RISK_GAIN * max(risk, is_precipitating)
            is_barred = is_too_light or (is_precipitating and may_be_particles(box, predicted, count))
            evidence = min(evidence, 0.0 if is_barred else evidence * (1 - risk))
            if lag:  # Parts that appear or vanish must not be taken for motion.
                identity.is_reshaped |= not 0.5 < area / identity.predicted_area < 2
        detections[row] = Detection(
            box, velocity, std, max(persistence, 0.0), evidence, travel_factor, 1.0, identity.key, identity.is_reshaped
        )
    return detections


def _measure_salience(count: float, neighbour_count: float, conditions: Conditions) -> float:
    """Return the share of a cluster's `count` in the events around it, down to 0 while the scenery fires."""
    total = count + neighbour_count + conditions.noise * (2 * _SURROUND_CELLS) ** 2 + 1
    return count / total * max(1 - conditions.coverage / _FULL_RISK_COVERAGE, 0)


def _estimate_false_alarm_risk(count: float, neighbour_count: float, area: float, coverage: float) -> float:
    """Return 1 if a cluster with `count` in `area` px² is likely part of its neighbour or the scenery, down to 0."""
    if count < _MIN_SALIENCE * (count + neighbour_count):
        return 1
    ratio = coverage / _FULL_RISK_COVERAGE
    return min(ratio if count < _SPARSE_FRACTION * area + 2 * _PRIOR_WEIGHT else max(2 * (ratio - 1), 0), 1)
