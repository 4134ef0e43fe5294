# cython: language_level=3, annotation_typing=False, infer_types=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""Whole-pixel optical flow of 8×8 patches on a grid of 4×4 cells, by coarse-to-fine recursive search.

Images are levels from `pyramid.py`, in which the patch of cell (row, column) starts at (4 row + 6, 4 column + 6).
A shift is the (x, y) offset from a patch of the current image to its match in the previous image.
"""

from typing import Any

import cython
import numpy as np

_Block = cython.struct(pixels=cython.uchar[16])
# The search for one patch. `origin` points to its position in the previous image; `x` and `y` are the best shift.
_Search = cython.struct(
    patch=_Block[4],
    origin=cython.p_uchar,
    stride=cython.Py_ssize_t,
    min_x=cython.int,
    max_x=cython.int,
    min_y=cython.int,
    max_y=cython.int,
    cost=cython.int,
    x=cython.int,
    y=cython.int,
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(blocks='_Block*', start='const unsigned char*', stride='Py_ssize_t', index='int')
def _copy_patch(blocks: Any, start: Any, stride: int) -> None:
    """Make a patch contiguous, because the C compiler vectorizes only a loop over all 64 pixels."""
    for index in range(4):
        blocks[index] = cython.cast(cython.pointer(_Block), start + 2 * index * stride)[0]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(search='_Search*', x='int', y='int', cost='int', index='int', difference='int')
def _try_shift(search: Any, x: int, y: int) -> None:
    """Make (`x`, `y`) the best shift if it stays in the image and lowers the sum of absolute differences."""
    match = cython.declare(_Block[4])
    if (x == search.x and y == search.y) or not (
        search.min_x <= x <= search.max_x and search.min_y <= y <= search.max_y
    ):
        return
    _copy_patch(match, search.origin + y * search.stride + 2 * x, search.stride)
    cost = 4 * (abs(x) + abs(y))  # Prefers the shorter of two equal matches.
    for index in range(64):
        difference = cython.cast(cython.p_uchar, search.patch)[index] - cython.cast(cython.p_uchar, match)[index]
        cost += abs(difference)
    search.x = x if cost < search.cost else search.x
    search.y = y if cost < search.cost else search.y
    search.cost = min(cost, search.cost)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.void)
@cython.locals(search='_Search*', x='int', y='int', last_x='int', last_y='int', index='int', _='int')
@cython.locals(next_x='int', next_y='int')
def _descend(search: Any) -> None:
    """Move the best shift towards a local minimum, by at most 3 steps of 1 px."""
    last_x, last_y = search.x, search.y
    for _ in range(3):
        x, y = search.x, search.y
        for index in range(4):
            next_x, next_y = x + (index == 0) - (index == 1), y + (index == 2) - (index == 3)
            if next_x != last_x or next_y != last_y:
                _try_shift(search, next_x, next_y)
        if search.x == x and search.y == y:
            return
        last_x, last_y = x, y


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
@cython.returns(cython.int)
@cython.locals(value='double')
def _round_hint(value: float) -> int:
    """Return the nearest integer. NaN and values beyond 8192 give a shift outside any image."""
    return cython.cast(cython.int, min(max(0.0, value + 8192.5), 16384.0)) - 8192


@cython.locals(active='const unsigned char[:, ::1]', view='unsigned char[:, ::1]', row='Py_ssize_t')
@cython.locals(column='Py_ssize_t')
def _halve_mask(active: np.ndarray) -> np.ndarray:
    """Return the mask of the next coarser level's cells that cover any `active` cell."""
    mask = np.empty((active.shape[0] // 2, active.shape[1] // 2), np.uint8)
    view = mask
    for row in range(view.shape[0]):
        for column in range(view.shape[1]):
            view[row, column] = active[2 * row, 2 * column] | active[2 * row, 2 * column + 1]
            view[row, column] |= active[2 * row + 1, 2 * column] | active[2 * row + 1, 2 * column + 1]
    return mask


@cython.locals(current='const unsigned char[:, :, ::1]', previous='const unsigned char[:, :, ::1]')
@cython.locals(active='const unsigned char[:, ::1]', parents='const short[:, :, ::1]', hints='const float[:, :, :]')
@cython.locals(shifts='short[:, :, ::1]', level='int', radius='int', scan='int', x='int', y='int', scale='double')
@cython.locals(row='Py_ssize_t', column='Py_ssize_t', other_row='Py_ssize_t', other_column='Py_ssize_t')
def _search_level(
    current: np.ndarray,
    previous: np.ndarray,
    active: np.ndarray,
    parents: np.ndarray,
    hints: np.ndarray,
    level: int,
    radius: int,
) -> np.ndarray:
    """Return the shift of each `active` cell of one `level`.

    The candidates are the shifts of the cell's neighbours and of the coarser level's `parents`, its hint, and all
    shifts up to `radius`. The best one then descends to a local minimum. At the coarser levels, a second scan in the
    opposite direction spreads good shifts over plain areas.
    """
    state = cython.declare(_Search)
    search = cython.address(state)
    rows, columns, scale = active.shape[0], active.shape[1], 1.0 / (1 << level)
    output = np.zeros((rows, columns, 2), np.int16)
    shifts, search.stride = output, 2 * current.shape[1]
    for scan in range(2 if level else 1):
        step = 1 - 2 * scan
        for raster_row in range(rows):
            row = rows - 1 - raster_row if scan else raster_row
            for raster_column in range(columns):
                column = columns - 1 - raster_column if scan else raster_column
                if not active[row, column]:
                    continue
                top, left = 4 * row + 6, 4 * column + 6
                _copy_patch(search.patch, cython.address(current[top, left, 0]), search.stride)
                search.origin = cython.cast(cython.p_uchar, cython.address(previous[top, left, 0]))
                search.min_x, search.max_x = 2 - left, current.shape[1] - 10 - left
                search.min_y, search.max_y = 2 - top, current.shape[0] - 10 - top
                search.cost = search.x = search.y = 1 << 30

                _try_shift(search, shifts[row, column, 0], shifts[row, column, 1])
                other_row, other_column = min(max(row - step, 0), rows - 1), min(max(column - step, 0), columns - 1)
                _try_shift(search, shifts[other_row, column, 0], shifts[other_row, column, 1])
                _try_shift(search, shifts[row, other_column, 0], shifts[row, other_column, 1])
                other_row = min((row + 1 - scan) >> 1, parents.shape[0] - 1)
                other_column = min((column + 1 - scan) >> 1, parents.shape[1] - 1)
                _try_shift(search, 2 * parents[other_row, other_column, 0], 2 * parents[other_row, other_column, 1])
                if not scan:
                    other_row = min(row << level, hints.shape[0] - 1)
                    other_column = min(column << level, hints.shape[1] - 1)
                    x = _round_hint(scale * hints[other_row, other_column, 0])
                    _try_shift(search, x, _round_hint(scale * hints[other_row, other_column, 1]))
                    for y in range(-radius, radius + 1 if radius else 0):
                        for x in range(-radius, radius + 1):
                            _try_shift(search, x, y)
                if not scan or search.x != shifts[row, column, 0] or search.y != shifts[row, column, 1]:
                    _descend(search)
                shifts[row, column, 0], shifts[row, column, 1] = search.x, search.y
    return output


def search_shifts(current: list, previous: list, active: np.ndarray, hints: np.ndarray, radius: int) -> np.ndarray:
    """Return the shift of each `active` cell (de Haan et al. 1993), as int16 of shape (rows, columns, 2).

    Args:
        current, previous: The pyramids of the two images.
        hints: An expected shift for each cell in px, float32 of shape (rows, columns, 2).
        radius: All shifts up to this are tried at the coarsest level.
    """
    masks = [active]
    for level in range(len(current) - 1):
        masks.append(_halve_mask(masks[level]))
    shifts = np.zeros((1, 1, 2), np.int16)
    for level in reversed(range(len(current))):
        shifts = _search_level(current[level], previous[level], masks[level], shifts, hints, level, radius)
        radius = 0
    return shifts
