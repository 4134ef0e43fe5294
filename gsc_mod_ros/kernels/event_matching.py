# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""Block matching between the polarity images of two windows. event_samples.py describes samples and clusters.

`images` has one flattened image with rows of `stride` cells for each recent window, and a margin of zeros.
"""

import cython
import numpy as np

_AGE = cython.declare('Py_ssize_t', 6)
_CELL = cython.declare('Py_ssize_t', 7)

_NAN = cython.declare('double', float('nan'))
_SHIFT_PENALTY = cython.declare('double', 0.015)  # Per cell, so that a straight edge does not slide along itself.
_PRIOR_ENERGY = cython.declare('double', 0.2)  # Added to each variance, so that a few cells prove little.


@cython.locals(
    samples='const float[:, ::1]',
    order='const int[::1]',
    ranges='const int[:, ::1]',
    velocities='const double[:, :]',
    images='float[:, ::1]',
    age_s='double',
    current='Py_ssize_t',
    stride='Py_ssize_t',
    cell_px='double',
    lag_cells='double',
    max_samples='Py_ssize_t',
    scores='float[:, ::1]',
    patch=cython.p_float,
    value='float',
    energy='float',
    speed='double',
    shift='double',
    group='Py_ssize_t',
    lag='Py_ssize_t',
    earlier='Py_ssize_t',
    offset='Py_ssize_t',
    axis='Py_ssize_t',
    position='Py_ssize_t',
    stop='Py_ssize_t',
    step='Py_ssize_t',
    cell='Py_ssize_t',
    row='Py_ssize_t',
    column='Py_ssize_t',
)
def match_clusters(
    samples: np.ndarray,
    order: np.ndarray,
    ranges: np.ndarray,
    velocities: np.ndarray,
    max_samples: int,
    images: np.ndarray,
    ages_s: list,
    current: int,
    stride: int,
    cell_px: float,
    lag_cells: float,
) -> np.ndarray:
    """Correlate each cluster in image `current` with an earlier image at 9×9 displacements.

    Args:
        velocities: The expected velocity in px/s of each of m equal groups of clusters, shape (m, 2). It selects the
            image in which the group lay `lag_cells` away, and moves the search if that is far.
        max_samples: A cluster with more samples of this window is subsampled.
        ages_s: The age of the image that is 0, 1, 2 ... windows old.

    Returns:
        Shape (n, 85): the correlations from the greatest displacement to the least, row by row; the cluster's
        correlation with itself; the earlier image's age; and the central displacement in cells, x then y.
    """
    result = np.empty((ranges.shape[0], 85), np.float32)
    scores, lag, age_s = result, 1, 0
    sums = cython.declare(cython.float[81])
    for cluster in range(ranges.shape[0]):
        group = cluster * velocities.shape[0] // ranges.shape[0]
        speed = max(abs(velocities[group, 0]), abs(velocities[group, 1])) / cell_px
        if not cluster or group != (cluster - 1) * velocities.shape[0] // ranges.shape[0]:
            lag = 1
            while lag + 1 < len(ages_s) and 0 < speed * (ages_s[lag] + ages_s[lag + 1]) < 2 * lag_cells:
                lag += 1
            age_s = ages_s[lag]
        earlier, offset = (current + images.shape[0] - lag) % images.shape[0], 0
        for axis in range(2):
            shift = velocities[group, axis] * age_s / cell_px
            step = _round(shift - min(max(shift, -2.0), 2.0))
            scores[cluster, 83 + axis] = step
            offset += (step + 4) * (stride if axis else 1)
        position = stop = ranges[cluster, 0]
        while stop < ranges[cluster, 1] and samples[order[stop], _CELL] >= 0:
            stop += 1
        step, energy = (stop - position) // max_samples + 1, 0
        for column in range(81):
            sums[column] = 0
        while position < stop:
            cell = cython.cast('Py_ssize_t', samples[order[position], _CELL])
            position += step
            if 0 <= cell - offset < images.shape[1] - 8 * stride - 8:
                value = images[current, cell]
                energy += value * value
                for row in range(9):
                    patch = cython.address(images[earlier, cell - offset + row * stride])
                    for column in range(9):
                        sums[9 * row + column] += value * patch[column]
        for column in range(81):
            scores[cluster, column] = sums[column]
        scores[cluster, 81], scores[cluster, 82] = energy, age_s
    return result


@cython.locals(
    scores='const float[:, ::1]',
    cell_px='double',
    motions='double[:, ::1]',
    best='Py_ssize_t',
    row='int',
    column='int',
    axis='Py_ssize_t',
    step='Py_ssize_t',
    index='Py_ssize_t',
    before='double',
    after='double',
    displacement='double',
    best_score='double',
    score='double',
    penalty='double',
)
def estimate_velocities(scores: np.ndarray, cell_px: float) -> np.ndarray:
    """Return rows of velocity in x and y (px/s), peak correlation, self-correlation and lag (s) for `scores`.

    A velocity is NaN if the peak lies on the border of the search, and otherwise interpolated by a parabola.
    """
    result = np.empty((scores.shape[0], 5))
    motions = result
    for cluster in range(scores.shape[0]):
        best, best_score, penalty = 0, -1e30, _SHIFT_PENALTY * scores[cluster, 81] + 1e-6
        for row in range(9):
            for column in range(9):
                score = scores[cluster, 9 * row + column] - penalty * (abs(row - 4) + abs(column - 4))
                if score > best_score:
                    best, best_score = 9 * row + column, score
        motions[cluster, 2], motions[cluster, 3] = scores[cluster, best], scores[cluster, 81]
        motions[cluster, 0], motions[cluster, 1], motions[cluster, 4] = _NAN, _NAN, scores[cluster, 82]
        if best % 9 % 8 and best // 9 % 8:
            for axis in range(2):
                step, index = (9, best // 9) if axis else (1, best % 9)
                before, after = scores[cluster, best - step], scores[cluster, best + step]
                displacement = (
                    4 - index - 0.5 * (before - after) / min(before + after - 2 * scores[cluster, best], -10 * penalty)
                )
                motions[cluster, axis] = (displacement + scores[cluster, 83 + axis]) * cell_px / scores[cluster, 82]
    return result


@cython.locals(
    samples='const float[:, ::1]',
    labels='int[::1]',
    component_boxes='const double[:, :]',
    boxes='const double[:, :]',
    velocities='const double[:, :]',
    order='const int[::1]',
    ranges='const int[:, ::1]',
    images='float[:, ::1]',
    current='Py_ssize_t',
    earlier='Py_ssize_t',
    stride='Py_ssize_t',
    lag_s='double',
    duration_s='double',
    cell_px='double',
    min_overlap='double',
    gate_px='double',
    motion_weight='double',
    min_weight='double',
    cluster_count='int',
    new_label='int',
    candidates='int[::1]',
    costs='double[::1]',
    count='Py_ssize_t',
    position='Py_ssize_t',
    axis='Py_ssize_t',
    candidate='Py_ssize_t',
    best='Py_ssize_t',
    cell='Py_ssize_t',
    shift='Py_ssize_t',
    overlap='double',
    area='double',
    track_area='double',
    low='double',
    start='double',
    end='double',
    high='double',
    outside='double',
    inside='double',
    offset='double',
    half='double',
    cutoff='double',
    is_near='bint',
    close_count='Py_ssize_t',
)
def assign_samples(
    samples: np.ndarray,
    order: np.ndarray,
    ranges: np.ndarray,
    component_boxes: np.ndarray,
    boxes: np.ndarray,
    velocities: np.ndarray,
    duration_s: float,
    cell_px: float,
    min_overlap: float,
    gate_px: float,
    motion_weight: float,
    images: np.ndarray,
    current: int,
    earlier: int,
    stride: int,
    lag_s: float,
    min_weight: float,
    labels: np.ndarray,
) -> int:
    """Write into `labels` the cluster of each sample, and return the number of clusters: the tracks, then new ones.

    A component goes to the tracks whose boxes overlap it. Where there are several, each sample goes to the one
    whose box is nearest and whose velocity best explains the sample's neighbourhood.

    Args:
        order, ranges: The connected components.
        component_boxes, boxes: Rows of left, top, right and bottom in px, for components and predicted tracks.
        velocities: Of the tracks in the image, in px/s.
        min_overlap: The fraction of the smaller box that a component and a track must share.
        min_weight: A component with no track forms a cluster if its weight, in column 4 of its box, is at least this.
        earlier, lag_s: The index and age of the image that velocities are tested against.
    """
    candidates, costs = np.empty(boxes.shape[0], np.int32), np.empty(boxes.shape[0])
    cluster_count = boxes.shape[0]
    for component in range(ranges.shape[0]):
        count = 0
        for track in range(boxes.shape[0]):
            for instant in range(2):  # The end of the window, then its start.
                overlap = area = track_area = 1.0
                for axis in range(2):
                    offset = velocities[track, axis] * duration_s * instant
                    low, high = boxes[track, axis] - offset - cell_px, boxes[track, axis + 2] - offset + cell_px
                    start, end = component_boxes[component, axis], component_boxes[component, axis + 2]
                    overlap *= max(min(high, end) - max(low, start), 0.0)
                    if overlap == 0:
                        break
                    area *= end - start
                    track_area *= high - low
                if overlap > min_overlap * min(area, track_area):
                    candidates[count] = track
                    count += 1
                    break

        new_label = -1 if count or component_boxes[component, 4] < min_weight else cluster_count
        cluster_count += new_label >= 0
        for position in range(ranges[component, 0], ranges[component, 1]):
            index = order[position]
            if count < 1 + (gate_px > 1e9):
                labels[index] = candidates[0] if count else new_label
                continue
            if (position - ranges[component, 0]) % 2 and samples[index, _CELL] == samples[index - 1, _CELL] + 1:
                labels[index] = labels[index - 1]  # Two cells side by side share one decision, for speed.
                continue
            best = 0
            for candidate in range(count):
                track = candidates[candidate]  # type: ignore[assignment]
                outside = inside = 0.0
                for axis in range(2):
                    half = (boxes[track, axis + 2] - boxes[track, axis]) / 2
                    offset = samples[index, axis] + velocities[track, axis] * samples[index, _AGE]
                    offset = abs(offset - boxes[track, axis] - half)
                    outside += max(offset - half, 0.0)
                    inside = max(inside, min(offset / half, 1.0))
                costs[candidate] = outside / cell_px + inside
                if costs[candidate] < costs[best]:
                    best = candidate
            is_near = (costs[best] - 1) * cell_px < gate_px
            cutoff, close_count = costs[best] + motion_weight, 0
            for candidate in range(count):
                close_count += costs[candidate] < cutoff  # type: ignore[assignment]
            if close_count > 1:
                cell = cython.cast('Py_ssize_t', samples[index, _CELL])
                for candidate in range(count):
                    track = candidates[candidate]  # type: ignore[assignment]
                    shift = _round(velocities[track, 1] * lag_s / cell_px) * stride
                    shift += _round(velocities[track, 0] * lag_s / cell_px)
                    if costs[candidate] < cutoff and 3 * stride <= cell - shift < images.shape[1] - 3 * stride:
                        costs[candidate] -= motion_weight * _correlate_patches(
                            cython.address(images[current, cell]), cython.address(images[earlier, cell - shift]), stride
                        )
                for candidate in range(count):
                    if costs[candidate] < costs[best]:
                        best = candidate
            labels[index] = candidates[best] if is_near else -1
    return cluster_count


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns('Py_ssize_t')
@cython.locals(value='double')
def _round(value: float) -> int:
    return cython.cast('Py_ssize_t', value + (0.5 if value > 0 else -0.5))


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns('float')
@cython.locals(
    first=cython.p_float,
    second=cython.p_float,
    stride='Py_ssize_t',
    product='float',
    energy='float',
    row='Py_ssize_t',
    column='Py_ssize_t',
)
def _correlate_patches(first: np.ndarray, second: np.ndarray, stride: int) -> float:
    """Return the correlation of the 5×5 cells around two pointers, relative to the energy of the first."""
    product, energy = 0.0, 1.0
    for row in range(-2, 3):
        for column in range(-2, 3):
            product += first[row * stride + column] * second[row * stride + column]
            energy += first[row * stride + column] * first[row * stride + column]
    return product / energy


@cython.locals(samples='const float[:, ::1]', order='const int[::1]', ranges='const int[:, ::1]', stride='Py_ssize_t')
@cython.locals(velocities='const double[:, :]', images='const float[:, ::1]', current='Py_ssize_t', scale='double')
@cython.locals(total='double', position='Py_ssize_t', offset='Py_ssize_t', cell='Py_ssize_t', lag='int')
@cython.locals(earlier='Py_ssize_t', count='double', first='double', second='double', first_sum='double')
@cython.locals(second_sum='double', first_squares='double', second_squares='double', products='double', lag_count='int')
@cython.locals(turn='int', max_lag='int', step='Py_ssize_t')
def correlate_clusters(
    samples: np.ndarray,
    order: np.ndarray,
    ranges: np.ndarray,
    velocities: np.ndarray,
    lags: list,
    images: np.ndarray,
    current: int,
    stride: int,
    scale: float,
) -> list:
    """Return each cluster's Pearson correlation between image `current` and earlier ones.

    It is the mean over every second lag up to the cluster's entry in `lags`, or 0 if that is 0.
    `velocities`, shape (n, 2), times `scale` are in cells per window.
    """
    result = []
    for cluster in range(ranges.shape[0]):
        max_lag, total = lags[cluster], 0
        lag_count, step = (max_lag + 1) // 2, (ranges[cluster, 1] - ranges[cluster, 0]) // 200 + 1
        for turn in range(lag_count):
            lag = max_lag - 2 * turn
            earlier = (current + images.shape[0] - lag) % images.shape[0]
            offset = _round(velocities[cluster, 1] * scale * lag) * stride + _round(
                velocities[cluster, 0] * scale * lag
            )
            count, first_sum, second_sum, first_squares, second_squares, products = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
            for position in range((ranges[cluster, 1] - ranges[cluster, 0]) // step):
                cell = cython.cast('Py_ssize_t', samples[order[ranges[cluster, 0] + position * step], _CELL])
                # An empty cell of the earlier image may lie outside the view, or behind another object.
                if cell >= 0 and 0 <= cell - offset < images.shape[1] and images[earlier, cell - offset] != 0:
                    first, second = images[current, cell], images[earlier, cell - offset]
                    count += 1
                    first_sum += first
                    second_sum += second
                    first_squares += first * first
                    second_squares += second * second
                    products += first * second
            first = first_squares - first_sum * first_sum / count + _PRIOR_ENERGY
            second = second_squares - second_sum * second_sum / count + _PRIOR_ENERGY
            total += (products - first_sum * second_sum / count) / (abs(first * second) ** 0.5 * lag_count)
        result.append(total)
    return result
