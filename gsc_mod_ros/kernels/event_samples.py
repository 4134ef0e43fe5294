# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True
"""Samples of the foreground, and measurements of their clusters.

A sample is one cell's events: a float32 row with the columns below, in px, counted events and seconds. Its cell index
is -1 if it is kept from an earlier window, and such samples come last in a cluster.

A cluster is a range of `order`, which lists indices of samples;
`ranges` has a row of start and stop for each cluster.
"""

import functools

import cython
import numpy as np

_X = cython.declare('Py_ssize_t', 0)
_Y = cython.declare('Py_ssize_t', 1)
_HALF_WIDTH = cython.declare('Py_ssize_t', 2)
_HALF_HEIGHT = cython.declare('Py_ssize_t', 3)
_WEIGHT = cython.declare('Py_ssize_t', 4)
_POLARITY = cython.declare('Py_ssize_t', 5)
_AGE = cython.declare('Py_ssize_t', 6)
_CELL = cython.declare('Py_ssize_t', 7)

_MAX_BINS = cython.declare('int', 2048)
_MAX_EDGE_SAMPLES = cython.declare('int', 400)  # A cluster with more is subsampled for its edges.
_LEVEL_COUNT = cython.declare('Py_ssize_t', 6)


@functools.cache
def _tabulate_spans(bit_count: int) -> np.ndarray:
    """Return for each mask of `bit_count` pixels the centre and half the length of the span of those that are set."""
    ends = np.array([((mask & -mask).bit_length() - 1, mask.bit_length()) for mask in range(1 << bit_count)])
    return (ends @ [[0.5, -0.5], [0.5, 0.5]]).astype(np.float32)


@cython.locals(runs='const int[:, ::1]', counts='const float[:, ::1]', polarities='const float[:, ::1]')
@cython.locals(ticks='const unsigned short[:, ::1]', tick_s='float', duration_s='float', margin='int', cell_px='int')
@cython.locals(samples='float[:, ::1]', ranges='int[:, ::1]', sample=cython.p_float, pixels='const unsigned short*')
@cython.locals(count='int', component='int', row='int', column='int', x='int', y='int', weight='float', total='int')
@cython.locals(
    spans='const float[:, ::1]', bits='int', column_bits='int', row_bits='int', fired_count='int', has_fired='int'
)
def collect_samples(
    runs: np.ndarray,
    counts: np.ndarray,
    polarities: np.ndarray,
    ticks: np.ndarray,
    tick_s: float,
    duration_s: float,
    margin: int,
    samples: np.ndarray,
) -> 'tuple[np.ndarray, int]':
    """Write a sample for each cell with events in `runs`. Return the components' ranges of samples, and their number.

    Args:
        runs: The foreground, as `find_components` returns it.
        counts, polarities, ticks: See `CellGrid`. A tick lasts `tick_s`.
        margin: The padding of the images that a sample's cell index refers to.
    """
    result, cell_px, count, component = np.empty((runs.shape[0], 2), np.int32), ticks.shape[0] // counts.shape[0], 0, -1
    ranges, spans = result, _tabulate_spans(cell_px)
    for run in range(runs.shape[0]):
        if not run or runs[run, 3] != runs[run - 1, 3]:
            component += 1
            ranges[component, 0] = count
        row = runs[run, 0]
        for column in range(runs[run, 1], runs[run, 2]):
            weight = counts[row, column]
            if weight == 0:
                continue
            column_bits = row_bits = total = fired_count = 0
            for y in range(cell_px):
                pixels, bits = cython.address(ticks[row * cell_px + y, column * cell_px]), 0
                for x in range(cell_px):
                    has_fired = pixels[x] != 0
                    bits, total, fired_count = bits | has_fired << x, total + pixels[x], fired_count + has_fired
                column_bits, row_bits = column_bits | bits, row_bits | (bits != 0) << y
            sample = cython.address(samples[count, 0])
            sample[_X], sample[_HALF_WIDTH] = column * cell_px + spans[column_bits, 0], spans[column_bits, 1]
            sample[_Y], sample[_HALF_HEIGHT] = row * cell_px + spans[row_bits, 0], spans[row_bits, 1]
            sample[_WEIGHT], sample[_POLARITY] = weight, min(max(polarities[row, column], -weight), weight)
            sample[_AGE] = max(duration_s - (total - 1024 * fired_count) * tick_s / fired_count, 0)
            sample[_CELL] = (row + margin) * (counts.shape[1] + 2 * margin) + column + margin
            count += 1
        ranges[component, 1] = count
    return result[: component + 1], count


@cython.locals(labels='const int[::1]', cluster_count='Py_ssize_t', order='int[::1]', ranges='int[:, ::1]', total='int')
@cython.locals(start='int', stop='int', label='int', index='int', scan='int')
def group_samples(labels: np.ndarray, cluster_count: int) -> 'tuple[np.ndarray, np.ndarray]':
    """Return `order` and `ranges` for the samples' `labels`. Samples with a negative label are left out."""
    order_array, ranges_array = np.empty(labels.shape[0], np.int32), np.zeros((cluster_count, 2), np.int32)
    order, ranges, total = order_array, ranges_array, 0
    for scan in range(2):  # A counting sort of the runs of equal labels: count them, then copy them.
        stop = 0
        while stop < labels.shape[0]:
            start, label = stop, labels[stop]
            while stop < labels.shape[0] and labels[stop] == label:
                stop += 1
            if label >= 0:
                for index in range(start, stop if scan else start):
                    order[ranges[label, 1] + index - start] = index
                ranges[label, 1] += stop - start
        for label in range(0 if scan else cluster_count):
            ranges[label, 0] = total
            total += ranges[label, 1]  # type: ignore[assignment]
            ranges[label, 1] = ranges[label, 0]
    return order_array[:total], ranges_array


@cython.locals(
    samples='const float[:, ::1]', order='const int[::1]', ranges='const int[:, ::1]', table='double[:, ::1]'
)
@cython.locals(trim_fraction='double', trim_weight='double', noise_per_px='double', sample='const float*', side='int')
@cython.locals(position='Py_ssize_t', axis='int', rows='int', columns='int', depth='int', trim='double', noise='double')
@cython.locals(left='float', top='float', right='float', bottom='float', weight='float', polarity='float')
@cython.locals(new_weight='float', half='float', step='int', box=cython.p_double)
def measure_clusters(
    samples: np.ndarray,
    order: np.ndarray,
    ranges: np.ndarray,
    trim_fraction: float,
    trim_weight: float,
    noise_per_px: float,
) -> np.ndarray:
    """Return each cluster's box, weight, polarity sum, weight in this window and denoised box, shape (n, 11).

    A box is its left, top, right and bottom. Each edge leaves out `trim_fraction` of the weight, and then `trim_weight`
    or, in the denoised box, `noise_per_px` for each pixel of its length, up to 1 and 2.5% of the weight. That box
    would show false gaps between parts.
    """
    result = np.zeros((ranges.shape[0], 11))
    table, half = result, 0.5
    histograms = cython.declare(cython.float[8192])  # 2,048 bins for each side: half of the largest sensor.
    for cluster in range(ranges.shape[0]):
        if ranges[cluster, 0] == ranges[cluster, 1]:
            continue
        left = top = 1e9
        right = bottom = -1e9
        weight = polarity = new_weight = 0.0
        for position in range(ranges[cluster, 0], ranges[cluster, 1]):
            sample = cython.address(samples[order[position], 0])
            left, right = min(left, sample[_X] - sample[_HALF_WIDTH]), max(right, sample[_X] + sample[_HALF_WIDTH])
            top, bottom = min(top, sample[_Y] - sample[_HALF_HEIGHT]), max(bottom, sample[_Y] + sample[_HALF_HEIGHT])
            weight += sample[_WEIGHT]
            polarity += sample[_POLARITY]
            new_weight = weight if sample[_CELL] >= 0 else new_weight
        table[cluster, 0], table[cluster, 1], table[cluster, 2], table[cluster, 3] = left, top, right, bottom
        table[cluster, 4], table[cluster, 5], table[cluster, 6] = weight, polarity, new_weight
        if not trim_fraction:
            continue
        columns = min(cython.cast('int', (right - left) / 2), _MAX_BINS - 1)
        rows = min(cython.cast('int', (bottom - top) / 2), _MAX_BINS - 1)
        for depth in range(4 * max(rows, columns) + 4):
            histograms[depth] = 0
        step = (ranges[cluster, 1] - ranges[cluster, 0]) // _MAX_EDGE_SAMPLES + 1
        for position in range((ranges[cluster, 1] - ranges[cluster, 0]) // step):
            sample = cython.address(samples[order[ranges[cluster, 0] + step * position], 0])
            depth = cython.cast('int', sample[_X] - sample[_HALF_WIDTH] + half - left)
            if depth < columns:
                histograms[4 * depth] += sample[_WEIGHT]
            depth = cython.cast('int', sample[_Y] - sample[_HALF_HEIGHT] + half - top)
            if depth < rows:
                histograms[4 * depth + 1] += sample[_WEIGHT]
            depth = cython.cast('int', right - sample[_X] - sample[_HALF_WIDTH] + half)
            if depth < columns:
                histograms[4 * depth + 2] += sample[_WEIGHT]
            depth = cython.cast('int', bottom - sample[_Y] - sample[_HALF_HEIGHT] + half)
            if depth < rows:
                histograms[4 * depth + 3] += sample[_WEIGHT]
        for side in range(4):
            table[cluster, 7 + side] = table[cluster, side]
        for side in range(8):
            axis, depth, box = side % 2, 0, cython.address(table[cluster, 7 * (side // 4)])
            noise = noise_per_px * (right - left if axis else bottom - top) * weight / max(new_weight, 0.1 * weight)
            trim = (
                min(trim_fraction * weight + (trim_weight if side < 4 else min(noise, 1 + weight / 40)), weight / 4)
                / step
            )
            while depth < (rows if axis else columns) and histograms[4 * depth + side % 4] <= trim:
                trim -= histograms[4 * depth + side % 4]
                depth += 1
            box[side % 4] += (1 - side % 4 // 2 * 2) * min(depth, max(box[2 + axis] - box[axis] - 1, 0.0))
    return result


@cython.locals(samples='const float[:, ::1]', order='const int[::1]', ranges='const int[:, ::1]', axes='double[:, ::1]')
@cython.locals(position='Py_ssize_t', x='double', y='double', xx='double', xy='double', yy='double', count='double')
@cython.locals(sum_x='double', sum_y='double')
def measure_axes(samples: np.ndarray, order: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Return the width and the height in px of the upright or slanted bar that fits each cluster, shape (2, n)."""
    result = np.empty((2, ranges.shape[0]))
    axes = result
    for cluster in range(ranges.shape[0]):
        count, sum_x, sum_y, xx, xy, yy = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
        for position in range(ranges[cluster, 0], ranges[cluster, 1]):
            x, y = samples[order[position], _X], samples[order[position], _Y]
            count, sum_x, sum_y, xx, xy, yy = count + 1, sum_x + x, sum_y + y, xx + x * x, xy + x * y, yy + y * y
        xx, xy, yy = xx - sum_x * sum_x / count, xy - sum_x * sum_y / count, yy - sum_y * sum_y / count + 1
        axes[0, cluster] = abs(12 * (xx - xy * xy / yy) / count + 1) ** 0.5
        axes[1, cluster] = abs(12 * yy / count) ** 0.5
    return result


@cython.locals(
    samples='float[:, ::1]',
    labels='const int[::1]',
    velocities='const double[:, :]',
    elapsed_s='double',
    max_step_px='double',
    time_s='double',
)
def move_samples(
    samples: np.ndarray, labels: np.ndarray, velocities: np.ndarray, elapsed_s: float, max_step_px: float
) -> None:
    """Move the labelled samples to the end of a window of `elapsed_s`, at their clusters' `velocities` in px/s.

    A velocity of more than `max_step_px` per window is too uncertain to apply.
    """
    for index in range(labels.shape[0]):
        label = labels[index]
        if label >= 0 and max(abs(velocities[label, 0]), abs(velocities[label, 1])) * elapsed_s < max_step_px:
            time_s = elapsed_s if samples[index, _CELL] < 0 else samples[index, _AGE]
            samples[index, _X] += velocities[label, 0] * time_s
            samples[index, _Y] += velocities[label, 1] * time_s


@cython.locals(
    samples='const float[:, ::1]',
    order='const int[::1]',
    ranges='const int[:, ::1]',
    table='const double[:, ::1]',
    time_exponent='double',
    fill='double',
    max_weight='double',
    small_area='double',
    max_count='double',
    min_weight='double',
    area='double',
    decay='double',
    exponent='double',
    quantum='double',
    kept='float[:, ::1]',
    labels='int[::1]',
    count='Py_ssize_t',
    position='Py_ssize_t',
    column='Py_ssize_t',
    weight='double',
    remainder='double',
)
def resample_clusters(
    samples: np.ndarray,
    order: np.ndarray,
    ranges: np.ndarray,
    table: np.ndarray,
    time_exponent: float,
    fill: float,
    max_weight: float,
    small_area: float,
    max_count: int,
    min_weight: float,
) -> 'tuple[np.ndarray, np.ndarray]':
    """Return past samples and their labels: each cluster's samples, with decayed weights.

    Light samples are resampled systematically, as in a particle filter, which keeps their distribution and leaves about
    `max_count` of at least `min_weight`.

    Args:
        table: The result of `measure_clusters`.
        time_exponent: Weights decay by exp(-`time_exponent`), and by another 1/e if the window's weight is `fill` times
            the box's area, or `max_weight`. They are halved again if that area is `small_area`.
    """
    kept_array, labels_array = np.empty((order.shape[0], 8), np.float32), np.empty(order.shape[0], np.int32)
    kept, labels, count = kept_array, labels_array, 0
    for cluster in range(ranges.shape[0]):
        area = (table[cluster, 2] - table[cluster, 0]) * (table[cluster, 3] - table[cluster, 1]) + 1e-9
        exponent = time_exponent + table[cluster, 6] / min(fill * area, max_weight)
        decay = 2.718281828**-exponent * area / (area + small_area)
        quantum = max(table[cluster, 4] * decay / max_count, min_weight)
        remainder = quantum / 2
        for position in range(ranges[cluster, 0], ranges[cluster, 1]):
            index = order[position]
            weight = samples[index, _WEIGHT] * decay
            if weight < quantum:
                remainder += weight
                if remainder < quantum:
                    continue
                weight = quantum
                remainder -= weight
            for column in range(_WEIGHT):
                kept[count, column] = samples[index, column]
            kept[count, _WEIGHT] = weight
            kept[count, _POLARITY] = samples[index, _POLARITY] * weight / samples[index, _WEIGHT]
            kept[count, _AGE], kept[count, _CELL], labels[count] = 0, -1, cluster
            count += 1
    return kept_array[:count], labels_array[:count]


@cython.locals(
    order='const int[::1]',
    ranges='const int[:, ::1]',
    max_samples='Py_ssize_t',
    subset='int[::1]',
    subset_ranges='int[:, ::1]',
    count='Py_ssize_t',
    total='Py_ssize_t',
    size='Py_ssize_t',
    position='Py_ssize_t',
)
def subsample_clusters(order: np.ndarray, ranges: np.ndarray, max_samples: int) -> 'tuple[np.ndarray, np.ndarray]':
    """Return `order` and `ranges` for at most `max_samples` evenly spaced samples of each cluster."""
    subset_array, ranges_array = np.empty(order.shape[0], np.int32), np.empty((ranges.shape[0], 2), np.int32)
    subset, subset_ranges, total = subset_array, ranges_array, 0
    for cluster in range(ranges.shape[0]):
        size = ranges[cluster, 1] - ranges[cluster, 0]
        count = min(size, max_samples)
        for position in range(count):
            subset[total + position] = order[ranges[cluster, 0] + position * size // count]
        subset_ranges[cluster, 0], subset_ranges[cluster, 1] = total, total + count
        total += count
    return subset_array[:total], ranges_array


@cython.locals(
    samples='const float[:, ::1]',
    order='const int[::1]',
    ranges='const int[:, ::1]',
    duration_s='double',
    stride='int',
    row='int',
    column='int',
    row_rate='double',
    crossing_sigmas='double',
    moments='double[:, ::1]',
    levels='int[::1]',
    votes='double[::1]',
    blocks='int[::1]',
    position='Py_ssize_t',
    stop='Py_ssize_t',
    block='Py_ssize_t',
    level='int',
    age_s='double',
    total='double',
    squares='double',
    count='double',
    variance='double',
    limit='double',
    vote_count='double',
)
def find_look_back_levels(
    samples: np.ndarray,
    order: np.ndarray,
    ranges: np.ndarray,
    duration_s: float,
    stride: int,
    crossing_sigmas: float,
    moments: np.ndarray,
) -> np.ndarray:
    """Return for each cluster how often its look-back must be halved to leave the object without its trail.

    A fast object fires each block of 4×4 cells only briefly, but different blocks at different
    times. The look-back is at least `crossing_sigmas` standard deviations of time within the median block.

    Args:
        stride: The row length of the images that a sample's cell index refers to.
        moments: Zeros of shape (cells of those images, 3). They are zero again on return.
    """
    result, row_rate = np.zeros(ranges.shape[0], np.int32), 1.0 / stride
    levels, blocks, votes = result, np.empty(order.shape[0], np.int32), np.empty(_LEVEL_COUNT)
    for cluster in range(ranges.shape[0]):
        stop, total, squares, vote_count = ranges[cluster, 0], 0.0, 0.0, 0.0
        while stop < ranges[cluster, 1] and samples[order[stop], _CELL] >= 0:
            row = cython.cast('int', (samples[order[stop], _CELL] + 0.5) * row_rate)  # A division would be slow.
            column = cython.cast('int', samples[order[stop], _CELL]) - row * stride
            block = blocks[stop] = (row >> 2) * stride + (column >> 2)
            age_s = samples[order[stop], _AGE]
            moments[block, 0] += 1
            moments[block, 1] += age_s
            moments[block, 2] += age_s * age_s
            total, squares, stop = total + age_s, squares + age_s * age_s, stop + 1
        for level in range(_LEVEL_COUNT):
            votes[level] = 0
        for position in range(ranges[cluster, 0], stop):
            block = blocks[position]
            count = moments[block, 0]
            if count > 4:  # More than one line of cells, which a slow edge would fire at once.
                variance = (moments[block, 2] - moments[block, 1] * moments[block, 1] / count) / (count - 1)
                level, limit = 0, duration_s * duration_s / (4 * crossing_sigmas * crossing_sigmas)
                while level + 1 < _LEVEL_COUNT and variance < limit:
                    level, limit = level + 1, limit / 4
                votes[level] += 1
                vote_count += 1
            moments[block, 0] = moments[block, 1] = moments[block, 2] = 0
        if vote_count >= 4:
            level, count = 0, votes[0]
            while 2 * count < vote_count:
                level += 1
                count += votes[level]
            count, limit = stop - ranges[cluster, 0], duration_s / (1 << level)
            # The trail must last longer than the look-back: a flash is brief in every block, but goes nowhere.
            levels[cluster] = level if 4 * (squares - total * total / count) / count > limit * limit else 0
    return result
