# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""Split connected shapes by their projection profiles, first into bands of rows and then into spans of columns.

Shapes are tables of runs, which `components.py` describes.
"""

from typing import Any

import cython
import numpy as np


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.int)
@cython.locals(
    profile='const int*', first='int', last='int', neck_fraction='float', thin_fraction='float', spans='int*'
)
@cython.locals(index='int', peak='int', valley='int', neck='int', start='int', stop='int', highest='int', count='int')
@cython.locals(span='int', min_hump='int')
def _find_spans(profile: Any, first: int, last: int, neck_fraction: float, thin_fraction: float, spans: Any) -> int:
    """Write the start and stop of each hump of `profile[first:last]`, without its thin ends. Return their number."""
    highest = 0
    for index in range(first, last):
        highest = max(highest, profile[index])
    min_hump = max(highest // 2, 1000)
    spans[0], count = first, 1
    peak = valley = neck = 0
    for index in range(first, last):
        if min(peak, profile[index]) >= min_hump and valley < neck_fraction * min(peak, profile[index]):
            spans[2 * count - 1] = spans[2 * count] = neck
            peak, count = 0, count + 1
        if profile[index] > peak:
            peak = valley = profile[index]
        elif profile[index] < valley:
            valley, neck = profile[index], index
    spans[2 * count - 1] = last
    for span in range(count):
        start, stop, highest = spans[2 * span], spans[2 * span + 1], 0
        for index in range(start, stop):
            highest = max(highest, profile[index])
        while profile[start] < thin_fraction * highest:
            start += 1
        while profile[stop - 1] < thin_fraction * highest:
            stop -= 1
        spans[2 * span], spans[2 * span + 1] = start, stop
    return count


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(runs='const int*', count='int', contrast='const unsigned char*', width='Py_ssize_t', gap_weight='int')
@cython.locals(profile='int*', index='int', x='Py_ssize_t', y='int', right='int', total='int')
def _profile_rows(runs: Any, count: int, contrast: Any, width: int, gap_weight: int, profile: Any) -> None:
    """Write the sum of each row's contrast, up to 96 a pixel, plus `gap_weight` for each pixel of its extent."""
    for y in range(runs[0], runs[4 * count - 4] + 1):
        profile[y] = 0
    right = 0
    for index in range(count):
        y, total = runs[4 * index], 0
        for x in range(runs[4 * index + 1], runs[4 * index + 2]):
            total += min(contrast[y * width + x], 96)
        profile[y] += total + gap_weight * (runs[4 * index + 2] - (right if profile[y] else runs[4 * index + 1]))
        right = runs[4 * index + 2]


@cython.cfunc
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(runs='const int*', count='int', contrast='const unsigned char*', width='Py_ssize_t', gap_weight='int')
@cython.locals(left='int', right='int', profile='int*', index='int', x='Py_ssize_t', y='int', bottoms='int*')
def _profile_columns(
    runs: Any, count: int, contrast: Any, width: int, gap_weight: int, profile: Any, left: int, right: int
) -> None:
    """Write the same as `_profile_rows` for the columns from `left` to `right`. `profile` has room for 2 `width`."""
    bottoms = profile + width
    for x in range(left, right):
        profile[x], bottoms[x] = 0, -1
    for index in range(count):
        y = runs[4 * index]
        for x in range(runs[4 * index + 1], runs[4 * index + 2]):
            profile[x] += min(contrast[y * width + x], 96) + gap_weight * (1 if bottoms[x] < 0 else y - bottoms[x])
            bottoms[x] = y


@cython.locals(runs='const int[:, ::1]', rules='float[4]', min_area='int', buffer='int[:, ::1]', size='int')
@cython.locals(contrast='const unsigned char[:, ::1]', gap_weight='int', pixels='const unsigned char*')
@cython.locals(view='int[:, ::1]', start='int', stop='int', first='int', last='int', left='int', right='int')
@cython.locals(
    band='int', span='int', index='int', count='int', label='int', profile='int*', bands='int*', spans='int*'
)
def split_shapes(runs: np.ndarray, contrast: np.ndarray, gap_weight: int, min_area: int, fractions: list) -> np.ndarray:
    """Return the runs of the parts of each shape whose box has `min_area` px², labelled from 1.

    Args:
        gap_weight: What a pixel without `contrast` counts within a shape's outline. One with contrast counts 96 more.
        fractions: Two fractions of a hump's height for rows, and two for columns: that of a neck at which the shape is
            cut, and that below which the end of a hump is trimmed.
    """
    rules = fractions
    size, width, pixels = max(contrast.shape[0], contrast.shape[1]), contrast.shape[1], cython.address(contrast[0, 0])
    output, buffer = np.empty((2 * runs.shape[0], 4), np.int32), np.empty((3, 2 * size + 2), np.int32)
    view, profile = output, cython.address(buffer[0, 0])
    bands, spans = cython.address(buffer[1, 0]), cython.address(buffer[2, 0])
    stop = count = label = 0
    while stop < runs.shape[0]:
        start, left, right = stop, size, 0
        while stop < runs.shape[0] and runs[stop, 3] == runs[start, 3]:
            left, right, stop = min(left, runs[stop, 1]), max(right, runs[stop, 2]), stop + 1
        if (right - left) * (runs[stop - 1, 0] + 1 - runs[start, 0]) < min_area:
            continue
        _profile_rows(cython.address(runs[start, 0]), stop - start, pixels, width, gap_weight, profile)
        last = start
        for band in range(_find_spans(profile, runs[start, 0], runs[stop - 1, 0] + 1, rules[0], rules[1], bands)):
            first = last
            while runs[first, 0] < bands[2 * band]:
                first += 1
            last = first
            while last < stop and runs[last, 0] < bands[2 * band + 1]:
                last += 1
            _profile_columns(
                cython.address(runs[first, 0]), last - first, pixels, width, gap_weight, profile, left, right
            )
            for span in range(_find_spans(profile, left, right, rules[2], rules[3], spans)):
                label += 1
                if count + last - first > view.shape[0]:
                    view = output = np.concatenate([output, output])
                for index in range(first, last):
                    view[count, 0], view[count, 3] = runs[index, 0], label
                    view[count, 1] = max(runs[index, 1], spans[2 * span])
                    view[count, 2] = min(runs[index, 2], spans[2 * span + 1])
                    count += view[count, 2] > view[count, 1]
    return output[:count]


@cython.locals(runs='const int[:, ::1]', max_area='int', area='int', count='int')
def count_small_shapes(runs: np.ndarray, max_area: int) -> int:
    """Return the number of shapes with fewer than `max_area` pixels."""
    count = area = 0
    for index in range(runs.shape[0]):
        area += runs[index, 2] - runs[index, 1]
        if index + 1 == runs.shape[0] or runs[index + 1, 3] != runs[index, 3]:
            count, area = count + (area < max_area), 0
    return count
