# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The passes over all cells of a window. Each inner loop runs over raw pointers, so that the compiler vectorizes it."""

import cython
import numpy as np


@cython.locals(boxes='const double[:, :]', velocities='const double[:, :]', elapsed_s='double', cell_px='double')
@cython.locals(image='unsigned char[:, ::1]', row='Py_ssize_t', column='Py_ssize_t', value='unsigned char', side='int')
@cython.locals(cells=cython.p_uchar, edge='double', count='int', left='Py_ssize_t', right='Py_ssize_t')
def draw_boxes(
    boxes: np.ndarray, velocities: np.ndarray, elapsed_s: float, values: list, cell_px: float, image: np.ndarray
) -> int:
    """Raise the cells of `image` under each box, and one cell around, to its value. Return how many had been 0.

    A box is left, top, right and bottom in px, and is first moved for `elapsed_s` at its velocity in px/s.
    """
    edges = cython.declare(cython.Py_ssize_t[4])
    count = 0
    for index in range(boxes.shape[0]):
        value = values[index]
        for side in range(4):
            edge = (boxes[index, side] + velocities[index, side % 2] * elapsed_s) / cell_px + (2 if side >= 2 else -1)
            edges[side] = cython.cast('Py_ssize_t', min(max(edge, 0), image.shape[1 - side % 2]))
        left, right = edges[0], edges[2]
        for row in range(edges[1], edges[3] if value else 0):
            cells = cython.address(image[row, 0])
            for column in range(left, right):
                count += cells[column] == 0
                cells[column] = max(cells[column], value)
    return count


@cython.locals(table='const double[:, :]', min_density='double', max_area='double', area='double')
def find_solid_boxes(table: np.ndarray, min_density: float, max_area: float) -> list:
    """Return for each cluster of `table` whether it is below `max_area` px², with over `min_density` events per px²."""
    flags = []
    for index in range(table.shape[0]):
        area = (table[index, 2] - table[index, 0]) * (table[index, 3] - table[index, 1])
        flags.append(area < max_area and area * min_density < table[index, 4])
    return flags


@cython.locals(counts='float[:, ::1]', side='Py_ssize_t', blocks='float[:, ::1]', row_sums='int[::1]')
@cython.locals(column_sums='int[::1]', cells=cython.p_float, sums=cython.p_int, total='int')
@cython.locals(row='Py_ssize_t', column='Py_ssize_t', columns='Py_ssize_t', value='int')
def sum_cells(counts: np.ndarray, side: int) -> 'tuple[np.ndarray, np.ndarray, np.ndarray]':
    """Return the sums of `counts` in each whole block of `side` × `side` cells, in each row and in each column."""
    columns = counts.shape[1]
    results = (
        np.zeros((counts.shape[0] // side, columns // side), np.float32),
        np.empty(counts.shape[0], np.int32),
        np.zeros(columns, np.int32),
    )
    blocks, row_sums, column_sums = results
    sums = cython.address(column_sums[0])
    for row in range(counts.shape[0]):
        cells, total = cython.address(counts[row, 0]), 0
        for column in range(columns):
            value = cython.cast('int', cells[column])
            sums[column] += value
            total += value
        row_sums[row] = total
        if row % side == side - 1:
            for block in range(blocks.shape[1]):
                for column in range(block * side, (block + 1) * side):
                    blocks[row // side, block] += sums[column]
    for row in range(blocks.shape[0] - 1, 0, -1):  # Each block holds the sum of those above it too.
        for block in range(blocks.shape[1]):
            blocks[row, block] -= blocks[row - 1, block]
    return results


@cython.locals(values='const float[::1]', limit='float', total='float', count='int')
def average_below(values: np.ndarray, limit: float) -> float:
    """Return the mean of the `values` below `limit`, of which there must be one."""
    total, count = 0, 0
    for index in range(values.shape[0]):
        total += values[index] if values[index] < limit else 0
        count += values[index] < limit
    return total / count


@cython.locals(sums='const int[::1]', min_excess='double', line='Py_ssize_t')
def find_outlying_lines(sums: np.ndarray, min_excess: float) -> list:
    """Return the indices of the `sums` that exceed both neighbours by more than `min_excess`."""
    return [
        line for line in range(1, sums.shape[0] - 1) if sums[line] - max(sums[line - 1], sums[line + 1]) > min_excess
    ]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns('int')
@cython.locals(excess='float', variance='float')
def _is_significant(excess: float, variance: float) -> int:
    return excess * abs(excess) > variance


@cython.locals(counts='float[:, ::1]', occupancy='unsigned char[:, ::1]', states='float[:, :, ::1]', noise='float')
@cython.locals(learning_rate='float', max_ratio='float', decay='float', wide_decay='float', variance='float')
@cython.locals(recent_variance='float', wide_variance='float', skew='float', tracked_gain='float', gain='float')
@cython.locals(min_level='float', is_noisy='bint', cap='float')
@cython.locals(buffers='float[:, ::1]', mask='unsigned char[:, ::1]', rows='Py_ssize_t', columns='Py_ssize_t')
@cython.locals(row='Py_ssize_t', column='Py_ssize_t', cells=cython.p_float, above=cython.p_float, below=cython.p_float)
@cython.locals(zeros=cython.p_float, strip=cython.p_float, excess=cython.p_float, gains=cython.p_float, total='float')
@cython.locals(clutter=cython.p_float, recent=cython.p_float, faint=cython.p_float, expected=cython.p_float)
@cython.locals(occupied=cython.p_uchar, flags=cython.p_uchar, ninth='float', level='float', zero='float', one='float')
def flag_cells(
    counts: np.ndarray,
    occupancy: np.ndarray,
    states: np.ndarray,
    noise: float,
    learning_rate: float,
    max_ratio: float,
    decay: float,
    wide_decay: float,
    variance: float,
    recent_variance: float,
    wide_variance: float,
    min_level: float,
    skew: float,
    tracked_gain: float,
) -> np.ndarray:
    """Return a uint8 mask of the cells that pass any of the three tests of `ForegroundDetector`, and update `states`.

    A sum passes if it exceeds its expectation by a skew and by the root of a variance times the patch's expectation.

    Args:
        counts, occupancy: See `ForegroundDetector.find_foreground`.
        states: Each patch's clutter, decaying excess and expected count, and each cell's decaying excess where no
            strong object is: float32, shape (4, rows, columns), initially zero.
        noise: The expected count of a patch without clutter.
        learning_rate, max_ratio: A count is learnt as at most `max_ratio` times its expectation plus one, so an object
            that is not tracked yet leaves no blind spot.
        min_level: The wide test assumes this expected count at least, and runs only if `noise` exceeds a tenth of it.
        tracked_gain: The fraction by which an excess is raised in the cells of a confirmed track.
    """
    rows, columns, ninth, zero, one = counts.shape[0], counts.shape[1], 1.0 / 9, 0.0, 1.0
    result, buffers = np.empty((rows, columns), np.uint8), np.zeros((5, columns + 8), np.float32)
    cap = max(noise, min_level)  # On a cell's excess, so that a tiny object does not fill a wide patch.
    mask, is_noisy = result, 10 * noise > min_level
    zeros, strip = cython.address(buffers[0, 0]), cython.address(buffers[1, 4])
    excess, gains = cython.address(buffers[2, 0]), cython.address(buffers[3, 0])
    for row in range(rows):
        cells, flags = cython.address(counts[row, 0]), cython.address(mask[row, 0])
        above = cython.address(counts[row - 1, 0]) if row else zeros
        below = cython.address(counts[row + 1, 0]) if row + 1 < rows else zeros
        clutter, recent = cython.address(states[0, row, 0]), cython.address(states[1, row, 0])
        expected, faint = cython.address(states[2, row * is_noisy, 0]), cython.address(states[3, row, 0])
        occupied = cython.address(occupancy[row, 0])
        for column in range(columns):
            strip[column] = above[column] + cells[column] + below[column]
        for column in range(columns):
            gains[column] = occupied[column]
        for column in range(columns):
            total = strip[column - 1] + strip[column] + strip[column + 1]
            level = expected[column] = max(clutter[column], noise)
            excess[column] = total - level
            total = learning_rate * (min(total, max_ratio * level + max_ratio) - clutter[column])
            clutter[column] += total if gains[column] == zero else zero
        for column in range(columns):  # A strong object needs no past, which would leave a trail.
            gain = zero if _is_significant(excess[column] - 2 * skew, 4 * variance * expected[column]) else one
            recent[column] = gain * (decay * recent[column] + excess[column])
        for column in range(columns if is_noisy else 0):  # It counts against the wide test, which would give it a halo.
            total = wide_decay * faint[column] + cells[column] - expected[column] * ninth
            faint[column] = min(total, cap) if recent[column] else -excess[column]
        for column in range(columns):
            gain, level = one + (tracked_gain if gains[column] > one else zero), expected[column]
            flags[column] = _is_significant(gain * excess[column] - skew, variance * level) | _is_significant(
                gain * recent[column] - skew - one, recent_variance * level
            )
        for column in range(columns):  # An empty cell at its rim would tie a strong object to its neighbours.
            flags[column] &= (cells[column] > zero) | (excess[column] < 4 * skew)

    strip = cython.address(buffers[4, 4])  # The running sum of 9 rows.
    for row in range(-4, rows if is_noisy else -4):
        above = cython.address(states[3, row - 5, 0]) if row >= 5 else zeros
        below = cython.address(states[3, row + 4, 0]) if row + 4 < rows else zeros
        for column in range(columns):
            strip[column] += below[column] - above[column]
        if row >= 0:
            expected, flags = cython.address(states[2, row, 0]), cython.address(mask[row, 0])
            occupied = cython.address(occupancy[row, 0])
            for column in range(-3, columns + 3):
                excess[column + 3] = strip[column - 1] + strip[column] + strip[column + 1]
            for column in range(columns):
                gain = one + tracked_gain * cython.cast('float', occupied[column] >> 1)
                total = excess[column] + excess[column + 3] + excess[column + 6]
                flags[column] |= _is_significant(gain * total, wide_variance * max(expected[column], min_level))
    return result


@cython.locals(image='float[:, ::1]', saturation='float', output='float[:, :]', buffers='float[:, ::1]', total='float')
@cython.locals(cells=cython.p_float, above=cython.p_float, below=cython.p_float, strip=cython.p_float)
@cython.locals(row='Py_ssize_t', column='Py_ssize_t', columns='Py_ssize_t')
def saturate_image(image: np.ndarray, saturation: float, output: np.ndarray) -> None:
    """Write v / (|v| + `saturation`) into `output`, whose rows must be contiguous. v is `image` blurred over 3×3."""
    columns = image.shape[1]
    buffers = np.zeros((2, columns + 2), np.float32)
    strip = cython.address(buffers[1, 1])
    saturation *= 16
    for row in range(image.shape[0]):
        cells = cython.address(image[row, 0])
        above = cython.address(image[row - 1, 0]) if row else cython.address(buffers[0, 0])
        below = cython.address(image[row + 1, 0]) if row + 1 < image.shape[0] else cython.address(buffers[0, 0])
        for column in range(columns):
            strip[column] = above[column] + cells[column] + cells[column] + below[column]
        cells = cython.address(output[row, 0])
        for column in range(columns):
            total = strip[column - 1] + strip[column] + strip[column] + strip[column + 1]
            cells[column] = total / (abs(total) + saturation)


@cython.locals(polarities='float[:, ::1]', occupancy='unsigned char[:, ::1]', tiles='double[:, :, ::1]', decay='double')
@cython.locals(sigmas='double', buffers='short[:, ::1]', row='Py_ssize_t', column='Py_ssize_t', rows='Py_ssize_t')
@cython.locals(columns='Py_ssize_t', tile_row='Py_ssize_t', tile_column='Py_ssize_t', cells=cython.p_float)
@cython.locals(signs=cython.p_short, above=cython.p_short, totals=cython.p_short, energies=cython.p_short, zero='float')
@cython.locals(balances=cython.p_short, free_counts=cython.p_short, occupied=cython.p_uchar, sign='short')
@cython.locals(product='short', total='double', energy='double', balance='double', free_count='double')
@cython.locals(covered_count='double', cell_count='double')
def measure_structure(
    polarities: np.ndarray, occupancy: np.ndarray, tiles: np.ndarray, decay: float, sigmas: float
) -> float:
    """Return the fraction of the cells with `occupancy` 0 that lie in tiles where neighbours share a polarity.

    Args:
        tiles: For each tile, the decaying sum of the products of neighbours' signs, less the part that an imbalance of
            ON and OFF explains, and its variance: shape (tile rows, tile columns, 2), initially zero. It is updated.
        decay, sigmas: The decay per call, and the standard deviations at which a sum is significant.
    """
    rows, columns, zero = polarities.shape[0], polarities.shape[1], 0
    buffers = np.zeros((6, columns + 1), np.int16)
    totals, energies = cython.address(buffers[2, 0]), cython.address(buffers[3, 0])
    balances, free_counts = cython.address(buffers[4, 0]), cython.address(buffers[5, 0])
    covered_count, cell_count = 0.0, rows * columns / 12.0  # So that a sliver of free cells decides nothing.
    for tile_row in range(tiles.shape[0]):
        for row in range(tile_row * rows // tiles.shape[0], (tile_row + 1) * rows // tiles.shape[0]):
            signs, above = cython.address(buffers[row % 2, 0]), cython.address(buffers[1 - row % 2, 0])
            cells, occupied = cython.address(polarities[row, 0]), cython.address(occupancy[row, 0])
            for column in range(columns):
                signs[column] = (cells[column] > zero) - cython.cast('int', cells[column] < zero)
            for column in range(columns):
                product = occupied[column] == 0
                free_counts[column] += product
                signs[column] *= product
                balances[column] += signs[column]
            for column in range(columns):
                product = signs[column] * (signs[column + 1] + above[column])
                totals[column] += product
                energies[column] += product * product
        for tile_column in range(tiles.shape[1]):
            total = energy = balance = free_count = 0.0
            for column in range(tile_column * columns // tiles.shape[1], (tile_column + 1) * columns // tiles.shape[1]):
                total, energy = total + totals[column], energy + energies[column]
                balance, free_count = balance + balances[column], free_count + free_counts[column]
                totals[column] = energies[column] = balances[column] = free_counts[column] = 0
            total += decay * tiles[tile_row, tile_column, 0] - 2 * balance * balance / (free_count + 1)
            energy += decay * decay * tiles[tile_row, tile_column, 1]
            tiles[tile_row, tile_column, 0], tiles[tile_row, tile_column, 1] = total, energy
            covered_count += free_count * (total * abs(total) > sigmas * sigmas * (energy + 1))
            cell_count += free_count
    return covered_count / cell_count
