# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""The per-vector loops of the flow paper's blocks. `flow/vectors.py` names the columns of a vector."""

from typing import Any

import cython
import numpy as np


@cython.locals(runs='const int[:, ::1]', velocity='const float[:, :, ::1]', significance='const float[:, ::1]')
@cython.locals(contrast='const unsigned char[:, ::1]', vectors='float[:, ::1]', cells='int[:, ::1]', total='int')
@cython.locals(above='const unsigned char*', capacity='Py_ssize_t')
@cython.locals(x='int', y='int', left='int', right='int', first='int', last='int', row='int', column='int', stop='int')
def collect_vectors(
    runs: np.ndarray, contrast: np.ndarray, velocity: np.ndarray, significance: np.ndarray
) -> np.ndarray:
    """Return a vector for each 4×4 cell of each silhouette in `runs`, with the box of the pixels that it has there.

    A pixel counts with the least contrast of a 2×2 block, so that the speckle of foliage and water adds little.
    """
    capacity = 0
    for index in range(runs.shape[0]):
        capacity += (runs[index, 2] - runs[index, 1]) // 4 + 2
    output = np.empty((capacity, 12), np.float32)
    vectors, count = output, 0
    cells = np.zeros((significance.shape[1], 6), np.int32)  # One row of cells: four edges, pixel count and contrast.
    first, last = significance.shape[1], 0
    for index in range(runs.shape[0]):
        y, left, stop, row = runs[index, 0], runs[index, 1], runs[index, 2], runs[index, 0] >> 2
        above = cython.address(contrast[max(y - 1, 0), 0])
        first, last = min(first, left >> 2), max(last, (stop + 3) >> 2)
        while left < stop:
            column, right, total = left >> 2, min((left | 3) + 1, stop), 0
            for x in range(left, right):
                total += min(contrast[y, x], contrast[y, max(x - 1, 0)], above[x], above[max(x - 1, 0)])
            if not cells[column, 4]:
                cells[column, 0], cells[column, 1], cells[column, 2], cells[column, 5] = left, y, right, 0
            cells[column, 0], cells[column, 2] = min(cells[column, 0], left), max(cells[column, 2], right)
            cells[column, 3] = y + 1
            cells[column, 4] += right - left
            cells[column, 5] += total
            left = right
        if index + 1 < runs.shape[0] and runs[index + 1, 3] == runs[index, 3] and runs[index + 1, 0] >> 2 == row:
            continue
        for column in range(first, last):
            if cells[column, 4]:
                vectors[count, 0], vectors[count, 1] = 4 * column + 2, 4 * row + 2
                vectors[count, 2], vectors[count, 3] = velocity[row, column, 0], velocity[row, column, 1]
                for x in range(4):
                    vectors[count, 4 + x] = cells[column, x]
                vectors[count, 8], vectors[count, 9] = runs[index, 3], significance[row, column]
                vectors[count, 10], vectors[count, 11] = cells[column, 4], cells[column, 5] * (1 / 255.0)
                cells[column, 4], count = 0, count + 1
        first, last = significance.shape[1], 0
    return output[:count]


@cython.locals(vectors='float[:, ::1]', min_cosine='float', keeps_contrast='bint', boxes='float[:, ::1]', count='int')
@cython.locals(is_kept='bint', vector='float*', box='float*', column='int', squares='float')
def select_vectors(vectors: np.ndarray, previous: Any, min_cosine: float, keeps_contrast: bool) -> np.ndarray:
    """Return the `vectors` that are long, lie in a `previous` box and move with it, or have contrast that is kept."""
    output = np.empty((vectors.shape[0], 12), np.float32)
    boxes, count = np.empty((len(previous), 6), np.float32), 0
    for row in range(boxes.shape[0]):
        for column in range(6):
            boxes[row, column] = previous[row][column]
    kept = cython.declare(cython.float[:, ::1], output)
    for index in range(vectors.shape[0]):
        vector = cython.address(vectors[index, 0])
        is_kept = vector[9] > 1 or (keeps_contrast and vector[11] > 0)
        for row in range(0 if is_kept else boxes.shape[0]):
            box = cython.address(boxes[row, 0])
            if box[0] <= vector[0] <= box[2] and box[1] <= vector[1] <= box[3]:
                squares = (vector[2] * vector[2] + vector[3] * vector[3]) * (box[4] * box[4] + box[5] * box[5])
                is_kept |= vector[2] * box[4] + vector[3] * box[5] > min_cosine * abs(squares) ** 0.5
        for column in range(12):
            kept[count, column] = vector[column]
        count += is_kept
    return output[:count]


@cython.locals(vectors='const float[:, ::1]', max_distance='float', max_modulus='float', min_cosine='float')
@cython.locals(parents='int[::1]', labels='int[::1]', speeds='float[::1]', grid='int[:, ::1]', index='int', other='int')
@cython.locals(root='int', other_root='int', count='int', reach='int', row='int', column='int', dx='int', dy='int')
@cython.locals(rows='int', columns='int')
def label_vectors(vectors: np.ndarray, max_distance: float, max_modulus: float, min_cosine: float) -> np.ndarray:
    """Return the connected component of each of `vectors`, numbered from 0."""
    output = np.empty(vectors.shape[0], np.int32)
    labels, parents, speeds = output, np.empty_like(output), np.empty(len(output), np.float32)
    reach, rows, columns = cython.cast(cython.int, max_distance / 4), 0, 0
    for index in range(vectors.shape[0]):
        columns = max(columns, cython.cast(cython.int, vectors[index, 0]) >> 2)
        rows = max(rows, cython.cast(cython.int, vectors[index, 1]) >> 2)
    grid = np.zeros((rows + reach + 1, columns + 2 * reach + 1), np.int32)  # 1 plus the index of a cell's last vector.
    for index in range(vectors.shape[0]):
        column = (cython.cast(cython.int, vectors[index, 0]) >> 2) + reach
        row = (cython.cast(cython.int, vectors[index, 1]) >> 2) + reach
        parents[index] = index
        speeds[index] = abs(vectors[index, 2] * vectors[index, 2] + vectors[index, 3] * vectors[index, 3]) ** 0.5
        for dy in range(-reach, 1):
            for dx in range(-reach, reach + 1 if dy else 0):
                other = grid[row + dy, column + dx] - 1
                if 16 * (dx * dx + dy * dy) > max_distance * max_distance or other < 0:
                    continue
                if vectors[index, 8] != vectors[other, 8]:
                    continue
                if vectors[index, 9] > 1 or vectors[other, 9] > 1:  # Two short vectors have no orientation to compare.
                    product = vectors[index, 2] * vectors[other, 2] + vectors[index, 3] * vectors[other, 3]
                    if abs(speeds[index] - speeds[other]) > max_modulus * max(speeds[index], speeds[other]):
                        continue
                    if product < min_cosine * speeds[index] * speeds[other]:
                        continue
                root, other_root = index, other
                while parents[root] != root:
                    root = cython.cast('int', parents[root])
                while parents[other_root] != other_root:
                    other_root = cython.cast('int', parents[other_root])
                parents[root] = parents[other_root] = parents[index] = parents[other] = min(root, other_root)
        grid[row, column] = index + 1
    count = 0
    for index in range(vectors.shape[0]):
        if parents[index] == index:
            labels[index] = count
            count += 1
        else:
            labels[index] = labels[parents[index]]
    return output


@cython.locals(vectors='const float[:, ::1]', labels='const int[::1]', label_count='int', sums='double[:, ::1]')
def sum_labels(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a row for each label: the table of clusters that `merging.py` describes."""
    label_count = 0
    for index in range(labels.shape[0]):
        label_count = max(label_count, labels[index] + 1)
    output = np.zeros((label_count, 17))
    sums = output
    for index in range(vectors.shape[0]):
        label = labels[index]
        for side in range(2):
            start = sums[label, side] if sums[label, 5] else vectors[index, 4 + side]
            sums[label, side] = min(start, vectors[index, 4 + side])
            sums[label, 2 + side] = max(sums[label, 2 + side], vectors[index, 6 + side])
        sums[label, 4] = vectors[index, 8]
        sums[label, 5] += 1
        weight = vectors[index, 10]
        sums[label, 6] += weight
        sums[label, 7] += vectors[index, 11]
        if vectors[index, 9] > 1:
            sums[label, 8] += weight
            sums[label, 9] += weight * min(vectors[index, 9], 10)
            x, y, velocity_x, velocity_y = vectors[index, 0], vectors[index, 1], vectors[index, 2], vectors[index, 3]
            sums[label, 10] += weight * velocity_x
            sums[label, 11] += weight * velocity_y
            sums[label, 12] += weight * (velocity_x * velocity_x + velocity_y * velocity_y)
            sums[label, 13] += weight * x
            sums[label, 14] += weight * y
            sums[label, 15] += weight * (x * x + y * y)
            sums[label, 16] += weight * (x * velocity_x + y * velocity_y)
    return output
