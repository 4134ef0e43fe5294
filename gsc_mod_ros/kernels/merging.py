# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""Section 2.4 of the flow paper, on a float64 table of clusters that is ordered by silhouette.

Its columns are the left, top, right and bottom edges (0-3), the silhouette (4), and the number of vectors, of pixels,
and the contrast (5-7). The rest are sums over the pixels whose vectors are not short: of 1, the significance, the
velocity v (10-11), v·v, the position p (13-14), p·p, and p·v.
"""

from typing import Any

import cython
import numpy as np

_MIN_PART_FRACTION = cython.declare(cython.double, 0.15)  # A smaller part is a limb or a wheel, whichever way it goes.
_MIN_SPEED_PX_S = cython.declare(cython.double, 15.0)  # Slower clusters that diverge are sides of what approaches.
_FRAGMENT_FRACTION = cython.declare(cython.double, 0.05)  # A cluster so much smaller than its neighbour is a fragment,
_FRAGMENT_GAP = cython.declare(cython.double, 0.08)  # within this fraction of the neighbour's size.
_MIN_FILL = cython.declare(cython.double, 0.7)  # Clusters that fill less of their common box lie corner to corner.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.double)
@cython.locals(first='const double*', second='const double*')
def _compute_union_area(first: Any, second: Any) -> float:
    width = max(first[2], second[2]) - min(first[0], second[0])
    return width * (max(first[3], second[3]) - min(first[1], second[1]))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.bint)
@cython.locals(first='const double*', second='const double*', min_cosine='double', lengths='double')
def _is_aligned(first: Any, second: Any, min_cosine: float) -> bool:
    if max(first[12] / max(first[8], 1), second[12] / max(second[8], 1)) < _MIN_SPEED_PX_S * _MIN_SPEED_PX_S:
        return True
    lengths = (first[10] * first[10] + first[11] * first[11]) * (second[10] * second[10] + second[11] * second[11])
    return first[10] * second[10] + first[11] * second[11] >= min_cosine * lengths**0.5


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(target='double*', source='const double*', column='int')
def _add_cluster(target: Any, source: Any) -> None:
    for column in range(2):
        target[column] = min(target[column], source[column])
        target[2 + column] = max(target[2 + column], source[2 + column])
    for column in range(5, 17):
        target[column] += source[column]


@cython.locals(clusters='double[:, ::1]', min_cosine='double', order='const Py_ssize_t[::1]', view='int[::1]')
@cython.locals(objects='Py_ssize_t[::1]', part='double*', other='double*', min_count='double', least='double')
@cython.locals(start='Py_ssize_t', stop='Py_ssize_t', index='Py_ssize_t', count='Py_ssize_t', best='Py_ssize_t')
@cython.locals(candidate='Py_ssize_t', is_large='bint')
def merge_parts(clusters: np.ndarray, order: np.ndarray, min_cosine: float) -> np.ndarray:
    """Merge the clusters of each silhouette in place, but for large ones that go another way.

    `order` sorts the clusters by silhouette and then by size, largest first. Return the row that each joined.
    """
    owners = np.empty(order.shape[0], np.int32)
    view, objects, stop = owners, np.empty(order.shape[0], np.intp), 0
    while stop < order.shape[0]:
        start, min_count, count = stop, 0, 0
        while stop < order.shape[0] and clusters[order[stop], 4] == clusters[order[start], 4]:
            min_count, stop = min_count + _MIN_PART_FRACTION * clusters[order[stop], 6], stop + 1
        for index in range(start, stop):
            part, best, least = cython.address(clusters[order[index], 0]), -1, 1e300
            for candidate in range(count):
                other = cython.address(clusters[objects[candidate], 0])
                growth = _compute_union_area(other, part) - _compute_union_area(other, other)
                if growth < least:
                    best, least = cython.cast(cython.Py_ssize_t, objects[candidate]), growth
            is_large = part[8] > min_count
            if best < 0 or (is_large and not _is_aligned(part, cython.address(clusters[best, 0]), min_cosine)):
                best = objects[count] = order[index]
                count += 1
            else:
                _add_cluster(cython.address(clusters[best, 0]), part)
            view[order[index]] = best
    return owners


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.bint)
@cython.locals(first='const double*', second='const double*', max_gap_x='double', max_gap_y='double')
@cython.locals(min_cosine='double', area='double', gap_x='double', gap_y='double')
def _should_merge(first: Any, second: Any, max_gap_x: float, max_gap_y: float, min_cosine: float) -> bool:
    """Equations 7 to 9. Beyond the paper, a gap in x must be smaller for clusters that are not above one another."""
    gap_x = max(first[0], second[0]) - min(first[2], second[2])
    gap_y = max(first[1], second[1]) - min(first[3], second[3])
    area = _compute_union_area(first, first)
    if second[6] < _FRAGMENT_FRACTION * first[6]:
        gap = max(gap_x, gap_y)
        return (gap_x <= max_gap_x and gap_y <= max_gap_y) or gap * gap < _FRAGMENT_GAP * _FRAGMENT_GAP * area
    return (
        gap_y <= max_gap_y
        and gap_x < max_gap_x - min(first[2] - first[0], second[2] - second[0]) / 2
        and area + _compute_union_area(second, second) >= _MIN_FILL * _compute_union_area(first, second)
        and _is_aligned(first, second, min_cosine)
    )


@cython.locals(
    clusters='double[:, ::1]', owners='int[::1]', max_gap_x='double', max_gap_y='double', min_cosine='double'
)
@cython.locals(first='Py_ssize_t', second='Py_ssize_t', target='double*', source='double*')
def merge_neighbours(
    clusters: np.ndarray, owners: np.ndarray, max_gap_x: float, max_gap_y: float, min_cosine: float
) -> None:
    """Merge nearby clusters that own themselves, in place, and update `owners`."""
    for first in range(owners.shape[0]):
        for second in range(owners.shape[0] if owners[first] == first else 0):
            target, source = cython.address(clusters[first, 0]), cython.address(clusters[second, 0])
            if first != second == owners[second] and _should_merge(target, source, max_gap_x, max_gap_y, min_cosine):
                _add_cluster(target, source)
                owners[second] = first
    for first in range(owners.shape[0]):
        while owners[owners[first]] != owners[first]:
            owners[first] = owners[owners[first]]


@cython.locals(
    clusters='double[:, ::1]', owners='const int[::1]', min_vectors='double', min_size='double[2]', row_count='int'
)
@cython.locals(view='double[:, ::1]', sums='double*', row='double*', count='double', margin='double', axis='int')
def summarize_clusters(clusters: np.ndarray, owners: np.ndarray, min_vectors: int, size: tuple) -> np.ndarray:
    """Return the table that `flow/blocks/merging.py` describes, for the clusters that own themselves.

    One with fewer than `min_vectors` is left out. Each box is extended to at least `size`, a width and a height.
    """
    table, min_size = np.empty((clusters.shape[0], 13)), size
    view, row_count = table, 0
    for label in range(clusters.shape[0]):
        sums, row = cython.address(clusters[label, 0]), cython.address(view[row_count, 0])
        if owners[label] != label or sums[5] < min_vectors:
            continue
        for axis in range(2):
            margin = max(min_size[axis] - sums[2 + axis] + sums[axis], 0) / 2
            row[axis], row[2 + axis] = sums[axis] - margin, sums[2 + axis] + margin
        row[4], row[5], row[6], row[7], row[8], count = label, sums[6], sums[7], sums[8], sums[9], max(sums[8], 1)
        velocity_x, velocity_y, x, y = sums[10] / count, sums[11] / count, sums[13] / count, sums[14] / count
        translation, energy = velocity_x * velocity_x + velocity_y * velocity_y, sums[12] / count
        covariance = sums[16] / count - x * velocity_x - y * velocity_y
        expansion = covariance * covariance / (sums[15] / count - x * x - y * y + 16)
        row[9], row[10], row[11] = velocity_x, velocity_y, abs(energy - translation) ** 0.5
        row[12] = (translation + expansion) / (energy + 1e-9)
        row_count += 1
    return table[:row_count]
