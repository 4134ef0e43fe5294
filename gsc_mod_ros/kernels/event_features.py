# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""Features of clusters and of pairs of clusters.

`table` is a result of `measure_clusters` and `motions` one of `estimate_velocities`. Pair i is rows 2i and 2i + 1.
"""

import cython
import numpy as np

_WEIGHT = cython.declare('Py_ssize_t', 4)
_POLARITY = cython.declare('Py_ssize_t', 5)
_NEW_WEIGHT = cython.declare('Py_ssize_t', 6)

_MIN_WEIGHT = cython.declare('double', 3)  # A lighter cluster changes no box, so it is not compared.
_PRIOR_WEIGHT = cython.declare('double', 5)  # Added to a ratio's denominator, so that few events prove little.
_SUPPORT_WEIGHT = cython.declare('double', 40)  # The counted events at which a part has half support.
_DENSE_FRACTION = cython.declare('double', 0.2)  # Of the pixels of a box, which fire in a window.
_UPRIGHT_ASPECT = cython.declare('double', 2.7)
_LINE_ASPECT = cython.declare('double', 5)  # A box with a greater aspect ratio holds an edge, not an object.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns('double')
@cython.locals(polarity='double', weight='double')
def _compute_balance(polarity: float, weight: float) -> float:
    """Return a cluster's mean polarity, from -1 to 1. A whole object brightens as many pixels as it darkens."""
    return polarity / (weight + _PRIOR_WEIGHT)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns('double')
@cython.locals(aspect='double')
def _compute_uprightness(aspect: float) -> float:
    """Return 1 if height over width is near that of a standing person, down to 0 at half or twice that."""
    return min(max(3 * min(aspect / _UPRIGHT_ASPECT, _UPRIGHT_ASPECT / aspect) - 1.5, 0.0), 1.0)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns('double')
@cython.locals(table='const double[:, ::1]', a='Py_ssize_t', b='Py_ssize_t', area='double')
def _compute_sparseness(table: np.ndarray, a: int, b: int) -> float:
    """Return 1 if no pixel fired in the boxes of rows `a` and `b`, down to 0 if they are dense."""
    area = (table[a, 2] - table[a, 0]) * (table[a, 3] - table[a, 1]) + 1
    area += (table[b, 2] - table[b, 0]) * (table[b, 3] - table[b, 1])
    return max(1 - (table[a, _NEW_WEIGHT] + table[b, _NEW_WEIGHT]) / (_DENSE_FRACTION * area), 0.0)


@cython.locals(
    table='const double[:, ::1]',
    reach='double',
    opposite_reach='double',
    sparse_reach='double',
    min_reach_px='double',
    a='Py_ssize_t',
    b='Py_ssize_t',
    axis='Py_ssize_t',
    gap='double',
    breadth='double',
    thickness='double',
    opposition='double',
    limit='double',
    extra='double',
    is_near='bint',
)
def find_neighbours(
    table: np.ndarray, reach: float, opposite_reach: float, sparse_reach: float, min_reach_px: float
) -> list:
    """Return the pairs of rows of `table` of the clusters with new samples that could be one object.

    Their gap may be `min_reach_px` plus a multiple of their breadth: `reach`, up to 1 more for an edge, up to
    `opposite_reach` more for opposite polarities, as the two ends of a plain object have, and up to `sparse_reach` more
    of the breadth from 1 to 2 `min_reach_px`, between sparse clusters of which one is above the other.
    """
    pairs = []
    for a in range(table.shape[0]):
        if table[a, _NEW_WEIGHT] < _MIN_WEIGHT:
            continue
        for b in range(a + 1, table.shape[0]):
            is_near = table[b, _NEW_WEIGHT] >= _MIN_WEIGHT
            for axis in range(2):
                gap = max(table[a, axis] - table[b, axis + 2], table[b, axis] - table[a, axis + 2]) - min_reach_px
                breadth = min(table[a, 3 - axis] - table[a, 1 - axis], table[b, 3 - axis] - table[b, 1 - axis])
                if not is_near or gap > (reach + 1 + opposite_reach + sparse_reach) * breadth:
                    is_near = False
                    break
                thickness = min(table[a, axis + 2] - table[a, axis], table[b, axis + 2] - table[b, axis])
                opposition = -_compute_balance(table[a, _POLARITY], table[a, _WEIGHT])
                opposition *= _compute_balance(table[b, _POLARITY], table[b, _WEIGHT])
                limit = reach + max(1 - _LINE_ASPECT * thickness / breadth, 0.0) + opposite_reach * max(opposition, 0.0)
                extra = axis * sparse_reach * min(max(breadth - min_reach_px, 0.0), min_reach_px)
                is_near = gap < limit * breadth + extra * _compute_sparseness(table, a, b)
            if is_near:
                pairs.append((a, b))
    return pairs


@cython.locals(table='const double[:, ::1]', row='Py_ssize_t', min_side_px='double', weight='double', gap='double')
@cython.locals(side='double', axis='int')
def measure_neighbour_weight(table: np.ndarray, row: int, min_side_px: float) -> float:
    """Return the greatest new weight of a cluster other than `row`, halved at a gap of that cluster's longer side."""
    weight = 0
    for other in range(table.shape[0]):
        gap, side = 0, min_side_px
        for axis in range(2):
            gap = max(gap, table[other, axis] - table[row, axis + 2], table[row, axis] - table[other, axis + 2])
            side = max(side, table[other, axis + 2] - table[other, axis])
        weight = max(weight, table[other, _NEW_WEIGHT] * (other != row) * side * side / (side * side + gap * gap))
    return weight


@cython.locals(boxes='const double[:, :]', ids='const long long[:]', fraction='double', width='double', height='double')
@cython.locals(a='Py_ssize_t', b='Py_ssize_t', area='double')
def find_occluded_boxes(boxes: np.ndarray, ids: np.ndarray, fraction: float) -> list:
    """Return the rows of `boxes` with nonzero `ids` of which another such box covers more than `fraction`."""
    rows = []
    for a in range(boxes.shape[0]):
        area = (boxes[a, 2] - boxes[a, 0]) * (boxes[a, 3] - boxes[a, 1])
        for b in range(boxes.shape[0] if ids[a] else 0):
            width = min(boxes[a, 2], boxes[b, 2]) - max(boxes[a, 0], boxes[b, 0])
            height = min(boxes[a, 3], boxes[b, 3]) - max(boxes[a, 1], boxes[b, 1])
            if width > 0 and width * height > fraction * area and a != b and ids[b]:
                rows.append(a)
                break
    return rows


@cython.locals(table='const double[:, ::1]', motions='const double[:, ::1]', scores='const float[:, ::1]')
@cython.locals(necks='const double[::1]', cell_px='double', weights='const double[::1]', a='Py_ssize_t', b='Py_ssize_t')
@cython.locals(shift='Py_ssize_t', axis='Py_ssize_t', joint_peak='float', width_a='double', height_a='double')
@cython.locals(width_b='double', height_b='double', width='double', height='double', overlap_x='double')
@cython.locals(overlap_y='double', area_a='double', area_b='double', compactness='double', weight='double')
@cython.locals(uprightness='double', difference='double', magnitude='double', divergence='double', distance='double')
@cython.locals(
    change='double',
    offset='double',
    coherence='double',
    intersection='double',
    misalignment='double',
    looseness='double',
)
@cython.locals(
    imbalance='double',
    lateral='double',
    rigidity='double',
    alignment='double',
    size='double',
    gap='double',
    area='double',
)
def score_pairs(
    table: np.ndarray, motions: np.ndarray, scores: np.ndarray, necks: np.ndarray, cell_px: float, weights: np.ndarray
) -> list:
    """Return each pair's sum of `weights` times the features, from 0 to 1, that `PAIR_WEIGHTS` in partition.py lists.

    `scores` is a result of `match_clusters`, and `necks` one of `measure_necks`.
    """
    result = []
    features = cython.declare(cython.double[9])
    for pair in range(necks.shape[0]):
        a, b = 2 * pair, 2 * pair + 1
        width_a, height_a = max(table[a, 2] - table[a, 0], 1.0), max(table[a, 3] - table[a, 1], 1.0)
        width_b, height_b = max(table[b, 2] - table[b, 0], 1.0), max(table[b, 3] - table[b, 1], 1.0)
        width = max(max(table[a, 2], table[b, 2]) - min(table[a, 0], table[b, 0]), 1.0)
        height = max(max(table[a, 3], table[b, 3]) - min(table[a, 1], table[b, 1]), 1.0)
        overlap_x, overlap_y = width_a + width_b - width, height_a + height_b - height
        area_a, area_b, weight = width_a * height_a, width_b * height_b, min(table[a, _WEIGHT], table[b, _WEIGHT])
        area = min(area_a, area_b)
        compactness = min(3 * min(width_a / height_a, height_a / width_a, width_b / height_b, height_b / width_b), 1.0)
        uprightness = min(_compute_uprightness(height_a / width_a), _compute_uprightness(height_b / width_b))
        intersection = max(overlap_x, 0.0) * max(overlap_y, 0.0)
        looseness = min(2.5 * (1 - (area_a + area_b - intersection) / (width * height)), 1.0)
        alignment = min(max((overlap_x + cell_px / 2) / width, (overlap_y + cell_px / 2) / height, 0.0), 1.0)
        misalignment = 1 - alignment**24  # 0.5 if the edges differ by 3%.
        imbalance = max(
            abs(_compute_balance(table[a, _POLARITY], table[a, _WEIGHT])),
            abs(_compute_balance(table[b, _POLARITY], table[b, _WEIGHT])),
        )
        gap = min(max(-overlap_x, -overlap_y, 0.0) / (3 * area**0.5), 1.0)
        size = min(max((area / (cell_px * cell_px)) ** 0.25 / 5 - 0.3, 0.0), 1.0)  # 0.5 at 16×16 cells.
        coherence = min(
            motions[a, 2] / (motions[a, 3] + _PRIOR_WEIGHT), motions[b, 2] / (motions[b, 3] + _PRIOR_WEIGHT), 1.0
        )
        joint_peak = 0
        for shift in range(81):
            joint_peak = max(joint_peak, scores[a, shift] + scores[b, shift])
        rigidity = min(joint_peak / (motions[a, 3] + motions[b, 3] + _PRIOR_WEIGHT), 1.0) ** 2
        lateral = (1 - (1 - misalignment) * min(1.25 * rigidity, 1.0)) * min(
            max(overlap_y / height - overlap_x / width, 0.0), 1.0
        )
        difference, divergence, distance, magnitude = 0.0, 0.0, 1e-9, (cell_px / motions[a, 4]) ** 2
        for axis in range(2):
            change = motions[a, axis] - motions[b, axis]
            offset = table[a, axis] + table[a, 2 + axis] - table[b, axis] - table[b, 2 + axis]
            difference += change * change
            divergence += change * offset
            distance += offset * offset
            magnitude += motions[a, axis] * motions[a, axis] + motions[b, axis] * motions[b, axis]
        difference -= max(divergence, 0.0) * divergence / distance  # The halves of an oncoming object diverge.

        features[0] = max(1 - 2 * imbalance, 0.0) * (1 - (1 - looseness) * necks[pair]) * (1 - intersection / area)
        features[1] = (
            compactness * looseness * min(1.5 - 1.5 * necks[pair], 1.0) ** 2 * weight / (weight + _SUPPORT_WEIGHT)
        )
        features[2] = (1 - imbalance) * coherence * looseness * gap * min(2 * compactness, 1.0)
        features[3] = size * misalignment * (1 - intersection / area) * min(8 * weight / area, 1.0)
        features[4] = coherence * lateral * uprightness
        features[5] = size * coherence * rigidity
        features[6] = coherence * difference / magnitude if difference == difference else 0.0
        features[7] = (
            min(max(2 * (overlap_x / width - overlap_y / height), 0.0), 1.0)
            * _compute_uprightness(min(height / width, _UPRIGHT_ASPECT))
            * (1 - size)
            * max(1 - 6 * gap * gap, 0.0)
        )
        features[8] = _compute_sparseness(table, a, b) * min(
            max(2 * (overlap_x / width - overlap_y / height), 0.0), 1.0
        )
        total = 0.0
        for feature in range(9):
            total += weights[feature] * features[feature]
        result.append(total)
    return result


@cython.locals(samples='const float[:, ::1]', order='const int[::1]', ranges='const int[:, ::1]', cell_px='double')
@cython.locals(table='const double[:, ::1]', max_samples='Py_ssize_t', necks='double[::1]', sums='double[:, ::1]')
@cython.locals(a='Py_ssize_t', b='Py_ssize_t', part='Py_ssize_t', step='Py_ssize_t', position='Py_ssize_t')
@cython.locals(axis='Py_ssize_t', line='Py_ssize_t', side='Py_ssize_t', origin='double', line_px='double')
@cython.locals(along='double', across='double', weight='double', prior='double', before='double', after='double')
@cython.locals(first='double', last='double')
def measure_necks(
    samples: np.ndarray, order: np.ndarray, ranges: np.ndarray, table: np.ndarray, cell_px: float, max_samples: int
) -> np.ndarray:
    """Return for each pair the least breadth of the silhouette between the parts' centres, relative to theirs.

    The breadth of each of 26 rows or columns is its samples' standard deviation, so a hollow outline has no neck.
    """
    result = np.empty(ranges.shape[0] // 2)
    necks, sums = result, np.empty((26, 3))
    separations = cython.declare(cython.double[2])
    for pair in range(necks.shape[0]):
        a, b = 2 * pair, 2 * pair + 1
        for axis in range(2):
            before, after = table[a, axis] - table[b, axis + 2], table[a, axis + 2] - table[b, axis]
            separations[axis] = abs(before + after) / (after - before + 1)
        axis = separations[1] > separations[0]
        origin = min(table[a, axis], table[b, axis])
        line_px = max((max(table[a, axis + 2], table[b, axis + 2]) - origin) / 24, cell_px)
        sums[:, :] = 0
        necks[pair] = 1
        for part in range(a, b + 1):
            step = (ranges[part, 1] - ranges[part, 0]) // max_samples + 1
            for position in range((ranges[part, 1] - ranges[part, 0]) // step):
                index = order[ranges[part, 0] + position * step]
                along, across = (samples[index, axis] - origin) / line_px, samples[index, 1 - axis]
                if 0 <= along < 25:
                    line = cython.cast('Py_ssize_t', along)
                    for side in range(2):
                        weight = samples[index, _WEIGHT] * step * (along - line if side else line + 1 - along)
                        sums[line + side, 0] += weight
                        sums[line + side, 1] += weight * across
                        sums[line + side, 2] += weight * across * across
        prior = 1 + min(table[a, _WEIGHT], table[b, _WEIGHT]) / 50
        for line in range(26):
            weight = abs(sums[line, 0] * sums[line, 2] - sums[line, 1] * sums[line, 1]) ** 0.5
            sums[line, 0] = weight / (sums[line, 0] + prior) + cell_px / 4
        before = ((table[a, axis] + table[a, axis + 2]) / 2 - origin) / line_px
        after = ((table[b, axis] + table[b, axis + 2]) / 2 - origin) / line_px
        first, last = min(before, after), max(before, after)
        for line in range(1, 25):
            if first < line < last:
                before = after = 0.0
                for position in range(line):
                    before = max(before, sums[position, 0] + sums[position + 1, 0])
                for position in range(line, 25):
                    after = max(after, sums[position, 0] + sums[position + 1, 0])
                necks[pair] = min(necks[pair], 2 * sums[line, 0] / min(before, after))
    return result
