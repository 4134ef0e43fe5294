"""Decide how many objects there are: merge neighbouring clusters, and split clusters by the spectral cut.

One logistic model gives the log-odds that two sets of samples are two objects. It takes the place of the paper's
silhouette, which cannot answer "one". For established tracks, the log-odds add up over windows (Page's CUSUM test).
"""

from __future__ import annotations

import math

import numpy as np

from gsc_mod_ros.events.block_matching import BlockMatcher
from gsc_mod_ros.events.clusters import TRIM_FRACTION, WEIGHT, Clusters, Identity
from gsc_mod_ros.kernels import event_cut
from gsc_mod_ros.kernels.event_features import find_neighbours, measure_necks, score_pairs
from gsc_mod_ros.kernels.event_matching import estimate_velocities
from gsc_mod_ros.kernels.event_samples import group_samples, measure_clusters, subsample_clusters

PAIR_WEIGHTS = {
    'separation': 4.8,  # A neck or empty corners lie between two parts that each have both polarities.
    'neck': 4.4,  # Both lie between two compact parts with many events.
    'gap': 8.5,  # The distance between the parts, relative to the smaller one.
    'size': 4.0,  # Both are large, and their edges do not line up as those of stripes do.
    'upright': 7.0,  # They are side by side, and each has the shape of a standing person.
    'rigidity': -5.5,  # Both are large, and one velocity serves them.
    'shear': 2.4,  # Their velocities differ.
    'stacking': -4.5,  # One is on top of the other, and together they have that shape.
    'sparseness': -1.5,  # One is on top of the other, and few of their pixels fire, so a gap proves little.
}
_WEIGHTS = np.array(list(PAIR_WEIGHTS.values()))
_SPLIT_BIAS = -4.5
_MERGE_BIAS = -3.7  # Higher than the bias of a split, so that the two do not undo each other.
_CROSSING_WEIGHT = 4.0
_MAX_STEP = 2.5
_THRESHOLD = 3.7
_YOUNG_HIT_COUNT = 4
_MIN_PART_FRACTION = 0.15  # A lighter part of a confirmed track must be confirmed on its own.

_REACH, _OPPOSITE_REACH, _SPARSE_REACH, _MIN_REACH_CELLS = 0.55, 4.0, 5.0, 4.0
_MIN_SPLIT_CELLS = 72.0  # An area. A smaller cluster shows too little to be cut.
_MAX_SAMPLES = 400
_MOTION_REGULARIZER = 1.5
_REVIEW_PERIOD = 2  # In windows.


class Partitioner:
    """Keeps the evidence for merges and splits. Each window, call `merge_clusters` and then `split_clusters`."""

    def __init__(self, matcher: BlockMatcher) -> None:
        self._matcher, self._cell_px = matcher, matcher.cell_px
        self._merge_evidence: dict[tuple[int, int], float] = {}
        self._split_evidence: dict[int, float] = {}
        self._window_count = 0

    def merge_clusters(self, clusters: Clusters, bias: float) -> list[int]:
        """Merge the neighbours that are one object, and return the keys of the tracks that this ends.

        `bias` is added to the log-odds of two objects.
        """
        identities, weights = clusters.identities, clusters.table[:, WEIGHT].tolist()
        pairs = find_neighbours(
            clusters.table, _REACH, _OPPOSITE_REACH, _SPARSE_REACH, _MIN_REACH_CELLS * self._cell_px
        )
        self._window_count += 1
        previous = self._merge_evidence
        if self._window_count % _REVIEW_PERIOD:  # Confirmed pairs and cuts take turns, which evens out the load.
            self._merge_evidence = {}
        else:
            pairs = [(a, b) for a, b in pairs if not (identities[a].is_confirmed and identities[b].is_confirmed)]
        if not pairs:
            return []
        rows = [row for pair in pairs for row in pair]
        velocities = clusters.velocities.take([max(pair, key=weights.__getitem__) for pair in pairs], 0)
        parts = clusters.order, clusters.ranges.take(rows, 0), clusters.table.take(rows, 0)
        log_odds = self._compare_parts(clusters.samples, *parts, velocities)

        targets, ended_keys, has_merged = list(range(len(identities))), [], False
        for value, pair in sorted(zip(log_odds, pairs, strict=True)):
            first, second = identities[pair[0]], identities[pair[1]]
            are_tracked = first.is_confirmed and second.is_confirmed
            if are_tracked:  # Tracks that go different ways are crossing.
                a, b = clusters.velocities[pair[0]].tolist(), clusters.velocities[pair[1]].tolist()
                value += _CROSSING_WEIGHT * math.dist(a, b) / (math.hypot(*a) + math.hypot(*b) + 10 * self._cell_px)
            evidence = min(-value - bias - _MERGE_BIAS, _MAX_STEP) + previous.get((first.key, second.key), 0)
            if evidence <= 0 or targets[pair[0]] != pair[0] or targets[pair[1]] != pair[1]:
                continue
            if are_tracked and evidence < _THRESHOLD:
                self._merge_evidence[first.key, second.key] = evidence
                continue
            part, whole = sorted(pair, key=lambda i: (identities[i].is_confirmed, identities[i].key > 0, weights[i]))
            targets, has_merged = [whole if target == part else target for target in targets], True
            ended_keys += [identities[part].key] * (identities[part].key > 0)
            identities[whole].is_reshaped |= are_tracked or not identities[whole].is_confirmed
        if has_merged:
            clusters.labels = np.array([*targets, -1], np.int32).take(clusters.labels)
            clusters.regroup()
        return ended_keys

    def split_clusters(self, clusters: Clusters, bias: float) -> None:
        """Cut each cluster in two, and keep the cuts whose parts are two objects."""
        if self._window_count % _REVIEW_PERIOD:
            return
        previous, self._split_evidence = self._split_evidence, {}
        min_area, columns = _MIN_SPLIT_CELLS * self._cell_px**2, enumerate(clusters.table.tolist())
        rows = [
            row
            for row, (left, top, right, bottom, _, _, count, *_) in columns
            if count and (right - left) * (bottom - top) > min_area
        ]
        if not rows:
            return
        order, ranges = subsample_clusters(clusters.order, clusters.ranges.take(rows, 0), _MAX_SAMPLES)
        samples, boxes, velocities = clusters.samples, clusters.table.take(rows, 0), clusters.velocities.take(rows, 0)
        vectors = self._solve_graphs(samples, order, ranges, boxes, velocities)
        labels = event_cut.bisect_clusters(samples, order, ranges, boxes, self._cell_px, vectors)
        positions, ranges = group_samples(labels, 2 * len(rows))
        order = order.take(positions)
        table = measure_clusters(samples, order, ranges, TRIM_FRACTION, 0, 0)
        log_odds = self._compare_parts(samples, order, ranges, table, velocities)
        has_split = False
        for index, (row, value) in enumerate(zip(rows, log_odds, strict=True)):
            identity = clusters.identities[row]
            evidence = previous.get(identity.key, 0) + min(value + bias + _SPLIT_BIAS, _MAX_STEP)
            if evidence >= _THRESHOLD / (2.5 if identity.hit_count < _YOUNG_HIT_COUNT else 1):
                members = clusters.get_members(row)
                whole = np.array([[0, len(members)]], np.int32)
                sides = event_cut.bisect_clusters(
                    samples, members, whole, boxes[index:], self._cell_px, vectors[index:]
                )
                is_confirmed = (
                    identity.is_confirmed
                    and table[2 * index + 1, WEIGHT] > _MIN_PART_FRACTION * table[2 * index, WEIGHT]
                )
                clusters.add_cluster(members[sides > 0], Identity(is_confirmed=is_confirmed), velocities[index])
                identity.is_reshaped = has_split = True
            elif evidence > 0 and identity.key > 0:
                self._split_evidence[identity.key] = evidence
        if has_split:
            clusters.regroup()

    def _solve_graphs(
        self, samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, boxes: np.ndarray, velocities: np.ndarray
    ) -> np.ndarray:
        """Return the second eigenvector of each cluster's graph (section 3.2 of the paper)."""
        blocks = np.empty(len(order), np.int32)
        graphs = event_cut.build_graphs(samples, order, ranges, boxes, self._cell_px, blocks)
        positions, block_ranges = group_samples(blocks, 25 * len(ranges))
        scores = self._matcher.match_clusters(samples, order.take(positions), block_ranges, velocities)
        event_cut.weight_graphs(graphs, scores, _MOTION_REGULARIZER)
        return event_cut.solve_fiedler_vectors(graphs)

    def _compare_parts(
        self, samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, table: np.ndarray, velocities: np.ndarray
    ) -> list[float]:
        """Return the log-odds, without a bias, of each pair of consecutive `ranges`."""
        necks = measure_necks(samples, order, ranges, table, self._cell_px, _MAX_SAMPLES // 2)
        scores = self._matcher.match_clusters(samples, order, ranges, velocities)
        motions = estimate_velocities(scores, self._cell_px)
        return score_pairs(table, motions, scores, necks, self._cell_px, _WEIGHTS)
