# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The loops of `flow/frames/evidence.py`. Pixel arrays are 4 times as high and wide as cell arrays."""

from typing import Any

import cython
import numpy as np


@cython.locals(image='const unsigned char[:, ::1]', other='const unsigned char[:, ::1]', view='unsigned char[:, ::1]')
@cython.locals(first='const unsigned char*', second='const unsigned char*', output='unsigned char*', index='Py_ssize_t')
@cython.locals(peak='unsigned char', darkest='unsigned char', brightest='unsigned char', value='unsigned char')
def subtract_images(image: np.ndarray, other: np.ndarray) -> tuple:
    """Return the absolute difference of two grey images, its maximum, and the minimum and maximum of `image`."""
    difference = np.empty((image.shape[0], image.shape[1]), np.uint8)
    view, peak, darkest, brightest = difference, 0, 255, 0
    first, second, output = cython.address(image[0, 0]), cython.address(other[0, 0]), cython.address(view[0, 0])
    for index in range(image.shape[0] * image.shape[1]):
        darkest, brightest = min(darkest, first[index]), max(brightest, first[index])
        value = output[index] = max(first[index], second[index]) - min(first[index], second[index])
        peak = max(peak, value)
    return difference, peak, darkest, brightest


@cython.locals(image='const unsigned char[:, ::1]', view='unsigned char[:, ::1]', buffer='unsigned char[::1]')
@cython.locals(sums='unsigned char*', pixels='const unsigned char*', x='Py_ssize_t', counts='unsigned char*')
@cython.locals(level='unsigned char', upper_count='unsigned char')
def count_pixels(image: np.ndarray, level: int) -> np.ndarray:
    """Return the number of pixels of `image` in each cell that are at least `level`."""
    width, columns = image.shape[1], image.shape[1] // 4
    output = np.empty((image.shape[0] // 4, columns), np.uint8)
    view, buffer = output, np.empty(width, np.uint8)
    sums = cython.address(buffer[0])
    for row in range(view.shape[0]):
        pixels, counts = cython.address(image[4 * row, 0]), cython.address(view[row, 0])
        for x in range(width):
            upper_count = (pixels[x] >= level) + (pixels[width + x] >= level)
            sums[x] = upper_count + (pixels[2 * width + x] >= level) + (pixels[3 * width + x] >= level)
        for x in range(columns):
            counts[x] = sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]
    return output


@cython.locals(changed='const unsigned char[:, ::1]', moving='const unsigned char[:, ::1]', odds='const float[:, ::1]')
@cython.locals(is_suspect='unsigned char', min_odds='float', view='unsigned char[:, ::1]', column='Py_ssize_t')
def select_cells(changed: np.ndarray, moving: np.ndarray, odds: np.ndarray, min_odds: float) -> np.ndarray:
    """Return the mask of the cells that have changed, lie on or beside one that was `moving`, or have low `odds`."""
    rows, columns = changed.shape[0], changed.shape[1]
    active = np.empty((rows, columns), np.uint8)
    view = active
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for column in range(columns):
            is_suspect = (changed[row, column] > 1) | (odds[row, column] < min_odds)
            view[row, column] = is_suspect | moving[above, column] | moving[below, column] | moving[row, column]
        for column in range(1, columns - 1):
            view[row, column] |= moving[row, column - 1] | moving[row, column + 1]
    return active


@cython.locals(significance='const float[:, ::1]', changed='const unsigned char[:, ::1]', view='unsigned char[:, ::1]')
@cython.locals(occupied='const unsigned char[:, ::1]', total='int', count='int', is_free='int', column='Py_ssize_t')
def classify_cells(significance: np.ndarray, changed: np.ndarray, occupied: np.ndarray) -> tuple:
    """Return the mask of the cells that move, and the fraction of changed pixels outside those and the `occupied`."""
    moving = np.empty((changed.shape[0], changed.shape[1]), np.uint8)
    view, total, count = moving, 0, 0
    for row in range(changed.shape[0]):
        for column in range(changed.shape[1]):
            view[row, column] = 255 * (significance[row, column] > 1)
        for column in range(changed.shape[1]):
            is_free = (view[row, column] | occupied[row, column]) == 0
            total += is_free * changed[row, column]
            count += is_free
    return moving, total / (16.0 * max(count, 1))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(terms='const unsigned char*', step='Py_ssize_t', contrast='const unsigned char*', votes='unsigned char*')
@cython.locals(difference='const unsigned char*', count='Py_ssize_t', x='Py_ssize_t', level='unsigned char')
@cython.locals(match='unsigned char', still='unsigned char', total='unsigned short')
def _interpolate_votes(terms: Any, step: int, contrast: Any, difference: Any, votes: Any, count: int) -> None:
    """Go from the vote of a match to that of a change as the contrast passes its threshold of 64."""
    for x in range(count):
        level, match, still = min(contrast[x], 127), terms[step + x], terms[2 * step + x]
        match = still if difference[x] < terms[3 * step + x] else match
        total = match * (128 - level) + terms[x] * level
        votes[x] = total >> 7


@cython.locals(
    contrast='const unsigned char[:, ::1]', difference='const unsigned char[:, ::1]', odds='const float[:, ::1]'
)
@cython.locals(active='const unsigned char[:, ::1]', significance='const float[:, ::1]', view='unsigned char[:, ::1]')
@cython.locals(velocity='const float[:, :, ::1]', terms='unsigned int[:, ::1]', first='Py_ssize_t', last='Py_ssize_t')
@cython.locals(max_odds='float', flow_weight='float', min_flow='float', max_flow='float', match_weight='float')
@cython.locals(still_odds='float', min_difference='float', elapsed_s='float', flow='float', change='float')
@cython.locals(match='float', shift='float', term='int', y='Py_ssize_t')
def compute_votes(
    contrast: np.ndarray,
    difference: np.ndarray,
    active: np.ndarray,
    odds: np.ndarray,
    velocity: np.ndarray,
    significance: np.ndarray,
    measured: tuple,
    weights: tuple,
) -> np.ndarray:
    """Return each pixel's log odds of being foreground, times 32 plus 128, as uint8.

    They are limited to ±2, are -2 outside the `active` cells, and are then blurred, which is a majority vote.

    Args:
        contrast, difference: Each pixel's distance from the background model, and from the previous image.
        odds: The log odds that each cell's background model gives a changed pixel.
        measured: The limit of `odds` in this frame; the least `difference` of a pixel that has moved by 1 px; and the
            time since the previous image.
        weights: As in `flow/frames/evidence.py`.
    """
    values = cython.declare(cython.float[4])
    (max_odds, min_difference, elapsed_s), (flow_weight, min_flow, max_flow, match_weight, still_odds) = (
        measured,
        weights,
    )
    votes = np.empty((contrast.shape[0], contrast.shape[1]), np.uint8)
    view, terms = votes, np.empty((4, active.shape[1]), np.uint32)  # Each of the four `values` for each pixel of a row.
    view[:, :] = 64
    for row in range(active.shape[0]):
        first, last = active.shape[1], 0
        for column in range(active.shape[1]):
            terms[0, column] = terms[1, column] = terms[2, column] = 0x40404040
            if active[row, column]:
                first, last = min(first, column), column + 1
                flow = 2 * (significance[row, column] - 1) / (significance[row, column] + 1)  # About its logarithm.
                flow, change = min(max(flow_weight * flow, min_flow), max_flow), min(odds[row, column], max_odds)
                match = flow - match_weight * odds[row, column]
                shift = (abs(velocity[row, column, 0]) + abs(velocity[row, column, 1])) * elapsed_s
                values[0], values[1], values[2] = flow + change, match, match - still_odds
                for term in range(3):
                    values[term] = 128 + 32 * min(max(values[term], -2), 2)
                values[3] = min_difference * min(shift, 1) + 0.5
                for term in range(4):
                    terms[term, column] = cython.cast(cython.uint, cython.cast(cython.int, values[term])) * 0x01010101
        for y in range(4 * row, 4 * row + 4):
            if first < last:
                _interpolate_votes(
                    cython.cast(cython.p_uchar, cython.address(terms[0, first])),
                    contrast.shape[1],
                    cython.address(contrast[y, 4 * first]),
                    cython.address(difference[y, 4 * first]),
                    cython.address(view[y, 4 * first]),
                    4 * (last - first),
                )
    return _blur_votes(votes)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.uchar)
@cython.locals(before='unsigned char', centre='unsigned char', after='unsigned char', outer='unsigned char')
def _smooth(before: int, centre: int, after: int) -> int:
    """Return about (`before` + 2 `centre` + `after`) / 4, by two vector instructions on bytes."""
    outer = (before + after + 1) >> 1
    return (outer + centre + 1) >> 1


@cython.locals(votes='const unsigned char[:, ::1]', view='unsigned char[:, ::1]', buffer='unsigned char[::1]')
@cython.locals(upper='const unsigned char*', middle='const unsigned char*', lower='const unsigned char*')
@cython.locals(line='unsigned char*', output='unsigned char*', x='Py_ssize_t', y='Py_ssize_t')
def _blur_votes(votes: np.ndarray) -> np.ndarray:
    height, width = votes.shape[0], votes.shape[1]
    blurred, buffer = np.empty((height, width), np.uint8), np.empty(width + 2, np.uint8)
    view, line = blurred, cython.address(buffer[0])
    for y in range(height):
        upper, lower = cython.address(votes[max(y - 1, 0), 0]), cython.address(votes[min(y + 1, height - 1), 0])
        middle, output = cython.address(votes[y, 0]), cython.address(view[y, 0])
        for x in range(width):
            line[x + 1] = _smooth(upper[x], middle[x], lower[x])
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            output[x] = _smooth(line[x], line[x + 1], line[x + 2])
    return blurred
