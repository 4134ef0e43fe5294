# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""The loops of `events/innovation.py` and `events/flow_regions.py`. A flow cell is 4×4 pixels of a time surface."""

from typing import Any

import cython
import numpy as np


@cython.locals(first='const float[:, ::1]', second='const float[:, ::1]', means='float[:, ::1]', buffer='float[::1]')
@cython.locals(a='const float*', b='const float*', sums=cython.p_float, output=cython.p_float, width='Py_ssize_t')
@cython.locals(row='Py_ssize_t', x='Py_ssize_t')
def average_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the mean product of two float32 images in each flow cell."""
    width = first.shape[1]
    result, buffer = np.empty((first.shape[0] // 4, width // 4), np.float32), np.empty(width, np.float32)
    means, sums = result, cython.address(buffer[0])
    for row in range(means.shape[0]):
        a, b = cython.address(first[4 * row, 0]), cython.address(second[4 * row, 0])
        for x in range(width):
            sums[x] = a[x] * b[x] + a[width + x] * b[width + x]
            sums[x] += a[2 * width + x] * b[2 * width + x] + a[3 * width + x] * b[3 * width + x]
        output = cython.address(means[row, 0])
        for x in range(width // 4):
            output[x] = (sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]) / 16
    return result


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.int)
@cython.locals(parents='int*', cell='int')
def _find_peak(parents: Any, cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.bint)
@cython.locals(owner='int', other='int')
def _are_different(owner: int, other: int) -> bool:
    return owner != other and owner > 0 and other > 0


@cython.locals(order='const long long[::1]', scores='const float[::1]', velocities='const float[:, ::1]')
@cython.locals(owners='int[::1]', columns='int', min_saddle='double')
@cython.locals(strong_score='double', parents='int[::1]', sums='double[:, ::1]', cell='int', other='int', best='int')
@cython.locals(high='int', low='int', side='int', axis='int', product='double')
def flood_basins(
    order: np.ndarray,
    scores: np.ndarray,
    velocities: np.ndarray,
    owners: np.ndarray,
    columns: int,
    min_saddle: float,
    strong_score: float,
) -> np.ndarray:
    """Return for each cell the index of its basin's peak, or -1: a watershed that merges basins at shallow saddles.

    Two basins merge if their saddle exceeds `min_saddle` of the lower peak. If that peak exceeds `strong_score`, their
    mean velocities must not be opposed.

    Args:
        order: The indices of the cells to flood, by descending score.
        scores, velocities: The flattened grid, with rows of `columns` cells.
        owners: For each cell a positive number, or 0 for none. No basin has two. The array is overwritten.
    """
    result = np.full(scores.shape[0], -1, np.int32)
    parents, sums = result, np.zeros((scores.shape[0], 2))
    neighbours = cython.declare(cython.int[4])
    for position in range(order.shape[0]):
        cell = best = order[position]
        neighbours[0], neighbours[1] = cell - (cell % columns > 0), cell + (cell % columns < columns - 1)
        neighbours[2], neighbours[3] = (
            cell - columns * (cell >= columns),
            cell + columns * (cell + columns < scores.shape[0]),
        )
        for side in range(4):
            other = neighbours[side]
            if parents[other] >= 0 and scores[other] >= scores[best]:
                high = _find_peak(cython.address(parents[0]), other)
                best = best if _are_different(owners[high], owners[cell]) else other
        parents[cell] = best
        high = _find_peak(cython.address(parents[0]), cell)
        owners[high] = max(owners[high], owners[cell])
        for axis in range(2):
            sums[high, axis] += scores[cell] * scores[cell] * velocities[cell, axis]
        for side in range(4):
            if parents[neighbours[side]] < 0:
                continue
            low = _find_peak(cython.address(parents[0]), neighbours[side])
            high = _find_peak(cython.address(parents[0]), cell)
            if scores[low] > scores[high]:
                low, high = high, low
            if low == high or _are_different(owners[low], owners[high]) or scores[cell] < min_saddle * scores[low]:
                continue
            product = sums[low, 0] * sums[high, 0] + sums[low, 1] * sums[high, 1]
            if scores[low] < strong_score or product >= 0:
                parents[low], owners[high] = high, max(owners[low], owners[high])
                for axis in range(2):
                    sums[high, axis] += sums[low, axis]
    for position in range(order.shape[0]):
        parents[order[position]] = _find_peak(cython.address(parents[0]), order[position])
    return result


@cython.locals(peaks='const int[::1]', scores='const float[::1]', velocities='const float[:, ::1]', min_peak='double')
@cython.locals(floor_fraction='double', current='const float[:, ::1]', previous='const float[:, ::1]')
@cython.locals(model='const float[:, ::1]', sigmas='float', trim_fraction='double', rows='int[::1]', count='int')
@cython.locals(table='double[:, ::1]', profiles='float[:, :, ::1]', cell='int', region='int', axis='int', x='int')
@cython.locals(y='int', left='int', top='int', weight='double', value='float', columns='int', along='double')
@cython.locals(trim='double', side='int', edge='int', min_along='double')
def measure_regions(
    peaks: np.ndarray,
    scores: np.ndarray,
    velocities: np.ndarray,
    min_peak: float,
    floor_fraction: float,
    current: np.ndarray,
    previous: np.ndarray,
    model: np.ndarray,
    sigmas: float,
    trim_fraction: float,
    min_along: float,
) -> np.ndarray:
    """Return left, top, right, bottom, mass, peak, mean velocity in x and y, and its variance for each basin.

    Only the cells above `floor_fraction` of their peak count. The box holds all but `trim_fraction` on each side of
    the mass, to which a pixel adds from 0 at an innovation of `sigmas` to 1 at twice that.

    Args:
        peaks: The result of `flood_basins` for `scores` and `velocities`. Basins below `min_peak` are left out.
        current, previous: The time surface and the registered previous one.
        model: For each cell the gain from `previous` to `current`, and the inverse of the innovation's noise.
    """
    columns, rows, count = current.shape[1] // 4, np.full(peaks.shape[0], -1, np.int32), 0
    for cell in range(peaks.shape[0]):
        if peaks[cell] == cell and scores[cell] > min_peak:
            rows[cell] = count
            count += 1
    result = np.zeros((count, 10))
    table, profiles = result, np.zeros((count, 2, max(current.shape[0], current.shape[1])), np.float32)
    for cell in range(peaks.shape[0]):
        if peaks[cell] >= 0 and rows[peaks[cell]] >= 0:
            region, weight = rows[peaks[cell]], scores[cell] * scores[cell]
            table[region, 5] = scores[peaks[cell]]
            table[region, 9] += weight
            for axis in range(2):
                table[region, 6 + axis] += weight * velocities[cell, axis]
                table[region, 8] += weight * velocities[cell, axis] * velocities[cell, axis] / 2
    for region in range(count):
        for axis in range(3):
            table[region, 6 + axis] /= table[region, 9]
        table[region, 8] -= (table[region, 6] * table[region, 6] + table[region, 7] * table[region, 7]) / 2
    for cell in range(peaks.shape[0]):
        if peaks[cell] < 0 or rows[peaks[cell]] < 0 or scores[cell] < floor_fraction * scores[peaks[cell]]:
            continue
        region, left, top, along = rows[peaks[cell]], 4 * (cell % columns), 4 * (cell // columns), 0.0
        for axis in range(2):
            along += table[region, 6 + axis] * (velocities[cell, axis] - min_along * table[region, 6 + axis])
        for y in range(top, top + 4 * (along > 0)):
            for x in range(left, left + 4):
                value = abs(current[y, x] - model[0, cell] * previous[y, x]) * model[1, cell] - sigmas
                value = min(max(value, 0), sigmas) / sigmas
                profiles[region, 0, x] += value
                profiles[region, 1, y] += value
                table[region, 4] += value
    for region in range(count):
        for side in range(4 if table[region, 4] else 0):
            edge, trim = 0 if side < 2 else profiles.shape[2] - 1, trim_fraction * table[region, 4]
            while profiles[region, side % 2, edge] <= trim:
                trim -= profiles[region, side % 2, edge]
                edge += 1 if side < 2 else -1
            table[region, side] = edge + (side >= 2)
    return result[:, :9]
